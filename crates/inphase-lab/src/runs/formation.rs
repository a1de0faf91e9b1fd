//! Two owners on one path, each viewing the other: do they see the same gap?

use inphase::{Vec3, View};
use serde::Serialize;

use super::pilot::Pilot;
use super::{Conditions, Stage};
use crate::score::scored_part;
use crate::{Error, Frames, MotionTrace, percentile};

/// How far the second pilot flies behind the first: 25 m at 250 m/s.
const TRAIL_S: f64 = 0.1;

/// A motion for two pilots to fly a tenth of a second apart. The first link is the leader's.
#[derive(Clone, Copy, Debug)]
pub struct Formation<'a> {
    motion: &'a MotionTrace,
    conditions: &'a Conditions,
}

/// How well two pilots agree, over the frames that a [`Score`](crate::Score) would cover.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FormationScore {
    /// The difference between the gaps that the two see at one true time, at the 95th percentile.
    pub disagreement_p95_cm: f64,
    /// The largest disagreement.
    pub disagreement_max_cm: f64,
    /// How far the gaps that they see are from the true one, at the 95th percentile. A link whose
    /// directions differ puts the clocks apart, which shows here although the pilots agree.
    pub gap_error_p95_cm: f64,
    /// How much that error changes from one frame to the next, at the 99th percentile.
    pub shake_p99_cm: f64,
}

/// For the leader and the follower in one frame: the gap as they see it, less the true gap.
struct GapErrors {
    t_s: f64,
    errors: [Vec3; 2],
}

impl<'a> Formation<'a> {
    /// Prepares a flight.
    pub fn new(motion: &'a MotionTrace, conditions: &'a Conditions) -> Self {
        Self { motion, conditions }
    }

    /// Flies the whole motion with both pilots using this view. `progress` is told the share that is done.
    pub fn run(&self, view: View, mut progress: impl FnMut(f64)) -> Result<FormationScore, Error> {
        let frames = [Frames::PerSecond(self.conditions.fps); 2];
        let mut stage = Stage::new(self.motion, self.conditions, view, frames)?;
        #[cfg(feature = "experiments")]
        self.conditions.watcher.show(&mut stage.lab, &["leader", "follower"]);
        let mut pilots = stage.peers.map(Pilot::new);
        let flown_by = |pilot: usize| {
            self.motion.rows().iter().map(move |row| (row.t_s + TRAIL_S * pilot as f64, pilot, row))
        };
        let mut publishes: Vec<_> = flown_by(0).chain(flown_by(1)).collect();
        publishes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut seen = Vec::new();
        for (t_s, pilot, row) in publishes {
            while let Some(peer) = stage.next_frame(t_s) {
                // The leader's frame at this instant has just been drawn.
                if peer == stage.peers[1] {
                    seen.extend(gap_errors(&stage, &pilots));
                }
            }
            pilots[pilot].publish(&mut stage, row)?;
            progress(stage.share_done());
        }
        score(scored_part(self.motion, &seen, |frame| frame.t_s))
            .ok_or_else(|| Error::Run("the pilots saw too little of each other to score".into()))
    }
}

fn gap_errors(stage: &Stage, pilots: &[Pilot; 2]) -> Option<GapErrors> {
    let t_s = stage.t_s();
    let follower_seen = stage.lab.shown(stage.peers[0], pilots[1].entity?)?.position;
    let leader_seen = stage.lab.shown(stage.peers[1], pilots[0].entity?)?.position;
    let [leader, follower] = [t_s, t_s - TRAIL_S].map(|t_s| stage.motion.position_at(t_s));
    Some(GapErrors { t_s, errors: [follower - follower_seen, leader_seen - leader] })
}

fn score(seen: &[GapErrors]) -> Option<FormationScore> {
    let disagreements_cm = || seen.iter().map(|frame| frame.errors[0].distance(frame.errors[1]) * 100.0);
    let errors_m = seen.iter().flat_map(|frame| frame.errors.map(Vec3::length));
    let shakes_m =
        seen.windows(2).flat_map(|two| [0, 1].map(|i| two[0].errors[i].distance(two[1].errors[i])));
    Some(FormationScore {
        disagreement_p95_cm: percentile(disagreements_cm(), 95.0)?,
        disagreement_max_cm: percentile(disagreements_cm(), 100.0)?,
        gap_error_p95_cm: percentile(errors_m, 95.0)? * 100.0,
        shake_p99_cm: percentile(shakes_m, 99.0)? * 100.0,
    })
}
