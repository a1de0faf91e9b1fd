//! Stopping on request: Ctrl-C stops at once, and SIGTERM first gives clients time to leave. A match may
//! also end by itself, once its players have gone.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

pub struct Stop {
    interrupted: Arc<AtomicBool>,
    terminated: Arc<AtomicBool>,
    drain: Duration,
    drain_ends: Option<Instant>,
    when_empty_for: Option<Duration>,
    last_occupied: Option<Instant>,
}

impl Stop {
    pub fn on_signals(drain: Duration, when_empty_for: Option<Duration>) -> io::Result<Self> {
        let stop = Self {
            interrupted: Arc::default(),
            terminated: Arc::default(),
            drain,
            drain_ends: None,
            when_empty_for,
            last_occupied: None,
        };
        signal_hook::flag::register(SIGINT, stop.interrupted.clone())?;
        signal_hook::flag::register(SIGTERM, stop.terminated.clone())?;
        Ok(stop)
    }

    /// True once, on the first call after SIGTERM.
    pub fn begin_draining(&mut self) -> bool {
        let begins = self.terminated.load(Ordering::Relaxed) && !self.is_draining();
        if begins {
            self.drain_ends = Some(Instant::now() + self.drain);
        }
        begins
    }

    pub fn is_draining(&self) -> bool {
        self.drain_ends.is_some()
    }

    pub fn is_due(&mut self, clients: usize) -> bool {
        if clients > 0 {
            self.last_occupied = Some(Instant::now());
        }
        let deserted = clients == 0
            && self.last_occupied.zip(self.when_empty_for).is_some_and(|(last, span)| last.elapsed() >= span);
        let drained = self.drain_ends.is_some_and(|end| clients == 0 || Instant::now() >= end);
        drained || deserted || self.interrupted.load(Ordering::Relaxed)
    }
}
