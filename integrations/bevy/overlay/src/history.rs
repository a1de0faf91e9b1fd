//! The last half minute of a client's statistics, with its running totals turned into rates.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use bevy_time::prelude::*;
use inphase::Client;
use inphase_bevy::Session;

pub(crate) const SPAN_S: f64 = 30.0;
/// Several packets, so that a rate is not mostly the noise of counting them.
const INTERVAL_S: f64 = 0.25;

#[derive(Resource, Default)]
pub(crate) struct History {
    pub samples: VecDeque<Sample>,
    /// When the sample being gathered began, and the totals then.
    started: Option<(f64, Totals)>,
    deepest_replay: u64,
    replayed_steps: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub time_s: f64,
    pub round_trip_ms: f64,
    pub uncertainty_ms: f64,
    pub down_kb_per_s: f64,
    pub up_kb_per_s: f64,
    pub corrections: f64,
    /// The most steps that one frame ran again.
    pub replay_depth: f64,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    bytes_down: u64,
    bytes_up: u64,
    corrections: u64,
}

impl History {
    fn note_frame(&mut self, time_s: f64, client: &Client) {
        let (stats, prediction) = (client.stats(), client.prediction_stats());
        let replayed_before = std::mem::replace(&mut self.replayed_steps, prediction.replayed_steps);
        self.deepest_replay =
            self.deepest_replay.max(prediction.replayed_steps.saturating_sub(replayed_before));
        let totals = Totals {
            bytes_down: stats.traffic.datagram_bytes_received + stats.traffic.message_bytes_received,
            bytes_up: stats.traffic.datagram_bytes_sent + stats.traffic.message_bytes_sent,
            corrections: prediction.corrections,
        };
        let (started_s, before) = *self.started.get_or_insert((time_s, totals));
        if time_s - started_s < INTERVAL_S {
            return;
        }
        // A new session's totals start again from zero.
        let kb_per_s = |now: u64, before| now.saturating_sub(before) as f64 / 1e3 / (time_s - started_s);
        self.samples.push_back(Sample {
            time_s,
            round_trip_ms: stats.clock.round_trip.as_secs_f64() * 1e3,
            uncertainty_ms: stats.clock.uncertainty.as_secs_f64() * 1e3,
            down_kb_per_s: kb_per_s(totals.bytes_down, before.bytes_down),
            up_kb_per_s: kb_per_s(totals.bytes_up, before.bytes_up),
            corrections: totals.corrections.saturating_sub(before.corrections) as f64,
            replay_depth: std::mem::take(&mut self.deepest_replay) as f64,
        });
        self.samples.retain(|sample| time_s - sample.time_s <= SPAN_S);
        self.started = Some((time_s, totals));
    }
}

pub(crate) fn record(session: If<Res<Session>>, time: Res<Time<Real>>, mut history: ResMut<History>) {
    if let Some(client) = session.client() {
        history.note_frame(time.elapsed_secs_f64(), client);
    }
}
