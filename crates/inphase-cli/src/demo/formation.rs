//! Two pilots fly one path in line. Do they see the same gap?

use anyhow::Context;
use inphase::{Entity, View};
use inphase_lab::{FormationFrame, FormationScore, MotionTrace};
use inphase_quic::ServerAddress;
use serde_json::json;

use super::flight::{Flight, Pilot};
use super::stage::{Seat, Stage};
use super::{Frame, Part, Scene};
use crate::output::Table;

/// Twelve metres for the light plane: as close as two can follow each other.
const TRAIL_S: f64 = 0.2;

/// The same formation twice: as inphase shows it, and as ordinary interpolation would.
pub struct Formation<'a> {
    present: Pair<'a>,
    buffered: Pair<'a>,
    speed_mps: f64,
}

pub struct Pair<'a> {
    truth: &'a MotionTrace,
    leader: Pilot<'a>,
    wingman: Pilot<'a>,
    frames: Vec<FormationFrame>,
}

impl<'a> Formation<'a> {
    pub fn new(stage: &mut Stage, flight: &'a Flight) -> anyhow::Result<Self> {
        let present = Pair::new(stage, flight, View::Present)?;
        let buffered = Pair::new(stage, flight, View::Buffered)?;
        Ok(Self { present, buffered, speed_mps: flight.median_speed_mps() })
    }
}

impl Scene for Formation<'_> {
    fn play(&mut self, frame: Frame) -> anyhow::Result<()> {
        self.present.fly(frame)?;
        self.buffered.fly(frame)
    }

    fn report(&self) -> anyhow::Result<Part> {
        let both = [self.present.score()?, self.buffered.score()?];
        let row = |figure: fn(&FormationScore) -> f64| both.each_ref().map(figure);
        let table = Table::new(format!(
            "FORMATION. Two pilots follow one path at {:.0} m/s, {TRAIL_S} s apart. Do they see the same gap?\n\
             The Present view predicts where the other is now. Buffered shows the recent past, as most games do.",
            self.speed_mps
        ))
        .row("", ["Present", "Buffered"])
        .figures("The true gap (m)", row(|pair| pair.true_gap_m))
        .figures("The gap on the leader's screen (m)", row(|pair| pair.leader_sees_m))
        .figures("The gap on the wingman's screen (m)", row(|pair| pair.wingman_sees_m))
        .figures("The two screens disagree by (cm) *", row(|pair| pair.disagreement_p95_cm));
        Ok(Part { table, json: json!({ "formation": { "present": both[0], "buffered": both[1] } }) })
    }
}

impl<'a> Pair<'a> {
    fn new(stage: &mut Stage, flight: &'a Flight, view: View) -> anyhow::Result<Self> {
        let server = stage.host_stock_server()?;
        Self::across(stage, [&server; 2], flight, view)
    }

    /// The leader joins the first server, and the wingman the second.
    pub fn across(
        stage: &mut Stage,
        servers: [&ServerAddress; 2],
        flight: &'a Flight,
        view: View,
    ) -> anyhow::Result<Self> {
        let leader =
            Pilot::new(stage.connect(servers[0], flight.schema(view), Seat::Owner, "leader")?, flight, 0.0);
        let wingman = Pilot::new(
            stage.connect(servers[1], flight.schema(view), Seat::Viewer, "wingman")?,
            flight,
            TRAIL_S,
        );
        Ok(Self { truth: &flight.truth, leader, wingman, frames: Vec::new() })
    }

    pub fn fly(&mut self, frame: Frame) -> anyhow::Result<()> {
        self.leader.fly(frame)?;
        self.wingman.fly(frame)?;
        if let [Some(leader), Some(wingman)] = self.each_as_the_other_sees_it() {
            self.frames.push(FormationFrame::new(
                frame.t_s,
                leader.shown().position,
                wingman.shown().position,
            ));
        }
        Ok(())
    }

    pub fn each_as_the_other_sees_it(&self) -> [Option<Entity<'_>>; 2] {
        [(&self.leader, &self.wingman), (&self.wingman, &self.leader)]
            .map(|(pilot, viewer)| viewer.client.entity(pilot.aircraft?))
    }

    pub fn score(&self) -> anyhow::Result<FormationScore> {
        FormationScore::of(self.truth, TRAIL_S, &self.frames)
            .context("the pilots never saw each other: try more --seconds")
    }
}
