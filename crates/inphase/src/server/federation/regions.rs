//! Divides space into cubes as wide as the range of interest, and chooses those that this server listens to.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Topic, has_passed};
use crate::motion::Vec3;
use crate::server::Server;
use crate::server::world::Index;
use crate::time::LocalTime;

/// In ranges. An entity stays in sight out to 1.1, and the rest gives time to fetch one before it is due.
const REACH: f64 = 1.3;
/// Keeps a pilot who weaves along a region's edge from subscribing over and over.
const LINGER: Duration = Duration::from_secs(2);
/// A client looks from each entity that it controls, and those are seldom far apart.
const MAX_FOCI_PER_CLIENT: usize = 8;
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
}

impl Server {
    pub(super) fn review_subscriptions(&mut self, now: LocalTime) {
        let subscriptions = &mut self.federation.subscriptions;
        if let Some(range_m) = self.config.interest_range_m {
            let foci = self.peers.values().flat_map(|peer| peer.foci.iter().take(MAX_FOCI_PER_CLIENT));
            for cell in foci.flat_map(|&focus| cells_in_reach(focus * range_m.recip())) {
                subscriptions.want(Topic::region(cell), now);
            }
        }
        let before = subscriptions.regions.len();
        subscriptions.regions.retain(|_, wanted| !has_passed(LINGER, *wanted, now));
        subscriptions.is_reported &= subscriptions.regions.len() == before;
    }

    /// Where an entity's news goes.
    pub(super) fn topic_of(&self, index: Index) -> Topic {
        let is_everywhere = self.catalog.format(self.world.record(index).kind).kind.always_relevant;
        let range_m = self.config.interest_range_m.filter(|_| !is_everywhere);
        range_m.map_or(Topic::WORLD, |range_m| Topic::region(cell_of(self.anchor(index) * range_m.recip())))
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
