//! One unbroken mapping from local to shared time, from the first sample until a clock steps.
//!
//! The best guess at the offset moves with every route change. The mapping follows it only at a
//! crawl, because a constant error cancels between two pilots and a changing one is seen as a surge.

use super::bounds::{Bounds, Fit, MAX_DRIFT};
use super::{LocalTime, SharedTime};

/// Samples are merged over this long, enough for a few to have met no queue. The first period locks.
const PERIOD_S: f64 = 1.0;
/// Three minutes tell drift from route changes, and are short beside a crystal's warming up.
const KEPT_PERIODS: usize = 180;
/// A period in which a clock stepped looks like an excellent one. The newest periods wait outside
/// the fit until a step in them would have been found.
const HELD_PERIODS: usize = 2;
/// 1.5 cm/s at 250 m/s.
const STEADY_SLEW: f64 = 60e-6;
/// Extra slew just after locking, when the guess improves fastest: 3 ms in all.
const SETTLING_SLEW: f64 = 1e-3;
const SETTLING_S: f64 = 3.0;
/// Small errors are worked off over this long, so that the noise in the fit is not followed.
const STEERING_S: f64 = 4.0;
/// The slew for a mapping that packets have proved wrong, as after joining through a one-way queue.
const URGENT_SLEW: f64 = 0.05;
/// Beyond this, urgent slewing would take over five seconds, and one jump is kinder.
const MAX_SLEWED_ERROR_S: f64 = 0.25;
/// Bounds may be broken by this much through coarse timestamps and misjudged drift.
const TOLERANCE_S: f64 = 3e-3;
/// On a long path a step breaks no bound. Routes do not trade this much between directions.
const EVIDENT_STEP_S: f64 = 0.04;
/// A step must show in this many samples, which no late or corrupt packet does...
const STEP_SAMPLES: u32 = 3;
/// ...for this long if it breaks a bound...
const PROVED_STEP_S: f64 = 0.15;
/// ...and for this long if it does not, since a queue may drain one way while another fills.
const SUSPECTED_STEP_S: f64 = 1.0;

/// The four timestamps of a packet each way.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exchange {
    pub sent: LocalTime,
    pub received_there: SharedTime,
    pub sent_there: SharedTime,
    pub arrived: LocalTime,
}

impl Exchange {
    pub fn round_trip_s(&self) -> f64 {
        self.arrived.secs_since(self.sent) - self.sent_there.secs_since(self.received_there)
    }
}

/// The mapping no longer holds, and a new one must start.
pub(super) struct Stepped;

/// Samples merged since some time.
#[derive(Clone, Copy, Debug)]
struct Run {
    since_s: f64,
    samples: u32,
    bounds: Bounds,
}

impl Run {
    fn extended(run: Option<Self>, sample: Bounds, drift: f64) -> Self {
        run.map_or(Self { since_s: sample.at_s, samples: 1, bounds: sample }, |run| Self {
            since_s: run.since_s,
            samples: run.samples.saturating_add(1),
            bounds: run.bounds.narrowed_by(&sample, drift),
        })
    }

    fn length_s(&self) -> f64 {
        (self.bounds.at_s - self.since_s).abs()
    }
}

/// The offset in use: a line, plus a correction spread evenly over a span.
#[derive(Clone, Copy, Debug, Default)]
struct Course {
    from_s: f64,
    offset_s: f64,
    drift: f64,
    slew: f64,
    slew_span_s: f64,
}

impl Course {
    fn offset_at(&self, at_s: f64) -> f64 {
        let elapsed_s = at_s - self.from_s;
        self.offset_s + self.drift * elapsed_s + self.slew * elapsed_s.clamp(0.0, self.slew_span_s)
    }
}

