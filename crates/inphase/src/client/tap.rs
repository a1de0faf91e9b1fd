//! What a client tells its tap.

use super::replica::{Arrival, Replica};
use super::{Client, ClientEvent};
use crate::ids::{Authority, ClientId, EntityId};
use crate::schema::Kind;
use crate::tap::{EntityState, Observation, StateSource, Tap, Tapped};
use crate::time::{LocalTime, SharedTime};
use crate::wire::{Header, State};

impl Tapped {
    pub(super) fn note_received(&mut self, state: &State, kind: &Kind, arrival: &Arrival) {
        let Arrival { snapshot, base, signals, arrived } = arrival;
        if let Some(told) = self.told(state.entity) {
            told.teleports = snapshot.teleports;
        }
        if base.is_none() {
            let state = EntityState {
                entity: state.entity,
                kind,
                time: snapshot.time,
                body: snapshot.reference_point(),
                signals,
                teleports: snapshot.teleports,
                steady: state.flags.steady,
                source: StateSource::Received,
            };
            self.tap.observe(*arrived, Observation::State(state));
        }
    }
}

impl Client {
    /// Tells `tap` of all that this client sees while it is joined, in place of any earlier tap.
    #[doc(hidden)]
    pub fn set_tap(&mut self, tap: Box<dyn Tap>) {
        self.tapped.insert(Tapped::new(tap)).clock_resets = self.clock.stats().resets;
        self.models.predictor.corrections = Some(Vec::new());
    }

    #[inline]
    pub(super) fn tap(&mut self, time: LocalTime, observation: Observation<'_>) {
        if let Some(tapped) = &mut self.tapped
            && let Some(time) = self.clock.shared_time(time)
        {
            tapped.tap.observe(time, observation);
        }
    }

    /// For what concerns the connection, which only has a name once this client has joined.
    #[inline]
    pub(super) fn tap_link<'a>(&mut self, time: LocalTime, make: impl FnOnce(ClientId) -> Observation<'a>) {
        if let Some(client) = self.tapped.as_ref().and_then(|_| self.id()) {
            self.tap(time, make(client));
        }
    }

    pub(super) fn tap_event(&mut self, event: &ClientEvent) {
        if let ClientEvent::Model(event) = event {
            self.tap(self.frame_time, Observation::Model(event));
        }
    }

    #[inline]
    pub(super) fn tap_datagram(
        &mut self,
        header: &Header,
        bytes: usize,
        sent: SharedTime,
        arrived: LocalTime,
    ) {
        let number = header.number;
        self.tap_link(arrived, |client| Observation::DatagramReceived { client, number, bytes, sent });
        if let Some(exchange) = self.tapped.as_ref().and_then(|_| self.link.acks.exchange(header)) {
            let (number, reached) = (exchange.number, sent - exchange.held);
            self.tap_link(arrived, |client| Observation::DatagramAnswered {
                client,
                number,
                arrived: reached,
            });
        }
    }

    #[inline]
    pub(super) fn tap_published(&mut self, entity: EntityId) {
        let Some(tapped) = &mut self.tapped else { return };
        let Some(tenure) = self.tenures.get(&entity) else { return };
        let snapshot = tenure.author.latest();
        if let Some(told) = tapped.told(entity) {
            told.teleports = snapshot.teleports;
        }
        if tenure.author.base().is_none() {
            let state = EntityState {
                entity,
                kind: self.catalog.format(tenure.log.newest().kind).kind,
                time: snapshot.time,
                body: snapshot.reference_point(),
                signals: &tenure.author.signals,
                teleports: snapshot.teleports,
                steady: false,
                source: StateSource::Published,
            };
            tapped.tap.observe(snapshot.time, Observation::State(state));
        }
    }

    pub(super) fn tap_frame(&mut self) {
        let Some(mut tapped) = self.tapped.take() else { return };
        let now = self.now();
        let resets = self.clock.stats().resets;
        if std::mem::replace(&mut tapped.clock_resets, resets) != resets {
            tapped.tap.observe(now, Observation::ClockReset);
        }
        for (&id, replica) in self.replicas.iter() {
            self.tap_entity(&mut tapped, now, id, replica);
        }
        tapped.sweep(now);
        for correction in self.models.predictor.corrections.iter_mut().flat_map(std::mem::take) {
            tapped.tap.observe(now, Observation::Correction(&correction));
        }
        tapped.tap.observe(now, Observation::Update { schema: &self.catalog.schema, client: self.id() });
        if tapped.tap.has_finished() {
            self.models.predictor.corrections = None;
        } else {
            self.tapped = Some(tapped);
        }
    }

    fn tap_entity(&self, tapped: &mut Tapped, now: SharedTime, entity: EntityId, replica: &Replica) {
        let kind = self.catalog.format(replica.kind).kind;
        let (told, tap) = tapped.meet(now, entity, kind, &replica.payload, replica.authority);
        told.end = replica.died;
        let Some(drawn) = self.entity(entity) else { return };
        let shown = drawn.shown();
        if !drawn.is_owned() {
            tap.observe(now, Observation::Shown { entity, shown: &shown, stats: &drawn.stats() });
        }
        let is_predicted = self.id().map(Authority::Predicted) == Some(replica.authority);
        if let Some(actor) = self.models.predictor.stage.get(entity).filter(|_| is_predicted) {
            told.teleports = actor.side.publisher.teleports;
        }
        if is_predicted || replica.base.is_some() {
            let signals: Vec<_> =
                kind.signals.iter().map(|signal| drawn.signal(&signal.name).unwrap_or_default()).collect();
            let state = EntityState {
                entity,
                kind,
                time: shown.time,
                body: shown.body(),
                signals: &signals,
                teleports: told.teleports,
                steady: false,
                source: StateSource::Estimated,
            };
            tap.observe(now, Observation::State(state));
        }
    }
}
