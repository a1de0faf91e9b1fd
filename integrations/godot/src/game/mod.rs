//! A running session, and the order of its work in a physics tick.
//!
//! A tick begins before any script's `_physics_process`: it receives, steps the models, updates the nodes and emits
//! signals. It ends after them all, by publishing and sending. So what is drawn together is stamped together.

mod events;
mod last_known;
mod mover;
mod prediction;
mod properties;
mod replica;
mod shared_peer;
mod signals;
mod spawning;
mod streak;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use godot::classes::Engine;
use godot::prelude::*;
use inphase::{ClientEvent, DisconnectCause, EntityId, Schema, ServerEvent};

use self::events::Events;
use self::last_known::LastKnown;
pub(crate) use self::replica::Replica;
use self::replica::Tick;
use self::shared_peer::SharedPeer;
pub(crate) use self::signals::{Signals, player_number};
use self::spawning::Spawner;
use crate::blueprint::Blueprint;
use crate::clock::{Frame, TickClock};
use crate::error::Error;
use crate::model::Nodes;
use crate::nodes::InphaseSession;
use crate::peer::{Peer, on_side};

/// It is emitted while the tree is paused too, so a menu does not cost the connection.
const TICK_SIGNAL: &str = "physics_frame";

type Replicas = Rc<RefCell<BTreeMap<EntityId, Rc<Replica>>>>;

pub(crate) struct Game {
    pub peer: Rc<SharedPeer>,
    pub schema: Schema,
    pub spawner: Spawner,
    pub is_server: bool,
    session: Gd<InphaseSession>,
    replicas: Replicas,
    clock: Cell<TickClock>,
    tick_source: (Gd<SceneTree>, Callable),
}

impl Game {
    /// Runs in every physics tick from now until [`end`](Self::end). `session` must be in the tree.
    pub fn start(
        session: Gd<InphaseSession>,
        mut peer: Peer,
        schema: Schema,
        blueprints: Vec<Rc<Blueprint>>,
    ) -> Rc<Self> {
        let now = inphase_quic::now();
        peer.update(now, &());
        let last_known = LastKnown::default();
        on_side!(peer.side(), core => core.set_observer(Box::new(last_known.clone())));
        let is_server = peer.server().is_some();
        let (peer, replicas) = (Rc::new(SharedPeer::new(peer)), Replicas::default());
        let spawner = Spawner::new(session.clone(), blueprints, peer.clone(), replicas.clone(), last_known);
        Rc::new_cyclic(|game: &Weak<Self>| {
            let (begin, end) = (hook(game.clone(), Self::begin_tick), hook(game.clone(), Self::end_tick));
            let on_tick = Callable::from_fn("inphase_tick", move |_| {
                // Godot runs deferred calls once every node has had its `_physics_process`.
                end.call_deferred(&[]);
                begin.call(&[]);
            });
            let mut tree = session.get_tree();
            tree.connect(TICK_SIGNAL, &on_tick);
            let clock = Cell::new(TickClock::new(now));
            Self { peer, schema, spawner, is_server, session, replicas, clock, tick_source: (tree, on_tick) }
        })
    }

    /// Leaves the session, and frees its nodes.
    pub fn end(&self) -> Result<(), Error> {
        self.peer.close()?;
        let (mut tree, on_tick) = self.tick_source.clone();
        tree.disconnect(TICK_SIGNAL, &on_tick);
        for replica in self.replicas.take().into_values().filter(|replica| !replica.is_freed()) {
            replica.root.clone().queue_free();
        }
        Ok(())
    }

    pub fn replica(&self, id: EntityId) -> Option<Rc<Replica>> {
        self.replicas.borrow().get(&id).cloned()
    }

    /// An entity's node, or null.
    pub fn node(&self, id: EntityId) -> Variant {
        let replica = self.replica(id).filter(|replica| replica.root.is_instance_valid());
        replica.map(|replica| replica.root.to_variant()).unwrap_or_default()
    }

    pub fn spawn(&self, root: Gd<Node>, player: Option<inphase::ClientId>) -> Result<(), Error> {
        self.spawner.spawn(root, player, self.tick())
    }

