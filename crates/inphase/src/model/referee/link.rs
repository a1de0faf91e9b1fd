//! What the server reads from each client's predictor, and when it sends each a truth or a report.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::{Agreement, Referee, Seat};
use crate::model::codec::digest;
use crate::model::moves::{Run, put, take};
use crate::model::protocol::{Down, MAX_DOWN_SECTION_BYTES, NOT_A_RUN, Report, Up, WireCue, try_append};
use crate::model::stage::{Actor, Stage};
use crate::model::tick::{Moment, TICK};
use crate::model::{CuePolicy, ModelFault};
use crate::{ClientId, EntityId, SharedTime};

/// Heals whatever a digest missed.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// The claims in flight go on differing for a round trip, and each could draw a truth. This also covers loss.
const FAR_INTERVAL: Duration = Duration::from_millis(50);
/// For a difference that nobody can see, or a truth so large that it must be a reliable message.
const SLOW_INTERVAL: Duration = Duration::from_millis(200);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
/// More than one update raises. Past it, the oldest unreliable cue or note is dropped.
const MAX_QUEUED: usize = 256;
/// More simulated views than a client could replay. Further requests are ignored.
const MAX_FOLLOWS: usize = 1024;

#[derive(Default)]
pub(super) struct Peer {
    pub late_inputs: u64,
    pub confirmed: Moment,
    follows: BTreeMap<EntityId, Follow>,
    /// The least early packet since the last report: its newest move, and the moment that it arrived.
    least_early: Option<(Moment, Moment)>,
    next_report: SharedTime,
    /// Unreliable items that wait for a datagram.
    queued: VecDeque<Down>,
}

#[derive(Default)]
struct Follow {
    is_due: bool,
    last_sent: Option<SharedTime>,
    is_large: bool,
    aux_digest: u32,
    aux: AuxDelivery,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum AuxDelivery {
    #[default]
    Unsent,
    InPacket(u64),
    Delivered,
}

impl Peer {
    fn queue(&mut self, item: Down) {
        if self.queued.len() == MAX_QUEUED {
            self.queued.pop_front();
        }
        self.queued.push_back(item);
    }

    /// Entities that touch are replayed from one tick, so their truths must be of one tick too.
    fn join_truths(&mut self, stage: &Stage<Seat>) {
        let moves_others = |actor: &Actor<Seat>| actor.side.is_edited || actor.code.engine.is_some();
        if self
            .follows
            .iter()
            .any(|(&entity, follow)| follow.is_due && stage.get(entity).is_some_and(moves_others))
        {
            for (&entity, follow) in self.follows.iter_mut().filter(|(_, follow)| !follow.is_large) {
                follow.is_due |= stage.get(entity).is_some_and(|actor| actor.touches_others);
            }
        }
    }
}

fn truth_interval(actor: &Actor<Seat>, client: ClientId) -> Duration {
    let is_guessing = actor.history.mark(actor.history.cursor()).input_age > 0;
    match actor.side.agreement {
        _ if actor.side.is_edited => Duration::ZERO,
        _ if actor.side.controller() != Some(client) => actor.side.truth_interval,
        _ if !actor.code.takes_input => SLOW_INTERVAL,
        _ if is_guessing => FAR_INTERVAL,
        Agreement::Far => FAR_INTERVAL,
        Agreement::Near => SLOW_INTERVAL,
        Agreement::Exact => HEARTBEAT,
    }
}

impl Referee {
    /// Takes in the moves of a datagram's section, and returns its other items. `None` if it is malformed.
    pub fn read_section(
        &mut self,
        client: ClientId,
        mut bytes: &[u8],
        arrived: SharedTime,
    ) -> Option<Vec<(WireCue, CuePolicy)>> {
        let (arrived, mut newest, mut cues) = (self.clock.moment_at(arrived), None, Vec::new());
        while let Some((&head, rest)) = bytes.split_first() {
            if head == NOT_A_RUN {
                bytes = rest;
                let Up::Cue(cue, policy) = take(&mut bytes)? else { return None };
                cues.push((cue, policy));
                continue;
            }
            let run = Run::read(&mut bytes, arrived)?;
            let actor = self.stage.get_mut(run.entity).filter(|actor| actor.code.is_fixed() == run.is_fixed);
            if let Some((_, inbox)) = actor
                .and_then(|actor| actor.side.controller.as_mut())
                .filter(|(controller, _)| *controller == client)
            {
                inbox.receive(&run, self.reached, &self.clock);
                newest = newest.max(run.moves.last().map(|last| last.end));
            }
        }
        if let Some((peer, newest)) = self.peers.get_mut(&client).zip(newest) {
            let packets = peer.least_early.into_iter().chain([(newest, arrived)]);
            peer.least_early = packets.min_by_key(|&(end, arrived)| end - arrived);
        }
        Some(cues)
    }

    pub fn follow(&mut self, client: ClientId, entity: EntityId) {
        if let Some(peer) = self.peers.get_mut(&client).filter(|peer| peer.follows.len() < MAX_FOLLOWS) {
            peer.follows.insert(entity, Follow::default());
        }
    }

    pub fn unfollow(&mut self, client: ClientId, entity: EntityId) {
        self.peers.get_mut(&client).map(|peer| peer.follows.remove(&entity));
    }

    pub fn answer_cue_query(&mut self, client: ClientId, entity: EntityId) {
        let is_following = self.peers.get(&client).is_some_and(|peer| peer.follows.contains_key(&entity));
        let reached = self.stage.get(entity).filter(|_| is_following).map(|actor| actor.history.current());
        self.outgoing.extend(reached.map(|reached| (client, Down::CuesThrough(entity, reached))));
    }

