//! The spawns, states and controls of entities that clients own.

use std::time::Duration;

use super::world::{Index, Source};
use super::{Server, ServerEvent};
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::session::{Format, MAX_CLOCK_ERROR, check_base, check_hidden_state, check_payload};
use crate::time::TokenBucket;
use crate::time::{LocalTime, SharedTime};
use crate::wire::{Control, State, StateLog, ToClient};

/// Older than the longest stall that a connection survives, a state comes from a wrong clock.
const MAX_STATE_AGE: Duration = Duration::from_secs(30);
/// An owner may send this many states a second beyond twice its kind's rate, for teleports and changes of base.
const SPARE_STATES_PER_S: f64 = 60.0;
/// A stalled link delivers its backlog at once.
const STATE_BURST_S: f64 = 10.0;

/// What the server keeps about the states that one owner sends for one entity.
#[derive(Debug)]
pub(super) struct OwnerStream {
    pub signals: Vec<f64>,
    /// How old the newest state was when it arrived.
    pub lag: Duration,
    /// The epoch at which this owner took over. Each correction since has started another.
    first_epoch: u32,
    rate: TokenBucket,
    /// The newest packets that brought a state and controls. Packet order holds even when a clock is reset.
    state_packet: Option<u64>,
    control_packet: Option<u64>,
}

impl OwnerStream {
    pub fn new(last: &State, first_epoch: u32, format: Format) -> Self {
        let mut signals = format.kind.initial_signals();
        format.grid.read_signals(last, &mut signals);
        let per_second = 2.0 * format.kind.send_rate_hz + SPARE_STATES_PER_S;
        Self {
            signals,
            lag: Duration::ZERO,
            first_epoch,
            rate: TokenBucket::new(per_second, per_second * STATE_BURST_S),
            state_packet: None,
            control_packet: None,
        }
    }
}

impl Server {
    pub(super) fn receive_spawn(
        &mut self,
        client: ClientId,
        state: State,
        payload: Vec<u8>,
        arrived: LocalTime,
    ) -> Result<(), Error> {
        self.catalog.check(&state)?;
        check_payload(&payload)?;
        let (entity, peer) = (state.entity, self.joined_peer(client)?);
        if !peer.claim_entity_id(client, entity) || state.setting.epoch != 0 {
            return Err(Error::Malformed("a spawn's id is not the client's next"));
        }
        let early = peer.early.take_after(&state);
        match self.admit_spawn(client, state, payload) {
            Ok(index) => {
                self.adopt_spawn(client, index);
                self.events.push(ServerEvent::Spawned { entity, client });
                if let Some((state, _)) = early.filter(|(state, _)| self.is_from_owner(client, index, state))
                {
                    self.accept_owner_state(index, &state, self.timebase.shared(arrived));
                }
            }
            Err(reason) => self.post.send(client, &ToClient::SpawnRefused { entity, reason }),
        }
        Ok(())
    }

    pub(super) fn receive_despawn(&mut self, client: ClientId, entity: EntityId, time: SharedTime) {
        if let Some(index) = self.owned_by(client, entity) {
            self.remove(index, time.clamp(self.clock - MAX_STATE_AGE, self.clock));
        } else if let Ok(index) = self.world.find(entity)
            && self.world.record(index).slot_at(client).is_some()
        {
            // The client lost the entity before it heard so, and has already forgotten it.
            self.hide(client, index, self.clock);
            self.show(client, index);
        }
    }

    pub(super) fn receive_owner_state(
        &mut self,
        client: ClientId,
        state: &State,
        packet: u64,
        arrived: LocalTime,
    ) {
        let Ok(index) = self.world.find(state.entity) else {
            return self.peers.get_mut(&client).map_or((), |peer| peer.early.hold(state, arrived));
        };
        if self.is_from_owner(client, index, state)
            && let Source::Owner { stream, .. } = &mut self.world.entry(index).0.source
            && stream.state_packet < Some(packet)
            && stream.rate.try_spend(1.0, arrived)
        {
            stream.state_packet = Some(packet);
            self.accept_owner_state(index, state, self.timebase.shared(arrived));
        }
    }

    pub(super) fn receive_control(&mut self, client: ClientId, control: &Control, packet: u64) {
        let Some(index) = self.owned_by(client, control.entity) else { return };
        let record = self.world.entry(index).0;
        if let Source::Owner { stream, .. } = &mut record.source
            && stream.control_packet.max(stream.state_packet) <= Some(packet)
            && let Some(value) = control.value(self.catalog.format(record.kind).kind)
        {
            stream.control_packet = Some(packet);
            stream.signals[usize::from(control.signal)] = value;
        }
    }

