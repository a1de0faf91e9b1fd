//! Chooses how roughly an entity's rates are rounded for viewers that interpolate.
//!
//! A rate that jumps about between states is not worth many digits: what it does next hides the rounding. So its
//! step follows how far it departs from its own trend, and a smooth mover keeps the finest.

use super::quantiser::Quantiser;
use super::state::{MAX_ROUGHNESS, State, each};

/// The average forgets in about ten states.
const GAIN: f32 = 0.1;
/// One state counts for at most this many times the average, so that a single collision changes little.
const MAX_SURPRISE: f32 = 8.0;
/// A step is kept while the average is within this factor of it, since each change has to be sent.
const HYSTERESIS: f32 = 1.8;
/// With a tolerance, a step may be this many times a rate's change in an interval, or the step of the rounded pose.
/// Interpolation then errs by about a third of the pose's own rounding.
const TOLERATED: f32 = 3.0;

/// For velocity and for spin.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Roughness([Rate; 2]);

#[derive(Clone, Copy, Debug, Default)]
struct Rate {
    last: [f32; 3],
    last_change: [f32; 3],
    /// In the finest coarse steps.
    average: f32,
}

impl Roughness {
    /// Takes in each state that is due, sent or not, and sets its roughness.
    pub fn judge(&mut self, state: &mut State, quantiser: &Quantiser) {
        for (index, rate) in [state.numbers.velocity, state.numbers.spin].into_iter().enumerate() {
            let per_step = 1.0 / (1 << quantiser.rate_shift) as f32;
            let rate = each(|axis| rate[axis] as f32 * per_step);
            let wanted = self.0[index].observe(rate, quantiser.pose_shifts[index]);
            let roughness = &mut state.roughness[index];
            let step = (1 << *roughness) as f32;
            if wanted > step * HYSTERESIS && *roughness < MAX_ROUGHNESS {
                *roughness += 1;
            } else if wanted < step / HYSTERESIS {
                *roughness = roughness.saturating_sub(1);
            }
        }
    }
}

impl Rate {
    fn observe(&mut self, rate: [f32; 3], pose_shift: u32) -> f32 {
        let change = difference(rate, std::mem::replace(&mut self.last, rate));
        let off_trend = largest(difference(change, std::mem::replace(&mut self.last_change, change)));
        // A tolerance lets a rate be rougher still, unless it is so steady that states can be withheld.
        let tolerated = match pose_shift {
            0 => 0.0,
            _ => TOLERATED * largest(change).min((1 << pose_shift) as f32),
        };
        let surprise = off_trend.min(MAX_SURPRISE * self.average.max(0.5)).max(tolerated);
        self.average += GAIN * (surprise - self.average);
        self.average
    }
}

fn difference(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    each(|axis| a[axis] - b[axis])
}

fn largest([x, y, z]: [f32; 3]) -> f32 {
    // Positive floats are ordered as their bits are, and integers need no care for NaN.
    f32::from_bits(x.abs().to_bits().max(y.abs().to_bits()).max(z.abs().to_bits()))
}
