//! What a game needs to draw a car and to give it a sound.

use inphase::{Quat, Signal, Vec3};

use super::settings::SAG;
use super::state::{MAX_SPEED_MPS, within};
use super::{Car, CarState};

const STEERING: &str = "steering_rad";
const SPEED: &str = "speed_mps";
const HANDBRAKE: &str = "handbrake";
const SUSPENSION: [&str; 4] =
    ["suspension_front_left", "suspension_front_right", "suspension_rear_left", "suspension_rear_right"];

/// One wheel, in the car's body axes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ShownWheel {
    /// Its hub, which moves with the suspension.
    pub position: Vec3,
    /// How it is steered. Its axle is along x.
    pub rotation: Quat,
    /// Positive when it rolls forwards, which is a turn about -x. Add it up in each frame for the angle to draw.
    pub spin_rad_per_s: f64,
}

impl Car {
    /// The wheels to draw, from any car's signals: `car.shown_wheels(|name| entity.signal(name))`.
    ///
    /// They are the front left, front right, rear left and rear right. With no signals, they are as when parked.
    pub fn shown_wheels(&self, signal: impl Fn(&str) -> Option<f64>) -> [ShownWheel; 4] {
        let (settings, places) = (&self.settings, self.settings.wheel_places());
        let [steering_rad, speed_mps, handbrake] =
            [STEERING, SPEED, HANDBRAKE].map(|name| signal(name).unwrap_or(0.0));
        std::array::from_fn(|index| {
            let place = places[index];
            let risen_m = signal(SUSPENSION[index]).unwrap_or(SAG) * settings.suspension_travel_m;
            let rolling = settings.rolling_direction(place, steering_rad);
            let is_locked = place.z > 0.0 && handbrake > 0.0;
            ShownWheel {
                position: place + Vec3::Y * (settings.wheel_radius_m - settings.droop_m() + risen_m),
                rotation: Quat::from_scaled_axis(Vec3::Y * libm::atan2(-rolling.x, -rolling.z)),
                spin_rad_per_s: if is_locked { 0.0 } else { speed_mps / settings.wheel_radius_m },
            }
        })
    }
}

pub(super) fn declarations() -> Vec<Signal> {
    let others = [
        Signal::bounded(STEERING, -1.0, 1.0),
        Signal::bounded("throttle", -1.0, 1.0),
        Signal::unit("brake"),
        Signal::boolean(HANDBRAKE),
        Signal::bounded(SPEED, -MAX_SPEED_MPS, MAX_SPEED_MPS),
        Signal::unit("skid"),
        Signal::boolean("on_ground"),
    ];
    others.into_iter().chain(SUSPENSION.map(Signal::unit)).collect()
}

/// In the order of the [`declarations`].
pub(super) fn values(state: &CarState) -> [f64; 11] {
    let [front_left, front_right, rear_left, rear_right] =
        state.compression.map(|each| within(each, 0.0, 1.0));
    [
        within(state.steering_rad, -1.0, 1.0),
        state.input.throttle(),
        state.braking(),
        state.input.handbrake().into(),
        within(state.speed_mps, -MAX_SPEED_MPS, MAX_SPEED_MPS),
        within(state.skid, 0.0, 1.0),
        state.is_on_ground().into(),
        front_left,
        front_right,
        rear_left,
        rear_right,
    ]
}
