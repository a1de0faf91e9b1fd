//! The `inphase` command: arguments, wiring and output. The work is done in the library crates.

mod lab;
mod link_args;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// Networked movement for games and simulators: a dedicated server, a demo and a lab.
#[derive(Parser)]
#[command(name = "inphase", version)]
enum Command {
    /// Experiments on the real client and server, in virtual time
    #[command(subcommand)]
    Lab(lab::Experiment),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Lab(experiment) => experiment.run(),
        }
    }
}

fn main() -> ExitCode {
    match Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
