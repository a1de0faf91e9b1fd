//! What every peer shares: the kinds, their properties, the messages and the maps.

use std::collections::BTreeMap;

use inphase::model::Extended;
use inphase::{Group, Kind, Message, Property, Quat, Scene, Schema, SharedTime, Vec3};
use inphase_movement::{Aircraft, Car, Character, Geometry, Level, Seat};
use serde::{Deserialize, Serialize};

use crate::weapons::{Rocket, Weapons};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub const TEAMS: [Group; 2] = [Group(0), Group(1)];
pub const MAPS: [&str; 2] = ["depot", "quarry"];
/// The point to capture is at the origin, and this wide.
pub const POINT_RADIUS_M: f64 = 6.0;

pub const NAME: Property<String> = Property::new("name");
pub const TEAM: Property<Group> = Property::new("team");
pub const HEALTH: Property<u8> = Property::new("health");
pub const RESPAWNS_AT: Property<SharedTime> = Property::new("respawns at");
pub const INVENTORY: Property<BTreeMap<Item, u8>> = Property::map("inventory").for_controller();
pub const SCORES: Property<BTreeMap<Group, u32>> = Property::map("scores");
pub const POINT_HOLDER: Property<Group> = Property::new("point holder");
pub const ROUND_ENDS_AT: Property<SharedTime> = Property::new("round ends at");

pub const CHAT: Message<String> = Message::new("chat").between_players();
pub const REQUEST: Message<Request> = Message::new("request");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Item {
    Medkit,
    /// Shows the team where its user stands.
    Flare,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Use(Item),
    Fly,
}

pub fn schema() -> Schema {
    let soldier = Kind::new("soldier")
        .with_model(Extended::new(Character::default(), Weapons::default()))
        .with_property(NAME)
        .with_property(TEAM)
        .with_property(HEALTH)
        .with_property(RESPAWNS_AT)
        .with_property(INVENTORY);
    let round = Kind::new("round").without_motion();
    let kinds = [
        soldier,
        round.with_property(SCORES).with_property(POINT_HOLDER).with_property(ROUND_ENDS_AT),
        Kind::new("rocket").with_model(Rocket).projectile(),
        Kind::new("car").with_model(Car::default()),
        Kind::new("aircraft").with_model(Aircraft::default()),
        Kind::new("door"),
        Kind::new("marker").for_group(),
    ];
    let schema = Schema::new("skirmish").with_message(CHAT).with_message(REQUEST);
    kinds.into_iter().map(Kind::server_only).fold(schema, Schema::with_kind)
}

/// The ground, a wall with a doorway north of the point, and crates that differ from map to map.
pub fn load(map: &str) -> Result<(Scene, Level)> {
    let twist = if map == MAPS[0] { 0.4 } else { 0.9 };
    let (mut fixed, mut door) = (Geometry::new(), Geometry::new());
    fixed.add_box([0.0, -0.5, 0.0], Quat::IDENTITY, [4000.0, 1.0, 4000.0])?;
    for x in [-4.5, 4.5] {
        fixed.add_box([x, 1.5, -8.0], Quat::IDENTITY, [6.0, 3.0, 0.3])?;
    }
    for crate_number in 0..6 {
        let turn = Quat::from_scaled_axis(Vec3::Y * (f64::from(crate_number) + twist));
        fixed.add_box(turn * Vec3::new(13.0, 1.0, 0.0), turn, [2.0; 3])?;
    }
    door.add_box([0.0, 1.5, 0.0], Quat::IDENTITY, [3.0, 3.0, 0.2])?;

    let mut level = Level::new(fixed);
    level.set_kind_shapes("door", door);
    level.set_kind_seats("car", Car::default().seats())?;
    level.set_kind_seats("aircraft", [Seat::new([0.0, -0.5, 0.0], [0.0, -3.0, 0.0])])?;
    Ok((Scene::new(map).with_version(level.digest()), level))
}
