//! `inphase lab tow`.

use inphase::View;
use inphase_lab::Conditions;
use inphase_lab::experiments::{Tow, TowScore};
use serde::Serialize;

use crate::link_args::LinkArgs;
use crate::output::{OutputArgs, Progress, Table};
use crate::recording::RecordArgs;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Decides the clocks and every packet's fate
    #[arg(long, value_name = "N", default_value_t = Conditions::default().seed)]
    seed: u64,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(Serialize)]
struct Report {
    present: TowScore,
    buffered: TowScore,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let tow = Tow::new(args.link.links()?.into(), args.seed);
    let capture = args.record.start()?;
    let tow = tow.with_watcher(capture.watcher());
    let progress = Progress::new("Towing");
    let present = tow.run(View::Present, |done| progress.set(done / 2.0))?;
    let buffered = tow.run(View::Buffered, |done| progress.set(0.5 + done / 2.0))?;
    drop(progress);

    let both = [present, buffered];
    let table = Table::new("A glider towed through two minutes of climbing turns")
        .row("", ["present", "buffered"])
        .figures("Peak tension (N)", both.map(|score| score.peak_tension_n))
        .figures("With no network (N)", both.map(|score| score.offline_peak_tension_n))
        .figures("Ratio", both.map(|score| score.peak_tension_ratio));
    args.output.print(&Report { present, buffered }, table)?;
    capture.finish("lab tow")
}
