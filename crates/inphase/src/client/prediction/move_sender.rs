//! Packs the unacknowledged moves of every controlled entity into datagrams: as many as they need, once a tick.

use super::side::{ClientSide, Role};
use super::subscriptions::Subscriptions;
use crate::model::{Moment, Move, Shooter, Sight, SimulatedEntity, StateChecksum, TICK};
use crate::protocol::{ClientSection, Run};

/// A checksum is a third of a packet, and only finds errors that the server did not cause and so has not sent.
const TICKS_PER_CHECKSUM: i64 = 3;

#[derive(Default)]
pub(super) struct MoveSender {
    /// The first entity that has yet to have its turn, while a round of packets is under way.
    next: Option<usize>,
    has_checksums: bool,
    /// The ticks at which moves and checksums were last sent.
    last_sent: Moment,
    last_checksums: Moment,
}

impl MoveSender {
    pub fn is_dirty(&self) -> bool {
        self.next.is_some()
    }

    /// Starts a round of packets if a move of a new tick is waiting.
    pub fn note_plans(&mut self, entities: &[SimulatedEntity<ClientSide>], reached: Moment) {
        let has_new_move = |each: &SimulatedEntity<ClientSide>| {
            each.history.planned().floor(TICK) != self.last_sent && each.side.moves.has_unsent()
        };
        if self.next.is_none() && entities.iter().any(has_new_move) {
            self.next = Some(0);
            self.has_checksums = (reached - self.last_checksums).abs() >= TICKS_PER_CHECKSUM * TICK;
            if self.has_checksums {
                self.last_checksums = reached.floor(TICK);
            }
        }
    }

    /// Each move is to be in flight in `copies` packets. Returns the end of the newest move written.
    pub fn write(
        &mut self,
        section: &mut ClientSection,
        packet: u64,
        entities: &mut [SimulatedEntity<ClientSide>],
        subscriptions: &Subscriptions,
        copies: u32,
    ) -> Option<Moment> {
        let (first, mut newest, mut is_empty) = (self.next.take()?, None, true);
        'entities: for (index, simulated) in entities.iter_mut().enumerate().skip(first) {
            let SimulatedEntity { id, code, history, shooter, side, .. } = simulated;
            let is_checked = self.has_checksums && side.role == Role::Controller && code.takes_input;
            let mut checksum = is_checked.then(|| StateChecksum::of(history, history.cursor()));
            let has_packet_to_itself = is_empty;
            let copies = if side.is_heard(*id, subscriptions) { copies } else { u32::MAX };
            for moves in side.moves.runs(copies) {
                let end = moves[moves.len() - 1].end;
                let checksum = checksum.take().filter(|checksum| checksum.moment <= end);
                let sights = sights_of(&moves, shooter);
                let mut run = Run { entity: *id, is_fixed: code.is_fixed(), moves, checksum, sights };
                while !run.moves.is_empty() && !section.try_push_moves(&run) {
                    if !has_packet_to_itself {
                        self.next = Some(index);
                        break 'entities;
                    }
                    run.moves.drain(..run.moves.len().div_ceil(2));
                    run.sights = sights_of(&run.moves, shooter);
                }
                side.moves.mark_sent(&run.moves, packet);
                is_empty &= run.moves.is_empty();
                // The server times only the moves that have an input.
                if side.role == Role::Controller {
                    newest = newest.max(run.moves.last().map(|last| last.end));
                }
            }
        }
        newest.inspect(|newest| self.last_sent = newest.floor(TICK))
    }
}

fn sights_of(moves: &[Move], shooter: &Shooter) -> Vec<(u8, Sight)> {
    let places = (0..).zip(moves);
    places.filter_map(|(place, each)| Some((place, shooter.sights.get(&each.end)?.clone()))).collect()
}
