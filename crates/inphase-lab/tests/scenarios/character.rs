//! The ready-made character in a session: predicted by its player, and watched by another.

use inphase::model::{ModelEvent, Sandbox, Tick};
use inphase::{Authority, Body, ClientEvent, EntityId, Kind, Motion, Quat, Schema, Vec3, View};
use inphase_lab::experiments::{Course, ErraticPlayer};
use inphase_lab::{Frames, Lab, Link, PeerId, sync_check};
use inphase_movement::*;

use crate::scene::{largest, link};

const ROLL: ClipId = ClipId(0);
const ROLL_TICKS: i64 = 36;
const ROLL_S: f64 = ROLL_TICKS as f64 / 60.0;

/// It gathers speed, so that its last tick moves furthest.
fn rolled_m(time_s: f64) -> f64 {
    3.0 * (time_s / ROLL_S).powi(2)
}

fn character() -> Character {
    let mut character = Character::default();
    let path = (0..=ROLL_TICKS).map(|tick| FORWARD * rolled_m(tick as f64 / 60.0));
    character.add_clip(Clip::new(ROLL_S, path)).unwrap();
    character
}

/// A square with its top at its origin.
fn slab(width_m: f64) -> Geometry {
    let mut geometry = Geometry::new();
    geometry.add_box([0.0, -0.5, 0.0], Quat::IDENTITY, [width_m, 1.0, width_m]).unwrap();
    geometry
}

struct Game {
    lab: Lab,
    player: PeerId,
    viewer: PeerId,
    walker: EntityId,
}

impl Game {
    fn new(link: Link, view: View) -> Self {
        Self::with_level(link, view, None)
    }

    /// The server has `level` before anyone joins.
    fn with_level(link: Link, view: View, level: Option<Level>) -> Self {
        let walker = Kind::new("walker").with_model(character()).with_view(view);
        let schema = Schema::new("walking").with_kind(Kind::new("deck").with_view(view)).with_kind(walker);
        let mut lab = Lab::new(schema, 1).unwrap();
        lab.set_frames(PeerId::SERVER, Frames::PerSecond(120.0));
        level.into_iter().for_each(|level| lab.server_mut().set_world(level));
        let (player, viewer) = (lab.connect(link.clone()).unwrap(), lab.connect(link).unwrap());
        lab.run_until_joined().unwrap();
        let (walker, controller) =
            (lab.server_mut().spawn("walker", Motion::at([0.0; 3]), &[]).unwrap(), lab.client_id(player));
        lab.server_mut().set_authority(walker, Authority::Predicted(controller)).unwrap();
        Self { lab, player, viewer, walker }
    }

    fn on_a_floor(link: Link) -> Self {
        let level = Level::new(slab(100.0));
        let mut game = Self::with_level(link, View::Buffered, Some(level.clone()));
        game.set_level(level);
        game.lab.idle(3.0);
        game.events(game.player);
        game
    }

    fn set_level(&mut self, level: Level) {
        self.lab.peers().for_each(|peer| self.lab.client_mut(peer).set_world(level.clone()));
        self.lab.server_mut().set_world(level);
    }

    fn press(&mut self, input: CharacterInput) {
        self.lab.client_mut(self.player).set_input::<Character>(self.walker, input).unwrap();
    }

    fn truth(&mut self) -> CharacterState {
        self.lab.server().state::<Character>(self.walker).unwrap().clone()
    }

    fn events(&mut self, peer: PeerId) -> Vec<ModelEvent> {
        let events = std::iter::from_fn(|| self.lab.client_mut(peer).poll_event());
        events
            .filter_map(|event| if let ClientEvent::Model(event) = event { Some(event) } else { None })
            .collect()
    }
}

/// Two decks, edge to edge, in a turn at 100 m/s. One has an owner, and the server moves the other.
struct Convoy {
    game: Game,
    captain: PeerId,
    decks: [EntityId; 2],
}

impl Convoy {
    fn deck_at(index: usize, t_s: f64) -> Motion {
        let spin = Vec3::Y * 0.1;
        let centre = Body { rotation: Quat::from_scaled_axis(spin * t_s), spin, ..Body::default() };
        centre.at_offset(Vec3::X * (1000.0 + 10.0 * index as f64)).into()
    }

    fn new(view: View) -> Self {
        let mut game = Game::new(link(150.0).with_loss_percent(5.0), view);
        game.set_level(Level::new(slab(100.0)));
        let captain = game.lab.connect(link(150.0)).unwrap();
        game.lab.run_until_joined().unwrap();
        let lab = &mut game.lab;
        let (client_s, server_s) = (lab.client(captain).now(), lab.server().now());
        let [owned, served] =
            [(0, client_s), (1, server_s)].map(|(n, time)| Self::deck_at(n, lab.true_s(time)));
        let decks = [
            lab.client_mut(captain).spawn("deck", owned, &[]).unwrap(),
            lab.server_mut().spawn("deck", served, &[]).unwrap(),
        ];
        let mut level = Level::new(slab(100.0));
        decks.iter().for_each(|&deck| level.set_base(deck, slab(10.0)));
        game.set_level(level);

        let mut convoy = Self { game, captain, decks };
        convoy.sail(1.0);
        let aboard = |state: &mut CharacterState, _: &mut _| state.place([2.0, 0.0, 0.0], Some(decks[0]));
        convoy.game.lab.server_mut().edit::<Character>(convoy.game.walker, aboard).unwrap();
        convoy.sail(3.0);
        convoy
    }

