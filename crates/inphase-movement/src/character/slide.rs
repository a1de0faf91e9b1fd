//! Moving a capsule through a scene: sliding along what it meets, and out of what it is in.
//!
//! A blocked velocity is replaced by the nearest one that enters no surface met so far. That is a projection on a
//! convex set, which never moves two velocities further apart, so pushing into a wall does not magnify an error.

use std::fmt;

use inphase::Vec3;

use crate::collision::{Capsule, Overlap, Scene, Touch};
use crate::maths::across;

/// Sweeps use a capsule this much thinner, and stop this far short. It keeps rounding from turning a slide along a
/// surface into a hit, and is well above the rounding of an engine's `f32` within a kilometre of its origin.
pub(super) const SKIN_M: f64 = 1e-3;
/// Moves shorter than this are rounding. Ignoring them lets a standing character keep its exact position.
pub(super) const NEGLIGIBLE_M: f64 = 1e-7;
/// Enough for a floor, two walls and a ceiling, with one to spare.
const MAX_SURFACES: usize = 5;
/// With other characters. Six equal cylinders fit round a seventh.
pub(super) const MAX_CONTACTS: usize = 6;
/// Each push frees the capsule from one surface; a corner takes several.
const MAX_PUSHES: usize = 12;
/// Between surfaces closer to parallel than 10 degrees, a millimetre of overlap would need a long way out.
const MIN_CORNER_SINE_SQUARED: f64 = 0.03;
/// A velocity enters a surface only if it closes faster than this.
const TOLERANCE_MPS: f64 = 1e-9;

/// A character's shape and abilities, in its scene for one step.
pub(super) struct Mover<'a> {
    pub scene: &'a Scene<'a>,
    pub up: Vec3,
    pub radius_m: f64,
    pub height_m: f64,
    pub step_height_m: f64,
    /// The cosine of the steepest floor.
    pub min_floor_up: f64,
    pub dt_s: f64,
    /// What other characters allow throughout the step: at most [`MAX_CONTACTS`].
    pub crowd: Vec<Wall>,
}

impl fmt::Debug for Mover<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Mover").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slide {
    pub position: Vec3,
    pub velocity: Vec3,
    pub met_floor: bool,
    pub met_wall: bool,
}

/// Allows the velocities `v` with `normal · v >= speed_mps`.
#[derive(Clone, Copy, Default)]
pub(super) struct Wall {
    pub normal: Vec3,
    pub speed_mps: f64,
}

