//! Builds a schema from what `abi.ts` writes of one.

use inphase::{
    Audience, Kind, MessageDefinition, OwnerLimits, PropertyDefinition, Schema, Shape, Signal, Timing,
    ValueType, View, WhenOwnerLeaves, Writer,
};
use serde::Deserialize;

use crate::failure::{Failure, Result};
use crate::movement::Models;
use crate::view;

#[derive(Deserialize)]
pub(crate) struct DeclaredSchema {
    name: String,
    kinds: Vec<(String, DeclaredKind)>,
    messages: Vec<DeclaredMessage>,
    tick_rate_hz: Option<f64>,
}

#[derive(Deserialize)]
struct DeclaredKind {
    signals: Vec<(String, DeclaredSignal)>,
    properties: Vec<DeclaredProperty>,
    model: Option<String>,
    view: Option<View>,
    view_settings: view::Settings,
    send_rate_hz: Option<f64>,
    precision: Option<PoseError>,
    tolerance: Option<PoseError>,
    when_owner_leaves: Option<WhenOwnerLeaves>,
    owner_limits: OwnerLimits,
    without_motion: bool,
    claimable: bool,
    server_only: bool,
    always_relevant: bool,
    for_group: bool,
    ownable: bool,
    predicted_only: bool,
    simulated_by_viewers: bool,
}

#[derive(Deserialize)]
struct PoseError {
    metres: f64,
    degrees: f64,
}

#[derive(Deserialize)]
pub(crate) struct DeclaredSignal {
    r#type: SignalType,
    min: Option<f64>,
    max: Option<f64>,
    local: bool,
    control: bool,
}

#[derive(Deserialize)]
enum SignalType {
    Float,
    Unit,
    Bounded,
    AngleDeg,
    AngleRad,
    Integer,
    Boolean,
    Timer,
}

#[derive(Deserialize)]
struct DeclaredProperty {
    name: String,
    shape: Shape,
    value_type: ValueType,
    writer: Option<Writer>,
    audience: Option<Audience>,
    at_once: bool,
}

#[derive(Deserialize)]
struct DeclaredMessage {
    name: String,
    value_type: ValueType,
    between_players: bool,
    unreliable: bool,
}

impl DeclaredSchema {
    /// Each kind's model is also noted in `models`.
    pub fn build(self, models: &mut Models) -> Result<Schema> {
        let mut schema = Schema::new(self.name);
        if let Some(hz) = self.tick_rate_hz {
            schema = schema.with_tick_rate_hz(hz);
        }
        for (name, kind) in self.kinds {
            schema = schema.with_kind(kind.build(name, models)?);
        }
        for message in self.messages {
            let mut definition = MessageDefinition::new(message.name, message.value_type);
            definition.between_players = message.between_players;
            definition.reliable = !message.unreliable;
            schema = schema.with_message(definition);
        }
        Ok(schema)
    }
}

impl DeclaredKind {
    fn build(self, name: String, models: &mut Models) -> Result<Kind> {
        let mut kind = Kind::new(name)
            .with_view_settings(self.view_settings.build()?)
            .with_owner_limits(self.owner_limits)
            .when_owner_leaves(self.when_owner_leaves.unwrap_or_default());
        if let Some(model) = self.model {
            kind = models.bind(kind, &model)?;
        }
        for (name, signal) in self.signals {
            kind = kind.with_signal(signal.build(name)?);
        }
        for property in self.properties {
            kind = kind.with_property(property.build());
        }
        for (is_set, apply) in [
            (self.without_motion, Kind::without_motion as fn(Kind) -> Kind),
            (self.claimable, Kind::claimable),
            (self.server_only, Kind::server_only),
            (self.always_relevant, Kind::always_relevant),
            (self.for_group, Kind::for_group),
            (self.ownable, Kind::ownable),
            (self.predicted_only, Kind::predicted_only),
            (self.simulated_by_viewers, Kind::simulated_by_viewers),
        ] {
            if is_set {
                kind = apply(kind);
            }
        }
        if let Some(view) = self.view {
            kind = kind.with_view(view);
        }
        if let Some(hz) = self.send_rate_hz {
            kind = kind.with_send_rate_hz(hz);
        }
        if let Some(PoseError { metres, degrees }) = self.precision {
            kind = kind.with_precision(metres, degrees);
        }
        if let Some(PoseError { metres, degrees }) = self.tolerance {
            kind = kind.with_tolerance(metres, degrees);
        }
        Ok(kind)
    }
}

impl DeclaredSignal {
    pub fn build(self, name: String) -> Result<Signal> {
        let signal = match (self.r#type, self.min, self.max) {
            (SignalType::Bounded, Some(min), Some(max)) => Signal::bounded(name, min, max),
            (SignalType::Float, None, None) => Signal::float(name),
            (SignalType::Unit, None, None) => Signal::unit(name),
            (SignalType::AngleDeg, None, None) => Signal::angle_deg(name),
            (SignalType::AngleRad, None, None) => Signal::angle_rad(name),
            (SignalType::Integer, None, None) => Signal::integer(name),
            (SignalType::Boolean, None, None) => Signal::boolean(name),
            (SignalType::Timer, None, None) => Signal::timer(name),
            _ => {
                let problem =
                    format!("signal {name:?} must have a min and a max if it is bounded, and only then");
                return Err(Failure::new("InvalidSchema", problem));
            }
        };
        let signal = if self.local { signal.local() } else { signal };
        Ok(if self.control { signal.control() } else { signal })
    }
}

impl DeclaredProperty {
    fn build(self) -> PropertyDefinition {
        let mut definition = PropertyDefinition::new(self.name, self.shape, self.value_type);
        definition.writer = self.writer.unwrap_or_default();
        definition.audience = self.audience.unwrap_or_default();
        definition.timing = if self.at_once { Timing::AtOnce } else { Timing::WithView };
        definition
    }
}
