//! Puts a correction into words, for a tap.

use super::Predictor;
use crate::EntityId;
use crate::model::Field;
use crate::model::correction::{Correction, FieldChange};
use crate::model::tick::{Moment, TICK};

/// The cause of a correction can be a round trip's worth of ticks before the one compared.
const NOTES_REACH: i64 = 64 * TICK;
/// Enough to see what led up to it, from a model that notes every tick.
const MAX_NOTES_GIVEN: usize = 4;

impl Predictor {
    /// The entity's frame at `moment`, by name. `None` unless corrections are being explained.
    pub(super) fn fields_at(&self, entity: EntityId, moment: Moment) -> Option<Vec<Field>> {
        let history = &self.corrections.as_ref().and_then(|_| self.stage.get(entity))?.history;
        Some(history.frames.fields(history.index_at(moment)))
    }

    /// `predicted` is what [`fields_at`](Self::fields_at) gave before the truth was taken in.
    pub(super) fn explain(&mut self, entity: EntityId, moment: Moment, error_m: f64, predicted: Vec<Field>) {
        let Some((actor, actual)) = self.stage.get(entity).zip(self.fields_at(entity, moment)) else {
            return;
        };
        let all_notes = self.notes.get(&entity).into_iter().flatten();
        let near = all_notes.filter(|(at, _)| (moment - NOTES_REACH..=moment).contains(at));
        let mut notes: Vec<_> = near
            .rev()
            .take(MAX_NOTES_GIVEN)
            .map(|(at, bytes)| (at.tick(), sentence(actor.history.frames.note_fields(bytes))))
            .collect();
        notes.reverse();
        let fields = FieldChange::between(predicted, actual);
        if let Some(corrections) = &mut self.corrections {
            corrections.push(Correction { entity, tick: moment.tick(), error_m, fields, notes });
        }
    }
}

fn sentence(fields: Vec<Field>) -> String {
    let parts = fields
        .into_iter()
        .map(|(name, value)| if name.is_empty() { value } else { format!("{name}: {value}") });
    parts.collect::<Vec<_>>().join(", ")
}
