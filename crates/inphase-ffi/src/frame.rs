//! Reading and publishing a whole frame in one call. Signals pass as a table of doubles, with a row for each entity.

use std::ffi::c_void;

use inphase::{Client, EntityId, Error, KindId, Motion, Server, SignalId};

use crate::args::{array, check_array};
use crate::basics::InphaseEntityId;
use crate::client::{self, InphaseClient};
use crate::entity::InphaseEntity;
use crate::growable::fill_array;
use crate::kinds::Kinds;
use crate::motion::{InphaseMotion, read_motion};
use crate::property::InphaseProperty;
use crate::property::access::Access;
use crate::server::{self, InphaseServer};
use crate::status::{Failure, InphaseStatus, Outcome};

/// As `inphase_client_entities`, and their signals too.
///
/// `signals` has `capacity` rows of `columns` values: see `inphase_schema_signal_column`. A value is NaN where the kind
/// has no such column, or the signal is local to another peer. `signals` may be NULL if `columns` is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_frame(
    client: *const InphaseClient,
    entities: *mut InphaseEntity,
    entity_size: usize,
    signals: *mut f64,
    columns: usize,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    unsafe {
        client::with_kinds(client, |core, kinds| {
            let table = Table::new(signals, columns, capacity)?;
            let all = core.entities().enumerate().map(|(row, entity)| {
                table.write(row, kinds.signals(entity.kind_id()), |signal| entity.signal(signal));
                InphaseEntity::on_client(entity, kinds)
            });
            fill_array(all, (entities, entity_size, capacity), count)
        })
    }
}

/// As `inphase_client_frame`, with the latest value of each signal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_frame(
    server: *const InphaseServer,
    entities: *mut InphaseEntity,
    entity_size: usize,
    signals: *mut f64,
    columns: usize,
    capacity: usize,
    count: *mut usize,
) -> InphaseStatus {
    unsafe {
        server::with_kinds(server, |core, kinds| {
            let table = Table::new(signals, columns, capacity)?;
            let all = core.entities().enumerate().map(|(row, entity)| {
                table.write(row, kinds.signals(entity.kind_id()), |signal| entity.signal(signal));
                InphaseEntity::on_server(entity, core, kinds)
            });
            fill_array(all, (entities, entity_size, capacity), count)
        })
    }
}

/// Copies one property of `count` entities into an array, whose elements have `value_size` bytes. Text and bytes are
/// padded with zeros. An element is left alone if its entity is unknown, has no value, or has one that does not fit.
/// `found` tells which were written, and may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_property_of_each(
    client: *const InphaseClient,
    ids: *const InphaseEntityId,
    count: usize,
    property: *const InphaseProperty,
    values: *mut c_void,
    value_size: usize,
    found: *mut bool,
) -> InphaseStatus {
    unsafe {
        client::with_core(client, |core| {
            Access::to_value(0, property)?.give_values(
                core,
                array(ids, count, "ids")?,
                (values, value_size),
                found,
            )
        })
    }
}

/// As `inphase_client_property_of_each`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_property_of_each(
    server: *const InphaseServer,
    ids: *const InphaseEntityId,
    count: usize,
    property: *const InphaseProperty,
    values: *mut c_void,
    value_size: usize,
    found: *mut bool,
) -> InphaseStatus {
    unsafe {
        server::with_core(server, |core| {
            Access::to_value(0, property)?.give_values(
                core,
                array(ids, count, "ids")?,
                (values, value_size),
                found,
            )
        })
    }
}

/// Sets the signals of `count` owned entities, and publishes their motions.
///
/// `signals` is a table as for `inphase_client_frame`. NaN leaves a signal as it is, and columns that a kind lacks are
/// ignored. An entity that fails does not stop the others, and the result is the first failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_publish_each(
    client: *mut InphaseClient,
    ids: *const InphaseEntityId,
    motions: *const InphaseMotion,
    signals: *const f64,
    columns: usize,
    count: usize,
) -> InphaseStatus {
    unsafe {
        client::with_kinds(client, |core, kinds| {
            publish_each(core, kinds, (ids, motions), (signals, columns), count)
        })
    }
}

/// As `inphase_client_publish_each`, for entities that the server moves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_publish_each(
    server: *mut InphaseServer,
    ids: *const InphaseEntityId,
    motions: *const InphaseMotion,
    signals: *const f64,
    columns: usize,
    count: usize,
) -> InphaseStatus {
    unsafe {
        server::with_kinds(server, |core, kinds| {
            publish_each(core, kinds, (ids, motions), (signals, columns), count)
        })
    }
}

/// The caller's memory for signals, which may be uninitialised.
struct Table {
    first: *mut f64,
    columns: usize,
    rows: usize,
}

impl Table {
    fn new(first: *mut f64, columns: usize, rows: usize) -> Outcome<Self> {
        check_array(first, columns.saturating_mul(rows), "signals")?;
        Ok(Self { first, columns, rows })
    }

    unsafe fn write(&self, row: usize, signals: &[SignalId], value_of: impl Fn(SignalId) -> Option<f64>) {
        if row >= self.rows {
            return;
        }
        for column in 0..self.columns {
            let value = signals.get(column).and_then(|&signal| value_of(signal));
            unsafe { self.first.add(row * self.columns + column).write(value.unwrap_or(f64::NAN)) };
        }
    }
}

trait Publisher {
    fn kind_of(&self, id: EntityId) -> Option<KindId>;

    fn set_signal(&mut self, id: EntityId, signal: SignalId, value: f64) -> Result<(), Error>;

    fn publish(&mut self, id: EntityId, motion: Motion) -> Result<(), Error>;
}

macro_rules! publisher {
    ($($peer:ty),*) => {$(
        impl Publisher for $peer {
            fn kind_of(&self, id: EntityId) -> Option<KindId> {
                self.entity(id).map(|entity| entity.kind_id())
            }

            fn set_signal(&mut self, id: EntityId, signal: SignalId, value: f64) -> Result<(), Error> {
                self.set_signal(id, signal, value)
            }

            fn publish(&mut self, id: EntityId, motion: Motion) -> Result<(), Error> {
                self.publish(id, motion)
            }
        }
    )*};
}
publisher!(Client, Server);

unsafe fn publish_each(
    peer: &mut impl Publisher,
    kinds: &Kinds,
    (ids, motions): (*const InphaseEntityId, *const InphaseMotion),
    (signals, columns): (*const f64, usize),
    count: usize,
) -> Outcome {
    let (ids, motions) = unsafe { (array(ids, count, "ids")?, array(motions, count, "motions")?) };
    let table = unsafe { array(signals, columns.saturating_mul(count), "signals") }?;
    let mut outcome = Ok(());
    for (row, (&id, motion)) in ids.iter().zip(motions).enumerate() {
        let id = EntityId::from_bits(id);
        let signals = peer.kind_of(id).map_or(&[][..], |kind| kinds.signals(kind));
        for (&signal, &value) in signals.iter().zip(&table[row * columns..][..columns]) {
            if !value.is_nan() {
                outcome = outcome.and(peer.set_signal(id, signal, value).map_err(Failure::from));
            }
        }
        outcome =
            outcome.and(unsafe { read_motion(motion) }.and_then(|motion| Ok(peer.publish(id, motion)?)));
    }
    outcome
}
