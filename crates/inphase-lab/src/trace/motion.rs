//! A recorded motion: the rows that an owner publishes, and the true path between them.

use std::path::Path;

use inphase::{Motion, Quat, Vec3};

use super::signals::SignalColumns;
use super::table::{TIME_COLUMN, Table};
use crate::Error;

const POSITION: [&str; 3] = ["x_m", "y_m", "z_m"];
const ROTATION: [&str; 4] = ["qx", "qy", "qz", "qw"];
const VELOCITY: [&str; 3] = ["vx_mps", "vy_mps", "vz_mps"];
const SPIN: [&str; 3] = ["wx_radps", "wy_radps", "wz_radps"];
/// Lets through a quaternion rounded to two decimals, and stops Euler angles in the wrong columns.
const UNIT_TOLERANCE: f64 = 0.04;

/// At least two poses at rising times, with any signals.
#[derive(Clone, Debug)]
pub struct MotionTrace {
    signal_names: Vec<String>,
    rows: Vec<MotionRow>,
    warnings: Vec<String>,
}

/// Warnings are about the file, and not the motion.
impl PartialEq for MotionTrace {
    fn eq(&self, other: &Self) -> bool {
        self.signal_names == other.signal_names && self.rows == other.rows
    }
}

/// One row of a [`MotionTrace`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MotionRow {
    /// The time, from any origin.
    pub t_s: f64,
    /// The pose, with the rates that were recorded.
    pub motion: Motion,
    /// In the order of [`MotionTrace::signal_names`].
    pub signals: Vec<f64>,
}

impl MotionTrace {
    /// Reads a CSV file with the columns `t_s, x_m, y_m, z_m, qx, qy, qz, qw`, and optionally
    /// `vx_mps, vy_mps, vz_mps` and `wx_radps, wy_radps, wz_radps`.
    ///
    /// Any other column of numbers, or of true and false, is a signal, in which an empty cell holds the value above it.
    /// [`warnings`](Self::warnings) names the rest.
    pub fn read(file: impl AsRef<Path>) -> Result<Self, Error> {
        let mut table = Table::open(file.as_ref())?;
        let (position, rotation) = (table.columns(POSITION)?, table.columns(ROTATION)?);
        let (velocity, spin) = (table.optional_columns(VELOCITY)?, table.optional_columns(SPIN)?);
        let taken = [&[TIME_COLUMN][..], &POSITION, &ROTATION, &VELOCITY, &SPIN].concat();
        let mut signals = SignalColumns::besides(&table, &taken);
        let mut rows = Vec::new();
        while let Some(t_s) = table.next_row()? {
            let parts = table.numbers(rotation)?;
            if (parts.iter().map(|part| part * part).sum::<f64>().sqrt() - 1.0).abs() > UNIT_TOLERANCE {
                return Err(table.error(rotation[3], "qx, qy, qz and qw are not a unit quaternion"));
            }
            let mut vector = |columns| table.numbers(columns).map(Vec3::from);
            let mut motion = Motion::new(vector(position)?, Quat::from(parts).normalize());
            motion.velocity = velocity.map(&mut vector).transpose()?;
            motion.spin = spin.map(&mut vector).transpose()?;
            signals.read_row(&mut table);
            rows.push(MotionRow { t_s, motion, signals: Vec::new() });
        }
        let (signals, warnings) = signals.finish(&table)?;
        let vectors = [Some(position), velocity, spin].into_iter().flatten().flatten();
        table.finish(vectors.chain(rotation).chain(signals.iter().map(|signal| signal.column)))?;
        if rows.len() < 2 {
            return Err(table.file_error("a motion needs two rows"));
        }
        for (index, row) in rows.iter_mut().enumerate() {
            row.signals = signals.iter().map(|signal| signal.value_at(index)).collect();
        }
        let signal_names = signals.iter().map(|signal| table.names[signal.column].clone()).collect();
        Ok(Self { signal_names, rows, warnings })
    }

    /// One sentence for each column of the file that was left out.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Records a function of time, called in order from zero to `seconds`, `rate_hz` times a second.
    pub fn record(seconds: f64, rate_hz: u32, mut motion_at: impl FnMut(f64) -> Motion) -> Self {
        let rate_hz = f64::from(rate_hz.max(1));
        let times_s =
            (0..=((seconds * rate_hz).ceil() as u32).max(1)).map(|index| f64::from(index) / rate_hz);
        let rows = times_s.map(|t_s| MotionRow { t_s, motion: motion_at(t_s), signals: Vec::new() });
        Self { signal_names: Vec::new(), rows: rows.collect(), warnings: Vec::new() }
    }

    /// Adds a signal, as a function of time.
    #[must_use]
    pub fn with_signal(mut self, name: impl Into<String>, value_at: impl Fn(f64) -> f64) -> Self {
        self.signal_names.push(name.into());
        self.rows.iter_mut().for_each(|row| row.signals.push(value_at(row.t_s)));
        self
    }

    /// The names of the signals; in lower case if they came from a file.
    pub fn signal_names(&self) -> &[String] {
        &self.signal_names
    }

    /// Every row, in order of time.
    pub fn rows(&self) -> &[MotionRow] {
        &self.rows
    }

    /// The time of the first row.
    pub fn start_s(&self) -> f64 {
        self.rows[0].t_s
    }

    /// The time of the last row.
    pub fn end_s(&self) -> f64 {
        self.rows[self.rows.len() - 1].t_s
    }

    /// The true position: a cubic through the rows. It ignores recorded velocities, which may be noisy.
    pub fn position_at(&self, t_s: f64) -> Vec3 {
        let (index, s) = self.segment_at(t_s);
        let (from, to) = (&self.rows[index], &self.rows[index + 1]);
        let bulge = (self.slope(index) * (1.0 - s) - self.slope(index + 1) * s) * (s * (1.0 - s));
        from.motion.position.lerp(to.motion.position, (3.0 - 2.0 * s) * s * s) + bulge * (to.t_s - from.t_s)
    }

    /// The true attitude, turning evenly from row to row.
    pub fn rotation_at(&self, t_s: f64) -> Quat {
        let (index, fraction) = self.segment_at(t_s);
        let (from, to) = (self.rows[index].motion.rotation, self.rows[index + 1].motion.rotation);
        from.turned_by(from.turn_to(to) * fraction)
    }

    /// The direction of travel, or zero at rest.
    pub(crate) fn direction_at(&self, t_s: f64) -> Vec3 {
        self.chord_slope(self.segment_at(t_s).0).normalize_or_zero()
    }

    /// The row that starts the segment holding this time, and how far through it the time is.
    fn segment_at(&self, t_s: f64) -> (usize, f64) {
        let index = self.rows.partition_point(|row| row.t_s <= t_s).clamp(1, self.rows.len() - 1) - 1;
        (index, ((t_s - self.rows[index].t_s) / self.span_s(index)).clamp(0.0, 1.0))
    }

    /// The slope at a row of the parabola through it and its neighbours.
    fn slope(&self, index: usize) -> Vec3 {
        let (before, after) = (index.saturating_sub(1), index.min(self.rows.len() - 2));
        let weight = self.span_s(before) / (self.span_s(before) + self.span_s(after));
        self.chord_slope(before).lerp(self.chord_slope(after), weight)
    }

    fn chord_slope(&self, index: usize) -> Vec3 {
        (self.rows[index + 1].motion.position - self.rows[index].motion.position) / self.span_s(index)
    }

    fn span_s(&self, index: usize) -> f64 {
        self.rows[index + 1].t_s - self.rows[index].t_s
    }
}
