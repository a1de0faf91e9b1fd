//! Characters that bump into each other, with the default view.

use inphase::{Authority, EntityId, Kind, Motion, Quat, Schema, Vec3};
use inphase_lab::{Lab, Link, PeerId};
use inphase_movement::*;

use crate::scene::largest;

/// Between the centres of two default characters that touch.
const TOUCHING_M: f64 = 0.7;

fn solid() -> CharacterSettings {
    let mut settings = CharacterSettings::default();
    settings.solid = true;
    settings
}

fn block(centre: [f64; 3], size: [f64; 3]) -> Geometry {
    let mut geometry = Geometry::new();
    geometry.add_box(centre, Quat::IDENTITY, size).unwrap();
    geometry
}

fn floor() -> Geometry {
    block([0.0, -0.5, 0.0], [200.0, 1.0, 200.0])
}

fn east(stick: f64) -> CharacterInput {
    CharacterInput::default().with_stick(stick, 0.0)
}

struct Pair {
    lab: Lab,
    players: [PeerId; 2],
    walkers: [EntityId; 2],
}

impl Pair {
    fn solid(link: Link, seed: u64, places: [[f64; 3]; 2]) -> Self {
        let kind = Kind::new("walker").with_model(Character::new(solid()).unwrap());
        Self::new(Schema::new("solid").with_kind(kind), ["walker"; 2], link, seed, places)
    }

    fn new(schema: Schema, kinds: [&str; 2], link: Link, seed: u64, places: [[f64; 3]; 2]) -> Self {
        let mut lab = Lab::new(schema, seed).unwrap();
        let players = [(); 2].map(|()| lab.connect(link.clone()).unwrap());
        lab.run_until_joined().unwrap();
        let walkers = [0, 1].map(|index| {
            let walker = lab.server_mut().spawn(kinds[index], Motion::at(places[index]), &[]).unwrap();
            let authority = Authority::Predicted(lab.client_id(players[index]));
            lab.server_mut().set_authority(walker, authority).unwrap();
            walker
        });
        let mut pair = Self { lab, players, walkers };
        pair.set_level(&Level::new(floor()));
        pair.lab.idle(5.0);
        pair
    }

    fn set_level(&mut self, level: &Level) {
        self.players.iter().for_each(|&player| self.lab.client_mut(player).set_world(level.clone()));
        self.lab.server_mut().set_world(level.clone());
    }

    /// Holds the inputs for four seconds, and returns where the first player saw itself.
    fn play(&mut self, inputs: [CharacterInput; 2]) -> Vec<Vec3> {
        let Self { players, walkers, .. } = *self;
        for index in 0..2 {
            self.lab
                .client_mut(players[index])
                .set_input::<Character>(walkers[index], inputs[index])
                .unwrap();
        }
        let mut path = Vec::new();
        self.lab.run_for(4.0, |lab, peer| {
            if peer == players[0] {
                path.push(lab.shown(peer, walkers[0]).unwrap().position);
            }
        });
        path
    }

    fn places(&self) -> [Vec3; 2] {
        self.walkers.map(|walker| self.lab.server().state::<Character>(walker).unwrap().position)
    }

    /// The first walks east until it meets the second.
    #[track_caller]
    fn assert_clean_stop(&mut self, inputs: [CharacterInput; 2], thrown_limit_m: f64) {
        let path = self.play(inputs);
        let [west, east] = self.places();
        let thrown_m = largest(path.iter().map(|point| (point.x - west.x).max(0.0)));
        let shake_m = largest(path[path.len() - 60..].iter().map(|point| point.distance(west)));
        assert!((east.x - west.x - TOUCHING_M).abs() < 0.05, "{west:?} and {east:?}");
        assert!(thrown_m < thrown_limit_m && shake_m < 0.001, "thrown {thrown_m} m, shaken {shake_m} m");
    }
}

const APART: [[f64; 3]; 2] = [[-4.0, 0.0, 0.0], [4.0, 0.0, 0.0]];

#[test]
fn players_who_push_against_each_other_neither_shake_nor_are_thrown_back() {
    let rough = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0);
    for (link, seed) in [Link::from_rtt_ms(100.0), rough, Link::from_rtt_ms(300.0)].into_iter().zip(1..) {
        for (other_stick, sprints) in [(0.0, false), (-1.0, false), (-1.0, true), (-0.4, true)] {
            let inputs = [1.0, other_stick].map(|stick| east(stick).with_buttons(Buttons::SPRINT, sprints));
            Pair::solid(link.clone(), seed, APART).assert_clean_stop(inputs, 0.1);
        }
    }
}

