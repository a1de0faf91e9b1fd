//! Everything solid: hills round a plain with a circuit, and a square to climb about in.
//!
//! The page is sent these very numbers, because its level must match to the last bit.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use inphase::{EntityId, Quat, Vec3};
use inphase_movement::{Geometry, InvalidSetting, Level};
use serde::Serialize;

pub const SEA_LEVEL_M: f64 = -4.0;
pub const CAROUSEL_CENTRE: Vec3 = Vec3::new(13.0, 0.12, -4.0);

const COLUMNS: usize = 81;
const SPACING_M: f64 = 14.0;
const PLAIN_RADIUS_M: f64 = 185.0;
const COAST_RADIUS_M: f64 = 440.0;
const CIRCUIT_POINTS: u32 = 180;
const TREE_SITES: u32 = 1100;
/// Successive multiples of it spread points evenly over a disc.
const GOLDEN_ANGLE_RAD: f64 = 2.399_963;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Island {
    sea_level_m: f64,
    columns: usize,
    spacing_m: f64,
    heights: Vec<f64>,
    blocks: Vec<Block>,
    /// In its own frame.
    carousel: Vec<Block>,
    circuit: Vec<[f64; 3]>,
}

#[derive(Serialize)]
struct Block {
    centre: [f64; 3],
    size: [f64; 3],
    quaternion: [f64; 4],
    /// One of the page's `PAINTS`.
    paint: &'static str,
}

impl Island {
    pub fn new() -> Self {
        let coordinate = |index: usize| (index as f64 - (COLUMNS - 1) as f64 / 2.0) * SPACING_M;
        let heights =
            (0..COLUMNS * COLUMNS).map(|at| height_m(coordinate(at % COLUMNS), coordinate(at / COLUMNS)));
        Self {
            sea_level_m: SEA_LEVEL_M,
            columns: COLUMNS,
            spacing_m: SPACING_M,
            heights: heights.collect(),
            blocks: square().into_iter().chain(trackside()).chain(trunks()).collect(),
            carousel: vec![
                Block::new([0.0; 3], [9.0, 0.24, 9.0], "teal"),
                Block::new([0.0, 1.2, 0.0], [0.6, 2.2, 0.6], "yellow"),
            ],
            circuit: (0..CIRCUIT_POINTS)
                .map(|at| circuit(TAU * f64::from(at) / f64::from(CIRCUIT_POINTS)).into())
                .collect(),
        }
    }

    pub fn level(&self, carousel: EntityId) -> Result<Level, InvalidSetting> {
        let mut fixed = solid(&self.blocks)?;
        fixed.add_height_field(Vec3::ZERO, Quat::IDENTITY, self.spacing_m, self.columns, &self.heights)?;
        let mut level = Level::new(fixed);
        level.set_base(carousel, solid(&self.carousel)?);
        Ok(level)
    }
}

/// The middle of the road, at this angle from +x towards +z.
pub fn circuit(angle_rad: f64) -> Vec3 {
    let radius_m = 112.0 + 22.0 * (2.0 * angle_rad).sin() + 12.0 * (3.0 * angle_rad).cos();
    Vec3::new(angle_rad.cos(), 0.0, angle_rad.sin()) * radius_m
}

/// Of the road at that angle, to the right of -z.
pub fn circuit_heading_rad(angle_rad: f64) -> f64 {
    let along = circuit(angle_rad + 0.01) - circuit(angle_rad);
    along.x.atan2(-along.z)
}

impl Block {
    fn new(centre: impl Into<Vec3>, size: [f64; 3], paint: &'static str) -> Self {
        Self { centre: centre.into().to_array().map(tidy), size, quaternion: Quat::IDENTITY.into(), paint }
    }

    fn standing([x, z]: [f64; 2], size: [f64; 3], paint: &'static str) -> Self {
        Self::new([x, size[1] / 2.0, z], size, paint)
    }

    fn turned(self, rotation: Quat) -> Self {
        Self { quaternion: rotation.to_array().map(|part| part + 0.0), ..self }
    }
}

/// To the centimetre, which keeps the JSON short, and never -0, which JavaScript writes as 0.
fn tidy(metres: f64) -> f64 {
    (metres * 100.0).round() / 100.0 + 0.0
}

fn solid(blocks: &[Block]) -> Result<Geometry, InvalidSetting> {
    let mut geometry = Geometry::new();
    for block in blocks {
        geometry.add_box(block.centre, block.quaternion, block.size)?;
    }
    Ok(geometry)
}

