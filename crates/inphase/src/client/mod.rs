//! A player's side of a session.
//!
//! [`Client`] is only the game's way in. The parts are the [`connection`], the [`world`] that it feeds, and the
//! [`playout`] that shows that world. All of them speak through one [`output`].

mod base_change;
mod config;
mod confirmation;
mod connection;
mod controls;
mod entity;
mod event;
mod known;
mod observation;
mod output;
mod ownership;
mod playout;
mod prediction;
mod replica;
mod replica_properties;
mod replicas;
mod world;

use std::any::Any;
use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::config::{ClientConfig, TimeSource};
use self::connection::Connection;
pub use self::entity::Entity;
pub use self::event::ClientEvent;
use self::observation::Observed;
use self::output::{Output, Queued};
use self::playout::Playout;
use self::replica::{Echo, Replica};
use self::world::scenes::Loaded;
use self::world::{World, handover, models, properties, publishing};
use crate::catalog::Catalog;
use crate::cause::{Disconnect, DisconnectCause};
use crate::checks::{check_game_message, check_limit, check_publish_time, check_viewpoint};
use crate::entity::Placement;
use crate::error::Error;
use crate::ids::{ClientId, EntityId, ReconnectKey};
use crate::link::{Traffic, Transmit};
use crate::messages::{Message, To};
use crate::model::{CuePolicy, CueRecord, Model, Poses, PredictionStats, Tick};
use crate::motion::{Body, Motion, Vec3};
use crate::observe::{Observer, ObserverSlot};
use crate::properties::Property;
use crate::protocol::ToServer;
use crate::scene::Scene;
use crate::schema::{KindKey, Schema, SignalKey};
use crate::time::{ClockStats, ClockSync, LocalTime, SharedTime};
use crate::view::{View, check_time_offset};

/// A quarter of a minute at a server's default rate. With more waiting, the game's messages, spawns and cues are refused.
const MAX_BACKLOG_BYTES: usize = 4 << 20;

/// One player's session with a [`Server`](crate::Server). It does no I/O and reads no clock.
///
/// Each frame, in this order:
/// 1. Hand in what has arrived: [`handle_datagram`](Self::handle_datagram), [`handle_message`](Self::handle_message).
/// 2. [`update`](Self::update) with the frame's time, and read [`poll_event`](Self::poll_event) until it is empty.
/// 3. [`publish`](Self::publish) what you own, and draw [`entities`](Self::entities).
/// 4. Send what [`poll_transmit`](Self::poll_transmit) gives until it is empty.
pub struct Client {
    connection: Connection,
    world: World,
    playout: Playout,
    out: Output,
}

/// The state of a client's connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClientStats {
    /// Round trip, jitter and the quality of shared time.
    pub clock: ClockStats,
    /// What this client may send now. It is below the configured maximum while the link is congested.
    pub budget_bytes_per_s: f64,
    /// The reliable messages that have yet to be sent, counting 64 more bytes for each.
    pub bytes_waiting: usize,
    /// Totals of packets and bytes.
    pub traffic: Traffic,
}

impl Client {
    /// A client that starts joining with its first [`poll_transmit`](Self::poll_transmit).
    pub fn new(schema: Schema, config: ClientConfig) -> Result<Self, Error> {
        config.validate()?;
        let clock = match config.time_source {
            TimeSource::Server | TimeSource::Utc { .. } => ClockSync::default(),
            TimeSource::External { offset } => ClockSync::external(offset),
        };
        let (connection, world) = (Connection::new(&config), World::new(Catalog::new(schema)?, clock));
        Ok(Self { connection, world, playout: Playout::default(), out: Output::default() })
    }

    /// The schema that this client was made with.
    pub fn schema(&self) -> &Schema {
        &self.world.own_schema
    }

    /// Tells `observer` of all that this client sees while it is joined, in place of any earlier observer.
    pub fn set_observer(&mut self, observer: Box<dyn Observer>) {
        (self.out.observer, self.out.observed) = (ObserverSlot::new(observer), Observed::new(&self.world));
    }

    // The transport.

