//! `inphase lab replay`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use inphase::View;
use inphase_lab::{Reference, Replay, Score};
use serde::Serialize;

use super::flight_args::FlightArgs;
use crate::output::{OutputArgs, Progress, Table};
use crate::output_file::{Format, OutputFile, ensure_distinct};
use crate::recording::RecordArgs;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Which instant the viewer shows
    #[arg(long, value_enum, default_value_t = ViewName::Buffered)]
    view: ViewName,
    /// Write each frame that the viewer showed to this CSV file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Also score a straight line, DIS dead reckoning, Prop Flight Core's playout and a fixed 100 ms buffer
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    flight: FlightArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum ViewName {
    /// The present for what proves predictable, as seen by a viewer who keeps alongside
    Auto,
    /// As recent as the link allows while staying accurate
    Buffered,
    /// The viewer's own instant, by prediction
    Present,
    /// Well in the past, with no prediction
    Spectator,
}

impl ViewName {
    fn view_and_label(self) -> (View, &'static str) {
        match self {
            Self::Auto => (View::Auto, "auto"),
            Self::Buffered => (View::Buffered, "buffered"),
            Self::Present => (View::Present, "present"),
            Self::Spectator => (View::Spectator, "spectator"),
        }
    }
}

#[derive(Serialize)]
struct Report {
    view: ViewName,
    #[serde(flatten)]
    score: Score,
    bytes_per_snapshot: f64,
    packet_bytes_per_snapshot: f64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    compare: BTreeMap<&'static str, Score>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (motion, mut conditions) = (args.flight.motion()?, args.flight.conditions()?);
    ensure_distinct(
        ("--out", args.out.as_deref()),
        args.flight.files().into_iter().chain(args.record.files()),
    )?;
    let out = args.out.as_deref().map(|file| OutputFile::open(file, Format::Shown)).transpose()?;
    let capture = args.record.start()?;
    conditions.watcher = capture.watcher();
    let replay = Replay::new(&motion, &conditions);
    let (view, label) = args.view.view_and_label();
    let progress = Progress::new("Replaying");
    let replayed = replay.run(view, |done| progress.set(done))?;
    anyhow::ensure!(!replayed.shown.frames.is_empty(), "the viewer never saw the entity over this link");
    if let Some(file) = out {
        file.write(|out| replayed.shown.write_to(out))?;
    }
    let score = replayed
        .score
        .context("the viewer saw too little to score: the motion is too short for this link")?;
    let mut scores = vec![(label, score)];
    for reference in Reference::ALL.iter().filter(|_| args.compare) {
        scores.extend(replay.score_of(*reference)?.map(|score| (reference.name(), score)));
    }
    drop(progress);

    let table = score_table(args.flight.describe(&motion), &scores)
        .figures("Motion bytes a snapshot", [replayed.bytes_per_snapshot])
        .figures("Packet bytes a snapshot", [replayed.packet_bytes_per_snapshot]);
    let report = Report {
        view: args.view,
        score,
        bytes_per_snapshot: replayed.bytes_per_snapshot,
        packet_bytes_per_snapshot: replayed.packet_bytes_per_snapshot,
        compare: scores.into_iter().skip(1).collect(),
    };
    args.output.print(&report, table)?;
    capture.finish("lab replay")
}

/// Named scores side by side.
fn score_table(title: impl Into<String>, scores: &[(&str, Score)]) -> Table {
    let each = |figure: fn(&Score) -> f64| scores.iter().map(move |(_, score)| figure(score));
    Table::new(title)
        .row("", scores.iter().map(|(name, _)| name))
        .figures("Delay, mean (ms)", each(|score| score.delay_ms))
        .figures("At the present (%)", each(|score| score.present_percent))
        .figures("Error, p95 (cm)", each(|score| score.error_p95_cm))
        .figures("Error, p99 (cm)", each(|score| score.error_p99_cm))
        .figures("Angle, p95 (deg)", each(|score| score.angle_p95_deg))
        .figures("Jolt, p99 (cm)", each(|score| score.jolt_p99_cm))
        .figures("Jolt, max (cm)", each(|score| score.jolt_max_cm))
        .figures("Twitch, max (deg)", each(|score| score.twitch_max_deg))
        .figures("Surge, p95 (cm/s)", scores.iter().map(|(_, score)| score.surge_p95_cm_per_s))
}
