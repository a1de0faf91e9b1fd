//! How a car is built, and where it starts.

use inphase_movement::{Car, CarSettings};

use crate::args::{give, give_array, required};
use crate::growable::{self, Config};
use crate::motion::{InphaseMotion, InphaseVec3};
use crate::movement::level::InphaseSeat;
use crate::movement::mirror;
use crate::status::{InphaseStatus, Outcome, guard};

/// The ready-made car: four sprung wheels, and a body that is solid to the level and to other cars of its kind.
///
/// Peers whose settings differ refuse each other. Its wheels and instruments are signals, which the manual lists.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCarSettings {
    /// Set by `inphase_car_settings_init`.
    pub size: usize,
    /// The world's up, as a unit vector.
    pub up: InphaseVec3,
    /// The width, height and length of the body: a box whose centre is the car's position. Default 1.8, 1 and 4.2.
    pub size_m: InphaseVec3,
    /// It decides which of two cars gives way. Default 1,200.
    pub mass_kg: f64,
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
    /// Whether the cars of one kind collide with each other. Default true.
    pub solid: bool,
}

/// Fills in the defaults. Pass `sizeof *settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_car_settings_init(
    settings: *mut InphaseCarSettings,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(settings, size) })
}

/// The motion to spawn with at rest, with the wheels on level ground at `ground`. The heading is positive to the right.
/// `settings` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_car_parked(
    settings: *const InphaseCarSettings,
    ground: *const InphaseVec3,
    heading_rad: f64,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    guard(|| unsafe {
        let (car, ground) = (growable::read(settings)?.model()?, *required(ground, "ground")?);
        give(motion, "motion", || Ok(car.parked(ground, heading_rad).into()))
    })
}

/// Two seats for `inphase_level_set_seats`: the driver's, and then the one beside it. `settings` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_car_seats(
    settings: *const InphaseCarSettings,
    seats: *mut InphaseSeat,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    guard(|| unsafe {
        give_array(&growable::read(settings)?.model()?.seats().map(InphaseSeat::from), seats, capacity, count)
    })
}

mirror!(InphaseCarSettings, CarSettings:
    up, size_m, mass_kg, wheelbase_m, track_m, wheel_radius_m, ground_clearance_m, suspension_travel_m,
    damping_ratio, acceleration_mps2, top_speed_mps, reverse_speed_mps, braking_mps2, coasting_mps2,
    max_steering_rad, grip, drift_grip, air_levelling_per_s, righting_delay_s, solid);

impl Config for InphaseCarSettings {
    const INIT: &str = "inphase_car_settings_init";
}

impl Default for InphaseCarSettings {
    fn default() -> Self {
        Self::mirroring(&CarSettings::default())
    }
}

impl InphaseCarSettings {
    pub(crate) fn model(&self) -> Outcome<Car> {
        Ok(Car::new(self.mirrored())?)
    }
}
