//! An aircraft's shape, weight and handling.

use inphase::Vec3;
use serde::{Deserialize, Serialize};

use crate::error::{InvalidSetting, require, require_each};
use crate::version::Fingerprint;

/// Each costs a sweep in every sub-step near the ground.
const MAX_CONTACTS: usize = 16;

/// The same on every peer. Start from a preset; the default is the [light plane](Self::light_plane).
///
/// Points are in body axes, from the centre of gravity. Handling is given as the usual dimensionless derivatives,
/// for each radian, and signed so that every one is positive on a stable aircraft.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AircraftSettings {
    /// The world's up, as a unit vector. Height is measured along it from the origin, which is at sea level.
    pub up: Vec3,
    /// The whole mass.
    pub mass_kg: f64,
    /// Moments of inertia in pitch, yaw and roll: about x, y and z.
    pub inertia_kg_m2: Vec3,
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
    /// The bottom of each tyre with no load on it. Those ahead of the centre of gravity steer.
    pub wheels: Vec<Vec3>,
    /// Other points that can scrape the ground: wing tips, nose, tail.
    pub skids: Vec<Vec3>,
    /// A ball around the centre of gravity, that nothing passes through at any speed.
    pub hull_radius_m: f64,
    /// Where a tow rope is tied.
    pub tow_hook: Vec3,
}

impl AircraftSettings {
    /// A four-seat tourer with retractable gear. It stalls at about 25 m/s and cruises at 60.
    pub fn light_plane() -> Self {
        Self {
            up: Vec3::Y,
            mass_kg: 1000.0,
            inertia_kg_m2: Vec3::new(1800.0, 2700.0, 1300.0),
            wing_area_m2: 16.0,
            span_m: 11.0,
            camber_lift: 0.25,
            lift_slope: 4.8,
            stall_angle_rad: 15f64.to_radians(),
            parasite_drag: 0.026,
            flap_lift: 0.55,
            flap_drag: 0.05,
            airbrake_drag: 0.06,
            gear_drag: 0.008,
            pitch_stability: 0.9,
            pitch_damping: 16.0,
            yaw_stability: 0.08,
            yaw_damping: 0.14,
            dihedral_effect: 0.06,
            neutral_angle_rad: 1.5f64.to_radians(),
            elevator_authority_rad: 20f64.to_radians(),
            trim_authority_rad: 8f64.to_radians(),
            aileron_moment: 0.05,
            rudder_moment: 0.02,
            power_w: 140e3,
            static_thrust_n: 3600.0,
            spool_s: 0.8,
            idle_rpm: 700.0,
            max_rpm: 2700.0,
            wheels: vec![Vec3::new(0.0, -1.2, -1.5), Vec3::new(-1.3, -1.2, 0.35), Vec3::new(1.3, -1.2, 0.35)],
            skids: vec![
                Vec3::new(-5.5, 0.2, 0.0),
                Vec3::new(5.5, 0.2, 0.0),
                Vec3::new(0.0, -0.5, -2.0),
                Vec3::new(0.0, 0.0, 4.8),
                Vec3::new(0.0, 1.5, 4.8),
            ],
            hull_radius_m: 0.6,
            tow_hook: Vec3::new(0.0, 0.0, 4.8),
        }
    }

