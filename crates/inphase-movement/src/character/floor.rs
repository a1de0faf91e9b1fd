//! Walking and falling: finding the floor, keeping to it, and climbing steps.
//!
//! A walker is never pressed into the floor by gravity. It moves horizontally and is then lowered straight down, so
//! the floor decides its height and nothing else.

use inphase::{EntityId, Vec3};

use super::slide::{Mover, NEGLIGIBLE_M, SKIN_M, Slide};
use crate::collision::{Capsule, Touch};
use crate::maths::across;

/// A falling character this near a floor has landed. A walker follows at least this far down.
const LANDING_REACH_M: f64 = 0.02;
/// How far past an edge to look for a tread: just past it, and past a steep bevel as tall as a step.
const TREAD_PROBES_M: [f64; 2] = [0.01, 0.25];
/// How far a bank may deflect the feet on their way down to the floor. More would be free speed off every edge.
const MAX_SIDESTEP_M: f64 = 0.04;
/// Limits how far the skin lifts a capsule that touches an edge with its side.
const MIN_NORMAL_UP: f64 = 0.1;

/// The result of a step's motion.
pub(super) struct Arrival {
    pub position: Vec3,
    pub velocity: Vec3,
    pub footing: Footing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Footing {
    Air,
    /// Held between slopes too steep to stand on. A jump must be allowed, or there is no way out.
    Wedged,
    Floor {
        base: Option<EntityId>,
    },
}

struct Floor {
    feet: Vec3,
    touch: Touch,
    /// A point of the surface that bears the character, which is above the feet on the edge of a step.
    tread: Vec3,
}

impl Mover<'_> {
    pub fn walk(&self, from: Vec3, velocity: Vec3) -> Arrival {
        let velocity = across(velocity, self.up);
        let slide = self.slide(from, velocity, true);
        if slide.met_wall
            && let Some(stepped) = self.step_up(from, velocity)
            && (stepped.position - slide.position).dot(velocity) > NEGLIGIBLE_M * velocity.length()
        {
            return stepped;
        }
        let downhill_m = velocity.length() * self.dt_s / self.min_floor_up;
        let floor = self.find_floor(slide.position, self.step_height_m.max(downhill_m).max(LANDING_REACH_M));
        self.arrive(slide, floor)
    }

    /// Makes the same move from a step's height, and comes down again.
    fn step_up(&self, from: Vec3, velocity: Vec3) -> Option<Arrival> {
        let lift_m = self.headroom_m(from, self.step_height_m);
        let slide = self.slide(from + self.up * lift_m, velocity, true);
        let floor = self.find_floor(slide.position, lift_m + LANDING_REACH_M)?;
        let within_reach = (floor.tread - from).dot(self.up) <= self.step_height_m + SKIN_M;
        within_reach.then(|| self.arrive(slide, Some(floor)))
    }

    pub fn fall(&self, from: Vec3, velocity: Vec3) -> Arrival {
        let slide = self.slide(from, velocity, false);
        let descending = velocity.dot(self.up) <= 0.0;
        let floor = (descending || slide.met_floor).then(|| self.find_floor(slide.position, LANDING_REACH_M));
        let mut arrival = self.arrive(slide, floor.flatten());
        let held = descending && slide.met_wall && slide.velocity.dot(self.up) > -NEGLIGIBLE_M;
        if arrival.footing == Footing::Air && held && self.is_held_up(slide.position, velocity) {
            arrival.footing = Footing::Wedged;
        }
        arrival
    }

    /// Whether a fall straight down would be stopped too. Steering into a single slope must not earn a jump.
    fn is_held_up(&self, position: Vec3, velocity: Vec3) -> bool {
        let drop = self.slide(position, self.up * (velocity.dot(self.up) - 1.0), false);
        drop.velocity.dot(self.up) > -NEGLIGIBLE_M
    }

    fn arrive(&self, slide: Slide, floor: Option<Floor>) -> Arrival {
        let Some(Floor { feet, touch, .. }) = floor else {
            return Arrival { position: slide.position, velocity: slide.velocity, footing: Footing::Air };
        };
        let normal = self.bearing_normal(touch);
        let velocity = touch.velocity + self.along_slope(slide.velocity - touch.velocity, normal);
        Arrival { position: feet, velocity, footing: Footing::Floor { base: touch.base } }
    }

    /// The normal of the floor that `feet` stand on.
    pub fn floor_normal(&self, feet: Vec3) -> Option<Vec3> {
        self.find_floor(feet, LANDING_REACH_M).map(|floor| self.bearing_normal(floor.touch))
    }

    /// The edge of a step is touched at a steep angle, but is walked as level.
    fn bearing_normal(&self, touch: Touch) -> Vec3 {
        if self.is_walkable(touch.normal) { touch.normal } else { self.up }
    }

    /// Lowers the capsule by up to `reach_m` as the step ends.
    fn find_floor(&self, mut feet: Vec3, reach_m: f64) -> Option<Floor> {
        let mut drop = self.up * -(reach_m + SKIN_M);
        // The second pass slides down a bank beside the path, which would otherwise hide the floor below it.
        for _ in 0..2 {
            let touch = self.scene.sweep(self.core(feet), drop, self.dt_s..self.dt_s)?;
            let closing_m = (-touch.normal.dot(drop)).max(MIN_NORMAL_UP * drop.length());
            let fraction = touch.fraction - SKIN_M / closing_m;
            if (fraction * drop.length()).abs() > NEGLIGIBLE_M {
                feet += drop * fraction;
            }
            if let Some(tread) = self.tread(feet, touch) {
                return Some(Floor { feet, touch, tread });
            }
            drop = across(drop * (1.0 - fraction), touch.normal);
            drop = drop * (MAX_SIDESTEP_M / across(drop, self.up).length()).min(1.0);
        }
        None
    }

    /// The round end of the capsule meets the edge of a step at a steep angle, so look at what is behind the edge.
    fn tread(&self, feet: Vec3, touch: Touch) -> Option<Vec3> {
        if self.is_walkable(touch.normal) {
            return Some(touch.point);
        }
        let inward = -across(touch.normal, self.up).normalize_or_zero();
        let span_m = self.step_height_m - (touch.point - feet).dot(self.up) + 2.0 * SKIN_M;
        if span_m <= 0.0 {
            return None;
        }
        TREAD_PROBES_M.into_iter().find_map(|inward_m| {
            let probe = Capsule::ball(touch.point + inward * inward_m + self.up * span_m, SKIN_M);
            // A tread may slope away from its edge, by as much as any floor.
            let drop = self.up * -(span_m + TREAD_PROBES_M[0] / self.min_floor_up);
            let found = self.scene.sweep(probe, drop, self.dt_s..self.dt_s)?;
            (found.fraction > 0.0 && self.is_walkable(found.normal)).then_some(found.point)
        })
    }
}
