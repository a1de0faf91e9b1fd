//! How every command reports: a table for people, JSON for scripts, and a progress bar meanwhile.

use std::fmt;
use std::io::Write;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// Fine enough for the bar to move smoothly.
const PROGRESS_STEPS: u64 = 1000;

#[derive(clap::Args, Debug)]
pub struct OutputArgs {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    /// Prints `report` if JSON was asked for, and `readable` otherwise.
    pub fn print(&self, report: &impl Serialize, readable: impl fmt::Display) -> anyhow::Result<()> {
        let text = if self.json { serde_json::to_string_pretty(report)? } else { readable.to_string() };
        Ok(writeln!(std::io::stdout(), "{}", crate::terminal::escape(text.trim_end()))?)
    }
}

/// Labelled rows of figures under a title, in aligned columns.
pub struct Table {
    title: String,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), rows: Vec::new() }
    }

    /// Adds a row. Give column headings as a row with an empty label.
    pub fn row(mut self, label: &str, cells: impl IntoIterator<Item = impl ToString>) -> Self {
        let cells = cells.into_iter().map(|cell| cell.to_string());
        self.rows.push(std::iter::once(label.to_owned()).chain(cells).collect());
        self
    }

    /// Adds a row of measurements, each to about three significant digits.
    pub fn figures(self, label: &str, values: impl IntoIterator<Item = impl Into<Option<f64>>>) -> Self {
        self.row(label, values.into_iter().map(|value| value.into().map_or("-".into(), rounded)))
    }
}

fn rounded(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().filter(|limit| value.abs() < **limit).count();
    format!("{value:.decimals$}")
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            self.rows
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.chars().count())
                .max()
                .unwrap_or(0)
        };
        writeln!(formatter, "{}\n", self.title)?;
        for row in &self.rows {
            write!(formatter, "  {:<1$}", row[0], width(0))?;
            for (column, cell) in row.iter().enumerate().skip(1) {
                write!(formatter, "   {cell:>0$}", width(column))?;
            }
            writeln!(formatter)?;
        }
        Ok(())
    }
}

/// A bar on standard error, drawn only on a terminal and cleared when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: &'static str) -> Self {
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {percent}%").expect("the template is valid");
        let bar = ProgressBar::new(PROGRESS_STEPS).with_style(style).with_message(label);
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    /// Sets the share that is done, from 0 to 1. Cheap enough to call every frame.
    pub fn set(&self, done: f64) {
        let position = (done * PROGRESS_STEPS as f64) as u64;
        if position != self.0.position() {
            self.0.set_position(position);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_figures_are_rounded() {
        let table = Table::new("Title").row("", ["a", "b"]).figures("Delay", [Some(123.4), None]);
        let text = table.figures("Jolt", [0.01234, 1.234]).to_string();
        assert_eq!(text, "Title\n\n              a      b\n  Delay     123      -\n  Jolt    0.012   1.23\n");
    }
}