    /// A client that may have predicted the cue gets it reliably, or it would cancel a cue that did happen.
    pub fn send_cue(&mut self, client: ClientId, cue: WireCue, is_reliable: bool) {
        let Some(peer) = self.peers.get_mut(&client) else { return };
        let is_controller =
            self.stage.get(cue.entity).is_some_and(|actor| actor.side.controller() == Some(client));
        if is_reliable || cue.moment.is_some() && (is_controller || peer.follows.contains_key(&cue.entity)) {
            self.outgoing.push((client, Down::Cue(cue)));
        } else {
            peer.queue(Down::Cue(cue));
        }
    }

    pub(super) fn queue_notes(&mut self) {
        for (entity, moment, note) in std::mem::take(&mut self.stage.output.notes) {
            let controller = self.stage.get(entity).and_then(|actor| actor.side.controller());
            if let Some(peer) = controller.and_then(|client| self.peers.get_mut(&client)) {
                peer.queue(Down::Note(entity, moment, note));
            }
        }
    }

    /// Marks the truths that are due, and drops each follower that `may_follow` no longer allows.
    pub fn schedule(&mut self, now: SharedTime, may_follow: impl Fn(ClientId, EntityId) -> bool) {
        // Half a tick of slack keeps an interval of whole ticks from slipping by one.
        let slack_s = self.clock.seconds(TICK) / 2.0;
        for (&client, peer) in &mut self.peers {
            peer.follows.retain(|&entity, follow| {
                let Some(actor) = self.stage.get(entity) else { return false };
                let shortest = if follow.is_large { SLOW_INTERVAL } else { Duration::ZERO };
                let interval_s = truth_interval(actor, client).max(shortest).as_secs_f64();
                follow.is_due |=
                    follow.last_sent.is_none_or(|sent| now.secs_since(sent) + slack_s >= interval_s);
                true
            });
            peer.join_truths(&self.stage);
            peer.follows.retain(|&entity, follow| !follow.is_due || may_follow(client, entity));
            if now >= peer.next_report
                && let Some((move_end, arrived)) = peer.least_early.take()
            {
                peer.next_report = now + REPORT_INTERVAL;
                peer.queue(Down::Report(Report {
                    move_end,
                    arrived,
                    late_inputs: peer.late_inputs,
                    confirmed: peer.confirmed,
                }));
            }
        }
        self.stage.actors.iter_mut().for_each(|actor| actor.side.is_edited = false);
    }

    /// Reports and notes can wait for a datagram that goes anyway.
    pub fn wants_to_send(&self, client: ClientId) -> bool {
        self.peers.get(&client).is_some_and(Self::has_news)
    }

    pub fn has_news_for_anyone(&self) -> bool {
        self.peers.values().any(Self::has_news)
    }

    fn has_news(peer: &Peer) -> bool {
        peer.follows.values().any(|follow| follow.is_due)
            || peer.queued.iter().any(|item| matches!(item, Down::Cue(_)))
    }

    pub fn write_section(&mut self, client: ClientId, packet: u64, now: SharedTime, section: &mut Vec<u8>) {
        let Some(peer) = self.peers.get_mut(&client) else { return };
        let mut due: Vec<_> = peer.follows.iter_mut().filter(|(_, follow)| follow.is_due).collect();
        due.sort_by_key(|(_, follow)| follow.last_sent);
        while let Some(item) = peer.queued.front()
            && try_append(section, MAX_DOWN_SECTION_BYTES / if due.is_empty() { 1 } else { 2 }, |out| {
                put(out, item)
            })
        {
            peer.queued.pop_front();
        }
        for (&entity, follow) in due {
            let Some(index) = self.stage.index_of(entity) else { continue };
            let actor = &mut self.stage.actors[index];
            let Some(mut truth) = actor.history.truth(actor.history.cursor()) else {
                actor.report(ModelFault::StateTooLarge, &mut self.stage.output);
                follow.is_due = false;
                continue;
            };
            let aux_digest = digest(&truth.frame.aux);
            if std::mem::replace(&mut follow.aux_digest, aux_digest) != aux_digest {
                follow.aux = AuxDelivery::Unsent;
            }
            truth.frame.aux.take_if(|_| follow.aux == AuxDelivery::Delivered);
            let item = Down::Truth(entity, truth);
            follow.is_large = !try_append(&mut Vec::new(), MAX_DOWN_SECTION_BYTES, |out| put(out, &item));
            if follow.is_large {
                self.outgoing.push((client, item));
                follow.aux = AuxDelivery::Delivered;
            } else if !try_append(section, MAX_DOWN_SECTION_BYTES, |out| put(out, &item)) {
                break;
            } else if follow.aux == AuxDelivery::Unsent {
                follow.aux = AuxDelivery::InPacket(packet);
            }
            (follow.is_due, follow.last_sent) = (false, Some(now));
        }
    }

    pub fn settle(&mut self, client: ClientId, packet: u64, was_lost: bool) {
        let follows = self.peers.get_mut(&client).into_iter().flat_map(|peer| peer.follows.values_mut());
        for follow in follows.filter(|follow| follow.aux == AuxDelivery::InPacket(packet)) {
            follow.aux = if was_lost { AuxDelivery::Unsent } else { AuxDelivery::Delivered };
            // No truth is of use without it, and the next may be a heartbeat away.
            follow.is_due |= was_lost;
        }
    }
}
