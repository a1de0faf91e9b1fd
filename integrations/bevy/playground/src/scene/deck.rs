//! The flight deck and what stands on it.

use bevy::prelude::*;

use super::palette::*;
use super::sculpture::Sculpture;
use crate::world::layout::{self, Block, Finish};

const DECK_M: f32 = layout::DECK_M as f32;
const LENGTH_M: f32 = layout::DECK_LENGTH_M as f32;
const WIDTH_M: f32 = layout::DECK_WIDTH_M as f32;
/// Between layers of paint: enough for the depth buffer, and too little to see.
const COAT_M: f32 = 0.006;

pub fn deck() -> Sculpture {
    let mut deck = Sculpture::default();
    for block in layout::blocks() {
        add_block(&mut deck, block);
    }
    add_markings(&mut deck);
    add_legs(&mut deck);
    add_tower_cab(&mut deck);
    add_lookout(&mut deck);
    deck
}

pub fn ferry() -> Sculpture {
    let mut ferry = Sculpture::default();
    add_block(&mut ferry, layout::FERRY);
    let size = layout::FERRY.size.as_vec3();
    ferry.cuboid(Vec3::ZERO, (size - 0.3).with_y(COAT_M), YELLOW);
    ferry.cuboid(Vec3::ZERO, (size - 0.9).with_y(3.0 * COAT_M), TEAL);
    for (x, z) in [(-2.0, -2.0), (2.0, -2.0), (-2.0, 2.0), (2.0, 2.0)] {
        ferry.rod(vec3(x, -0.5, z), vec3(x, -1.2, z), [0.5, 0.75], NAVY);
    }
    ferry
}

fn add_block(into: &mut Sculpture, block: Block) {
    let (centre, size) = (block.centre.as_vec3(), block.size.as_vec3());
    let colour = match block.finish {
        Finish::Tarmac => TARMAC,
        Finish::Concrete => CONCRETE,
        Finish::Painted => TEAL,
        Finish::Crate => WOOD,
    };
    into.turned_cuboid(centre, block.rotation.as_quat(), size, colour);
    if block.finish == Finish::Crate {
        for side in [-0.3, 0.3] {
            into.cuboid(centre + Vec3::X * size * side, (size + 0.03).with_x(0.08), NAVY);
        }
    }
}

fn add_markings(deck: &mut Sculpture) {
    let centre = layout::DECK_CENTRE.as_vec3();
    let mut paint = |x: f32, z: f32, width_m: f32, length_m: f32, coat: f32, colour| {
        deck.cuboid(vec3(x, DECK_M, z), vec3(width_m, 2.0 * coat * COAT_M, length_m), colour);
    };
    let (near, far) = (centre.z + LENGTH_M / 2.0, centre.z - LENGTH_M / 2.0);
    paint(0.0, centre.z, 20.0, LENGTH_M - 2.0, 1.0, RUNWAY);
    for side in [-1.0, 1.0] {
        paint(side * 9.4, centre.z, 0.3, LENGTH_M - 4.0, 2.0, WHITE);
        paint(centre.x + side * (WIDTH_M / 2.0 - 0.4), centre.z, 0.4, LENGTH_M - 1.0, 2.0, YELLOW);
        for (x, z) in [1.5, 4.0, 6.5].into_iter().flat_map(|x| [(x, near - 12.0), (x, far + 12.0)]) {
            paint(side * x, z, 1.2, 12.0, 2.0, WHITE);
        }
    }
    for dash in 0..19 {
        paint(0.0, -20.0 * dash as f32, 0.45, 9.0, 2.0, WHITE);
    }
    // Joints between the apron's slabs, so that a walker can see small movements.
    for joint in 0..24 {
        paint(19.8, near - 4.0 - 4.0 * joint as f32, 19.0, 0.05, 1.0, RUNWAY);
    }
    for x in [14.0, 18.0, 22.0, 26.0] {
        paint(x, near - 48.5, 0.05, 95.0, 1.0, RUNWAY);
    }
    for stripe in [24.5, 25.7, 26.9, 28.1] {
        paint(stripe, layout::FERRY_STOPS[0].z as f32, 0.5, 5.0, 2.0, YELLOW);
    }
}

fn add_legs(deck: &mut Sculpture) {
    let centre = layout::DECK_CENTRE.as_vec3();
    deck.cuboid(centre - Vec3::Y * 1.3, vec3(WIDTH_M + 0.4, 0.7, LENGTH_M + 0.4), ORANGE);
    for pair in 0..8 {
        let z = centre.z + (pair as f32 - 3.5) * LENGTH_M / 7.6;
        deck.cuboid(vec3(centre.x, DECK_M - 3.0, z), vec3(WIDTH_M - 4.0, 2.0, 4.0), STEEL);
        for x in [centre.x - 17.0, centre.x + 17.0] {
            add_leg(deck, vec3(x, DECK_M - 2.0, z));
        }
    }
}

fn add_leg(deck: &mut Sculpture, top: Vec3) {
    deck.rod(top, top.with_y(0.0), [2.0, 2.6], CONCRETE);
    deck.rod(top.with_y(4.0), top.with_y(-1.0), [2.8, 3.0], ORANGE);
}

fn add_tower_cab(deck: &mut Sculpture) {
    let at = |height_m: f32| layout::TOWER.as_vec3() + Vec3::Y * height_m;
    deck.cuboid(at(2.4), vec3(9.1, 1.0, 17.0), GLASS);
    deck.cuboid(at(4.1), vec3(9.6, 0.25, 20.6), ORANGE);
    deck.rod(at(12.0), at(13.6), [3.0, 4.0], WHITE);
    deck.rod(at(13.6), at(15.8), [3.8, 4.5], GLASS);
    deck.rod(at(15.8), at(16.5), [4.9, 3.6], ORANGE);
    deck.rod(at(16.5), at(22.0), [0.14, 0.05], WHITE);
}

fn add_lookout(deck: &mut Sculpture) {
    let surface = layout::LOOKOUT.as_vec3();
    add_leg(deck, surface - Vec3::Y);
    deck.cuboid(surface - Vec3::Y * 0.6, (layout::LOOKOUT_SIZE.as_vec3() + 0.3).with_y(0.4), ORANGE);
    let masthead = surface + vec3(5.0, 6.0, -5.0);
    deck.rod(masthead.with_y(surface.y), masthead, [0.1, 0.06], WHITE);
    deck.rod(masthead, masthead + vec3(0.0, -0.4, 2.6), [0.45, 0.18], ORANGE);
}
