//! The state of a connection, from either end.

use inphase::{Client, ConnectionStats, Traffic};

/// Totals for one connection, without the transport's own overhead.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct InphaseTraffic {
    pub datagrams_sent: u64,
    /// Those sent that were not acknowledged in time.
    pub datagrams_lost: u64,
    pub datagrams_received: u64,
    pub datagram_bytes_sent: u64,
    pub datagram_bytes_received: u64,
    pub message_bytes_sent: u64,
    pub message_bytes_received: u64,
    pub states_sent: u64,
    pub states_received: u64,
    /// Zero. Room for later versions.
    pub reserved: [u64; 8],
}

/// A client's connection, clock and prediction. Counts are since it joined.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseClientStats {
    /// The median of recent round trips.
    pub round_trip_s: f64,
    /// How far they stray either way.
    pub jitter_s: f64,
    /// The most that shared time can be wrong by.
    pub clock_uncertainty_s: f64,
    /// How much faster the server's clock runs, in parts per million.
    pub clock_drift_ppm: f64,
    /// How often shared time has started afresh because a clock stepped.
    pub clock_resets: u32,
    /// Whether shared time has stopped jumping.
    pub clock_locked: bool,
    /// Packets and bytes.
    pub traffic: InphaseTraffic,
    /// The last tick that models were stepped to.
    pub tick: i64,
    /// How long before the server runs a tick this client may start it.
    pub lead_s: f64,
    /// Replays caused by a wrong prediction.
    pub corrections: u64,
    /// Steps that were run again.
    pub replayed_steps: u64,
    /// Inputs that reached the server after their tick.
    pub late_inputs: u64,
    /// Times that a predicted entity jumped.
    pub snaps: u64,
}

/// One client's connection, as the server sees it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseConnectionStats {
    /// A smoothed round trip.
    pub round_trip_s: f64,
    /// What the client may be sent now.
    pub budget_bytes_per_s: f64,
    /// How many entities it sees.
    pub entities_seen: u64,
    /// Packets and bytes.
    pub traffic: InphaseTraffic,
}

impl From<Traffic> for InphaseTraffic {
    fn from(from: Traffic) -> Self {
        Self {
            datagrams_sent: from.datagrams_sent,
            datagrams_lost: from.datagrams_lost,
            datagrams_received: from.datagrams_received,
            datagram_bytes_sent: from.datagram_bytes_sent,
            datagram_bytes_received: from.datagram_bytes_received,
            message_bytes_sent: from.message_bytes_sent,
            message_bytes_received: from.message_bytes_received,
            states_sent: from.states_sent,
            states_received: from.states_received,
            reserved: [0; 8],
        }
    }
}

impl InphaseClientStats {
    pub(crate) fn of(client: &Client) -> Self {
        let (link, prediction) = (client.stats(), client.prediction_stats());
        Self {
            round_trip_s: link.clock.round_trip.as_secs_f64(),
            jitter_s: link.clock.jitter.as_secs_f64(),
            clock_uncertainty_s: link.clock.uncertainty.as_secs_f64(),
            clock_drift_ppm: link.clock.drift_ppm,
            clock_resets: link.clock.resets,
            clock_locked: link.clock.locked,
            traffic: link.traffic.into(),
            tick: prediction.tick.number(),
            lead_s: prediction.lead.as_secs_f64(),
            corrections: prediction.corrections,
            replayed_steps: prediction.replayed_steps,
            late_inputs: prediction.late_inputs,
            snaps: prediction.snaps,
        }
    }
}

impl From<ConnectionStats> for InphaseConnectionStats {
    fn from(from: ConnectionStats) -> Self {
        Self {
            round_trip_s: from.round_trip.as_secs_f64(),
            budget_bytes_per_s: from.budget_bytes_per_s,
            entities_seen: from.entities_seen as u64,
            traffic: from.traffic.into(),
        }
    }
}
