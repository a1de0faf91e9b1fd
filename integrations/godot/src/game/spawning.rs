//! One node for each entity: those that the game spawns and frees, and those that appear and go.

use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;
use inphase::{Body, ClientId, EntityId, Motion};

use super::Replicas;
use super::last_known::LastKnown;
use super::mover::Mover;
use super::replica::{Replica, Tick};
use super::shared_peer::SharedPeer;
use super::signals::Signals;
use crate::blueprint::{Blueprint, kind_name};
use crate::body::Spatial;
use crate::error::Error;
use crate::nodes::{InphaseEntity, InphaseSession};
use crate::peer::{Side, Status, on_side};

pub(crate) struct Spawner {
    session: Gd<InphaseSession>,
    blueprints: Vec<Rc<Blueprint>>,
    pixels_per_metre: f64,
    peer: Rc<SharedPeer>,
    replicas: Replicas,
    pub(super) last_known: LastKnown,
}

impl Spawner {
    pub(super) fn new(
        session: Gd<InphaseSession>,
        blueprints: Vec<Rc<Blueprint>>,
        peer: Rc<SharedPeer>,
        replicas: Replicas,
        last_known: LastKnown,
    ) -> Self {
        let pixels_per_metre = session.bind().pixels_per_metre;
        Self { session, blueprints, pixels_per_metre, peer, replicas, last_known }
    }

    pub fn instantiate(&self, kind: &str) -> Result<Gd<Node>, Error> {
        let root = self.blueprint(kind)?.scene.instantiate();
        root.ok_or_else(|| Error::Invalid(format!("the scene of {kind:?} cannot be instantiated")))
    }

    /// Puts the game's new node in the session and in the tree.
    pub(super) fn spawn(&self, root: Gd<Node>, player: Option<ClientId>, tick: Tick) -> Result<(), Error> {
        let entity =
            InphaseEntity::of(&root).ok_or_else(|| Error::invalid("the node has no InphaseEntity"))?;
        if root.get_parent().is_some() || entity.bind().id().is_some() {
            return Err(Error::invalid("spawn takes a new node, and adds it to the tree itself"));
        }
        let blueprint = self.blueprint(&kind_name(&entity.bind(), &root))?.clone();
        let (parent, mover) = (self.parent(), self.mover(&root, &entity));
        let motion = match &mover {
            Some(mover) => mover.first_motion(mover.spatial.pose_under(&parent)),
            None => Body::default().into(),
        };
        // A rigid body that is added between ticks misses this one's physics step.
        let waits = mover.as_ref().is_some_and(Mover::is_rigid) && !Engine::singleton().is_in_physics_frame();
        let time = if waits { tick.time.plus_secs(tick.seconds) } else { tick.time };
        let id = self.spawn_entity(&blueprint, player, time, motion)?;

        let replica = self.register(id, (root, entity), blueprint, mover, tick)?;
        // These go first, since a server cannot write an owner's values once it has given the entity away.
        let mut outcome = replica.properties.send(&replica.root, replica.status.get(), &self.peer);
        if replica.is_moved_here() {
            outcome = outcome.and(replica.publish_signals());
        }
        if player.is_some() && self.peer.get()?.server().is_some() {
            outcome = outcome.and(replica.hand_over_now(player));
            replica.status.set(self.peer.get()?.status(id).unwrap_or(replica.status.get()));
        }
        if let Err(error) = outcome {
            replica.report(&error);
        }
        let mut signals = Signals::default();
        self.add_to_tree(&replica, parent, &mut signals);
        signals.emit(|| true);
        Ok(())
    }

    fn spawn_entity(
        &self,
        blueprint: &Blueprint,
        player: Option<ClientId>,
        time: inphase::LocalTime,
        motion: Motion,
    ) -> Result<EntityId, Error> {
        let kind = blueprint.kind.name();
        Ok(match (self.peer.get()?.side(), player) {
            (Side::Server(server), Some(player)) if !server.clients().any(|each| each == player) => {
                return Err(inphase::Error::UnknownClient(player).into());
            }
            (Side::Server(server), _) => server.spawn_at(kind, time, motion, &[])?,
            (Side::Client(_), _) if !blueprint.is_spawnable_by_clients => {
                return Err(Error::NotServer("spawn a scene that is not Spawnable By Clients"));
            }
            (Side::Client(client), Some(player)) if client.id() != Some(player) => {
                return Err(Error::NotServer("spawn for another player"));
            }
            (Side::Client(client), _) if blueprint.model.is_some() => {
                client.spawn_predicted(kind, motion, &[])?
            }
            (Side::Client(client), _) => client.spawn_at(kind, time, motion, &[])?,
        })
    }

    /// Makes a node for each entity that has none. It has its pose and its variables before its `_ready`.
    pub(super) fn add_new(&self, tick: Tick, signals: &mut Signals) -> Result<(), Error> {
        let new: Vec<_> = {
            let (peer, replicas) = (self.peer.get()?, self.replicas.borrow());
            let new = peer.entities().filter(|(id, _)| !replicas.contains_key(id));
            new.map(|(id, kind)| (id, kind.to_owned())).collect()
        };
        for (id, kind) in new {
            let shown = {
                let peer = self.peer.get()?;
                peer.viewed(id).or_else(|| peer.estimated(id))
            };
            let replica = self.make(id, &kind, shown, tick)?;
            replica.properties.receive(&replica.root, None, false, &self.peer)?;
            replica.show_signals()?;
            if replica.is_moved_here() {
                let handover = self.peer.get()?.server().and_then(|server| server.handover(id).ok());
                replica.handover.set(handover.map(Box::new));
            }
            self.add_to_tree(&replica, self.parent(), signals);
        }
        Ok(())
    }

