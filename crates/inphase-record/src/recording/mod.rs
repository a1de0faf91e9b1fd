//! Reading a recording.
//!
//! Opening one passes over the whole file for its events, and notes where each chunk lies in the file and in time.
//! Rows are read again a chunk at a time, when they are wanted, so memory does not grow with them.

mod file;
mod history;
mod index;
mod property_changes;
mod roster;
mod selection;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use inphase::{ClientId, EntityId, SharedTime};

use self::file::McapFile;
pub(crate) use self::file::is_recording;
pub(crate) use self::history::History;
pub(crate) use self::index::Chunk;
use self::index::Index;
pub(crate) use self::property_changes::{PropertyChange, PropertyChanges, Value};
pub(crate) use self::roster::Roster;
pub use self::selection::Selection;
pub(crate) use self::selection::Window;
use crate::Error;
use crate::format::{Event, Events, PeerIndex, REPEAT_STATE_AFTER_S, Topic, What};

/// A state or a property is written again within this long, and a block more.
const LOOK_BACK_S: f64 = REPEAT_STATE_AFTER_S + 2.0;
/// A row is written when it is known, which after a stall of the link is this much later than it was true.
pub(crate) const LOOK_AHEAD_S: f64 = 6.0;

/// An open recording. Its times are seconds from its start.
#[derive(Debug)]
pub struct Recording {
    pub(crate) path: PathBuf,
    file: McapFile,
    pub(crate) index: Index,
}

impl Recording {
    /// Opens a file. One that is cut short or damaged opens with what is whole, and with
    /// [`warnings`](Self::warnings).
    pub fn open(file: impl AsRef<Path>) -> Result<Self, Error> {
        let path = file.as_ref().to_owned();
        let file = McapFile::open(&path)?;
        let index = Index::build(&file, &path)?;
        Ok(Self { path, file, index })
    }

    /// How long it is.
    pub fn duration_s(&self) -> f64 {
        self.seconds(self.index.end)
    }

    /// The shared time at which it starts.
    pub fn start(&self) -> SharedTime {
        self.index.start
    }

    /// The name of the game's schema.
    pub fn game(&self) -> &str {
        &self.roster().game
    }

    /// The names of the peers that were recorded. A server's is `server`.
    pub fn peers(&self) -> impl Iterator<Item = &str> {
        self.roster().peers.values().map(|peer| peer.name.as_str())
    }

    /// Every entity that any peer knew, with the name of its kind.
    pub fn entities(&self) -> impl Iterator<Item = (EntityId, &str)> {
        self.roster().entities().map(|each| (EntityId::from_bits(each.entity), each.kind.name.as_str()))
    }

    /// The names of those entities' properties, each once, in alphabetical order.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        let all = self.roster().histories.kinds().iter().flat_map(|kind| &kind.properties);
        all.map(|property| property.name.as_str()).collect::<BTreeSet<_>>().into_iter()
    }

    /// The clients whose connections were recorded, at either end.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.roster().clients.iter().map(|&bits| ClientId::from_bits(bits))
    }

    /// What is missing from the file, and why: one sentence for each cause.
    pub fn warnings(&self) -> Vec<String> {
        let Index { is_cut, damaged_records, roster, .. } = &self.index;
        let dropped_rows = roster.dropped_rows;
        [
            is_cut
                .then(|| format!("The file was not finished, and is cut off at {:.1} s.", self.duration_s())),
            (*damaged_records > 0)
                .then(|| format!("Damaged parts of the file were left out: {damaged_records}.")),
            (dropped_rows > 0)
                .then(|| format!("The disk fell behind, and {dropped_rows} rows were not written.")),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub(crate) fn roster(&self) -> &Roster {
        &self.index.roster
    }

    pub(crate) fn seconds(&self, time: SharedTime) -> f64 {
        time.secs_since(self.index.start)
    }

    /// The index of the first chunk that must be read to know every entity's state at `time`.
    pub(crate) fn first_chunk_for(&self, time: SharedTime) -> usize {
        self.index.chunks.partition_point(|chunk| chunk.to < time.plus_secs(-LOOK_BACK_S))
    }

    /// The chunks that can hold rows of a window of time.
    pub(crate) fn chunks_for(&self, window: Window) -> impl Iterator<Item = &Chunk> {
        let chunks = self.index.chunks[self.first_chunk_for(window.from)..].iter();
        chunks.take_while(move |chunk| chunk.from <= window.to.plus_secs(LOOK_AHEAD_S))
    }

    /// Gives `visit` the entity, the peer and the payload of each appearance in the chunk at `offset`.
    pub(crate) fn read_payloads(
        &self,
        offset: u64,
        mut visit: impl FnMut(u64, PeerIndex, Vec<u8>),
    ) -> Result<(), Error> {
        let Ok(index) = self.index.chunks.binary_search_by_key(&offset, |chunk| chunk.offset) else {
            return Ok(());
        };
        self.read(&self.index.chunks[index], |topic, message| {
            if topic == Topic::Events {
                for Event { peer, what, .. } in rmp_serde::from_slice::<Events>(message).ok()?.events {
                    if let What::Appeared { entity, payload, .. } = what {
                        visit(entity, peer, payload);
                    }
                }
            }
            Some(())
        })
    }

    /// Gives `visit` each message of a chunk. It returns `None` if the message is malformed.
    pub(crate) fn read(
        &self,
        chunk: &Chunk,
        mut visit: impl FnMut(Topic, &[u8]) -> Option<()>,
    ) -> Result<(), Error> {
        let record = self.file.record_at(chunk.offset).map_err(|cause| Error::io(&self.path, cause))?;
        let mut is_well_formed = true;
        let read = record.map(|record| {
            file::visit_contents(&record, |content| {
                if let Some((topic, message)) = self.index.message(&content) {
                    is_well_formed &= visit(topic, message).is_some();
                }
            })
        });
        if is_well_formed && matches!(read, Some(Ok(()))) {
            return Ok(());
        }
        let at_s = self.seconds(chunk.from);
        Err(Error::format(
            &self.path,
            format!("the rows at {at_s:.0} s are malformed, or the file has changed"),
        ))
    }
}