impl Mover<'_> {
    /// Moves for the whole step. On a floor, the horizontal velocity is kept and the slope gives the vertical one.
    pub fn slide(&self, position: Vec3, wanted: Vec3, on_floor: bool) -> Slide {
        let mut slide = Slide { position, velocity: wanted, met_floor: false, met_wall: false };
        let (mut walls, mut wall_count) = ([Wall::default(); MAX_CONTACTS + MAX_SURFACES], self.crowd.len());
        if wall_count > 0 {
            walls[..wall_count].copy_from_slice(&self.crowd);
            slide.velocity = nearest_allowed(wanted, &self.crowd);
        }
        let (mut ramp, mut time_s) = (None, 0.0);
        for _ in 0..MAX_SURFACES {
            let (free_s, touch) = self.travel(slide.position, slide.velocity, time_s);
            slide.position += slide.velocity * free_s;
            time_s += free_s;
            let Some(touch) = touch else { break };
            let is_floor = self.is_walkable(touch.normal);
            if is_floor {
                (ramp, slide.met_floor) = (Some(touch), true);
            } else {
                walls[wall_count] = self.wall(touch, ramp, on_floor || slide.met_floor, slide.velocity);
                (wall_count, slide.met_wall) = (wall_count + 1, true);
            }
            let wanted = if slide.met_floor { across(wanted, self.up) } else { wanted };
            slide.velocity = nearest_allowed(wanted, &walls[..wall_count]);
            if let Some(ramp) = ramp {
                slide.velocity =
                    ramp.velocity + self.along_slope(slide.velocity - ramp.velocity, ramp.normal);
            }
        }
        slide
    }

    /// How long the capsule can move from `time_s` until the end of the step, and what stops it.
    fn travel(&self, position: Vec3, velocity: Vec3, time_s: f64) -> (f64, Option<Touch>) {
        let left_s = self.dt_s - time_s;
        // Looks past the end, to see a surface that the move would only bring within the skin.
        let ahead_s = left_s + (4.0 * SKIN_M / velocity.length()).min(self.dt_s);
        let touch = self.scene.sweep(self.core(position), velocity * ahead_s, time_s..time_s + ahead_s);
        let Some(touch) = touch else { return (left_s, None) };
        let closing_mps = touch.normal.dot(touch.velocity - velocity).max(TOLERANCE_MPS);
        let free_s = (touch.fraction * ahead_s - SKIN_M / closing_mps).max(0.0);
        if free_s < left_s { (free_s, Some(touch)) } else { (left_s, None) }
    }

    fn wall(&self, touch: Touch, ramp: Option<Touch>, on_floor: bool, velocity: Vec3) -> Wall {
        let normal_up = touch.normal.dot(self.up);
        let deflected_up = velocity.dot(self.up) - velocity.dot(touch.normal) * normal_up;
        let lifts = normal_up > 0.0 && deflected_up > velocity.dot(self.up).max(0.0);
        let normal = if on_floor || lifts {
            // Too steep to stand on is too steep to be carried up. A ramp raises the head into an overhang.
            let rise =
                ramp.map_or(Vec3::ZERO, |ramp| -across(ramp.normal, self.up) / ramp.normal.dot(self.up));
            (across(touch.normal, self.up) + rise * normal_up).normalize_or_zero()
        } else {
            touch.normal
        };
        Wall { normal, speed_mps: normal.dot(touch.velocity) }
    }

    /// Pushes the capsule out of anything it is in, `at_s` into the step.
    pub fn settle(&self, position: Vec3, at_s: f64) -> Vec3 {
        let (position, free) = self.push_out(position, |capsule| self.scene.overlap(capsule, at_s));
        // Crushed between two bodies, it stays out of the one whose frame it is in.
        if free { position } else { self.push_out(position, |capsule| self.scene.overlap_own(capsule)).0 }
    }

    fn push_out(&self, mut position: Vec3, overlap: impl Fn(Capsule) -> Option<Overlap>) -> (Vec3, bool) {
        let (mut last_normal, mut shallowest) = (Vec3::ZERO, (position, f64::INFINITY));
        for _ in 0..MAX_PUSHES {
            let found = overlap(Capsule { radius_m: self.radius_m, ..self.core(position) });
            let Some(Overlap { normal, depth_m }) = found.filter(|found| found.depth_m > NEGLIGIBLE_M) else {
                return (position, true);
            };
            if depth_m < shallowest.1 {
                shallowest = (position, depth_m);
            }
            // In an acute corner, go along the last surface rather than back into it.
            let way = normal - last_normal * normal.dot(last_normal).min(0.0);
            position += way * (depth_m / way.length_squared().max(MIN_CORNER_SINE_SQUARED));
            last_normal = normal;
        }
        (shallowest.0, false)
    }

    /// How far the capsule can rise as the step starts, up to `limit_m`.
    pub fn headroom_m(&self, position: Vec3, limit_m: f64) -> f64 {
        let reach_m = limit_m + SKIN_M;
        let touch = self.scene.sweep(self.core(position), self.up * reach_m, 0.0..0.0);
        touch.map_or(limit_m, |touch| (touch.fraction * reach_m - SKIN_M).max(0.0))
    }

    pub fn is_walkable(&self, normal: Vec3) -> bool {
        normal.dot(self.up) >= self.min_floor_up
    }

    /// The velocity in a slope that has the same horizontal part.
    pub fn along_slope(&self, velocity: Vec3, normal: Vec3) -> Vec3 {
        let horizontal = across(velocity, self.up);
        horizontal - self.up * (horizontal.dot(normal) / normal.dot(self.up))
    }

    /// The capsule without its skin.
    pub fn core(&self, feet: Vec3) -> Capsule {
        Capsule {
            bottom: feet + self.up * self.radius_m,
            top: feet + self.up * (self.height_m - self.radius_m),
            radius_m: self.radius_m - SKIN_M,
        }
    }
}

/// The velocity nearest to `wanted` that enters no wall: along one, along the crease of two, or none.
fn nearest_allowed(wanted: Vec3, walls: &[Wall]) -> Vec3 {
    let shortfall = |wall: &Wall, velocity: Vec3| wall.speed_mps - wall.normal.dot(velocity);
    let along_one = walls.iter().map(|wall| wanted + wall.normal * shortfall(wall, wanted));
    let pairs = walls.iter().enumerate().flat_map(|(index, a)| walls[..index].iter().map(move |b| (a, b)));
    let along_two = pairs.filter_map(|(a, b)| {
        let cosine = a.normal.dot(b.normal);
        let (sine_squared, short_a, short_b) =
            (1.0 - cosine * cosine, shortfall(a, wanted), shortfall(b, wanted));
        let push = a.normal * (short_a - cosine * short_b) + b.normal * (short_b - cosine * short_a);
        // Nearly parallel walls have no useful crease, and closing ones would shoot the capsule along it.
        (sine_squared > 1e-4).then(|| wanted + push / sine_squared)
    });
    std::iter::once(wanted)
        .chain(along_one)
        .chain(along_two)
        .filter(|&velocity| walls.iter().all(|wall| shortfall(wall, velocity) <= TOLERANCE_MPS))
        .min_by(|a, b| a.distance(wanted).total_cmp(&b.distance(wanted)))
        .unwrap_or(Vec3::ZERO)
}
