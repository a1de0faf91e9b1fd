//! `inphase lab handover`.

use inphase_lab::experiments::Handovers;

use crate::link_args::LinkArgs;
use crate::output::{OutputArgs, Progress, Table};
use crate::recording::RecordArgs;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// How many times the aircraft changes hands
    #[arg(long, value_name = "N", default_value_t = Handovers::default().count, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    handovers: u32,
    /// Decides the clocks, the tenures and every packet's fate
    #[arg(long, value_name = "N", default_value_t = Handovers::default().seed)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut handovers = Handovers::default();
    (handovers.links, handovers.count, handovers.seed) =
        (args.link.links()?.into(), args.handovers, args.seed);
    let capture = args.record.start()?;
    handovers.watcher = capture.watcher();
    let progress = Progress::new("Handing over");
    let score = handovers.run(|done| progress.set(done))?;
    drop(progress);

    let table = Table::new("An aircraft turning at 60 m/s, passed among the server and two pilots")
        .row("Handovers", [score.handovers])
        .row("Backward steps", [score.backward_steps])
        .row("Ticks with two authorities", [score.ticks_with_two_authorities])
        .figures("Jolt, max (cm)", [score.jolt_max_cm])
        .figures("Drift from an undisturbed twin (m)", [score.drift_m]);
    args.output.print(&score, table)?;
    capture.finish("lab handover")
}
