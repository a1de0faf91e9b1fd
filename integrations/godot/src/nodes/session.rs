//! The node that hosts or joins a game.

use std::cell::RefCell;
use std::rc::Rc;

use godot::global::Error as Code;
use godot::prelude::*;
use inphase::{EntityId, Message, MessageId, RawMessage, Schema, To};

use super::{opening, player, review_warnings, warnings};
use crate::error::Error;
use crate::game::{Game, player_number};
use crate::peer::{Peer, Side};
use crate::value::{Codec, Value};

/// Hosts or joins a networked game, and keeps a node in the tree for each of its entities.
///
/// List the scenes that can be spawned in `scenes`. Each needs an `InphaseEntity`. Then call `host`, `serve` or
/// `join`. A method that fails logs why, returns an error, and leaves its words in `get_last_error`.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub(crate) struct InphaseSession {
    /// The scenes that can be spawned. The server must have every one that a client has.
    #[export]
    pub scenes: Array<Option<Gd<PackedScene>>>,
    /// The parent of spawned nodes, which should not move. If empty, it is this node.
    #[export]
    pub spawn_path: NodePath,
    /// The names of the messages that go between a player and the server.
    #[export]
    pub messages: PackedStringArray,
    /// The names of the messages that players may also send to each other, such as chat.
    #[export]
    pub player_messages: PackedStringArray,
    /// Peers whose names differ refuse each other, so put a version in it. If empty, it is the project's name.
    #[export]
    pub game_name: GString,
    /// The scale of a 2D game. Precision, ranges and the choice of view are all in metres.
    #[export(range = (1.0, 1000.0, or_greater))]
    #[init(val = 100.0)]
    pub pixels_per_metre: f64,

    /// The most players, counting a host's own.
    #[export_group(name = "Server")]
    #[export(range = (1.0, 512.0, or_greater))]
    #[init(val = 32)]
    pub max_players: u32,
    /// Lets in anyone who can reach the server. Without this or a token key, it listens only on this machine.
    #[export]
    pub open_to_anyone: bool,
    /// A file made by `inphase token --new-key`. If set, a player needs a token that is signed with it.
    #[export]
    pub token_key_path: GString,
    /// Where the server keeps its certificate and private key, so that its address stays the same. If empty, each
    /// start makes a new one.
    #[export]
    #[init(val = "user://inphase_identity.pem".into())]
    pub identity_path: GString,
    /// A player sees only what is within this many metres of a node that it controls. With 0, it sees everything.
    #[export(range = (0.0, 10_000.0, or_greater, suffix = "m"))]
    pub interest_range: f64,

    /// If set, a server calls it with the greeting of each player who asks to join, and admits the player only if it
    /// returns `true`.
    #[var]
    #[init(val = Callable::invalid())]
    pub join_check: Callable,

    game: RefCell<Option<Rc<Game>>>,
    last_error: RefCell<String>,
    base: Base<Node>,
}

#[godot_api]
impl INode for InphaseSession {
    fn exit_tree(&mut self) {
        self.leave();
    }

    fn on_set(&mut self, _: StringName, _: Variant) -> bool {
        review_warnings(&self.base());
        false
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        self.get_warnings()
    }
}

#[godot_api]
impl InphaseSession {
    /// As a player's id, the server.
    #[constant]
    const SERVER: i64 = 0;
    /// As the recipient of a message, every player, and so also one that sends it.
    #[constant]
    const EVERYONE: i64 = -1;

    /// This peer's player is in the game, and can spawn and send. A host emits it too.
    #[signal]
    fn joined(player: i64);
    /// The session has ended or could not start, other than by `leave`. Its nodes are freed. `cause` is a name such as
    /// `TimedOut`, `Kicked`, `Refused`, `Full` or `WrongSchema`, and `reason` is for people.
    #[signal]
    fn disconnected(cause: StringName, reason: GString);
    /// On a server or host: a player has joined, which may be the host's own.
    #[signal]
    fn player_joined(player: i64, greeting: GString);
    /// On a server or host: a player has gone, and its nodes have been dealt with.
    #[signal]
    fn player_left(player: i64, cause: StringName);
    /// A node has been added to the tree, by this peer or for another's entity.
    #[signal]
    fn spawned(node: Gd<Node>);
    /// A node is about to be freed, because it was despawned or has gone out of range.
    #[signal]
    fn despawned(node: Gd<Node>);
    /// The server has refused a node that this client spawned. `despawned` follows.
    #[signal]
    fn spawn_refused(node: Gd<Node>, reason: GString);
    /// A message has come from the player `sender`, or from `SERVER`. A player can send a value of any type, so check it.
    #[signal]
    fn message_received(message: StringName, value: Variant, sender: i64);
    /// A message that this player sent did not reach everyone that it was for.
    #[signal]
    fn message_undelivered(message: StringName, reason: GString);

