//! A game written for `QuicClient`, with nothing in it for the web.

use std::time::Duration;

use inphase::model::{Model, Sandbox};
use inphase::{Client, ClientConfig, Motion};
use inphase_movement::{Aircraft, AircraftInput, Buttons, Car, CarInput, Character, CharacterInput, Level};
use inphase_quic::QuicClient;
use serde_json::{Value, json};

use crate::{Result, world};

/// A busy machine makes inputs late, and the server then guesses. So the game plays until a spell this long has none.
const SPELL: Duration = Duration::from_secs(3);
/// For news of a late input, and the correction that it causes.
const SETTLING: Duration = Duration::from_secs(1);
const MAX_SPELLS: usize = 30;
const FRAME_RATE_HZ: f64 = 60.0;

type Inputs = (CharacterInput, CarInput, AircraftInput);

fn random_inputs(random: &mut fastrand::Rng) -> Inputs {
    let mut axis = || random.f64() * 2.0 - 1.0;
    let walking = CharacterInput::default().with_stick(axis(), 1.0).with_yaw_rad(axis());
    (
        walking.with_buttons(Buttons::JUMP, axis() > 0.5),
        CarInput::default().with_steering(axis()).with_throttle(0.4),
        AircraftInput::default().with_stick(axis() / 20.0, axis() / 10.0, 0.0).with_throttle(0.8),
    )
}

fn starts() -> [Motion; 3] {
    let flying = Aircraft::default().in_flight([0.0, 2000.0, 0.0], 0.0, 55.0, 0.0);
    [Motion::at([0.0, 0.5, 0.0]), Car::default().parked([-60.0, 0.3, 60.0], 0.0), flying]
}

/// Predicts a character, a car and an aircraft, and reports on the first spell in which no input was late.
pub fn play(address: &str) -> Result<Value> {
    let mut core = Client::new(world::schema()?, ClientConfig::default())?;
    core.set_world(world::level()?);
    let mut client = QuicClient::connect(&address.parse()?, core)?;
    let [on_foot, parked, flying] = starts();
    let person = client.spawn_predicted("person", on_foot, &[])?;
    let car = client.spawn_predicted("car", parked, &[])?;
    let plane = client.spawn_predicted("plane", flying, &[])?;

    let (mut random, mut frame) = (fastrand::Rng::with_seed(1), 0);
    let mut inputs = Inputs::default();
    let mut play_for = |client: &mut QuicClient, span: Duration| -> Result<_> {
        let end = inphase_quic::now() + span;
        while client.update()? < end {
            while client.poll_event().is_some() {}
            if frame % 20 == 0 {
                inputs = random_inputs(&mut random);
            }
            frame += 1;
            client.set_input::<Character>(person, inputs.0)?;
            client.set_input::<Car>(car, inputs.1)?;
            client.set_input::<Aircraft>(plane, inputs.2)?;
            client.wait_for_frame(FRAME_RATE_HZ)?;
        }
        Ok(client.prediction_stats())
    };
    for _ in 0..MAX_SPELLS {
        let before = client.prediction_stats();
        let start = play_for(&mut client, SETTLING)?;
        let end = play_for(&mut client, SPELL)?;
        let after = play_for(&mut client, SETTLING)?;
        if (after.late_inputs, after.snaps) == (before.late_inputs, before.snaps) {
            return Ok(json!({
                "corrections": end.corrections - start.corrections,
                "confirmedTicks": end.confirmed_tick.number() - start.confirmed_tick.number(),
                "kinds": client.entities().map(|entity| entity.kind()).collect::<Vec<_>>(),
            }));
        }
    }
    Err("inputs were late in every spell".into())
}

/// The exact state of each ready-made model after twenty seconds of seeded input, with no network.
pub fn final_states() -> Result<Value> {
    fn run<M: Model<World = Level>>(model: M, start: Motion, pick: fn(Inputs) -> M::Input) -> Result<String> {
        let (mut sandbox, level) = (Sandbox::new(model, start, 60.0), world::level()?);
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..60 {
            let input = pick(random_inputs(&mut random));
            (0..20).for_each(|_| _ = sandbox.step(&input, &level));
        }
        // JSON writes a number with as many digits as tell it from its neighbours.
        Ok(serde_json::to_string(sandbox.state())?)
    }
    let [on_foot, parked, flying] = starts();
    Ok(json!({
        "person": run(world::person()?, on_foot, |inputs| inputs.0)?,
        "car": run(Car::default(), parked, |inputs| inputs.1)?,
        "plane": run(Aircraft::default(), flying, |inputs| inputs.2)?,
    }))
}
