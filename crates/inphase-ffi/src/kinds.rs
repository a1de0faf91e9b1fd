//! Numbers for kinds and their signals, so that a frame compares no names.

use std::ffi::c_char;

use inphase::{KindId, Schema, SignalId};

use crate::args::{give, text};
use crate::basics::InphaseKindId;
use crate::handle::with;
use crate::movement::CueReader;
use crate::schema::InphaseSchema;
use crate::status::{Failure, InphaseStatus, Outcome};

/// The number of a kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_schema_kind_id(
    schema: *const InphaseSchema,
    kind: *const c_char,
    kind_id: *mut InphaseKindId,
) -> InphaseStatus {
    unsafe {
        with(schema, |schema| {
            let name = text(kind, "kind")?;
            let place = schema.core.kinds().iter().position(|kind| kind.name() == name);
            give(kind_id, "kind_id", || {
                Ok(place.ok_or_else(|| inphase::Error::UnknownKind(name.into()))? as InphaseKindId)
            })
        })
    }
}

/// A signal's column in the calls that read or write a whole frame: its place among its kind's own, then its model's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_schema_signal_column(
    schema: *const InphaseSchema,
    kind_id: InphaseKindId,
    signal: *const c_char,
    column: *mut usize,
) -> InphaseStatus {
    unsafe {
        with(schema, |schema| {
            let no_kind = || Failure::not_found(format_args!("the schema has no kind number {kind_id}"));
            let (name, kind) =
                (text(signal, "signal")?, schema.core.kinds().get(kind_id as usize).ok_or_else(no_kind)?);
            let no_signal =
                || Failure::not_found(format_args!("kind {:?} has no signal named {name:?}", kind.name()));
            give(column, "column", || {
                kind.signals().iter().position(|signal| signal.name() == name).ok_or_else(no_signal)
            })
        })
    }
}

/// A peer's own kinds, in the order that it declared them. A server's schema may have more, in another order.
#[derive(Clone)]
pub(crate) struct Kinds(Vec<KindEntry>);

#[derive(Clone)]
struct KindEntry {
    id: KindId,
    name: String,
    signals: Vec<SignalId>,
    cue_reader: CueReader,
}

impl Kinds {
    pub(crate) fn new(schema: &Schema, cue_readers: &[CueReader]) -> Outcome<Self> {
        let mut entries = Vec::new();
        for (kind, &cue_reader) in schema.kinds().iter().zip(cue_readers) {
            let id = schema.kind(kind.name())?;
            let signals = kind.signals().iter().map(|signal| schema.signal(id, signal.name()));
            let signals = signals.collect::<Result<_, _>>()?;
            entries.push(KindEntry { id, name: kind.name().to_owned(), signals, cue_reader });
        }
        Ok(Self(entries))
    }

    /// A peer is shown only entities of its own kinds.
    pub(crate) fn number_of(&self, id: KindId) -> InphaseKindId {
        self.number_where(|kind| kind.id == id)
    }

    pub(crate) fn number_of_name(&self, name: &str) -> InphaseKindId {
        self.number_where(|kind| kind.name == name)
    }

    /// In the order of their columns.
    pub(crate) fn signals(&self, id: KindId) -> &[SignalId] {
        self.find(id).map_or(&[], |kind| &kind.signals)
    }

    pub(crate) fn cue_reader(&self, id: KindId) -> Option<CueReader> {
        Some(self.find(id)?.cue_reader)
    }

    fn find(&self, id: KindId) -> Option<&KindEntry> {
        self.0.iter().find(|kind| kind.id == id)
    }

    fn number_where(&self, is_it: impl Fn(&KindEntry) -> bool) -> InphaseKindId {
        self.0.iter().position(is_it).map_or(InphaseKindId::MAX, |place| place as InphaseKindId)
    }
}
