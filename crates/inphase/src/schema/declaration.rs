//! A schema as it travels: without its models' code, or the views that are each peer's own choice.
//!
//! It is apart from [`Schema`] so that the public types promise no serialised form.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Kind, OwnerLimits, PoseError, Schema, WhenOwnerLeaves};
use crate::model::Binding;
use crate::motion::{Signal, SignalRange};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Declaration {
    name: String,
    kinds: Vec<DeclaredKind>,
    tick_rate_hz: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    model: Option<Binding>,
    simulated_by_viewers: bool,
    predicted_only: bool,
}

/// Moves the fields that a [`Kind`] and a [`DeclaredKind`] have alike.
macro_rules! convert {
    ($from:ident => $to:ident { $($rest:tt)* }) => {
        $to {
            name: $from.name,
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
            $($rest)*
        }
    };
}

impl Schema {
    pub(crate) fn declare(&self) -> Declaration {
        let signal = |Signal { name, range, local, smoothing }| (name, range, local, smoothing);
        let kind = |kind: Kind| convert!(kind => DeclaredKind { signals: kind.signals.into_iter().map(signal).collect() });
        let Self { name, kinds, tick_rate_hz } = self.clone();
        Declaration { name, kinds: kinds.into_iter().map(kind).collect(), tick_rate_hz }
    }
}

impl Declaration {
    /// It is a peer's, so it has yet to be validated.
    pub fn into_schema(self) -> Schema {
        let signal = |(name, range, local, smoothing)| Signal { name, range, local, smoothing };
        let kind = |kind: DeclaredKind| convert!(kind => Kind { signals: kind.signals.into_iter().map(signal).collect(), ..Kind::new("") });
        Schema {
            name: self.name,
            kinds: self.kinds.into_iter().map(kind).collect(),
            tick_rate_hz: self.tick_rate_hz,
        }
    }
}
