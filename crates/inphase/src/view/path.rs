//! An entity's best-known path: interpolated between its states, predicted past the newest, then faded to rest.

use super::history::{Held, History};
use super::{Shown, ViewSettings};
use crate::motion::{Body, Snapshot, Vec3};
use crate::time::SharedTime;

/// The time constant with which a silent entity slows: it neither freezes nor sails far off.
const FADE_S: f64 = 0.5;

/// The path at one instant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub time: SharedTime,
    /// The centre of gravity.
    pub body: Body,
    pub centre_of_gravity: Vec3,
    pub teleports: u8,
    pub time_scale: f64,
    pub expected_error_m: f64,
}

impl Point {
    #[inline]
    fn on(snapshot: &Snapshot, time: SharedTime, body: Body) -> Self {
        let Snapshot { centre_of_gravity, teleports, time_scale, .. } = *snapshot;
        Self { time, body, centre_of_gravity, teleports, time_scale, expected_error_m: 0.0 }
    }

    /// What to draw, if the centre of gravity moves as `body`.
    #[inline]
    pub fn shown_as(&self, body: Body) -> Shown {
        let Body { position, rotation, velocity, spin } = body.at_offset(-self.centre_of_gravity);
        let Self { time, expected_error_m, time_scale, .. } = *self;
        Shown { time, position, rotation, velocity, spin, expected_error_m, time_scale }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Path {
    pub history: History,
}

impl Path {
    #[inline]
    pub fn at(&self, time: SharedTime, settings: &ViewSettings) -> Option<Point> {
        Some(match self.history.around(time) {
            (Some(from), Some(to)) => Point::on(&from.snapshot, time, from.towards(to, time)),
            (Some(newest), None) => self.beyond(newest, time, settings),
            (None, oldest) => {
                let oldest = &oldest?.snapshot;
                Point::on(oldest, time, oldest.body)
            }
        })
    }

    fn beyond(&self, newest: &Held, time: SharedTime, settings: &ViewSettings) -> Point {
        let ahead_s = time.secs_since(newest.valid_through);
        let (carried_s, pace) = fade(ahead_s, settings.bridging_limit.as_secs_f64());
        let carried_to = newest.valid_through.plus_secs(carried_s);
        let body = if newest.valid_through > newest.snapshot.time {
            newest.carried_on(carried_to)
        } else {
            newest.snapshot.carried_to(carried_to).body
        };
        Point::on(
            &newest.snapshot,
            time,
            Body { velocity: body.velocity * pace, spin: body.spin * pace, ..body },
        )
    }
}

/// How long a body has in effect been carried on after `ahead_s`, and the fraction of its speed that is left.
fn fade(ahead_s: f64, limit_s: f64) -> (f64, f64) {
    if ahead_s <= limit_s {
        return (ahead_s, 1.0);
    }
    let pace = libm::exp((limit_s - ahead_s) / FADE_S);
    (limit_s + FADE_S * (1.0 - pace), pace)
}
