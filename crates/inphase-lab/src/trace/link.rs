//! A recorded link: the delay of each direction through time.

use std::path::Path;
use std::sync::Arc;

use super::table::{Row, Table};
use crate::Error;

/// Rows of `t_s, up_ms, down_ms`. A packet takes the delay of the last row at or before the time it
/// is sent, an empty cell loses it, and the recording loops. Clones share their rows.
#[derive(Clone, Debug)]
pub struct LinkTrace {
    rows: Arc<[LinkRow]>,
}

#[derive(Clone, Copy, Debug)]
struct LinkRow {
    t_s: f64,
    up_ms: Option<f64>,
    down_ms: Option<f64>,
}

impl LinkTrace {
    /// Reads a CSV file. Times count from the start of the run, unless they start later than the
    /// recording is long, as Unix times do: then they count from the first row.
    pub fn read(file: impl AsRef<Path>) -> Result<Self, Error> {
        let table = Table::read(file.as_ref())?;
        let [up, down] = table.columns(["up_ms", "down_ms"])?;
        let is_blank = |&column: &usize| {
            table.rows.iter().all(|row| matches!(table.optional_number(row, column), Ok(None)))
        };
        if let Some(column) = [up, down].into_iter().find(is_blank) {
            return Err(table.error(
                &table.rows[0],
                column,
                "the whole column is empty, which loses every packet",
            ));
        }
        let times_s = table.times_s()?;
        let (first_s, last_s) = (times_s[0], times_s[times_s.len() - 1]);
        let start_s = if (0.0..last_s - first_s).contains(&first_s) { 0.0 } else { first_s };
        let rows = table.rows.iter().zip(times_s).map(|(row, t_s)| {
            let (up_ms, down_ms) = (delay_ms(&table, row, up)?, delay_ms(&table, row, down)?);
            Ok(LinkRow { t_s: t_s - start_s, up_ms, down_ms })
        });
        Ok(Self { rows: rows.collect::<Result<_, Error>>()? })
    }

    /// The delay from client to server of a packet sent at this time, or `None` if it is lost.
    pub fn up_ms(&self, sent_s: f64) -> Option<f64> {
        self.row_at(sent_s).up_ms
    }

    /// The delay from server to client of a packet sent at this time, or `None` if it is lost.
    pub fn down_ms(&self, sent_s: f64) -> Option<f64> {
        self.row_at(sent_s).down_ms
    }

    fn row_at(&self, time_s: f64) -> &LinkRow {
        let last = &self.rows[self.rows.len() - 1];
        let looped_s = time_s.rem_euclid(last.t_s);
        self.rows[..self.rows.partition_point(|row| row.t_s <= looped_s)].last().unwrap_or(last)
    }
}

fn delay_ms(table: &Table, row: &Row, column: usize) -> Result<Option<f64>, Error> {
    match table.optional_number(row, column)? {
        Some(ms) if ms < 0.0 => {
            Err(table.error(row, column, "a delay cannot be negative; leave a loss empty"))
        }
        delay_ms => Ok(delay_ms),
    }
}
