//! A person's name and health: properties that the server writes, and components on every client.

use bevy::prelude::Component;
use inphase::Property;
use serde::{Deserialize, Serialize};

pub const NAME: Property<Callsign> = Property::new("name");
pub const HEALTH: Property<Health> = Property::new("health");

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Callsign(pub String);

/// In percent.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health(pub u8);

impl Health {
    pub const FULL: Self = Self(100);

    pub fn is_down(self) -> bool {
        self.0 == 0
    }
}