    /// Takes the state at which an owner stopped. Returns the entity, unless the client had already lost it.
    pub(super) fn receive_last_state(
        &mut self,
        client: ClientId,
        last: &State,
        hidden: Vec<u8>,
    ) -> Result<Option<Index>, Error> {
        self.catalog.check(last)?;
        let ends_this_ownership = |&index: &Index| {
            let record = self.world.record(index);
            matches!(&record.source, Source::Owner { stream, .. }
                if record.epoch.wrapping_sub(last.setting.epoch) <= record.epoch.wrapping_sub(stream.first_epoch))
        };
        let Some(index) = self.owned_by(client, last.entity).filter(ends_this_ownership) else {
            return Ok(None);
        };
        self.receive_hidden_state(client, last.entity, hidden)?;
        if self.is_from_owner(client, index, last) && last.time() > self.world.logs[index].newest().time() {
            self.accept_owner_state(index, last, self.clock);
        }
        Ok(Some(index))
    }

    pub(super) fn receive_hidden_state(
        &mut self,
        client: ClientId,
        entity: EntityId,
        hidden: Vec<u8>,
    ) -> Result<(), Error> {
        check_hidden_state(&hidden)?;
        if let Some(index) = self.owned_by(client, entity) {
            self.world.entry(index).0.hidden_state = hidden;
        }
        Ok(())
    }

    /// Whether `client` may take on one more entity.
    pub(super) fn check_quota(&self, client: ClientId) -> Result<(), Error> {
        let controlled = self.peers.get(&client).map_or(0, |peer| peer.controlled.len());
        let given_away =
            self.world.spawned_by(client).filter(|record| record.authority.client() != Some(client));
        Error::unless_within(
            controlled + given_away.count() + 1,
            self.config.max_entities_per_client,
            "entities for each client",
        )
    }

    fn owned_by(&self, client: ClientId, entity: EntityId) -> Option<Index> {
        self.world
            .find(entity)
            .ok()
            .filter(|&index| self.world.record(index).authority == Authority::Owner(client))
    }

    fn is_from_owner(&self, client: ClientId, index: Index, state: &State) -> bool {
        let record = self.world.record(index);
        record.authority == Authority::Owner(client)
            && state.setting.epoch == record.epoch
            && state.kind == record.kind
    }

    fn is_plausible(&self, state: &State, now: SharedTime) -> bool {
        let base_is_sound = |base| check_base(state.entity, base, |link| self.world.base_of(link)).is_ok();
        (now - MAX_STATE_AGE..=now + MAX_CLOCK_ERROR).contains(&state.time())
            && state.setting.base.is_none_or(base_is_sound)
    }

    fn admit_spawn(&mut self, client: ClientId, state: State, payload: Vec<u8>) -> Result<Index, String> {
        let format = self.catalog.format(state.kind);
        if format.kind.server_only {
            return Err(format!("only the server may spawn kind {:?}", format.kind.name));
        }
        if format.kind.predicted_only {
            return Err(format!("kind {:?} may be spawned only with spawn_predicted", format.kind.name));
        }
        // A spawn is as old as the client's last update, which is no reason to refuse it.
        if !self.is_plausible(&state, self.clock.min(state.time())) {
            return Err("the spawn's time or base is not one that the server knows".to_owned());
        }
        self.check_quota(client).map_err(|error| error.to_string())?;
        let source = Source::owner(&state, 0, format);
        self.judge_spawn(client, &state).map_err(|violation| violation.to_string())?;
        self.world
            .insert(StateLog::new(state), payload, Authority::Owner(client), source)
            .map_err(|error| error.to_string())
    }

    fn accept_owner_state(&mut self, index: Index, state: &State, now: SharedTime) {
        if !self.is_plausible(state, now) {
            return;
        }
        if let Err(violation) = self.judge_state(index, state) {
            return self.refuse_state(index, violation);
        }
        let (record, log) = self.world.entry(index);
        if let Source::Owner { stream, .. } = &mut record.source {
            stream.lag = now.duration_since(state.time());
            self.catalog.format(record.kind).grid.read_signals(state, &mut stream.signals);
        }
        log.push(state);
        self.federation.note_change(index);
        self.relay(index, self.timebase.local(now));
    }
}