    /// If an entity has come and gone between two ticks, gives it a node until the end of this one, to play its cues.
    pub(super) fn add_missed(&self, id: EntityId, tick: Tick, signals: &mut Signals) -> Result<(), Error> {
        if !self.replicas.borrow().contains_key(&id)
            && let Some(last) = self.last_known.take_if_gone(id)
        {
            let replica = self.make(id, &last.kind, last.body, tick)?;
            replica.properties.restore(&replica.root, &last.properties);
            for (variable, value) in replica.blueprint.signals.iter().zip(last.signals) {
                variable.write_number(&replica.root, value);
            }
            replica.status.set(Status { controller: last.controller, ..Status::GONE });
            self.add_to_tree(&replica, self.parent(), signals);
        }
        Ok(())
    }

    /// A node for another peer's entity, which is not yet in the tree.
    fn make(&self, id: EntityId, kind: &str, shown: Option<Body>, tick: Tick) -> Result<Rc<Replica>, Error> {
        let root = self.instantiate(kind)?;
        let entity =
            InphaseEntity::of(&root).ok_or_else(|| Error::invalid("the scene has no InphaseEntity"))?;
        let mover = self.mover(&root, &entity);
        if let Some((mover, shown)) = mover.as_ref().zip(shown) {
            mover.spatial.place_under(&self.parent(), shown.into());
        }
        self.register(id, (root, entity), self.blueprint(kind)?.clone(), mover, tick)
    }

    /// Despawns the entities whose nodes the game has freed. One that this peer may not despawn comes back.
    pub(super) fn despawn_freed(&self) -> Result<(), Error> {
        let freed: Vec<_> =
            self.replicas.borrow_mut().extract_if(.., |_, replica| replica.is_freed()).collect();
        let mut signals = Signals::default();
        for (id, replica) in freed {
            let mut peer = self.peer.get()?;
            let outcome = peer.status(id).map(|_| on_side!(peer.side(), core => core.despawn(id)));
            // A cue that is still on its way must not bring the node back.
            self.last_known.forget(id);
            let Some(outcome) = outcome else { continue };
            if outcome.is_err() {
                replica.report(
                    &"a client can free only what it has spawned and owns, so the node will come back",
                );
            }
            if replica.root.is_instance_valid() {
                signals.push(&self.session, "despawned", &[replica.root.to_variant()]);
            }
        }
        signals.emit(|| self.peer.get().is_ok());
        Ok(())
    }

    /// Frees the nodes whose entities are gone.
    pub(super) fn remove_gone(&self) -> Result<(), Error> {
        let gone: Vec<_> = {
            let peer = self.peer.get()?;
            self.replicas.borrow_mut().extract_if(.., |&id, _| peer.status(id).is_none()).collect()
        };
        let mut signals = Signals::default();
        for (_, replica) in gone.iter().filter(|(_, replica)| replica.root.is_instance_valid()) {
            replica.root.clone().queue_free();
            signals.push(&self.session, "despawned", &[replica.root.to_variant()]);
        }
        signals.emit(|| self.peer.get().is_ok());
        Ok(())
    }

    fn register(
        &self,
        id: EntityId,
        nodes: (Gd<Node>, Gd<InphaseEntity>),
        blueprint: Rc<Blueprint>,
        mover: Option<Mover>,
        tick: Tick,
    ) -> Result<Rc<Replica>, Error> {
        let replica = Rc::new(Replica::new(id, nodes, blueprint, mover, self.peer.clone(), tick.time)?);
        replica.entity.clone().bind_mut().attach(&replica, self.session.clone());
        self.replicas.borrow_mut().insert(id, replica.clone());
        Ok(replica)
    }

    fn add_to_tree(&self, replica: &Replica, mut parent: Gd<Node>, signals: &mut Signals) {
        replica.start_under(&parent);
        // The same path on every peer.
        let mut root = replica.root.clone();
        root.set_name(&format!("{} {}", replica.blueprint.kind.name(), replica.id));
        let (arguments, status) = ([root.to_variant()], replica.status.get());
        parent.add_child(&root);
        signals.push(&self.session, "spawned", &arguments);
        if status.is_controlled() {
            signals.push(&replica.entity, "control_gained", &[]);
        }
        signals.append(replica.early_cues.take().unwrap_or_default());
    }

    fn mover(&self, root: &Gd<Node>, entity: &Gd<InphaseEntity>) -> Option<Mover> {
        Some(Mover::new(Spatial::of(root, self.pixels_per_metre)?, entity.bind().visual_node()))
    }

    fn parent(&self) -> Gd<Node> {
        let path = self.session.bind().spawn_path.clone();
        self.session.get_node_or_null(&path).unwrap_or_else(|| self.session.clone().upcast())
    }

    fn blueprint(&self, kind: &str) -> Result<&Rc<Blueprint>, Error> {
        let found = self.blueprints.iter().find(|blueprint| blueprint.kind.name() == kind);
        found.ok_or_else(|| {
            let kinds: Vec<_> = self.blueprints.iter().map(|blueprint| blueprint.kind.name()).collect();
            Error::Invalid(format!("the session's Scenes has no kind {kind:?}, only {kinds:?}"))
        })
    }
}
