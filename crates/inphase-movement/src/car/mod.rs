//! A car with four sprung wheels, which is solid to the level and to other cars.

mod balance;
mod driving;
mod hull;
mod input;
mod manifold;
mod model;
mod settings;
mod signals;
mod solver;
mod state;
mod step;
mod traffic;
mod wheels;

use inphase::{Motion, Quat, Vec3};
pub use input::CarInput;
pub use settings::CarSettings;
pub use signals::ShownWheel;
pub use state::{CarAux, CarCue, CarState};

use self::solver::Chassis;
use crate::error::InvalidSetting;
use crate::maths::levelled;
use crate::seat::Seat;

/// From the car's side to where a character stands, clear of it.
const DOOR_GAP_M: f64 = 0.6;

/// A type of car. It is an [`inphase::model::Model`] whose world is a [`Level`](crate::Level). Peers that build it
/// differently refuse each other.
#[derive(Clone, Debug, Default)]
pub struct Car {
    settings: CarSettings,
    other_kinds: Vec<(String, Chassis)>,
}

impl Car {
    /// The number of the driver's seat among the [`seats`](Self::seats).
    pub const DRIVER: u8 = 0;
    /// The number of the seat beside the driver's, for a gunner or a passenger.
    pub const GUNNER: u8 = 1;

    /// A car with these settings.
    pub fn new(settings: CarSettings) -> Result<Self, InvalidSetting> {
        settings.validate()?;
        let settings = CarSettings { up: settings.up.normalize_or_zero(), ..settings };
        Ok(Self { settings, other_kinds: Vec::new() })
    }

    /// Also collides with the cars of another kind, which have these settings. Give each of the two kinds the other.
    pub fn colliding_with(
        mut self,
        kind: impl Into<String>,
        settings: &CarSettings,
    ) -> Result<Self, InvalidSetting> {
        settings.validate()?;
        let kind = kind.into();
        self.other_kinds.retain(|(name, _)| *name != kind);
        self.other_kinds.push((kind, settings.chassis()));
        Ok(self)
    }

    /// The settings.
    pub fn settings(&self) -> &CarSettings {
        &self.settings
    }

    /// The motion to spawn with at rest, with the wheels on level ground at `ground`. The heading is positive to the right.
    pub fn parked(&self, ground: impl Into<Vec3>, heading_rad: f64) -> Motion {
        let up = self.settings.up;
        let facing = levelled(Quat::IDENTITY, up) * Quat::from_scaled_axis(Vec3::Y * -heading_rad);
        Motion::new(ground.into() + up * self.settings.ride_height_m(), facing)
    }

    /// Two seats for [`Level::set_seats`](crate::Level::set_seats): the driver's on the left, and the gunner's on the right.
    pub fn seats(&self) -> [Seat; 2] {
        let (half, ground_m) = (self.settings.size_m / 2.0, -self.settings.ride_height_m());
        [-1.0, 1.0].map(|side| {
            Seat::new([side * half.x / 2.0, -half.y, 0.0], [side * (half.x + DOOR_GAP_M), ground_m, 0.0])
        })
    }
}