    /// Takes in a datagram, with the time that it reached the socket.
    ///
    /// Nothing that a peer does makes this fail. A malformed datagram is dropped and [counted](Traffic::datagrams_refused).
    pub fn handle_datagram(&mut self, datagram: &[u8], arrived: LocalTime) -> Result<(), Error> {
        self.connection.receive_datagram(datagram, arrived, &mut self.world, &mut self.out);
        Ok(())
    }

    /// Takes in a reliable message, with the time that it reached the socket.
    ///
    /// Nothing that a peer does makes this fail. A malformed message ends the session, and
    /// [`ClientEvent::Disconnected`] says why.
    pub fn handle_message(&mut self, message: &[u8], arrived: LocalTime) -> Result<(), Error> {
        self.connection.receive_message(message, arrived, &mut self.world, &mut self.out);
        Ok(())
    }

    /// The transport's connection has ended.
    pub fn handle_disconnect(&mut self, reason: &str) {
        self.handle_disconnect_with(DisconnectCause::of_reason(reason), reason);
    }

    /// As [`handle_disconnect`](Self::handle_disconnect), for a transport that knows the cause. One that the server has
    /// given is kept.
    pub fn handle_disconnect_with(&mut self, cause: DisconnectCause, reason: &str) {
        self.connection.handle_disconnect(Disconnect::new(cause, reason), &mut self.world, &mut self.out);
    }

