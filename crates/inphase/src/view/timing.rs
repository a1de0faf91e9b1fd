//! Picks the instant that a track shows at each frame.

use super::arrivals::{Ages, Arrivals};
use super::playhead::Playhead;
use super::selector::{Selector, wanted_delay_s};
use super::settings::{View, ViewSettings};
use crate::motion::Snapshot;
use crate::time::SharedTime;

/// The present is all prediction, so it learns from nearly every state. A view that only bridges learns on the cheap.
const PRESENT_TRAINING_INTERVAL_S: f64 = 0.03;
const BRIDGING_TRAINING_INTERVAL_S: f64 = 0.19;
const CALM_TRAINING_INTERVAL_S: f64 = 0.95;
/// Ages that vary by less than this are only frames beating against arrivals, and there is nothing to learn for.
const STEADY_WITHIN_S: f64 = 0.025;
/// Any predictor will do for a dry spell this short.
const HARMLESS_BRIDGE_S: f64 = 0.04;
/// On a link that comes under load, a delay that is this much too long is given back in a hurry, as it was taken.
const RELIEVED_BY_S: f64 = 0.05;

/// Proof takes up to a second, and a wingman should be in its place within three.
const AUTO_EASES_IN_S: f64 = 1.75;

/// What decides the instant that a track shows in one frame.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lead {
    /// Its own link and view.
    Own,
    /// Another's playhead, which has already moved for this frame.
    With(Playhead),
    /// The caller, with no easing.
    Instant(SharedTime),
}

#[derive(Clone, Debug)]
pub(super) struct Timing {
    pub arrivals: Arrivals,
    pub selector: Selector,
    /// The entity's own offset and its settings', together.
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
    /// The instant shown is usually past the newest state, as with a time offset or an instant that the game chose.
    is_ahead_of_states: bool,
    /// It is further past than the entity can be bridged, as when a link has just come under load. Drifting back would
    /// leave it there for seconds.
    is_starved: bool,
    /// It has hurried to a longer delay, and may hurry back when the load has gone.
    was_starved: bool,
}

impl Timing {
    pub fn new(view: View, settings: &ViewSettings) -> Self {
        Self {
            arrivals: Arrivals::default(),
            selector: Selector::new(view, settings),
            offset_s: settings.time_offset_s,
            running: None,
        }
    }

    pub fn restart(&mut self) {
        (self.arrivals, self.running) = (Arrivals::default(), None);
    }

    /// A state newer than any other has arrived. If a confirmation had stood in for it, it is not counted again.
    #[inline]
    pub fn note_state(&mut self, state: &Snapshot, arrived: SharedTime, was_confirmed: bool) {
        self.arrivals.note_state(state.time, arrived, was_confirmed);
        self.selector.note_state(state, self.running.as_ref().map_or(0.0, |running| running.ages.usual_s));
    }

    #[inline]
    pub fn lives_on_prediction(&self) -> bool {
        self.selector.in_effect() == View::Present
            || self.running.as_ref().is_some_and(|running| running.is_ahead_of_states)
    }

    /// How far apart the predictor's examples should be; `None` if this view has no use for it on this link.
    #[inline]
    pub fn training_interval_s(&self) -> Option<f64> {
        if self.lives_on_prediction() {
            return Some(PRESENT_TRAINING_INTERVAL_S);
        }
        let running = self.running.as_ref()?;
        if running.ages.worst_s > running.target_delay_s() + HARMLESS_BRIDGE_S {
            return Some(BRIDGING_TRAINING_INTERVAL_S);
        }
        (running.ages.worst_s > running.ages.usual_s + STEADY_WITHIN_S).then_some(CALM_TRAINING_INTERVAL_S)
    }

