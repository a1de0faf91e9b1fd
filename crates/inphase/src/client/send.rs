//! What a client sends, and when.

use std::time::Duration;

use super::controls::ControlRelay;
use super::{Client, Stage};
use crate::ids::EntityId;
use crate::session::{Outgoing, Transmit};
use crate::tap::Observation;
use crate::time::LocalTime;
use crate::wire::{BitWriter, Detail, Fate, ToServer, Upstream};

/// Just over a 30 Hz interval, so an owner's states carry its acknowledgements and need no packets beside them.
const ACKNOWLEDGE_WITHIN: Duration = Duration::from_millis(35);
/// Keeps the clock exchange going, and finds out when a dead link comes back.
const KEEP_ALIVE: Duration = Duration::from_millis(100);
/// A quarter of what one acknowledgement can cover.
const MAX_UNACKNOWLEDGED: u32 = 32;

#[derive(Debug, Default)]
pub(super) struct Sender {
    pub controls: ControlRelay,
    last_sent: Option<LocalTime>,
    unacknowledged: u32,
    body: Upstream,
    with_news: Vec<(u32, EntityId)>,
    packet: BitWriter,
    datagram: Vec<u8>,
    /// What the last [`Transmit`] borrowed from.
    lent: Option<Outgoing>,
}

impl Sender {
    pub fn note_received(&mut self) {
        self.unacknowledged = self.unacknowledged.saturating_add(1);
    }
}

impl Client {
    /// The next thing to send. Call it until it returns `None`, with the time at which the bytes will leave.
    pub fn poll_transmit(&mut self, now: LocalTime) -> Option<Transmit<'_>> {
        if let Stage::Greeting { hello_sent } = &mut self.stage {
            hello_sent.get_or_insert(now);
        }
        self.announce_spawns();
        if let Some(outgoing) = self.outgoing.pop_front() {
            self.link.traffic.count_sent(&outgoing);
            return Some(self.sender.lent.insert(outgoing).as_transmit());
        }
        if !self.is_joined() {
            return None;
        }
        self.settle_packets(now);
        let clock_stepped_back = self.sender.last_sent.is_some_and(|sent| now + KEEP_ALIVE < sent);
        let due = clock_stepped_back || self.poll_timeout().is_some_and(|due| due <= now) || self.has_news();
        due.then(|| self.write_datagram(now))
    }

    /// When [`poll_transmit`](Self::poll_transmit) will next have something even if nothing else happens.
    /// A game that polls every frame can ignore this.
    pub fn poll_timeout(&self) -> Option<LocalTime> {
        self.id()?;
        let patience = if self.sender.unacknowledged > 0 { ACKNOWLEDGE_WITHIN } else { KEEP_ALIVE };
        let regular = self.sender.last_sent.map_or(self.frame_time, |sent| sent + patience);
        Some(self.sender.controls.due.map_or(regular, |due| due.min(regular)))
    }

    /// Queues a message, after any spawns that it might name.
    pub(super) fn post(&mut self, message: ToServer) {
        self.announce_spawns();
        self.outgoing.push_back(message.into());
    }

    pub(super) fn settle_packets(&mut self, now: LocalTime) {
        while let Some(settled) = self.link.poll_settled(now) {
            self.settle_model_section(settled.number, settled.fate);
            let (number, lost) = (settled.number, settled.fate == Fate::Lost);
            self.tap_link(now, |client| Observation::DatagramSettled { client, number, lost });
        }
    }

    fn has_news(&self) -> bool {
        self.sender.unacknowledged >= MAX_UNACKNOWLEDGED
            || self.models_want_to_send()
            || self.tenures.values().any(|tenure| self.link.outbox.has_news(tenure.slot, &tenure.log))
    }

    fn write_datagram(&mut self, now: LocalTime) -> Transmit<'_> {
        let number = self.link.acks.write_header(&mut self.sender.packet, now);
        let mut body = std::mem::take(&mut self.sender.body);
        body.controls.clear();
        if self.sender.controls.due.is_some_and(|due| due <= now) {
            self.collect_controls(now, &mut body.controls);
        }
        body.model_section.clear();
        self.write_model_section(number, now, &mut body.model_section);
        body.write(&mut self.sender.packet);
        self.sender.body = body;

        let Sender { with_news, packet, datagram, .. } = &mut self.sender;
        let outbox = &mut self.link.outbox;
        with_news.clear();
        with_news.extend(
            self.tenures
                .iter()
                .filter(|(_, tenure)| outbox.has_news(tenure.slot, &tenure.log))
                .map(|(&id, tenure)| (tenure.slot, id)),
        );
        with_news.sort_unstable();
        for &(slot, entity) in with_news.iter() {
            let Some(tenure) = self.tenures.get_mut(&entity) else { continue };
            let Some(bits) = outbox.write(packet, slot, &mut tenure.log, Detail::Fine, &self.catalog.grids)
            else {
                break;
            };
            if let Some(tapped) = &mut self.tapped {
                let now = self.clock.shared_time(now).unwrap_or_default();
                tapped.tap.observe(now, Observation::StateBits { entity, bits });
            }
        }
        self.link.seal(number, packet, datagram, now);
        let bytes = datagram.len();
        self.tap_link(now, |client| Observation::DatagramSent { client, number, bytes });
        (self.sender.last_sent, self.sender.unacknowledged) = (Some(now), 0);
        Transmit::Datagram(&self.sender.datagram)
    }
}
