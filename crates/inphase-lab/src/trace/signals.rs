//! The further columns of a motion file: signals, or else notes, which is known only at the end of the file.

use super::table::Table;
use crate::Error;

/// What the largest file holds if no cell is empty. They take a gibibyte.
const MAX_VALUES: usize = 1 << 27;

pub(super) struct SignalColumns {
    /// In the file's order.
    columns: Vec<Column>,
    rows: usize,
}

struct Column {
    index: usize,
    /// The first value, and each that differs from the last, with its row.
    changes: Vec<(usize, f64)>,
    numbers: usize,
    /// The first cell that is neither empty nor a value.
    word: Option<Error>,
}

pub(super) struct Signal {
    pub column: usize,
    changes: Vec<(usize, f64)>,
}

impl SignalColumns {
    /// Every column but those with these names.
    pub fn besides(table: &Table, taken: &[&str]) -> Self {
        let indexes = (0..table.names.len()).filter(|&index| !taken.contains(&table.names[index].as_str()));
        let columns = indexes.map(|index| Column { index, changes: Vec::new(), numbers: 0, word: None });
        Self { columns: columns.collect(), rows: 0 }
    }

    pub fn read_row(&mut self, table: &mut Table) {
        let width = table.row_width();
        for column in self.columns.iter_mut().take_while(|column| column.index < width) {
            let number = table.try_number(column.index);
            column.numbers += usize::from(number.is_some());
            let text = table.text(column.index);
            if let Some(value) = number.or_else(|| flag(text)) {
                if column.changes.last().is_none_or(|last| last.1 != value) {
                    column.changes.push((self.rows, value));
                }
            } else if !text.is_empty() && column.word.is_none() {
                column.word = Some(table.not_a_number(column.index));
            }
        }
        self.rows += 1;
    }

    /// The signals in the order of their names, and a warning for each column that is not one.
    pub fn finish(self, table: &Table) -> Result<(Vec<Signal>, Vec<String>), Error> {
        let (mut signals, mut warnings) = (Vec::new(), Vec::new());
        for Column { index, changes, numbers, word } in self.columns {
            let reason = match (table.names[index].is_empty(), word) {
                (true, None) if changes.is_empty() => continue,
                (true, _) => table.column_error(index, "it has no name"),
                // Among so many numbers, a word is a slip and not a note.
                (false, Some(word)) if numbers * 2 >= self.rows => return Err(word),
                (false, Some(word)) => word,
                (false, None) if changes.is_empty() => table.column_error(index, "every cell is empty"),
                (false, None) => {
                    signals.push(Signal { column: index, changes });
                    continue;
                }
            };
            warnings.push(format!("{reason}, so the column is left out"));
        }
        if signals.len().saturating_mul(self.rows) > MAX_VALUES {
            return Err(table.file_error(format!("its rows times its signals are more than {MAX_VALUES}")));
        }
        // The order of a file's columns must make no difference to a run.
        signals.sort_by_key(|signal| &table.names[signal.column]);
        Ok((signals, warnings))
    }
}

impl Signal {
    /// An empty cell holds the value above it, and those at the top take the first value.
    pub fn value_at(&self, row: usize) -> f64 {
        self.changes[self.changes.partition_point(|change| change.0 <= row).saturating_sub(1)].1
    }
}

fn flag(text: &str) -> Option<f64> {
    let is_any = |words: [&str; 3]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_any(["true", "yes", "on"]) { Some(1.0) } else { is_any(["false", "no", "off"]).then_some(0.0) }
}
