//! What every peer agrees on: the kinds of entity, and everything solid.

pub mod arms;
pub mod ferry;
pub mod formation;
pub mod layout;
pub mod rocket;
pub mod terrain;
pub mod vitals;

use bevy::math::DVec3;
use inphase::model::Extended;
use inphase::{Client, ClientConfig, Error, Kind, Quat, Schema, View, WhenOwnerLeaves};
use inphase_bevy::ToInphase;
use inphase_movement::{Aircraft, Car, Character, Dodge, Geometry, Level};

use self::arms::Arms;
use self::ferry::Ferry;
use self::layout::Block;
use self::rocket::Rocket;
use self::vitals::{HEALTH, NAME};

pub const GAME: &str = "inphase playground";
pub const PERSON: &str = "person";
pub const PLANE: &str = "plane";
pub const TANKER: &str = "tanker";
pub const FERRY: &str = "ferry";
pub const CAR: &str = "car";
pub const ROCKET: &str = "rocket";

/// Far enough that either seat can be taken from either side of a car.
pub const SEAT_REACH_M: f64 = 4.5;

/// The end of the tanker's hose, in its own axes.
pub const DROGUE: DVec3 = DVec3::new(0.0, -5.0, 26.0);

pub type Person = Extended<Arms>;

pub fn character() -> Character<Dodge> {
    Character::default().with_move(Dodge::default())
}

/// People and cars are predicted, and aircraft are flown by their owners. Every viewer steps the ferry and the cars
/// for itself, so that it meets them exactly.
pub fn schema() -> Schema {
    let person = Kind::new(PERSON).with_model(Extended::new(character(), Arms::default()));
    let aircraft = |name| Kind::new(name).with_model(Aircraft::default()).ownable().server_only();
    let simulated = |kind: Kind| kind.server_only().simulated_by_viewers().with_view(View::Simulated);
    Schema::new(GAME)
        .with_kind(person.predicted_only().with_property(NAME).with_property(HEALTH))
        .with_kind(aircraft(PLANE).claimable().when_owner_leaves(WhenOwnerLeaves::ServerCarriesOn))
        .with_kind(aircraft(TANKER))
        .with_kind(simulated(Kind::new(FERRY).with_model(Ferry)))
        .with_kind(simulated(Kind::new(CAR).with_model(Car::default())))
        .with_kind(Kind::new(ROCKET).with_model(Rocket).projectile())
}

/// The server names each of its people after `name`.
pub fn client(name: &str) -> Result<Client, Error> {
    let mut config = ClientConfig::default();
    config.greeting = name.into();
    Client::new(schema(), config)
}

pub fn level() -> Level {
    let mut geometry = solid(layout::blocks());
    let rows =
        (0..terrain::POINTS).map(|row| (0..terrain::POINTS).map(move |column| terrain::point(column, row).y));
    let heights: Vec<f64> = rows.flatten().collect();
    geometry
        .add_height_field([0.0; 3], Quat::IDENTITY, terrain::SPACING_M, terrain::POINTS, &heights)
        .expect("the terrain is a finite square grid");
    let (mut level, car, mut body) = (Level::new(geometry), Car::default(), Geometry::new());
    body.add_box([0.0; 3], Quat::IDENTITY, car.settings().size_m).expect("a car has a size");
    level.set_kind_shapes(FERRY, solid([layout::FERRY]));
    level.set_kind_shapes(CAR, body);
    level
        .set_kind_seats(CAR, car.seats().map(|seat| seat.with_reach_m(SEAT_REACH_M)))
        .expect("its seats are valid");
    level
}

fn solid(blocks: impl IntoIterator<Item = Block>) -> Geometry {
    let mut geometry = Geometry::new();
    for Block { centre, rotation, size, .. } in blocks {
        geometry
            .add_box(centre.to_inphase(), rotation.to_inphase(), size.to_inphase())
            .expect("the layout's blocks have a size");
    }
    geometry
}
