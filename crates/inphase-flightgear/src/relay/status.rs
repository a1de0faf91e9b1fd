//! The page that the status port serves, which multiplayer maps read.

use inphase::{Geodetic, Vec3};

use crate::Position;

const FOOT_M: f64 = 0.3048;

pub(super) fn page(pilots: &[&Position]) -> String {
    let (version, count) = (env!("CARGO_PKG_VERSION"), pilots.len());
    let heading = format!(
        "# This is inphase flightgear serve\n# inphase v{version} using protocol version v1.1\n# {count} pilot(s) online\n"
    );
    pilots.iter().fold(heading, |page, pilot| page + &line(pilot))
}

fn line(Position { callsign, position, orientation, model_path, .. }: &Position) -> String {
    let Vec3 { x, y, z } = *position;
    let Geodetic { latitude_deg, longitude_deg, height_m } = Geodetic::from_ecef(*position);
    let numbers = [x, y, z, latitude_deg, longitude_deg, height_m / FOOT_M]
        .into_iter()
        .chain(orientation.map(f64::from));
    let numbers: String = numbers.map(|number| format!("{number:.6} ")).collect();
    format!("{callsign}@LOCAL: {numbers}{model_path}\n")
}
