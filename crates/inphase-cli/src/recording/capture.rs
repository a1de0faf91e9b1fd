//! `--record` and `--report`. A command flattens [`RecordArgs`], starts a [`Capture`], and finishes it last of all.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Context;
use inphase_lab::experiments::Watcher;
use inphase_record::{Recorder, Recording, Selection};
use tempfile::{NamedTempFile, TempPath};

use super::inspect::write_report;

#[derive(clap::Args, Debug)]
#[group(id = "recording")]
pub struct RecordArgs {
    /// Record the session to this MCAP file, for `inphase inspect`, `inphase export` and playback
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// At the end, write a page of plots that explains the worst moments to this HTML file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

/// The recording that the flags ask for, if any.
pub struct Capture {
    recording: Option<(Recorder, PathBuf)>,
    report: Option<PathBuf>,
    /// Holds the recording when only a report is wanted.
    _scratch: Option<TempPath>,
}

impl RecordArgs {
    /// The files that will be written, by flag.
    pub fn files(&self) -> [(&'static str, Option<&Path>); 2] {
        [("--record", self.record.as_deref()), ("--report", self.report.as_deref())]
    }

    /// Call this once the other flags have been checked, because it replaces an earlier recording.
    pub fn start(&self) -> anyhow::Result<Capture> {
        let scratch = self.report.as_deref().map(scratch_beside).transpose()?;
        let file = self.record.as_deref().or(scratch.as_deref());
        let recording = file.map(|file| Recorder::create(file).map(|recorder| (recorder, file.to_owned())));
        let (recording, report) = (recording.transpose()?, self.report.clone());
        Ok(Capture { recording, report, _scratch: scratch.filter(|_| self.record.is_none()) })
    }
}

impl Capture {
    /// For a session in real time.
    pub fn recorder(&self) -> Option<&Recorder> {
        self.recording.as_ref().map(|(recorder, _)| recorder)
    }

    /// For an experiment in the lab. A file holds one session, so of several runs this records the first.
    pub fn watcher(&self) -> Watcher {
        let unused = Mutex::new(self.recorder().map(Recorder::waiting_for_disk));
        Watcher::new(move |lab, roles| {
            if let Some(recorder) = unused.lock().ok().and_then(|mut unused| unused.take()) {
                recorder.record_server(lab.server_mut());
                roles.iter().for_each(|&(peer, role)| recorder.record_client(lab.client_mut(peer), role));
            }
        })
    }

    /// Closes the recording, and writes the report under the name of the command.
    pub fn finish(self, command: &str) -> anyhow::Result<()> {
        let Some((recorder, file)) = &self.recording else { return Ok(()) };
        recorder.finish().with_context(|| format!("the recording in {} is incomplete", file.display()))?;
        if let Some(page) = &self.report {
            write_report(&Recording::open(file)?, &Selection::default(), command, page)?;
        }
        Ok(())
    }
}

/// Making it also finds out before a long run, and not after, that the report's folder cannot be written.
fn scratch_beside(report: &Path) -> anyhow::Result<TempPath> {
    let scratch = NamedTempFile::new_in(report.parent().unwrap_or(report));
    Ok(scratch.with_context(|| format!("cannot write {}", report.display()))?.into_temp_path())
}