#[test]
fn a_player_who_is_run_into_stays_where_it_stands() {
    let mut pair = Pair::solid(Link::from_rtt_ms(200.0), 1, APART);
    let path = pair.play([east(0.0), east(-1.0).with_buttons(Buttons::SPRINT, true)]);
    assert!(largest(path.iter().map(|point| point.distance(APART[0].into()))) < 0.001);
    assert!((pair.places()[1].x - APART[0][0] - TOUCHING_M).abs() < 0.02);
}

#[test]
fn players_who_meet_off_centre_slide_past_each_other() {
    let mut pair = Pair::solid(Link::from_rtt_ms(100.0), 1, [APART[0], [4.0, 0.0, 0.3]]);
    let path = pair.play([east(1.0), east(-1.0)]);
    let [one, other] = pair.places();
    assert!(one.x > 10.0 && other.x < -10.0 && other.z - one.z > TOUCHING_M - 0.05, "{one:?} and {other:?}");
    assert!(largest(path.windows(2).map(|two| (two[0].x - two[1].x).max(0.0))) < 0.02);
}

#[test]
fn a_player_in_a_corridor_cannot_be_squeezed_past() {
    let mut pair = Pair::solid(Link::from_rtt_ms(100.0), 1, [APART[0], [4.0, 0.0, 0.1]]);
    let mut corridor = floor();
    for z_m in [-1.0, 1.0] {
        corridor.add_box([0.0, 1.0, z_m], Quat::IDENTITY, [40.0, 2.0, 1.0]).unwrap();
    }
    pair.set_level(&Level::new(corridor));
    pair.play([east(1.0), east(-1.0)]);
    let [west, east] = pair.places();
    assert!(east.x - west.x > 0.55, "{west:?} and {east:?}");
}

#[test]
fn players_that_are_spawned_in_one_spot_part_and_come_to_rest() {
    let mut pair = Pair::solid(Link::from_rtt_ms(100.0), 1, [[0.0; 3]; 2]);
    let [one, other] = pair.places();
    assert!((0.5..1.0).contains(&one.distance(other)), "{one:?} and {other:?}");
    pair.play([east(0.0); 2]);
    assert_eq!(pair.places(), [one, other]);
}

#[test]
fn a_character_is_blocked_by_another_kind_at_that_kinds_size() {
    let mut wide = CharacterSettings::default();
    wide.radius_m = 0.5;
    let walker = Kind::new("walker").with_model(Character::default().blocked_by("ogre", &wide).unwrap());
    let ogre = Kind::new("ogre").with_model(Character::new(wide).unwrap());
    let schema = Schema::new("solid").with_kind(walker).with_kind(ogre);
    let mut pair = Pair::new(schema, ["walker", "ogre"], Link::from_rtt_ms(100.0), 1, APART);
    pair.play([east(1.0), east(0.0)]);
    let [walker, ogre] = pair.places();
    assert!((ogre.x - walker.x - 0.85).abs() < 0.02, "{walker:?} and {ogre:?}");
}

#[test]
fn characters_that_are_bases_are_solid_to_each_other_but_not_to_themselves() {
    let schema = Schema::new("solid").with_kind(Kind::new("walker").with_model(Character::default()));
    let mut pair = Pair::new(schema, ["walker"; 2], Link::from_rtt_ms(100.0), 1, APART);
    let mut level = Level::new(floor());
    pair.walkers.iter().for_each(|&walker| level.set_base(walker, block([0.0, 0.9, 0.0], [0.7, 1.8, 0.7])));
    pair.set_level(&level);
    assert!(largest(pair.play([east(0.0); 2]).iter().map(|point| point.distance(APART[0].into()))) < 0.001);
    pair.assert_clean_stop([east(1.0), east(-1.0)], 0.1);
}

#[test]
fn peers_that_differ_in_what_is_solid_have_different_versions() {
    use inphase::model::Model;
    let blocked = Character::default().blocked_by("ogre", &solid()).unwrap();
    let [plain, solid, blocked] = [Character::default(), Character::new(solid()).unwrap(), blocked]
        .map(|character| character.version());
    assert!(plain != solid && plain != blocked && solid != blocked);
}
