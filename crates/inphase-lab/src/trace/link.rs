//! A recorded link: the delay of each direction through time.

use std::path::Path;
use std::sync::Arc;

use super::table::Table;
use crate::Error;

/// Rows of `t_s, up_ms, down_ms`. A packet takes the delay of the last row at or before the time it
/// is sent, an empty cell loses it, and the recording loops. Clones share their rows.
#[derive(Clone, Debug)]
pub struct LinkTrace {
    /// Not a slice, which would have to be copied from the list that was read.
    rows: Arc<Vec<LinkRow>>,
}

#[derive(Clone, Copy, Debug)]
struct LinkRow {
    t_s: f64,
    /// Up and down. A loss is infinite, which takes half the memory of an `Option`.
    delays_ms: [f64; 2],
}

impl LinkTrace {
    /// Reads a CSV file. Times count from the start of the run, unless they start later than the
    /// recording is long, as Unix times do: then they count from the first row.
    pub fn read(file: impl AsRef<Path>) -> Result<Self, Error> {
        let mut table = Table::open(file.as_ref())?;
        let columns = table.columns(["up_ms", "down_ms"])?;
        let mut rows = Vec::new();
        while let Some(t_s) = table.next_row()? {
            rows.push(LinkRow {
                t_s,
                delays_ms: [delay_ms(&mut table, columns[0])?, delay_ms(&mut table, columns[1])?],
            });
        }
        table.finish(columns)?;
        if let Some(blank) =
            (0..2).find(|&direction| rows.iter().all(|row| row.delay_ms(direction).is_none()))
        {
            return Err(
                table.column_error(columns[blank], "the whole column is empty, which loses every packet")
            );
        }
        let (first_s, last_s) = (rows[0].t_s, rows[rows.len() - 1].t_s);
        if !(0.0..last_s - first_s).contains(&first_s) {
            rows.iter_mut().for_each(|row| row.t_s -= first_s);
        }
        rows.shrink_to_fit();
        Ok(Self { rows: Arc::new(rows) })
    }

    /// The delay from client to server of a packet sent at this time, or `None` if it is lost.
    pub fn up_ms(&self, sent_s: f64) -> Option<f64> {
        self.row_at(sent_s).delay_ms(0)
    }

    /// The delay from server to client of a packet sent at this time, or `None` if it is lost.
    pub fn down_ms(&self, sent_s: f64) -> Option<f64> {
        self.row_at(sent_s).delay_ms(1)
    }

    fn row_at(&self, time_s: f64) -> &LinkRow {
        let last = &self.rows[self.rows.len() - 1];
        let looped_s = time_s.rem_euclid(last.t_s);
        self.rows[..self.rows.partition_point(|row| row.t_s <= looped_s)].last().unwrap_or(last)
    }
}

impl LinkRow {
    fn delay_ms(&self, direction: usize) -> Option<f64> {
        Some(self.delays_ms[direction]).filter(|ms| ms.is_finite())
    }
}

fn delay_ms(table: &mut Table, column: usize) -> Result<f64, Error> {
    match table.optional_number(column)? {
        Some(ms) if ms < 0.0 => Err(table.error(column, "a delay cannot be negative; leave a loss empty")),
        delay_ms => Ok(delay_ms.unwrap_or(f64::INFINITY)),
    }
}
