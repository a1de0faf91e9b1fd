//! Chooses how an entity's states are coded for its viewers, from how it has been moving.
//!
//! A rate that follows its trend need not travel to a viewer that interpolates, since the poses imply it. One that jumps
//! about must, but is not worth many digits: what it does next hides the rounding.

use std::ops::RangeInclusive;

use super::quantiser::Quantiser;
use super::state::{MAX_ROUGHNESS, MAX_USUAL_WIDTH, Part, RATE_STEP, State, each};
use super::time_grid::GRAINS_PER_S;
use super::trend::{FRACTION_BITS, Taps, Trend};

/// The averages forget in about ten states.
const GAIN: f32 = 0.1;
/// One state counts for at most this many times the average, so that a single collision changes little.
const MAX_SURPRISE: f32 = 8.0;
/// A choice is kept while its average is within this factor of the limit, since each change has to be sent.
const HYSTERESIS: f32 = 1.8;
/// A rate travels while it departs from its trend by this many steps of the pose in an interval, on average. A curve
/// that lacks it is then about one step further out.
const ROUGH_STEPS: f32 = 32.0;
/// It also travels with the one state that departs by this many, and by far more than usual.
const IMPACT_STEPS: f32 = 48.0;
/// Poses that turn further than this in an interval imply too slow a spin, or one the wrong way.
const FAST_TURN_RAD: f32 = 0.4;
/// Below these rates, poses are too far apart to imply a rate. Above them, their rounding would make it noisy.
const SEND_RATES_HZ: RangeInclusive<f64> = 12.0..=64.0;
/// A line and a parabola are tried on one state in this many.
const TRIAL_EVERY: u8 = 5;
/// The lead, in bits for each axis, at which the better one takes over.
const TRIAL_LEAD: f32 = 0.3;
/// The trials' averages forget in about twenty of them.
const TRIAL_GAIN: f32 = 0.05;
/// The usual width is kept while the mean is within this many bits of it.
const WIDTH_SLACK: f32 = 1.25;

/// For position and for rotation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hints {
    parts: [PartHints; 2],
    last_interval_s: f32,
    last_slip: [f32; 3],
    until_trial: u8,
    frame_grains: u8,
    /// What the last state's frame alone suggested.
    last_frame_grains: u8,
}

#[derive(Clone, Copy, Debug, Default)]
struct PartHints {
    /// Of the rate, over the last interval.
    last_change: [f32; 3],
    /// How far the rate departs from its trend, in its own steps.
    surprise: f32,
    /// The same over an interval, in steps of the pose.
    departure: f32,
    /// The bits for each axis that a parabola saves over a line.
    curve_saving: f32,
    /// The mean width of its residuals.
    width: f32,
    usual_width: u8,
    trials: u8,
    is_rough: bool,
    curves: bool,
}

impl Hints {
    /// Reads from it, to bring it into the cache.
    #[inline(always)]
    pub fn warm(&self) -> i64 {
        i64::from(self.parts[0].trials ^ self.until_trial)
    }

    /// Takes in how long the frame before a state was. Two alike make it the author's pace.
    pub fn note_frame(&mut self, frame_s: f64, quantiser: &Quantiser) {
        let grains = frame_s * GRAINS_PER_S;
        let whole = (grains + 0.5) as u8;
        let is_whole = whole > 0 && (grains - f64::from(whole)).abs() < 0.02;
        let is_useful = is_whole && !(quantiser.grains_per_interval as u32).is_multiple_of(whole.into());
        let suggested = if is_useful { whole } else { 0 };
        if std::mem::replace(&mut self.last_frame_grains, suggested) == suggested {
            self.frame_grains = suggested;
        }
    }

