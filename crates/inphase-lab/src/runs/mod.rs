//! Ready-made runs that fly a recording through a [`Lab`] and score what was seen.

mod formation;
mod pilot;
mod replay;

pub use formation::Formation;
use inphase::{EntityId, Kind, Schema, Signal, View};
pub use replay::{Replay, Replayed};

#[cfg(feature = "experiments")]
use crate::experiments::Watcher;
use crate::{Clock, Error, Frames, Lab, Link, MotionTrace, Peer, PeerId, ShownFrame};

const KIND: &str = "vehicle";
/// Peers connect this long before the recording starts, so that even a short one is seen from its first row.
const LEAD_IN_S: f64 = 2.0;
/// A day at 60 frames a second, which takes about a gigabyte and some minutes.
const MAX_FRAMES: f64 = 86_400.0 * 60.0;
pub(crate) const MAX_LENGTH_S: f64 = 86_400.0;

/// What the runs have in common.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conditions {
    /// The first client's link and the second's. A recorded link starts at the motion's first row.
    pub links: [Link; 2],
    /// An owner sends at most the first row at or after each multiple of one over this.
    pub send_rate_hz: f64,
    /// A viewer's frames in a second.
    pub fps: f64,
    /// Gives every peer true time, in place of a [drifting](Clock::drifting) clock of its own.
    pub exact_clocks: bool,
    /// A state is withheld while the viewer's picture would be within this distance...
    pub tolerance_m: f64,
    /// ...and within this angle.
    pub tolerance_deg: f64,
    /// Decides the clocks and every packet's fate.
    pub seed: u64,
    /// Is shown the lab before each run. Like all of [`experiments`](crate::experiments), any release may change it.
    #[cfg(feature = "experiments")]
    pub watcher: Watcher,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            links: Default::default(),
            send_rate_hz: 30.0,
            fps: 60.0,
            exact_clocks: false,
            tolerance_m: 0.0,
            tolerance_deg: 0.0,
            seed: 1,
            #[cfg(feature = "experiments")]
            watcher: Watcher::default(),
        }
    }
}

/// A lab with two clients, and the link between its time and the recording's.
struct Stage<'a> {
    lab: Lab,
    peers: [PeerId; 2],
    motion: &'a MotionTrace,
    /// The recording's time at the lab's zero: whole seconds, so that both agree on multiples of the send interval.
    epoch_s: f64,
}

impl<'a> Stage<'a> {
    fn new(
        motion: &'a MotionTrace,
        conditions: &Conditions,
        view: View,
        frames: [Frames; 2],
    ) -> Result<Self, Error> {
        check_size(motion, conditions.fps)?;
        let kind = Kind::new(KIND)
            .with_send_rate_hz(conditions.send_rate_hz)
            .with_tolerance(conditions.tolerance_m, conditions.tolerance_deg)
            .with_view(view)
            .always_relevant();
        let kind = motion.signal_names().iter().map(Signal::float).fold(kind, Kind::with_signal);
        let mut lab = Lab::new(Schema::new("lab").with_kind(kind), conditions.seed)?;
        if conditions.exact_clocks {
            lab.set_clock(PeerId::SERVER, Clock::default());
        }
        let epoch_s = motion.start_s().floor() - LEAD_IN_S;
        let mut connect = |index: usize| {
            let link = conditions.links[index].clone().skipping_s(epoch_s - motion.start_s());
            let peer = Peer::on(link).with_frames(frames[index]);
            lab.connect(if conditions.exact_clocks { peer.with_exact_clock() } else { peer })
        };
        let peers = [connect(0)?, connect(1)?];
        Ok(Self { lab, peers, motion, epoch_s })
    }

    /// The time now, on the recording's axis.
    fn t_s(&self) -> f64 {
        self.epoch_s + self.lab.now_s()
    }

    /// As [`Lab::next_frame`], on the recording's axis and with the peer updated.
    fn next_frame(&mut self, until_t_s: f64) -> Option<PeerId> {
        self.lab.next_frame(until_t_s - self.epoch_s).inspect(|peer| self.lab.update(*peer))
    }

    fn share_done(&self) -> f64 {
        self.lab.now_s() / (self.motion.end_s() - self.epoch_s)
    }

    /// The instant depicted is measured back from the viewer's own idea of now, so that its clock's error
    /// counts against it.
    fn shown_frame(&self, viewer: PeerId, entity: EntityId) -> Option<ShownFrame> {
        let (t_s, now) = (self.t_s(), self.lab.local_time(viewer));
        let client = self.lab.client(viewer);
        let (entity, shared_now) = (client.entity(entity)?, client.shared_time(now)?);
        let shown = entity.shown();
        let signals =
            self.motion.signal_names().iter().map(|name| entity.signal(name)).collect::<Option<_>>()?;
        let frame =
            ShownFrame::new(t_s, t_s + shown.time.secs_since(shared_now), shown.position, shown.rotation);
        Some(ShownFrame { signals, ..frame })
    }
}

fn check_size(motion: &MotionTrace, fps: f64) -> Result<(), Error> {
    let length_s = motion.end_s() - motion.start_s();
    if fps > 0.0 && length_s <= MAX_LENGTH_S && length_s * fps <= MAX_FRAMES {
        return Ok(());
    }
    Err(Error::Run(format!(
        "cannot draw {length_s} s at {fps} fps: a run has up to {MAX_LENGTH_S} s and {MAX_FRAMES} frames. \
         Is t_s in seconds?"
    )))
}
