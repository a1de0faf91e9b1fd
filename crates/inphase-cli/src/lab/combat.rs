//! `inphase lab combat`.

use inphase_lab::experiments::Combat;

use crate::link_args::{LinkArgs, between};
use crate::output::{OutputArgs, Progress, Table};
use crate::recording::RecordArgs;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// How many fight, each on a link of its own
    #[arg(long, value_name = "N", default_value_t = Combat::default().players as u8, value_parser = clap::value_parser!(u8).range(2..=32))]
    players: u8,
    /// How long they fight
    #[arg(long, value_name = "N", default_value_t = Combat::default().seconds, value_parser = between(1.0, 86_400.0))]
    seconds: f64,
    /// Each player's frames in a second; ticks are at 60 Hz
    #[arg(long, value_name = "N", default_value_t = Combat::default().fps, value_parser = between(1.0, 1000.0))]
    fps: f64,
    /// Decides the clocks, the players' whims and aim, and every packet's fate
    #[arg(long, value_name = "N", default_value_t = Combat::default().seed)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut combat = Combat::default();
    combat.link = args.link.only_link()?;
    combat.players = args.players.into();
    combat.seconds = args.seconds;
    combat.fps = args.fps;
    combat.seed = args.seed;
    let capture = args.record.start()?;
    combat.watcher = capture.watcher();
    let progress = Progress::new("Fighting");
    let score = combat.run(|done| progress.set(done))?;
    drop(progress);

    let table = Table::new(format!("{} erratic players fight for {} s", args.players, args.seconds))
        .row("", ["Shots", "Rockets"])
        .row("Fired", [score.shots_fired, score.rockets_fired])
        .row("Seen to hit", [score.shots_seen_to_hit, score.rockets_seen_to_hit])
        .row("Confirmed", [score.shots_confirmed, score.rockets_confirmed])
        .row("Wrongly confirmed", [score.shots_wrongly_confirmed, score.rockets_wrongly_confirmed])
        .row("Corrections", [score.corrections])
        .figures("Upstream (B/s)", [score.up_bytes_per_s]);
    args.output.print(&score, table)?;
    capture.finish("lab combat")
}
