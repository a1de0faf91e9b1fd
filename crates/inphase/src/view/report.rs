//! What a track reports: the pose to draw, and statistics.

use serde::{Deserialize, Serialize};

use super::settings::View;
use crate::motion::{Body, Quat, Vec3};
use crate::time::SharedTime;

/// The motion of a model's reference point at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shown {
    /// The instant depicted, on the clock that stamps the states.
    pub time: SharedTime,
    /// Where the reference point is.
    pub position: Vec3,
    /// The attitude.
    pub rotation: Quat,
    /// The velocity of the reference point, for each second of shared time.
    pub velocity: Vec3,
    /// The angular velocity in the world frame, for each second of shared time.
    pub spin: Vec3,
    /// The root-mean-square error of recent predictions this far ahead; zero between two known states.
    pub expected_error_m: f64,
    /// The author's simulated seconds for each real second: 0 while it is paused.
    pub time_scale: f64,
}

impl Shown {
    /// A pose that somebody says was shown at `time`, as for [`Server::rewind`](crate::Server::rewind).
    pub fn new(time: SharedTime, Body { position, rotation, velocity, spin }: Body) -> Self {
        Self { time, position, rotation, velocity, spin, expected_error_m: 0.0, time_scale: 1.0 }
    }

    /// The pose and its rates.
    pub fn body(&self) -> Body {
        Body { position: self.position, rotation: self.rotation, velocity: self.velocity, spin: self.spin }
    }

    #[must_use]
    pub(crate) fn with_body(self, Body { position, rotation, velocity, spin }: Body) -> Self {
        Self { position, rotation, velocity, spin, ..self }
    }
}

/// The state of one entity's view, as of its last sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrackStats {
    /// The view in effect: never [`View::Auto`], but what that has chosen.
    pub view: View,
    /// How many held states are later than the instant shown.
    pub buffer_depth: usize,
    /// From the instant shown to now. For a lone track, that includes any offset between the two clocks.
    pub delay_s: f64,
    /// The delay that the view is easing towards.
    pub target_delay_s: f64,
    /// The mean change of transit time from one state to the next.
    pub jitter_s: f64,
    /// States and confirmations received in a second, over the last few seconds.
    pub received_rate_hz: f64,
    /// The instant shown is past everything that is known.
    pub extrapolating: bool,
    /// The instant shown is further past it than [`bridging_limit`](super::ViewSettings::bridging_limit).
    pub stale: bool,
    /// As [`Shown::expected_error_m`].
    pub expected_error_m: f64,
    /// How much of past revisions of position is still being hidden.
    pub offset_m: f64,
    /// How much of past revisions of attitude is still being hidden.
    pub offset_deg: f64,
    /// How many revisions were blended in.
    pub absorbed: u64,
    /// How many revisions were too large to blend. Teleports are not counted.
    pub snapped: u64,
}
