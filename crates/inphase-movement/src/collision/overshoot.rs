//! Keeps the level from striking a rider only because its base's estimate has overshot.
//!
//! A lift that another peer moves is carried on from its newest state, so when it stops, its estimate goes on into the
//! ground. Whatever comes at a rider of such a base is therefore held at the point of contact until the base's states
//! have reached that instant. If it is still coming then, it is real, and pushes the rider from where it was held.

use inphase::{Body, Vec3};

use super::scene::Obstacle;
use super::{Capsule, Scene, Touch};

/// A state or two more, for the rates that are worked out from poses to show the stop.
const SETTLING_S: f64 = 0.1;
/// A base that has been silent for longer is moving steadily.
const MAX_DOUBT_S: f64 = 1.0;
/// Clear of a character's skin, so that held ground is never found before the base's own floor.
const CLEARANCE_M: f64 = 0.003;
/// Each push frees the capsule from one surface.
const MAX_PUSHES: usize = 4;

/// A rider as a step starts, in its base's frame.
pub(crate) struct Rider {
    pub capsule: Capsule,
    /// Where it would stand, if it is in the air. Ground that rose through that place would catch it as it lands.
    pub landing: Option<Capsule>,
    pub up: Vec3,
    /// How far the base's pose is past its newest state.
    pub extrapolated_s: f64,
    /// For how long something has been held.
    pub held_s: f64,
}

impl Scene<'_> {
    /// Holds back what comes at the rider in a step of `dt_s`. Returns the next step's [`Rider::held_s`].
    pub fn hold_back(&mut self, rider: &Rider, dt_s: f64) -> f64 {
        let is_doubted = rider.held_s < rider.extrapolated_s.min(MAX_DOUBT_S) + SETTLING_S;
        let mut held_s = 0.0;
        for obstacle in &mut self.others {
            let estimate = obstacle.body;
            if obstacle.hold_back(rider, is_doubted, dt_s) {
                self.held_back_by = obstacle.body.position - estimate.position;
                held_s = rider.held_s + if is_doubted { dt_s } else { 0.0 };
            }
        }
        held_s
    }
}

impl Obstacle<'_> {
    /// Returns whether it was in the rider's way.
    fn hold_back(&mut self, rider: &Rider, is_doubted: bool, dt_s: f64) -> bool {
        let during = -rider.held_s..dt_s;
        let meet = |capsule| Some((capsule, self.sweep(capsule, Vec3::ZERO, &during)?));
        let rises = |(_, touch): &(Capsule, Touch)| {
            touch.velocity.dot(rider.up) > 0.0 && touch.normal.dot(rider.up) > std::f64::consts::FRAC_1_SQRT_2
        };
        let meeting = rider.landing.and_then(meet).filter(rises).or_else(|| meet(rider.capsule));
        if let Some((_, touch)) = meeting {
            let contact_s = during.start + (during.end - during.start) * touch.fraction;
            self.body.position += touch.velocity * contact_s.min(0.0);
        }
        if !is_doubted {
            return meeting.is_some();
        }
        let capsule = meeting.map_or(rider.capsule, |(capsule, _)| capsule);
        let is_in_the_way = meeting.is_some() || self.overlap(capsule, 0.0).is_some();
        if is_in_the_way {
            self.stop_clear_of(capsule);
        }
        is_in_the_way
    }

    fn stop_clear_of(&mut self, capsule: Capsule) {
        self.body = Body { velocity: Vec3::ZERO, spin: Vec3::ZERO, ..self.body };
        let capsule = Capsule { radius_m: capsule.radius_m + CLEARANCE_M, ..capsule };
        for _ in 0..MAX_PUSHES {
            let Some(overlap) = self.overlap(capsule, 0.0) else { return };
            self.body.position -= overlap.normal * overlap.depth_m;
        }
    }
}
