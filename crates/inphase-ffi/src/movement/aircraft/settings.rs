//! How an aircraft is built, and where it starts.

use inphase::Vec3;
use inphase_movement::{Aircraft, AircraftSettings};

use crate::args::{give, required};
use crate::growable::{self, Config};
use crate::motion::{InphaseMotion, InphaseVec3};
use crate::movement::mirror;
use crate::status::{Failure, InphaseStatus, Outcome, guard};

/// The most wheels and skids that an aircraft has, together.
pub const INPHASE_MAX_AIRCRAFT_CONTACTS: usize = 16;

/// The ready-made aircraft: a rigid body with wings, a propeller and sprung wheels. The default is a light plane.
///
/// Points are in body axes, from the centre of gravity: x right, y up and -z forward. Handling is given as dimensionless
/// derivatives, all positive on a stable aircraft. Peers whose settings differ refuse each other. Its controls and
/// instruments are signals, which docs/movement.md lists.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseAircraftSettings {
    /// Set by `inphase_aircraft_settings_init`.
    pub size: usize,
    /// The world's up, as a unit vector. Height is measured along it from the origin, which is at sea level.
    pub up: InphaseVec3,
    /// The whole mass.
    pub mass_kg: f64,
    /// Moments of inertia in pitch, yaw and roll: about x, y and z.
    pub inertia_kg_m2: InphaseVec3,
    /// Both wings together.
    pub wing_area_m2: f64,
    /// From tip to tip.
    pub span_m: f64,
    /// The lift coefficient at zero angle of attack.
    pub camber_lift: f64,
    /// The lift coefficient gained for each radian of angle of attack.
    pub lift_slope: f64,
    /// The angle of attack at which the wing starts to stall.
    pub stall_angle_rad: f64,
    /// The drag coefficient with no lift.
    pub parasite_drag: f64,
    /// The lift coefficient added by full flap.
    pub flap_lift: f64,
    /// The drag coefficient added by full flap.
    pub flap_drag: f64,
    /// The drag coefficient added by the airbrake.
    pub airbrake_drag: f64,
    /// The drag coefficient added by the gear.
    pub gear_drag: f64,
    /// The pitching moment that restores the trimmed angle of attack.
    pub pitch_stability: f64,
    /// The pitching moment against a rate of pitch.
    pub pitch_damping: f64,
    /// The yawing moment that turns the nose into a sideslip.
    pub yaw_stability: f64,
    /// The yawing moment against a rate of yaw.
    pub yaw_damping: f64,
    /// The rolling moment away from a sideslip.
    pub dihedral_effect: f64,
    /// The angle of attack that it settles at with the stick and trim centred.
    pub neutral_angle_rad: f64,
    /// The angle of attack added by full back stick.
    pub elevator_authority_rad: f64,
    /// The angle of attack added by full trim.
    pub trim_authority_rad: f64,
    /// The rolling moment of full aileron.
    pub aileron_moment: f64,
    /// The yawing moment of full rudder.
    pub rudder_moment: f64,
    /// The power that the propeller gives to the air, at sea level. Zero for a glider.
    pub power_w: f64,
    /// The thrust at rest, at sea level.
    pub static_thrust_n: f64,
    /// The time constant of the engine's response to the throttle.
    pub spool_s: f64,
    /// The RPM with the throttle closed.
    pub idle_rpm: f64,
    /// The RPM with the throttle open.
    pub max_rpm: f64,
    /// A ball around the centre of gravity, that nothing passes through at any speed.
    pub hull_radius_m: f64,
    /// Where a tow rope is tied.
    pub tow_hook: InphaseVec3,
    /// The bottom of each tyre with no load on it. Those ahead of the centre of gravity steer.
    pub wheels: [InphaseVec3; INPHASE_MAX_AIRCRAFT_CONTACTS],
    /// How many `wheels` there are.
    pub wheel_count: usize,
    /// Other points that can scrape the ground: wing tips, nose, tail.
    pub skids: [InphaseVec3; INPHASE_MAX_AIRCRAFT_CONTACTS],
    /// How many `skids` there are.
    pub skid_count: usize,
    /// The instruments' signals are sent to viewers too, for a co-pilot's panel. Default false.
    pub shares_gauges: bool,
}

