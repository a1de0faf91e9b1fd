//! What a player was seeing in one move, as it travels.
//!
//! One instant stands for the whole world. A view is a few centimetres from the truth even at the right instant, which
//! decides a grazing shot, so each entity near a cast also has an instant of its own and the pose that was drawn.

use serde::{Deserialize, Serialize};

use crate::ids::EntityId;
use crate::motion::{Body, Quat, Vec3};

/// More than one cast passes close to. Any further entities are placed at the common instant.
const MAX_SIGHTINGS: usize = 16;
/// Six centimetres at 250 m/s, which the pose makes up.
const AGE_STEP_S: f64 = 0.000_25;
/// Each number of a pose travels as this many low bits.
const LOW_BITS: u32 = 13;
/// So a position is clear within 2 m of the truth.
const POSITION_STEP_M: f64 = 0.0005;
/// Just over half a turn fits each way.
const ROTATION_STEP_RAD: f64 = 0.000_77;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sight {
    /// The common instant, in steps before the end of the move.
    age: i32,
    sightings: Vec<Sighting>,
    /// Set by the server as the sight arrives.
    #[serde(skip)]
    pub allowance: Allowance,
}

/// How far back the server lets a sight reach, in seconds before the end of its move.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Allowance {
    /// What the link explains. An entity's own delay is added to it.
    pub link_s: f64,
    /// The game's limit.
    pub limit_s: f64,
    pub max_error_m: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sighting {
    entity: EntityId,
    /// Than the common instant.
    older: i32,
    pub shapes: u16,
    position: LowBits,
    /// Left out for the shooter itself, which aims with its input.
    rotation: Option<LowBits>,
    /// On the client that saw it, so that a replay needs no history to complete the position.
    #[serde(skip)]
    pub near: Vec3,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct LowBits([u8; 5]);

impl Sight {
    pub fn new(age_s: f64) -> Self {
        Self { age: steps(age_s), ..Self::default() }
    }

    pub fn is_within_limits(&self) -> bool {
        self.sightings.len() <= MAX_SIGHTINGS
    }

    /// For a later move, which still sees the same instants.
    #[must_use]
    pub fn later_by(self, seconds: f64) -> Self {
        let Allowance { link_s, limit_s, .. } = self.allowance;
        let allowance = Allowance { link_s: link_s + seconds, limit_s: limit_s + seconds, ..self.allowance };
        Self { age: self.age.saturating_add(steps(seconds)), allowance, ..self }
    }

    /// For any later move, which looks as far back.
    pub(super) fn without_sightings(&self) -> Self {
        Self { sightings: Vec::new(), ..*self }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sightings.is_empty()
    }

    /// With `None`, that of the common instant.
    pub(super) fn age_s(&self, sighting: Option<&Sighting>) -> f64 {
        (f64::from(self.age) + sighting.map_or(0.0, |sighting| sighting.older.into())) * AGE_STEP_S
    }

    pub(super) fn find(&self, entity: EntityId) -> Option<&Sighting> {
        self.sightings.iter().find(|sighting| sighting.entity == entity)
    }

    /// Returns whether it was new, and there was room.
    pub(super) fn add(
        &mut self,
        entity: EntityId,
        age_s: f64,
        body: Body,
        shapes: u16,
        is_own: bool,
    ) -> bool {
        let is_added = self.sightings.len() < MAX_SIGHTINGS && self.find(entity).is_none();
        if is_added {
            self.sightings.push(Sighting {
                entity,
                older: steps(age_s).saturating_sub(self.age),
                shapes,
                position: LowBits::of(body.position / POSITION_STEP_M),
                rotation: (!is_own).then(|| LowBits::of(body.rotation.to_scaled_axis() / ROTATION_STEP_RAD)),
                near: body.position,
            });
        }
        is_added
    }
}

impl Sighting {
    /// Of the positions that it could mean, the nearest.
    pub fn position_near(&self, near: Vec3) -> Vec3 {
        self.position.nearest(near / POSITION_STEP_M) * POSITION_STEP_M
    }

    pub fn rotation(&self) -> Option<Quat> {
        Some(Quat::from_scaled_axis(self.rotation?.nearest(Vec3::ZERO) * ROTATION_STEP_RAD))
    }
}

fn steps(seconds: f64) -> i32 {
    (seconds / AGE_STEP_S).round() as i32
}

impl LowBits {
    const WRAP: i64 = 1 << LOW_BITS;

    fn of(steps: Vec3) -> Self {
        let [x, y, z] = steps.to_array().map(|count| (count.round() as i64).rem_euclid(Self::WRAP));
        let [bytes @ .., _, _, _] = (x | y << LOW_BITS | z << (2 * LOW_BITS)).to_le_bytes();
        Self(bytes)
    }

    fn nearest(self, near: Vec3) -> Vec3 {
        let bits = self.0.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte));
        let complete = |axis: usize| {
            let lowest = (near.to_array()[axis] as i64).wrapping_sub(Self::WRAP / 2);
            let low_bits = bits >> (axis as u32 * LOW_BITS);
            lowest.wrapping_add(low_bits.wrapping_sub(lowest).rem_euclid(Self::WRAP)) as f64
        };
        std::array::from_fn::<_, 3, _>(complete).into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::encoding::{decode, encode};

    proptest! {
        #[test]
        fn a_pose_is_completed_to_the_same_bits_from_anywhere_near(
            position in [-1e8..1e8, -1e8..1e8, -1e8..1e8],
            error in [-2.0..2.0, -2.0..2.0, -2.0..2.0],
            turn in [-4.0..4.0, -4.0..4.0, -4.0..4.0],
            age_s in 0.0..3.0,
        ) {
            let (entity, rotation) = (EntityId::from_bits(7), Quat::from_scaled_axis(turn.into()));
            let body = Body { position: position.into(), rotation, ..Body::default() };
            let mut sent = Sight::new(0.3);
            sent.add(entity, age_s, body, 1, false);
            let received: Sight = decode(&encode(&sent, 20).unwrap()).unwrap();
            let (ours, theirs) = (sent.find(entity).unwrap(), received.find(entity).unwrap());

            let completed = theirs.position_near(body.position + error.into());
            prop_assert_eq!(completed, ours.position_near(ours.near));
            prop_assert!(completed.distance(body.position) < POSITION_STEP_M);
            prop_assert!(theirs.rotation().unwrap().angle_between(rotation) < ROTATION_STEP_RAD);
            prop_assert!((received.age_s(Some(theirs)) - age_s).abs() < AGE_STEP_S);
        }
    }
}
