//! Views, their settings and their statistics.

use std::mem::MaybeUninit;

use inphase::{Predictability, TrackStats, View, ViewSettings};

use crate::args::{choose, duration};
use crate::growable::{self, Config};
use crate::status::{InphaseStatus, Outcome, guard};

/// Which instant of a remote entity's motion is shown.
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseView {
    /// Present for an entity that is near, fresh and has proved predictable, and otherwise buffered.
    Auto = 0,
    /// As recent as the link allows while staying accurate.
    Buffered = 1,
    /// The viewer's own instant, by prediction: for formation, refuelling and towing.
    Present = 2,
    /// Well in the past, so that nothing is predicted: for cameras and recordings.
    Spectator = 3,
    /// The viewer's own tick, by stepping the entity's model. Its kind needs `simulated_by_viewers`.
    Simulated = 4,
}

const VIEWS: [(InphaseView, View); 5] = [
    (InphaseView::Auto, View::Auto),
    (InphaseView::Buffered, View::Buffered),
    (InphaseView::Present, View::Present),
    (InphaseView::Spectator, View::Spectator),
    (InphaseView::Simulated, View::Simulated),
];

pub(crate) unsafe fn read_view(view: MaybeUninit<InphaseView>) -> Outcome<View> {
    unsafe { choose(view, &VIEWS, "the view") }
}

/// Whether the auto view may show an entity in the present.
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphasePredictability {
    /// Once it has proved predictable, at more than a person's speed.
    Measured = 0,
    /// Always, however slow it is: a helicopter that hovers in formation.
    Predictable = 1,
    /// Never: it can stop, turn or land without warning.
    Erratic = 2,
}

const PREDICTABILITIES: [(InphasePredictability, Predictability); 3] = [
    (InphasePredictability::Measured, Predictability::Measured),
    (InphasePredictability::Predictable, Predictability::Predictable),
    (InphasePredictability::Erratic, Predictability::Erratic),
];

/// The limits and rates of a view. The defaults suit anything from a person on foot to a jet.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseViewSettings {
    /// Set by `inphase_view_settings_init`.
    pub size: usize,
    /// The least that a buffered view waits beyond the fastest transit.
    pub min_delay_s: f64,
    /// The most that a buffered view waits beyond the fastest transit and the interval between states.
    pub max_delay_s: f64,
    /// The least that a spectator view waits beyond the fastest transit.
    pub spectator_delay_s: f64,
    /// How far past its newest state an entity keeps its speed: up to three times as far for a fast one.
    pub bridging_limit_s: f64,
    /// A buffered view takes a longer delay rather than often bridge with more error than this.
    pub bridging_error_m: f64,
    /// How quickly a revised position is blended in, for each second.
    pub position_correction_per_s: f64,
    /// How quickly a revised attitude is blended in, for each second.
    pub rotation_correction_per_s: f64,
    /// A revision larger than this is shown at once.
    pub snap_distance_m: f64,
    /// A revision of attitude larger than this is shown at once.
    pub snap_angle_deg: f64,
    /// The auto view shows the present within this range of the viewer.
    pub auto_range_m: f64,
    /// The auto view shows the present if that means predicting no further than this.
    pub auto_horizon_s: f64,
    /// Entities within this range of each other are shown at one instant. Zero turns that off.
    pub neighbour_range_m: f64,
    /// The most that an entity is held back for a neighbour on a slower link.
    pub neighbour_wait_s: f64,
    /// Added to the instant shown: positive is later.
    pub time_offset_s: f64,
    /// Default: measured.
    pub predictability: MaybeUninit<InphasePredictability>,
}

/// Fills in the defaults. Pass `sizeof *settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_view_settings_init(
    settings: *mut InphaseViewSettings,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(settings, size) })
}

impl Config for InphaseViewSettings {
    const INIT: &str = "inphase_view_settings_init";
}

