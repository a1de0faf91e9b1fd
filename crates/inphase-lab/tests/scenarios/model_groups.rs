//! Entities that are stepped together: simulated views, a rider and its vehicle, and one physics world.

use std::collections::BTreeMap;

use inphase::model::{Model, ModelFault, Physics, PhysicsStep, Step};
use inphase::{Client, ClientConfig, EntityId, Error, Kind, Motion, Schema, Vec3, View};
use inphase_lab::Link;

use crate::game::{Game, jolt_m, lab_of, velocities};
use crate::scene::largest;
use crate::walker::{Keys, TOP_SPEED_MPS, Walker, ahead, still};

fn watchable() -> Kind {
    Walker::PLAIN.kind().simulated_by_viewers()
}

#[test]
fn a_simulated_view_shows_the_viewers_own_tick_and_is_rolled_back_by_the_truth() {
    let mut game = Game::new([watchable().with_view(View::Simulated)], Link::from_rtt_ms(150.0));
    let Game { player, viewer, entity, .. } = game;
    let own =
        game.lab.client_mut(viewer).spawn_predicted(crate::walker::WALKER, Motion::at(Vec3::Z), &[]).unwrap();
    let sideways = |_| Keys { stick: [10, 3], ..Keys::default() };
    game.play(3.0, ahead);
    game.forget();
    game.play(2.0, sideways);
    let [seen, true_pose, beside] = [(viewer, entity), (player, entity), (viewer, own)]
        .map(|(peer, id)| game.lab.shown(peer, id).unwrap());
    assert_eq!(seen.time, beside.time);
    assert!(
        seen.position.distance(true_pose.body().after(seen.time.secs_since(true_pose.time)).position) < 1e-4
    );
    assert!(jolt_m(&game.drawn(viewer, entity)) < 0.05);
    let stats = game.lab.client(viewer).prediction_stats();
    assert!(stats.replayed_steps > 0 && stats.corrections == 0, "{stats:?}");
    assert_eq!(
        game.lab.client_mut(viewer).set_input::<Walker>(entity, still(0.0)),
        Err(Error::NotAuthority(entity))
    );
}

#[test]
fn an_entity_changes_to_and_from_the_simulated_view_without_a_jump() {
    let mut game = Game::new([watchable()], Link::from_rtt_ms(150.0));
    game.play(3.0, ahead);
    game.forget();
    for view in
        [View::Simulated, View::Buffered, View::Simulated, View::Present, View::Spectator, View::Simulated]
    {
        game.lab.client_mut(game.viewer).set_view(game.entity, view).unwrap();
        game.play(4.0, ahead);
        let is_stepped = game.lab.client(game.viewer).state::<Walker>(game.entity).is_ok();
        assert_eq!(is_stepped, view == View::Simulated);
    }
    let drawn = game.drawn(game.viewer, game.entity);
    assert!(jolt_m(&drawn) < 0.02, "{} m", jolt_m(&drawn));
    assert!(largest(velocities(&drawn).iter().map(|velocity| velocity.x - TOP_SPEED_MPS)) < TOP_SPEED_MPS);
}

#[test]
fn a_kind_must_allow_the_simulated_view() {
    let mut game = Game::walking(Link::default());
    game.play(1.0, still);
    let refusal = game.lab.client_mut(game.viewer).set_view(game.entity, View::Simulated);
    assert!(matches!(refusal, Err(Error::NotSimulated(_))));
}

/// Is dragged along on a two-metre leash by the first walker.
struct Dog;

impl Model for Dog {
    type Input = ();
    type State = Vec3;
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> Vec3 {
        motion.position
    }

    fn step(&self, position: &mut Vec3, _: &(), step: &mut Step<Self>) {
        if let Some((_, walker)) = step.bodies(crate::walker::WALKER).next() {
            *position = walker.position + (*position - walker.position).clamp_length_max(2.0);
        }
    }

    fn motion(&self, position: &Vec3) -> Motion {
        Motion::at(*position)
    }
}

#[test]
fn entities_of_different_models_that_touch_rewind_together() {
    let mut game =
        Game::new([Walker::PLAIN.kind(), Kind::new("dog").with_model(Dog)], Link::from_rtt_ms(200.0));
    let dog = game.lab.client_mut(game.player).spawn_predicted("dog", Motion::at(Vec3::Y), &[]).unwrap();
    game.play(3.0, crate::walker::restless);
    assert_eq!(game.stats().corrections, 0);
    game.shove([0.0, 8.0, 0.0]);
    game.play(2.0, ahead);
    game.play(1.0, still);
    assert_eq!(game.stats().corrections, 1);
    let predicted = *game.lab.client(game.player).state::<Dog>(dog).unwrap();
    assert_eq!(Ok(&predicted), game.lab.server().state::<Dog>(dog));
    assert!((predicted.distance(game.truth().position) - 2.0).abs() < 1e-9);
}

