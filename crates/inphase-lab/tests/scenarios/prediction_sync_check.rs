//! The sync check finds state that is hidden outside `State`.

use std::sync::atomic::{AtomicU32, Ordering};

use inphase::model::{Model, Sandbox, Step, Tick};
use inphase::{Motion, Vec3};
use inphase_lab::{Desync, sync_check};
use serde::{Deserialize, Serialize};

/// From this tick on, the model leans on whatever it hides.
const FIRST_BAD_TICK: Tick = Tick::new(37);

enum Hiding {
    Nothing,
    InTheModel(AtomicU32),
    InASkippedField,
    InACue(AtomicU32),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Cart {
    position: Vec3,
    wheel_turns: [u32; 2],
    #[serde(skip)]
    odometer: u32,
}

impl Model for Hiding {
    type Input = f64;
    type State = Cart;
    type Aux = ();
    type Cue = u32;
    type Debug = ();
    type World = ();

    fn start(&self, _: &Motion) -> Cart {
        Cart::default()
    }

    fn step(&self, cart: &mut Cart, speed_mps: &f64, step: &mut Step<Self>) {
        cart.position.x += speed_mps * step.seconds();
        cart.odometer += 1;
        match self {
            _ if step.tick() < FIRST_BAD_TICK => {}
            Self::Nothing => step.raise(cart.wheel_turns[0]),
            Self::InTheModel(count) => cart.wheel_turns[1] = count.fetch_add(1, Ordering::Relaxed),
            Self::InASkippedField => cart.position.y = cart.odometer.into(),
            Self::InACue(count) => step.raise(count.fetch_add(1, Ordering::Relaxed)),
        }
    }

    fn motion(&self, cart: &Cart) -> Motion {
        Motion::at(cart.position)
    }
}

fn check(hiding: Hiding) -> Result<(), Desync> {
    sync_check(Sandbox::new(hiding, Motion::at(Vec3::ZERO), 60.0), (0..100).map(f64::from), &())
}

#[test]
fn the_sync_check_passes_a_pure_model() {
    assert_eq!(check(Hiding::Nothing), Ok(()));
}

#[test]
fn the_sync_check_names_the_first_tick_and_field_that_differ() {
    let message = check(Hiding::InTheModel(0.into())).unwrap_err().to_string();
    assert_eq!(message, "at tick 37, state.wheel_turns[1] was 0 but is 1 in a replay");
    for (hiding, field) in
        [(Hiding::InASkippedField, "state.position.y"), (Hiding::InACue(0.into()), "cues[0]")]
    {
        let desync = check(hiding).unwrap_err();
        assert_eq!((desync.tick, desync.field.as_str()), (FIRST_BAD_TICK, field));
    }
}
