//! What a shot hits on a player's screen, worked out from the drawn poses alone, with none of the library's casts.

use inphase::{Client, Entity, EntityId, Vec3};
use inphase_movement::{CharacterSettings, Level};

use super::weapons::RANGE_M;

/// A march that comes this near a body has touched it.
const TOUCH_M: f64 = 1e-6;
/// A ray that has taken this many steps is sliding along a body's very edge.
const MAX_STEPS: usize = 10_000;

pub(super) struct Screen<'a> {
    pub client: &'a Client,
    pub me: EntityId,
    pub level: &'a Level,
    pub settings: &'a CharacterSettings,
}

impl Screen<'_> {
    /// The other soldiers, as they are drawn.
    pub fn others(&self) -> impl Iterator<Item = Entity<'_>> {
        self.client.entities().filter(|entity| entity.id() != self.me && entity.launcher().is_none())
    }

    pub fn height_m(&self, soldier: Entity<'_>) -> f64 {
        let is_crouched = soldier.signal("crouched") == Some(1.0);
        if is_crouched { self.settings.crouched_height_m } else { self.settings.height_m }
    }

    /// The soldier under the crosshair. The ray advances each time by its distance from the nearest body.
    pub fn first_hit(&self, eye: Vec3, direction: Vec3) -> Option<EntityId> {
        let range_m = self.level.ray(eye, direction * RANGE_M, &()).map_or(RANGE_M, |wall| wall.distance_m);
        let radius_m = self.settings.radius_m;
        let bodies: Vec<_> =
            self.others().map(|other| (other.id(), other.shown(), self.height_m(other))).collect();
        let mut gone_m = 0.0;
        for _ in 0..MAX_STEPS {
            let gaps = bodies.iter().map(|&(id, shown, height_m)| {
                let place = shown.rotation.inverse() * (eye + direction * gone_m - shown.position);
                (place.distance(Vec3::Y * place.y.clamp(radius_m, height_m - radius_m)) - radius_m, id)
            });
            let (gap_m, id) =
                gaps.min_by(|one, other| one.0.total_cmp(&other.0)).filter(|_| gone_m < range_m)?;
            if gap_m < TOUCH_M {
                return Some(id);
            }
            gone_m += gap_m;
        }
        None
    }
}
