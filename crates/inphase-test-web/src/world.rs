//! The schema and the level, which `web/inphase/test/pages/world.js` declares again in JavaScript.

#![allow(missing_docs)]

use std::collections::BTreeMap;

use inphase::{EntityId, Kind, Message, Property, Quat, Schema, Signal, Vec3};
use inphase_movement::{Aircraft, Car, Character, CharacterSettings, Geometry, Level};
use serde::{Deserialize, Serialize};

use crate::Result;

pub const NAME: Property<String> = Property::new("name").written_by_authority();
pub const CARGO: Property<Vec<u16>> = Property::list("cargo").written_by_authority();
pub const SCORES: Property<BTreeMap<String, i32>> = Property::map("scores").written_by_authority();
pub const HEALTH: Property<u8> = Property::new("health");
pub const CHAT: Message<String> = Message::new("chat").between_players();
pub const SAMPLE: Message<Sample> = Message::new("sample").between_players();

/// A value with a field of every type that JavaScript can describe.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sample {
    pub unsigned: (u8, u16, u32, u64),
    pub signed: (i8, i16, i32, i64),
    pub floats: (f32, f64),
    pub flag: bool,
    pub text: String,
    pub bytes: Vec<u8>,
    pub targets: Vec<Option<EntityId>>,
    pub places: BTreeMap<u8, Vec3>,
    pub team: Team,
    pub orders: Vec<Order>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Team {
    Red,
    Blue,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Wait,
    Turn(Quat),
    Buy { item: String, count: u16 },
}

/// Its speed is one that a careless reader of JSON gets wrong in the last bit.
pub fn person() -> Result<Character> {
    let mut settings = CharacterSettings::default();
    settings.walk_speed_mps = 4.500_000_000_000_003;
    Ok(Character::new(settings)?)
}

pub fn schema() -> Result<Schema> {
    let drone = Kind::new("drone").claimable().with_signal(Signal::unit("throttle"));
    Ok(Schema::new("web tests")
        .with_kind(drone.with_property(NAME).with_property(CARGO).with_property(SCORES).with_property(HEALTH))
        .with_kind(Kind::new("buoy").server_only())
        .with_kind(Kind::new("person").with_model(person()?))
        .with_kind(Kind::new("car").with_model(Car::default()))
        .with_kind(Kind::new("plane").with_model(Aircraft::default()))
        .with_message(CHAT)
        .with_message(SAMPLE))
}

/// Uneven ground, a tilted block and a ramp: one shape of each sort.
pub fn level() -> Result<Level> {
    let heights: Vec<f64> = (0..41 * 41).map(|index| f64::from(index * 7 % 5) / 20.0).collect();
    let ramp = [[-3.0, 0.0, -6.0], [3.0, 0.0, -6.0], [0.0, 1.5, -12.0]].map(Vec3::from);
    let mut geometry = Geometry::new();
    geometry
        .add_height_field([0.0, -0.2, 0.0], Quat::IDENTITY, 20.0, 41, &heights)?
        .add_box([4.0, 0.0, -4.0], [0.1, 0.2, 0.0, 0.97], [2.0, 0.7, 2.0])?
        .add_mesh(&ramp, &[[0, 1, 2]])?;
    Ok(Level::new(geometry))
}
