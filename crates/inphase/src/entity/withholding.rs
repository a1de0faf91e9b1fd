//! When a state need not be sent, because viewers who carry the last one on in a straight line see well enough.
//!
//! A *steady* state promises that: until its heartbeat, silence confirms it.

use std::time::Duration;

use super::author::GATE_SLACK;
use crate::catalog::Format;
use crate::codec::state::State;
use crate::link::StateLog;
use crate::motion::Snapshot;

/// A withheld entity is sent this often anyway, so that viewers notice when its author has died.
pub(super) const RESTING_HEARTBEAT: Duration = Duration::from_secs(2);
const MOVING_HEARTBEAT: Duration = Duration::from_millis(500);
/// States of a moving entity are steady only while a straight line holds for this many intervals.
const MIN_STEADY_INTERVALS: u16 = 4;

/// How long after a steady state a viewer may take silence as confirmation: until two heartbeats are missed.
pub(crate) fn validity_limit(state: &State) -> Duration {
    heartbeat(state) * 5 / 2
}

fn heartbeat(state: &State) -> Duration {
    if state.has_no_rates() { RESTING_HEARTBEAT } else { MOVING_HEARTBEAT }
}

/// Whether a viewer who has only `sent` sees `latest`, which `draft` was made from, well enough.
#[inline]
pub(super) fn describes(sent: &State, draft: &State, latest: &Snapshot, format: Format) -> bool {
    let comparable = sent.flags.steady
        && draft.flags.steady
        && draft.differs_only_in_motion_from(sent)
        && (sent.has_no_rates() || !draft.has_no_rates())
        && latest.time + GATE_SLACK < sent.time() + heartbeat(sent);
    if !comparable {
        return false;
    }
    let seen = format.quantiser.coarse_body(sent);
    // Rounding alone can miss a tolerance, and sending the same numbers again would not help.
    if sent.has_no_rates() && seen == format.quantiser.coarse_body(draft) {
        return true;
    }
    let seen = seen.after(latest.time.secs_since(sent.time()));
    let degrees = seen.rotation.angle_between(latest.body.rotation).to_degrees();
    is_tolerated(seen.position.distance(latest.body.position), degrees, format)
}

/// Whether a steady state would be likely to spare the next few. It takes the room of about three that are not steady.
pub(super) fn pays(draft: &State, log: &StateLog, format: Format) -> bool {
    let (previous, quantiser) = (log.newest(), format.quantiser);
    if previous.flags.steady && quantiser.intervals_between(previous, draft) >= MIN_STEADY_INTERVALS {
        return true;
    }
    let Some(earlier) = log.aged(usize::from(MIN_STEADY_INTERVALS) - 1) else { return true };
    let (metres, radians) = quantiser.miss(earlier, draft);
    draft.differs_only_in_motion_from(earlier) && is_tolerated(metres, radians.to_degrees(), format)
}

fn is_tolerated(metres: f64, degrees: f64, format: Format) -> bool {
    let (precision, tolerance) = (format.kind.precision, format.kind.tolerance);
    metres <= tolerance.metres.max(precision.metres)
        && degrees <= tolerance.degrees.max(2.0 * precision.degrees)
}
