//! Divides space into cubes as wide as the range of interest, and chooses those that this server listens to.

use std::collections::BTreeMap;
use std::time::Duration;

use super::protocol::Topic;
use super::timers::has_passed;
use crate::motion::Vec3;
use crate::server::world::{Index, World};
use crate::time::LocalTime;

/// In ranges. An entity stays in sight out to 1.1, and the rest gives time to fetch one before it is due.
const REACH: f64 = 1.3;
/// Keeps a pilot who weaves along a region's edge from subscribing over and over.
const LINGER: Duration = Duration::from_secs(2);
/// A client looks from each entity that it controls, and those are seldom far apart.
const MAX_VIEWPOINTS_PER_CLIENT: usize = 8;
/// A point has fewer than 50 regions in reach, so this serves 1,300 clients who are all out of each other's sight.
const MAX_REGIONS: usize = 65_536;

#[derive(Default)]
pub(super) struct Subscriptions {
    /// When each was last in a client's reach.
    regions: BTreeMap<Topic, LocalTime>,
    is_reported: bool,
}

impl Subscriptions {
    pub fn take_if_changed(&mut self) -> Option<impl Iterator<Item = Topic>> {
        (!std::mem::replace(&mut self.is_reported, true)).then(|| self.regions.keys().copied())
    }

    fn want(&mut self, region: Topic, now: LocalTime) {
        if self.regions.len() < MAX_REGIONS || self.regions.contains_key(&region) {
            self.is_reported &= self.regions.insert(region, now).is_some();
        }
    }

    /// `viewpoints` has each client's.
    pub fn review<'a>(
        &mut self,
        range_m: Option<f64>,
        viewpoints: impl Iterator<Item = &'a [Vec3]>,
        now: LocalTime,
    ) {
        if let Some(range_m) = range_m {
            for &viewpoint in
                viewpoints.flat_map(|viewpoints| viewpoints.iter().take(MAX_VIEWPOINTS_PER_CLIENT))
            {
                cells_in_reach(viewpoint * range_m.recip())
                    .for_each(|cell| self.want(Topic::region(cell), now));
            }
        }
        let before = self.regions.len();
        self.regions.retain(|_, wanted| !has_passed(LINGER, *wanted, now));
        self.is_reported &= self.regions.len() == before;
    }
}

/// Where an entity's updates go.
pub(super) fn topic_of(world: &World, index: Index) -> Topic {
    match world.config.interest_range_m.filter(|_| !world.kind_of(index).always_relevant) {
        Some(range_m) => {
            Topic::region(cell_of(world.entities.rough_position(index, &world.catalog) * range_m.recip()))
        }
        None => Topic::WORLD,
    }
}

fn cell_of(point: Vec3) -> [i64; 3] {
    [point.x, point.y, point.z].map(|coordinate| coordinate.floor() as i64)
}

/// The unit cubes that a ball of radius [`REACH`] touches.
fn cells_in_reach(centre: Vec3) -> impl Iterator<Item = [i64; 3]> {
    let along = |coordinate: f64| {
        let cells = (coordinate - REACH).floor() as i64..=(coordinate + REACH).floor() as i64;
        cells.map(move |cell| (cell, coordinate - coordinate.clamp(cell as f64, cell as f64 + 1.0)))
    };
    along(centre.x).flat_map(move |(x, dx)| {
        along(centre.y).flat_map(move |(y, dy)| {
            let is_touched = move |&(_, dz): &(i64, f64)| dx * dx + dy * dy + dz * dz <= REACH * REACH;
            along(centre.z).filter(is_touched).map(move |(z, _)| [x, y, z])
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn whatever_is_in_sight_is_in_a_region_in_reach(
            centre in prop::array::uniform3(-1e6..1e6),
            offset in prop::array::uniform3(-1.1..1.1),
        ) {
            let (centre, offset) = (Vec3::from(centre), Vec3::from(offset));
            let cells: Vec<_> = cells_in_reach(centre).collect();
            prop_assert!(cells.len() < 50);
            prop_assert!(offset.length() > 1.1 || cells.contains(&cell_of(centre + offset)));
        }
    }
}
