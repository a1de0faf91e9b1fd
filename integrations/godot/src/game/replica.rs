//! One entity of the session and the node that stands for it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use godot::classes::Engine;
use godot::prelude::*;
use inphase::model::CuePolicy;
use inphase::{Authority, ClientId, EntityId, Handover, LocalTime, Vec3};

use super::mover::Mover;
use super::prediction::Prediction;
use super::properties::Properties;
use super::shared_peer::SharedPeer;
use super::signals::{Signals, player_number};
use super::streak::Streak;
use crate::blueprint::Blueprint;
use crate::body::Spatial;
use crate::error::Error;
use crate::model::Stepped;
use crate::nodes::InphaseEntity;
use crate::peer::{Role, Side, Status, on_side};

/// A mistake that is made in every tick is logged once, and so are at most this many different ones.
const MAX_REPORTS: usize = 16;
/// How long a host's view may take to reach a spawn. One that takes longer is out of its player's sight.
const VIEW_WAIT_S: f64 = 0.5;

/// The physics tick that is being run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tick {
    pub time: LocalTime,
    pub seconds: f64,
}

pub(crate) struct Replica {
    pub id: EntityId,
    pub root: Gd<Node>,
    pub entity: Gd<InphaseEntity>,
    pub status: Cell<Status>,
    pub(super) blueprint: Rc<Blueprint>,
    pub(super) properties: Properties,
    pub(super) mover: Option<Mover>,
    prediction: Option<Prediction>,
    peer: Rc<SharedPeer>,
    born: LocalTime,
    /// Another peer has changed a property.
    pub(super) is_stale: Cell<bool>,
    /// Where to go on from, after a grant or a correction.
    pub(super) handover: Cell<Option<Box<Handover>>>,
    /// Who gets the entity once this tick's pose and properties have been sent.
    successor: Cell<Option<Option<ClientId>>>,
    /// What the node raises while it enters the tree, which must follow `spawned`. `None` from then on.
    pub(super) early_cues: RefCell<Option<Signals>>,
    has_teleported: Cell<bool>,
    corrections: RefCell<Streak>,
    reported: RefCell<BTreeSet<String>>,
}

impl Replica {
    pub(super) fn new(
        id: EntityId,
        (root, entity): (Gd<Node>, Gd<InphaseEntity>),
        blueprint: Rc<Blueprint>,
        mover: Option<Mover>,
        peer: Rc<SharedPeer>,
        born: LocalTime,
    ) -> Result<Self, Error> {
        let status = peer.get()?.status(id).unwrap_or(Status::GONE);
        let predicted = blueprint.model.clone().zip(mover.as_ref());
        Ok(Self {
            prediction: predicted.map(|(model, mover)| Prediction::new(id, model, mover.spatial.clone())),
            properties: Properties::new(id, blueprint.clone()),
            status: Cell::new(status),
            is_stale: Cell::new(false),
            handover: Cell::new(None),
            successor: Cell::new(None),
            early_cues: RefCell::new(Some(Signals::default())),
            has_teleported: Cell::new(false),
            corrections: RefCell::default(),
            reported: RefCell::default(),
            id,
            root,
            entity,
            blueprint,
            mover,
            peer,
            born,
        })
    }

    /// Whether the game has freed the node, or is about to.
    pub(super) fn is_freed(&self) -> bool {
        !self.root.is_instance_valid() || self.root.is_queued_for_deletion()
    }

    pub(super) fn is_in_tree(&self) -> bool {
        self.root.is_instance_valid() && self.root.is_inside_tree()
    }

    pub(super) fn stepped(&self) -> Option<Rc<Stepped>> {
        Some(self.prediction.as_ref().filter(|_| self.is_in_tree())?.stepped.clone())
    }

    /// Whether the game's scripts or physics move the node on this peer.
    pub(super) fn is_moved_here(&self) -> bool {
        self.prediction.is_none() && matches!(self.status.get().role, Role::Owner | Role::Server)
    }

    pub(super) fn report(&self, mistake: &dyn std::fmt::Display) {
        let (mut reported, text) = (self.reported.borrow_mut(), mistake.to_string());
        if reported.len() < MAX_REPORTS && reported.insert(text.clone()) {
            godot_error!("inphase: {} {}: {text}", self.blueprint.kind.name(), self.id);
        }
    }

    /// A warning, since standing on something that moves has the same effect as the mistakes.
    pub(super) fn note_correction(&self, tick: Tick) {
        if self.corrections.borrow_mut().add(tick.time) {
            godot_warn!(
                "inphase: {} {} is being corrected all the time. That is normal while it touches something that \
                 moves. Otherwise check that it moves only in _inphase_step, that the step does not read Input, and \
                 that what it reads or changes is in Input Properties or State Properties",
                self.blueprint.kind.name(),
                self.id
            );
        }
    }

