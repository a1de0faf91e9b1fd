//! Waits that end on time. Left alone, Windows ends them only on its clock's tick, every 15.6 ms.

use crate::system;

/// While one exists, this process's waits end within about a millisecond of their time.
#[derive(Debug)]
pub struct FineTimers {
    _request: system::TimerRequest,
}

impl FineTimers {
    /// A system that refuses keeps its coarse timers.
    #[must_use]
    pub fn request() -> Self {
        Self { _request: system::TimerRequest::new() }
    }
}