    /// The next thing to send. Call it until it returns `None`, with the time at which the bytes will leave.
    pub fn poll_transmit(&mut self, now: LocalTime) -> Option<Transmit<'_>> {
        self.connection.poll_transmit(now, &mut self.world, &mut self.out)
    }

    /// When [`poll_transmit`](Self::poll_transmit) will next have something even if nothing else happens.
    /// A game that polls every frame can ignore this.
    pub fn poll_timeout(&self) -> Option<LocalTime> {
        self.connection.poll_timeout(&self.world)
    }

    // The session.

    /// This client's id, while it is joined.
    pub fn id(&self) -> Option<ClientId> {
        self.world.id
    }

    /// Whether the server has accepted this client, and neither has ended the session.
    pub fn is_joined(&self) -> bool {
        self.world.id.is_some()
    }

    /// Why the session ended, once it has.
    pub fn disconnect_cause(&self) -> Option<DisconnectCause> {
        self.connection.cause.filter(|_| self.connection.is_closed())
    }

    /// The [key](ClientConfig::reconnect_key) to give a new client that is to take this one's place.
    pub fn reconnect_key(&self) -> Option<ReconnectKey> {
        self.connection.reconnect_key
    }

    /// Gives it a key if its settings had none. A transport that has random numbers does this before connecting.
    pub fn set_default_reconnect_key(&mut self, key: ReconnectKey) {
        self.connection.reconnect_key.get_or_insert(key);
    }

    /// The state of the connection.
    pub fn stats(&self) -> ClientStats {
        ClientStats {
            clock: self.world.clock.stats(),
            budget_bytes_per_s: self.connection.budget_bytes_per_s(),
            bytes_waiting: self.out.bytes_waiting(),
            traffic: self.connection.traffic(),
        }
    }

    /// Sends a reliable, ordered message to the server's game. Before joining, it is held.
    ///
    /// It [waits](ClientStats::bytes_waiting) while the server or the link is busy. With 4 MiB waiting, it is refused.
    pub fn send_message(&mut self, bytes: &[u8]) -> Result<(), Error> {
        check_game_message(bytes)?;
        if self.connection.is_closed() {
            return Err(Error::NotJoined);
        }
        self.check_backlog()?;
        self.out.send(ToServer::Game(bytes.to_vec()));
        Ok(())
    }

    /// Sends a typed message. If a reliable one cannot be delivered, [`ClientEvent::Undelivered`] says why.
    ///
    /// With 4 MiB [waiting](ClientStats::bytes_waiting), it is refused.
    pub fn send<T>(&mut self, message: Message<T>, to: To, value: impl Borrow<T>) -> Result<(), Error> {
        self.world.joined_id()?;
        self.check_backlog()?;
        let schema = &self.world.catalog.schema;
        let envelope = message.seal(value.borrow(), None, to, schema)?;
        envelope.check_address(schema)?;
        if envelope.definition(schema).reliable {
            envelope.names.iter().for_each(|&name| properties::flush(&mut self.world, name, &mut self.out));
            self.out.send(ToServer::Message(envelope));
        } else {
            self.out.send_unreliably(ToServer::Message(envelope));
        }
        Ok(())
    }

    /// The scene that the server last [asked for](ClientEvent::LoadScene).
    pub fn scene(&self) -> Option<&Scene> {
        self.world.scenes.wanted.as_ref().map(|(_, scene)| scene)
    }

    /// Says that the game has loaded the server's scene. Give the version of this peer's own copy: if that is not the
    /// server's, the session ends with [`DisconnectCause::WrongScene`] and the scene's name.
    ///
    /// It fails, and the session goes on, if the last [`ClientEvent::LoadScene`] that was polled named another scene.
    pub fn finish_loading(&mut self, loaded: &Scene) -> Result<(), Error> {
        self.world.joined_id()?;
        match self.world.scenes.judge(loaded)? {
            Loaded::Wanted(number) => self.out.send(ToServer::SceneLoaded(number)),
            Loaded::Superseded => {}
            Loaded::OtherVersion(why) => self.connection.close(why, &mut self.world, &mut self.out),
        }
        Ok(())
    }

    /// Ends the session. Keep calling [`poll_transmit`](Self::poll_transmit) until it is empty.
    pub fn leave(&mut self) {
        handover::send_last_states(&mut self.world, &mut self.out);
        self.connection.close(
            Disconnect::new(DisconnectCause::Left, "the client left"),
            &mut self.world,
            &mut self.out,
        );
    }

    // The frame.

    /// Starts a frame at `now`: the instant that your own simulation's state is for.
    ///
    /// Every view is sampled for this instant and [`publish`](Self::publish) stamps with it, so uneven frames
    /// cannot make a neighbour shake.
    ///
    /// Models are corrected by what has arrived, then stepped, before anything is shown.
    pub fn update(&mut self, now: LocalTime) {
        self.update_in(now, &[]);
    }

    /// As [`update`](Self::update), lending each [`Model::World`](crate::model::Model::World) that steps need.
    pub fn update_in(&mut self, now: LocalTime, worlds: &[&dyn Any]) {
        let elapsed_s = now.secs_since(std::mem::replace(&mut self.world.frame_time, now));
        if !self.is_joined() {
            return;
        }
        self.out.now = self.world.now();
        world::update(&mut self.world, elapsed_s, worlds, &mut self.out);
        self.playout.update(&mut self.world, &mut self.out);
        world::release_delayed(&mut self.world, &mut self.out);
        if self.out.observer.is_set() {
            Observed::end_frame(&self.world, &mut self.out);
        }
    }

    /// The next event. Read them all after each [`update`](Self::update), before publishing.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        loop {
            let event = match self.out.pop_event()? {
                // The request crossed with a release or a handover, so the game could not answer it.
                Queued::Event(ClientEvent::AuthorityRequested { entity, .. }) if !self.controls(entity) => {
                    None
                }
                Queued::Event(event) => Some(event),
                Queued::Grant(entity) => handover::take_grant(&mut self.world, entity)
                    .inspect(|_| self.playout.show_granted(entity, &mut self.world, &mut self.out)),
            };
            if let Some(ClientEvent::LoadScene(scene)) = &event {
                self.world.scenes.polled = Some(scene.clone());
            }
            if event.is_some() {
                return event;
            }
        }
    }

    /// The shared time of the last [`update`](Self::update): what is published is stamped with it.
    pub fn now(&self) -> SharedTime {
        self.world.now()
    }

    /// The shared time at a local time. It is known from the moment of joining.
    pub fn shared_time(&self, local: LocalTime) -> Option<SharedTime> {
        self.world.clock.shared_time(local)
    }

    /// Every entity to draw in this frame, this client's own too, in the order of their ids.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        self.world.replicas.iter().filter_map(|(&id, replica)| Entity::new(&self.world, id, replica))
    }

    /// The entity, if it is to be drawn in this frame.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        Entity::new(&self.world, id, self.world.replicas.get(&id)?)
    }

    // Owned entities.

    /// Spawns an entity that this client owns. The id can be used at once; if the server refuses the spawn,
    /// [`ClientEvent::SpawnRefused`] says why. Every viewer gets `payload`, such as a callsign or a livery.
    pub fn spawn<'k>(
        &mut self,
        kind: impl Into<KindKey<'k>>,
        motion: Motion,
        payload: &[u8],
    ) -> Result<EntityId, Error> {
        self.spawn_at(kind, self.world.frame_time, motion, payload)
    }

    /// As [`spawn`](Self::spawn), for physics that does not run in step with frames.
    pub fn spawn_at<'k>(
        &mut self,
        kind: impl Into<KindKey<'k>>,
        time: LocalTime,
        motion: Motion,
        payload: &[u8],
    ) -> Result<EntityId, Error> {
        self.check_backlog()?;
        check_publish_time(time.secs_since(self.world.frame_time))?;
        let time = self.world.stamp(time);
        let id = publishing::spawn(&mut self.world, kind.into(), time, motion, payload, &mut self.out)?;
        self.playout.show_published(id, &mut self.world, &mut self.out);
        Ok(id)
    }

    /// Spawns an entity of a kind [without motion](crate::Kind::without_motion), which this client owns.
    pub fn spawn_without_motion<'k>(&mut self, kind: impl Into<KindKey<'k>>) -> Result<EntityId, Error> {
        self.spawn(kind, Motion::from(Body::default()), &[])
    }

    /// Despawns an entity that this client owns. Each viewer sees it go when its view reaches this instant.
    ///
    /// What the server spawned can only be released, unless its kind [says otherwise](crate::WhenOwnerLeaves::Despawn).
    pub fn despawn(&mut self, id: EntityId) -> Result<(), Error> {
        publishing::despawn(&mut self.world, id, &mut self.out)
    }

    /// Gives the motion of an owned entity at the instant of the last [`update`](Self::update).
    ///
    /// Only the first call in a frame is sent. A second is kept, and used if you then stop publishing. If you stop, an
    /// entity that was given no rates runs on for three send intervals, and is then held at its last pose.
    pub fn publish(&mut self, id: EntityId, motion: Motion) -> Result<(), Error> {
        self.publish_at(id, self.world.frame_time, motion)
    }

    /// As [`publish`](Self::publish), for physics that does not run in step with frames.
    pub fn publish_at(&mut self, id: EntityId, time: LocalTime, motion: Motion) -> Result<(), Error> {
        self.place(id, time, Placement { motion, base: None }, false)
    }

    /// As [`publish`](Self::publish), for a motion relative to `base`. Viewers draw it on the base as they show that.
    pub fn publish_on(&mut self, id: EntityId, base: EntityId, motion: Motion) -> Result<(), Error> {
        self.publish_on_at(id, base, self.world.frame_time, motion)
    }

    /// As [`publish_on`](Self::publish_on), for physics that does not run in step with frames.
    pub fn publish_on_at(
        &mut self,
        id: EntityId,
        base: EntityId,
        time: LocalTime,
        motion: Motion,
    ) -> Result<(), Error> {
        self.place(id, time, Placement { motion, base: Some(base) }, false)
    }

    /// As [`publish`](Self::publish), and no viewer shows a pose between the last one and this.
    pub fn teleport(&mut self, id: EntityId, motion: Motion) -> Result<(), Error> {
        self.teleport_at(id, self.world.frame_time, motion)
    }

    /// As [`teleport`](Self::teleport), for physics that does not run in step with frames.
    pub fn teleport_at(&mut self, id: EntityId, time: LocalTime, motion: Motion) -> Result<(), Error> {
        self.place(id, time, Placement { motion, base: None }, true)
    }

    /// Sets a signal of an owned entity, which goes with the next pose published. A control eases to the value.
    pub fn set_signal<'k>(
        &mut self,
        id: EntityId,
        signal: impl Into<SignalKey<'k>>,
        value: f64,
    ) -> Result<(), Error> {
        self.world.owned(id)?;
        self.world.ownership.set_signal(id, signal.into(), value, &self.world.catalog, self.world.frame_time)
    }

    /// Sets a property that is [written by the authority](Property::written_by_authority), on an owned entity. What is
    /// set in the frame of a spawn goes with the spawn.
    pub fn set_property<T>(
        &mut self,
        id: EntityId,
        property: Property<T>,
        value: impl Borrow<T>,
    ) -> Result<(), Error> {
        properties::write(&mut self.world, id, property.write(value.borrow())?, &mut self.out)
    }

    /// As [`set_property`](Self::set_property), to leave it with no value, or a map or list with no entries.
    pub fn clear_property<T>(&mut self, id: EntityId, property: Property<T>) -> Result<(), Error> {
        properties::write(&mut self.world, id, property.clear(), &mut self.out)
    }

    /// As [`set_property`](Self::set_property), for one entry of a map. `None` removes it.
    pub fn set_entry<K, V>(
        &mut self,
        id: EntityId,
        map: Property<BTreeMap<K, V>>,
        key: &K,
        value: Option<&V>,
    ) -> Result<(), Error>
    where
        K: Serialize + DeserializeOwned + Ord,
        V: Serialize + DeserializeOwned,
    {
        properties::write(&mut self.world, id, map.write_entry(key, value)?, &mut self.out)
    }

    /// Raises a cue of an entity that this client owns, with no model, at the instant of the last update.
    pub fn raise_cue(&mut self, id: EntityId, bytes: &[u8], policy: CuePolicy) -> Result<(), Error> {
        self.world.owned(id)?;
        self.check_backlog()?;
        self.out.raise_cue(CueRecord::from_game(id, self.now(), bytes)?, policy);
        Ok(())
    }

    // Authority.

    /// The entities that this client predicts or owns, in the order of their ids.
    pub fn controlled(&self) -> impl Iterator<Item = EntityId> {
        self.world.replicas.iter().map(|(&id, _)| id).filter(|&id| self.controls(id))
    }

    /// Whether this client predicts or owns an entity: whether it is among the [`controlled`](Self::controlled).
    pub fn controls(&self, id: EntityId) -> bool {
        self.world.controls(id)
    }

    /// Asks to control an entity. [`ClientEvent::AuthorityGained`] or [`ClientEvent::AuthorityRefused`] answers, or for a
    /// kind whose model the server runs, [`ControlGained`](crate::model::ModelEvent::ControlGained).
    pub fn request_authority(&mut self, id: EntityId) -> Result<(), Error> {
        self.world.joined_id()?;
        self.world.replicas.find(id)?;
        self.check_backlog()?;
        self.out.send(ToServer::Request { entity: id });
        Ok(())
    }

    /// Gives an entity to the server: an owned one as of its last published motion, and a predicted one when the
    /// server hears of it.
    pub fn release_authority(&mut self, id: EntityId) -> Result<(), Error> {
        handover::give_up(&mut self.world, id, None, &mut self.out)
    }

    /// Gives an owned or predicted entity to another client. This client loses it either way: if the other
    /// may not have it, the server keeps it.
    pub fn hand_over(&mut self, id: EntityId, to: ClientId) -> Result<(), Error> {
        handover::give_up(&mut self.world, id, Some(to), &mut self.out)
    }

    /// Sets what the next authority needs and viewers do not, such as trim and engine state.
    ///
    /// Call it whenever that changes. The last value goes with a handover. In case this client vanishes, it also goes to
    /// the server about once a second, or less often if all such copies would pass 64 kB/s.
    pub fn set_hidden_state(&mut self, id: EntityId, bytes: &[u8]) -> Result<(), Error> {
        handover::set_hidden_state(&mut self.world, id, bytes)
    }

    // Models.

    /// Spawns an entity that this client predicts and the server moves, such as its player or a projectile.
    ///
    /// It is stepped from this tick on, and the server starts it at the same tick, so their paths match. If the
    /// server refuses, [`ClientEvent::SpawnRefused`](crate::ClientEvent::SpawnRefused) says why.
    pub fn spawn_predicted<'k>(
        &mut self,
        kind: impl Into<KindKey<'k>>,
        motion: Motion,
        payload: &[u8],
    ) -> Result<EntityId, Error> {
        self.check_backlog()?;
        publishing::spawn_predicted(&mut self.world, kind.into(), motion, payload, &mut self.out)
    }

    /// Gives the input of an entity that this client controls. Call it each frame, before
    /// [`update`](Self::update); until the next call, its [held part](Model::held_input) repeats.
    pub fn set_input<M: Model>(&mut self, id: EntityId, input: M::Input) -> Result<(), Error> {
        let stepped = models::find_controlled::<M>(&self.world, id)?;
        self.world.simulation.models.set_input(stepped, input)
    }

    /// The newest `State` of an entity that this client steps.
    pub fn state<M: Model>(&self, id: EntityId) -> Result<&M::State, Error> {
        Ok(self.world.simulation.models.read(models::find::<M>(&self.world, id)?).0)
    }

    /// The newest `Aux` of an entity that this client steps.
    pub fn aux<M: Model>(&self, id: EntityId) -> Result<&M::Aux, Error> {
        Ok(self.world.simulation.models.read(models::find::<M>(&self.world, id)?).1)
    }

    /// The `State` at the instant shown, as [`Model::interpolate`] blends it.
    pub fn shown_state<M: Model>(&self, id: EntityId) -> Result<M::State, Error> {
        let simulation = &self.world.simulation;
        Ok(simulation.models.state_at(models::find::<M>(&self.world, id)?, simulation.shown_moment()))
    }

    /// Changes `State` or `Aux` of an entity that this client controls, now and in every replay of this tick.
    /// With variable steps, the change is made as the tick ends.
    ///
    /// For a predicted entity it is a prediction: pass the tick returned to the server's
    /// [`edit_at`](crate::Server::edit_at), or the server's next word undoes it.
    pub fn edit<M: Model>(
        &mut self,
        id: EntityId,
        change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
    ) -> Result<Tick, Error> {
        models::edit::<M>(&mut self.world, id, change)
    }

    /// The server's latest [notes](crate::model::Step::debug) on an entity that this client predicts, oldest first.
    #[cfg(feature = "debug-buffer")]
    pub fn debug_notes<M: Model>(&self, id: EntityId) -> impl Iterator<Item = (Tick, M::Debug)> {
        let notes = self.world.simulation.notes.of(id);
        notes.filter_map(|(moment, note)| Some((moment.tick(), crate::model::encoding::decode(note)?)))
    }

    /// Runs each input this long after it is given, which shortens every replay by as much.
    ///
    /// It can change at any time, and eases in. Delay beyond the lead would gain nothing and is not applied.
    pub fn set_input_delay(&mut self, delay: Duration) {
        self.world.simulation.pace.wanted_delay_s = delay.as_secs_f64();
    }

    /// The simulated seconds for each real second, as the server last [set](crate::Server::set_time_scale) them.
    pub fn time_scale(&self) -> f64 {
        self.world.simulation.clock.anchor.scale
    }

    /// How prediction is going.
    pub fn prediction_stats(&self) -> PredictionStats {
        self.world.simulation.stats
    }

    /// Keeps a [`Model::World`] for every step to borrow, in place of any other of its type.
    pub fn set_world<W: Any + Send + Sync>(&mut self, world: W) {
        self.world.simulation.worlds.set(world);
    }

    /// The world of this type that [`set_world`](Self::set_world) was given.
    pub fn world_mut<W: Any>(&mut self) -> Option<&mut W> {
        self.world.simulation.worlds.get_mut()
    }

    // Views.

    /// Changes how an entity is shown. The instant shown eases to the new view's, so nothing jumps.
    pub fn set_view(&mut self, id: EntityId, view: View) -> Result<(), Error> {
        let kind = self.world.catalog.kind(self.world.replicas.find(id)?.kind);
        if view == View::Simulated && !kind.simulated_by_viewers {
            return Err(Error::NotSimulated(kind.name.clone()));
        }
        let replica = self.replica_to_change(id)?;
        replica.view = view;
        replica.track.set_view(view);
        Ok(())
    }

    /// Sets where the camera is, for [`View::Auto`] and the server's range of interest. With `None`, the
    /// default, it is wherever the entities that this client controls are.
    pub fn set_viewpoint(&mut self, viewpoint: Option<Vec3>) -> Result<(), Error> {
        check_viewpoint(viewpoint)?;
        self.playout.viewpoint = viewpoint;
        Ok(())
    }

    /// Shows all the entities of one group at one instant, however far apart they are: that of the member which
    /// needs the longest delay. Group numbers are your own, and `None` takes the entity out of its group.
    ///
    /// Entities that this client controls keep their own instant.
    pub fn set_group(&mut self, id: EntityId, group: Option<u32>) -> Result<(), Error> {
        self.replica_to_change(id)?.links.game_group = group;
        Ok(())
    }

    /// Shows every remote entity this much later than its view would, or earlier if negative: to make up for a
    /// display's own lag, say. The limit is 10 s either way, and the change eases in.
    pub fn set_time_offset_s(&mut self, offset_s: f64) -> Result<(), Error> {
        check_time_offset(offset_s).map_err(Error::InvalidConfig)?;
        self.playout.time_offset_s = offset_s;
        self.world.views_have_changed = true;
        Ok(())
    }

    /// As [`set_time_offset_s`](Self::set_time_offset_s) for one entity, on top of that and of its kind's
    /// [offset](crate::ViewSettings::time_offset_s). A rider takes its base's.
    pub fn set_entity_time_offset_s(&mut self, id: EntityId, offset_s: f64) -> Result<(), Error> {
        check_time_offset(offset_s).map_err(Error::InvalidConfig)?;
        self.replica_to_change(id)?.track.offset_by(offset_s);
        Ok(())
    }

    /// Makes the next [`update`](Self::update) show every remote entity at exactly this instant, whatever its view
    /// and offsets. Several clients that are given one instant draw one picture, as the screens of a cockpit must.
    ///
    /// Call it before each update. When you stop, each view eases back to its own instant.
    pub fn show_next_at(&mut self, instant: SharedTime) {
        self.playout.agreed_instant = Some(instant);
    }

    /// Has the server send back an entity that this client controls, so that [`Entity::echo`](crate::Entity::echo)
    /// shows it as others see it in `view`. `None` stops that.
    pub fn set_echo(&mut self, id: EntityId, view: Option<View>) -> Result<(), Error> {
        let replica = self.world.replicas.get_mut(&id).ok_or(Error::UnknownEntity(id))?;
        replica.echo = view.map(|view| Box::new(Echo::new(&self.world.catalog, replica.kind, view)));
        replica.track.replan();
        Ok(())
    }

    fn place(
        &mut self,
        id: EntityId,
        time: LocalTime,
        placement: Placement,
        is_teleport: bool,
    ) -> Result<(), Error> {
        check_publish_time(time.secs_since(self.world.frame_time))?;
        let time = self.world.stamp(time);
        publishing::publish(&mut self.world, id, time, placement, is_teleport, &mut self.out)?;
        self.playout.show_published(id, &mut self.world, &mut self.out);
        Ok(())
    }

    fn replica_to_change(&mut self, id: EntityId) -> Result<&mut Replica, Error> {
        self.world.views_have_changed = true;
        self.world.replicas.get_mut(&id).ok_or(Error::UnknownEntity(id))
    }

    fn check_backlog(&self) -> Result<(), Error> {
        check_limit(self.out.bytes_waiting(), MAX_BACKLOG_BYTES, "bytes of messages waiting to be sent")
    }
}

/// Entities as this frame shows them.
impl Poses for Client {
    fn pose(&self, entity: EntityId) -> Option<Body> {
        Some(self.entity(entity)?.shown().body())
    }

    fn entities(&self, kind: &str) -> Vec<EntityId> {
        self.entities().filter(|entity| entity.kind() == kind).map(|entity| entity.id()).collect()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Client");
        fields
            .field("id", &self.world.id)
            .field("entities", &self.world.replicas.len())
            .finish_non_exhaustive()
    }
}
