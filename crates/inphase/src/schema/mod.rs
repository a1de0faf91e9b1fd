//! What the peers of one game must agree on before they can read each other's states.

mod declaration;
mod kind;
mod models;
mod validate;

pub(crate) use declaration::Declaration;
pub(crate) use kind::PoseError;
pub use kind::{Kind, OwnerLimits, WhenOwnerLeaves};
pub(crate) use validate::within;

use crate::error::Error;
use crate::model::Binding;
use crate::motion::Signal;

/// A game's name and its kinds of entity. A server refuses a client whose schema differs from its own.
///
/// Peers must agree on the name and tick rate, and on each kind's place, name, signals, model, send rate,
/// precision and tolerance. Views are each peer's own choice, and the rules for owners are the server's.
#[derive(Clone, Debug)]
pub struct Schema {
    name: String,
    kinds: Vec<Kind>,
    tick_rate_hz: f64,
}

impl Schema {
    /// An empty schema. Put a version in the name to keep apart builds whose game messages differ.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), kinds: Vec::new(), tick_rate_hz: models::DEFAULT_TICK_RATE_HZ }
    }

    /// Adds a kind. A schema has at most 256.
    #[must_use]
    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.kinds.push(kind);
        self
    }

    /// The game's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kinds, in the order added.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        validate::schema(self).map_err(Error::InvalidSchema)
    }

    pub(crate) fn kind_index(&self, name: &str) -> Result<u8, Error> {
        let index = self.kinds.iter().position(|kind| kind.name == name);
        index.map(|index| index as u8).ok_or_else(|| Error::UnknownKind(name.to_owned()))
    }

    /// Why a server with this schema cannot serve `client`, naming both sides.
    pub(crate) fn mismatch(&self, client: &Self) -> Option<String> {
        let [ours, theirs] =
            [self, client].map(|schema| schema.kinds.iter().map(Kind::name).collect::<Vec<_>>());
        let difference = differ("the name", &self.name, &client.name)
            .or_else(|| differ("the tick rate", &self.tick_rate_hz, &client.tick_rate_hz))
            .or_else(|| differ("the list of kinds", &ours, &theirs))
            .or_else(|| {
                self.kinds.iter().zip(&client.kinds).find_map(|(ours, theirs)| kind_mismatch(ours, theirs))
            })?;
        Some(format!(
            "the server's schema {:?} is not the client's {:?}: {difference}",
            self.name, client.name
        ))
    }
}

fn kind_mismatch(server: &Kind, client: &Kind) -> Option<String> {
    let pair = |error: PoseError| (error.metres, error.degrees);
    let [ours, theirs] =
        [server, client].map(|kind| kind.signals.iter().map(Signal::name).collect::<Vec<_>>());
    let difference = differ("the list of signals", &ours, &theirs)
        .or_else(|| {
            server
                .signals
                .iter()
                .zip(&client.signals)
                .find_map(|(ours, theirs)| differ("a signal", ours, theirs))
        })
        .or_else(|| model_mismatch(server, client))
        .or_else(|| {
            differ("simulated_by_viewers", &server.simulated_by_viewers, &client.simulated_by_viewers)
        })
        .or_else(|| differ("the send rate", &server.send_rate_hz, &client.send_rate_hz))
        .or_else(|| differ("the precision", &pair(server.precision), &pair(client.precision)))
        .or_else(|| differ("the tolerance", &pair(server.tolerance), &pair(client.tolerance)))?;
    Some(format!("in kind {:?}, {difference}", server.name))
}

fn model_mismatch(server: &Kind, client: &Kind) -> Option<String> {
    let [ours, theirs] = [server, client].map(|kind| kind.model.as_ref().map_or("none", Binding::name));
    differ("the model", &ours, &theirs).or_else(|| {
        (server.model != client.model)
            .then(|| format!("the model {ours:?} differs in its version, settings, stepping or types"))
    })
}

fn differ<T: PartialEq + std::fmt::Debug>(what: &str, server: &T, client: &T) -> Option<String> {
    (server != client).then(|| format!("{what} is {server:?} on the server and {client:?} on the client"))
}
