//! What a player asks of a character in one tick, in eight bytes. Every bit pattern is a legal request.

use std::f64::consts::TAU;
use std::ops::BitOr;

use inphase::Vec3;
use serde::{Deserialize, Serialize};

use super::ClipId;
use crate::maths::{FORWARD, quantised};
use crate::seat::SeatRequest;

const FULL_STICK: f64 = i8::MAX as f64;
const YAW_STEP_RAD: f64 = TAU / 65_536.0;

/// One tick's controls. The default stands still at yaw zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CharacterInput {
    right: i8,
    forward: i8,
    /// As bytes, since a variable-length `u16` would mostly take three.
    yaw: [u8; 2],
    buttons: Buttons,
    /// Down in an earlier frame of this tick, and up again.
    tapped: Buttons,
    /// A [`SeatRequest`], or zero.
    #[serde(default)]
    seat: u8,
    /// The clip asked for, plus one.
    clip: u8,
}

/// A set of held buttons. A jump or a dodge happens when its button goes down, not while it is held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buttons(pub(super) u8);

impl Buttons {
    /// No button.
    pub const NONE: Self = Self(0);
    /// Jumps.
    pub const JUMP: Self = Self(1);
    /// Crouches while held, and for as long afterwards as there is no room to stand.
    pub const CROUCH: Self = Self(2);
    /// Sprints while held and stamina lasts.
    pub const SPRINT: Self = Self(4);
    /// Free for [custom moves](crate::CustomMove). [`Dodge`](crate::Dodge) takes the first by default.
    pub const CUSTOM: [Self; 5] = [Self(8), Self(16), Self(32), Self(64), Self(128)];

    /// Whether all of `buttons` are in this set.
    pub const fn contains(self, buttons: Self) -> bool {
        self.0 & buttons.0 == buttons.0
    }

    const fn without(self, buttons: Self) -> Self {
        Self(self.0 & !buttons.0)
    }
}

impl BitOr for Buttons {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl CharacterInput {
    /// Moves relative to the yaw, each axis from -1 to 1. A diagonal is no faster than straight ahead.
    #[must_use]
    pub fn with_stick(self, right: f64, forward: f64) -> Self {
        Self {
            right: quantised(right, FULL_STICK) as i8,
            forward: quantised(forward, FULL_STICK) as i8,
            ..self
        }
    }

    /// Faces this far to the left of the forward axis of the [control frame](crate::CharacterState::control_frame).
    #[must_use]
    pub fn with_yaw_rad(self, yaw_rad: f64) -> Self {
        Self { yaw: ((yaw_rad / YAW_STEP_RAD).round() as i64 as u16).to_le_bytes(), ..self }
    }

    /// Holds or releases buttons.
    #[must_use]
    pub fn with_buttons(self, buttons: Buttons, held: bool) -> Self {
        Self { buttons: if held { self.buttons | buttons } else { self.buttons.without(buttons) }, ..self }
    }

    /// Asks for a clip, once. Set it in the frame in which the player presses its key.
    #[must_use]
    pub fn with_clip(self, clip: ClipId) -> Self {
        Self { clip: clip.0.saturating_add(1), ..self }
    }

    /// Asks for a seat or to leave one, once. Set it in the frame in which the player presses its key.
    #[must_use]
    pub fn with_seat(self, request: SeatRequest) -> Self {
        Self { seat: request.to_byte(), ..self }
    }

    /// The request about seats.
    pub fn seat(self) -> Option<SeatRequest> {
        SeatRequest::from_byte(self.seat)
    }

    /// The yaw, from 0 up to 2π.
    pub fn yaw_rad(self) -> f64 {
        f64::from(u16::from_le_bytes(self.yaw)) * YAW_STEP_RAD
    }

    /// The held buttons.
    pub fn buttons(self) -> Buttons {
        self.buttons
    }

    /// The clip asked for.
    pub fn clip(self) -> Option<ClipId> {
        self.clip.checked_sub(1).map(ClipId)
    }

    /// In body axes, and at most 1 long.
    pub(super) fn stick(self) -> Vec3 {
        ((Vec3::X * f64::from(self.right) + FORWARD * f64::from(self.forward)) / FULL_STICK)
            .clamp_length_max(1.0)
    }

    /// One input for two frames of the same tick: the later stick and yaw, and every press in either.
    pub(super) fn followed_by(self, later: Self) -> Self {
        let clip = if later.clip == 0 { self.clip } else { later.clip };
        let seat = if later.seat == 0 { self.seat } else { later.seat };
        Self { tapped: self.tapped | later.tapped | self.buttons.without(later.buttons), seat, clip, ..later }
    }

    pub(super) fn without_taps(self) -> Self {
        Self { tapped: Buttons::NONE, seat: 0, clip: 0, ..self }
    }

    /// Looking the same way, with hands off the controls.
    pub(super) fn released(self) -> Self {
        Self { yaw: self.yaw, ..Self::default() }
    }

    /// The buttons that went down since these were held.
    pub(super) fn pressed_since(self, held: Buttons) -> Buttons {
        (self.buttons | self.tapped).without(held)
    }
}