    /// Readies the node for its `_ready`.
    pub(super) fn start_under(&self, parent: &Gd<Node>) {
        if let Some(mover) = self.mover.as_ref().filter(|_| !self.is_moved_here()) {
            mover.stop();
        }
        if let Some(prediction) = &self.prediction {
            prediction.start_under(parent);
        }
    }

    // A tick.

    pub(super) fn prepare_step(&self) -> Result<(), Error> {
        let Some(prediction) = &self.prediction else { return Ok(()) };
        let edited = prediction.apply_edits(&self.peer);
        match self.status.get().role {
            role @ (Role::Predictor | Role::Server) => edited.and(prediction.give_input(role, &self.peer)),
            Role::Viewer | Role::Owner => edited,
        }
    }

    /// Brings the node up to date with the session, before the game's scripts run.
    pub(super) fn refresh(&self, tick: Tick, signals: &mut Signals) -> Result<(), Error> {
        let Some(status) = self.peer.get()?.status(self.id) else { return Ok(()) };
        let old = self.status.replace(status);
        if status.role != old.role {
            self.change_role(status.role)?;
        }
        // The server stays the authority of a predicted entity, whoever controls it.
        let is_handed_over =
            status.is_authority != old.is_authority || status.role != old.role && self.prediction.is_none();
        if self.is_stale.take() || is_handed_over {
            for name in self.properties.receive(&self.root, Some(status), is_handed_over, &self.peer)? {
                signals.push(&self.entity, "property_changed", &[StringName::from(name).to_variant()]);
            }
        }
        if status.controller != old.controller {
            signals.push(
                &self.entity,
                "controller_changed",
                &[player_number(status.controller).to_variant()],
            );
        }
        if status.is_controlled() != old.is_controlled() {
            signals.push(
                &self.entity,
                if status.is_controlled() { "control_gained" } else { "control_lost" },
                &[],
            );
        }

        let Some(mover) = &self.mover else { return Ok(()) };
        match (self.is_moved_here(), self.handover.take()) {
            (true, Some(handover)) => {
                mover.resume(&handover, tick.seconds);
                self.show_signals()
            }
            (true, None) => Ok(()),
            (false, _) => self.show(mover, tick),
        }
    }

    fn change_role(&self, role: Role) -> Result<(), Error> {
        if let Some(prediction) = &self.prediction {
            prediction.reset_input();
        } else if role == Role::Server {
            let handover = self.peer.get()?.server().map(|server| server.handover(self.id)).transpose()?;
            self.handover.set(handover.map(Box::new));
        } else if let Some(mover) = self.mover.as_ref().filter(|_| role == Role::Viewer) {
            mover.stop();
        }
        Ok(())
    }

    fn show(&self, mover: &Mover, tick: Tick) -> Result<(), Error> {
        let shown = {
            let peer = self.peer.get()?;
            // The server's estimate is ahead of a host's view, which would then seem to jump back.
            let awaits_view = peer.player().is_some() && tick.time.secs_since(self.born) < VIEW_WAIT_S;
            peer.viewed(self.id).or_else(|| peer.estimated(self.id).filter(|_| !awaits_view))
        };
        if let Some(shown) = shown {
            mover.show(shown, tick.seconds);
        }
        match &self.prediction {
            Some(prediction) if prediction.show(&self.peer)? => Ok(()),
            _ => self.show_signals(),
        }
    }

    pub(super) fn show_signals(&self) -> Result<(), Error> {
        for variable in &self.blueprint.signals {
            let value = self.peer.get()?.signal(self.id, &variable.name);
            if let Some(value) = value {
                variable.write_number(&self.root, value);
            }
        }
        Ok(())
    }

    /// Sends what the game's scripts and physics have done in this tick.
    pub(super) fn publish(&self, tick: Tick) -> Result<(), Error> {
        let status = self.status.get();
        if self.peer.get()?.status(self.id).is_none_or(|now| now.role != status.role) {
            return Ok(());
        }
        let mut outcome = self.properties.send(&self.root, status, &self.peer);
        if let Some(mover) = self.mover.as_ref().filter(|_| self.is_moved_here()) {
            outcome = outcome.and(self.publish_signals()).and(self.publish_motion(mover, tick));
        }
        match self.successor.take() {
            Some(successor) => outcome.and(self.hand_over_now(successor)),
            None => outcome,
        }
    }

    pub(super) fn publish_signals(&self) -> Result<(), Error> {
        for variable in &self.blueprint.signals {
            let (value, mut peer) = (variable.number(&variable.read(&self.root)?), self.peer.get()?);
            on_side!(peer.authority_side(self.id), core => core.set_signal(self.id, variable.name.as_str(), value))?;
        }
        Ok(())
    }

