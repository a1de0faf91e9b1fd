//! A CSV file of numbers by time, as people really save one, with errors that name the cell.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::decimal::{self, MarkedCell, Marks};
use super::records::Records;
use crate::Error;

/// Every format starts from this column, so it also marks the header.
pub(super) const TIME_COLUMN: &str = "t_s";
/// Enough of a bad cell to recognise it.
const MAX_QUOTED_CHARS: usize = 40;

/// Call [`next_row`](Self::next_row) and read its cells until there are no more, and then [`finish`](Self::finish).
pub(super) struct Table {
    file: PathBuf,
    records: Records,
    header_line: u64,
    /// Lower case, in the file's order.
    pub names: Vec<String>,
    marks: Vec<Marks>,
    time_column: usize,
    /// That of the current row.
    time_s: Option<f64>,
}

impl Table {
    pub fn open(file: &Path) -> Result<Self, Error> {
        let records = Records::open_at_header(file, TIME_COLUMN)
            .map_err(|cause| Error::Io { file: file.into(), cause })?
            .ok_or_else(|| Error::Format {
                file: file.into(),
                problem: "no header row names a column t_s, with commas, semicolons or tabs between columns"
                    .into(),
            })?;
        let names: Vec<_> = records.cells().map(str::to_lowercase).collect();
        let (header_line, marks) = (records.line, vec![Marks::default(); names.len()]);
        let mut table =
            Self { file: file.into(), records, header_line, names, marks, time_column: 0, time_s: None };
        table.time_column = table.column(TIME_COLUMN)?;
        let mut seen = HashSet::new();
        if let Some(repeat) = table.names.iter().position(|name| !name.is_empty() && !seen.insert(name)) {
            return Err(table.error(repeat, "the header names this column twice"));
        }
        Ok(table)
    }

    pub fn columns<const N: usize>(&self, names: [&str; N]) -> Result<[usize; N], Error> {
        try_map(names, |name| self.column(name))
    }

    /// Columns that come all together or not at all.
    pub fn optional_columns<const N: usize>(&self, names: [&str; N]) -> Result<Option<[usize; N]>, Error> {
        names.iter().any(|name| self.column(name).is_ok()).then(|| self.columns(names)).transpose()
    }

    /// Moves to the next row, and returns its time, which is checked to be rising.
    pub fn next_row(&mut self) -> Result<Option<f64>, Error> {
        if !self.records.advance().map_err(|cause| Error::Io { file: self.file.clone(), cause })? {
            return Ok(None);
        }
        let is_filled = |&column: &usize| self.records.cell(column) != Some("");
        if let Some(extra) = (self.names.len()..self.records.cells().len()).find(is_filled) {
            return Err(self.error(extra, "the row has more cells than the header"));
        }
        let time_s = self.number(self.time_column)?;
        if let Some(before_s) = self.time_s.replace(time_s).filter(|before_s| *before_s >= time_s) {
            // 999 and then 1,000 is a fault of the mark, and not of the order.
            self.check_marks([self.time_column])?;
            return Err(
                self.error(self.time_column, format!("time must rise, but {time_s} follows {before_s}"))
            );
        }
        Ok(Some(time_s))
    }

    /// Checks that there were rows, and that the numbers in these columns and the times had one meaning.
    pub fn finish(&self, columns: impl IntoIterator<Item = usize>) -> Result<(), Error> {
        if self.time_s.is_none() {
            return Err(self.file_error("there are no rows below the header"));
        }
        self.check_marks(columns.into_iter().chain([self.time_column]))
    }

    /// How many columns the current row reaches.
    pub fn row_width(&self) -> usize {
        self.records.cells().len()
    }

    pub fn text(&self, column: usize) -> &str {
        self.records.cell(column).unwrap_or_default()
    }

    pub fn numbers<const N: usize>(&mut self, columns: [usize; N]) -> Result<[f64; N], Error> {
        try_map(columns, |column| self.number(column))
    }

    /// `None` for an empty cell.
    pub fn optional_number(&mut self, column: usize) -> Result<Option<f64>, Error> {
        match self.records.cell(column) {
            None => Err(self.error(column, "the row ends before this column")),
            Some("") => Ok(None),
            Some(_) => self.try_number(column).map(Some).ok_or_else(|| self.not_a_number(column)),
        }
    }

    /// `None` for anything but a number.
    pub fn try_number(&mut self, column: usize) -> Option<f64> {
        let (cell, line) = (self.records.cell(column)?, self.records.line);
        let (number, mark) = decimal::parse(cell)?;
        if let Some(mark) = mark {
            self.marks[column].note(mark, || MarkedCell { line, column, quoted: quoted(cell) });
        }
        Some(number)
    }

    pub fn not_a_number(&self, column: usize) -> Error {
        self.error(
            column,
            format!("{} is not a finite number, written like -1234.5", quoted(self.text(column))),
        )
    }

    /// For a cell of the current row.
    pub fn error(&self, column: usize, problem: impl Into<String>) -> Error {
        self.error_at(self.records.line, column, problem.into())
    }

    pub fn column_error(&self, column: usize, problem: impl Into<String>) -> Error {
        self.error_at(self.header_line, column, problem.into())
    }

    pub fn file_error(&self, problem: impl Into<String>) -> Error {
        Error::Format { file: self.file.clone(), problem: problem.into() }
    }

    fn column(&self, name: &str) -> Result<usize, Error> {
        self.names.iter().position(|known| known == name).ok_or_else(|| Error::Cell {
            file: self.file.clone(),
            line: self.header_line,
            column: name.into(),
            problem: "the header lacks this column".into(),
        })
    }

    fn number(&mut self, column: usize) -> Result<f64, Error> {
        self.optional_number(column)?.ok_or_else(|| self.error(column, "the cell is empty"))
    }

    fn check_marks(&self, columns: impl IntoIterator<Item = usize>) -> Result<(), Error> {
        let marks: Vec<_> = columns.into_iter().map(|column| &self.marks[column]).collect();
        match Marks::doubt(&marks, self.records.separator) {
            Some((cell, problem)) => Err(self.error_at(cell.line, cell.column, problem)),
            None => Ok(()),
        }
    }

    fn error_at(&self, line: u64, column: usize, problem: String) -> Error {
        let name = self.names.get(column).filter(|name| !name.is_empty());
        let column = name.map_or_else(|| (column + 1).to_string(), |name| name.escape_debug().to_string());
        Error::Cell { file: self.file.clone(), line, column, problem }
    }
}

fn quoted(cell: &str) -> String {
    format!("{:?}", cell.chars().take(MAX_QUOTED_CHARS).collect::<String>())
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