    /// Starts a server with a player of its own. To take players from other machines, listen on `"0.0.0.0:4433"` and set
    /// `open_to_anyone` or `token_key_path`. Port 0 picks a free one.
    #[func]
    fn host(
        &self,
        #[opt(default = "127.0.0.1:4433")] listen: GString,
        #[opt(default = "")] greeting: GString,
    ) -> Code {
        self.start(|schema| {
            let player = opening::client(schema.clone(), &greeting.to_string())?;
            opening::listen(self, &listen.to_string(), schema, Some(player))
        })
    }

    /// As `host`, but starts a dedicated server, which has no player.
    #[func]
    fn serve(&self, #[opt(default = "127.0.0.1:4433")] listen: GString) -> Code {
        self.start(|schema| opening::listen(self, &listen.to_string(), schema, None))
    }

    /// Starts connecting to `FINGERPRINT@HOST:PORT`, as the server's `get_address` gives it. `joined` or `disconnected`
    /// follows. The server's game gets `greeting`, such as a name or a password.
    #[func]
    fn join(
        &self,
        address: GString,
        #[opt(default = "")] greeting: GString,
        #[opt(default = "")] token: GString,
    ) -> Code {
        self.start(|schema| {
            let core = opening::client(schema, &greeting.to_string())?;
            opening::connect(&address.to_string(), &token.to_string(), core)
        })
    }

    /// Ends the session, if there is one, and frees its nodes. It waits up to a second for the other side to hear of it.
    /// Leaving the tree does the same.
    #[func]
    fn leave(&self) {
        self.check(self.end_game());
    }

    /// A new instance of the scene of this kind, to set up and pass to `spawn`. It is null if there is none.
    #[func]
    fn instantiate(&self, kind: StringName) -> Option<Gd<Node>> {
        let root = self.game().and_then(|game| game.spawner.instantiate(&kind.to_string()));
        root.map_err(|error| self.check(Err(error))).ok()
    }

    /// Adds a new instance of one of the `scenes` to the tree, here and on every other peer, with its transform and
    /// properties. A server gives it to `player`, or keeps it. A client controls what it spawns. To despawn it, free it.
    #[func(gd_self)]
    fn spawn(this: Gd<Self>, node: Option<Gd<Node>>, #[opt(default = 0)] player: i64) -> Code {
        // The node's `_ready` may use this one.
        let game = this.bind().game();
        let outcome = game.and_then(|game| {
            game.spawn(node.ok_or_else(|| Error::invalid("spawn needs a node"))?, super::player(player)?)
        });
        this.bind().check(outcome)
    }

    /// Sends one of the `messages` or `player_messages` reliably and in order: to `SERVER`, `EVERYONE` or a player's id.
    /// `value` may hold spawned nodes, which arrive as the recipient's own. A host sends as the server, except to
    /// `SERVER` or for one of the `player_messages`.
    #[func]
    fn send(&self, message: StringName, value: Variant, #[opt(default = 0)] to: i64) -> Code {
        self.check(self.try_send(&message.to_string(), &value, to))
    }

    /// On a server or host: disconnects a player, and tells it why.
    #[func]
    fn kick(&self, player: i64, #[opt(default = "")] reason: GString) -> Code {
        self.check(self.with_peer(|peer| {
            let is_own = player == player_number(peer.player().and_then(inphase::Client::id));
            let server = peer.server_mut().ok_or(Error::NotServer("kick"))?;
            let client = super::player(player)?.filter(|&client| server.clients().any(|each| each == client));
            let client = client
                .filter(|_| !is_own)
                .ok_or_else(|| Error::Invalid(format!("{player} is no other player")))?;
            server.disconnect(client, &reason.to_string());
            Ok(())
        }))
    }

    /// Whether this is a server or a host.
    #[func]
    fn is_server(&self) -> bool {
        self.game().is_ok_and(|game| game.is_server)
    }

    /// The id of this peer's player. It is `SERVER` on a dedicated server, and before joining.
    #[func]
    fn get_player_id(&self) -> i64 {
        player_number(self.ask(|peer| peer.player()?.id()))
    }

    /// On a server or host: the ids of the players, in the order that they connected.
    #[func]
    fn get_players(&self) -> PackedInt64Array {
        self.ask(|peer| Some(peer.server()?.clients().map(|each| player_number(Some(each))).collect()))
            .unwrap_or_default()
    }

    /// On a server or host: what to pass to `join`. For another machine, put this one's name or address in place of
    /// `127.0.0.1`.
    #[func]
    fn get_address(&self) -> GString {
        let address = self.ask(|peer| match peer {
            Peer::Server(server) => Some(server.address().to_string()),
            Peer::Client(_) => None,
        });
        GString::from(&address.unwrap_or_default())
    }

