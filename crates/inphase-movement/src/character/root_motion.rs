//! Root motion: an animation's root bone moves the character.
//!
//! The time into the clip is part of the state, and each step moves by the curve's change over that step. A replay
//! therefore applies each piece of the curve exactly once, wherever the correction falls.

use inphase::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::error::{InvalidSetting, require};
use crate::version::Fingerprint;

/// Ten minutes, far beyond any animation.
const MAX_DURATION_S: f64 = 600.0;
/// The sum of many ticks may fall short of the duration by rounding alone.
const END_TOLERANCE_S: f64 = 1e-9;

/// A clip, by the order in which it was [added](crate::Character::add_clip), from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClipId(pub u8);

/// The path of an animation's root bone.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    duration_s: f64,
    positions: Vec<Vec3>,
    turns_rad: Vec<f64>,
    pub(super) flies: bool,
    pub(super) scripted: bool,
    pub(super) stamina_cost: f64,
    pub(super) interruptible_after_s: f64,
}

impl Clip {
    /// A clip from evenly spaced positions, the first at its start and the last at its end.
    ///
    /// They are in the character's axes as the clip starts: x right, y up, -z forward. By default the height is left
    /// to the floor and gravity, and a player on the floor can start the clip for free but not interrupt it.
    pub fn new(duration_s: f64, positions: impl IntoIterator<Item = Vec3>) -> Self {
        Self {
            duration_s,
            positions: positions.into_iter().collect(),
            turns_rad: vec![0.0; 2],
            flies: false,
            scripted: false,
            stamina_cost: 0.0,
            interruptible_after_s: f64::INFINITY,
        }
    }

    /// Also turns the character, by evenly spaced angles to the left.
    #[must_use]
    pub fn with_turns(self, turns_rad: impl IntoIterator<Item = f64>) -> Self {
        Self { turns_rad: turns_rad.into_iter().collect(), ..self }
    }

    /// Follows the curve's height too, with no gravity: a vault, a climb.
    #[must_use]
    pub fn flying(self) -> Self {
        Self { flies: true, ..self }
    }

    /// Ignores players who ask for it. Only [`play_clip`](crate::CharacterState::play_clip) starts it.
    #[must_use]
    pub fn scripted(self) -> Self {
        Self { scripted: true, ..self }
    }

    /// Takes this share of the stamina bar from a player who starts it.
    #[must_use]
    pub fn with_stamina_cost(self, stamina_cost: f64) -> Self {
        Self { stamina_cost, ..self }
    }

    /// From this time on, a jump, a custom move or another clip cuts it short.
    #[must_use]
    pub fn interruptible_after(self, seconds: f64) -> Self {
        Self { interruptible_after_s: seconds, ..self }
    }

    pub(super) fn validate(&self) -> Result<(), InvalidSetting> {
        let plausible = self.duration_s > 0.0 && self.duration_s <= MAX_DURATION_S;
        require(plausible, "a clip's duration", "above zero and at most 600 s")?;
        let positions = self.positions.len() >= 2 && self.positions.iter().all(|point| point.is_finite());
        require(positions, "a clip's positions", "two or more, and finite")?;
        let turns = self.turns_rad.len() >= 2 && self.turns_rad.iter().all(|turn| turn.is_finite());
        require(turns, "a clip's turns", "two or more, and finite")?;
        require((0.0..=1.0).contains(&self.stamina_cost), "a clip's stamina cost", "from 0 to 1")?;
        require(self.interruptible_after_s >= 0.0, "a clip's time before interruption", "zero or more")
    }

    pub(super) fn version(&self) -> u64 {
        Fingerprint::new()
            .numbers(&[self.duration_s, self.stamina_cost, self.interruptible_after_s])
            .vectors(&self.positions)
            .numbers(&self.turns_rad)
            .word(self.flies.into())
            .word(self.scripted.into())
            .finish()
    }

    pub(super) fn is_over(&self, time_s: f64) -> bool {
        time_s >= self.duration_s - END_TOLERANCE_S
    }

    /// The displacement, in the character's axes at `from_s`, and the turn.
    pub(super) fn change(&self, from_s: f64, to_s: f64) -> (Vec3, f64) {
        let ((start, start_turn), (end, end_turn)) = (self.sample(from_s), self.sample(to_s));
        (Quat::from_scaled_axis(Vec3::Y * -start_turn) * (end - start), end_turn - start_turn)
    }

    fn sample(&self, time_s: f64) -> (Vec3, f64) {
        let progress = (time_s / self.duration_s).clamp(0.0, 1.0);
        let (from, to, fraction) = neighbours(&self.positions, progress);
        let (turn_from, turn_to, turn_fraction) = neighbours(&self.turns_rad, progress);
        (from.lerp(to, fraction), turn_from + (turn_to - turn_from) * turn_fraction)
    }
}

fn neighbours<T: Copy>(samples: &[T], progress: f64) -> (T, T, f64) {
    let place = progress * (samples.len() - 1) as f64;
    let index = (place as usize).min(samples.len() - 2);
    (samples[index], samples[index + 1], place - index as f64)
}

/// The number of the clip plus one, or zero for none; and the seconds into it.
pub(super) const CLIP_SIGNALS: [&str; 2] = ["clip", "clip_time_s"];

/// The clip that a viewer should show and the seconds into it, at the instant of the pose. Until the state that
/// ends the clip is reached, the time may run a little past its end.
///
/// Pass `|name| entity.signal(name)`.
pub fn shown_clip(signal: impl Fn(&str) -> Option<f64>) -> Option<(ClipId, f64)> {
    let [number, time_s] = CLIP_SIGNALS.map(signal);
    Some((ClipId(u8::try_from(number? as i64 - 1).ok()?), time_s?))
}
