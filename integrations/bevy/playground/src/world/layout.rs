//! Where everything solid stands. Collision and the scenery are both built from these blocks.

use bevy::math::{DQuat, DVec3};

/// The height of the deck's surface above the sea.
pub const DECK_M: f64 = 24.0;
/// Twice the light plane's take-off run. The runway starts near the origin and runs along -z.
pub const DECK_LENGTH_M: f64 = 440.0;
pub const DECK_WIDTH_M: f64 = 48.0;
pub const DECK_CENTRE: DVec3 = DVec3::new(6.0, DECK_M, -190.0);
pub const START: DVec3 = DVec3::new(12.0, DECK_M, 12.0);
pub const PARKING: DVec3 = DVec3::new(0.0, DECK_M, -2.0);
pub const CAR_PARK: [DVec3; 2] = [DVec3::new(8.5, DECK_M, 6.0), DVec3::new(16.0, DECK_M, -32.0)];
/// The middle of each target's run.
pub const TARGET_POSTS: [DVec3; 2] = [DVec3::new(13.0, DECK_M, -1.0), DVec3::new(12.0, DECK_M, -20.0)];
/// The centre of the surface of the lookout, which only the ferry reaches.
pub const LOOKOUT: DVec3 = DVec3::new(62.0, DECK_M + 5.0, 12.0);
pub const LOOKOUT_SIZE: DVec3 = DVec3::new(12.0, 1.0, 12.0);
/// The ferry's origin is the centre of its surface.
pub const FERRY: Block = Block::new(DVec3::new(0.0, -0.25, 0.0), DVec3::new(6.0, 0.5, 6.0), Finish::Painted);
pub const FERRY_STOPS: [DVec3; 2] = [DVec3::new(33.1, DECK_M, 12.0), DVec3::new(52.9, LOOKOUT.y, 12.0)];
pub const TOWER: DVec3 = DVec3::new(24.0, DECK_M, -52.0);
const HUMP: DVec3 = DVec3::new(12.5, DECK_M + 1.0, -80.0);

#[derive(Clone, Copy)]
pub struct Block {
    pub centre: DVec3,
    pub rotation: DQuat,
    pub size: DVec3,
    pub finish: Finish,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Tarmac,
    Concrete,
    Painted,
    Crate,
}

impl Block {
    const fn new(centre: DVec3, size: DVec3, finish: Finish) -> Self {
        Self { centre, rotation: DQuat::IDENTITY, size, finish }
    }

    fn under(surface: DVec3, size: DVec3, finish: Finish) -> Self {
        Self::new(surface - DVec3::Y * size.y / 2.0, size, finish)
    }

    fn on_deck(x: f64, z: f64, size: [f64; 3], finish: Finish) -> Self {
        Self::new(DVec3::new(x, DECK_M + size[1] / 2.0, z), size.into(), finish)
    }
}

/// Every fixed block: the deck, the lookout, the control tower, and things to climb and jump on.
pub fn blocks() -> Vec<Block> {
    let mut blocks = vec![
        Block::under(DECK_CENTRE, DVec3::new(DECK_WIDTH_M, 2.0, DECK_LENGTH_M), Finish::Tarmac),
        Block::under(LOOKOUT, LOOKOUT_SIZE, Finish::Concrete),
        Block::on_deck(TOWER.x, TOWER.z, [9.0, 4.0, 20.0], Finish::Concrete),
        Block::on_deck(TOWER.x, TOWER.z, [4.5, 13.0, 4.5], Finish::Concrete),
        Block::on_deck(24.0, -12.0, [5.0, 1.8, 6.0], Finish::Concrete),
        Block::on_deck(18.0, -2.0, [1.0, 1.0, 1.0], Finish::Crate),
        Block::on_deck(19.6, -3.4, [1.6, 1.6, 1.6], Finish::Crate),
        Block::on_deck(17.4, -16.0, [1.2, 1.2, 1.2], Finish::Crate),
        Block::on_deck(25.0, 22.0, [6.0, 2.6, 2.4], Finish::Painted),
        ramp(DVec3::new(24.0, DECK_M + 1.8, -15.0), DVec3::new(24.0, DECK_M, -23.0)),
        // A hump for the cars to jump.
        ramp(HUMP, HUMP.with_y(DECK_M) + DVec3::Z * 8.0),
        ramp(HUMP, HUMP.with_y(DECK_M) - DVec3::Z * 8.0),
    ];
    let stair = |step: f64| Block::on_deck(24.0, -5.7 - 0.6 * step, [3.0, 0.3 * step, 0.6], Finish::Concrete);
    blocks.extend([1.0, 2.0, 3.0, 4.0, 5.0].map(stair));
    blocks
}

fn ramp(top: DVec3, foot: DVec3) -> Block {
    let size = DVec3::new(3.0, 0.3, top.distance(foot));
    let along = (top - foot).normalize();
    let rotation = DQuat::from_rotation_arc(DVec3::Z, along * along.z.signum());
    let centre = top.midpoint(foot) - rotation * DVec3::Y * size.y / 2.0;
    Block { centre, rotation, size, finish: Finish::Painted }
}