fn height_m(x: f64, z: f64) -> f64 {
    let ease = |from: f64, to: f64, value: f64| {
        let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
        share * share * (3.0 - 2.0 * share)
    };
    let (radius_m, angle_rad) = (x.hypot(z), z.atan2(x));
    let coast_m = COAST_RADIUS_M + 45.0 * (3.0 * angle_rad + 1.0).sin() + 22.0 * (7.0 * angle_rad).sin();
    let ridge = 0.5 - 0.5 * (angle_rad + 0.4).sin();
    let bumps =
        (x / 47.0 + 2.0 * (z / 83.0).sin()).sin() * (z / 39.0).cos() + 0.35 * (x / 17.0 - z / 23.0).sin();
    let hills_m = (7.0 + 62.0 * ridge * ridge) * (1.0 + 0.4 * bumps);
    let inland = 1.0 - ease(coast_m - 150.0, coast_m, radius_m);
    tidy(
        hills_m * ease(PLAIN_RADIUS_M, 300.0, radius_m) * inland
            - 16.0 * ease(coast_m - 70.0, coast_m + 55.0, radius_m),
    )
}

/// A terrace with stairs and a ramp, stones to jump along, and a colonnade.
fn square() -> Vec<Block> {
    let mut blocks = vec![
        Block::standing([-10.0, -16.0], [16.0, 2.4, 10.0], "stone"),
        Block::standing([-14.5, -18.0], [3.0, 15.0, 3.0], "white"),
        Block::new([-14.5, 16.0, -18.0], [4.0, 2.0, 4.0], "coral"),
        Block::new([-22.7, 1.0, -14.0], [10.0, 0.4, 4.0], "yellow")
            .turned(Quat::from_scaled_axis(Vec3::Z * 0.245)),
    ];
    for step in (1..12).map(f64::from) {
        blocks.push(Block::standing([-8.0, -6.3 - 0.4 * step - 0.1], [6.0, 0.2 * step, 0.4], "white"));
    }
    for (stone, paint) in (0..6).map(f64::from).zip(["coral", "yellow", "teal"].into_iter().cycle()) {
        blocks.push(Block::standing([0.5 + 3.4 * stone, -18.0], [2.0, 2.4 - 0.38 * stone, 2.0], paint));
    }
    for pillar in (0..6).map(f64::from) {
        blocks.push(Block::standing([-22.0, -2.0 + 4.0 * pillar], [0.8, 4.5, 0.8], "white"));
    }
    blocks.push(Block::new([-22.0, 4.8, 8.0], [1.6, 0.6, 22.4], "coral"));
    blocks
}

/// Gates over the road, and jumps on the grass inside it.
fn trackside() -> Vec<Block> {
    let mut blocks = Vec::new();
    for (angle_rad, paint) in [(0.45, "coral"), (2.6, "teal"), (4.6, "yellow")] {
        let turn = Quat::from_scaled_axis(Vec3::Y * -circuit_heading_rad(angle_rad));
        let part = |offset: [f64; 3], size, paint| {
            Block::new(circuit(angle_rad) + turn * Vec3::from(offset), size, paint).turned(turn)
        };
        blocks.extend([-11.0, 11.0].map(|side| part([side, 3.5, 0.0], [1.0, 7.0, 1.0], "white")));
        blocks.push(part([0.0, 7.6, 0.0], [24.0, 1.6, 1.3], paint));
    }
    for angle_rad in [FRAC_PI_2 - 0.5, PI + 0.7] {
        let slope = Quat::from_scaled_axis(Vec3::Y * -circuit_heading_rad(angle_rad))
            * Quat::from_scaled_axis(Vec3::X * 0.2);
        let centre = circuit(angle_rad) * 0.84 + Vec3::Y * 0.9;
        blocks.push(Block::new(centre, [7.0, 0.5, 12.0], "yellow").turned(slope));
    }
    blocks
}

/// In groves, clear of the square, the road and the beaches. The page gives each a crown.
fn trunks() -> impl Iterator<Item = Block> {
    (0..TREE_SITES).map(f64::from).filter_map(|site| {
        let (radius_m, angle_rad) =
            (COAST_RADIUS_M * (site / f64::from(TREE_SITES)).sqrt(), site * GOLDEN_ANGLE_RAD);
        let (x, z) = (radius_m * angle_rad.cos() + 5.0 * (site * 7.0).sin(), radius_m * angle_rad.sin());
        let past_road_m = radius_m - circuit(angle_rad).length();
        let is_clear = radius_m > 38.0 && !(-32.0..20.0).contains(&past_road_m);
        let is_grove = (x / 55.0 + 1.0).sin() * (z / 45.0).cos() > -0.25;
        let ground_m = height_m(x, z);
        (is_clear && is_grove && (0.0..50.0).contains(&ground_m))
            .then(|| Block::new([x, ground_m + 1.0, z], [0.7, 5.0, 0.7], "trunk"))
    })
}
