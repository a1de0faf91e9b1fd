//! The `inphase` command: arguments, wiring and output. The work is done in the library crates.

mod bots;
mod demo;
mod flightgear;
mod lab;
mod link_args;
mod output;
mod output_file;
mod recording;
mod serve;
mod terminal;
mod token;

use std::process::ExitCode;

use clap::Parser;

/// Networked movement for games and simulators: a dedicated server, a demo and a lab.
#[derive(Parser)]
#[command(name = "inphase", version)]
enum Command {
    /// Fly a formation through a real server and a bad link, and report what each view achieved
    Demo(demo::Args),
    /// Run the dedicated server
    // So that a flag can be given again after those of a container's entry point.
    #[command(args_override_self = true)]
    Serve(Box<serve::Args>),
    /// Make a key, or sign an admission token with one
    Token(token::Args),
    /// Load a server with real clients, and report its cost
    Bots(bots::Args),
    /// Formation flight for FlightGear, with no patch and no setting
    #[command(subcommand)]
    Flightgear(flightgear::Command),
    /// Experiments on the real client and server, in virtual time
    #[command(subcommand)]
    Lab(lab::Experiment),
    /// Explain a recording's worst moments, and write a page of zoomable plots
    Inspect(recording::inspect::Args),
    /// Write CSV from a recording: a motion or a link for the lab, or the changes of properties
    Export(recording::export::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Demo(args) => demo::run(&args),
            Self::Serve(args) => serve::run(*args),
            Self::Token(args) => token::run(&args),
            Self::Bots(args) => bots::run(&args),
            Self::Flightgear(command) => command.run(),
            Self::Lab(experiment) => experiment.run(),
            Self::Inspect(args) => recording::inspect::run(&args),
            Self::Export(args) => recording::export::run(&args),
        }
    }
}

fn main() -> ExitCode {
    match Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", terminal::escape(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}