    fn begin_tick(&self) -> Result<(), Error> {
        self.advance_clock();
        let (tick, mut spawned) = (self.tick(), Signals::default());
        let received = self.peer.get()?.receive();
        if let Err(error) = received {
            return self.disconnect(&[
                events::name(DisconnectCause::ConnectionLost),
                error.to_string().to_variant(),
            ]);
        }
        self.spawner.despawn_freed()?;
        if self.is_server {
            // What a client has just spawned needs its node for its first step.
            log(self.spawner.add_new(tick, &mut spawned))?;
        }
        self.for_each(Replica::prepare_step)?;
        let replicas = self.replicas.clone();
        let nodes = Nodes(Box::new(move |id| replicas.borrow().get(&id)?.stepped()));
        self.peer.get()?.update(tick.time, &nodes);

        let (on_server, on_client) = Events::poll(self)?;
        log(self.spawner.add_new(tick, &mut spawned))?;
        // The game hears that a player has joined before it hears of anything that the player sees or does.
        let (mut joins, mut events) = (Events::new(self), Events::new(self));
        for event in on_server {
            let queue = if matches!(event, ServerEvent::Joined(_)) { &mut joins } else { &mut events };
            log(queue.on_server(event))?;
        }
        for event in on_client {
            let queue = if matches!(event, ClientEvent::Joined(_)) { &mut joins } else { &mut events };
            log(queue.on_client(event))?;
        }
        self.spawner.last_known.forget_gone();
        let mut signals = joins.signals;
        signals.append(spawned);
        self.for_each(|replica| replica.refresh(tick, &mut signals))?;
        signals.append(events.signals);
        signals.emit(|| self.peer.get().is_ok());
        match events.ending {
            Some(ending) => self.disconnect(&ending),
            None => self.spawner.remove_gone(),
        }
    }

    fn end_tick(&self) -> Result<(), Error> {
        self.spawner.despawn_freed()?;
        let tick = self.tick();
        self.for_each(|replica| replica.publish(tick))?;
        self.peer.get()?.flush();
        Ok(())
    }

    fn disconnect(&self, cause_and_reason: &[Variant]) -> Result<(), Error> {
        // A handler may have left already, and even started another session.
        self.peer.get()?;
        self.session.bind().end_game()?;
        self.session.clone().upcast::<Object>().emit_signal("disconnected", cause_and_reason);
        Ok(())
    }

    /// One node's mistake is logged, and does not stop the rest. Scripts may spawn and free nodes meanwhile.
    fn for_each(&self, mut work: impl FnMut(&Replica) -> Result<(), Error>) -> Result<(), Error> {
        let replicas: Vec<_> = self.replicas.borrow().values().cloned().collect();
        for replica in replicas.iter().filter(|replica| replica.is_in_tree()) {
            match work(replica) {
                Err(Error::NoSession) => return Err(Error::NoSession),
                Err(error) => replica.report(&error),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn advance_clock(&self) {
        let (engine, mut clock) = (Engine::singleton(), self.clock.get());
        let frame = Frame {
            number: engine.get_process_frames(),
            tick_s: tick_s(),
            fraction: engine.get_physics_interpolation_fraction(),
            max_ticks: engine.get_max_physics_steps_per_frame().unsigned_abs(),
        };
        clock.advance(inphase_quic::now(), frame);
        self.clock.set(clock);
    }

    fn tick(&self) -> Tick {
        Tick { time: self.clock.get().time(), seconds: tick_s() }
    }
}

fn tick_s() -> f64 {
    1.0 / f64::from(Engine::singleton().get_physics_ticks_per_second())
}

fn hook(game: Weak<Game>, work: fn(&Game) -> Result<(), Error>) -> Callable {
    Callable::from_fn("inphase_tick", move |_| {
        if let Some(game) = game.upgrade() {
            log(work(&game)).ok();
        }
    })
}

/// Lets the rest of a tick go on, unless a script has left the session, as one may at any point.
fn log(outcome: Result<(), Error>) -> Result<(), Error> {
    match outcome {
        Ok(()) | Err(Error::NoSession) => outcome,
        Err(error) => {
            godot_error!("inphase: {error}");
            Ok(())
        }
    }
}
