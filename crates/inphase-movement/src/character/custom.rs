//! Moves that a game adds, and a dodge as the example.
//!
//! A move only chooses a velocity. Collision, floors and bases stay the character's job, and the move's state is
//! part of the character's, so it is predicted and replayed with no further work.

use std::fmt::Debug;

use inphase::{EntityId, Vec3};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::slide::Mover;
use super::{Buttons, CharacterCue};
use crate::collision::{Capsule, Hit};
use crate::version::Fingerprint;

/// A move of the game's own. A pair of moves is a move, and the first of the pair takes precedence.
pub trait CustomMove: Send + Sync + 'static {
    /// Everything that the move remembers.
    type State: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static;

    /// Called every tick, so that timers run. It must depend on nothing but its arguments.
    fn steer(&self, state: &mut Self::State, stride: &mut Stride<'_>) -> Steering;

    /// Peers whose versions differ refuse each other. Change it when the move or its settings change.
    fn version(&self) -> u64 {
        0
    }
}

/// Who chooses the velocity in this tick.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Steering {
    /// The ordinary controls.
    Player,
    /// The move gives the horizontal velocity. Floors and gravity act as usual.
    Horizontal(Vec3),
    /// The move gives the whole velocity, with no gravity: a ladder, a jet pack, swimming.
    Flying(Vec3),
}

/// What a move sees of the character in one tick. Vectors are in the frame of the character's position.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stride<'a> {
    /// The length of the tick.
    pub dt_s: f64,
    /// The buttons that are down.
    pub held: Buttons,
    /// The buttons that went down in this tick.
    pub pressed: Buttons,
    /// Where the stick points: horizontal, and at most 1 long.
    pub wish: Vec3,
    /// The horizontal unit vector that the player faces along.
    pub forward: Vec3,
    /// The character's up.
    pub up: Vec3,
    /// The feet.
    pub position: Vec3,
    /// Whether the character stands on a floor.
    pub grounded: bool,
    /// The entity that the character [rides](crate::CharacterState::base). Vectors are then in its frame.
    pub base: Option<EntityId>,
    /// A clip or an earlier move has the character, and this move's steering will be ignored.
    pub busy: bool,
    /// The ordinary speed with the stick fully forward.
    pub pace_mps: f64,
    /// A move may change it for a single impulse, such as a double jump, and leave the steering to the player.
    pub velocity: Vec3,
    /// From 0 to 1. A move may spend it.
    pub stamina: f64,
    pub(super) mover: &'a Mover<'a>,
    pub(super) cues: &'a mut Vec<CharacterCue>,
}

impl Stride<'_> {
    /// The character's shape where it is, crouched or not. It is a millimetre thin, so that it is clear of whatever
    /// the character rests against.
    pub fn capsule(&self) -> Capsule {
        self.mover.core(self.position)
    }

    /// The first surface of the level, fixed or on any base, that `capsule` would meet in moving by `displacement`
    /// as the tick starts. Nothing is moved.
    pub fn sweep(&self, capsule: Capsule, displacement: Vec3) -> Option<Hit> {
        let touch = self.mover.scene.sweep(capsule, displacement, 0.0..0.0)?;
        Some(Hit::new(touch.fraction, touch.point, touch.normal))
    }

    /// The unit normal of the floor underfoot, or `None` in the air. Each call costs a sweep.
    pub fn floor_normal(&self) -> Option<Vec3> {
        if self.grounded { self.mover.floor_normal(self.position) } else { None }
    }

    /// Raises [`CharacterCue::Custom`].
    pub fn raise(&mut self, cue: u8) {
        self.cues.push(CharacterCue::Custom(cue));
    }
}

impl CustomMove for () {
    type State = ();

    fn steer(&self, (): &mut (), _: &mut Stride<'_>) -> Steering {
        Steering::Player
    }
}

impl<A: CustomMove, B: CustomMove> CustomMove for (A, B) {
    type State = (A::State, B::State);

    fn steer(&self, state: &mut Self::State, stride: &mut Stride<'_>) -> Steering {
        let first = self.0.steer(&mut state.0, stride);
        stride.busy |= first != Steering::Player;
        let second = self.1.steer(&mut state.1, stride);
        if first == Steering::Player { second } else { first }
    }

    fn version(&self) -> u64 {
        Fingerprint::new().word(self.0.version()).word(self.1.version()).finish()
    }
}

/// A burst of speed along the floor, in the stick's direction or else backwards.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dodge {
    /// Default: the first of [`Buttons::CUSTOM`].
    pub button: Buttons,
    /// Default 12.
    pub speed_mps: f64,
    /// Default 0.2.
    pub duration_s: f64,
    /// From the start of one dodge to the next. Default 0.8.
    pub cooldown_s: f64,
    /// Default 0.25.
    pub stamina_cost: f64,
}

/// The state of a [`Dodge`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DodgeState {
    /// The direction, and the seconds left.
    under_way: Option<(Vec3, f64)>,
    cooldown_s: f64,
}

impl Dodge {
    /// The number in the [`CharacterCue::Custom`] that starts a dodge.
    pub const CUE: u8 = 0;
}

impl Default for Dodge {
    fn default() -> Self {
        Self {
            button: Buttons::CUSTOM[0],
            speed_mps: 12.0,
            duration_s: 0.2,
            cooldown_s: 0.8,
            stamina_cost: 0.25,
        }
    }
}

impl CustomMove for Dodge {
    type State = DodgeState;

    fn steer(&self, state: &mut DodgeState, stride: &mut Stride<'_>) -> Steering {
        state.cooldown_s = (state.cooldown_s - stride.dt_s).max(0.0);
        let able = stride.grounded && !stride.busy && state.cooldown_s == 0.0;
        if able && stride.pressed.contains(self.button) && stride.stamina >= self.stamina_cost {
            let direction = if stride.wish == Vec3::ZERO { -stride.forward } else { stride.wish };
            state.under_way = Some((direction.normalize_or_zero(), self.duration_s));
            state.cooldown_s = self.cooldown_s;
            stride.stamina -= self.stamina_cost;
            stride.raise(Self::CUE);
        }
        let Some((direction, left_s)) = state.under_way.take() else { return Steering::Player };
        if left_s < stride.dt_s / 2.0 {
            // Otherwise a jump would carry the dodge's speed on through the air.
            return Steering::Horizontal(direction * stride.pace_mps);
        }
        state.under_way = Some((direction, left_s - stride.dt_s));
        Steering::Horizontal(direction * self.speed_mps)
    }

    fn version(&self) -> u64 {
        let numbers = [self.speed_mps, self.duration_s, self.cooldown_s, self.stamina_cost];
        Fingerprint::new().word(self.button.0.into()).numbers(&numbers).finish()
    }
}
