//! One entity's states in, its pose for each frame out.

mod authored;
mod receive;
mod reframe;
mod replay;
mod show;

use std::time::Duration;

use super::path::{Path, Point};
use super::smoother::Smoother;
use super::timing::Timing;
use super::{View, ViewSettings, check_time_offset};
use crate::motion::{InvalidMotion, RateEstimator, Signal};
use crate::time::SharedTime;

/// Assumed of a lone track's sender until it has been measured.
const DEFAULT_SEND_INTERVAL: Duration = Duration::from_millis(50);

/// The timestamped states of one remote entity, and the view of them.
///
/// A [`Client`](crate::Client) keeps one for each entity. A track also works alone, with any netcode:
///
/// ```
/// use inphase::{Motion, SharedTime, Track, View};
///
/// let mut track = Track::new(View::Buffered);
/// for frame in 0..120 {
///     let now = SharedTime::from_secs_f64(f64::from(frame) / 60.0);
///     if frame % 3 == 0 {
///         let sent = now.plus_secs(-0.08);
///         track.push(sent, Motion::at([10.0 * sent.as_secs_f64(), 0.0, 0.0]), now)?;
///     }
///     if let Some(shown) = track.sample(now) {
///         println!("draw at {:?}", shown.position);
///     }
/// }
/// # Ok::<(), inphase::InvalidMotion>(())
/// ```
///
/// [`View::Buffered`] and [`View::Spectator`] work whatever the offset between the sender's clock, which stamps the
/// states, and the viewer's, which gives `arrived` and `now`. [`View::Present`] needs the two to agree.
#[derive(Clone, Debug)]
pub struct Track {
    path: Path,
    timing: Timing,
    smoother: Smoother,
    /// The unsmoothed path at the last instant shown, as it was known then.
    last: Option<Point>,
    /// Something has arrived that may have changed the path at that instant.
    revised: bool,
    /// This peer has begun to author the states, and its first may not lie on the path that was being shown.
    is_taking_over: bool,
    /// Boxed, as an ordinary frame does not read them.
    settings: Box<ViewSettings>,
    signals: Vec<Signal>,
    shown_signals: Vec<f64>,
    send_interval_s: f64,
    kept_behind_s: f64,
    /// When states began to arrive that were all older than the newest.
    only_old_states_since: Option<SharedTime>,
    /// Fills in rates for a lone track. A session's states come with theirs.
    rates: Option<Box<RateEstimator>>,
}

/// Why a [`Track`] refused settings or a state.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TrackError {
    /// A setting is out of range.
    #[error("{0}")]
    Settings(String),
    /// The motion is not usable.
    #[error(transparent)]
    Motion(#[from] InvalidMotion),
    /// The values do not match the signals declared.
    #[error("{0}")]
    Signals(String),
}

impl Track {
    /// An empty track with the default settings and no signals.
    pub fn new(view: View) -> Self {
        Self::for_kind(view, &ViewSettings::default(), &[], DEFAULT_SEND_INTERVAL)
    }

    /// An empty track with these settings, whose states carry a value for each of `signals`.
    pub fn with_settings(
        view: View,
        settings: &ViewSettings,
        signals: &[Signal],
    ) -> Result<Self, TrackError> {
        settings.validate().map_err(TrackError::Settings)?;
        Ok(Self::for_kind(view, settings, signals, DEFAULT_SEND_INTERVAL))
    }

    /// `settings` must be valid.
    pub(crate) fn for_kind(
        view: View,
        settings: &ViewSettings,
        signals: &[Signal],
        send_interval: Duration,
    ) -> Self {
        Self {
            path: Path::default(),
            timing: Timing::new(view, settings),
            smoother: Smoother::default(),
            last: None,
            revised: false,
            is_taking_over: false,
            settings: Box::new(settings.clone()),
            signals: signals.to_vec(),
            shown_signals: signals.iter().map(|signal| signal.range.initial_value()).collect(),
            send_interval_s: send_interval.as_secs_f64(),
            kept_behind_s: settings.history.as_secs_f64(),
            only_old_states_since: None,
            rates: None,
        }
    }

    /// The view asked for. [`TrackStats::view`](super::TrackStats::view) is the one in effect.
    pub fn view(&self) -> View {
        self.timing.selector.asked
    }

    /// Changes the view. The instant shown eases to the new one, and never runs backwards.
    pub fn set_view(&mut self, view: View) {
        self.timing.selector.asked = view;
    }

    /// Tells [`View::Auto`] how far the entity is from the viewer. Until then it takes the entity to be far away.
    pub fn set_range_m(&mut self, range_m: f64) {
        self.timing.selector.range_m = range_m;
    }

    /// Shows an instant this much later, on top of the settings' [offset](ViewSettings::time_offset_s). The limit is
    /// 10 s either way, and the change eases in.
    pub fn set_time_offset_s(&mut self, offset_s: f64) -> Result<(), TrackError> {
        check_time_offset(offset_s).map_err(TrackError::Settings)?;
        self.offset_by(offset_s);
        Ok(())
    }

    /// `offset_s` must be valid.
    pub(crate) fn offset_by(&mut self, offset_s: f64) {
        self.timing.offset_s = self.settings.time_offset_s + offset_s;
    }

    /// The offset of this entity and its kind.
    #[inline]
    pub(crate) fn own_offset_s(&self) -> f64 {
        self.timing.offset_s
    }

    /// Whether most frames are predicted, so that states should come with their accelerations.
    #[inline]
    pub(crate) fn lives_on_prediction(&self) -> bool {
        self.timing.lives_on_prediction()
    }

    /// The view in effect: what [`View::Auto`] has chosen, or else the view asked for.
    #[inline]
    pub(crate) fn view_in_effect(&self) -> View {
        self.timing.selector.in_effect()
    }
}