    /// The node of the entity with this id, or null.
    #[func]
    fn find_node(&self, id: i64) -> Option<Gd<Node>> {
        self.game().ok()?.node(EntityId::from_bits(id as u64)).try_to().ok()
    }

    /// The time of this physics tick in seconds, on a clock that every peer shares.
    #[func]
    fn get_time(&self) -> f64 {
        let now = self
            .ask(|peer| peer.server().map(inphase::Server::now).or(peer.player().map(inphase::Client::now)));
        now.map_or(0.0, |now| now.as_secs_f64())
    }

    /// The round trip from this peer's player to the server, in seconds.
    #[func]
    fn get_round_trip(&self) -> f64 {
        self.ask(|peer| Some(peer.player()?.stats().clock.round_trip.as_secs_f64())).unwrap_or_default()
    }

    /// Why the last call to fail did so, on this node or on one of its entities.
    #[func]
    fn get_last_error(&self) -> GString {
        GString::from(&*self.last_error.borrow())
    }

    /// The configuration warnings that the editor shows for this node.
    #[func]
    fn get_warnings(&self) -> PackedStringArray {
        let mut texts = Vec::new();
        if let Err(error) = opening::schema(self).and_then(|(schema, _)| opening::client(schema, "")) {
            texts.push(error.to_string());
        }
        if !opening::project_setting("physics/common/physics_interpolation").booleanize() {
            let advice = "Nodes move once in each physics tick. For smooth motion at any frame rate, turn on \
                          Physics > Common > Physics Interpolation in the project's settings.";
            texts.push(advice.to_owned());
        }
        warnings(texts)
    }
}

impl InphaseSession {
    pub fn end_game(&self) -> Result<(), Error> {
        if let Ok(game) = self.game() {
            game.end()?;
            self.game.take();
        }
        Ok(())
    }

    /// Logs and keeps an error.
    pub(super) fn check(&self, outcome: Result<(), Error>) -> Code {
        let Err(error) = outcome else { return Code::OK };
        godot_error!("inphase: {error}");
        self.last_error.replace(error.to_string());
        error.code()
    }

    fn start(&self, open: impl FnOnce(Schema) -> Result<Peer, Error>) -> Code {
        let start = || {
            if self.game().is_ok() {
                return Err(Error::invalid("a session is running: call leave first"));
            }
            if !self.base().is_inside_tree() {
                return Err(Error::invalid("add the InphaseSession to the tree first"));
            }
            let (schema, blueprints) = opening::schema(self)?;
            let game = Game::start(self.to_gd(), open(schema.clone())?, schema, blueprints);
            self.game.replace(Some(game));
            Ok(())
        };
        self.check(start())
    }

    fn try_send(&self, name: &str, value: &Variant, to: i64) -> Result<(), Error> {
        let game = self.game()?;
        let definition = game.schema.messages().iter().find(|message| message.name() == name);
        let definition = definition.ok_or_else(|| {
            Error::Invalid(format!("add {name:?} to the session's Messages or Player Messages"))
        })?;
        let to = if to == Self::EVERYONE { To::Everyone } else { player(to)?.map_or(To::Server, To::Client) };
        let value = Value::of(value)?;
        let raw = RawMessage { bytes: Codec::ANY.encode(&value)?, names: value.nodes() };
        let (message, mut peer) = (Message::raw(MessageId::of(name)), game.peer.get()?);
        let is_from_player = to == To::Server || definition.between_players;
        match if is_from_player { peer.player_side() } else { peer.side() } {
            Side::Client(_) if !is_from_player => Err(Error::Invalid(format!(
                "a player can send {name:?} only to the server: move it to Player Messages"
            ))),
            Side::Client(client) => Ok(client.send(message, to, raw)?),
            Side::Server(server) => Ok(server.send(message, to, raw)?),
        }
    }

    fn game(&self) -> Result<Rc<Game>, Error> {
        self.game.borrow().clone().ok_or(Error::NoSession)
    }

    fn with_peer<T>(&self, work: impl FnOnce(&mut Peer) -> Result<T, Error>) -> Result<T, Error> {
        let game = self.game()?;
        work(&mut *game.peer.get()?)
    }

    /// `None` with no session. Asking in a step is a mistake, since a replay would get another answer.
    fn ask<T>(&self, question: impl FnOnce(&Peer) -> Option<T>) -> Option<T> {
        match self.with_peer(|peer| Ok(question(peer))) {
            Err(Error::NoSession) => None,
            answer => answer.map_err(|error| self.check(Err(error))).ok()?,
        }
    }
}
