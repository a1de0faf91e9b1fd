//! Counts instructions by running this program again under valgrind's callgrind, which needs no hardware counters.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::contender::Contender;
use crate::name;
use crate::scenario::Scenario;
use crate::session::Load;

/// The instructions for each unit of the work that `scenario` is about: an update, or an entity in a frame.
pub fn count(scenario: Scenario, load: Load, contender: Contender) -> Result<f64> {
    // Callgrind is some fifty times slower, and its counts do not vary, so one second will do.
    let (scenario, contender, entities) = (name(&scenario), name(&contender), load.entities.to_string());
    let run = [
        "--warm-up=2",
        "--seconds=1",
        "--scenario",
        &scenario,
        "--contender",
        &contender,
        "--entities",
        &entities,
    ];
    Ok(total(&run)? / load.units_per_second())
}

/// Leaves the profile beside the program, for `callgrind_annotate`.
pub fn total(arguments: &[&str]) -> Result<f64> {
    let program = std::env::current_exe()?;
    let run = Command::new("valgrind")
        .args(["--tool=callgrind", "--toggle-collect=*counted_by_callgrind*"])
        .arg(format!("--callgrind-out-file={}", program.with_extension("callgrind").display()))
        .arg(program)
        .args(arguments)
        .output()
        .context("counting instructions needs valgrind on the PATH")?;
    let log = String::from_utf8_lossy(&run.stderr);
    ensure!(run.status.success(), "the run under callgrind failed:\n{log}");
    let (_, total) =
        log.lines().find_map(|line| line.split_once("Collected :")).context("callgrind gave no total")?;
    Ok(total.trim().parse()?)
}
