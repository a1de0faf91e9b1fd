//! Pairs of keys as axes.

use bevy::prelude::*;

pub trait Axis {
    /// Whether the key is down, or was at any time since the last frame.
    fn touched(&self, key: KeyCode) -> bool;

    /// -1, 0 or 1.
    fn axis(&self, negative: KeyCode, positive: KeyCode) -> f64 {
        f64::from(self.touched(positive)) - f64::from(self.touched(negative))
    }
}

impl Axis for ButtonInput<KeyCode> {
    fn touched(&self, key: KeyCode) -> bool {
        self.pressed(key) || self.just_pressed(key)
    }
}
