//! The bytes that a client's predictor sends and receives.

use std::collections::BTreeMap;

use super::{Following, Predictor, Role};
use crate::model::history::Truth;
use crate::model::limits::MAX_CUE_BYTES;
use crate::model::moves::{Claim, Run, put, take};
use crate::model::protocol::{
    Down, MAX_TIME_SCALE, MAX_UP_SECTION_BYTES, NOT_A_RUN, Report, Up, WireCue, try_append,
};
use crate::model::stage::Actor;
use crate::model::tick::{Moment, TICK};
use crate::model::{CuePolicy, ModelEvent};
use crate::{EntityId, SharedTime};

/// A claim is a third of a packet, and only finds errors that the server did not cause and so has not sent.
const TICKS_PER_CLAIM: i64 = 3;
/// Ten seconds of sustained fire from many entities. Past it, the oldest cue plays early.
const MAX_WAITING_CUES: usize = 4096;
/// More than one frame raises. Past it, the oldest is dropped.
const MAX_UNRELIABLE_CUES: usize = 64;
/// Four seconds at 60 Hz.
const MAX_NOTES: usize = 256;

/// Until its first truth, the server may not yet know the entity, and so drops its moves.
fn is_known(following: &BTreeMap<EntityId, Following>, entity: EntityId) -> bool {
    following.get(&entity).is_some_and(|following| following.aux.is_some())
}

impl Predictor {
    pub fn wants_to_send(&self) -> bool {
        self.has_moves_to_send || !self.unreliable_cues.is_empty()
    }

    pub(super) fn send_cue(&mut self, cue: WireCue, policy: CuePolicy) {
        if policy.reliable {
            return self.outgoing.push(Up::Cue(cue, policy));
        }
        if self.unreliable_cues.len() == MAX_UNRELIABLE_CUES {
            self.unreliable_cues.pop_front();
        }
        self.unreliable_cues.push_back(Up::Cue(cue, policy));
    }

    pub fn write_section(&mut self, packet: u64, now: SharedTime, section: &mut Vec<u8>) {
        if std::mem::take(&mut self.has_moves_to_send) {
            self.write_moves(packet, now, section);
        }
        while let Some(cue) = self.unreliable_cues.front()
            && try_append(section, MAX_UP_SECTION_BYTES, |section| put(section, &(NOT_A_RUN, cue)))
        {
            self.unreliable_cues.pop_front();
        }
    }

    fn write_moves(&mut self, packet: u64, now: SharedTime, section: &mut Vec<u8>) {
        let is_claim_due = (self.reached - self.last_claim).abs() >= TICKS_PER_CLAIM * TICK;
        self.last_claim = if is_claim_due { self.reached.floor(TICK) } else { self.last_claim };
        let (count, mut newest) = (self.stage.actors.len(), None);
        // Taking turns to go first keeps one entity from crowding out another.
        for index in (0..count).map(|index| (index + packet as usize % count) % count) {
            let Actor { entity, code, history, side, .. } = &mut self.stage.actors[index];
            let claim = || Claim::of(history, history.cursor());
            let mut claim = (is_claim_due && side.role == Role::Controller && code.takes_input).then(claim);
            let copies = if is_known(&self.following, *entity) { self.pace.copies() } else { u32::MAX };
            for moves in side.outbox.runs(copies) {
                let end = moves[moves.len() - 1].end;
                let claim = claim.take().filter(|claim| claim.moment <= end);
                let mut run = Run { entity: *entity, is_fixed: code.is_fixed(), moves, claim };
                while !run.moves.is_empty()
                    && !try_append(section, MAX_UP_SECTION_BYTES, |section| run.write(section))
                {
                    run.moves.drain(..run.moves.len().div_ceil(2));
                }
                side.outbox.mark_sent(&run.moves, packet);
                newest = newest.max(run.moves.last().map(|last| last.end));
            }
        }
        if let Some(newest) = newest {
            self.last_sent = newest.floor(TICK);
            self.pace.record_sent(newest, self.clock.moment_at(now));
        }
    }