    fn publish_motion(&self, mover: &Mover, tick: Tick) -> Result<(), Error> {
        let time_scale = if self.root.can_process() { Engine::singleton().get_time_scale() } else { 0.0 };
        let motion = mover.motion(mover.spatial.pose()).with_time_scale(time_scale);
        let mut peer = self.peer.get()?;
        if self.has_teleported.take() {
            on_side!(peer.authority_side(self.id), core => core.teleport_at(self.id, tick.time, motion))?;
        } else {
            on_side!(peer.authority_side(self.id), core => core.publish_at(self.id, tick.time, motion))?;
        }
        let shown = peer.viewed(self.id).or_else(|| peer.estimated(self.id));
        drop(peer);
        if let Some(shown) = shown {
            mover.draw(shown, tick.seconds);
        }
        Ok(())
    }

    pub(super) fn hand_over_now(&self, successor: Option<ClientId>) -> Result<(), Error> {
        match (self.peer.get()?.side(), successor) {
            (Side::Server(server), None) => server.set_authority(self.id, Authority::Server)?,
            (Side::Server(server), Some(player)) if self.prediction.is_some() => {
                server.set_authority(self.id, Authority::Predicted(player))?;
            }
            (Side::Server(server), Some(player)) => {
                server.set_authority(self.id, Authority::Owner(player))?
            }
            (Side::Client(client), None) => client.release_authority(self.id)?,
            (Side::Client(client), Some(player)) => client.hand_over(self.id, player)?,
        }
        Ok(())
    }

    // The game's calls.

    pub fn velocity(&self) -> Variant {
        let velocity = |mover: &Mover| mover.spatial.vector(mover.velocity());
        self.mover.as_ref().map(velocity).unwrap_or_default()
    }

    pub fn request_control(&self) -> Result<(), Error> {
        let mut peer = self.peer.get()?;
        let player = peer
            .player_mut()
            .ok_or_else(|| Error::invalid("a dedicated server has no player: use hand_over"))?;
        Ok(player.request_authority(self.id)?)
    }

    /// `None` is the server.
    pub fn hand_over(&self, successor: Option<ClientId>) -> Result<(), Error> {
        let peer = self.peer.get()?;
        match (peer.server(), successor) {
            (Some(server), Some(player)) if !server.clients().any(|each| each == player) => {
                return Err(inphase::Error::UnknownClient(player).into());
            }
            (None, _) if !peer.controls(self.id) => {
                return Err(Error::NotServer("hand over what another controls"));
            }
            _ => self.successor.set(Some(successor)),
        }
        Ok(())
    }

    pub fn teleport(&self, place: &Variant) -> Result<(), Error> {
        let mover =
            self.mover.as_ref().ok_or_else(|| Error::invalid("only a Node3D or a Node2D can teleport"))?;
        let pose = Spatial::pose_of(&mover.spatial, place).ok_or_else(|| {
            Error::invalid("teleport takes a global position or transform, in 3D or 2D as the node is")
        })?;
        let mut peer = self.peer.get()?;
        if self.is_moved_here() {
            drop(peer);
            self.has_teleported.set(true);
            mover.teleport(pose);
            return Ok(());
        }
        let server = peer.server_mut().ok_or(Error::NotServer("teleport what this peer does not move"))?;
        Ok(server
            .teleport(self.id, inphase::Motion::from(pose).with_velocity(Vec3::ZERO).with_spin(Vec3::ZERO))?)
    }

    /// Returns this peer's own `cue_raised`, with these `arguments`, if it is to be emitted now. The core's copy would
    /// come in the next tick, when the node may have been freed.
    pub fn raise_cue(&self, cue: Vec<u8>, arguments: &[Variant]) -> Result<Signals, Error> {
        let mut signals = Signals::default();
        if let Some(prediction) = &self.prediction
            && let Some(cues) = prediction.stepped.cues.borrow_mut().as_mut()
        {
            cues.push(cue);
            return Ok(signals);
        }
        // A host despawns as the server, which would overtake a cue from its player.
        match self.peer.get()?.side() {
            Side::Server(server) => server.raise_cue(self.id, &cue, CuePolicy::EVERYONE.without_server())?,
            Side::Client(client) => {
                client.raise_cue(self.id, &cue, CuePolicy::EVERYONE.without_controller())?
            }
        }
        self.early_cues.borrow_mut().as_mut().unwrap_or(&mut signals).push(
            &self.entity,
            "cue_raised",
            arguments,
        );
        Ok(signals)
    }
}
