//! A correction, explained: what was predicted against what the server had.

use std::collections::BTreeMap;

use super::fields::Field;
use super::tick::Tick;
use crate::ids::EntityId;

/// Stands for a field that one side lacks, as when a list is shorter or an enum has another variant.
const ABSENT: &str = "-";

/// How a client's prediction differed from the server's state.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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
#[non_exhaustive]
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

#[cfg(test)]
mod tests {
    use serde::Serialize;

    use super::*;
    use crate::model::fields::list_fields;

    #[derive(Serialize)]
    enum Stance {
        Standing,
        Sliding { speed: f32 },
    }

    #[derive(Serialize)]
    struct State {
        position: [f64; 2],
        stance: Stance,
        target: Option<u8>,
    }

    fn fields(state: &impl Serialize) -> Vec<Field> {
        let mut fields = Vec::new();
        list_fields("state", state, &mut fields);
        fields
    }

    #[test]
    fn only_the_fields_that_differ_are_named() {
        let predicted = State { position: [1.0, 2.0], stance: Stance::Sliding { speed: 0.5 }, target: None };
        let actual = State { position: [1.0, 2.5], stance: Stance::Standing, target: Some(3) };
        let changes = FieldChange::between(fields(&predicted), fields(&actual));
        let texts: Vec<_> =
            changes.iter().map(|c| format!("{} {} {}", c.name, c.predicted, c.actual)).collect();
        let expected = [
            "state.position.1 2.0 2.5",
            "state.stance Sliding Standing",
            "state.target None 3",
            "state.stance.speed 0.5 -",
        ];
        assert_eq!(texts, expected);
    }
}
