//! The server's side: it steps every model on its controller's inputs, and has the last word.
//!
//! It knows nothing of sessions. Bytes go in and out through `link`.

mod inbox;
mod link;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use self::inbox::Inbox;
use self::link::Peer;
use super::binding::Code;
use super::history::History;
use super::moves::Claim;
use super::protocol::{Down, WireCue};
use super::publication::Publisher;
use super::scene::Outside;
use super::stage::{Actor, Context, Stage};
use super::tick::{Anchor, Moment, TICK, TickClock};
use super::world::Worlds;
use super::{CuePolicy, Tick};
use crate::{ClientId, EntityId, SharedTime};

/// A server that is further behind sheds the time, rather than fall behind for good by trying to catch up.
const MAX_CATCH_UP: Duration = Duration::from_millis(500);
/// How long a controlled entity's frames are kept, to check the claims that come late.
const CLAIM_PATIENCE: Duration = Duration::from_millis(250);

/// How a controller's prediction last compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Agreement {
    Exact,
    /// Different, but in the same place.
    Near,
    Far,
}

/// What the server keeps for each entity that it steps.
pub(crate) struct Seat {
    pub publisher: Publisher,
    /// The game changed its state, which no prediction can have foreseen.
    pub is_edited: bool,
    controller: Option<(ClientId, Inbox)>,
    agreement: Agreement,
    /// How often viewers that simulate it get its truth.
    truth_interval: Duration,
}

pub(crate) struct Referee {
    pub stage: Stage<Seat>,
    pub clock: TickClock,
    /// Cues for the session to deal out to the entity's viewers and the game.
    pub cues: Vec<(WireCue, CuePolicy)>,
    /// Reliable items for clients.
    pub outgoing: Vec<(ClientId, Down)>,
    peers: BTreeMap<ClientId, Peer>,
    /// The moment of the last update.
    pub reached: Moment,
}

impl Referee {
    pub fn new(tick_rate_hz: f64) -> Self {
        let (cues, outgoing, peers, reached) = Default::default();
        Self { stage: Stage::new(), clock: TickClock::new(tick_rate_hz), cues, outgoing, peers, reached }
    }

    pub fn add_client(&mut self, client: ClientId) {
        self.peers.insert(client, Peer::default());
        if self.clock.anchor != Anchor::INITIAL {
            self.outgoing.push((client, Down::Clock(self.clock.anchor)));
        }
    }

    pub fn remove_client(&mut self, client: ClientId) {
        self.peers.remove(&client);
    }

    pub fn start(
        &mut self,
        entity: EntityId,
        code: Arc<Code>,
        history: History,
        controller: Option<ClientId>,
        is_predicted_spawn: bool,
        truth_interval: Duration,
    ) {
        // An engine steps all its members at once, so it cannot wait for one.
        let opened = code.engine.is_none().then_some(self.reached);
        let inbox = || Inbox::new(history.current(), opened, is_predicted_spawn);
        let seat = Seat {
            publisher: Publisher::new(&history),
            is_edited: false,
            controller: controller.map(|client| (client, inbox())),
            agreement: Agreement::Exact,
            truth_interval,
        };
        self.stage.insert(entity, code, history, seat);
    }

    pub fn tick(&self) -> Tick {
        self.reached.floor(TICK).tick()
    }

    pub fn note_edit(&mut self, entity: EntityId) {
        if let Some(actor) = self.stage.get_mut(entity) {
            actor.side.is_edited = true;
        }
    }

    /// From `now` on, the world is at `moment` and runs at `scale`.
    pub fn set_anchor(&mut self, now: SharedTime, moment: Moment, scale: f64) {
        self.clock.anchor = Anchor { time: now, moment, scale };
        self.outgoing.extend(self.peers.keys().map(|&client| (client, Down::Clock(self.clock.anchor))));
    }

    /// When the next tick is due, if anything is being stepped.
    pub fn next_tick_time(&self) -> Option<SharedTime> {
        (!self.stage.actors.is_empty() && !self.clock.is_paused())
            .then(|| self.clock.time_of(self.reached.next_tick()))
    }

    pub fn update(&mut self, now: SharedTime, worlds: Worlds<'_>, outside: &dyn Outside) {
        let limit = self.reached + self.clock.span(MAX_CATCH_UP).max(TICK);
        if self.clock.moment_at(now) > limit && !self.stage.actors.is_empty() {
            self.set_anchor(now, limit, self.clock.anchor.scale);
        }
        self.reached = self.clock.moment_at(now);
        self.plan();
        self.stage.run(Moment::MAX, Context { clock: &self.clock, worlds, outside, oldest: None });
        self.retire_edits();
        self.check_claims();
        for raised in self.stage.output.cues.drain(..) {
            let policy = raised.policy;
            self.cues.push((WireCue::from_step(raised, &self.clock), policy));
        }
        self.queue_notes();
    }

    fn plan(&mut self) {
        let patience = self.clock.span(CLAIM_PATIENCE);
        for Actor { code, history, side, .. } in &mut self.stage.actors {
            let Some((client, inbox)) = side.controller.as_mut().filter(|_| code.takes_input) else {
                history.forget_before(side.publisher.through);
                while history.planned().next_tick() <= self.reached {
                    history.plan_own_input(history.planned().next_tick());
                }
                continue;
            };
            history.forget_before(side.publisher.through - patience);
            let late_inputs = inbox.plan(history, code.is_fixed(), self.reached, &self.clock);
            if let Some(peer) = self.peers.get_mut(client) {
                peer.late_inputs += late_inputs;
            }
        }
    }

    fn retire_edits(&mut self) {
        for edit in std::mem::take(&mut self.stage.edits) {
            match self.stage.get_mut(edit.entity) {
                Some(actor) if actor.history.current() >= edit.moment => actor.side.is_edited = true,
                _ => self.stage.edits.push(edit),
            }
        }
    }

    fn check_claims(&mut self) {
        for Actor { history, side, .. } in &mut self.stage.actors {
            let Some((client, inbox)) = &mut side.controller else { continue };
            while let Some(claim) = inbox.pop_claim(history) {
                let truth = Claim::of(history, history.index_at(claim.moment));
                side.agreement = match claim {
                    _ if claim == truth => Agreement::Exact,
                    _ if claim.is_near(&truth) => Agreement::Near,
                    _ => Agreement::Far,
                };
                if let Some(peer) = self.peers.get_mut(client).filter(|_| claim == truth) {
                    peer.confirmed = peer.confirmed.max(claim.moment);
                }
            }
        }
    }
}

impl Seat {
    pub fn controller(&self) -> Option<ClientId> {
        self.controller.as_ref().map(|(client, _)| *client)
    }
}
