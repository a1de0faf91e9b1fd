//! The islands around the deck, as a grid of heights that every peer computes to the same bits.

use bevy::math::{DVec2, DVec3, FloatExt};

/// Points along each side of the grid.
pub const POINTS: usize = 121;
/// Coarse enough for a software renderer. The grid is 12 km across.
pub const SPACING_M: f64 = 100.0;
/// The tanker circles inside this radius, over open water.
const BAY_RADIUS_M: f64 = 2100.0;
const PEAK_M: f64 = 1250.0;
const SEA_BED_M: f64 = -170.0;

/// The grid's point in this column (along x) and row (along z).
pub fn point(column: usize, row: usize) -> DVec3 {
    let flat = (DVec2::new(column as f64, row as f64) - (POINTS / 2) as f64) * SPACING_M;
    DVec3::new(flat.x, height_m(flat), flat.y)
}

/// Hills in a ring, which sinks into the sea on the inside and before the grid ends.
fn height_m(at: DVec2) -> f64 {
    let edge_m = (POINTS / 2) as f64 * SPACING_M;
    let across = ((at.length() - BAY_RADIUS_M) / (edge_m - BAY_RADIUS_M)).clamp(0.0, 1.0);
    let hills = 0.58 * noise(at / 1500.0) + 0.29 * noise(at / 560.0) + 0.13 * noise(at / 210.0);
    SEA_BED_M + (PEAK_M - SEA_BED_M) * 4.0 * across * (1.0 - across) * hills * hills
}

/// Smooth value noise from 0 to 1, with features about 1 apart.
pub fn noise(at: DVec2) -> f64 {
    let (cell, within) = (at.floor(), at - at.floor());
    let blend = within * within * (3.0 - 2.0 * within);
    let corner = |x: f64, y: f64| {
        let [x, y] = [cell.x + x, cell.y + y].map(|index| u64::from(index as i32 as u32));
        fastrand::Rng::with_seed((x << 32 | y).wrapping_mul(0x9E37_79B9_7F4A_7C15)).f64()
    };
    let [near, far] = [0.0, 1.0].map(|y| corner(0.0, y).lerp(corner(1.0, y), blend.x));
    near.lerp(far, blend.y)
}
