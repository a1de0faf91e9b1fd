//! The instant at which a published `Transform` is true.
//!
//! One that is written in fixed steps is behind the frame by the fixed clock's overstep: up to 3.9 m at 250 m/s and
//! 64 Hz. Spawns, teleports, handovers and ordinary poses must all allow for that alike, or the entity jumps.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_time::prelude::*;

use crate::Publish;

#[derive(SystemParam)]
pub(crate) struct GameClocks<'w> {
    pub game: Res<'w, Time<Virtual>>,
    pub fixed: Res<'w, Time<Fixed>>,
}

impl GameClocks<'_> {
    /// Simulated seconds for each real one.
    pub fn time_scale(&self) -> f64 {
        self.game.effective_speed_f64()
    }

    /// Whether the `Transform` changes only in frames that have a fixed step. In a pause it never changes.
    pub fn waits_for_steps(&self, publish: &Publish) -> bool {
        publish.in_fixed_steps && self.time_scale() > 0.0
    }

    /// How far behind the frame's instant a `Transform` is, in real seconds, once the game has moved it in this frame.
    pub fn age_after_update_s(&self, publish: &Publish) -> f64 {
        if self.waits_for_steps(publish) {
            self.fixed.overstep().as_secs_f64() / self.time_scale()
        } else {
            0.0
        }
    }

    /// The same before `FixedUpdate`, when the fixed clock has yet to take in this frame's delta.
    pub fn age_before_update_s(&self, publish: &Publish) -> f64 {
        let delta_s =
            if self.time_scale() > 0.0 { self.game.delta_secs_f64() / self.time_scale() } else { 0.0 };
        delta_s + self.age_after_update_s(publish)
    }
}
