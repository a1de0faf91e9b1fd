//! The views, and what can be set about them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::motion::CustomPredictor;

/// Longer than any usable delay, and short enough that a track's bounded history covers it.
const MAX_SPAN: Duration = Duration::from_secs(10);

/// Which instant of a remote entity's motion is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum View {
    /// [`Present`](Self::Present) for an entity that is near, whose states are fresh, and that has proved
    /// [predictable](Predictability). Otherwise [`Buffered`](Self::Buffered).
    #[default]
    Auto,
    /// As recent as the link allows while staying accurate.
    Buffered,
    /// The viewer's own instant, by prediction: for formation, refuelling, towing and racing side by side.
    Present,
    /// Well in the past, so that nothing is predicted while states flow: for cameras and recordings.
    Spectator,
    /// The viewer's own tick, by stepping the entity's model on its last known input: for a ball, or an opponent
    /// that one collides with. Where there is no model to step, it is [`Present`](Self::Present).
    Simulated,
}

/// Whether [`View::Auto`] may show an entity in the present.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Predictability {
    /// Once it has proved predictable, at more than a person's speed. Two surprises within seconds undo that.
    #[default]
    Measured,
    /// Always, however slow it is: a helicopter that hovers in formation, a ship coming alongside.
    Predictable,
    /// Never: it can stop, turn or land without warning.
    Erratic,
}

/// The limits and rates of a view. The defaults suit anything from a person on foot to a jet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ViewSettings {
    /// The least that a buffered view waits beyond the fastest transit.
    pub min_delay: Duration,
    /// The most that a buffered view waits beyond the fastest transit and the interval between arriving states.
    pub max_delay: Duration,
    /// The least that a spectator view waits beyond the fastest transit.
    pub spectator_delay: Duration,
    /// How far past its newest state an entity is carried at full speed. After that it is stale, and fades
    /// to rest. One that is too fast to have braked in the time keeps its speed for up to three times as long.
    pub bridging_limit: Duration,
    /// A buffered view takes a longer delay rather than often bridge with more error than this.
    pub bridging_error_m: f64,
    /// How quickly a revised position is blended in, for each second. Large revisions take longer.
    pub position_correction_per_s: f64,
    /// How quickly a revised attitude is blended in, for each second. Large revisions take longer.
    pub rotation_correction_per_s: f64,
    /// A revision larger than this is shown at once.
    pub snap_distance_m: f64,
    /// A revision of attitude larger than this is shown at once.
    pub snap_angle_deg: f64,
    /// [`View::Auto`] shows the present within this range of the viewer, and stops a quarter farther out.
    pub auto_range_m: f64,
    /// [`View::Auto`] shows the present if that means predicting no further than this, and stops at a quarter more.
    pub auto_horizon: Duration,
    /// Whether [`View::Auto`] may show the present. Left as `Measured`, it is what the kind's
    /// [model says](crate::model::Model::predictability), or `Predictable` if there is a `predictor`.
    pub predictability: Predictability,
    /// Entities within this range of each other are shown at one instant. Zero turns that off.
    pub neighbour_range_m: f64,
    /// The most that an entity is held back for a neighbour on a slower link. One slower still keeps its own instant.
    pub neighbour_wait: Duration,
    /// The least of the path that is kept behind the instant shown, for estimates of the past. In a crowd, more of it
    /// costs time as well as memory.
    pub history: Duration,
    /// Added to the instant shown: positive is later.
    pub time_offset_s: f64,
    /// Used in place of the predictor that is fitted to each entity.
    #[serde(skip)]
    pub predictor: Option<CustomPredictor>,
}

impl Default for ViewSettings {
    fn default() -> Self {
        Self {
            min_delay: Duration::ZERO,
            max_delay: Duration::from_millis(500),
            spectator_delay: Duration::from_millis(500),
            bridging_limit: Duration::from_secs(1),
            bridging_error_m: 0.005,
            position_correction_per_s: 60.0,
            rotation_correction_per_s: 60.0,
            snap_distance_m: 50.0,
            snap_angle_deg: 180.0,
            auto_range_m: 1000.0,
            auto_horizon: Duration::from_millis(500),
            predictability: Predictability::Measured,
            neighbour_range_m: 100.0,
            neighbour_wait: Duration::from_millis(250),
            history: Duration::from_millis(250),
            time_offset_s: 0.0,
            predictor: None,
        }
    }
}

impl ViewSettings {
    /// Comparisons are written so that NaN fails them.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let require = |holds: bool, field: &str, requirement: &str| {
            holds.then_some(()).ok_or_else(|| format!("the view setting {field} must be {requirement}"))
        };
        require(self.min_delay <= self.max_delay, "min_delay", "at most max_delay")?;
        check_time_offset(self.time_offset_s)?;
        for (field, span) in [
            ("max_delay", self.max_delay),
            ("spectator_delay", self.spectator_delay),
            ("bridging_limit", self.bridging_limit),
            ("auto_horizon", self.auto_horizon),
            ("neighbour_wait", self.neighbour_wait),
            ("history", self.history),
        ] {
            require(span <= MAX_SPAN, field, "at most 10 s")?;
        }
        for (field, rate) in [
            ("position_correction_per_s", self.position_correction_per_s),
            ("rotation_correction_per_s", self.rotation_correction_per_s),
        ] {
            require(rate > 0.0 && rate <= 1e6, field, "above zero and at most 1e6")?;
        }
        for (field, size) in [
            ("bridging_error_m", self.bridging_error_m),
            ("snap_distance_m", self.snap_distance_m),
            ("snap_angle_deg", self.snap_angle_deg),
            ("auto_range_m", self.auto_range_m),
            ("neighbour_range_m", self.neighbour_range_m),
        ] {
            require(size >= 0.0, field, "zero or more")?;
        }
        Ok(())
    }
}

pub(crate) fn check_time_offset(offset_s: f64) -> Result<(), String> {
    let is_valid = offset_s.abs() <= MAX_SPAN.as_secs_f64();
    is_valid.then_some(()).ok_or_else(|| format!("time_offset_s must be within 10 s of zero, not {offset_s}"))
}
