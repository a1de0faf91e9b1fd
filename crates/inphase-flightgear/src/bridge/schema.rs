//! How FlightGear's aircraft appear in an inphase world.

use std::time::Duration;

use inphase::{Kind, Predictability, Property, Schema, View, ViewSettings};

use super::pieces::Pieces;
use super::{BridgeConfig, FEED_INTERVAL};
use crate::{Callsign, ModelPath, Position};

/// The number goes up when bridges can no longer read each other's payloads or properties.
const NAME: &str = "flightgear 2";
pub(super) const AIRCRAFT: &str = "aircraft";
/// An aircraft's FlightGear property list.
pub(super) const PROPERTIES: Property<Pieces> = Property::map("properties").written_by_authority();
/// Twice the most that pilots set FlightGear to, so that every one of its datagrams is sent on.
const SEND_RATE_HZ: f64 = 60.0;
/// Two satellite links, and the time between a slow sender's datagrams.
const BRIDGING_LIMIT: Duration = Duration::from_secs(2);
/// Prediction any further than this is guesswork, so a slower sender is shown late, on the path that it flew.
const PRESENT_HORIZON: Duration = Duration::from_secs(1);

pub(super) fn schema(config: &BridgeConfig) -> Schema {
    let mut settings = ViewSettings::default();
    settings.time_offset_s = FEED_INTERVAL.as_secs_f64() + config.time_offset_s;
    settings.bridging_limit = BRIDGING_LIMIT;
    (settings.auto_range_m, settings.auto_horizon) = (f64::INFINITY, PRESENT_HORIZON);
    // Helicopters hover in formation, and gliders are towed from a standstill.
    settings.predictability = Predictability::Predictable;
    let view = if config.spectator { View::Spectator } else { View::Auto };
    let aircraft = Kind::new(AIRCRAFT).with_send_rate_hz(SEND_RATE_HZ).with_property(PROPERTIES);
    Schema::new(NAME).with_kind(aircraft.with_view(view).with_view_settings(settings))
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
