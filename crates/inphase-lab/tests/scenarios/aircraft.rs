//! The ready-made aircraft in a session.

use inphase::model::Sandbox;
use inphase::{Body, Client, Kind, Quat, Schema, View};
use inphase_lab::experiments::Tow;
use inphase_lab::{Lab, Link, sync_check};
use inphase_movement::{Aircraft, AircraftCue, AircraftInput, Geometry, Level};

use crate::scene::link;

#[test]
fn one_aircraft_flies_the_same_path_owned_or_predicted() {
    let start = Aircraft::default().in_flight([0.0, 500.0, 0.0], 0.0, 50.0, 0.0);
    let input = AircraftInput::default().with_stick(0.1, 0.05, 0.0).with_throttle(0.9).with_flaps(0.4);
    let mut offline = Sandbox::new(Aircraft::default(), start, 60.0);
    let path = Vec::from_iter((0..660).map(|_| {
        offline.step(&input, &Level::default());
        offline.state().body
    }));
    let rpm = offline.model().gauges(offline.state(), offline.aux()).rpm;

    for spawn in [Client::spawn, Client::spawn_predicted] {
        let kind = Kind::new("plane").with_model(Aircraft::default()).ownable().with_view(View::Present);
        let mut lab = Lab::new(Schema::new("flying").with_kind(kind), 1).unwrap();
        let (pilot, viewer) = (lab.connect(link(150.0)).unwrap(), lab.connect(link(150.0)).unwrap());
        lab.server_mut().set_world(Level::default());
        lab.client_mut(pilot).set_world(Level::default());
        lab.idle(3.0);
        let plane = spawn(lab.client_mut(pilot), "plane", start, &[]).unwrap();
        lab.client_mut(pilot).set_input::<Aircraft>(plane, input).unwrap();
        lab.idle(10.0);

        let position = lab.client(pilot).state::<Aircraft>(plane).unwrap().body.position;
        // An owner's model starts at the next tick, so the two are a fraction of a tick apart along the path.
        let distance_m = |to: &&Body| to.position.distance(position);
        let nearest = path.iter().min_by(|a, b| distance_m(a).total_cmp(&distance_m(b))).unwrap();
        let off_path_m = (nearest.position - position).cross(nearest.velocity.normalize_or_zero()).length();
        assert!(off_path_m < 0.03 && position.distance(start.position) > 400.0, "{off_path_m} m");
        assert_eq!(lab.client(pilot).prediction_stats().corrections, 0);

        let shown = lab.shown(viewer, plane).unwrap();
        let flown = lab.client(pilot).entity(plane).unwrap().estimate(shown.time);
        assert!(shown.position.distance(flown.position) < 0.05);
        let seen = lab.client(viewer).entity(plane).unwrap();
        assert!((seen.signal("flaps").unwrap() - 0.4).abs() < 0.01);
        assert!((seen.signal("rpm").unwrap() / rpm - 1.0).abs() < 0.02);
    }
}

#[test]
fn the_aircraft_passes_the_sync_check_from_take_off_to_a_crash() {
    let mut ground = Geometry::new();
    ground.add_box([0.0, -0.5, 0.0], Quat::IDENTITY, [1e4, 1.0, 1e4]).unwrap();
    let (level, aircraft) = (Level::new(ground), Aircraft::default());
    let sandbox = Sandbox::new(aircraft.clone(), aircraft.parked([0.0; 3], 0.0), 60.0);
    let legs = [(16, 0.0, 0.0), (8, 0.4, 0.0), (10, -0.5, 0.3)];
    let inputs = legs.into_iter().flat_map(|(seconds, pitch, roll)| {
        vec![AircraftInput::default().with_throttle(1.0).with_stick(pitch, roll, 0.0); seconds * 60]
    });
    let mut flown = sandbox.clone();
    let cues = Vec::from_iter(inputs.clone().flat_map(|input| flown.step(&input, &level)));
    assert!(cues.contains(&AircraftCue::LiftedOff), "{cues:?}");
    assert!(cues.iter().any(|cue| matches!(cue, AircraftCue::Crashed { .. })), "{cues:?}");
    assert_eq!(sync_check(sandbox, inputs, &level), Ok(()));
}

#[test]
fn a_tow_between_two_owners_strains_the_rope_little_more_than_with_no_network() {
    let link = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0);
    let score = Tow::new([link.clone(), link], 1).run(View::Present, |_| {}).unwrap();
    assert!((0.9..1.25).contains(&score.peak_tension_ratio), "{score:?}");
}
