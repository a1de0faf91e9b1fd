//! The order in which a file's records are read: each after the last, and past damage by searching for a chunk.

use std::io;

use super::file::{McapFile, SEARCH_BYTES};
use crate::format::MAX_RECORD_BYTES;

pub(super) struct Walk<'a> {
    file: &'a McapFile,
    /// That of the current record.
    pub offset: u64,
    /// The end of the last chunk that was whole. A damaged length may have led past the chunks that follow it.
    search_from: u64,
    /// The file's length when it was opened. What has been added since is no damage.
    end: u64,
    /// What may still be read in vain, so that a file full of false chunks takes bounded time.
    search_budget_bytes: u64,
}

impl<'a> Walk<'a> {
    pub fn new(file: &'a McapFile) -> io::Result<Self> {
        let (offset, end) = (McapFile::FIRST_OFFSET, file.length()?);
        Ok(Self {
            file,
            offset,
            search_from: offset,
            end,
            search_budget_bytes: 2 * end + MAX_RECORD_BYTES as u64,
        })
    }

    /// `None` at a cut, or where a length is damaged.
    pub fn record(&self) -> io::Result<Option<Vec<u8>>> {
        self.file.record_at(self.offset)
    }

    pub fn pass(&mut self, record: &[u8]) {
        self.offset += record.len() as u64;
    }

    /// As [`pass`](Self::pass), for a chunk whose checksum was right.
    pub fn pass_chunk(&mut self, record: &[u8]) {
        self.pass(record);
        self.search_from = self.search_from.max(self.offset);
    }

    /// Leaves the current record, which is damaged, for the next chunk. Returns whether there is one.
    pub fn skip_to_chunk(&mut self, damaged_bytes: usize) -> io::Result<bool> {
        self.search_budget_bytes =
            self.search_budget_bytes.saturating_sub((damaged_bytes + SEARCH_BYTES) as u64);
        while self.search_budget_bytes > 0 {
            let Some(found) = self.file.find_chunk(self.search_from..self.end)? else {
                self.search_budget_bytes = 0;
                break;
            };
            self.search_from = found + 1;
            if found != self.offset {
                self.offset = found;
                return Ok(true);
            }
        }
        Ok(false)
    }
}
