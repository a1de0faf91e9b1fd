//! When one client is sent the states of the models that it steps, and what else rides in its datagrams.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::digest::digest;
use crate::ids::{ClientId, EntityId};
use crate::link::Fate;
use crate::model::{SimulatedEntity, TICK};
use crate::protocol::{ServerSection, ToClient};
use crate::server::world::{Agreement, ServerSide, ServerSimulation, World};
use crate::time::SharedTime;

/// Heals whatever a checksum missed.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// The checksums in flight go on differing for a round trip, and each could draw a state. This also covers loss.
const FAR_INTERVAL: Duration = Duration::from_millis(50);
/// For a difference that nobody can see, or a state so large that it must be a reliable message.
const SLOW_INTERVAL: Duration = Duration::from_millis(200);
/// More than one update raises. Past it, the oldest unreliable message is dropped.
const MAX_QUEUED: usize = 256;
/// More simulated views than a client could replay. Further requests are ignored.
const MAX_SUBSCRIPTIONS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct ModelFeed {
    subscriptions: BTreeMap<EntityId, Subscription>,
    /// Unreliable messages that wait for a datagram.
    queued: VecDeque<ToClient>,
}

#[derive(Debug, Default)]
struct Subscription {
    is_due: bool,
    last_sent: Option<SharedTime>,
    edits_seen: u32,
    is_large: bool,
    aux_digest: u32,
    aux: AuxDelivery,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum AuxDelivery {
    #[default]
    Unsent,
    InPacket(u64),
    Delivered,
}

/// What could not go in a datagram.
#[derive(Default)]
pub(super) struct Overflow {
    pub reliable: Vec<ToClient>,
    pub too_large: Vec<EntityId>,
}

impl ModelFeed {
    pub fn subscribe(&mut self, entity: EntityId) {
        if self.subscriptions.len() < MAX_SUBSCRIPTIONS {
            self.subscriptions.insert(entity, Subscription::default());
        }
    }

    pub fn unsubscribe(&mut self, entity: EntityId) {
        self.subscriptions.remove(&entity);
    }

    pub fn is_subscribed(&self, entity: EntityId) -> bool {
        self.subscriptions.contains_key(&entity)
    }

    pub fn queue(&mut self, message: ToClient) {
        if self.queued.len() == MAX_QUEUED {
            self.queued.pop_front();
        }
        self.queued.push_back(message);
    }

    /// Reports and notes can wait for a datagram that goes anyway.
    #[inline]
    pub fn is_dirty(&self) -> bool {
        self.subscriptions.values().any(|subscription| subscription.is_due)
            || self.queued.iter().any(|message| matches!(message, ToClient::Cue(_) | ToClient::Message(_)))
    }

    /// Marks the states that are due. A large one is not, while earlier ones are `backed_up` in the queue.
    pub fn schedule(
        &mut self,
        client: ClientId,
        world: &World,
        backed_up: bool,
        sees: impl Fn(EntityId) -> bool,
    ) {
        let models = &world.simulation.models;
        // Half a tick of slack keeps an interval of whole ticks from slipping by one.
        let slack_s = world.simulation.clock.seconds(TICK) / 2.0;
        let mut moves_others = false;
        self.subscriptions.retain(|&entity, subscription| {
            let (Some(simulated), Ok(index)) = (models.get(entity), world.entities.find(entity)) else {
                return false;
            };
            let (kind, is_controller) = (world.kind_of(index), simulated.side.player() == Some(client));
            let is_edited = subscription.edits_seen != simulated.side.edits;
            let interval = match (is_edited, is_controller) {
                (true, _) => Duration::ZERO,
                (false, true) => controllers_interval(simulated),
                (false, false) => kind.send_interval(),
            };
            let interval = if subscription.is_large { interval.max(SLOW_INTERVAL) } else { interval };
            let waited_s =
                subscription.last_sent.map_or(f64::INFINITY, |sent| world.clock.tick.secs_since(sent).abs());
            subscription.is_due |=
                waited_s + slack_s >= interval.as_secs_f64() && !(subscription.is_large && backed_up);
            moves_others |= subscription.is_due && (is_edited || simulated.code.engine.is_some());
            is_controller || kind.simulated_by_viewers && sees(entity)
        });
        if moves_others {
            // Entities that touch are replayed from one tick, so their states must be of one tick too.
            for (&entity, subscription) in self.subscriptions.iter_mut().filter(|(_, each)| !each.is_large) {
                subscription.is_due |= models.get(entity).is_some_and(|simulated| simulated.touches_others);
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.subscriptions.is_empty() && self.queued.is_empty()
    }

    pub fn write(
        &mut self,
        section: &mut ServerSection,
        packet: u64,
        simulation: &ServerSimulation,
        now: SharedTime,
    ) -> Overflow {
        let mut due: Vec<_> = self.subscriptions.iter_mut().filter(|(_, each)| each.is_due).collect();
        due.sort_by_key(|(_, subscription)| subscription.last_sent);
        let room = if due.is_empty() { ServerSection::MAX_BYTES } else { ServerSection::MAX_BYTES / 2 };
        while self.queued.pop_front_if(|message| section.try_push(message, room)).is_some() {}

        let mut overflow = Overflow::default();
        for (&entity, subscription) in due {
            let simulated = simulation.models.get(entity);
            let state = simulated.and_then(|each| each.history.authoritative(each.history.cursor()));
            if let Some(mut state) = state {
                let aux_digest = digest(&state.entry.aux);
                if std::mem::replace(&mut subscription.aux_digest, aux_digest) != aux_digest {
                    subscription.aux = AuxDelivery::Unsent;
                }
                state.entry.aux.take_if(|_| subscription.aux == AuxDelivery::Delivered);
                let message = ToClient::ModelState(entity, state);
                subscription.is_large =
                    !ServerSection::default().try_push(&message, ServerSection::MAX_BYTES);
                if subscription.is_large {
                    overflow.reliable.push(message);
                    subscription.aux = AuxDelivery::Delivered;
                } else if !section.try_push(&message, ServerSection::MAX_BYTES) {
                    break;
                } else if subscription.aux == AuxDelivery::Unsent {
                    subscription.aux = AuxDelivery::InPacket(packet);
                }
            } else {
                overflow.too_large.push(entity);
            }
            (subscription.is_due, subscription.last_sent) = (false, Some(now));
            subscription.edits_seen = simulated.map_or(0, |simulated| simulated.side.edits);
        }
        overflow
    }

    #[inline]
    pub fn settle(&mut self, packet: u64, fate: Fate) {
        for subscription in
            self.subscriptions.values_mut().filter(|each| each.aux == AuxDelivery::InPacket(packet))
        {
            subscription.aux = if fate == Fate::Lost { AuxDelivery::Unsent } else { AuxDelivery::Delivered };
            // No state is of use without it, and the next may be a heartbeat away.
            subscription.is_due |= fate == Fate::Lost;
        }
    }
}

fn controllers_interval(simulated: &SimulatedEntity<ServerSide>) -> Duration {
    let is_guessing = simulated.history.mark(simulated.history.cursor()).input_age > 0;
    match simulated.side.agreement {
        _ if !simulated.code.takes_input => SLOW_INTERVAL,
        _ if is_guessing => FAR_INTERVAL,
        Agreement::Far => FAR_INTERVAL,
        Agreement::Near => SLOW_INTERVAL,
        Agreement::Exact => HEARTBEAT,
    }
}
