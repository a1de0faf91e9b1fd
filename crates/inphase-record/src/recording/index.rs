//! The one pass that opens a recording.

use std::collections::BTreeMap;
use std::path::Path;

use inphase::SharedTime;
use mcap::McapError;
use mcap::records::{Metadata, Record, op};

use super::file::{McapFile, visit_contents};
use super::roster::Roster;
use super::walk::Walk;
use crate::Error;
use crate::format::{
    CREATED_KEY, Events, METADATA_NAME, REPEAT_STATE_AFTER_S, State, Table, Topic, VERSION, VERSION_KEY,
};

/// An opcode, a length and a checksum.
const DATA_END_BYTES: usize = 13;
/// An event takes 40 bytes of memory and at least 4 of the file, so only a forged file passes both of these.
const ROSTER_ALLOWANCE_BYTES: u64 = 512 << 20;
const MAX_ROSTER_RATIO: u64 = 16;
/// Every entity has a state in this many blocks.
const BLOCKS_TO_RECOVER: u32 = REPEAT_STATE_AFTER_S as u32 + 3;
/// The most that a kind can have.
const MAX_RECOVERED_SIGNALS: usize = 128;

/// Where a chunk is in the file, and the span of the blocks that it has messages of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    pub(super) offset: u64,
    pub from: SharedTime,
    pub to: SharedTime,
}

#[derive(Debug, Default)]
pub(crate) struct Index {
    version: Option<String>,
    pub created_unix_s: Option<u64>,
    topics: BTreeMap<u16, Topic>,
    pub chunks: Vec<Chunk>,
    pub start: SharedTime,
    pub end: SharedTime,
    /// The start of the block being read.
    block_from: Option<SharedTime>,
    pub roster: Roster,
    pub is_cut: bool,
    pub damaged_records: u64,
    blocks_to_recover: u32,
}

impl Index {
    pub(super) fn build(file: &McapFile, path: &Path) -> Result<Self, Error> {
        let unreadable = |cause| Error::io(path, cause);
        let (mut index, mut walk) =
            (Self { is_cut: true, ..Self::default() }, Walk::new(file).map_err(unreadable)?);
        loop {
            let Some(record) = walk.record().map_err(unreadable)? else {
                if !walk.skip_to_chunk(0).map_err(unreadable)? {
                    break;
                }
                index.note_damage();
                continue;
            };
            match record[0] {
                op::DATA_END if record.len() == DATA_END_BYTES => {
                    index.is_cut = false;
                    break;
                }
                op::CHUNK | op::METADATA | op::CHANNEL | op::MESSAGE => {
                    if !index.add(walk.offset, &record).map_err(|problem| Error::format(path, problem))? {
                        index.note_damage();
                        if !walk.skip_to_chunk(record.len()).map_err(unreadable)? {
                            walk.pass(&record);
                        }
                    } else if record[0] == op::CHUNK {
                        walk.pass_chunk(&record);
                    } else {
                        walk.pass(&record);
                    }
                }
                _ => walk.pass(&record),
            }
        }
        index.roster.histories.sort();
        if index.chunks.is_empty() {
            return Err(Error::format(path, "it holds no tick of an inphase session"));
        }
        Ok(index)
    }

    /// The topic and the bytes of a record that is one of our messages.
    pub(super) fn message<'a>(&self, record: &'a Record<'_>) -> Option<(Topic, &'a [u8])> {
        let Record::Message { header, data } = record else { return None };
        Some((*self.topics.get(&header.channel_id)?, data))
    }

    /// Returns whether the record was whole.
    fn add(&mut self, offset: u64, record: &[u8]) -> Result<bool, String> {
        let (mut from, mut is_well_formed) = (None, true);
        let read = visit_contents(record, |content| match &content {
            Record::Metadata(metadata) => self.note_metadata(metadata),
            Record::Channel(channel) => {
                let topic = Topic::ALL.into_iter().find(|topic| topic.name() == channel.topic);
                self.topics.extend(topic.map(|topic| (channel.id, topic)));
            }
            _ => {
                if let Some((topic, message)) = self.message(&content) {
                    match topic {
                        Topic::Events => is_well_formed &= self.note_events(message, offset).is_some(),
                        Topic::States => self.note_states_after_damage(message),
                        _ => {}
                    }
                    from = from.or(self.block_from);
                }
            }
        });
        if matches!(&read, Err(McapError::UnsupportedCompression(name)) if name == "zstd") {
            return Err("it is compressed with zstd, and only lz4 or no compression can be read".into());
        }
        let is_whole = read.is_ok() && is_well_formed;
        if let Some(from) = from.filter(|_| is_whole) {
            self.chunks.push(Chunk { offset, from, to: self.end });
        }
        self.check(offset).map(|()| is_whole)
    }

    fn check(&self, bytes_read: u64) -> Result<(), String> {
        match &self.version {
            Some(version) if *version != VERSION.to_string() => {
                Err(format!("its format version is {version:?}, and this release reads version {VERSION}"))
            }
            None if !self.chunks.is_empty() => Err("it has no inphase format version".into()),
            _ if self.roster.bytes() as u64 > ROSTER_ALLOWANCE_BYTES + MAX_ROSTER_RATIO * bytes_read => {
                Err("its list of entities unpacks to far more than a recorder could have written".into())
            }
            _ => Ok(()),
        }
    }

    fn note_damage(&mut self) {
        self.damaged_records += 1;
        self.blocks_to_recover = BLOCKS_TO_RECOVER;
    }

    /// The damage may have taken the event in which this entity appeared.
    fn note_states_after_damage(&mut self, message: &[u8]) {
        if self.blocks_to_recover > 0
            && let Some(from) = self.block_from
            && let Some(table) = Table::<State>::decode(message)
            && table.signals.len() <= MAX_RECOVERED_SIGNALS
        {
            self.roster.histories.appear_unless_known((table.id, table.peer), from, table.signals.len());
        }
    }

    fn note_metadata(&mut self, Metadata { name, metadata }: &Metadata) {
        if name == METADATA_NAME {
            self.version = metadata.get(VERSION_KEY).cloned();
            self.created_unix_s = metadata.get(CREATED_KEY).and_then(|text| text.parse().ok());
        }
    }

    fn note_events(&mut self, message: &[u8], offset: u64) -> Option<()> {
        let Events { from, to, events } = rmp_serde::from_slice(message).ok()?;
        if self.block_from != Some(from) {
            self.blocks_to_recover = self.blocks_to_recover.saturating_sub(1);
        }
        let follows_on = self.block_from.replace(from).is_some_and(|last| from == last || from == self.end);
        // The writer starts its timeline afresh if the clock is set while there is nothing to record.
        if !follows_on && self.roster.histories.is_empty() && self.roster.clients.is_empty() {
            self.chunks.clear();
            (self.start, self.end) = (from, from);
        }
        self.end = self.end.max(to);
        events.into_iter().for_each(|event| self.roster.note(event, offset));
        Some(())
    }
}
