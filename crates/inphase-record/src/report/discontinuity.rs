//! Measures of a break between two neighbouring frames or states: in position, in time or in arrival.

use inphase::{SharedTime, Vec3};

use crate::format::{Frame, STEADY_FOR_S, State};

/// A wait for a state is a silence if it is this long, and this many times the usual wait.
const MIN_SILENCE_S: f64 = 0.09;
const SILENCE_RATIO: f64 = 2.6;
/// A view eases its instant by less than this share of a frame. More than that is seen as a jump.
const MAX_EASING: f64 = 0.5;

/// Whether waiting from `last` until `now` is more than its sender's rate explains.
pub(super) fn is_silence(last: &State, now: SharedTime, usual_s: f64) -> bool {
    let expected_s = if last.steady { STEADY_FOR_S } else { MIN_SILENCE_S.max(SILENCE_RATIO * usual_s) };
    now.secs_since(last.known) > expected_s
}

/// How far something moved between two samples of position and velocity, beyond what any change from the first
/// velocity to the second explains.
#[inline]
fn unexplained_m(from: (Vec3, Vec3), to: (Vec3, Vec3), seconds: f64) -> f64 {
    let (beyond_first, change) = (to.0 - from.0 - from.1 * seconds, (to.1 - from.1) * seconds);
    let share = beyond_first.dot(change) / change.length_squared().max(f64::MIN_POSITIVE);
    beyond_first.distance(change * share.clamp(0.0, 1.0))
}

/// The same, between two states.
pub(super) fn step_m(from: &State, to: &State) -> f64 {
    let [start, end] = [from, to].map(|state| (state.body.position, state.body.velocity));
    unexplained_m(start, end, to.time.secs_since(from.time))
}

/// The jump between two frames. `strayed_m` is how much their errors differ, if both are known.
#[inline]
pub(super) fn jump_m(last: &Frame, frame: &Frame, strayed_m: Option<f64>) -> f64 {
    let [from, to] = [last, frame].map(|frame| (frame.position, frame.velocity));
    let shown_s = frame.shown_time.secs_since(last.shown_time);
    let unexplained_m = unexplained_m(from, to, shown_s);
    // In a collision the velocity lags a frame. What kept to the true path through one did not jump.
    let excused_m = strayed_m.map_or(0.0, |strayed_m| {
        (unexplained_m - strayed_m).min(last.velocity.distance(frame.velocity) * shown_s).max(0.0)
    });
    let skipped_m = skipped_s(last, frame).map_or(0.0, |seconds| seconds.abs() * frame.velocity.length());
    unexplained_m - excused_m + skipped_m
}

/// How much further than the clock the instant shown moved between two frames, if that is more than easing.
#[inline]
pub(super) fn skipped_s(last: &Frame, frame: &Frame) -> Option<f64> {
    let frame_s = frame.time.secs_since(last.time);
    let skipped_s = frame.shown_time.secs_since(last.shown_time) - frame_s;
    (skipped_s.abs() > MAX_EASING * frame_s).then_some(skipped_s)
}