    /// Sets the hints of a state that is about to be sent. `earlier(0)` is the one sent before it.
    pub fn judge<'a>(
        &mut self,
        state: &mut State,
        earlier: impl Fn(usize) -> Option<&'a State>,
        quantiser: &Quantiser,
    ) {
        state.flags.frame_grains = self.frame_grains;
        let Some(previous) = earlier(0) else { return };
        let interval_s = (state.numbers.time_us - previous.numbers.time_us).max(1) as f32 * 1e-6;
        let trend = (interval_s / std::mem::replace(&mut self.last_interval_s, interval_s)).min(2.0);
        let may_omit = SEND_RATES_HZ.contains(&quantiser.send_rate_hz) && !state.flags.steady;
        // Poses that jitter about a smooth velocity would imply a wild one.
        let jitter = off_trend(&mut self.last_slip, slip(state, previous, interval_s), trend);
        for part in Part::BOTH {
            let (new, old, hints) =
                (state.numbers.rate[part], previous.numbers.rate[part], &mut self.parts[part]);
            let change = each(|axis| new[axis].wrapping_sub(old[axis]) as f32);
            let surprise = off_trend(&mut hints.last_change, change, trend);
            let mut departure = surprise * RATE_STEP as f32 * interval_s;
            if part == Part::Position {
                departure = departure.max(2.0 * jitter);
            }
            hints.round_rate(surprise, &mut state.flags.roughness[part]);
            let is_smooth = hints.is_smooth(departure / (1 << quantiser.pose_shifts[part]) as f32);
            let is_abrupt = match part {
                Part::Position => (new == [0; 3]) != (old == [0; 3]),
                Part::Rotation => {
                    let turn_steps = largest(each(|axis| new[axis] as f32)) * RATE_STEP as f32 * interval_s;
                    turn_steps > FAST_TURN_RAD * quantiser.unit_quaternion as f32 / 2.0
                }
            };
            state.flags.omits_rate[part] = may_omit && is_smooth && !is_abrupt;
        }
        self.until_trial = self.until_trial.checked_sub(1).unwrap_or(TRIAL_EVERY - 1);
        if self.until_trial == 0
            && let (Some(middle), Some(oldest)) = (earlier(3), earlier(5))
        {
            let trend = Taps([previous, middle, oldest]).trend_to(state.numbers.time_us);
            for part in Part::BOTH.into_iter().filter(|&part| state.flags.omits_rate[part]) {
                self.parts[part].try_curve(part, state, &trend, quantiser);
            }
        }
        for part in Part::BOTH {
            if state.flags.omits_rate[part] {
                (state.flags.curves[part], state.flags.usual_width[part]) =
                    (self.parts[part].curves, self.parts[part].usual_width);
            }
        }
    }
}

impl PartHints {
    /// Takes in how many steps of the pose a state is off its trend. Returns whether the poses can imply its rate.
    fn is_smooth(&mut self, departure: f32) -> bool {
        add_to_average(&mut self.departure, departure);
        self.is_rough = self.departure > if self.is_rough { ROUGH_STEPS / HYSTERESIS } else { ROUGH_STEPS };
        !self.is_rough && departure <= IMPACT_STEPS.max(4.0 * self.departure)
    }

    /// Keeps `2^roughness` near the average surprise.
    fn round_rate(&mut self, surprise: f32, roughness: &mut u8) {
        add_to_average(&mut self.surprise, surprise);
        let step = (1 << *roughness) as f32;
        if self.surprise > step * HYSTERESIS && *roughness < MAX_ROUGHNESS {
            *roughness += 1;
        } else if self.surprise < step / HYSTERESIS {
            *roughness = roughness.saturating_sub(1);
        }
    }

    fn try_curve(&mut self, part: Part, state: &State, trend: &Trend, quantiser: &Quantiser) {
        let (pose, shift) = (state.numbers.pose(part), quantiser.pose_shifts[part]);
        let width = |curves: bool| {
            let predicted = trend.predict(part, state.flags.omitted_component, curves, quantiser);
            let missed = each(|axis| ((pose[axis] << FRACTION_BITS) - predicted[axis]).unsigned_abs());
            // A residual is half a step wider each way than the miss that it covers.
            let half_steps = missed[0].max(missed[1]).max(missed[2]) >> (shift + FRACTION_BITS - 1);
            (u64::BITS - half_steps.leading_zeros()) as f32
        };
        let (line, parabola) = (width(false), width(true));
        // The first few count for more, since many entities are short-lived.
        self.trials = self.trials.saturating_add(1);
        let gain = TRIAL_GAIN.max(1.0 / (f32::from(self.trials) + 1.0));
        self.curve_saving += gain * (line - parabola - self.curve_saving);
        self.curves = self.curve_saving > if self.curves { -TRIAL_LEAD } else { TRIAL_LEAD };
        self.width += gain * (if self.curves { parabola } else { line } - self.width);
        if (self.width - f32::from(self.usual_width)).abs() > WIDTH_SLACK {
            self.usual_width = ((self.width + 0.5) as u8).min(MAX_USUAL_WIDTH);
        }
    }
}

/// How far a change is from `trend` times the last one, which it replaces.
#[inline(always)]
fn off_trend(last: &mut [f32; 3], change: [f32; 3], trend: f32) -> f32 {
    let last = std::mem::replace(last, change);
    largest(each(|axis| change[axis] - last[axis] * trend))
}

fn add_to_average(average: &mut f32, value: f32) {
    *average += GAIN * (value.min(MAX_SURPRISE * average.max(2.0)) - *average);
}

/// How much further an entity has moved than its velocities say, in steps.
fn slip(newer: &State, older: &State, span_s: f32) -> [f32; 3] {
    let (new, old) = (&newer.numbers, &older.numbers);
    each(|axis| {
        let mean =
            (f64::from(new.rate[Part::Position][axis]) + f64::from(old.rate[Part::Position][axis])) / 2.0;
        ((new.position[axis] - old.position[axis]) as f64 - mean * RATE_STEP as f64 * f64::from(span_s))
            as f32
    })
}

fn largest([x, y, z]: [f32; 3]) -> f32 {
    // Positive floats are ordered as their bits are, and integers need no care for NaN.
    f32::from_bits(x.abs().to_bits().max(y.abs().to_bits()).max(z.abs().to_bits()))
}
