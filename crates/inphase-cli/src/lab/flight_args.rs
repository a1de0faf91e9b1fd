//! The flags of the experiments that fly a recording.

use std::path::{Path, PathBuf};

use inphase_lab::{Conditions, MotionTrace};

use crate::link_args::{LinkArgs, between};
use crate::output_file::Flag;
use crate::terminal;

const BUILT_IN_FLIGHT_S: f64 = 120.0;

#[derive(clap::Args, Debug)]
pub struct FlightArgs {
    /// CSV with the columns t_s, x_m, y_m, z_m, qx, qy, qz, qw [default: a built-in flight]
    #[arg(long, value_name = "FILE")]
    motion: Option<PathBuf>,
    /// Send at most the first row at or after each multiple of 1/rate
    #[arg(long, value_name = "HZ", default_value_t = Conditions::default().send_rate_hz, value_parser = between(0.1, 1000.0))]
    rate: f64,
    /// A viewer's frames in a second
    #[arg(long, value_name = "N", default_value_t = Conditions::default().fps, value_parser = between(1.0, 1000.0))]
    fps: f64,
    /// The peers' clocks
    #[arg(long, value_enum, default_value_t = Clocks::Drifting)]
    clocks: Clocks,
    /// Withhold a state while the viewer's position would be within this
    #[arg(long, value_name = "CM", default_value_t = 0.0, value_parser = between(0.0, 100_000.0))]
    tolerance_cm: f64,
    /// ... and its attitude within this
    #[arg(long, value_name = "DEG", default_value_t = 0.0, value_parser = between(0.0, 180.0))]
    tolerance_deg: f64,
    /// Decides the clocks and every packet's fate
    #[arg(long, value_name = "N", default_value_t = Conditions::default().seed)]
    seed: u64,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
enum Clocks {
    /// Every peer has true time
    Exact,
    /// Hours apart and up to 100 ppm off, synchronised over the link
    Drifting,
}

impl FlightArgs {
    pub fn motion(&self) -> anyhow::Result<MotionTrace> {
        Ok(match &self.motion {
            Some(file) => read_motion(file)?,
            None => MotionTrace::built_in_flight(BUILT_IN_FLIGHT_S),
        })
    }

    pub fn conditions(&self) -> anyhow::Result<Conditions> {
        let mut conditions = Conditions::default();
        conditions.links = self.link.links()?.into();
        conditions.send_rate_hz = self.rate;
        conditions.fps = self.fps;
        conditions.exact_clocks = self.clocks == Clocks::Exact;
        conditions.tolerance_m = self.tolerance_cm / 100.0;
        conditions.tolerance_deg = self.tolerance_deg;
        conditions.seed = self.seed;
        Ok(conditions)
    }

    /// The files that are read.
    pub fn files(&self) -> [Flag<'_>; 2] {
        [("--motion", self.motion.as_deref()), ("--link", self.link.file())]
    }

    /// What is flown, for a report's title.
    pub fn describe(&self, motion: &MotionTrace) -> String {
        let name =
            self.motion.as_ref().map_or("The built-in flight".into(), |file| file.display().to_string());
        let length_s = motion.end_s() - motion.start_s();
        format!("{name}: {length_s:.0} s, sent at {} Hz and shown at {} fps", self.rate, self.fps)
    }
}

/// Reads a motion, and says what was left out of it.
pub fn read_motion(file: &Path) -> Result<MotionTrace, inphase_lab::Error> {
    MotionTrace::read(file).inspect(|motion| motion.warnings().iter().for_each(terminal::warn))
}