    /// Returns where each client showed the walker in each frame, relative to the first deck as it showed that.
    fn sail(&mut self, seconds: f64) -> Vec<Vec<Vec3>> {
        let (captain, decks, walker) = (self.captain, self.decks, self.game.walker);
        let mut paths = std::collections::BTreeMap::<_, Vec<_>>::new();
        self.game.lab.run_for(seconds, |lab, peer| {
            if peer == PeerId::SERVER {
                let motion = Self::deck_at(1, lab.now_s());
                return lab.server_mut().publish(decks[1], motion).unwrap();
            }
            if peer == captain {
                let now = lab.client(peer).now();
                let motion = Self::deck_at(0, lab.true_s(now));
                lab.client_mut(peer).publish(decks[0], motion).unwrap();
            }
            let seen = lab.shown(peer, walker).zip(lab.shown(peer, decks[0]));
            let aboard = seen.map(|(walker, deck)| walker.body().relative_to(deck.body()).position);
            paths.entry(peer).or_default().extend(aboard);
        });
        paths.into_values().collect()
    }
}

#[test]
fn a_predicted_character_stands_on_a_fast_turning_deck_with_no_drift_for_anyone() {
    for view in [View::Buffered, View::Present] {
        let mut convoy = Convoy::new(view);
        let (place, player) = (convoy.game.truth().position, convoy.game.player);
        let corrections = convoy.game.lab.client(player).prediction_stats().corrections;
        for path in convoy.sail(10.0) {
            let drift_m = largest(path.iter().map(|shown| shown.distance(place)));
            assert!(drift_m < 0.01, "{view:?}: {drift_m} m");
        }
        assert_eq!(convoy.game.lab.client(player).prediction_stats().corrections, corrections);
    }
}

#[test]
fn a_predicted_character_steps_between_decks_with_different_owners_on_a_continuous_path() {
    let mut convoy = Convoy::new(View::Present);
    convoy.game.press(CharacterInput::default().with_stick(0.5, 0.0));
    convoy.sail(0.8);
    assert_eq!(convoy.game.truth().base(), Some(convoy.decks[0]));
    let paths = convoy.sail(2.0);
    assert_eq!(convoy.game.truth().base(), Some(convoy.decks[1]));
    for path in paths {
        assert!(path.last().unwrap().x > 6.0);
        let jolt_m = largest(path.windows(3).map(|three| (three[0] - three[1] * 2.0 + three[2]).length()));
        assert!(jolt_m < 0.02, "{jolt_m} m");
    }
}

#[test]
fn root_motion_that_ends_in_the_corrected_tick_makes_its_last_move_once() {
    let shove = |state: &mut CharacterState, _: &mut CharacterAux| state.position.x += 0.5;
    let roll = CharacterInput::default().with_clip(ROLL);
    let (mut offline, level) =
        (Sandbox::new(character(), Motion::at([0.0; 3]), 60.0), Level::new(slab(100.0)));
    for tick in 0..180 {
        offline.step(&if tick == 60 { roll } else { CharacterInput::default() }, &level);
    }
    offline.edit(shove);
    let expected = offline.state().position;

    for ticks_after_end in -1..=1 {
        let mut game = Game::on_a_floor(link(150.0));
        game.press(roll);
        game.lab.idle(0.4);
        let (_, time_s) = game.truth().clip().unwrap();
        let last_tick = game.lab.server().tick().number() + ROLL_TICKS - (time_s * 60.0).round() as i64;
        let shoved = Tick::new(last_tick + ticks_after_end);
        game.lab.server_mut().edit_at::<Character>(game.walker, shoved, shove).unwrap();
        game.lab.idle(2.0);

        assert!(game.truth().position.distance(expected) < 1e-9);
        for peer in [game.player, game.viewer] {
            assert!(game.lab.shown(peer, game.walker).unwrap().position.distance(expected) < 0.005);
            let (mut endings, mut corrected) = (0, Vec::new());
            for event in game.events(peer) {
                match event {
                    ModelEvent::Cue(cue)
                        if cue.of_model::<Character>() == Some(CharacterCue::ClipFinished(ROLL)) =>
                    {
                        endings += 1
                    }
                    ModelEvent::Corrected { tick, .. } => corrected.push(tick),
                    ModelEvent::CueCancelled(cue) => panic!("{cue:?} was cancelled"),
                    _ => {}
                }
            }
            assert_eq!(endings, 1);
            assert_eq!(corrected, Vec::from_iter((peer == game.player).then_some(shoved)));
        }
    }
}

#[test]
fn everyone_gets_the_clip_and_its_time_in_step_with_the_pose() {
    let mut game = Game::on_a_floor(link(150.0).with_loss_percent(5.0));
    game.press(CharacterInput::default().with_clip(ROLL));
    let mut errors_m = Vec::new();
    game.lab.run_for(2.0, |lab, peer| {
        if peer != PeerId::SERVER
            && let Some(walker) = lab.client(peer).entity(game.walker)
            && let Some((ROLL, time_s)) = shown_clip(|name| walker.signal(name))
            && time_s <= ROLL_S
        {
            errors_m.push(walker.shown().position.dot(FORWARD) - rolled_m(time_s));
        }
    });
    assert!(errors_m.len() as i64 >= 2 * (ROLL_TICKS - 3), "{} frames", errors_m.len());
    // One frame out of step would be 16 cm at the end.
    assert!(largest(errors_m.iter().copied()) < 0.03, "{errors_m:.3?}");
}

#[test]
fn the_character_passes_the_sync_check_round_the_obstacle_course() {
    let (course, mut player) = (Course::default(), ErraticPlayer::new(1));
    let sandbox = Sandbox::new(course.character, course.start, 60.0);
    let mut played = sandbox.clone();
    let inputs = (0..60 * 40).map(|tick| {
        let input = player.input(f64::from(tick) / 60.0, played.state().position);
        played.step(&input, &course.level);
        input
    });
    assert_eq!(sync_check(sandbox, inputs, &course.level), Ok(()));
}
