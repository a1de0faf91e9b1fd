//! `inphase lab formation`.

use inphase::View;
use inphase_lab::{Formation, FormationScore};
use serde::Serialize;

use super::flight_args::FlightArgs;
use crate::link_args::milliseconds;
use crate::output::{OutputArgs, Progress, Table};
use crate::recording::RecordArgs;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Make the leader's uplink this much slower than its downlink
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = milliseconds())]
    asymmetry_ms: f64,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    record: RecordArgs,
    #[command(flatten)]
    flight: FlightArgs,
}

#[derive(Serialize)]
struct Report {
    present: FormationScore,
    buffered: FormationScore,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (motion, mut conditions) = (args.flight.motion()?, args.flight.conditions()?);
    conditions.links[0].up.delay_ms += args.asymmetry_ms;
    let capture = args.record.start()?;
    conditions.watcher = capture.watcher();
    let formation = Formation::new(&motion, &conditions);
    let progress = Progress::new("Flying");
    let present = formation.run(View::Present, |done| progress.set(done / 2.0))?;
    let buffered = formation.run(View::Buffered, |done| progress.set(0.5 + done / 2.0))?;
    drop(progress);

    let both = [present, buffered];
    let table = Table::new(args.flight.describe(&motion))
        .row("", ["present", "buffered"])
        .figures("Disagreement, p95 (cm)", both.map(|score| score.disagreement_p95_cm))
        .figures("Disagreement, max (cm)", both.map(|score| score.disagreement_max_cm))
        .figures("Gap error, p95 (cm)", both.map(|score| score.gap_error_p95_cm))
        .figures("Shake, p99 (cm)", both.map(|score| score.shake_p99_cm));
    args.output.print(&Report { present, buffered }, table)?;
    capture.finish("lab formation")
}
