//! A schema as it travels: without its models' code, or the views that are each peer's own choice.
//!
//! It is apart from [`Schema`] so that the public types promise no serialised form.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::definition::Schema;
use super::hit_shape::HitShape;
use super::kind::{Kind, OwnerLimits, PoseError, WhenOwnerLeaves};
use super::message::MessageDefinition;
use super::model_info::ModelInfo;
use super::property::PropertyDefinition;
use crate::motion::{Signal, SignalRange};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declaration {
    name: String,
    kinds: Vec<DeclaredKind>,
    tick_rate_hz: f64,
    messages: Vec<MessageDefinition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct DeclaredKind {
    name: String,
    /// Each one's name, range, whether it is local, and its smoothing.
    signals: Vec<(String, SignalRange, bool, Option<Duration>)>,
    send_rate_hz: f64,
    precision: PoseError,
    tolerance: PoseError,
    when_owner_leaves: WhenOwnerLeaves,
    owner_limits: OwnerLimits,
    claimable: bool,
    server_only: bool,
    always_relevant: bool,
    model: Option<ModelInfo>,
    simulated_by_viewers: bool,
    predicted_only: bool,
    ownable: bool,
    model_signals: Range<usize>,
    properties: Vec<PropertyDefinition>,
    has_motion: bool,
    is_for_group: bool,
    is_projectile: bool,
    hit_shapes: Vec<HitShape>,
}

/// Moves the fields that a [`Kind`] and a [`DeclaredKind`] have alike.
macro_rules! convert {
    ($from:ident => $to:ident { $($rest:tt)* }) => {
        $to {
            send_rate_hz: $from.send_rate_hz,
            precision: $from.precision,
            tolerance: $from.tolerance,
            when_owner_leaves: $from.when_owner_leaves,
            owner_limits: $from.owner_limits,
            claimable: $from.claimable,
            server_only: $from.server_only,
            always_relevant: $from.always_relevant,
            model: $from.model,
            simulated_by_viewers: $from.simulated_by_viewers,
            predicted_only: $from.predicted_only,
            ownable: $from.ownable,
            model_signals: $from.model_signals,
            has_motion: $from.has_motion,
            is_for_group: $from.is_for_group,
            is_projectile: $from.is_projectile,
            hit_shapes: $from.hit_shapes,
            $($rest)*
        }
    };
}

impl Declaration {
    pub fn of(schema: &Schema) -> Self {
        let kind = |kind: Kind| {
            let signals =
                kind.signals.into_iter().map(|each| (each.name, each.range, each.local, each.smoothing));
            convert!(kind => DeclaredKind { name: kind.name, signals: signals.collect(), properties: kind.properties })
        };
        let kinds = schema.kinds().iter().cloned().map(kind).collect();
        Self {
            name: schema.name().to_owned(),
            kinds,
            tick_rate_hz: schema.tick_rate_hz(),
            messages: schema.messages().to_vec(),
        }
    }

    /// It is a peer's, so it has yet to be validated.
    pub fn into_schema(self) -> Schema {
        let signal = |(name, range, local, smoothing)| Signal { name, range, local, smoothing };
        let kind = |kind: DeclaredKind| {
            let named = kind.signals.into_iter().map(signal).fold(Kind::new(kind.name), Kind::with_signal);
            let named = kind.properties.into_iter().fold(named, Kind::with_property);
            convert!(kind => Kind { ..named })
        };
        let empty = Schema::new(self.name).with_tick_rate_hz(self.tick_rate_hz);
        let schema = self.kinds.into_iter().map(kind).fold(empty, Schema::with_kind);
        self.messages.into_iter().fold(schema, Schema::with_message)
    }
}
