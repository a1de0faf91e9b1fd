//! `inphase lab predict`.

use inphase_lab::experiments::Predict;

use crate::link_args::{LinkArgs, between};
use crate::output::{OutputArgs, Progress, Table};
use crate::recording::RecordArgs;

/// A day, which takes some minutes.
const MAX_SECONDS: f64 = 86_400.0;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// How long to play
    #[arg(long, value_name = "N", default_value_t = Predict::default().seconds, value_parser = between(1.0, MAX_SECONDS))]
    seconds: f64,
    /// The server knocks the player back this often
    #[arg(long, value_name = "N", value_parser = between(0.1, MAX_SECONDS))]
    shove_every_s: Option<f64>,
    /// The player's frames in a second; ticks are at 60 Hz
    #[arg(long, value_name = "N", default_value_t = Predict::default().fps, value_parser = between(1.0, 1000.0))]
    fps: f64,
    /// Decides the clocks, the player's whims and every packet's fate
    #[arg(long, value_name = "N", default_value_t = Predict::default().seed)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut predict = Predict::default();
    predict.link = args.link.only_link()?;
    predict.seconds = args.seconds;
    predict.shove_every_s = args.shove_every_s;
    predict.fps = args.fps;
    predict.seed = args.seed;
    let capture = args.record.start()?;
    predict.watcher = capture.watcher();
    let progress = Progress::new("Playing");
    let score = predict.run(|done| progress.set(done))?;
    drop(progress);

    let table = Table::new(format!(
        "An erratic player on the obstacle course: {} s at {} fps",
        args.seconds, args.fps
    ))
    .row("Ticks", [score.ticks])
    .row("Shoves", [score.shoves])
    .row("Corrections", [score.corrections])
    .row("Late inputs", [score.late_inputs])
    .row("Snaps", [score.snaps])
    .figures("Final error (m)", [score.final_error_m])
    .figures("Lead (ms)", [score.lead_ms])
    .figures("Upstream (B/s)", [score.up_bytes_per_s])
    .figures("Downstream (B/s)", [score.down_bytes_per_s]);
    args.output.print(&score, table)?;
    capture.finish("lab predict")
}
