//! Builds a schema from what `schema.ts` declares.

use inphase::{
    Audience, Kind, MessageDefinition, OwnerLimits, PropertyDefinition, Schema, Shape, Signal, Timing,
    ValueType, WhenOwnerLeaves, Writer,
};
use serde::Deserialize;

use crate::failure::{Failure, Result};
use crate::movement::{DeclaredModel, Models};
use crate::view::{self, ViewName};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct DeclaredSchema {
    name: String,
    kinds: Vec<DeclaredKind>,
    #[serde(default)]
    messages: Vec<DeclaredMessage>,
    tick_rate_hz: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct DeclaredKind {
    name: String,
    signals: Vec<DeclaredSignal>,
    properties: Vec<DeclaredProperty>,
    model: Option<DeclaredModel>,
    view: Option<ViewName>,
    view_settings: view::Settings,
    send_rate_hz: Option<f64>,
    precision: Option<PoseError>,
    tolerance: Option<PoseError>,
    when_owner_leaves: Option<Fate>,
    owner_limits: Limits,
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
#[serde(deny_unknown_fields)]
struct PoseError {
    metres: f64,
    degrees: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Fate {
    Auto,
    Despawn,
    CoastToRest,
    PassToAnotherClient,
    ServerCarriesOn,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Limits {
    max_speed_mps: Option<f64>,
    max_acceleration_mps2: Option<f64>,
    max_base_distance_m: Option<f64>,
    bounds: Option<[[f64; 3]; 2]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeclaredSignal {
    name: String,
    r#type: SignalType,
    min: Option<f64>,
    max: Option<f64>,
    #[serde(default)]
    local: bool,
    #[serde(default)]
    control: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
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
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DeclaredProperty {
    name: String,
    shape: Shape,
    value_type: ValueType,
    writer: Option<WriterName>,
    audience: Option<AudienceName>,
    #[serde(default)]
    at_once: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum WriterName {
    Server,
    Authority,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum AudienceName {
    Viewers,
    Controller,
    Group,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DeclaredMessage {
    name: String,
    value_type: ValueType,
    #[serde(default)]
    between_players: bool,
    #[serde(default)]
    unreliable: bool,
}

impl DeclaredSchema {
    /// Each kind's model is also noted in `models`.
    pub fn build(self, models: &mut Models) -> Result<Schema> {
        let mut schema = Schema::new(self.name);
        if let Some(hz) = self.tick_rate_hz {
            schema = schema.with_tick_rate_hz(hz);
        }
        for kind in self.kinds {
            schema = schema.with_kind(kind.build(models)?);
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
    fn build(self, models: &mut Models) -> Result<Kind> {
        let mut kind = Kind::new(self.name)
            .with_view_settings(self.view_settings.build()?)
            .with_owner_limits(self.owner_limits.build())
            .when_owner_leaves(match self.when_owner_leaves {
                None | Some(Fate::Auto) => WhenOwnerLeaves::Auto,
                Some(Fate::Despawn) => WhenOwnerLeaves::Despawn,
                Some(Fate::CoastToRest) => WhenOwnerLeaves::CoastToRest,
                Some(Fate::PassToAnotherClient) => WhenOwnerLeaves::PassToAnotherClient,
                Some(Fate::ServerCarriesOn) => WhenOwnerLeaves::ServerCarriesOn,
            });
        if let Some(model) = self.model {
            kind = models.bind(kind, model)?;
        }
        for signal in self.signals {
            kind = kind.with_signal(signal.build()?);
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
            kind = kind.with_view(view.into());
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

impl Limits {
    fn build(self) -> OwnerLimits {
        let mut limits = OwnerLimits::default();
        limits.max_speed_mps = self.max_speed_mps;
        limits.max_acceleration_mps2 = self.max_acceleration_mps2;
        limits.max_base_distance_m = self.max_base_distance_m;
        limits.bounds = self.bounds.map(|[lowest, highest]| (lowest.into(), highest.into()));
        limits
    }
}

impl DeclaredSignal {
    pub fn build(self) -> Result<Signal> {
        let name = self.name;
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
        definition.writer = match self.writer {
            None | Some(WriterName::Server) => Writer::Server,
            Some(WriterName::Authority) => Writer::Authority,
        };
        definition.audience = match self.audience {
            None | Some(AudienceName::Viewers) => Audience::Viewers,
            Some(AudienceName::Controller) => Audience::Controller,
            Some(AudienceName::Group) => Audience::Group,
        };
        definition.timing = if self.at_once { Timing::AtOnce } else { Timing::WithView };
        definition
    }
}
