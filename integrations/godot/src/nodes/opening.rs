//! From a session's settings to a schema and a peer.

use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;
use inphase::{Client, ClientConfig, JoinPolicy, MessageDefinition, Schema, Server, ServerConfig, ValueType};
use inphase_quic::{Admission, Identity, QuicClient, QuicServer, ServerAddress, ServerOptions, TokenKey};

use super::InphaseSession;
use crate::blueprint::{Blueprint, names};
use crate::error::Error;
use crate::peer::Peer;

pub(super) fn schema(session: &InphaseSession) -> Result<(Schema, Vec<Rc<Blueprint>>), Error> {
    if session.scenes.is_empty() {
        return Err(Error::invalid("Scenes is empty: add at least one scene that has an InphaseEntity"));
    }
    if !(session.pixels_per_metre.is_finite() && session.pixels_per_metre > 0.0) {
        return Err(Error::invalid("Pixels Per Metre must be above zero"));
    }
    if !session.spawn_path.is_empty() && !session.base().has_node(&session.spawn_path) {
        return Err(Error::Invalid(format!("Spawn Path names no node: {}", session.spawn_path)));
    }
    let name = if session.game_name.is_empty() {
        project_setting("application/config/name").to_string()
    } else {
        session.game_name.to_string()
    };
    let mut schema =
        Schema::new(name).with_tick_rate_hz(Engine::singleton().get_physics_ticks_per_second().into());
    let mut blueprints = Vec::new();
    for scene in session.scenes.iter_shared() {
        let blueprint = Blueprint::of(scene.ok_or_else(|| Error::invalid("Scenes has an empty entry"))?)?;
        schema = schema.with_kind(blueprint.kind.clone());
        blueprints.push(Rc::new(blueprint));
    }
    for (list, is_between_players) in [(&session.messages, false), (&session.player_messages, true)] {
        for name in names(list) {
            let mut message = MessageDefinition::new(name, ValueType::Other);
            message.between_players = is_between_players;
            schema = schema.with_message(message);
        }
    }
    Ok((schema, blueprints))
}

pub(super) fn client(schema: Schema, greeting: &str) -> Result<Client, Error> {
    let mut config = ClientConfig::default();
    config.greeting = greeting.into();
    Ok(Client::new(schema, config)?)
}

pub(super) fn connect(address: &str, token: &str, core: Client) -> Result<Peer, Error> {
    // The transport's own words speak of `inphase serve`.
    let address = address.parse::<ServerAddress>().map_err(|_| {
        Error::Invalid(format!(
            "join takes FINGERPRINT@HOST:PORT, as the server's get_address() gives it, not {address:?}"
        ))
    })?;
    let address = address.with_token(token);
    Ok(Peer::Client(Box::new(QuicClient::start_connecting(&address, core)?)))
}

/// With a `player`, it is a host.
pub(super) fn listen(
    session: &InphaseSession,
    address: &str,
    schema: Schema,
    player: Option<Client>,
) -> Result<Peer, Error> {
    let mut config = ServerConfig::default();
    config.join_policy = JoinPolicy::Game;
    config.max_clients = session.max_players as usize;
    config.interest_range_m = (session.interest_range > 0.0).then_some(session.interest_range);
    let mut core = Server::new(schema, config)?;
    // The player's clock is set as it joins.
    core.update(inphase_quic::now());
    if let Some(player) = player {
        core.attach_local_player(player)?;
    }

    let mut options = ServerOptions::default();
    if !session.token_key_path.is_empty() {
        options.admission = Admission::Token(TokenKey::from_file(system_path(&session.token_key_path))?);
    } else if session.open_to_anyone {
        options.admission = Admission::Open;
    }
    if !session.identity_path.is_empty() {
        options.identity = Some(Identity::load_or_create(system_path(&session.identity_path))?);
    }
    match QuicServer::bind_with(address, core, options) {
        Ok(server) => Ok(Peer::Server(Box::new(server))),
        Err(inphase_quic::Error::Unguarded(address)) => Err(Error::Invalid(format!(
            "{address} is reachable from other machines: set Token Key Path, or Open To Anyone"
        ))),
        Err(error @ inphase_quic::Error::Address { .. }) => {
            Err(Error::Invalid(format!("{error}. Listen on HOST:PORT, such as \"127.0.0.1:4433\"")))
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) fn project_setting(name: &str) -> Variant {
    project_settings("get_setting", name)
}

/// Resolves `user://`.
fn system_path(path: &GString) -> String {
    project_settings("globalize_path", &path.to_string()).to_string()
}

fn project_settings(method: &str, argument: &str) -> Variant {
    let settings = Engine::singleton().get_singleton("ProjectSettings");
    settings.map(|mut settings| settings.call(method, &[argument.to_variant()])).unwrap_or_default()
}
