//! Everything about a character that changes.

use inphase::{Body, EntityId, Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::seating::{Order, Sitting};
use super::{Buttons, ClipId};
use crate::maths::FORWARD;
use crate::seat::SeatId;

/// A character at one tick. `C` is the state of its [custom move](crate::CustomMove).
///
/// On a [base](Self::base), positions, velocities and rotations are relative to that base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CharacterState<C = ()> {
    /// The feet: the lowest point of the capsule.
    pub position: Vec3,
    /// On the floor, the vertical part follows the slope. To leave the floor, use [`push`](Self::push).
    pub velocity: Vec3,
    /// From 0 to 1.
    pub stamina: f64,
    /// The custom move's own state.
    pub custom: C,
    pub(super) base: Option<EntityId>,
    /// Where the base was, to put its rider back in the world if it despawns.
    #[serde(skip)]
    pub(super) base_last_seen: Unsent<Option<Body>>,
    /// For how long the level has been held back from a rider whose base is only an estimate.
    #[serde(skip)]
    pub(super) level_held_s: Unsent<f64>,
    /// Its y axis is the character's up.
    pub(super) frame: Quat,
    pub(super) yaw_rad: f64,
    /// What remains of the turn between the last frame's up and this one's. It is only shown.
    pub(super) lean: Vec3,
    pub(super) grounded: bool,
    pub(super) crouched: bool,
    /// Stamina was spent on a sprint in the last step.
    pub(super) sprinted: bool,
    /// Stamina ran out and has not recovered enough to sprint.
    pub(super) winded: bool,
    /// Seconds for which a jump is still allowed, and for which one is still wanted.
    pub(super) jump_allowed_s: f64,
    pub(super) jump_wanted_s: f64,
    /// The last buttons, to tell a press from a hold.
    pub(super) held: Buttons,
    /// The clip that is playing, and the seconds into it.
    pub(super) playback: Option<(ClipId, f64)>,
    #[serde(default)]
    pub(super) sitting: Option<Sitting>,
    #[serde(default)]
    pub(super) order: Option<Order>,
}

/// Peers place a base a little differently, so what follows from its pose is neither sent nor compared.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Unsent<T>(pub T);

impl<T> PartialEq for Unsent<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<C: Default> CharacterState<C> {
    pub(super) fn new(position: Vec3, frame: Quat) -> Self {
        Self {
            position,
            velocity: Vec3::ZERO,
            stamina: 1.0,
            custom: C::default(),
            base: None,
            base_last_seen: Unsent(None),
            level_held_s: Unsent(0.0),
            frame,
            yaw_rad: 0.0,
            lean: Vec3::ZERO,
            grounded: false,
            crouched: false,
            sprinted: false,
            winded: false,
            jump_allowed_s: 0.0,
            jump_wanted_s: 0.0,
            held: Buttons::NONE,
            playback: None,
            sitting: None,
            order: None,
        }
    }
}

impl<C> CharacterState<C> {
    /// The entity that the character stands on, sits in, or is in the air just above.
    pub fn base(&self) -> Option<EntityId> {
        self.base
    }

    /// The axes that yaw is measured in. Decks and clips turn them, and a camera should turn with them.
    pub fn control_frame(&self) -> Quat {
        self.frame.turned_by(self.lean)
    }

    /// The way the body faces.
    pub fn rotation(&self) -> Quat {
        self.facing(self.yaw_rad).turned_by(self.lean)
    }

    /// The unit vector at this yaw in the [control frame](Self::control_frame), and this far above its horizon: for a
    /// camera, or a [shot](inphase::model::Step::cast_ray). A character in a seat can look where it does not face.
    pub fn aim(&self, yaw_rad: f64, pitch_rad: f64) -> Vec3 {
        let turn = |axis: Vec3, rad: f64| Quat::from_scaled_axis(axis * rad);
        self.control_frame() * (turn(Vec3::Y, yaw_rad) * (turn(Vec3::X, pitch_rad) * FORWARD))
    }

    /// Whether the character stands on a floor.
    pub fn is_grounded(&self) -> bool {
        self.grounded
    }

