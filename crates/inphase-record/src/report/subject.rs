//! Measuring one entity as one peer had it: by the frames that it drew, or else by the states that it knew.

use inphase::{Authority, Quat, SharedTime, Vec3};
use serde::Serialize;

use super::discontinuity::{is_silence, jump_m, step_m};
use super::series::{Cells, Sample, Series, larger, rounded};
use super::true_path::TruePath;
use super::words;
use super::worst::JumpKind;
use crate::Recording;
use crate::format::{Frame, State};
use crate::recording::{History, Window};

/// Frames or publishes further apart than this, with no stall between, are not neighbours: the entity was away.
const MAX_GAP_S: f64 = 0.25;
/// States that arrive within this of each other come in one burst.
const BURST_S: f64 = 0.05;
const MAX_AUTHORITIES: usize = 2000;

/// What was measured at one frame or state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    pub jump_m: f64,
    error_m: Option<f64>,
    /// The square of the sine of half the error of attitude.
    twist: Option<f64>,
    delay_s: f64,
    is_predicted: bool,
    shown: Option<Vec3>,
    truth: Option<Vec3>,
}

impl Sample for Reading {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.jump_m = self.jump_m.max(other.jump_m);
        self.error_m = larger(self.error_m, other.error_m);
        self.twist = larger(self.twist, other.twist);
        self.delay_s = self.delay_s.max(other.delay_s);
        self.is_predicted |= other.is_predicted;
    }
}

/// Bits, and the seconds that they took.
impl Sample for (f64, f64) {
    fn merge(&mut self, other: Self) {
        *self = (self.0 + other.0, self.1 + other.1);
    }
}

pub(super) struct Subject {
    /// With its offset from the true path.
    last_frame: Option<(Frame, Option<Vec3>)>,
    /// With the usual time between arrivals.
    last_state: Option<(State, f64)>,
    readings: Series<Reading>,
    pub bandwidth: Series<(f64, f64)>,
    /// Sums, each with its count.
    errors_m: (f64, f64),
    delays_s: (f64, f64),
}

/// A subject, for the page.
#[derive(Debug, Serialize)]
pub(super) struct SubjectPlot {
    pub key: String,
    pub entity: String,
    pub peer: String,
    /// The peer's own connection.
    client: Option<u32>,
    /// Whether the peer drew it at all, as against only knowing its states.
    pub is_drawn: bool,
    pub jump_max_cm: f64,
    error_mean_cm: Option<f64>,
    error_max_cm: Option<f64>,
    delay_mean_ms: f64,
    kbit_per_s: f64,
    /// From each time on: who moved it, and over whose connection.
    authorities: Vec<(f64, Option<String>, Option<u32>)>,
    /// Time, jump (cm), error (cm), angle (deg), delay (ms), whether predicted, shown x y z, true x y z.
    readings: Vec<Cells>,
    /// Time, kbit/s.
    bandwidth: Vec<Cells>,
}

impl Subject {
    pub fn new(width_s: f64) -> Self {
        let (readings, bandwidth) = (Series::new(width_s), Series::new(width_s));
        Self {
            last_frame: None,
            last_state: None,
            readings,
            bandwidth,
            errors_m: (0.0, 0.0),
            delays_s: (0.0, 0.0),
        }
    }

    /// `follows_stall` says that the peer's frame was late.
    #[inline]
    pub fn measure_frame(&mut self, frame: &Frame, truth: Option<&TruePath>, follows_stall: bool) -> Reading {
        let pose = truth.and_then(|truth| truth.at(frame.shown_time));
        let error = pose.map(|(position, _)| frame.position - position);
        let jump_m = match self.last_frame.replace((*frame, error)) {
            Some((last, _)) if follows_stall => last.position.distance(frame.position),
            Some((last, last_error)) if (0.0..MAX_GAP_S).contains(&frame.time.secs_since(last.time)) => {
                jump_m(&last, frame, last_error.zip(error).map(|(last, error)| last.distance(error)))
            }
            _ => 0.0,
        };
        Reading {
            jump_m,
            error_m: error.map(Vec3::length),
            twist: pose.map(|(_, rotation)| twist(rotation, frame.rotation)),
            delay_s: frame.time.secs_since(frame.shown_time),
            is_predicted: frame.extrapolating,
            shown: Some(frame.position),
            truth: pose.map(|(position, _)| position),
        }
    }

