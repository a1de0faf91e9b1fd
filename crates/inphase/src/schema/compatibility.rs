//! Lets a client play on a server whose schema has grown.
//!
//! The client takes the server's schema as it joins, and passes over what its own lacks. So all clients read the same
//! bytes, and each state is still encoded once.

use super::definition::Schema;
use super::kind::Kind;
use super::mismatch::{describe, differ, model_mismatch};
use super::property::PropertyDefinition;

/// Why a server with one schema cannot serve a client with the other, naming both sides.
pub(crate) fn conflict(server: &Schema, client: &Schema) -> Option<String> {
    let has_models = client.kinds().iter().any(|kind| kind.model.is_some());
    let difference = differ("the name", &server.name(), &client.name())
        .or_else(|| {
            differ("the tick rate", &server.tick_rate_hz(), &client.tick_rate_hz()).filter(|_| has_models)
        })
        .or_else(|| each_has_match("kind", server.kinds(), client.kinds(), Kind::name, kind_conflict))
        .or_else(|| {
            each_has_match(
                "message",
                server.messages(),
                client.messages(),
                |each| each.name(),
                |ours, theirs| differ("the type", &ours.value_type, &theirs.value_type),
            )
        })?;
    Some(describe(server, client, &difference))
}

fn kind_conflict(server: &Kind, client: &Kind) -> Option<String> {
    let layout = |property: &PropertyDefinition| (property.shape, property.value_type, property.writer);
    differ("having motion", &server.has_motion, &client.has_motion)
        .or_else(|| model_mismatch(server, client))
        .or_else(|| {
            each_has_match(
                "signal",
                &server.signals,
                &client.signals,
                |each| each.name(),
                |ours, theirs| {
                    differ("the range", &ours.range, &theirs.range)
                        .or_else(|| differ("being local", &ours.local, &theirs.local))
                },
            )
        })
        .or_else(|| {
            each_has_match(
                "property",
                &server.properties,
                &client.properties,
                |each| each.name(),
                |ours, theirs| differ("the shape, type and writer", &layout(ours), &layout(theirs)),
            )
        })
        .or_else(|| {
            differ("simulated_by_viewers", &server.simulated_by_viewers, &true)
                .filter(|_| client.simulated_by_viewers)
        })
}

/// Each of the client's must have a namesake on the server, with which it does not conflict.
fn each_has_match<T>(
    what: &str,
    server: &[T],
    client: &[T],
    name: impl Fn(&T) -> &str,
    conflict: impl Fn(&T, &T) -> Option<String>,
) -> Option<String> {
    client.iter().find_map(|theirs| match server.iter().find(|ours| name(ours) == name(theirs)) {
        Some(ours) => conflict(ours, theirs).map(|why| format!("in {what} {:?}, {why}", name(ours))),
        None => {
            let names: Vec<_> = server.iter().map(&name).collect();
            Some(format!("the client has a {what} {:?}, and the server only {names:?}", name(theirs)))
        }
    })
}

/// The server's schema, with the client's own views and code. The two do not [`conflict`].
pub(crate) fn adopt(own: &Schema, mut server: Schema) -> Schema {
    for message in &mut server.messages {
        message.is_foreign = own.message_index(message.id).is_none();
    }
    for kind in &mut server.kinds {
        let own = own.kinds().iter().find(|own| own.name == kind.name);
        for property in &mut kind.properties {
            property.is_foreign = own.is_none_or(|own| own.property_index(property.id).is_none());
        }
        kind.is_foreign = own.is_none();
        if let Some(own) = own {
            kind.view = own.view;
            kind.view_settings = own.view_settings.clone();
            kind.model_code = own.model_code.clone();
            kind.model_predictability = own.model_predictability;
        }
    }
    server
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::motion::Signal;
    use crate::schema::{Shape, ValueType};

    fn car(signals: &[&str], health: ValueType) -> Kind {
        let kind = signals.iter().map(|&name| Signal::unit(name)).fold(Kind::new("car"), Kind::with_signal);
        kind.with_property(PropertyDefinition::new("health", Shape::Value, health))
    }

    fn schema<const N: usize>(kinds: [Kind; N]) -> Schema {
        kinds.into_iter().fold(Schema::new("game"), Schema::with_kind)
    }

    #[test]
    fn a_server_may_have_more_and_a_client_may_not() {
        let old = schema([car(&["gear"], ValueType::U16)]);
        let new = schema([Kind::new("boat"), car(&["horn", "gear"], ValueType::U16).with_send_rate_hz(5.0)]);
        assert_eq!(conflict(&new, &old), None);
        assert!(
            conflict(&old, &new)
                .unwrap()
                .ends_with("the client has a kind \"boat\", and the server only [\"car\"]")
        );
        let foreign: Vec<_> = adopt(&old, new).kinds().iter().map(|kind| kind.is_foreign).collect();
        assert_eq!(foreign, [true, false]);
    }

    #[test]
    fn a_property_of_another_type_is_a_conflict_that_is_named() {
        let why = conflict(&schema([car(&[], ValueType::F32)]), &schema([car(&[], ValueType::U16)])).unwrap();
        assert!(why.contains("in kind \"car\", in property \"health\"") && why.contains("F32"), "{why}");
    }
}
