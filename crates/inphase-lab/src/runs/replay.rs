//! A recording flown by an owner, through a server, to a viewer.

use inphase::View;

use super::pilot::Pilot;
use super::{Conditions, Stage, check_size};
use crate::reference::Stream;
use crate::{Error, Frames, MotionTrace, Reference, Score, ShownTrace};

/// A motion to replay, and the conditions to replay it in. The first link is the owner's.
#[derive(Clone, Copy, Debug)]
pub struct Replay<'a> {
    motion: &'a MotionTrace,
    conditions: &'a Conditions,
}

/// What the viewer of a [`Replay`] saw, and what that cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replayed {
    /// Every frame in which the entity was visible.
    pub shown: ShownTrace,
    /// `None` if it was visible too little to score.
    pub score: Option<Score>,
    /// The bytes of motion, timestamp and addressing that the viewer received, for each send interval.
    pub bytes_per_snapshot: f64,
    /// The bytes of whole datagrams sent to the viewer, with signals and headers, for each send interval.
    pub packet_bytes_per_snapshot: f64,
}

impl<'a> Replay<'a> {
    /// Prepares a replay.
    pub fn new(motion: &'a MotionTrace, conditions: &'a Conditions) -> Self {
        Self { motion, conditions }
    }

    /// Flies the whole motion. `progress` is told the share that is done.
    ///
    /// For [`View::Auto`], the viewer keeps alongside.
    pub fn run(&self, view: View, mut progress: impl FnMut(f64)) -> Result<Replayed, Error> {
        let frames = [Frames::None, Frames::PerSecond(self.conditions.fps)];
        let mut stage = Stage::new(self.motion, self.conditions, view, frames)?;
        #[cfg(feature = "experiments")]
        self.conditions.watcher.show(&mut stage.lab, &["pilot", "viewer"]);
        let [owner, viewer] = stage.peers;
        let mut pilot = Pilot::new(owner);
        let mut shown = ShownTrace { signal_names: self.motion.signal_names().to_vec(), frames: Vec::new() };
        while stage.next_frame(self.motion.start_s()).is_some() {}
        let lead_in_bytes = stage.lab.traffic_down(viewer).datagram_bytes;
        for row in self.motion.rows() {
            while stage.next_frame(row.t_s).is_some() {
                shown.frames.extend(pilot.entity.and_then(|entity| stage.shown_frame(viewer, entity)));
            }
            pilot.publish(&mut stage, row)?;
            if view == View::Auto {
                stage
                    .lab
                    .client_mut(viewer)
                    .set_viewpoint(Some(row.motion.position))
                    .map_err(|error| Error::Run(error.to_string()))?;
            }
            progress(stage.share_done());
        }
        let intervals = (self.motion.end_s() - self.motion.start_s()) * self.conditions.send_rate_hz;
        let packet_bytes = stage.lab.traffic_down(viewer).datagram_bytes - lead_in_bytes;
        Ok(Replayed {
            score: Score::of(self.motion, &shown.frames),
            shown,
            bytes_per_snapshot: stage.lab.client(viewer).stats().traffic.motion_bits_received as f64
                / 8.0
                / intervals,
            packet_bytes_per_snapshot: packet_bytes as f64 / intervals,
        })
    }

    /// Scores an established method on the same motion, links and rates. `None` if too little arrived.
    pub fn score_of(&self, reference: Reference) -> Result<Option<Score>, Error> {
        let Conditions { links: [owner, viewer], send_rate_hz, fps, seed, .. } = self.conditions;
        check_size(self.motion, *fps)?;
        owner.validate()?;
        viewer.validate()?;
        let stream = Stream::send(self.motion, *send_rate_hz, owner, viewer, *seed);
        let first_s = self.motion.start_s().floor();
        let count = ((self.motion.end_s() - first_s) * fps) as u32;
        let times_s = (0..=count).map(|index| first_s + f64::from(index) / fps);
        Ok(Score::of(self.motion, &reference.show(&stream, times_s, *fps)))
    }
}