    pub fn settle(&mut self, packet: u64, was_lost: bool) {
        self.pace.record_packet(was_lost);
        for Actor { entity, side, .. } in &mut self.stage.actors {
            let was_taken = !was_lost && is_known(&self.following, *entity);
            if was_taken { side.outbox.acknowledge(packet) } else { side.outbox.lose(packet) }
        }
    }

    /// Reads a section or a message. `None` if it is malformed.
    pub fn read(
        &mut self,
        mut bytes: &[u8],
        arrived: SharedTime,
        is_replicated: impl Fn(EntityId) -> bool,
    ) -> Option<()> {
        while !bytes.is_empty() {
            match take(&mut bytes)? {
                Down::Clock(anchor) => {
                    self.clock.anchor =
                        Some(anchor).filter(|anchor| (0.0..=MAX_TIME_SCALE).contains(&anchor.scale))?;
                    self.pace.forget_sent();
                }
                Down::Truth(entity, truth) => self.receive_truth(entity, truth, arrived),
                Down::Report(report) => self.receive_report(&report, arrived),
                Down::Cue(cue) if cue.bytes.len() > MAX_CUE_BYTES => return None,
                Down::Cue(cue) if is_replicated(cue.entity) => self.receive_cue(cue),
                Down::Cue(_) => {}
                Down::CuesThrough(entity, moment) => {
                    let ledger = self.stage.get_mut(entity).map(|actor| &mut actor.side.ledger);
                    self.events.extend(ledger.into_iter().flat_map(|ledger| ledger.cancel_overdue(moment)));
                }
                Down::Note(entity, moment, note) => self.receive_note(entity, moment, note),
            }
        }
        Some(())
    }

    fn receive_truth(&mut self, entity: EntityId, mut truth: Truth, arrived: SharedTime) {
        let Some(following) = self.following.get_mut(&entity) else { return };
        let moment = truth.mark.end;
        if moment != moment.floor(following.code.grain()) {
            return;
        }
        // A large `Aux` comes only once, in a message that later truths can overtake.
        if let Some(aux) = truth.frame.aux.take()
            && following.aux.as_ref().is_none_or(|(known, _)| *known <= moment)
        {
            following.aux = Some((moment, aux));
        }
        if let Some((_, aux)) = following.aux.as_ref().filter(|_| moment >= following.newest) {
            truth.frame.aux = Some(aux.clone());
            (following.truth, following.newest, following.last_contact) = (Some(truth), moment, arrived);
        }
    }

    fn receive_report(&mut self, report: &Report, arrived: SharedTime) {
        self.pace.record_report(arrived, report, &self.clock);
        self.stats.input_margin_s = self.clock.seconds(report.move_end - report.arrived);
        self.stats.late_inputs = self.stats.late_inputs.max(report.late_inputs);
        self.stats.confirmed_tick = self.stats.confirmed_tick.max(report.confirmed.tick());
    }

    fn receive_cue(&mut self, cue: WireCue) {
        if let Some(Actor { history, side, .. }) =
            self.stage.get_mut(cue.entity).filter(|_| cue.moment.is_some())
        {
            return self.events.push(side.ledger.confirm(cue, history));
        }
        if self.waiting_cues.len() == MAX_WAITING_CUES {
            self.events.extend(self.waiting_cues.pop_front().map(|oldest| ModelEvent::Cue(oldest.into())));
        }
        self.waiting_cues.push_back(cue);
    }

    fn receive_note(&mut self, entity: EntityId, moment: Moment, note: Vec<u8>) {
        if cfg!(feature = "debug-buffer") && self.is_following(entity) && note.len() <= MAX_CUE_BYTES {
            let notes = self.notes.entry(entity).or_default();
            notes.insert(notes.partition_point(|(earlier, _)| *earlier <= moment), (moment, note));
            if notes.len() > MAX_NOTES {
                notes.pop_front();
            }
        }
    }
}
