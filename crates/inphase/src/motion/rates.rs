//! The sender's side: turns each published [`Motion`] into a [`Snapshot`] with every rate filled in.

use super::{Body, Motion, Quat, Snapshot, Vec3};
use crate::time::SharedTime;

/// Only frames shorter than this are averaged: viewers work out slower averages for themselves, but cannot recover
/// what a filter hid.
const ACCELERATION_FILTER_S: f64 = 0.01;
/// Differences over a shorter time than this would mostly be the rounding of timestamps.
const MIN_STEP_S: f64 = 0.0005;
/// A pose that keeps within these bounds for this long is parked, whatever rates its physics reports.
const PARKED_AFTER_S: f64 = 0.1;
const PARKED_WITHIN_M: f64 = 0.0005;
const PARKED_WITHIN_RAD: f64 = 0.0001;
/// A new author that starts further than this, and than one step's travel, from where the last was heading has put the
/// entity somewhere else. Rounding and the error of a handover are less.
const RELOCATED_M: f64 = 0.25;

/// Works out the rates that an author leaves out, from the poses that it publishes frame by frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct RateEstimator {
    previous: Option<Previous>,
    /// The next pose is another author's than the previous.
    has_new_author: bool,
}

#[derive(Clone, Copy, Debug)]
struct Previous {
    snapshot: Snapshot,
    /// The reference point exactly as published, so that an unchanged pose differs by exactly nothing.
    position: Vec3,
    /// False for a first state whose rates are placeholders, from which no acceleration can be taken.
    has_rates: bool,
    held_position: (Vec3, SharedTime),
    held_rotation: (Quat, SharedTime),
}

impl RateEstimator {
    /// An estimator whose last state was `snapshot`.
    pub fn following(snapshot: Snapshot) -> Self {
        let previous = Previous::first(snapshot, snapshot.reference_point().position, true);
        Self { previous: Some(previous), has_new_author: false }
    }

    /// The step from one author's pose to another's is no motion, so no rate is derived from it. The next pose keeps the
    /// last rates if it carries on their path, and otherwise starts with none.
    pub fn change_author(&mut self) {
        self.has_new_author = true;
    }

    pub fn observe(&mut self, time: SharedTime, motion: &Motion, teleports: u8) -> Snapshot {
        let mut snapshot = as_published(time, motion, teleports);
        let has_new_author = std::mem::take(&mut self.has_new_author);
        match &mut self.previous {
            Some(previous) if has_new_author => {
                if snapshot.continues(&previous.snapshot) && previous.leads_to(&snapshot) {
                    previous.copy_rates(&mut snapshot, motion);
                }
                *previous = Previous::first(snapshot, motion.position, motion.velocity.is_some());
            }
            Some(previous) if snapshot.continues(&previous.snapshot) && time >= previous.snapshot.time => {
                if time.secs_since(previous.snapshot.time) < MIN_STEP_S {
                    previous.copy_rates(&mut snapshot, motion);
                } else {
                    previous.advance(&mut snapshot, motion);
                }
            }
            _ => {
                let has_rates = motion.velocity.is_some();
                self.previous = Some(Previous::first(snapshot, motion.position, has_rates));
            }
        }
        snapshot
    }
}

/// What the author said, at the centre of gravity and in shared time, with zero for what it left out.
fn as_published(time: SharedTime, motion: &Motion, teleports: u8) -> Snapshot {
    let scale = motion.time_scale;
    let reference = Body {
        position: motion.position,
        rotation: motion.rotation.normalize(),
        velocity: motion.velocity.unwrap_or_default() * scale,
        spin: motion.spin.unwrap_or_default() * scale,
    };
    Snapshot {
        time,
        body: reference.at_offset(motion.centre_of_gravity),
        acceleration: Some(motion.acceleration.unwrap_or_default() * (scale * scale)),
        angular_acceleration: Some(motion.angular_acceleration.unwrap_or_default() * (scale * scale)),
        centre_of_gravity: motion.centre_of_gravity,
        time_scale: scale,
        velocity_is_derived: motion.velocity.is_none(),
        spin_is_derived: motion.spin.is_none(),
        teleports,
    }
}

/// As [`Quat::turn_to`]. A frame's turn is nearly always under 7 degrees, where a series is as exact and quicker.
#[inline]
fn small_turn(from: Quat, to: Quat) -> Vec3 {
    let Quat { x, y, z, w } = to * from.inverse();
    let tangent = Vec3::new(x, y, z) * w.recip();
    let squared = tangent.length_squared();
    if !(1e-16..4e-3).contains(&squared) {
        return from.turn_to(to);
    }
    let arctangent =
        [1.0, 1.0 / 3.0, 0.2, 1.0 / 7.0, 1.0 / 9.0].iter().rfold(0.0, |sum, term| term - squared * sum);
    tangent * (2.0 * arctangent)
}

