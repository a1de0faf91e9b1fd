//! Handover between servers. An entity's home moves to the server of the client that takes it, so a pilot's own
//! vehicle never depends on another server.
//!
//! The old home ends the tenure first, and repeats its offer until it is accepted.

use std::collections::BTreeMap;
use std::time::Duration;

use super::protocol::{Item, Offer};
use super::{Membership, SILENCE_LIMIT, Topic, has_passed};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::server::Server;
use crate::server::world::Index;
use crate::session::{check_game_message, check_hidden_state};
use crate::time::LocalTime;

/// An offer that is not accepted in this time is taken back. It is shorter than the life of a silent mirror.
const OFFER_TIMEOUT: Duration = Duration::from_secs(3);
/// An offer skips this many epochs. If it is taken back and both servers go on, the pilot who got it is far ahead.
const OFFER_EPOCHS: u32 = 1 << 16;
/// After taking an offer back, a server asks the other this many times, once it is heard, whether it has the entity.
const DOUBT_QUESTIONS: u32 = 20;
/// A server that is silent for this long has died, and its successor has another number.
const DOUBT_LIFETIME: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Migrations {
    /// This server's clients' requests that wait for another's answer.
    requests: BTreeMap<(ClientId, EntityId), LocalTime>,
    /// The epoch and the time of each offer made and not yet accepted.
    offers: BTreeMap<EntityId, (u32, LocalTime)>,
    /// Recent offers accepted, so that a repeat cannot revive an entity that has since been despawned.
    accepted: BTreeMap<(EntityId, u32), LocalTime>,
    doubts: BTreeMap<EntityId, Doubt>,
}

/// An offer that was taken back may have arrived, and the two copies may be in regions that never meet.
struct Doubt {
    server: u32,
    since: LocalTime,
    questions_left: u32,
}

impl Migrations {
    pub fn settle_offer(&mut self, entity: EntityId, epoch: u32) {
        if self.offers.get(&entity).is_some_and(|&(offered, _)| epoch.wrapping_sub(offered) as i32 >= 0) {
            self.offers.remove(&entity);
        }
    }
}

impl Server {
    /// Passes a client's request for a mirror to the entity's home, whose policy decides.
    pub(in crate::server) fn forward_request(&mut self, client: ClientId, index: Index) -> Result<(), Error> {
        let (entity, home) = (self.world.record(index).id, self.home_of(index));
        self.check_room_for(client, entity)?;
        let requests = &mut self.federation.migrations.requests;
        let waiting =
            requests.range((client, EntityId::from_bits(0))..=(client, EntityId::from_bits(u64::MAX)));
        Error::unless_within(
            waiting.count() + 1,
            self.config.max_entities_per_client,
            "unanswered requests",
        )?;
        requests.insert((client, entity), self.timebase.local(self.clock));
        self.federation.outbox.send(Topic::server(home), &Item::Request { entity, client });
        Ok(())
    }

    pub(in crate::server) fn forward_refusal(
        &mut self,
        server: u32,
        entity: EntityId,
        client: ClientId,
        reason: String,
    ) {
        self.federation.outbox.send(Topic::server(server), &Item::Refusal { entity, client, reason });
    }

    /// The last tenure has ended, and the next is that of a client of `server`.
    pub(in crate::server) fn offer(&mut self, index: Index, server: u32, to: Authority) {
        let now = self.timebase.local(self.clock);
        self.rehome(index, server, to, now);
        let record = self.world.entry(index).0;
        record.epoch = record.epoch.wrapping_add(OFFER_EPOCHS);
        self.federation.migrations.offers.insert(record.id, (record.epoch, now));
        self.send_offer(index);
    }

    pub(super) fn receive_foreign_request(&mut self, entity: EntityId, client: ClientId) {
        let Some(server) = self.federation.server_of(client) else { return };
        let index = self.find_at_home(entity).map_err(|error| error.to_string());
        if let Err(reason) = index.and_then(|index| self.weigh_request(client, index)) {
            self.forward_refusal(server, entity, client, reason);
        }
    }

    pub(super) fn receive_refusal(
        &mut self,
        entity: EntityId,
        client: ClientId,
        reason: String,
    ) -> Result<(), Error> {
        check_game_message(reason.as_bytes())?;
        self.refuse_if_waiting(entity, client, reason);
        Ok(())
    }