/// What an outside source adds to the samples, which cannot show how unequal a link's two directions are.
#[derive(Clone, Copy, Debug, Default)]
struct Calibration {
    /// The true offset at the first sample, for as long as the fit reaches back to then.
    first_offset_s: Option<f64>,
    /// How far the true offset lies above the middle of the bounds.
    bias_s: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Estimate {
    /// Seconds are counted from here, which keeps nanoseconds exact whatever the clocks read.
    origin: (LocalTime, SharedTime),
    /// What was measured before the last step, which changed no crystal.
    expected_drift: f64,
    period: Option<Run>,
    history: Vec<Bounds>,
    fit: Fit,
    calibration: Calibration,
    course: Course,
    suspected_step: Option<Run>,
    urgent_until_s: f64,
}

impl Estimate {
    pub fn starting_with(exchange: &Exchange) -> Self {
        Self::new(exchange, 0.0, Calibration::default())
    }

    /// `arrived` is the true shared time at which the exchange ended.
    pub fn calibrated(exchange: &Exchange, arrived: SharedTime) -> Self {
        let first_offset_s = Some(arrived.secs_since(exchange.sent_there));
        Self::new(exchange, 0.0, Calibration { first_offset_s, bias_s: 0.0 })
    }

    /// Its successor after a step, which changed neither the crystals nor the route.
    pub fn restarted_with(&self, exchange: &Exchange) -> Self {
        Self::new(exchange, self.fit.drift, Calibration { first_offset_s: None, ..self.calibration })
    }

    fn new(exchange: &Exchange, drift: f64, calibration: Calibration) -> Self {
        let first = Bounds { at_s: 0.0, floor_s: 0.0, ceiling_s: exchange.round_trip_s() };
        let mut estimate = Self {
            origin: (exchange.arrived, exchange.sent_there),
            expected_drift: drift,
            period: Some(Run::extended(None, first, drift)),
            history: Vec::new(),
            fit: Fit::of_one(first, drift),
            calibration,
            course: Course::default(),
            suspected_step: None,
            urgent_until_s: 0.0,
        };
        estimate.course.offset_s = estimate.best_offset_at(0.0);
        estimate
    }

    pub fn shared_time(&self, local: LocalTime) -> SharedTime {
        let elapsed = local.as_nanos().saturating_sub(self.origin.0.as_nanos());
        SharedTime::from_nanos(self.origin.1.as_nanos().saturating_add(elapsed))
            .plus_secs(self.course.offset_at(local.secs_since(self.origin.0)))
    }

    pub fn is_locked(&self) -> bool {
        !self.history.is_empty()
    }

    pub fn drift(&self) -> f64 {
        self.fit.drift
    }

    /// The furthest that the true offset can be from the one in use.
    pub fn uncertainty_s(&self) -> f64 {
        let Bounds { at_s, floor_s, ceiling_s } = self.fit.tightest;
        let offset_s = self.course.offset_at(at_s);
        (ceiling_s - offset_s).abs().max((offset_s - floor_s).abs())
    }

    pub fn record(&mut self, exchange: &Exchange) -> Result<(), Stepped> {
        let sample = self.bounds_of(exchange);
        self.watch_for_step(sample)?;
        if self.contradicts(&sample) {
            return Ok(());
        }
        let period = Run::extended(self.period.take(), sample, self.fit.drift);
        if !self.is_locked() {
            self.fit = Fit::of_one(period.bounds, self.expected_drift);
            self.course.offset_s = self.best_offset_at(period.bounds.at_s);
        }
        if period.length_s() < PERIOD_S {
            self.period = Some(period);
            return Ok(());
        }
        self.refit_with(period.bounds);
        self.steer(sample.at_s)
    }

    fn bounds_of(&self, exchange: &Exchange) -> Bounds {
        let at_s = exchange.arrived.secs_since(self.origin.0);
        let floor_s = exchange.sent_there.secs_since(self.origin.1) - at_s;
        // The outward packet may be seconds old, and the clocks have drifted since.
        let drifted_s = self.fit.drift * exchange.arrived.secs_since(exchange.sent);
        Bounds { at_s, floor_s, ceiling_s: floor_s + exchange.round_trip_s() + drifted_s }
    }