impl Previous {
    fn first(snapshot: Snapshot, position: Vec3, has_rates: bool) -> Self {
        Self {
            snapshot,
            position,
            has_rates,
            held_position: (position, snapshot.time),
            held_rotation: (snapshot.body.rotation, snapshot.time),
        }
    }

    fn leads_to(&self, snapshot: &Snapshot) -> bool {
        let earlier = self.snapshot.body_about(snapshot.centre_of_gravity);
        let travel = earlier.velocity * snapshot.time.secs_since(self.snapshot.time);
        snapshot.body.position.distance(earlier.position + travel) <= RELOCATED_M.max(travel.length())
    }

    /// A second state for much the same instant keeps the rates of the first.
    fn copy_rates(&self, snapshot: &mut Snapshot, motion: &Motion) {
        let earlier = &self.snapshot;
        if motion.velocity.is_none() {
            snapshot.body.velocity = earlier.body.velocity;
        }
        if motion.spin.is_none() {
            snapshot.body.spin = earlier.body.spin;
        }
        if motion.acceleration.is_none() {
            snapshot.acceleration = earlier.acceleration;
        }
        if motion.angular_acceleration.is_none() {
            snapshot.angular_acceleration = earlier.angular_acceleration;
        }
    }

    fn advance(&mut self, snapshot: &mut Snapshot, motion: &Motion) {
        let step_s = snapshot.time.secs_since(self.snapshot.time);
        self.derive_first_rates(snapshot, motion, step_s);
        self.derive_accelerations(snapshot, motion, step_s);
        self.hold_still_if_parked(snapshot, motion.position);
        (self.snapshot, self.position, self.has_rates) = (*snapshot, motion.position, true);
    }

    fn derive_first_rates(&self, snapshot: &mut Snapshot, motion: &Motion, step_s: f64) {
        let (before, body) = (self.snapshot.body.rotation, &mut snapshot.body);
        let arm = body.rotation * motion.centre_of_gravity;
        if motion.spin.is_none() && body.rotation != before {
            body.spin = small_turn(before, body.rotation) * step_s.recip();
            body.velocity += body.spin.cross(arm);
        }
        if motion.velocity.is_none() {
            let swing = arm - before * motion.centre_of_gravity;
            body.velocity = (motion.position - self.position + swing) / step_s;
        }
    }

    fn derive_accelerations(&self, snapshot: &mut Snapshot, motion: &Motion, step_s: f64) {
        let gain = (step_s / ACCELERATION_FILTER_S).min(1.0);
        let filtered = |last: Option<Vec3>, before: Vec3, now: Vec3| {
            let moving = self.has_rates && now != Vec3::ZERO;
            let observed = if moving { (now - before) * step_s.recip() } else { Vec3::ZERO };
            // A zero stands for no measurement, which is nothing to filter from.
            Some(
                last.filter(|last| moving && *last != Vec3::ZERO)
                    .map_or(observed, |last| last.lerp(observed, gain)),
            )
        };
        let before = self.snapshot.body_about(motion.centre_of_gravity);
        if motion.acceleration.is_none() {
            snapshot.acceleration =
                filtered(self.snapshot.acceleration, before.velocity, snapshot.body.velocity);
        }
        if motion.angular_acceleration.is_none() {
            snapshot.angular_acceleration =
                filtered(self.snapshot.angular_acceleration, before.spin, snapshot.body.spin);
        }
    }

    /// Wheels on springs report velocities that go nowhere, and a viewer would predict a dance from them.
    fn hold_still_if_parked(&mut self, snapshot: &mut Snapshot, position: Vec3) {
        let (time, rotation) = (snapshot.time, snapshot.body.rotation);
        if (position - self.held_position.0).length_squared() > PARKED_WITHIN_M * PARKED_WITHIN_M {
            (self.held_position, self.held_rotation) = ((position, time), (rotation, time));
            return;
        }
        if !rotation.is_within(PARKED_WITHIN_RAD, self.held_rotation.0) {
            self.held_rotation = (rotation, time);
        }
        let placed = time.secs_since(self.held_position.1) >= PARKED_AFTER_S;
        let aligned = time.secs_since(self.held_rotation.1) >= PARKED_AFTER_S;
        if placed && aligned {
            (snapshot.body.spin, snapshot.angular_acceleration) = (Vec3::ZERO, Some(Vec3::ZERO));
        }
        if placed && (aligned || snapshot.centre_of_gravity == Vec3::ZERO) {
            (snapshot.body.velocity, snapshot.acceleration) = (Vec3::ZERO, Some(Vec3::ZERO));
        }
    }
}
