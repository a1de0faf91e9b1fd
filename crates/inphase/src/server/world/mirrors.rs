//! Copies of entities whose home is another server. Clients see them like any other, with their authors' timestamps.

use std::cmp::Ordering;

use super::change::Change;
use super::entities::Index;
use super::record::Source;
use super::state::World;
use super::{grants, lifecycle, models};
use crate::codec::state::State;
use crate::error::Error;
use crate::ids::Authority;
use crate::link::StateLog;
use crate::time::SharedTime;

/// What a server says of an entity whose home it is.
pub(crate) struct Report<'a> {
    pub home: u32,
    pub state: &'a State,
    pub authority: Authority,
    pub epoch: u32,
}

pub(crate) fn add(
    world: &mut World,
    report: &Report,
    payload: Vec<u8>,
    born: SharedTime,
) -> Result<Index, Error> {
    let (format, now) = (world.catalog.format(report.state.kind), world.clock.local(world.clock.latest));
    let source = Source::mirror(report.home, report.state, format, now);
    let index =
        world.entities.insert(StateLog::new(report.state.clone()), payload, report.authority, source)?;
    let record = world.entities.record_mut(index);
    (record.born, record.epoch) = (born, report.epoch);
    world.changes.push(Change::Spawned { index, by: None });
    Ok(index)
}

/// Returns whether the report was taken. The later epoch wins, and then the server with the higher number.
pub(crate) fn update(world: &mut World, index: Index, report: &Report) -> bool {
    let (record, home) = (world.entities.record(index), world.home_of(index));
    let by_epoch = (report.epoch.wrapping_sub(record.epoch) as i32).cmp(&0);
    if by_epoch.then(report.home.cmp(&home)) == Ordering::Less || report.state.kind != record.kind {
        return false;
    }
    if report.home != home || report.authority != record.authority {
        rehome(world, index, report.home, report.authority);
    }
    world.entities.note_rider(report.state.setting.base);
    let (record, log) = world.entities.entry(index);
    record.epoch = report.epoch;
    if let Source::Mirror(mirror) = &mut record.source {
        mirror.heard = world.clock.local(world.clock.latest);
        if report.state != log.newest() {
            mirror.lag = world.clock.latest.duration_since(report.state.time());
            world.catalog.format(record.kind).quantiser.read_signals(report.state, &mut mirror.signals);
            log.push(report.state);
            world.changes.push(Change::State(index));
        }
    }
    true
}

/// Removes a mirror that has fallen silent.
pub(crate) fn forget(world: &mut World, index: Index) {
    lifecycle::remove(world, index, world.clock.latest, true);
}

/// The entity's last authority has stopped, and the next is on `server`.
pub(super) fn migrate(world: &mut World, index: Index, server: u32, to: Authority) {
    rehome(world, index, server, to);
    let record = world.entities.record_mut(index);
    record.epoch = record.epoch.wrapping_add(1);
    world.changes.push(Change::Migrating(index));
}

/// Makes any entity a mirror, with this home and authority.
fn rehome(world: &mut World, index: Index, home: u32, authority: Authority) {
    models::stop(world, index);
    let (has_moved, now) = (world.home_of(index) != home, world.clock.local(world.clock.latest));
    let (record, log) = world.entities.entry(index);
    record.source = Source::mirror(home, log.newest(), world.catalog.format(record.kind), now);
    if record.authority != authority {
        grants::record_authority(world, index, authority);
    }
    if has_moved {
        world.changes.push(Change::HomeChanged(index));
    }
}
