//! What packets prove about the offset between two clocks, and the line that best fits the proofs.
//!
//! No packet arrives before it is sent. So one going out puts a ceiling on the offset, one coming
//! back puts a floor under it, and the least delayed packet in each direction says the most.
//! Times and offsets here are seconds from an origin that the caller chooses.

/// How far apart two crystals typically run. A fit needs evidence to claim more.
const TYPICAL_DRIFT: f64 = 100e-6;
/// Two clocks that are each 100 ppm off, with room for heat and age.
pub(super) const MAX_DRIFT: f64 = 300e-6;
/// Even undelayed packets wander as routes change. Until that is measured, it is taken to be about this share of
/// the round trip...
const WANDER_SHARE: f64 = 0.1;
/// ...between the noise of a timestamp and a satellite's change of path.
const WANDER_RANGE_S: (f64, f64) = (50e-6, 3e-3);
/// The share of that guess's square which is left after each further period.
const GUESS_KEPT: f64 = 0.3;
/// Routes wander slowly, so periods share their errors and prove less than their scatter suggests.
const SCATTER_FACTOR: f64 = 2.0;

/// The range in which the offset lay at about one time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub at_s: f64,
    pub floor_s: f64,
    pub ceiling_s: f64,
}

impl Bounds {
    /// The round trip of the two packets that set these bounds.
    pub fn width_s(&self) -> f64 {
        self.ceiling_s - self.floor_s
    }

    /// The offset if both directions are equally slow.
    pub fn middle_s(&self) -> f64 {
        (self.floor_s + self.ceiling_s) / 2.0
    }

    /// The same bounds at another time, had the clocks drifted at this rate.
    pub fn carried_to(&self, at_s: f64, drift: f64) -> Self {
        let moved_s = drift * (at_s - self.at_s);
        Self { at_s, floor_s: self.floor_s + moved_s, ceiling_s: self.ceiling_s + moved_s }
    }

    /// The range that both allow.
    pub fn narrowed_by(&self, other: &Self, drift: f64) -> Self {
        let own = self.carried_to(other.at_s, drift);
        Self {
            at_s: other.at_s,
            floor_s: own.floor_s.max(other.floor_s),
            ceiling_s: own.ceiling_s.min(other.ceiling_s),
        }
    }
}

/// The offset and drift that best explain a run of bounds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    /// The offset at the time of `tightest`.
    offset_s: f64,
    pub drift: f64,
    /// The least delay seen in each direction, carried to the newest time.
    pub tightest: Bounds,
}

impl Fit {
    /// What one range alone suggests.
    pub fn of_one(bounds: Bounds, drift: f64) -> Self {
        Self { offset_s: bounds.middle_s(), drift, tightest: bounds }
    }

    /// Ridge regression through the middles, pulled towards `expected_drift`. A middle is wrong by at most the
    /// queueing that widened its range, so wide ranges count for little and a rise in latency moves nothing.
    pub fn of(history: &[Bounds], expected_drift: f64) -> Option<Self> {
        let narrowest_s = history.iter().map(Bounds::width_s).reduce(f64::min)?;
        let guess_s = (narrowest_s * WANDER_SHARE).clamp(WANDER_RANGE_S.0, WANDER_RANGE_S.1);
        let spare = history.len() as f64 - 2.0;
        let wander_s = if spare > 0.0 {
            let scatter = Moments::of(history, guess_s - narrowest_s).scatter() * (spare + 2.0) / spare;
            let guessed = guess_s * guess_s * libm::pow(GUESS_KEPT, spare);
            (SCATTER_FACTOR * SCATTER_FACTOR * scatter + guessed).sqrt().max(WANDER_RANGE_S.0).min(guess_s)
        } else {
            guess_s
        };
        let Moments { mean_at_s, mean_offset_s, spread, trend, .. } =
            Moments::of(history, wander_s - narrowest_s);
        let ridge = 1.0 / (TYPICAL_DRIFT * TYPICAL_DRIFT);
        let drift = ((trend + ridge * expected_drift) / (spread + ridge)).clamp(-MAX_DRIFT, MAX_DRIFT);
        let tightest = history.iter().copied().reduce(|all, next| all.narrowed_by(&next, drift))?;
        Some(Self { offset_s: mean_offset_s + drift * (tightest.at_s - mean_at_s), drift, tightest })
    }

    pub fn offset_at(&self, at_s: f64) -> f64 {
        self.offset_s + self.drift * (at_s - self.tightest.at_s)
    }
}

/// The weighted sums that a line through the middles is made from.
struct Moments {
    weight: f64,
    mean_at_s: f64,
    mean_offset_s: f64,
    /// The sums of the products of departures from those means: time by time, time by offset, offset by offset.
    spread: f64,
    trend: f64,
    variation: f64,
}

impl Moments {
    /// Each middle is taken to be wrong by the width of its range plus `beyond_width_s`.
    fn of(history: &[Bounds], beyond_width_s: f64) -> Self {
        let sum = |value: &dyn Fn(&Bounds) -> f64| -> f64 {
            let error_s = |bounds: &Bounds| (bounds.width_s() + beyond_width_s).max(WANDER_RANGE_S.0);
            history.iter().map(|bounds| value(bounds) / (error_s(bounds) * error_s(bounds))).sum()
        };
        let weight = sum(&|_| 1.0);
        let (mean_at_s, mean_offset_s) = (sum(&|b| b.at_s) / weight, sum(&Bounds::middle_s) / weight);
        let (late_s, high_s) = (|b: &Bounds| b.at_s - mean_at_s, |b: &Bounds| b.middle_s() - mean_offset_s);
        Self {
            weight,
            mean_at_s,
            mean_offset_s,
            spread: sum(&|b| late_s(b) * late_s(b)),
            trend: sum(&|b| late_s(b) * high_s(b)),
            variation: sum(&|b| high_s(b) * high_s(b)),
        }
    }

    /// The mean square of the middles' distances from the best line.
    fn scatter(&self) -> f64 {
        (self.variation - self.trend * self.trend / self.spread).max(0.0) / self.weight
    }
}
