//! A CSV file of numbers by time, as people really save one, with errors that name the cell.

use std::io::Read;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use crate::Error;

/// Every format starts from this column, so it also marks the header.
const TIME_COLUMN: &str = "t_s";
const SEPARATORS: [u8; 4] = *b",;\t|";
/// Far more than any title or preamble takes.
const MAX_ROWS_ABOVE_HEADER: usize = 100;
/// About eight hours of motion at 60 Hz.
const MAX_FILE_BYTES: u64 = 256 << 20;
/// Enough of a bad cell to recognise it.
const MAX_QUOTED_CHARS: usize = 40;

pub(super) struct Table {
    file: PathBuf,
    header: Row,
    /// Lower case, in the file's order.
    pub names: Vec<String>,
    pub rows: Vec<Row>,
    decimal_comma: bool,
}

pub(super) struct Row {
    line: u64,
    cells: StringRecord,
}

impl Table {
    pub fn read(file: &Path) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        std::fs::File::open(file)
            .and_then(|opened| opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::Io { file: file.into(), cause })?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::Format { file: file.into(), problem: "it is larger than 256 MiB".into() });
        }
        Self::parse(file, &encoding_rs::UTF_8.decode(&bytes).0)
    }

    fn parse(file: &Path, text: &str) -> Result<Self, Error> {
        let whole_file = |problem: &str| Error::Format { file: file.into(), problem: problem.into() };
        let is_header = |row: &Row| {
            row.cells.len() > 1 && row.cells.iter().any(|name| name.eq_ignore_ascii_case(TIME_COLUMN))
        };
        let (header, rows) = SEPARATORS
            .into_iter()
            .find_map(|separator| {
                let mut rows = filled_rows(text, separator);
                let header = rows.by_ref().take(MAX_ROWS_ABOVE_HEADER).find(is_header)?;
                Some((header, rows.collect::<Vec<_>>()))
            })
            .ok_or_else(|| {
                whole_file(
                    "no header row names a column t_s, with commas, semicolons or tabs between columns",
                )
            })?;
        if rows.is_empty() {
            return Err(whole_file("there are no rows below the header"));
        }
        // Beside a decimal point, a comma could be grouping thousands, so it is then refused.
        let has_point = |cell: &str| cell.contains('.') && cell.parse::<f64>().is_ok();
        let decimal_comma = !rows.iter().any(|row| row.cells.iter().any(has_point));
        let names = header.cells.iter().map(str::to_lowercase).collect();
        let table = Self { file: file.into(), header, names, rows, decimal_comma };
        table.check_shape()?;
        Ok(table)
    }

    fn check_shape(&self) -> Result<(), Error> {
        let mut seen = std::collections::HashSet::new();
        if let Some(repeat) = self.names.iter().position(|name| !name.is_empty() && !seen.insert(name)) {
            return Err(self.error(&self.header, repeat, "the header names this column twice"));
        }
        for row in &self.rows {
            if let Some(extra) =
                (self.names.len()..row.cells.len()).find(|&column| !row.cells[column].is_empty())
            {
                return Err(self.error(row, extra, "the row has more cells than the header"));
            }
        }
        Ok(())
    }

    pub fn column(&self, name: &str) -> Result<usize, Error> {
        self.names.iter().position(|known| known == name).ok_or_else(|| Error::Cell {
            file: self.file.clone(),
            line: self.header.line,
            column: name.into(),
            problem: "the header lacks this column".into(),
        })
    }

    pub fn columns<const N: usize>(&self, names: [&str; N]) -> Result<[usize; N], Error> {
        try_map(names, |name| self.column(name))
    }

    /// Columns that come all together or not at all.
    pub fn optional_columns<const N: usize>(&self, names: [&str; N]) -> Result<Option<[usize; N]>, Error> {
        names.iter().any(|name| self.column(name).is_ok()).then(|| self.columns(names)).transpose()
    }

    /// Whether a column is one of numbers rather than of notes. A stray word in it is then an error.
    pub fn is_numeric(&self, column: usize) -> bool {
        let numbers = self.rows.iter().filter(|row| matches!(self.optional_number(row, column), Ok(Some(_))));
        numbers.count() * 2 >= self.rows.len()
    }

    /// Each row's time, checked to be rising.
    pub fn times_s(&self) -> Result<Vec<f64>, Error> {
        let column = self.column(TIME_COLUMN)?;
        let mut times_s: Vec<f64> = Vec::with_capacity(self.rows.len());
        for row in &self.rows {
            let time_s = self.number(row, column)?;
            if let Some(before_s) = times_s.last().filter(|before_s| **before_s >= time_s) {
                return Err(self.error(
                    row,
                    column,
                    format!("time must rise, but {time_s} follows {before_s}"),
                ));
            }
            times_s.push(time_s);
        }
        Ok(times_s)
    }

    pub fn numbers<const N: usize>(&self, row: &Row, columns: [usize; N]) -> Result<[f64; N], Error> {
        try_map(columns, |column| self.number(row, column))
    }

    pub fn number(&self, row: &Row, column: usize) -> Result<f64, Error> {
        self.optional_number(row, column)?.ok_or_else(|| self.error(row, column, "the cell is empty"))
    }

    pub fn optional_number(&self, row: &Row, column: usize) -> Result<Option<f64>, Error> {
        let cell = row
            .cells
            .get(column)
            .ok_or_else(|| self.error(row, column, "the row ends before this column"))?;
        if cell.is_empty() {
            return Ok(None);
        }
        let parsed = if self.decimal_comma { cell.replace(',', ".").parse() } else { cell.parse() };
        parsed.ok().filter(|number: &f64| number.is_finite()).map(Some).ok_or_else(|| {
            let quoted: String = cell.chars().take(MAX_QUOTED_CHARS).collect();
            self.error(row, column, format!("{quoted:?} is not a finite number, written like -1234.5"))
        })
    }

    pub fn error(&self, row: &Row, column: usize, problem: impl Into<String>) -> Error {
        let name = self.names.get(column).filter(|name| !name.is_empty());
        Error::Cell {
            file: self.file.clone(),
            line: row.line,
            column: name.map_or_else(|| (column + 1).to_string(), |name| name.escape_debug().to_string()),
            problem: problem.into(),
        }
    }
}

fn filled_rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Reading valid text from memory, with rows of any length, cannot fail.
    reader.from_reader(text.as_bytes()).into_records().flatten().filter_map(move |cells| {
        // The reader's position is from before the line ends that it skipped to reach this row.
        let position = cells.position()?;
        let skipped =
            text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| b"\r\n".contains(byte));
        let line = position.line() + skipped.filter(|byte| **byte == b'\n').count() as u64;
        cells.iter().any(|cell| !cell.is_empty()).then_some(Row { line, cells })
    })
}

fn try_map<T, U: Copy + Default, const N: usize>(
    items: [T; N],
    mut convert: impl FnMut(T) -> Result<U, Error>,
) -> Result<[U; N], Error> {
    let mut converted = [U::default(); N];
    for (slot, item) in converted.iter_mut().zip(items) {
        *slot = convert(item)?;
    }
    Ok(converted)
}
