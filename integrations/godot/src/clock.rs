//! The instant that each physics tick stands for.
//!
//! Godot runs its ticks in bursts, at the start of each frame. Stamped with the time at which they ran, even steps
//! would look uneven: by 4 m at 250 m/s. So ticks are counted off at their nominal length, and the count is only
//! kept near the wall clock.

use inphase::LocalTime;

/// Long enough to hold the last tick of several frames, which is the one that is on time.
const WINDOW_TICKS: u32 = 30;
/// Godot's own jitter fix moves ticks by up to this many, which is no drift.
const DEAD_BAND_TICKS: f64 = 0.5;
/// Viewers see speeds change by this fraction while the count is brought back.
const MAX_SLEW: f64 = 0.005;
/// The count is never further than this many ticks in the future.
const MAX_EARLY_TICKS: f64 = 2.0;

/// What Godot says of the frame that a tick is in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub number: u64,
    pub tick_s: f64,
    /// How far the frame's start is past its last tick, in ticks.
    pub fraction: f64,
    /// Godot drops the ticks that are due beyond this many.
    pub max_ticks: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TickClock {
    time: LocalTime,
    frame: Option<u64>,
    slew: f64,
    window_ticks: u32,
    least_late_ticks: f64,
}

impl TickClock {
    pub fn new(now: LocalTime) -> Self {
        Self { time: now, frame: None, slew: 0.0, window_ticks: 0, least_late_ticks: f64::INFINITY }
    }

    /// The instant of the latest tick.
    pub fn time(&self) -> LocalTime {
        self.time
    }

    /// Starts a tick that is being run at `now`.
    pub fn advance(&mut self, now: LocalTime, frame: Frame) {
        let mut ticks = 1.0 + self.slew;
        let due_ticks = now.secs_since(self.time) / frame.tick_s - frame.fraction;
        if self.frame.replace(frame.number) != Some(frame.number) {
            let dropped_ticks = (due_ticks - f64::from(frame.max_ticks)).round();
            ticks += dropped_ticks.max(0.0);
        }
        // Time must still pass, or the tick's pose would have no instant of its own.
        ticks = ticks.min(due_ticks + MAX_EARLY_TICKS).max(0.01);
        self.time = self.time.plus_secs(ticks * frame.tick_s);
        self.steer(due_ticks - ticks);
    }

    fn steer(&mut self, late_ticks: f64) {
        self.least_late_ticks = self.least_late_ticks.min(late_ticks);
        self.window_ticks += 1;
        if self.window_ticks == WINDOW_TICKS {
            let late = self.least_late_ticks;
            let excess = late - late.clamp(-DEAD_BAND_TICKS, DEAD_BAND_TICKS);
            self.slew = (excess / f64::from(WINDOW_TICKS)).clamp(-MAX_SLEW, MAX_SLEW);
            self.window_ticks = 0;
            self.least_late_ticks = f64::INFINITY;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TICK_S: f64 = 1.0 / 60.0;

    /// Runs frames of these lengths as Godot does, on a clock that is `rate` times the wall's. Returns each tick's
    /// length, and how far the last is behind the wall.
    fn run(frames_s: impl IntoIterator<Item = f64>, rate: f64) -> (Vec<f64>, f64) {
        let (mut now, mut owed_ticks, mut lengths) = (LocalTime::ZERO, 0.0, Vec::new());
        let mut clock = TickClock::new(now);
        for (number, frame_s) in (0..).zip(frames_s) {
            now = now.plus_secs(frame_s);
            owed_ticks += frame_s * rate / TICK_S;
            let frame = Frame { number, tick_s: TICK_S, fraction: owed_ticks.fract(), max_ticks: 8 };
            for _ in 0..(owed_ticks as u32).min(frame.max_ticks) {
                let before = clock.time();
                clock.advance(now, frame);
                lengths.push(clock.time().secs_since(before));
            }
            owed_ticks = frame.fraction;
        }
        (lengths, now.secs_since(clock.time()))
    }

    proptest! {
        #[test]
        fn ticks_are_even_however_uneven_the_frames(frames_s in prop::collection::vec(0.001..0.11, 1..300)) {
            let (lengths, behind_s) = run(frames_s, 1.0);
            prop_assert!(lengths.iter().all(|length| (length - TICK_S).abs() < 1e-8));
            prop_assert!((-1e-6..=TICK_S + 1e-6).contains(&behind_s));
        }

        #[test]
        fn the_ticks_that_a_long_frame_drops_are_skipped_at_once(long_s in 0.16..100.0) {
            let (lengths, behind_s) = run([0.02, 0.02, long_s], 1.0);
            prop_assert_eq!(lengths.iter().filter(|&length| (length - TICK_S).abs() > 1e-8).count(), 1);
            prop_assert!((-1e-6..=TICK_S + 1e-6).contains(&behind_s));
        }
    }

    #[test]
    fn a_drifting_engine_is_followed_with_no_jump() {
        for rate in [0.998, 1.002] {
            let (lengths, behind_s) = run(vec![0.007; 50_000], rate);
            assert!(lengths.iter().all(|length| (length / TICK_S - 1.0).abs() <= MAX_SLEW + 1e-6));
            assert!(behind_s.abs() < 2.0 * TICK_S, "{behind_s}");
        }
    }
}
