//! Recordings: the flags that make one, and the commands that read one.

mod capture;
pub mod export;
pub mod inspect;

use std::path::{Path, PathBuf};

use anyhow::Context;
pub use capture::RecordArgs;
use inphase_record::{Recording, Selection};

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
        for warning in recording.warnings() {
            eprintln!("warning: {warning}");
        }
        let mut selection = Selection::default();
        (selection.from_s, selection.to_s, selection.peer) = (self.from_s, self.to_s, self.peer.clone());
        Ok((recording, selection))
    }
}

/// Writes a page or a CSV file, but never over a recording.
fn save(file: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    ensure_not_a_recording(file)?;
    std::fs::write(file, bytes).with_context(|| format!("cannot write {}", file.display()))
}

/// For a file that is about to be replaced: a recording cannot be made again.
pub fn ensure_not_a_recording(file: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        !(file.is_file() && Recording::open(file).is_ok()),
        "{} is a recording, so it was left alone",
        file.display()
    );
    Ok(())
}