    /// Measures the first of `states`, unless a newer one has been measured. After a silence, its jump is how far a straight line
    /// would have strayed by the end of the burst.
    pub fn measure_state(&mut self, states: &[State]) -> Option<(Reading, JumpKind)> {
        let state = *states.first()?;
        let (mut jump_m, mut kind, mut usual_s) = (0.0, JumpKind::Revision, f64::INFINITY);
        if let Some((last, last_usual_s)) = self.last_state {
            if state.time <= last.time {
                return None;
            }
            usual_s = state.time.secs_since(last.time).min(2.0 * last_usual_s);
            if state.teleports != last.teleports {
                (jump_m, kind) = (last.body.position.distance(state.body.position), JumpKind::Teleport);
            } else if !state.published && is_silence(&last, state.known, last_usual_s) {
                let burst = states.iter().take_while(|next| next.known.secs_since(state.known) < BURST_S);
                let newest = burst.last().unwrap_or(&state);
                jump_m = last
                    .body
                    .after(newest.time.secs_since(last.time))
                    .position
                    .distance(newest.body.position);
            } else if state.time.secs_since(last.time) < MAX_GAP_S {
                jump_m = step_m(&last, &state);
            }
        }
        self.last_state = Some((state, usual_s));
        let (delay_s, truth) = (state.known.secs_since(state.time), Some(state.body.position));
        Some((Reading { jump_m, delay_s, truth, ..Reading::default() }, kind))
    }

    #[inline]
    pub fn keep(&mut self, time_s: f64, reading: Reading) {
        if let Some(error_m) = reading.error_m {
            self.errors_m.merge((error_m, 1.0));
        }
        self.delays_s.merge((reading.delay_s, 1.0));
        self.readings.add(time_s, reading);
    }

    /// `None` if nothing was kept.
    pub fn plot(&self, recording: &Recording, window: Window, history: History<'_>) -> Option<SubjectPlot> {
        let mut all = *self.readings.samples().next()?;
        self.readings.samples().for_each(|reading| all.merge(*reading));
        let mut traffic = (0.0, 0.0);
        self.bandwidth.samples().for_each(|sample| traffic.merge(*sample));
        let ratio =
            |(sum, count): (f64, f64), scale: f64| (count > 0.0).then(|| rounded(sum / count * scale));
        let roster = recording.roster();
        Some(SubjectPlot {
            key: format!("{}/{}", history.entity, history.peer),
            entity: words::entity(roster, history.entity),
            peer: words::peer(roster, history.peer),
            client: roster.peers.get(&history.peer).and_then(|peer| peer.client),
            is_drawn: self.readings.samples().any(|reading| reading.shown.is_some()),
            jump_max_cm: rounded(all.jump_m * 100.0),
            error_mean_cm: ratio(self.errors_m, 100.0),
            error_max_cm: all.error_m.map(|error_m| rounded(error_m * 100.0)),
            delay_mean_ms: ratio(self.delays_s, 1000.0)?,
            kbit_per_s: ratio((traffic.0, history.seconds_within(window)), 0.001).unwrap_or(0.0),
            authorities: authorities(recording, window, history),
            readings: self.readings.rows(cells),
            bandwidth: self.bandwidth.rows(|&sample| [ratio(sample, 0.001)]),
        })
    }
}

/// Needs neither quaternion at unit length, and no trigonometry until the page is written.
#[inline]
fn twist(a: Quat, b: Quat) -> f64 {
    let dot = |a: Quat, b: Quat| a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
    (1.0 - dot(a, b).powi(2) / (dot(a, a) * dot(b, b))).max(0.0)
}

fn cells(reading: &Reading) -> [Option<f64>; 11] {
    let parts = |position: Option<Vec3>| position.map_or([None; 3], |position| position.to_array().map(Some));
    let ([x, y, z], [true_x, true_y, true_z]) = (parts(reading.shown), parts(reading.truth));
    [
        Some(reading.jump_m * 100.0),
        reading.error_m.map(|error_m| error_m * 100.0),
        reading.twist.map(|twist| 2.0 * twist.sqrt().asin().to_degrees()),
        Some(reading.delay_s * 1000.0),
        Some(f64::from(reading.is_predicted)),
        x,
        y,
        z,
        true_x,
        true_y,
        true_z,
    ]
}

fn authorities(
    recording: &Recording,
    window: Window,
    history: History<'_>,
) -> Vec<(f64, Option<String>, Option<u32>)> {
    let row = |(time, authority): (SharedTime, Option<Authority>)| {
        let name = authority.map(|authority| words::authority(recording.roster(), authority));
        (
            rounded(recording.seconds(time)),
            name,
            authority.and_then(Authority::client).map(|client| client.to_bits()),
        )
    };
    history.history_within(window).take(MAX_AUTHORITIES).map(row).collect()
}
