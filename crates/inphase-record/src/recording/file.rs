//! An MCAP file as records at offsets, which needs neither the summary nor the footer that a crash leaves out.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::{McapError, McapResult};

use crate::Error;
use crate::format::{MAX_RECORD_BYTES, METADATA_NAME};

/// An opcode, and a length of 64 bits.
const PREFIX_BYTES: usize = 9;
/// In a chunk, the name of its compression and the length of its data follow two times, a size and a checksum.
const COMPRESSION_OFFSET: usize = PREFIX_BYTES + 28;
const LZ4: &[u8] = b"\x03\0\0\0lz4";
const CHUNK_HEADER_BYTES: usize = COMPRESSION_OFFSET + LZ4.len() + 8;
/// How much is read at a time in looking for a chunk.
pub(super) const SEARCH_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(super) struct McapFile(Mutex<File>);

impl McapFile {
    pub const FIRST_OFFSET: u64 = mcap::MAGIC.len() as u64;

    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = Self(Mutex::new(File::open(path).map_err(|cause| Error::io(path, cause))?));
        if file.bytes_at(0, mcap::MAGIC.len()).map_err(|cause| Error::io(path, cause))? != mcap::MAGIC {
            return Err(Error::format(
                path,
                "this is not a recording: it does not start as an MCAP file does",
            ));
        }
        Ok(file)
    }

    /// A whole record with its prefix, or `None` at a cut. A crash can also leave zeros, which are no opcode.
    pub fn record_at(&self, offset: u64) -> io::Result<Option<Vec<u8>>> {
        let Ok([1..=255, length @ ..]) = <[u8; PREFIX_BYTES]>::try_from(self.bytes_at(offset, PREFIX_BYTES)?)
        else {
            return Ok(None);
        };
        let Ok(length @ ..=MAX_RECORD_BYTES) = usize::try_from(u64::from_le_bytes(length)) else {
            return Ok(None);
        };
        let record = self.bytes_at(offset, PREFIX_BYTES + length)?;
        Ok((record.len() == PREFIX_BYTES + length).then_some(record))
    }

    pub fn length(&self) -> io::Result<u64> {
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).metadata()?.len())
    }

    /// The offset of the first thing in `range` that looks like one of the recorder's chunks.
    pub fn find_chunk(&self, range: Range<u64>) -> io::Result<Option<u64>> {
        for start in range.clone().step_by(SEARCH_BYTES) {
            let bytes = self.bytes_at(start, SEARCH_BYTES + CHUNK_HEADER_BYTES - 1)?;
            let found = (start..).zip(bytes.windows(CHUNK_HEADER_BYTES)).find(|(offset, header)| {
                chunk_bytes(header).is_some_and(|length| offset + length <= range.end)
            });
            if let Some((offset, _)) = found {
                return Ok(Some(offset));
            }
        }
        Ok(None)
    }

    /// Fewer than `count` at the end of the file.
    fn bytes_at(&self, offset: u64, count: usize) -> io::Result<Vec<u8>> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        let mut bytes = Vec::with_capacity(count);
        (&*file).take(count as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// The whole length of the chunk with this header, unless its two lengths disagree or it is no chunk.
fn chunk_bytes(header: &[u8]) -> Option<u64> {
    let [op::CHUNK, rest @ ..] = header else { return None };
    let data_bytes = u64::from_le_bytes(*header[COMPRESSION_OFFSET..].strip_prefix(LZ4)?.first_chunk()?);
    let length = u64::from_le_bytes(*rest.first_chunk()?);
    let is_chunk = length <= MAX_RECORD_BYTES as u64
        && length.checked_sub(data_bytes) == Some((CHUNK_HEADER_BYTES - PREFIX_BYTES) as u64);
    is_chunk.then(|| PREFIX_BYTES as u64 + length)
}

/// Whether a recorder began this file: its own metadata follows the header. Other programs write MCAP too.
pub(crate) fn is_recording(path: &Path) -> io::Result<bool> {
    let file = McapFile(Mutex::new(File::open(path)?));
    if file.bytes_at(0, mcap::MAGIC.len())? != mcap::MAGIC {
        return Ok(false);
    }
    let Some(header) = file.record_at(McapFile::FIRST_OFFSET)? else { return Ok(false) };
    let Some(next) = file.record_at(McapFile::FIRST_OFFSET + header.len() as u64)? else { return Ok(false) };
    let next = mcap::parse_record(next[0], &next[PREFIX_BYTES..]);
    Ok(matches!(next, Ok(Record::Metadata(metadata)) if metadata.name == METADATA_NAME))
}

/// Gives `visit` a record, or if that is a chunk whose checksum is right, each record in it.
pub(super) fn visit_contents(mut record: &[u8], mut visit: impl FnMut(Record<'_>)) -> McapResult<()> {
    let options = LinearReaderOptions::default()
        .with_skip_start_magic(true)
        .with_skip_end_magic(true)
        .with_prevalidate_chunk_crcs(true)
        .with_record_length_limit(MAX_RECORD_BYTES);
    let mut reader = LinearReader::new_with_options(options);
    while let Some(event) = reader.next_event() {
        match event? {
            LinearReadEvent::ReadRequest(_) => {
                let count = record.len();
                record.read_exact(reader.insert(count)).map_err(McapError::Io)?;
                reader.notify_read(count);
            }
            LinearReadEvent::Record { opcode, data } => visit(mcap::parse_record(opcode, data)?),
        }
    }
    Ok(())
}
