//! Poses in the session's 64-bit world, and conversions between the core's types and Bevy's.

use bevy_ecs::prelude::*;
use bevy_math::{DQuat, DVec3};
use bevy_transform::prelude::*;
use inphase::Body;

/// Where an entity is in the session's world. Its `Transform` is written from this before each `Update`.
///
/// The plugin keeps it for [`Networked`](crate::Networked) entities. Give one to fixed scenery too, so that it
/// stays exact however far the [`WorldOrigin`](crate::WorldOrigin) travels.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[require(Transform)]
#[non_exhaustive]
pub struct Pose {
    /// In metres.
    pub position: DVec3,
    /// The attitude.
    pub rotation: DQuat,
    /// In metres a second.
    pub velocity: DVec3,
    /// The angular velocity in the world's axes, in radians a second.
    pub spin: DVec3,
}

impl Pose {
    /// At rest at `position`, with no rotation.
    pub fn at(position: DVec3) -> Self {
        Self { position, ..Self::default() }
    }
}

/// Converts one of the core's types to Bevy's.
pub trait ToBevy {
    /// Bevy's type.
    type Output;

    /// The same value.
    fn to_bevy(self) -> Self::Output;
}

/// Converts one of Bevy's types to the core's.
pub trait ToInphase {
    /// The core's type.
    type Output;

    /// The same value.
    fn to_inphase(self) -> Self::Output;
}

impl ToBevy for inphase::Vec3 {
    type Output = DVec3;

    fn to_bevy(self) -> DVec3 {
        DVec3::from_array(self.to_array())
    }
}

impl ToInphase for DVec3 {
    type Output = inphase::Vec3;

    fn to_inphase(self) -> inphase::Vec3 {
        self.to_array().into()
    }
}

impl ToBevy for inphase::Quat {
    type Output = DQuat;

    fn to_bevy(self) -> DQuat {
        DQuat::from_array(self.to_array())
    }
}

impl ToInphase for DQuat {
    type Output = inphase::Quat;

    fn to_inphase(self) -> inphase::Quat {
        self.to_array().into()
    }
}

impl ToBevy for Body {
    type Output = Pose;

    fn to_bevy(self) -> Pose {
        Pose {
            position: self.position.to_bevy(),
            rotation: self.rotation.to_bevy(),
            velocity: self.velocity.to_bevy(),
            spin: self.spin.to_bevy(),
        }
    }
}

impl ToInphase for Pose {
    type Output = Body;

    fn to_inphase(self) -> Body {
        Body {
            position: self.position.to_inphase(),
            rotation: self.rotation.to_inphase(),
            velocity: self.velocity.to_inphase(),
            spin: self.spin.to_inphase(),
        }
    }
}
