//! The one pass that opens a recording.

use std::collections::BTreeMap;
use std::path::Path;

use inphase::SharedTime;
use mcap::McapError;
use mcap::records::{Metadata, Record, op};

use super::Roster;
use super::file::{McapFile, visit_contents};
use crate::Error;
use crate::format::{CREATED_KEY, Events, METADATA_NAME, Topic, VERSION, VERSION_KEY};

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
}

impl Index {
    pub(super) fn build(file: &McapFile, path: &Path) -> Result<Self, Error> {
        let (mut index, mut offset) = (Self { is_cut: true, ..Self::default() }, McapFile::FIRST_OFFSET);
        while let Some(record) = file.record_at(offset).map_err(|cause| Error::io(path, cause))? {
            match record[0] {
                op::DATA_END => {
                    index.is_cut = false;
                    break;
                }
                op::CHUNK | op::METADATA | op::CHANNEL | op::MESSAGE => {
                    index.add(offset, &record).map_err(|problem| Error::format(path, problem))?;
                }
                _ => {}
            }
            offset += record.len() as u64;
        }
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

    fn add(&mut self, offset: u64, record: &[u8]) -> Result<(), String> {
        let (mut from, mut is_well_formed) = (None, true);
        let read = visit_contents(record, |content| match &content {
            Record::Metadata(metadata) => self.note_metadata(metadata),
            Record::Channel(channel) => {
                let topic = Topic::ALL.into_iter().find(|topic| topic.name() == channel.topic);
                self.topics.extend(topic.map(|topic| (channel.id, topic)));
            }
            _ => {
                if let Some((topic, message)) = self.message(&content) {
                    is_well_formed &= topic != Topic::Events || self.note_events(message).is_some();
                    from = from.or(self.block_from);
                }
            }
        });
        match (read, from) {
            (Err(McapError::UnsupportedCompression(name)), _) if name == "zstd" => {
                return Err("it is compressed with zstd, and only lz4 or no compression can be read".into());
            }
            (Ok(()), Some(from)) if is_well_formed => self.chunks.push(Chunk { offset, from, to: self.end }),
            (Ok(()), None) if is_well_formed => {}
            _ => self.damaged_records += 1,
        }
        self.check()
    }

    fn check(&self) -> Result<(), String> {
        match &self.version {
            Some(version) if *version != VERSION.to_string() => {
                Err(format!("its format version is {version:?}, and this release reads version {VERSION}"))
            }
            None if !self.chunks.is_empty() => Err("it has no inphase format version".into()),
            _ => self.roster.check_size(),
        }
    }

    fn note_metadata(&mut self, Metadata { name, metadata }: &Metadata) {
        if name == METADATA_NAME {
            self.version = metadata.get(VERSION_KEY).cloned();
            self.created_unix_s = metadata.get(CREATED_KEY).and_then(|text| text.parse().ok());
        }
    }

    fn note_events(&mut self, message: &[u8]) -> Option<()> {
        let Events { from, to, events } = rmp_serde::from_slice(message).ok()?;
        let follows_on = self.block_from.replace(from).is_some_and(|last| from == last || from == self.end);
        // The writer starts its timeline afresh if the clock is set while there is nothing to record.
        if !follows_on && self.roster.sightings.is_empty() && self.roster.clients.is_empty() {
            self.chunks.clear();
            (self.start, self.end) = (from, from);
        }
        self.end = self.end.max(to);
        events.into_iter().for_each(|event| self.roster.note(event));
        Some(())
    }
}
