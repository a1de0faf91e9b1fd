//! Two pilots fly one path in line. Do they see the same gap?

use anyhow::Context;
use inphase::{Entity, Vec3, View};
use inphase_lab::{MotionTrace, percentile};
use inphase_quic::ServerAddress;
use serde::Serialize;
use serde_json::json;

use super::flight::{Flight, Pilot};
use super::stage::{Seat, Stage};
use super::{Frame, Part, Scene};
use crate::output::Table;

/// Twelve metres for the light plane: as close as two can follow each other.
const TRAIL_S: f64 = 0.2;
/// As in the lab's scores, joining and settling are left out: this long, or half of a short run.
const SETTLING_S: f64 = 5.0;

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
    gaps: Vec<Gaps>,
}

/// From the wingman to the leader, in one frame.
struct Gaps {
    actual: Vec3,
    leader_sees: Vec3,
    wingman_sees: Vec3,
}

/// Gaps are medians, and negative when the wingman seems to be in front.
#[derive(Serialize)]
pub struct Agreement {
    pub true_gap_m: f64,
    pub leader_sees_m: f64,
    pub wingman_sees_m: f64,
    pub disagreement_p95_cm: f64,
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
        let both = [self.present.agreement()?, self.buffered.agreement()?];
        let row = |figure: fn(&Agreement) -> f64| both.each_ref().map(figure);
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
        Ok(Self { truth: &flight.truth, leader, wingman, gaps: Vec::new() })
    }

    pub fn fly(&mut self, frame: Frame) -> anyhow::Result<()> {
        self.leader.fly(frame)?;
        self.wingman.fly(frame)?;
        if frame.t_s >= SETTLING_S.min(self.truth.end_s() / 2.0) {
            self.gaps.extend(self.gaps_at(frame.t_s));
        }
        Ok(())
    }

    pub fn each_as_the_other_sees_it(&self) -> [Option<Entity<'_>>; 2] {
        [(&self.leader, &self.wingman), (&self.wingman, &self.leader)]
            .map(|(pilot, viewer)| viewer.client.entity(pilot.aircraft?))
    }

    pub fn agreement(&self) -> anyhow::Result<Agreement> {
        self.score().context("the pilots never saw each other: try more --seconds")
    }

    fn gaps_at(&self, t_s: f64) -> Option<Gaps> {
        let [leader_seen, wingman_seen] =
            self.each_as_the_other_sees_it().map(|seen| Some(seen?.shown().position));
        let [leader, wingman] = [t_s, t_s - TRAIL_S].map(|t_s| self.truth.position_at(t_s));
        Some(Gaps {
            actual: leader - wingman,
            leader_sees: leader - wingman_seen?,
            wingman_sees: leader_seen? - wingman,
        })
    }

    fn score(&self) -> Option<Agreement> {
        let median_m = |gap: fn(&Gaps) -> Vec3| {
            percentile(self.gaps.iter().map(|gaps| gap(gaps).dot(gaps.actual.normalize_or_zero())), 50.0)
        };
        let disagreements_m = self.gaps.iter().map(|gaps| gaps.leader_sees.distance(gaps.wingman_sees));
        Some(Agreement {
            true_gap_m: median_m(|gaps| gaps.actual)?,
            leader_sees_m: median_m(|gaps| gaps.leader_sees)?,
            wingman_sees_m: median_m(|gaps| gaps.wingman_sees)?,
            disagreement_p95_cm: percentile(disagreements_m, 95.0)? * 100.0,
        })
    }
}
