//! Picks the instant that a track shows at each frame.

use super::arrivals::{Ages, Arrivals};
use super::choice::{Choice, wanted_delay_s};
use super::playhead::Playhead;
use super::{View, ViewSettings};
use crate::time::SharedTime;

/// The present is all prediction, so it learns from nearly every state. A view that only bridges learns on the cheap.
const PRESENT_LESSON_SPACING_S: f64 = 0.03;
const BRIDGING_LESSON_SPACING_S: f64 = 0.19;
const CALM_LESSON_SPACING_S: f64 = 0.95;
/// Any predictor will do for a dry spell this short.
const HARMLESS_BRIDGE_S: f64 = 0.04;

#[derive(Clone, Debug)]
pub(super) struct Timing {
    pub arrivals: Arrivals,
    pub choice: Choice,
    /// The game's own offset, on top of the one in the settings.
    pub offset_s: f64,
    /// Absent before the first frame with a state, and again after a clock is reset.
    pub running: Option<Running>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Running {
    pub now: SharedTime,
    pub frame_s: f64,
    pub ages: Ages,
    pub view: View,
    /// What this entity's own link and view ask for, before offsets.
    pub wanted_delay_s: f64,
    pub offset_s: f64,
    /// Absent until the first frame's delay is settled, which may be a neighbour's.
    pub playhead: Option<Playhead>,
}

/// What timing needs to know about the path.
pub(super) struct Known<F> {
    pub valid_through: SharedTime,
    pub send_interval_s: f64,
    /// How far past the newest state the predictor is accurate.
    pub bridgeable_s: F,
}

impl Timing {
    pub fn new(view: View) -> Self {
        Self { arrivals: Arrivals::default(), choice: Choice::new(view), offset_s: 0.0, running: None }
    }

    pub fn restart(&mut self) {
        (self.arrivals, self.running) = (Arrivals::default(), None);
    }

    /// How far apart the predictor's lessons should be; `None` if this view has no use for it on this link.
    #[inline]
    pub fn lesson_spacing_s(&self) -> Option<f64> {
        let runs_dry =
            |running: &Running| running.ages.worst_s > running.target_delay_s() + HARMLESS_BRIDGE_S;
        match self.choice.in_effect() {
            View::Present => Some(PRESENT_LESSON_SPACING_S),
            _ => Some(if self.running.as_ref().is_some_and(runs_dry) {
                BRIDGING_LESSON_SPACING_S
            } else {
                CALM_LESSON_SPACING_S
            }),
        }
    }

    /// Starts a frame: takes in the newest state's age, and decides on the view and the delay that it wants.
    #[inline]
    pub fn plan(&mut self, now: SharedTime, known: Known<impl FnOnce() -> f64>, settings: &ViewSettings) {
        let age_s = now.secs_since(known.valid_through);
        let running = self.running.get_or_insert_with(|| Running {
            now,
            frame_s: 0.0,
            ages: Ages::guess(age_s, known.send_interval_s),
            view: View::Auto,
            wanted_delay_s: 0.0,
            offset_s: 0.0,
            playhead: None,
        });
        (running.frame_s, running.now) = (now.secs_since(running.now).max(0.0), now);
        let summary = self.arrivals.note_frame(age_s, running.frame_s);
        running.ages = summary.unwrap_or(running.ages);
        self.choice.reconsider(&running.ages, running.frame_s, settings);

        let (view, offset_s) = (self.choice.in_effect(), self.offset_s + settings.time_offset_s);
        let changed = (view, offset_s) != (running.view, running.offset_s);
        if changed || summary.is_some() {
            (running.view, running.offset_s) = (view, offset_s);
            running.wanted_delay_s = wanted_delay_s(view, &running.ages, (known.bridgeable_s)(), settings);
        }
        if changed && let Some(playhead) = &mut running.playhead {
            playhead.hurry();
        }
    }
}

impl Running {
    #[inline]
    pub fn target_delay_s(&self) -> f64 {
        self.wanted_delay_s - self.offset_s
    }

    /// Moves the playhead on, to its own target or with a leader, and returns the instant to show.
    #[inline]
    pub fn advance(&mut self, leader: Option<Playhead>, speed_mps: impl FnOnce() -> f64) -> SharedTime {
        let target_s = self.target_delay_s();
        let playhead = self.playhead.get_or_insert(leader.unwrap_or(Playhead::at(target_s)));
        match leader {
            Some(leader) => playhead.follow(leader, self.frame_s, speed_mps),
            None => playhead.ease_to(target_s, self.frame_s, speed_mps),
        }
        self.now.plus_secs(-playhead.delay_s)
    }
}