/// Looks for a kind that no schema here has.
struct Stray;

impl Model for Stray {
    type Input = ();
    type State = usize;
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, _: &Motion) -> usize {
        0
    }

    fn step(&self, found: &mut usize, _: &(), step: &mut Step<Self>) {
        *found = step.bodies("misspelt").count();
    }

    fn motion(&self, _: &usize) -> Motion {
        Motion::at(Vec3::ZERO)
    }
}

#[test]
fn mistakes_in_setting_up_a_model_are_reported() {
    let mut game = Game::new([Walker::PLAIN.kind(), Kind::new("stray").with_model(Stray)], Link::default());
    let stray = game.lab.server_mut().spawn("stray", Motion::at(Vec3::ZERO), &[]).unwrap();
    game.play(0.5, still);
    assert_eq!(game.faults_of(stray), [ModelFault::UnknownKind]);
    assert_eq!(game.lab.server_mut().set_hidden_state(stray, b"trim"), Err(Error::Stepped(stray)));

    let twice = Schema::new("pets").with_kind(Kind::new("dog").with_model(Dog).with_model(Stray));
    assert!(matches!(Client::new(twice, ClientConfig::default()), Err(Error::InvalidSchema(_))));
}

/// A puck on a rail. Its state is its place and speed, and its input a force.
struct Puck;

impl Model for Puck {
    type Input = i8;
    type State = (f64, f64);
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> (f64, f64) {
        (motion.position.x, 0.0)
    }

    fn step(&self, (_, speed): &mut (f64, f64), force: &i8, step: &mut Step<Self>) {
        *speed += (f64::from(*force) - *speed) * step.seconds();
    }

    fn motion(&self, &(x, speed): &(f64, f64)) -> Motion {
        Motion::at(Vec3::X * x).with_velocity(Vec3::X * speed)
    }
}

/// Pushes apart pucks within a metre of each other, harder the longer they have touched. Like a real engine's
/// contacts, that count is in no puck's state.
#[derive(Default)]
struct Rail {
    contacts: BTreeMap<(EntityId, EntityId), u32>,
}

impl Physics for Rail {
    type Model = Puck;
    type Saved = BTreeMap<(EntityId, EntityId), u32>;

    fn save(&self) -> Self::Saved {
        self.contacts.clone()
    }

    fn restore(&mut self, saved: &Self::Saved) {
        self.contacts.clone_from(saved);
    }

    fn step(&mut self, pucks: &mut [(EntityId, (f64, f64))], step: &PhysicsStep<Self::Model>) {
        let seconds = step.seconds();
        let before = std::mem::take(&mut self.contacts);
        for (a, b) in (0..pucks.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let (pair, gap) = ((pucks[a].0, pucks[b].0), pucks[b].1.0 - pucks[a].1.0);
            if gap.abs() < 1.0 {
                let ticks = *self.contacts.entry(pair).or_insert(before.get(&pair).unwrap_or(&0) + 1);
                let kick = gap.signum() * f64::from(ticks.min(20)) * 5.0 * seconds;
                pucks[a].1.1 -= kick;
                pucks[b].1.1 += kick;
            }
        }
        pucks.iter_mut().for_each(|(_, (x, speed))| *x += *speed * seconds);
    }
}

#[test]
fn a_whole_physics_world_is_predicted_restored_and_replayed_as_a_group() {
    let kind = |name| Kind::new(name).with_physics(Puck, Rail::default);
    let lab = lab_of([kind("player"), kind("ball").simulated_by_viewers().with_view(View::Simulated)]);
    let mut game = Game::start(lab, Link::from_rtt_ms(150.0), |lab, player| {
        lab.client_mut(player).spawn_predicted("player", Motion::at(Vec3::ZERO), &[]).unwrap()
    });
    let Game { player, entity, .. } = game;
    let ball = game.lab.server_mut().spawn("ball", Motion::at(Vec3::X * 4.0), &[]).unwrap();
    let push = |game: &mut Game, seconds, force| {
        game.run(seconds, |lab, _| lab.client_mut(player).set_input::<Puck>(entity, force).unwrap());
    };
    push(&mut game, 8.0, 6);
    assert!(game.lab.server().state::<Puck>(ball).unwrap().0 > 15.0, "the player dribbles the ball");
    assert_eq!(game.stats().corrections, 0);

    // Each tiny nudge has the group replayed from a tick at which the pucks may be touching.
    for _ in 0..10 {
        game.lab.server_mut().edit::<Puck>(entity, |(x, _), _| *x += 1e-9).unwrap();
        push(&mut game, 0.43, 6);
    }
    assert_eq!(game.stats().corrections, 10);
    game.lab.server_mut().edit::<Puck>(ball, |(_, speed), _| *speed = -8.0).unwrap();
    push(&mut game, 3.0, 0);
    assert!(game.stats().corrections <= 11, "{:?}", game.stats());
}
