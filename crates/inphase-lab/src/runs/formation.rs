//! Two owners on one path, each viewing the other: do they see the same gap?

use inphase::View;

use super::pilot::Pilot;
use super::{Conditions, Stage};
use crate::{Error, FormationFrame, FormationScore, Frames, MotionTrace};

/// How far the second pilot flies behind the first: 25 m at 250 m/s.
const TRAIL_S: f64 = 0.1;

/// A motion for two pilots to fly a tenth of a second apart. The first link is the leader's.
#[derive(Clone, Copy, Debug)]
pub struct Formation<'a> {
    motion: &'a MotionTrace,
    conditions: &'a Conditions,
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
                    seen.extend(formation_frame(&stage, &pilots));
                }
            }
            pilots[pilot].publish(&mut stage, row)?;
            progress(stage.share_done());
        }
        FormationScore::of(self.motion, TRAIL_S, &seen)
            .ok_or_else(|| Error::Run("the pilots saw too little of each other to score".into()))
    }
}

fn formation_frame(stage: &Stage, pilots: &[Pilot; 2]) -> Option<FormationFrame> {
    let wingman_seen = stage.lab.shown(stage.peers[0], pilots[1].entity?)?.position;
    let leader_seen = stage.lab.shown(stage.peers[1], pilots[0].entity?)?.position;
    Some(FormationFrame::new(stage.t_s(), leader_seen, wingman_seen))
}