/// Fills in the defaults. Pass `sizeof *settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_aircraft_settings_init(
    settings: *mut InphaseAircraftSettings,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(settings, size) })
}

/// As `inphase_aircraft_settings_init`, for a sailplane.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_aircraft_settings_init_glider(
    settings: *mut InphaseAircraftSettings,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe {
        growable::init_to(InphaseAircraftSettings::of(&AircraftSettings::glider()), settings, size)
    })
}

/// The motion to spawn with in level flight, straight or in a balanced turn. Heading and bank are positive to the right.
/// `settings` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_aircraft_in_flight(
    settings: *const InphaseAircraftSettings,
    position: *const InphaseVec3,
    heading_rad: f64,
    speed_mps: f64,
    bank_rad: f64,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    guard(|| unsafe {
        let (aircraft, position) = (growable::read(settings)?.model()?, *required(position, "position")?);
        give(motion, "motion", || Ok(aircraft.in_flight(position, heading_rad, speed_mps, bank_rad).into()))
    })
}

/// The motion to spawn with at rest, with the wheels on level ground at `ground`. `settings` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_aircraft_parked(
    settings: *const InphaseAircraftSettings,
    ground: *const InphaseVec3,
    heading_rad: f64,
    motion: *mut InphaseMotion,
) -> InphaseStatus {
    guard(|| unsafe {
        let (aircraft, ground) = (growable::read(settings)?.model()?, *required(ground, "ground")?);
        give(motion, "motion", || Ok(aircraft.parked(ground, heading_rad).into()))
    })
}

mirror!(InphaseAircraftSettings, AircraftSettings:
    up, mass_kg, inertia_kg_m2, wing_area_m2, span_m, camber_lift, lift_slope, stall_angle_rad, parasite_drag,
    flap_lift, flap_drag, airbrake_drag, gear_drag, pitch_stability, pitch_damping, yaw_stability,
    yaw_damping, dihedral_effect, neutral_angle_rad, elevator_authority_rad, trim_authority_rad,
    aileron_moment, rudder_moment, power_w, static_thrust_n, spool_s, idle_rpm, max_rpm, hull_radius_m,
    tow_hook);

impl Config for InphaseAircraftSettings {
    const INIT: &str = "inphase_aircraft_settings_init";
}

impl Default for InphaseAircraftSettings {
    fn default() -> Self {
        Self::of(&AircraftSettings::default())
    }
}

impl InphaseAircraftSettings {
    fn of(preset: &AircraftSettings) -> Self {
        let padded =
            |points: &[Vec3]| std::array::from_fn(|at| points.get(at).copied().unwrap_or_default().into());
        let (wheels, wheel_count) = (padded(&preset.wheels), preset.wheels.len());
        Self {
            wheels,
            wheel_count,
            skids: padded(&preset.skids),
            skid_count: preset.skids.len(),
            ..Self::mirroring(preset)
        }
    }

    pub(crate) fn model(&self) -> Outcome<Aircraft> {
        let first = |points: &[InphaseVec3], count: usize| -> Outcome<Vec<Vec3>> {
            let too_many =
                || Failure::invalid(format_args!("an aircraft cannot have {count} wheels or skids"));
            Ok(points.get(..count).ok_or_else(too_many)?.iter().map(|&point| point.into()).collect())
        };
        let mut settings = self.mirrored();
        settings.wheels = first(&self.wheels, self.wheel_count)?;
        settings.skids = first(&self.skids, self.skid_count)?;
        let aircraft = Aircraft::new(settings)?;
        Ok(if self.shares_gauges { aircraft.with_shared_gauges() } else { aircraft })
    }
}
