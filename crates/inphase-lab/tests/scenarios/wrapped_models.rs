//! A game's own models, each built round a ready-made one.

use inphase::model::{Model, Sandbox, Step};
use inphase::{Body, EntityId, Motion, Vec3};
use inphase_lab::experiments::{Course, ErraticPlayer};
use inphase_lab::sync_check;
use inphase_movement::*;
use serde::{Deserialize, Serialize};

struct Soldier(Character<Dodge>);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Orders {
    body: CharacterInput,
    pitch_deg: i8,
    fires: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct SoldierState {
    body: CharacterState<DodgeState>,
    rounds: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum SoldierCue {
    Body(CharacterCue),
    Shot { pitch_deg: i8 },
}

impl Model for Soldier {
    type Input = Orders;
    type State = SoldierState;
    type Aux = CharacterAux;
    type Cue = SoldierCue;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> SoldierState {
        SoldierState { body: self.0.start(motion), rounds: 30 }
    }

    fn step(&self, state: &mut SoldierState, orders: &Orders, step: &mut Step<'_, Self>) {
        for cue in self.0.advance(&mut state.body, orders.body, step.aux(), step.world(), step) {
            step.raise(SoldierCue::Body(cue));
        }
        if orders.fires && state.rounds > 0 {
            state.rounds -= 1;
            step.raise(SoldierCue::Shot { pitch_deg: orders.pitch_deg });
        }
    }

    fn motion(&self, state: &SoldierState) -> Motion {
        self.0.motion(&state.body)
    }
}

#[test]
fn a_character_with_a_gun_follows_the_bare_ones_path_and_passes_the_sync_check() {
    let (Course { character, level, start, .. }, mut player) = (Course::default(), ErraticPlayer::new(1));
    let fresh = Sandbox::new(Soldier(character.clone()), start, 60.0);
    let (mut bare, mut soldier) = (Sandbox::new(character, start, 60.0), fresh.clone());
    let (mut inputs, mut shots) = (Vec::new(), 0);
    for tick in 0..60 * 20 {
        let body = player.input(f64::from(tick) / 60.0, bare.state().position);
        let orders = Orders { body, pitch_deg: (tick % 90) as i8, fires: tick % 20 == 0 };
        let mut cues = soldier.step(&orders, &level);
        shots += cues.pop_if(|cue| *cue == SoldierCue::Shot { pitch_deg: orders.pitch_deg }).iter().count();
        assert_eq!(cues, Vec::from_iter(bare.step(&body, &level).into_iter().map(SoldierCue::Body)));
        assert_eq!(soldier.state().body, *bare.state());
        inputs.push(orders);
    }
    assert!(bare.state().position.distance(start.position) > 5.0);
    assert_eq!((shots, soldier.state().rounds), (30, 0));
    assert_eq!(sync_check(fresh, inputs, &level), Ok(()));
}

/// Keeps the aircraft's `Aux` in its state, and needs no world from the game.
struct Drone(Aircraft);

impl Model for Drone {
    type Input = AircraftInput;
    type State = (AircraftState, AircraftAux);
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> Self::State {
        (self.0.start(motion), AircraftAux::default())
    }

    fn step(&self, (state, aux): &mut Self::State, input: &AircraftInput, step: &mut Step<'_, Self>) {
        for _ in self.0.advance(state, *input, aux, &Level::default(), step) {
            step.raise(());
        }
    }

    fn motion(&self, (state, _): &Self::State) -> Motion {
        self.0.motion(state)
    }
}

#[test]
fn a_wrapped_aircraft_follows_the_bare_ones_path_and_breaks_its_rope_once() {
    let start = Aircraft::default().in_flight([0.0, 500.0, 0.0], 0.0, 50.0, 0.0);
    let mut bare = Sandbox::new(Aircraft::default(), start, 60.0);
    let mut drone = Sandbox::new(Drone(Aircraft::default()), start, 60.0);
    let (mast, top) = (EntityId::from_bits(1), Body { position: start.position, ..Body::default() });
    let tether = Tether::new(Rope::AEROTOW, Vec3::ZERO, mast, Vec3::ZERO).breaking_at(5e3);
    bare.set_body(mast, "mast", top);
    drone.set_body(mast, "mast", top);
    bare.edit(|_, aux| aux.tether = Some(tether));
    drone.edit(|(_, aux), ()| aux.tether = Some(tether));
    let (input, mut breaks) = (AircraftInput::default().with_throttle(1.0), 0);
    for _ in 0..60 * 5 {
        bare.step(&input, &Level::default());
        breaks += drone.step(&input, &()).len();
        assert_eq!(*drone.state(), (bare.state().clone(), *bare.aux()));
    }
    assert_eq!((breaks, drone.state().1.tether), (1, None));
}
