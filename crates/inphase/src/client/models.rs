//! Where predicted models meet a client's session.

use super::Client;
use crate::error::Error;
use crate::ids::EntityId;
use crate::time::LocalTime;
use crate::wire::Fate;

#[derive(Debug, Default)]
pub(super) struct Models {}

impl Client {
    /// Whether a datagram should go now.
    pub(super) fn models_want_to_send(&self) -> bool {
        false
    }

    /// Fills the empty section of datagram `number`, with at most 500 bytes.
    pub(super) fn write_model_section(&mut self, _number: u64, _section: &mut Vec<u8>) {}

    pub(super) fn read_model_section(
        &mut self,
        _number: u64,
        _section: &[u8],
        _arrived: LocalTime,
    ) -> Result<(), Error> {
        Ok(())
    }

    pub(super) fn settle_model_section(&mut self, _number: u64, _fate: Fate) {}

    pub(super) fn read_model_message(&mut self, _bytes: &[u8], _arrived: LocalTime) -> Result<(), Error> {
        Ok(())
    }

    /// The entity's `unread_grant` has just been set, as owner or predictor. A model may take it now.
    pub(super) fn offer_grant_to_models(&mut self, _entity: EntityId) {}

    /// The hidden state of an owned entity that a model runs.
    pub(super) fn model_hidden_state(&self, _entity: EntityId) -> Option<Vec<u8>> {
        None
    }

    /// This client no longer controls the entity, or the entity is gone.
    pub(super) fn stop_model(&mut self, _entity: EntityId) {}
}
