//! `--record` and `--report`. A command flattens [`RecordArgs`], starts a [`Capture`], and finishes it last of all.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Context;
use inphase_lab::experiments::Watcher;
use inphase_record::{Recorder, Recording, Selection};
use tempfile::TempPath;

use super::inspect::write_report;
use crate::output_file::{Flag, Format, OutputFile, ensure_distinct};
use crate::terminal;

#[derive(clap::Args, Debug)]
#[group(id = "recording")]
pub struct RecordArgs {
    /// Record the session to this MCAP file, for `inphase inspect`, `inphase export` and playback. An earlier
    /// recording is renamed, as from run.mcap to run.1.mcap
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// At the end, write a page of plots that explains the worst moments to this HTML file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

/// The recording that the flags ask for, if any.
pub struct Capture {
    recording: Option<(Recorder, PathBuf)>,
    report: Option<OutputFile>,
    /// Holds the recording when only a report is wanted.
    scratch: Option<TempPath>,
}

impl RecordArgs {
    /// The files that will be written.
    pub fn files(&self) -> [Flag<'_>; 2] {
        [("--record", self.record.as_deref()), ("--report", self.report.as_deref())]
    }

    /// Call this once the other flags have been checked, because it renames an earlier recording.
    pub fn start(&self) -> anyhow::Result<Capture> {
        let [record, report] = self.files();
        ensure_distinct(report, [record])?;
        let report = self.report.as_deref().map(|file| OutputFile::open(file, Format::Report)).transpose()?;
        let scratch =
            self.report.as_deref().filter(|_| self.record.is_none()).map(scratch_for).transpose()?;
        let Some(file) = self.record.as_deref().or(scratch.as_deref()).map(Path::to_owned) else {
            return Ok(Capture { recording: None, report, scratch });
        };
        let recorder = Recorder::create(&file)?;
        if let Some(earlier) = recorder.earlier_file() {
            terminal::warn(format_args!("the earlier {} is now {}", file.display(), earlier.display()));
        }
        Ok(Capture { recording: Some((recorder, file)), report, scratch })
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
        let finished =
            recorder.finish().with_context(|| format!("the recording in {} is incomplete", file.display()));
        // What was recorded before a failure is still worth its report.
        let write = |page| write_report(&Recording::open(file)?, &Selection::default(), command, page);
        let reported = self.report.map(write).transpose();
        if reported.is_err()
            && let Some(kept) = self.scratch.and_then(|scratch| scratch.keep().ok())
        {
            terminal::warn(format_args!("the report failed, so its recording is kept in {}", kept.display()));
        }
        finished.and(reported.map(drop))
    }
}

/// It is beside the report and named for it, so that it can be found after a crash. A report that goes to a pipe or a
/// device has no folder of its own.
fn scratch_for(report: &Path) -> anyhow::Result<TempPath> {
    let beside = report.parent().filter(|_| report.is_file() && !report.is_symlink());
    let folder = beside.map_or_else(std::env::temp_dir, Path::to_owned);
    let prefix = format!("{}-", report.file_stem().unwrap_or_default().display());
    let scratch = tempfile::Builder::new().prefix(&prefix).suffix(".mcap").tempfile_in(&folder);
    Ok(scratch.with_context(|| format!("cannot record beside {}", report.display()))?.into_temp_path())
}
