//! Recordings: the flags that make one, and the commands that read one.

mod capture;
pub mod export;
pub mod inspect;

use std::path::PathBuf;

pub use capture::RecordArgs;
use inphase_record::{Recording, Selection};

use crate::terminal;

/// A recording, and the part of it to read.
#[derive(clap::Args, Debug)]
struct SourceArgs {
    /// A recording, as --record writes
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Start this long into the recording
    #[arg(long, value_name = "SECONDS")]
    from_s: Option<f64>,
    /// Stop this long into the recording
    #[arg(long, value_name = "SECONDS")]
    to_s: Option<f64>,
    /// Take only this peer's account: `server`, or the name that a client was recorded under
    #[arg(long, value_name = "NAME")]
    peer: Option<String>,
}

impl SourceArgs {
    fn open(&self) -> anyhow::Result<(Recording, Selection)> {
        let recording = Recording::open(&self.file)?;
        recording.warnings().iter().for_each(terminal::warn);
        let mut selection = Selection::default();
        (selection.from_s, selection.to_s, selection.peer) = (self.from_s, self.to_s, self.peer.clone());
        Ok((recording, selection))
    }
}
