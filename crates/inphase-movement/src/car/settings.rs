//! A car's shape, weight and handling.

use inphase::Vec3;
use serde::{Deserialize, Serialize};

use super::solver::Chassis;
use crate::error::{InvalidSetting, require, require_each};
use crate::version::Fingerprint;

/// The share of the suspension's travel that the car's own weight takes up.
pub(super) const SAG: f64 = 1.0 / 3.0;

/// The same on every peer. The default is a light four-wheel drive.
///
/// Handling is given as accelerations, so a change of size or mass needs no other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CarSettings {
    /// The world's up, as a unit vector.
    pub up: Vec3,
    /// The width, height and length of the body: a box whose centre is the car's position. Default 1.8, 1 and 4.2.
    pub size_m: Vec3,
    /// It decides which of two cars gives way. Default 1,200.
    pub mass_kg: f64,
    /// Whether the cars of one kind collide with each other. Default true.
    pub solid: bool,
    /// From the front axle to the rear one. Default 2.7.
    pub wheelbase_m: f64,
    /// From the middle of a left wheel to that of a right one. Default 1.55.
    pub track_m: f64,
    /// Default 0.35.
    pub wheel_radius_m: f64,
    /// Under the body, at rest. Default 0.3.
    pub ground_clearance_m: f64,
    /// The car's weight takes up a third of it, so less travel is also stiffer. Default 0.3.
    pub suspension_travel_m: f64,
    /// At 1 the body settles with no bounce. Default 0.6.
    pub damping_ratio: f64,
    /// From rest, at full throttle. Default 7.
    pub acceleration_mps2: f64,
    /// On level ground. Default 45.
    pub top_speed_mps: f64,
    /// Default 12.
    pub reverse_speed_mps: f64,
    /// With the brake full on, if the tyres allow. Default 11.
    pub braking_mps2: f64,
    /// How fast it slows with no pedal pressed. Default 1.5.
    pub coasting_mps2: f64,
    /// The steering's full lock. At speed, a full stick asks only for the turn that the tyres can hold. Default 0.6.
    pub max_steering_rad: f64,
    /// The tyres' coefficient of friction. Default 1.2.
    pub grip: f64,
    /// The share of their grip that the handbrake leaves the rear tyres. Default 0.4.
    pub drift_grip: f64,
    /// How quickly it turns level in the air. Zero leaves it to tumble. Default 2.
    pub air_levelling_per_s: f64,
    /// How long it lies overturned before it rolls back onto its wheels. Default 2.
    pub righting_delay_s: f64,
}

impl Default for CarSettings {
    fn default() -> Self {
        Self {
            up: Vec3::Y,
            size_m: Vec3::new(1.8, 1.0, 4.2),
            mass_kg: 1200.0,
            solid: true,
            wheelbase_m: 2.7,
            track_m: 1.55,
            wheel_radius_m: 0.35,
            ground_clearance_m: 0.3,
            suspension_travel_m: 0.3,
            damping_ratio: 0.6,
            acceleration_mps2: 7.0,
            top_speed_mps: 45.0,
            reverse_speed_mps: 12.0,
            braking_mps2: 11.0,
            coasting_mps2: 1.5,
            max_steering_rad: 0.6,
            grip: 1.2,
            drift_grip: 0.4,
            air_levelling_per_s: 2.0,
            righting_delay_s: 2.0,
        }
    }
}

impl CarSettings {
    /// How far the car's position is above level ground, at rest.
    pub fn ride_height_m(&self) -> f64 {
        self.size_m.y / 2.0 + self.ground_clearance_m
    }

    /// From the car's position down to the bottom of a tyre that hangs free.
    pub(super) fn droop_m(&self) -> f64 {
        self.ride_height_m() + self.suspension_travel_m * SAG
    }

    /// Where each wheel is in plan, in body axes: front left, front right, rear left, rear right.
    pub(super) fn wheel_places(&self) -> [Vec3; 4] {
        [(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)]
            .map(|(x, z)| Vec3::new(x * self.track_m, 0.0, z * self.wheelbase_m))
    }

    pub(super) fn chassis(&self) -> Chassis {
        Chassis { size_m: self.size_m, mass_kg: self.mass_kg }
    }

    pub(super) fn version(&self) -> u64 {
        let numbers = [
            self.mass_kg,
            self.wheelbase_m,
            self.track_m,
            self.wheel_radius_m,
            self.ground_clearance_m,
            self.suspension_travel_m,
            self.damping_ratio,
            self.acceleration_mps2,
            self.top_speed_mps,
            self.reverse_speed_mps,
            self.braking_mps2,
            self.coasting_mps2,
            self.max_steering_rad,
            self.grip,
            self.drift_grip,
            self.air_levelling_per_s,
            self.righting_delay_s,
        ];
        Fingerprint::new().numbers(&numbers).vectors(&[self.up, self.size_m]).word(self.solid.into()).finish()
    }

    /// The ranges are those in which the sub-steps are stable.
    pub(super) fn validate(&self) -> Result<(), InvalidSetting> {
        require((self.up.length() - 1.0).abs() < 1e-6, "up", "a unit vector")?;
        let is_sized = self.size_m.to_array().iter().all(|side_m| (0.3..=30.0).contains(side_m));
        require(is_sized, "size_m", "from 0.3 to 30 along each axis")?;
        require_each!(self, 1.0..=1e6, "from 1 to 1e6": mass_kg);
        require_each!(self, 0.2..=self.size_m.z, "from 0.2 to the length in size_m": wheelbase_m);
        require_each!(self, 0.2..=self.size_m.x, "from 0.2 to the width in size_m": track_m);
        require_each!(self, 0.05..=2.0, "from 0.05 to 2": wheel_radius_m, ground_clearance_m, suspension_travel_m);
        require_each!(self, 0.1..=1.0, "from 0.1 to 1": damping_ratio, drift_grip);
        require_each!(self, 0.0..=50.0, "from 0 to 50": acceleration_mps2, braking_mps2, coasting_mps2);
        require_each!(self, 0.1..=120.0, "from 0.1 to 120": top_speed_mps, reverse_speed_mps);
        require_each!(self, 0.01..=1.0, "from 0.01 to 1 radian": max_steering_rad);
        require_each!(self, 0.01..=5.0, "from 0.01 to 5": grip);
        require_each!(self, 0.0..=10.0, "from 0 to 10": air_levelling_per_s);
        require_each!(self, positive: righting_delay_s);
        Ok(())
    }
}
