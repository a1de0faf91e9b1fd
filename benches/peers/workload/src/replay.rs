//! The work of the replay benchmark: a step so cheap that what is measured is the library around it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::TICK_S;

/// The frames in one round.
pub const REPLAY_FRAMES: usize = 3000;

/// A player whose past is changed on every frame.
pub trait Replayer {
    /// Runs one round, and returns how many steps were run again.
    fn play(&mut self) -> Result<u64>;
}

/// 64 bytes of state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Puck {
    pub position: [f64; 3],
    pub velocity: [f64; 3],
    pub fuel: f64,
    pub heat: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stick([i8; 3]);

impl Stick {
    pub fn at(frame: usize) -> Self {
        Self([3, 5, 7].map(|speed| (frame * speed) as i8))
    }
}

impl Puck {
    #[inline]
    pub fn step(&mut self, Stick(push): Stick) {
        for (axis, push) in push.into_iter().enumerate() {
            self.velocity[axis] = self.velocity[axis] * 0.98 + f64::from(push) * 0.001;
            self.position[axis] += self.velocity[axis] * TICK_S;
        }
        (self.fuel, self.heat) = (self.fuel - TICK_S, self.heat * 0.98 + 1.0);
    }
}
