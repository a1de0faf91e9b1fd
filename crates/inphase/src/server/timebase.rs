//! How a server's own clock relates to shared time.

use crate::time::{LocalTime, SharedTime};

/// A lone server's clock is shared time. One in a federation is offset from it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Timebase {
    offset_ns: i64,
}

impl Timebase {
    pub fn through(local: LocalTime, shared: SharedTime) -> Self {
        Self { offset_ns: shared.as_nanos().saturating_sub(local.as_nanos()) }
    }

    pub fn shared(self, time: LocalTime) -> SharedTime {
        SharedTime::from_nanos(time.as_nanos().saturating_add(self.offset_ns))
    }

    pub fn local(self, time: SharedTime) -> LocalTime {
        LocalTime::from_nanos(time.as_nanos().saturating_sub(self.offset_ns))
    }
}
