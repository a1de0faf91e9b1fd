//! Builds a level from what `level.ts` describes.

use std::collections::BTreeMap;

use inphase::{EntityId, Quat, Schema, Vec3};
use inphase_movement::{Car, Geometry, Level, Seat};
use serde::Deserialize;

use crate::failure::{Failure, Result};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DeclaredLevel {
    shapes: Vec<Shape>,
    kinds: BTreeMap<String, DeclaredFittings>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct DeclaredFittings {
    shapes: Vec<Shape>,
    seats: Vec<DeclaredSeat>,
    car_seats: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Shape {
    Box { centre: Vec3, quaternion: Option<Quat>, size: Vec3 },
    Mesh { vertices: Vec<f64>, indices: Vec<u32> },
    HeightField { centre: Vec3, quaternion: Option<Quat>, spacing_m: f64, columns: usize, heights: Vec<f64> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DeclaredSeat {
    position: Vec3,
    door: Vec3,
    quaternion: Option<Quat>,
    reach_m: Option<f64>,
}

/// What each entity of one kind adds to the level.
pub(super) struct Fittings {
    shapes: Option<Geometry>,
    seats: Vec<Seat>,
}

impl DeclaredLevel {
    pub fn build<'a>(
        self,
        schema: &Schema,
        car_of: impl Fn(&str) -> Option<&'a Car>,
    ) -> Result<(Level, BTreeMap<String, Fittings>)> {
        let mut by_kind = BTreeMap::new();
        for (kind, declared) in self.kinds {
            schema.kind(&kind)?;
            let mut seats = Vec::new();
            if declared.car_seats {
                let no_car =
                    || Failure::config(format!("kind {kind:?} has carSeats, but its model is no car"));
                seats.extend(car_of(&kind).ok_or_else(no_car)?.seats());
            }
            seats.extend(declared.seats.into_iter().map(DeclaredSeat::build));
            // Bad seats are refused now, and not as each entity appears.
            Level::default().set_seats(EntityId::from_bits(0), seats.iter().copied())?;
            by_kind.insert(kind, Fittings { shapes: geometry(declared.shapes)?, seats });
        }
        Ok((geometry(self.shapes)?.map_or_else(Level::default, Level::new), by_kind))
    }
}

impl DeclaredSeat {
    fn build(self) -> Seat {
        let seat = Seat::new(self.position, self.door);
        seat.with_rotation(self.quaternion.unwrap_or(seat.rotation))
            .with_reach_m(self.reach_m.unwrap_or(seat.reach_m))
    }
}

impl Fittings {
    pub fn fit(&self, level: &mut Level, id: EntityId) {
        if let Some(shapes) = &self.shapes {
            level.set_base(id, shapes.clone());
        }
        if !self.seats.is_empty() {
            level.set_seats(id, self.seats.iter().copied()).expect("the seats were checked with the level");
        }
    }
}

fn geometry(shapes: Vec<Shape>) -> Result<Option<Geometry>> {
    if shapes.is_empty() {
        return Ok(None);
    }
    let mut geometry = Geometry::new();
    for shape in shapes {
        match shape {
            Shape::Box { centre, quaternion, size } => {
                geometry.add_box(centre, quaternion.unwrap_or(Quat::IDENTITY), size)?
            }
            Shape::Mesh { vertices, indices } => {
                let ((vertices, []), (triangles, [])) = (vertices.as_chunks::<3>(), indices.as_chunks())
                else {
                    return Err(Failure::config("a mesh's vertices and indices must come in threes"));
                };
                geometry.add_mesh(&vertices.iter().copied().map(Vec3::from).collect::<Vec<_>>(), triangles)?
            }
            Shape::HeightField { centre, quaternion, spacing_m, columns, heights } => geometry
                .add_height_field(
                    centre,
                    quaternion.unwrap_or(Quat::IDENTITY),
                    spacing_m,
                    columns,
                    &heights,
                )?,
        };
    }
    Ok(Some(geometry))
}
