//! What a server tells its tap.

use super::Server;
use super::world::{Index, Source};
use crate::ids::ClientId;
use crate::tap::{EntityState, Observation, StateSource, Tap, Tapped};
use crate::time::LocalTime;
use crate::wire::Header;

impl Server {
    /// Tells `tap` of every entity and connection, in place of any earlier tap.
    #[doc(hidden)]
    pub fn set_tap(&mut self, tap: Box<dyn Tap>) {
        self.tapped = Some(Tapped::new(tap));
    }

    #[inline]
    pub(super) fn tap(&mut self, observation: Observation<'_>) {
        if let Some(tapped) = &mut self.tapped {
            tapped.tap.observe(self.clock, observation);
        }
    }

    #[inline]
    pub(super) fn tap_datagram(
        &mut self,
        client: ClientId,
        header: &Header,
        bytes: usize,
        arrived: LocalTime,
    ) {
        let Some(peer) = self.tapped.as_ref().and_then(|_| self.peers.get(&client)) else { return };
        let exchange = peer.link.acks.exchange(header);
        let round_trip = exchange.map(|exchange| arrived.duration_since(exchange.sent + exchange.held));
        let one_way = round_trip.unwrap_or(peer.budget.round_trip()) / 2;
        let sent = self.timebase.shared(arrived) - one_way;
        self.tap(Observation::DatagramReceived { client, number: header.number, bytes, sent });
        if let Some(exchange) = exchange {
            let (number, arrived) = (exchange.number, self.timebase.shared(exchange.sent) + one_way);
            self.tap(Observation::DatagramAnswered { client, number, arrived });
        }
    }

    pub(super) fn tap_tick(&mut self) {
        let Some(mut tapped) = self.tapped.take() else { return };
        let mut signals = Vec::new();
        for index in self.world.indices() {
            self.tap_entity(&mut tapped, index, &mut signals);
        }
        tapped.sweep(self.frame_time);
        tapped
            .tap
            .observe(self.frame_time, Observation::Update { schema: &self.catalog.schema, client: None });
        self.tapped = (!tapped.tap.has_finished()).then_some(tapped);
    }

    /// Reports the states that have joined the entity's log since the last tick.
    fn tap_entity(&self, tapped: &mut Tapped, index: Index, signals: &mut Vec<f64>) {
        let (now, record, log) = (self.frame_time, self.world.record(index), &self.world.logs[index]);
        let (format, newest) = (self.catalog.format(record.kind), log.newest());
        let (told, tap) = tapped.meet(now, record.id, format.kind, &record.payload, record.authority);
        let fresh = match told.newest.replace(newest.time()) {
            Some(last) if last <= newest.time() => log.states().rev().take_while(|s| s.time() > last).count(),
            _ => 1,
        };
        let mut report = EntityState {
            entity: record.id,
            kind: format.kind,
            time: now - record.lag(),
            body: Default::default(),
            signals: record.signals(),
            teleports: newest.setting.teleports,
            steady: false,
            source: StateSource::Estimated,
        };
        if newest.setting.base.is_some() {
            report.body = self.world.estimate(index, report.time, &self.catalog);
            return tap.observe(now, Observation::State(report));
        }
        let is_own = matches!(record.source, Source::Server { .. });
        report.source = if is_own { StateSource::Published } else { StateSource::Received };
        for state in log.states().skip(log.states().count() - fresh).filter(|s| s.setting.base.is_none()) {
            record.signals().clone_into(signals);
            format.grid.read_signals(state, signals);
            let (time, body) = (state.time(), format.grid.snapshot(state).reference_point());
            let (teleports, steady) = (state.setting.teleports, state.flags.steady);
            let state = EntityState { time, body, signals, teleports, steady, ..report };
            tap.observe(newest.time() + record.lag(), Observation::State(state));
        }
    }
}
