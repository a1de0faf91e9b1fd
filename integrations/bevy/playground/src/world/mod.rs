//! What every peer agrees on: the kinds of entity, and everything solid.

pub mod ferry;
pub mod formation;
pub mod layout;
pub mod terrain;

use bevy::math::DVec3;
use inphase::{Client, ClientConfig, EntityId, Kind, Quat, Schema, View, WhenOwnerLeaves};
use inphase_bevy::ToInphase;
use inphase_movement::{Aircraft, Character, Dodge, Geometry, Level};

use self::ferry::Ferry;
use self::layout::Block;

pub const GAME: &str = "inphase playground";
pub const PERSON: &str = "person";
pub const PLANE: &str = "plane";
pub const TANKER: &str = "tanker";
pub const FERRY: &str = "ferry";

/// The end of the tanker's hose, in its own axes.
pub const DROGUE: DVec3 = DVec3::new(0.0, -5.0, 26.0);

pub type Person = Character<Dodge>;

/// People are predicted, aircraft are flown by their owners, and every viewer steps the ferry for itself.
pub fn schema() -> Schema {
    let person = Kind::new(PERSON).with_model(Character::default().with_move(Dodge::default()));
    let aircraft = |name| Kind::new(name).with_model(Aircraft::default()).ownable().server_only();
    let ferry = Kind::new(FERRY).with_model(Ferry).server_only();
    Schema::new(GAME)
        .with_kind(person.predicted_only())
        .with_kind(aircraft(PLANE).claimable().when_owner_leaves(WhenOwnerLeaves::ServerCarriesOn))
        .with_kind(aircraft(TANKER))
        .with_kind(ferry.simulated_by_viewers().with_view(View::Simulated))
}

pub fn client() -> Client {
    Client::new(schema(), ClientConfig::default()).expect("the playground's schema is valid")
}

pub fn level() -> Level {
    let mut geometry = solid(layout::blocks());
    let rows =
        (0..terrain::POINTS).map(|row| (0..terrain::POINTS).map(move |column| terrain::point(column, row).y));
    let heights: Vec<f64> = rows.flatten().collect();
    geometry
        .add_height_field([0.0; 3], Quat::IDENTITY, terrain::SPACING_M, terrain::POINTS, &heights)
        .expect("the terrain is a finite square grid");
    Level::new(geometry)
}

pub fn add_ferry(level: &mut Level, ferry: EntityId) {
    level.set_base(ferry, solid([layout::FERRY]));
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