    pub(super) fn receive_offer(&mut self, from: u32, offer: Offer, arrived: LocalTime) -> Result<(), Error> {
        let Offer { mut description, hidden } = offer;
        check_hidden_state(&hidden)?;
        let news = &mut description.news;
        let (entity, epoch, to) = (news.state.entity, news.epoch, news.authority);
        // Between the two tenures, nobody has it.
        (news.epoch, news.authority) = (epoch.wrapping_sub(1), Authority::Server);
        if !self.federation.migrations.accepted.contains_key(&(entity, epoch))
            && let Some(index) = self.receive_description(from, description, arrived)?
        {
            self.federation.migrations.accepted.insert((entity, epoch), arrived);
            self.world.entry(index).0.hidden_state = hidden;
            self.take_in(index, to);
        }
        self.federation.outbox.send(Topic::server(from), &Item::Accepted { entity, epoch });
        Ok(())
    }

    pub(super) fn review_migrations(&mut self, now: LocalTime) {
        let Membership { migrations, members, outbox, .. } = &mut self.federation;
        migrations.doubts.retain(|&entity, doubt| {
            if members.shares_world_with(doubt.server) && members.was_just_heard(doubt.server, now) {
                outbox.send(Topic::server(doubt.server), &Item::AskEntity(entity));
                doubt.questions_left -= 1;
            }
            doubt.questions_left > 0
                && !has_passed(DOUBT_LIFETIME, doubt.since, now)
                && self.world.find(entity).is_ok()
        });
        migrations.accepted.retain(|_, then| !has_passed(SILENCE_LIMIT, *then, now));
        let unanswered =
            migrations.requests.extract_if(.., |_, asked| has_passed(SILENCE_LIMIT, *asked, now));
        for ((client, entity), _) in unanswered.collect::<Vec<_>>() {
            self.send_refusal(entity, client, "the entity's home server did not answer".to_owned());
        }
        for (entity, (epoch, offered)) in std::mem::take(&mut self.federation.migrations.offers) {
            let index = self.world.find(entity).ok().filter(|&index| self.world.record(index).epoch == epoch);
            let Some(index) = index else { continue };
            if has_passed(OFFER_TIMEOUT, offered, now) {
                let doubt =
                    Doubt { server: self.home_of(index), since: now, questions_left: DOUBT_QUESTIONS };
                self.federation.migrations.doubts.insert(entity, doubt);
                self.world.entry(index).0.epoch = epoch.wrapping_sub(OFFER_EPOCHS);
                self.take_in(index, Authority::Server);
            } else {
                self.federation.migrations.offers.insert(entity, (epoch, offered));
                self.send_offer(index);
            }
        }
    }

    fn refuse_if_waiting(&mut self, entity: EntityId, client: ClientId, reason: String) {
        if self.federation.migrations.requests.remove(&(client, entity)).is_some() {
            self.send_refusal(entity, client, reason);
        }
    }

    fn send_offer(&mut self, index: Index) {
        let offer = Offer {
            description: self.description(index),
            hidden: self.world.record(index).hidden_state.clone(),
        };
        let topic = Topic::server(self.home_of(index));
        self.federation.outbox.send(topic, &Item::Offer(Box::new(offer)));
    }

    /// Makes this server a mirror's home. It keeps the entity itself if the client cannot have it after all.
    fn take_in(&mut self, index: Index, to: Authority) {
        let entity = self.world.record(index).id;
        let heir = to.client().filter(|&client| {
            self.joined_peer(client).is_ok() && self.check_room_for(client, entity).is_ok()
        });
        match heir.filter(|_| self.check_model_authority(index, to).is_ok()) {
            Some(client) => {
                self.federation.migrations.requests.remove(&(client, entity));
                self.pass(index, to, false);
            }
            None => {
                self.pass(index, Authority::Server, self.comes_to_rest_unmanned(index));
                if let Some(client) = to.client() {
                    let reason = "this client's server cannot give it that authority";
                    self.refuse_if_waiting(entity, client, reason.to_owned());
                }
            }
        }
        self.tell_watchers_home(index);
    }
}