    /// Starts a frame, and takes in the newest state's age. Returns whether to [`reconsider`](Self::reconsider).
    #[inline(always)]
    pub fn begin_frame(
        &mut self,
        now: SharedTime,
        known_through: SharedTime,
        interval_s: f64,
        offset_s: f64,
    ) -> bool {
        let age_s = now.secs_since(known_through);
        let running = self.running.get_or_insert_with(|| Running::new(now, Ages::guess(age_s, interval_s)));
        (running.frame_s, running.now) = (now.max(running.now).secs_since(running.now), now);
        let period_ended = self.arrivals.note_frame(age_s, running.frame_s);
        if period_ended {
            running.ages = self.arrivals.end_period();
        }
        self.selector.reconsider(&running.ages, running.frame_s);

        let (view, offset_s) =
            (self.selector.in_effect(), if self.selector.is_authored { 0.0 } else { offset_s });
        let changed = (view, offset_s) != (running.view, running.offset_s);
        if changed {
            (running.view, running.offset_s) = (view, offset_s);
            running.playhead.iter_mut().for_each(Playhead::hurry);
            if self.selector.asked == View::Auto && view == View::Present {
                running
                    .playhead
                    .iter_mut()
                    .for_each(|playhead| playhead.hurry_to(-offset_s, AUTO_EASES_IN_S));
            }
        }
        changed || period_ended
    }

    /// Decides on the delay. The predictor is accurate for `bridgeable_s` past the newest state.
    pub fn reconsider(&mut self, bridgeable_s: Option<f64>, settings: &ViewSettings) {
        let Some(running) = &mut self.running else { return };
        running.wanted_delay_s = wanted_delay_s(running.view, &running.ages, bridgeable_s, settings);
        let ahead_s = running.playhead.map_or(0.0, |playhead| running.ages.usual_s - playhead.delay_s);
        running.is_starved =
            running.view != View::Present && bridgeable_s.is_some_and(|bridgeable_s| ahead_s > bridgeable_s);
        running.was_starved |= running.is_starved;
        running.playhead = running.playhead_to_follow();
        running.is_ahead_of_states =
            ahead_s > HARMLESS_BRIDGE_S * if running.is_ahead_of_states { 0.5 } else { 2.0 };
    }
}

impl Running {
    #[cold]
    fn new(now: SharedTime, ages: Ages) -> Self {
        Self {
            now,
            frame_s: 0.0,
            ages,
            view: View::Auto,
            wanted_delay_s: 0.0,
            offset_s: 0.0,
            playhead: None,
            is_ahead_of_states: false,
            is_starved: false,
            was_starved: false,
        }
    }

    #[inline]
    pub fn target_delay_s(&self) -> f64 {
        self.wanted_delay_s - self.offset_s
    }

    /// The playhead, in a hurry if the load on the link has changed, so that those who share its instant hurry too.
    pub fn playhead_to_follow(&self) -> Option<Playhead> {
        let mut playhead = self.playhead?;
        let is_relieved = self.was_starved && playhead.delay_s - self.target_delay_s() > RELIEVED_BY_S;
        if self.is_starved || is_relieved {
            playhead.hurry();
        }
        Some(playhead)
    }

    /// Moves the playhead on, and returns the instant to show.
    #[inline(always)]
    pub fn advance(&mut self, lead: Lead, speed_mps: impl FnOnce() -> f64) -> SharedTime {
        let target_s = self.target_delay_s();
        let playhead = match (lead, &mut self.playhead) {
            (Lead::Instant(instant), playhead) => {
                playhead.insert(Playhead::at(self.now.secs_since(instant))).hurry();
                return instant;
            }
            (Lead::Own, Some(playhead)) => {
                playhead.ease_to(target_s, self.frame_s, speed_mps);
                playhead
            }
            (Lead::With(leader), Some(playhead)) => {
                playhead.follow(leader, self.frame_s, speed_mps);
                playhead
            }
            (Lead::Own, absent) => absent.insert(Playhead::at(target_s)),
            (Lead::With(leader), absent) => absent.insert(leader),
        };
        self.now.plus_secs(-playhead.delay_s)
    }
}