    fn watch_for_step(&mut self, sample: Bounds) -> Result<(), Stepped> {
        let drift = self.fit.drift;
        let agrees = |run: &Run| run.bounds.narrowed_by(&sample, drift).width_s() > -TOLERANCE_S;
        let run = Run::extended(self.suspected_step.take().filter(agrees), sample, drift);
        if self.looks_stepped(&run.bounds) {
            let needed_s = if self.contradicts(&run.bounds) { PROVED_STEP_S } else { SUSPECTED_STEP_S };
            if run.length_s() >= needed_s && run.samples >= STEP_SAMPLES {
                return Err(Stepped);
            }
            self.suspected_step = Some(run);
        }
        Ok(())
    }

    /// The tightest bounds known, carried to a time, and how far they may have strayed by then.
    fn known_at(&self, at_s: f64) -> (Bounds, f64) {
        let slack_s = TOLERANCE_S + MAX_DRIFT * (at_s - self.fit.tightest.at_s).abs();
        (self.fit.tightest.carried_to(at_s, self.fit.drift), slack_s)
    }

    fn contradicts(&self, recent: &Bounds) -> bool {
        let (known, slack_s) = self.known_at(recent.at_s);
        recent.floor_s > known.ceiling_s + slack_s || recent.ceiling_s < known.floor_s - slack_s
    }

    /// A step moves floor and ceiling the same way. A change of latency moves them apart or together.
    fn looks_stepped(&self, recent: &Bounds) -> bool {
        let (known, slack_s) = self.known_at(recent.at_s);
        let moved_s = (recent.middle_s() - known.middle_s()).abs();
        let moved_alike = (recent.width_s() - known.width_s()).abs() < moved_s / 2.0;
        self.contradicts(recent) || (moved_alike && moved_s > EVIDENT_STEP_S + slack_s)
    }

    fn refit_with(&mut self, period: Bounds) {
        if self.history.len() == KEPT_PERIODS {
            self.history.remove(0);
            self.calibration.first_offset_s = None;
        }
        self.history.push(period);
        let count = self.history.len();
        let trusted = count.saturating_sub(HELD_PERIODS).max(count.min(HELD_PERIODS));
        self.fit = Fit::of(&self.history[..trusted], self.expected_drift).unwrap_or(self.fit);
    }

    /// The fit, moved by the calibration. One that puts it outside the bounds is dropped.
    fn best_offset_at(&mut self, at_s: f64) -> f64 {
        if let Some(first_offset_s) = self.calibration.first_offset_s {
            self.calibration.bias_s = first_offset_s - self.fit.offset_at(0.0);
        }
        if self.calibration.bias_s.abs() > self.fit.tightest.width_s() / 2.0 + TOLERANCE_S {
            self.calibration = Calibration::default();
        }
        self.fit.offset_at(at_s) + self.calibration.bias_s
    }

    /// Bends the course towards the fit, without a jump.
    fn steer(&mut self, now_s: f64) -> Result<(), Stepped> {
        if now_s < self.urgent_until_s {
            return Ok(());
        }
        let offset_s = self.course.offset_at(now_s);
        let error_s = self.best_offset_at(now_s) - offset_s;
        let allowed = self.fit.tightest.carried_to(now_s, self.fit.drift);
        let proved_wrong =
            offset_s < allowed.floor_s - TOLERANCE_S || offset_s > allowed.ceiling_s + TOLERANCE_S;
        let (slew, slew_span_s) = if proved_wrong {
            if error_s.abs() > MAX_SLEWED_ERROR_S {
                return Err(Stepped);
            }
            let span_s = (error_s.abs() / URGENT_SLEW).max(PERIOD_S);
            self.urgent_until_s = now_s + span_s;
            (error_s / span_s, span_s)
        } else {
            let limit = STEADY_SLEW + SETTLING_SLEW * libm::exp((PERIOD_S - now_s.abs()) / SETTLING_S);
            ((error_s / STEERING_S).clamp(-limit, limit), STEERING_S)
        };
        self.course = Course { from_s: now_s, offset_s, drift: self.fit.drift, slew, slew_span_s };
        Ok(())
    }
}
