//! How FlightGear's aircraft appear in an inphase world.

use std::sync::LazyLock;
use std::time::Duration;

use inphase::{Kind, Predictability, Schema, Signal, View, ViewSettings};

use super::{BridgeConfig, FEED_INTERVAL};
use crate::{Callsign, ModelPath, Position};

/// The number goes up when bridges can no longer read each other's payloads or patches.
const NAME: &str = "flightgear 1";
pub(super) const AIRCRAFT: &str = "aircraft";
/// Rides on an aircraft, and carries its [property list](super::patches).
pub(super) const PROPERTIES: &str = "properties";
/// Twice the most that pilots set FlightGear to, so that every one of its datagrams is sent on.
const SEND_RATE_HZ: f64 = 60.0;
/// Two satellite links, and the time between a slow sender's datagrams.
const BRIDGING_LIMIT: Duration = Duration::from_secs(2);
/// Prediction any further than this is guesswork, so a slower sender is shown late, on the path that it flew.
const PRESENT_HORIZON: Duration = Duration::from_secs(1);

/// As many signals as a kind can have.
pub(super) static PATCH_SIGNALS: LazyLock<[String; 128]> =
    LazyLock::new(|| std::array::from_fn(|slot| format!("patch{slot}")));

pub(super) fn schema(config: &BridgeConfig) -> Schema {
    let mut settings = ViewSettings::default();
    settings.time_offset_s = FEED_INTERVAL.as_secs_f64() + config.time_offset_s;
    settings.bridging_limit = BRIDGING_LIMIT;
    (settings.auto_range_m, settings.auto_horizon) = (f64::INFINITY, PRESENT_HORIZON);
    // Helicopters hover in formation, and gliders are towed from a standstill.
    settings.predictability = Predictability::Predictable;
    let view = if config.spectator { View::Spectator } else { View::Auto };
    let kind = |name| {
        Kind::new(name).with_send_rate_hz(SEND_RATE_HZ).with_view(view).with_view_settings(settings.clone())
    };
    let properties = PATCH_SIGNALS.iter().map(Signal::integer).fold(kind(PROPERTIES), Kind::with_signal);
    Schema::new(NAME).with_kind(kind(AIRCRAFT)).with_kind(properties)
}

/// The payload of an aircraft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    pub callsign: Callsign,
    pub model_path: ModelPath,
}

impl Identity {
    pub fn of(position: &Position) -> Self {
        Self { callsign: position.callsign, model_path: position.model_path }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut payload = Vec::new();
        self.callsign.write(&mut payload);
        self.model_path.write(&mut payload);
        payload
    }

    pub fn decode(mut payload: &[u8]) -> Option<Self> {
        (payload.len() == Callsign::FIELD_BYTES + ModelPath::FIELD_BYTES && payload[0] != 0).then(|| Self {
            callsign: Callsign::read(&mut payload),
            model_path: ModelPath::read(&mut payload),
        })
    }
}
