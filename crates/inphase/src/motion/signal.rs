//! Values that travel with a pose and are shown at its instant: control surfaces, RPM, gear, gauges.

use std::f64::consts::TAU;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// With this many signals at their longest, a state still fits one datagram.
pub(crate) const MAX_SIGNALS: usize = 128;
/// Takes the steps out of a keyboard's input without making a stick feel late.
const DEFAULT_CONTROL_SMOOTHING: Duration = Duration::from_millis(50);

/// The declaration of a named value that travels with an entity's pose.
///
/// Values are passed as `f64` whatever the signal's type, and start at zero or the nearest value in range.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    pub(crate) name: String,
    pub(crate) range: SignalRange,
    pub(crate) local: bool,
    /// The time constant of a control; `None` for any other signal.
    pub(crate) smoothing: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum SignalRange {
    Float,
    Bounded { min: f64, max: f64 },
    Angle { full_turn: f64 },
    Integer,
    Boolean,
    Timer,
}

impl Signal {
    fn new(name: impl Into<String>, range: SignalRange) -> Self {
        Self { name: name.into(), range, local: false, smoothing: None }
    }

    /// Any finite number, sent as an `f32`: an airspeed, an altitude.
    pub fn float(name: impl Into<String>) -> Self {
        Self::new(name, SignalRange::Float)
    }

    /// A number from 0 to 1, sent in 4,096 steps: a throttle, the travel of the gear.
    pub fn unit(name: impl Into<String>) -> Self {
        Self::bounded(name, 0.0, 1.0)
    }

    /// A number from `min` to `max`, sent in 4,096 steps: a control surface.
    pub fn bounded(name: impl Into<String>, min: f64, max: f64) -> Self {
        Self::new(name, SignalRange::Bounded { min, max })
    }

    /// An angle in degrees that blends the shorter way round, and is shown from 0 up to 360.
    pub fn angle_deg(name: impl Into<String>) -> Self {
        Self::new(name, SignalRange::Angle { full_turn: 360.0 })
    }

    /// An angle in radians that blends the shorter way round, and is shown from 0 up to 2π.
    pub fn angle_rad(name: impl Into<String>) -> Self {
        Self::new(name, SignalRange::Angle { full_turn: TAU })
    }

    /// A whole number that fits an `i32`, and steps instead of blending.
    pub fn integer(name: impl Into<String>) -> Self {
        Self::new(name, SignalRange::Integer)
    }

    /// 0 or 1, stepping instead of blending.
    pub fn boolean(name: impl Into<String>) -> Self {
        Self::new(name, SignalRange::Boolean)
    }

    /// Seconds that run on with the instant shown, even while the pose is predicted, and may be set back at any
    /// time: how far into an animation the entity is. It is sent as an `f32`.
    pub fn timer(name: impl Into<String>) -> Self {
        Self::new(name, SignalRange::Timer)
    }

    /// Keeps the value on the peer that writes it, at no cost on the wire: a cockpit-only gauge.
    #[must_use]
    pub fn local(self) -> Self {
        Self { local: true, ..self }
    }

    /// Makes this one of the pilot's controls: smoothed over 50 ms on the owner, and relayed to the server on
    /// [an interval of its own](crate::ClientConfig::control_interval) as well as with each pose.
    #[must_use]
    pub fn control(self) -> Self {
        self.control_smoothed_over(DEFAULT_CONTROL_SMOOTHING)
    }

    /// As [`control`](Self::control), with this time constant. Integers and booleans are never smoothed.
    #[must_use]
    pub fn control_smoothed_over(self, time_constant: Duration) -> Self {
        Self { smoothing: Some(time_constant), ..self }
    }

    /// The name that the signal is read and written by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the value steps from one state to the next, instead of blending.
    pub fn steps(&self) -> bool {
        self.range.steps()
    }

    /// Where an angle wraps round: 360 or 2π. `None` for any other signal.
    pub fn full_turn(&self) -> Option<f64> {
        match self.range {
            SignalRange::Angle { full_turn } => Some(full_turn),
            _ => None,
        }
    }
}

impl SignalRange {
    pub fn contains(self, value: f64) -> bool {
        match self {
            Self::Float | Self::Timer => (value as f32).is_finite(),
            Self::Bounded { min, max } => (min..=max).contains(&value),
            Self::Angle { .. } => value.is_finite(),
            Self::Integer => f64::from(value as i32) == value,
            Self::Boolean => value == 0.0 || value == 1.0,
        }
    }

    pub fn initial_value(self) -> f64 {
        match self {
            Self::Bounded { min, max } => 0f64.max(min).min(max),
            _ => 0.0,
        }
    }

    pub fn steps(self) -> bool {
        matches!(self, Self::Integer | Self::Boolean)
    }

    /// Whether it moves through the values in between, at a rate that only its states can tell.
    pub fn has_rate(self) -> bool {
        matches!(self, Self::Float | Self::Bounded { .. } | Self::Angle { .. })
    }

    /// What must be added to `from` to give `to`: for an angle, the shorter way round.
    pub fn change(self, from: f64, to: f64) -> f64 {
        match self {
            Self::Angle { .. } if from == to => 0.0,
            Self::Angle { full_turn } => {
                (self.limit(to) - self.limit(from) + full_turn / 2.0).rem_euclid(full_turn) - full_turn / 2.0
            }
            _ => to - from,
        }
    }

    /// The value brought into range.
    pub fn limit(self, value: f64) -> f64 {
        match self {
            Self::Float => value.clamp(f32::MIN.into(), f32::MAX.into()),
            Self::Bounded { min, max } => value.max(min).min(max),
            Self::Angle { full_turn } => value.rem_euclid(full_turn),
            _ => value,
        }
    }

    /// The value `fraction` of the way from one state to the next.
    pub fn blend(self, from: f64, to: f64, fraction: f64) -> f64 {
        match self {
            _ if fraction >= 1.0 => to,
            Self::Integer | Self::Boolean => from,
            Self::Timer if to < from => from,
            _ => self.limit(from + self.change(from, to) * fraction),
        }
    }
}

impl std::fmt::Display for SignalRange {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Float | Self::Timer => write!(formatter, "a finite number that fits an f32"),
            Self::Bounded { min, max } => write!(formatter, "a number from {min} to {max}"),
            Self::Angle { .. } => write!(formatter, "a finite angle"),
            Self::Integer => write!(formatter, "a whole number that fits an i32"),
            Self::Boolean => write!(formatter, "0 or 1"),
        }
    }
}
