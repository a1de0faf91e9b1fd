//! Makes each projectile leave its launcher as that is drawn.
//!
//! A projectile's news can come late, and its shooter may have seen its own vehicle elsewhere than this viewer does. So
//! it is first drawn at the muzzle, and then eases onto its path.

use crate::client::replica::Life;
use crate::client::replicas::Replicas;
use crate::ids::EntityId;
use crate::motion::Vec3;
use crate::time::SharedTime;

const EASING_S: f64 = 0.25;
/// One that first appears later than this after its launch has only come into range, or the viewer has just joined.
const MAX_AGE_S: f64 = 1.0;

/// Each projectile that is easing, its first offset, and when it appeared.
#[derive(Debug, Default)]
pub(super) struct Muzzles(Vec<(EntityId, Vec3, SharedTime)>);

impl Muzzles {
    /// Every entity has been drawn for the frame at `now`.
    pub fn apply(&mut self, lives: &[(EntityId, Life)], replicas: &mut Replicas, now: SharedTime) {
        let appeared = lives.iter().filter(|(_, life)| matches!(life, Life::Began));
        self.0.extend(appeared.filter_map(|&(id, _)| Some((id, way_to_muzzle(id, replicas)?, now))));
        self.0.retain(|&(id, offset, since)| {
            let left = 1.0 - now.secs_since(since).abs() / EASING_S;
            let shown = replicas.get_mut(&id).and_then(|replica| replica.shown.as_mut());
            shown.filter(|_| left > 0.0).map(|shown| shown.position += offset * (left * left)).is_some()
        });
    }
}

fn way_to_muzzle(id: EntityId, replicas: &Replicas) -> Option<Vec3> {
    let replica = replicas.get(&id)?;
    let (launch, shown) = (replica.launch.as_ref()?, replica.shown?);
    let muzzle = replicas.get(&launch.launcher)?.shown?.position + launch.muzzle?;
    (shown.time.secs_since(launch.time) < MAX_AGE_S).then(|| muzzle - shown.position)
}
