//! The rows of a CSV file, one at a time, each with its line. Memory does not grow with the file.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use csv::StringRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Far more than any title or preamble takes.
const MAX_ROWS_ABOVE_HEADER: usize = 100;
/// About eight hours of motion at 60 Hz.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// Hundreds of times a row with every signal that a kind can have. It also bounds the search for the header.
const MAX_ROW_BYTES: u64 = 1 << 20;

pub(super) struct Records {
    reader: csv::Reader<Lines>,
    cells: StringRecord,
    pub separator: u8,
    /// Where the current row starts, counted from 1.
    pub line: u64,
}

impl Records {
    /// Opens a file at its header: the first row of several cells in which one is `name`. `None` if it has none.
    pub fn open_at_header(file: &Path, name: &str) -> io::Result<Option<Self>> {
        let mut text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(SizeLimit(File::open(file)?.take(MAX_FILE_BYTES + 1)));
        // The file may be a pipe, so its start is kept to be read again.
        let mut start = Vec::new();
        text.by_ref().take(MAX_ROW_BYTES).read_to_end(&mut start)?;
        let has_header = |&separator: &u8| {
            Self::new(Cursor::new(start.clone()), separator).skip_to_header(name).unwrap_or(false)
        };
        let Some(separator) = SEPARATORS.into_iter().find(has_header) else { return Ok(None) };
        let mut records = Self::new(Cursor::new(start).chain(text), separator);
        Ok(records.skip_to_header(name)?.then_some(records))
    }

    /// Moves to the next row that has anything in it. Returns whether there was one.
    pub fn advance(&mut self) -> io::Result<bool> {
        loop {
            self.reader.get_mut().row_bytes = 0;
            if !self.reader.read_record(&mut self.cells)? {
                return Ok(false);
            }
            // Every line is ended, so only a cell that is still in quotes runs into the end of the file.
            let is_unclosed = self.reader.get_ref().has_ended;
            let line_ends = self.cells.as_slice().matches('\n').count() as u64 + u64::from(!is_unclosed);
            self.line = self.reader.position().line() - line_ends;
            if is_unclosed {
                return Err(io::Error::other(format!("a quote on line {} is never closed", self.line)));
            }
            if self.cells().any(|cell| !cell.is_empty()) {
                return Ok(true);
            }
        }
    }

    pub fn cell(&self, column: usize) -> Option<&str> {
        self.cells.get(column).map(str::trim)
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.cells.len()).map(|column| self.cells[column].trim())
    }

    fn new(text: impl Read + 'static, separator: u8) -> Self {
        let text = Box::new(text.chain(&b"\n"[..]));
        let lines = Lines { text, follows_return: false, row_bytes: 0, has_ended: false };
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(lines);
        Self { reader, cells: StringRecord::new(), separator, line: 0 }
    }

    fn skip_to_header(&mut self, name: &str) -> io::Result<bool> {
        for _ in 0..MAX_ROWS_ABOVE_HEADER {
            if self.advance()?
                && self.cells.len() > 1
                && self.cells().any(|cell| cell.eq_ignore_ascii_case(name))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Fails, where [`io::Take`] would cut the file short.
struct SizeLimit(io::Take<File>);

impl Read for SizeLimit {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.0.limit() == 0 {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(count)
    }
}

/// Text whose lines all end in LF, since the CSV reader counts lines by that alone.
struct Lines {
    text: Box<dyn Read>,
    follows_return: bool,
    row_bytes: u64,
    has_ended: bool,
}

impl Read for Lines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut kept = 0;
        while kept == 0 && !self.has_ended {
            if self.row_bytes > MAX_ROW_BYTES {
                return Err(io::Error::other(
                    "a row is longer than 1 MiB, or has a quote that is never closed",
                ));
            }
            let count = self.text.read(buffer)?;
            self.has_ended = count == 0;
            self.row_bytes += count as u64;
            for index in 0..count {
                let byte = buffer[index];
                if !(self.follows_return && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
                self.follows_return = byte == b'\r';
            }
        }
        Ok(kept)
    }
}