    /// Whether the capsule has its crouched height.
    pub fn is_crouched(&self) -> bool {
        self.crouched
    }

    /// Adds to the velocity and lets go of the floor: a knock-back, a jump pad.
    pub fn push(&mut self, velocity: impl Into<Vec3>) {
        self.velocity += velocity.into();
        self.leave_floor();
    }

    /// Puts the character at rest at `position`, on `base` or in the world, and out of any seat.
    pub fn place(&mut self, position: impl Into<Vec3>, base: Option<EntityId>) {
        (self.position, self.velocity) = (position.into(), Vec3::ZERO);
        (self.base, self.base_last_seen) = (base, Unsent(None));
        (self.sitting, self.order, self.level_held_s) = (None, None, Unsent(0.0));
        self.leave_floor();
    }

    /// The seat that the character is in.
    pub fn seat(&self) -> Option<SeatId> {
        Some(SeatId { vehicle: self.base?, number: self.sitting?.number })
    }

    /// Puts the character in a seat in its next step, from any distance. If the seat is taken or does not exist, the cue
    /// is [`SeatRefused`](CharacterCue::SeatRefused).
    pub fn sit(&mut self, seat: SeatId) {
        self.order = Some(Order::Sit(seat));
    }

    /// Puts the character out by the door in its next step.
    pub fn leave_seat(&mut self) {
        self.order = Some(Order::Leave);
    }

    /// The clip that moves the character, and the seconds into it.
    pub fn clip(&self) -> Option<(ClipId, f64)> {
        self.playback
    }

    /// Starts a clip whatever the character is doing: a stagger, a scripted climb.
    pub fn play_clip(&mut self, clip: ClipId) {
        self.playback = Some((clip, 0.0));
    }

    /// Interrupts the clip whether or not the player could.
    pub fn stop_clip(&mut self) {
        self.playback = None;
    }

    pub(super) fn leave_floor(&mut self) {
        (self.grounded, self.jump_allowed_s) = (false, 0.0);
    }

    pub(super) fn facing(&self, yaw_rad: f64) -> Quat {
        self.frame * Quat::from_scaled_axis(Vec3::Y * yaw_rad)
    }
}

/// Buffs and penalties, each a factor on the character's settings. All default to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CharacterAux {
    /// On walking, sprinting and crouching speed.
    pub speed_factor: f64,
    /// On the height of a jump.
    pub jump_height_factor: f64,
    /// On gravity.
    pub gravity_factor: f64,
    /// On acceleration and friction on the floor: low on ice.
    pub grip_factor: f64,
}

impl Default for CharacterAux {
    fn default() -> Self {
        Self { speed_factor: 1.0, jump_height_factor: 1.0, gravity_factor: 1.0, grip_factor: 1.0 }
    }
}

impl CharacterAux {
    /// Aux can come from a former owner, so nothing in it is trusted to be a sensible number.
    pub(super) fn bounded(self) -> Self {
        const MAX_FACTOR: f64 = 100.0;
        let bound = |factor: f64| if factor.is_nan() { 1.0 } else { factor.clamp(0.0, MAX_FACTOR) };
        Self {
            speed_factor: bound(self.speed_factor),
            jump_height_factor: bound(self.jump_height_factor),
            gravity_factor: bound(self.gravity_factor),
            grip_factor: bound(self.grip_factor),
        }
    }
}

/// Something to play a sound or an animation for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CharacterCue {
    /// The character jumped.
    Jumped,
    /// The character reached a floor.
    #[non_exhaustive]
    Landed {
        /// How fast it was falling.
        speed_mps: f64,
    },
    /// A clip played to its end.
    ClipFinished(ClipId),
    /// The player cut a clip short.
    ClipInterrupted(ClipId),
    /// Raised by a custom move, with a number of its choice.
    Custom(u8),
    /// The character took a seat.
    SatDown(SeatId),
    /// The character got out of a seat by its door.
    StoodUp(SeatId),
    /// The seat asked for is taken, out of reach or does not exist.
    SeatRefused,
}
