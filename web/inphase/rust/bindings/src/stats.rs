//! Statistics, in the shapes of `abi.ts`.

use std::time::Duration;

use inphase::{Client, TrackStats, View};
use serde::Serialize;

use crate::failure::write;

#[derive(Serialize)]
struct ClientStats {
    round_trip_ms: f64,
    jitter_ms: f64,
    clock_uncertainty_ms: f64,
    is_clock_locked: bool,
    clock_resets: u32,
    budget_bytes_per_s: f64,
    bytes_waiting: usize,
    datagrams_sent: u64,
    datagrams_lost: u64,
    datagrams_received: u64,
    bytes_sent: u64,
    bytes_received: u64,
    prediction: PredictionStats,
}

#[derive(Serialize)]
struct PredictionStats {
    lead_ms: f64,
    corrections: u64,
    replayed_steps: u64,
    late_inputs: u64,
    snaps: u64,
}

#[derive(Serialize)]
struct ViewStats {
    view: View,
    delay_ms: f64,
    jitter_ms: f64,
    buffer_depth: usize,
    received_rate_hz: f64,
    is_extrapolating: bool,
    is_stale: bool,
    expected_error_m: f64,
    offset_m: f64,
    snaps: u64,
}

pub(crate) fn of_client(client: &Client) -> Vec<u8> {
    let (stats, prediction) = (client.stats(), client.prediction_stats());
    let (clock, traffic) = (stats.clock, stats.traffic);
    let milliseconds = |span: Duration| span.as_secs_f64() * 1e3;
    write(&ClientStats {
        round_trip_ms: milliseconds(clock.round_trip),
        jitter_ms: milliseconds(clock.jitter),
        clock_uncertainty_ms: milliseconds(clock.uncertainty),
        is_clock_locked: clock.locked,
        clock_resets: clock.resets,
        budget_bytes_per_s: stats.budget_bytes_per_s,
        bytes_waiting: stats.bytes_waiting,
        datagrams_sent: traffic.datagrams_sent,
        datagrams_lost: traffic.datagrams_lost,
        datagrams_received: traffic.datagrams_received,
        bytes_sent: traffic.datagram_bytes_sent + traffic.message_bytes_sent,
        bytes_received: traffic.datagram_bytes_received + traffic.message_bytes_received,
        prediction: PredictionStats {
            lead_ms: milliseconds(prediction.lead),
            corrections: prediction.corrections,
            replayed_steps: prediction.replayed_steps,
            late_inputs: prediction.late_inputs,
            snaps: prediction.snaps,
        },
    })
}

pub(crate) fn of_view(stats: TrackStats) -> Vec<u8> {
    write(&ViewStats {
        view: stats.view,
        delay_ms: stats.delay_s * 1e3,
        jitter_ms: stats.jitter_s * 1e3,
        buffer_depth: stats.buffer_depth,
        received_rate_hz: stats.received_rate_hz,
        is_extrapolating: stats.extrapolating,
        is_stale: stats.stale,
        expected_error_m: stats.expected_error_m,
        offset_m: stats.offset_m,
        snaps: stats.snapped,
    })
}
