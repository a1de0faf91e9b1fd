//! Names the first difference between two schemas. The servers of one world must have none.

use super::definition::Schema;
use super::kind::{Kind, PoseError};
use crate::motion::Signal;

/// How the two differ in what travels, naming both sides.
pub(crate) fn mismatch(server: &Schema, client: &Schema) -> Option<String> {
    let [ours, theirs] =
        [server, client].map(|schema| schema.kinds().iter().map(Kind::name).collect::<Vec<_>>());
    let mut kinds = server.kinds().iter().zip(client.kinds());
    let difference = differ("the name", &server.name(), &client.name())
        .or_else(|| differ("the tick rate", &server.tick_rate_hz(), &client.tick_rate_hz()))
        .or_else(|| differ("the list of kinds", &ours, &theirs))
        .or_else(|| differ("the list of messages", &server.messages(), &client.messages()))
        .or_else(|| kinds.find_map(|(ours, theirs)| kind_mismatch(ours, theirs)))?;
    Some(describe(server, client, &difference))
}

pub(super) fn describe(server: &Schema, client: &Schema, difference: &str) -> String {
    format!("the server's schema {:?} is not the client's {:?}: {difference}", server.name(), client.name())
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
        .or_else(|| differ("the list of properties", &server.properties, &client.properties))
        .or_else(|| differ("having motion", &server.has_motion, &client.has_motion))
        .or_else(|| model_mismatch(server, client))
        .or_else(|| {
            differ("simulated_by_viewers", &server.simulated_by_viewers, &client.simulated_by_viewers)
        })
        .or_else(|| differ("the send rate", &server.send_rate_hz, &client.send_rate_hz))
        .or_else(|| differ("the precision", &pair(server.precision), &pair(client.precision)))
        .or_else(|| differ("the tolerance", &pair(server.tolerance), &pair(client.tolerance)))?;
    Some(format!("in kind {:?}, {difference}", server.name))
}

pub(super) fn model_mismatch(server: &Kind, client: &Kind) -> Option<String> {
    let [ours, theirs] =
        [server, client].map(|kind| kind.model.as_ref().map_or("none", |model| model.name.as_str()));
    differ("the model", &ours, &theirs).or_else(|| {
        (server.model != client.model || server.signals_of_model() != client.signals_of_model()).then(|| {
            format!("the model {ours:?} differs in its version, settings, stepping, signals or types")
        })
    })
}

pub(super) fn differ<T: PartialEq + std::fmt::Debug>(what: &str, server: &T, client: &T) -> Option<String> {
    (server != client).then(|| format!("{what} is {server:?} on the server and {client:?} on the client"))
}
