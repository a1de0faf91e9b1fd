//! A propeller aircraft or a glider, with six degrees of freedom.

mod aero;
mod autopilot;
mod gauges;
mod ground;
mod input;
mod model;
mod settings;
mod state;
mod step;

pub use autopilot::Autopilot;
pub use gauges::Gauges;
use inphase::{Body, Motion, Quat, Vec3};
pub use input::AircraftInput;
pub use settings::AircraftSettings;
pub use state::{AircraftAux, AircraftCue, AircraftState, Controls};

use self::aero::Airflow;
use crate::error::InvalidSetting;
use crate::maths::{FORWARD, GRAVITY_MPS2, levelled};

/// A type of aircraft. It is an [`inphase::model::Model`] whose world is a [`Level`](crate::Level). Peers that build
/// it differently refuse each other. The default is the [light plane](AircraftSettings::light_plane).
#[derive(Clone, Debug, Default)]
pub struct Aircraft {
    settings: AircraftSettings,
    shares_gauges: bool,
}

impl Aircraft {
    /// An aircraft with these settings.
    pub fn new(settings: AircraftSettings) -> Result<Self, InvalidSetting> {
        settings.validate()?;
        Ok(Self {
            settings: AircraftSettings { up: settings.up.normalize_or_zero(), ..settings },
            shares_gauges: false,
        })
    }

    /// The [glider](AircraftSettings::glider).
    pub fn glider() -> Self {
        Self { settings: AircraftSettings::glider(), shares_gauges: false }
    }

    /// Sends the flight instruments' signals to viewers too, for a co-pilot's panel. They change in every packet, so
    /// by default they stay on the peers that step the aircraft.
    #[must_use]
    pub fn with_shared_gauges(self) -> Self {
        Self { shares_gauges: true, ..self }
    }

    /// The settings.
    pub fn settings(&self) -> &AircraftSettings {
        &self.settings
    }

    /// The motion to spawn with in level flight in still air, straight or in a balanced turn.
    pub fn in_flight(
        &self,
        position: impl Into<Vec3>,
        heading_rad: f64,
        speed_mps: f64,
        bank_rad: f64,
    ) -> Motion {
        let (settings, course) = (&self.settings, self.facing(heading_rad));
        let mut body =
            Body { position: position.into(), velocity: course * FORWARD * speed_mps, ..Body::default() };
        let unit_force_n = Airflow::new(body, Vec3::ZERO, settings.up).pressure_pa() * settings.wing_area_m2;
        let lift = settings.mass_kg * GRAVITY_MPS2 / libm::cos(bank_rad) / unit_force_n;
        let angle_rad = ((lift - settings.camber_lift) / settings.lift_slope).min(settings.stall_angle_rad);
        body.rotation =
            course * Quat::from_scaled_axis(FORWARD * bank_rad) * Quat::from_scaled_axis(Vec3::X * angle_rad);
        body.spin = settings.up * (-GRAVITY_MPS2 * libm::tan(bank_rad) / speed_mps.max(1.0));
        body.into()
    }

    /// The motion to spawn with at rest, with the wheels on level ground at `ground`.
    pub fn parked(&self, ground: impl Into<Vec3>, heading_rad: f64) -> Motion {
        let height_m =
            self.settings.wheels.iter().fold(self.settings.hull_radius_m, |low, wheel| low.max(-wheel.y));
        Motion::new(ground.into() + self.settings.up * height_m, self.facing(heading_rad))
    }

    fn facing(&self, heading_rad: f64) -> Quat {
        levelled(Quat::IDENTITY, self.settings.up) * Quat::from_scaled_axis(Vec3::Y * -heading_rad)
    }

    fn can_fly(&self, air: Airflow) -> bool {
        let (lift, _) = self.settings.wing_coefficients(self.settings.stall_angle_rad, 0.0);
        lift * air.pressure_pa() * self.settings.wing_area_m2 > self.settings.mass_kg * GRAVITY_MPS2
    }
}
