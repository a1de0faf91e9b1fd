//! A correction, explained: what was predicted against what the server had.

use std::collections::BTreeMap;

use super::Field;
use crate::ids::EntityId;
use crate::model::Tick;

/// Stands for a field that one side lacks, as when a list is shorter or an enum has another variant.
const ABSENT: &str = "-";

/// How a client's prediction differed from the server's state.
#[derive(Clone, Debug, PartialEq)]
pub struct Correction {
    /// The entity.
    pub entity: EntityId,
    /// The tick that was compared.
    pub tick: Tick,
    /// How far apart the two positions were.
    pub error_m: f64,
    /// What differed in the model's `State`, `Aux` and `Input`.
    pub fields: Vec<FieldChange>,
    /// The server's last few [notes](crate::model::Step::debug) up to that tick, as text.
    pub notes: Vec<(Tick, String)>,
}

/// One value that differed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldChange {
    /// A path, such as `state.velocity.x`.
    pub name: String,
    /// What the client had.
    pub predicted: String,
    /// What the server had.
    pub actual: String,
}

impl FieldChange {
    /// The fields that differ, in the order declared.
    pub(crate) fn between(predicted: Vec<Field>, actual: Vec<Field>) -> Vec<Self> {
        let mut unmatched: BTreeMap<_, _> = predicted.into_iter().collect();
        let mut changes = Vec::new();
        for (name, actual) in actual {
            let predicted = unmatched.remove(&name).unwrap_or_else(|| ABSENT.into());
            changes.extend((predicted != actual).then_some(Self { name, predicted, actual }));
        }
        changes.extend(unmatched.into_iter().map(|(name, predicted)| Self {
            name,
            predicted,
            actual: ABSENT.into(),
        }));
        changes
    }
}
