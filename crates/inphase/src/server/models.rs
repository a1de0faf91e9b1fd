//! Where predicted models meet a server's session.

use super::Server;
use super::world::Index;
use crate::error::Error;
use crate::ids::ClientId;
use crate::motion::Motion;
use crate::session::Authority;
use crate::time::LocalTime;
use crate::wire::Fate;

#[derive(Debug, Default)]
pub(super) struct Models {}

impl Server {
    pub(super) fn welcome_model_client(&mut self, _client: ClientId) {}

    pub(super) fn forget_model_client(&mut self, _client: ClientId) {}

    /// Whether a client that has been scheduled for news should get a datagram even with no states in it.
    pub(super) fn models_want_to_send(&self, _client: ClientId) -> bool {
        false
    }

    /// Fills the empty section of the client's datagram `number`, with at most 900 bytes.
    pub(super) fn write_model_section(&mut self, _client: ClientId, _number: u64, _section: &mut Vec<u8>) {}

    pub(super) fn read_model_section(
        &mut self,
        _client: ClientId,
        _number: u64,
        _section: &[u8],
        _arrived: LocalTime,
    ) -> Result<(), Error> {
        Ok(())
    }

    pub(super) fn settle_model_section(&mut self, _client: ClientId, _number: u64, _fate: Fate) {}

    pub(super) fn read_model_message(
        &mut self,
        _client: ClientId,
        _bytes: &[u8],
        _arrived: LocalTime,
    ) -> Result<(), Error> {
        Ok(())
    }

    /// Refuses an authority that needs a model which the entity's kind lacks.
    pub(super) fn check_model_authority(&self, _index: Index, _to: Authority) -> Result<(), Error> {
        Ok(())
    }

    /// The entity's authority has become `Server` or `Predicted`. A model that starts here should go on from the
    /// record's `hidden_state`, and may replace that for the grant. It ends the coast by publishing.
    pub(super) fn start_model(&mut self, _index: Index) {}

    /// The tenure or the entity is ending. Returns the hidden state of a model that was running.
    pub(super) fn stop_model(&mut self, _index: Index) -> Option<Vec<u8>> {
        None
    }

    /// The game has teleported an entity that the server moves.
    pub(super) fn move_model(&mut self, _index: Index, _motion: &Motion) {}
}
