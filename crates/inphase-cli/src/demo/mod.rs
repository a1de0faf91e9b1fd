//! `inphase demo`: servers and clients on real loopback sockets, behind a bad link, and what they achieved.
//!
//! The demo is a list of [`Scene`]s that play at once, each with its own server and its own part of the report.

mod aircraft;
mod flight;
mod formation;
mod player;
mod stage;
mod two_servers;
mod views;

use std::path::PathBuf;

use inphase::LocalTime;
use serde_json::Value;

use self::flight::Flight;
use self::stage::Stage;
use crate::link_args::{LinkArgs, PlainLink, between};
use crate::output::{OutputArgs, Progress, Table};
use crate::recording::RecordArgs;

/// Another continent, over a poor wireless hop.
const DEFAULT_LINK: PlainLink = PlainLink { rtt_ms: 150.0, jitter_ms: 20.0, loss_percent: 2.0 };
const FOOTNOTE: &str =
    "* At most this in 95% of frames; ** in 99%. The first seconds, while views settle, are left out.";
const FRAMES_PER_SECOND: f64 = 60.0;
/// Before the flight starts, for clients to join and lock their clocks.
const BOARDING_S: f64 = 2.0;
/// Half of a short run is left for settling, and what remains must be enough to score.
const MIN_SECONDS: f64 = 3.0;
/// Every frame is kept for scoring.
const MAX_SECONDS: f64 = 3600.0;

#[derive(clap::Args, Debug)]
#[command(after_help = format!("Without link flags, each client has {DEFAULT_LINK}."))]
pub struct Args {
    /// How long to fly, unless the recording ends first
    #[arg(long, default_value_t = 15.0, value_parser = between(MIN_SECONDS, MAX_SECONDS))]
    seconds: f64,
    /// A recorded motion to fly instead of the light plane: CSV with t_s, x_m, y_m, z_m, qx, qy, qz, qw
    #[arg(long, value_name = "FILE")]
    motion: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    record: RecordArgs,
    /// The scene that --record and --report cover, since each has its own server
    #[arg(long, value_enum, default_value_t = SceneName::Views, requires = "recording", conflicts_with = "nats")]
    record_scene: SceneName,
    #[command(flatten)]
    link: LinkArgs,
    #[command(flatten)]
    two_servers: two_servers::Args,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
enum SceneName {
    Formation,
    Views,
    Player,
}

/// One thing that the demo shows.
trait Scene {
    fn play(&mut self, frame: Frame) -> anyhow::Result<()>;

    fn report(&self) -> anyhow::Result<Part>;
}

/// A scene's part of the report, for people and for scripts.
struct Part {
    table: Table,
    /// An object, whose keys go at the top level.
    json: Value,
}

/// One instant, at which every client draws.
#[derive(Clone, Copy)]
struct Frame {
    /// When the flight starts.
    start: LocalTime,
    /// Since then; negative while boarding.
    t_s: f64,
}

impl Frame {
    fn now(self) -> LocalTime {
        self.start.plus_secs(self.t_s)
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let flight = Flight::load(args.motion.as_deref(), args.seconds)?;
    let mut stage = Stage::new(args.link.links_or(DEFAULT_LINK.into())?);
    let capture = args.record.start()?;
    let recorder_of = |scene| capture.recorder().filter(|_| scene == args.record_scene);
    let two_servers =
        two_servers::TwoServers::new(&args.two_servers, &mut stage, &flight, capture.recorder())?;
    let mut scenes: Vec<Box<dyn Scene>> = match two_servers {
        Some(scene) => vec![Box::new(scene)],
        None => vec![
            Box::new(formation::Formation::new(
                stage.recording_next(recorder_of(SceneName::Formation)),
                &flight,
            )?),
            Box::new(views::Views::new(stage.recording_next(recorder_of(SceneName::Views)), &flight)?),
            Box::new(player::Player::new(stage.recording_next(recorder_of(SceneName::Player)))?),
        ],
    };
    play(&mut scenes, flight.seconds())?;
    let parts = scenes.iter().map(|scene| scene.report()).collect::<anyhow::Result<Vec<_>>>()?;
    let tables: Vec<_> = parts.iter().map(|part| part.table.to_string()).collect();
    let json: serde_json::Map<_, _> =
        parts.iter().filter_map(|part| part.json.as_object()).flat_map(Clone::clone).collect();
    let heading = format!(
        "{:.0} s of real clients and servers, over QUIC sockets on this machine.\nEvery player's link: {}.",
        flight.seconds(),
        args.link.describe_or(DEFAULT_LINK)
    );
    args.output.print(&json, format!("{heading}\n\n{}\n{FOOTNOTE}", tables.join("\n")))?;
    capture.finish("demo")
}

/// Frames keep their planned times even when the machine is late for one, so that they can be scored.
fn play(scenes: &mut [Box<dyn Scene + '_>], seconds: f64) -> anyhow::Result<()> {
    let start = inphase_quic::now().plus_secs(BOARDING_S);
    let progress = Progress::new("Flying over real QUIC sockets");
    for index in (-BOARDING_S * FRAMES_PER_SECOND) as i32..(seconds * FRAMES_PER_SECOND) as i32 {
        let frame = Frame { start, t_s: f64::from(index) / FRAMES_PER_SECOND };
        std::thread::sleep(frame.now().duration_since(inphase_quic::now()));
        scenes.iter_mut().try_for_each(|scene| scene.play(frame))?;
        progress.set((BOARDING_S + frame.t_s) / (BOARDING_S + seconds));
    }
    Ok(())
}