impl Default for InphaseViewSettings {
    fn default() -> Self {
        let from = ViewSettings::default();
        Self {
            size: size_of::<Self>(),
            min_delay_s: from.min_delay.as_secs_f64(),
            max_delay_s: from.max_delay.as_secs_f64(),
            spectator_delay_s: from.spectator_delay.as_secs_f64(),
            bridging_limit_s: from.bridging_limit.as_secs_f64(),
            bridging_error_m: from.bridging_error_m,
            position_correction_per_s: from.position_correction_per_s,
            rotation_correction_per_s: from.rotation_correction_per_s,
            snap_distance_m: from.snap_distance_m,
            snap_angle_deg: from.snap_angle_deg,
            auto_range_m: from.auto_range_m,
            auto_horizon_s: from.auto_horizon.as_secs_f64(),
            neighbour_range_m: from.neighbour_range_m,
            neighbour_wait_s: from.neighbour_wait.as_secs_f64(),
            time_offset_s: from.time_offset_s,
            predictability: MaybeUninit::new(InphasePredictability::Measured),
        }
    }
}

pub(crate) unsafe fn read_view_settings(settings: *const InphaseViewSettings) -> Outcome<ViewSettings> {
    let (from, mut to) = (unsafe { growable::read(settings) }?, ViewSettings::default());
    to.min_delay = duration(from.min_delay_s, "min_delay_s")?;
    to.max_delay = duration(from.max_delay_s, "max_delay_s")?;
    to.spectator_delay = duration(from.spectator_delay_s, "spectator_delay_s")?;
    to.bridging_limit = duration(from.bridging_limit_s, "bridging_limit_s")?;
    to.bridging_error_m = from.bridging_error_m;
    to.position_correction_per_s = from.position_correction_per_s;
    to.rotation_correction_per_s = from.rotation_correction_per_s;
    to.snap_distance_m = from.snap_distance_m;
    to.snap_angle_deg = from.snap_angle_deg;
    to.auto_range_m = from.auto_range_m;
    to.auto_horizon = duration(from.auto_horizon_s, "auto_horizon_s")?;
    to.neighbour_range_m = from.neighbour_range_m;
    to.neighbour_wait = duration(from.neighbour_wait_s, "neighbour_wait_s")?;
    to.time_offset_s = from.time_offset_s;
    to.predictability = unsafe { choose(from.predictability, &PREDICTABILITIES, "predictability") }?;
    Ok(to)
}

/// The state of one entity's view, as of its last frame.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseViewStats {
    /// The view in effect: never auto, but what that has chosen.
    pub view: InphaseView,
    /// The instant shown is past everything that is known.
    pub extrapolating: bool,
    /// It is further past that than `bridging_limit_s`.
    pub stale: bool,
    /// How many held states are later than the instant shown.
    pub buffer_depth: u64,
    /// From the instant shown to now.
    pub delay_s: f64,
    /// The delay that the view is easing towards.
    pub target_delay_s: f64,
    /// The mean change of transit time from one state to the next.
    pub jitter_s: f64,
    /// States and confirmations received in a second.
    pub received_rate_hz: f64,
    /// How much of past revisions of position is still being hidden.
    pub offset_m: f64,
    /// How much of past revisions of attitude is still being hidden.
    pub offset_deg: f64,
    /// How many revisions were blended in.
    pub absorbed: u64,
    /// How many revisions were too large to blend.
    pub snapped: u64,
}

impl From<TrackStats> for InphaseViewStats {
    fn from(from: TrackStats) -> Self {
        Self {
            view: VIEWS
                .iter()
                .find(|(_, view)| *view == from.view)
                .map_or(InphaseView::Auto, |&(view, _)| view),
            extrapolating: from.extrapolating,
            stale: from.stale,
            buffer_depth: from.buffer_depth as u64,
            delay_s: from.delay_s,
            target_delay_s: from.target_delay_s,
            jitter_s: from.jitter_s,
            received_rate_hz: from.received_rate_hz,
            offset_m: from.offset_m,
            offset_deg: from.offset_deg,
            absorbed: from.absorbed,
            snapped: from.snapped,
        }
    }
}
