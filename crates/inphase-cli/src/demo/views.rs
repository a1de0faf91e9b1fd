//! One owner's flight as three viewers show it, each in another view.

use anyhow::Context;
use inphase::{EntityId, View};
use inphase_lab::{MotionTrace, Score, ShownFrame};
use inphase_quic::QuicClient;
use serde_json::json;

use super::flight::{Flight, Pilot};
use super::stage::{self, Seat, Stage};
use super::{Frame, Part, Scene};
use crate::output::Table;

const VIEWS: [(&str, View); 3] =
    [("Present", View::Present), ("Buffered", View::Buffered), ("Spectator", View::Spectator)];

pub struct Views<'a> {
    truth: &'a MotionTrace,
    owner: Pilot<'a>,
    viewers: Vec<Viewer>,
}

struct Viewer {
    view_name: &'static str,
    client: QuicClient,
    shown: Vec<ShownFrame>,
}

impl<'a> Views<'a> {
    pub fn new(stage: &mut Stage, flight: &'a Flight) -> anyhow::Result<Self> {
        let server = stage.host_stock_server()?;
        let owner =
            Pilot::new(stage.connect(&server, flight.schema(View::Auto), Seat::Owner, "pilot")?, flight, 0.0);
        let mut viewers = Vec::new();
        for (view_name, view) in VIEWS {
            let client = stage.connect(
                &server,
                flight.schema(view),
                Seat::Viewer,
                &format!("{} viewer", view_name.to_lowercase()),
            )?;
            viewers.push(Viewer { view_name, client, shown: Vec::new() });
        }
        Ok(Self { truth: &flight.truth, owner, viewers })
    }
}

impl Scene for Views<'_> {
    fn play(&mut self, frame: Frame) -> anyhow::Result<()> {
        self.owner.fly(frame)?;
        for viewer in &mut self.viewers {
            stage::update(&mut viewer.client, frame)?;
            viewer
                .shown
                .extend(self.owner.aircraft.and_then(|aircraft| shown(&viewer.client, aircraft, frame)));
        }
        Ok(())
    }

    fn report(&self) -> anyhow::Result<Part> {
        let (mut scores, mut json) = (Vec::new(), serde_json::Map::new());
        for Viewer { view_name, shown, .. } in &self.viewers {
            let score = Score::of(self.truth, shown).with_context(|| {
                format!("the {view_name} view showed too little to score: try more --seconds")
            })?;
            json.insert(view_name.to_lowercase(), serde_json::to_value(score)?);
            scores.push(score);
        }
        let row = |figure: fn(&Score) -> f64| scores.iter().map(figure);
        let table = Table::new(
            "VIEWS. Three players watch one pilot. Each chooses its own trade between delay and accuracy.\n\
             Errors of position include those of the players' clocks, which are set over the same link.",
        )
        .row("", VIEWS.map(|(name, _)| name))
        .row("How far in the past it is drawn (ms)", row(|score| score.delay_ms.round()))
        .figures("Off its true position at that instant by (cm) *", row(|score| score.error_p95_cm))
        .figures("Off its true attitude by (degrees) *", row(|score| score.angle_p95_deg))
        .figures("Jolt from one frame to the next (cm) **", row(|score| score.jolt_p99_cm));
        Ok(Part { table, json: json!({ "views": json }) })
    }
}

/// The instant depicted is measured back from the viewer's own idea of now, so its clock's error counts against it.
fn shown(viewer: &QuicClient, aircraft: EntityId, frame: Frame) -> Option<ShownFrame> {
    let shown = viewer.entity(aircraft)?.shown();
    let ahead_s = shown.time.secs_since(viewer.shared_time(frame.now())?);
    Some(ShownFrame::new(frame.t_s, frame.t_s + ahead_s, shown.position, shown.rotation))
}