    /// A single-seat sailplane. It stalls at about 18 m/s and glides 35 metres for each one that it sinks.
    pub fn glider() -> Self {
        Self {
            mass_kg: 350.0,
            inertia_kg_m2: Vec3::new(600.0, 2200.0, 1700.0),
            wing_area_m2: 11.0,
            span_m: 15.0,
            camber_lift: 0.3,
            lift_slope: 5.5,
            stall_angle_rad: 12f64.to_radians(),
            parasite_drag: 0.0105,
            flap_lift: 0.3,
            flap_drag: 0.015,
            gear_drag: 0.002,
            pitch_damping: 24.0,
            yaw_stability: 0.06,
            yaw_damping: 0.05,
            neutral_angle_rad: 3f64.to_radians(),
            elevator_authority_rad: 15f64.to_radians(),
            aileron_moment: 0.08,
            rudder_moment: 0.015,
            power_w: 0.0,
            idle_rpm: 0.0,
            max_rpm: 0.0,
            wheels: vec![
                Vec3::new(0.0, -0.75, -1.3),
                Vec3::new(-0.7, -0.75, 0.2),
                Vec3::new(0.7, -0.75, 0.2),
            ],
            skids: vec![
                Vec3::new(-7.5, 0.3, 0.0),
                Vec3::new(7.5, 0.3, 0.0),
                Vec3::new(0.0, -0.2, -2.2),
                Vec3::new(0.0, 0.1, 4.3),
                Vec3::new(0.0, 1.3, 4.3),
            ],
            hull_radius_m: 0.4,
            tow_hook: Vec3::new(0.0, 0.0, -2.2),
            ..Self::light_plane()
        }
    }

    pub(super) fn version(&self) -> u64 {
        let numbers = [
            self.mass_kg,
            self.wing_area_m2,
            self.span_m,
            self.camber_lift,
            self.lift_slope,
            self.stall_angle_rad,
            self.parasite_drag,
            self.flap_lift,
            self.flap_drag,
            self.airbrake_drag,
            self.gear_drag,
            self.pitch_stability,
            self.pitch_damping,
            self.yaw_stability,
            self.yaw_damping,
            self.dihedral_effect,
            self.neutral_angle_rad,
            self.elevator_authority_rad,
            self.trim_authority_rad,
            self.aileron_moment,
            self.rudder_moment,
            self.power_w,
            self.static_thrust_n,
            self.spool_s,
            self.idle_rpm,
            self.max_rpm,
            self.hull_radius_m,
        ];
        Fingerprint::new()
            .numbers(&numbers)
            .vectors(&[self.up, self.inertia_kg_m2, self.tow_hook])
            .vectors(&self.wheels)
            .vectors(&self.skids)
            .finish()
    }

    pub(super) fn validate(&self) -> Result<(), InvalidSetting> {
        require((self.up.length() - 1.0).abs() < 1e-6, "up", "a unit vector")?;
        let inertia =
            self.inertia_kg_m2.to_array().into_iter().all(|moment| moment > 0.0 && moment.is_finite());
        require(inertia, "inertia_kg_m2", "above zero about each axis")?;
        require_each!(self, positive: mass_kg, wing_area_m2, span_m, lift_slope, pitch_stability, hull_radius_m);
        require_each!(self, positive: aileron_moment, rudder_moment, static_thrust_n, spool_s);
        require_each!(self, not_negative: camber_lift, parasite_drag, flap_lift, flap_drag, airbrake_drag, gear_drag);
        require_each!(self, not_negative: pitch_damping, yaw_stability, yaw_damping, dihedral_effect);
        require_each!(self, not_negative: power_w, idle_rpm, max_rpm);
        require_each!(self, 0.01..=1.0, "from 0.01 to 1 radian": stall_angle_rad, elevator_authority_rad, trim_authority_rad);
        require_each!(self, -1.0..=1.0, "from -1 to 1 radian": neutral_angle_rad);
        require(
            self.wheels.len() + self.skids.len() <= MAX_CONTACTS,
            "wheels and skids",
            "at most 16 in all",
        )?;
        let points = self.wheels.iter().chain(&self.skids).chain([&self.tow_hook]);
        require(points.into_iter().all(|point| point.is_finite()), "wheels, skids and tow_hook", "finite")?;
        let clear = self.wheels.iter().all(|wheel| wheel.y < -self.hull_radius_m);
        require(clear, "wheels", "further below the centre of gravity than hull_radius_m")
    }
}

impl Default for AircraftSettings {
    fn default() -> Self {
        Self::light_plane()
    }
}
