//! One seeded run of each ready-made model, as text that differs if any bit of any step does.
//!
//! `.ci/platforms bits` compares several targets' text in one run, so no digest is stored and models are free to change.

use std::fmt::Write;

use inphase::model::{Model, Sandbox};
use inphase::{Body, EntityId, Motion, Quat, Vec3};
use inphase_movement::{
    Aircraft, AircraftInput, Autopilot, Buttons, Car, CarInput, Character, CharacterInput, Dodge, Geometry,
    Level,
};

/// The seed that platforms are compared with.
pub const SEED: u64 = 1;
const TICK_RATE_HZ: u32 = 60;
const SECONDS: u32 = 60;
/// The controls move this often.
const TICKS_PER_INPUT: u32 = 20;
const DECK: EntityId = EntityId::from_bits(1);
/// Of the terrain's grid, along each side.
const POSTS: usize = 65;

/// A line for each model: the digest of every step, the cues raised, and where it ended.
pub fn report(seed: u64) -> String {
    let mut random = Random(seed);
    let (level, mut text) = (level(&mut random), String::new());

    let character = Character::default().with_move(Dodge::default());
    run(&mut text, "character", &level, sandbox(character, Motion::at([0.0, 3.0, 0.0])), || {
        let buttons = [Buttons::JUMP, Buttons::SPRINT, Buttons::CROUCH, Buttons::CUSTOM[0]];
        let input =
            CharacterInput::default().with_stick(random.signed(), 1.0).with_yaw_rad(3.0 * random.signed());
        buttons.into_iter().fold(input, |input, button| input.with_buttons(button, random.signed() > 0.4))
    });

    let car = Car::default();
    run(&mut text, "car", &level, sandbox(car.clone(), car.parked([0.0, 3.0, 0.0], 0.3)), || {
        // It bears right, and so stays among the boxes.
        let input =
            CarInput::default().with_steering(0.5 + random.signed()).with_throttle(0.5 + random.signed());
        input.with_handbrake(random.signed() > 0.8)
    });

    let plane = Aircraft::default();
    let mut controls = || {
        let input = AircraftInput::default().with_stick(random.signed(), random.signed(), random.signed());
        input.with_throttle(0.7 + random.signed()).with_flaps(random.signed())
    };
    let aloft = plane.in_flight([0.0, 900.0, 0.0], 0.3, 55.0, 0.2);
    run(&mut text, "aircraft aloft", &level, sandbox(plane.clone(), aloft), &mut controls);
    let parked = plane.parked([0.0, 3.0, 100.0], 0.1);
    run(&mut text, "aircraft on rough ground", &level, sandbox(plane.clone(), parked), &mut controls);
    let mut flight = sandbox(plane, aloft);
    flight.edit(|_, aux| {
        (aux.autopilot, aux.wind) = (Some(Autopilot::new(60.0, 950.0, 0.5)), Vec3::new(7.0, 0.5, -3.0))
    });
    run(&mut text, "aircraft on autopilot", &level, flight, controls);
    text
}

/// The report, ending in a NUL.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
pub extern "C" fn report_for_wasm() -> *const u8 {
    (report(SEED) + "\0").leak().as_ptr()
}

/// Rough terrain, tilted boxes, a pyramid of triangles and a deck: each sort of shape has its own code.
fn level(random: &mut Random) -> Level {
    let mut fixed = Geometry::new();
    let heights: Vec<_> = (0..POSTS * POSTS).map(|_| 0.6 * random.signed()).collect();
    fixed.add_height_field(Vec3::ZERO, Quat::IDENTITY, 12.0, POSTS, &heights).expect("a whole grid");
    for _ in 0..120 {
        let (centre, turn) = (random.vector(), Quat::from_scaled_axis(random.vector()));
        fixed.add_box([40.0 * centre.x, 0.0, 40.0 * centre.z], turn, [3.0, 1.0, 2.0]).expect("a finite box");
    }
    let corners =
        [[0.0, 2.0, 0.0], [-9.0, -1.0, -9.0], [9.0, -1.0, -9.0], [9.0, -1.0, 9.0], [-9.0, -1.0, 9.0]];
    fixed
        .add_mesh(&corners.map(Vec3::from), &[[0, 1, 2], [0, 2, 3], [0, 3, 4], [0, 4, 1]])
        .expect("a whole mesh");
    let (mut level, mut deck) = (Level::new(fixed), Geometry::new());
    deck.add_box(Vec3::ZERO, Quat::IDENTITY, [5.0, 0.2, 5.0]).expect("a finite box");
    level.set_base(DECK, deck);
    level
}

fn sandbox<M: Model>(model: M, start: Motion) -> Sandbox<M> {
    Sandbox::new(model, start, TICK_RATE_HZ.into())
}

fn run<M: Model<World = Level>>(
    text: &mut String,
    name: &str,
    level: &Level,
    mut sandbox: Sandbox<M>,
    mut next_input: impl FnMut() -> M::Input,
) {
    let deck =
        Body { position: Vec3::Y * 2.5, velocity: Vec3::X * 0.5, spin: Vec3::Y * 0.3, ..Body::default() };
    let (mut digest, mut cue_count, mut input) = (0xcbf2_9ce4_8422_2325_u64, 0, M::Input::default());
    for tick in 0..SECONDS * TICK_RATE_HZ {
        if tick % TICKS_PER_INPUT == 0 {
            input = next_input();
        }
        sandbox.set_body(DECK, "deck", deck.after(f64::from(tick) / f64::from(TICK_RATE_HZ)));
        let cues = sandbox.step(&input, level);
        cue_count += cues.len();
        // FNV-1a of the bytes that peers compare.
        for byte in postcard::to_stdvec(&(sandbox.state(), sandbox.aux(), cues)).expect("states serialise") {
            digest = (digest ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }
    let end = sandbox.motion().position;
    writeln!(text, "{name}: {digest:016x}, {cue_count} cues, ends at {:?}", end.to_array())
        .expect("a string grows");
}

/// Integer arithmetic, so that it is not itself what differs.
struct Random(u64);

impl Random {
    /// From -1 to 1.
    fn signed(&mut self) -> f64 {
        // Knuth's multiplier and increment for 64 bits.
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        f64::from((self.0 >> 32) as i32) / f64::from(i32::MAX)
    }

    fn vector(&mut self) -> Vec3 {
        Vec3::new(self.signed(), self.signed(), self.signed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_repeats_and_every_line_of_it_depends_on_the_seed() {
        let [first, again, other] = [SEED, SEED, SEED + 1].map(report);
        assert_eq!(first, again);
        assert!(first.lines().zip(other.lines()).all(|(ours, theirs)| ours != theirs), "{first}{other}");
        // A NaN or a model that never touches anything would agree everywhere, and show nothing.
        assert!(!first.contains("NaN") && first.matches(", 0 cues").count() <= 2, "{first}");
    }
}
