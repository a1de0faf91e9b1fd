//! The time-outs that the parts of a cluster share.

use std::time::Duration;

use crate::time::LocalTime;

/// A server or an entity that has not been heard of for this long is gone. Several heartbeats fit in it.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(5);

/// A clock that has stepped back counts too, so that no timer can stick.
pub(super) fn has_passed(span: Duration, since: LocalTime, now: LocalTime) -> bool {
    now.secs_since(since).abs() >= span.as_secs_f64()
}
