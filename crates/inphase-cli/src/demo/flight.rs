//! The motion that the demo flies, and a pilot who flies it.

use std::path::Path;

use anyhow::{Context, ensure};
use inphase::{EntityId, Kind, Motion, Schema, Signal, View};
use inphase_lab::{MotionRow, MotionTrace, percentile};
use inphase_quic::QuicClient;

use super::{Frame, MIN_SECONDS, aircraft, stage};
use crate::lab::read_motion;

const KIND: &str = "aircraft";
/// Finer than any recording, so that resampling adds no error worth reporting.
const TRUTH_RATE_HZ: u32 = 240;
/// Recordings give times to the microsecond, so a row may be this much after the frame that it belongs to.
const ROUNDING_S: f64 = 1e-6;

pub struct Flight {
    recording: MotionTrace,
    /// The part that is flown, with time counted from its start. Views are scored against it.
    pub truth: MotionTrace,
}

impl Flight {
    pub fn load(file: Option<&Path>, seconds: f64) -> anyhow::Result<Self> {
        let recording = file.map_or_else(|| Ok(aircraft::fly(seconds + 1.0)), read_motion)?;
        let (start_s, length_s) = (recording.start_s(), recording.end_s() - recording.start_s());
        ensure!(
            length_s >= MIN_SECONDS,
            "the motion lasts {length_s} s; the demo needs {MIN_SECONDS} s or more"
        );
        let truth = MotionTrace::record(seconds.min(length_s), TRUTH_RATE_HZ, |t_s| {
            Motion::new(recording.position_at(start_s + t_s), recording.rotation_at(start_s + t_s))
        });
        Ok(Self { recording, truth })
    }

    pub fn seconds(&self) -> f64 {
        self.truth.end_s()
    }

    pub fn median_speed_mps(&self) -> f64 {
        let steps = self.truth.rows().windows(2);
        let steps_m = steps.map(|pair| pair[0].motion.position.distance(pair[1].motion.position));
        percentile(steps_m, 50.0).unwrap_or_default() * f64::from(TRUTH_RATE_HZ)
    }

    /// The schema of a peer that shows aircraft in this view.
    pub fn schema(&self, view: View) -> Schema {
        let kind = Kind::new(KIND).with_view(view).always_relevant();
        let signals = self.recording.signal_names().iter().map(Signal::float);
        Schema::new("inphase-demo").with_kind(signals.fold(kind, Kind::with_signal))
    }
}

/// A client that owns an aircraft, and publishes each row of the recording as its time comes.
pub struct Pilot<'a> {
    pub client: QuicClient,
    /// `None` until the client has joined.
    pub aircraft: Option<EntityId>,
    recording: &'a MotionTrace,
    unflown: &'a [MotionRow],
    behind_s: f64,
}

impl<'a> Pilot<'a> {
    pub fn new(client: QuicClient, flight: &'a Flight, behind_s: f64) -> Self {
        Self {
            client,
            aircraft: None,
            recording: &flight.recording,
            unflown: flight.recording.rows(),
            behind_s,
        }
    }

    pub fn fly(&mut self, frame: Frame) -> anyhow::Result<()> {
        stage::update(&mut self.client, frame)?;
        let shift_s = self.behind_s - self.recording.start_s();
        let due;
        (due, self.unflown) = self
            .unflown
            .split_at(self.unflown.partition_point(|row| row.t_s + shift_s <= frame.t_s + ROUNDING_S));
        for row in due {
            self.publish(row, Frame { t_s: row.t_s + shift_s, ..frame })
                .with_context(|| format!("the row at t_s = {} was refused", row.t_s))?;
        }
        self.client.flush();
        Ok(())
    }

    fn publish(&mut self, row: &MotionRow, at: Frame) -> Result<(), inphase::Error> {
        if !self.client.is_joined() {
            return Ok(());
        }
        let aircraft = match self.aircraft {
            Some(aircraft) => aircraft,
            None => *self.aircraft.insert(self.client.spawn(KIND, row.motion, &[])?),
        };
        for (name, value) in self.recording.signal_names().iter().zip(&row.signals) {
            self.client.set_signal(aircraft, name, *value)?;
        }
        self.client.publish_at(aircraft, at.now(), row.motion)
    }
}
