//! Playback and seeking.

use std::sync::LazyLock;

use inphase::{Authority, EntityId, Kind, LocalTime, Motion, Schema, Server, ServerConfig, Signal, Vec3};
use inphase_record::{Playback, PlayedEntity, Recorder};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::scene::{FLAP, PLANE, Scene, Scratch, circling, seeded};

/// The wire's 2 mm, and 30 m/s for a clock's error of a millisecond.
const TOLERANCE_M: f64 = 0.035;

/// Half a minute of the whole scene, with the true times of its start and of one second on.
static FLIGHT: LazyLock<(Vec<u8>, EntityId, [f64; 2])> = LazyLock::new(|| {
    let mut scene = Scene::new();
    let scratch = scene.record(|scene| scene.run_until(32.0));
    (
        std::fs::read(&scratch.file).unwrap(),
        scene.plane,
        [0.0, 1.0].map(|time_s| scene.true_s(&scratch.open(), time_s)),
    )
});

fn at(playback: &mut Playback, time_s: f64, entity: EntityId) -> Option<PlayedEntity<'_>> {
    playback.seek(time_s).unwrap();
    playback.entity(entity)
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn any_run_of_seeks_shows_the_true_path(times_s in vec(0.1..29.8, 1..20)) {
        let (bytes, plane, [start_s, second_s]) = &*FLIGHT;
        let scratch = Scratch::holding(bytes);
        let mut playback = Playback::new(scratch.open());
        for time_s in times_s.into_iter().flat_map(|time_s: f64| [time_s, time_s + 0.016]) {
            let played = at(&mut playback, time_s, *plane).unwrap();
            let truth = circling(start_s + time_s * (second_s - start_s));
            prop_assert!(played.shown().position.distance(truth.position) < TOLERANCE_M, "{time_s}");
            prop_assert!(played.shown().rotation.angle_between(truth.rotation) < 0.002);
            prop_assert!((played.signal(FLAP).unwrap() - truth.position.x / 50.0).abs() < 0.002);
            prop_assert_eq!(played.signals().last(), Some(("x_m", 16_777_217.0)));
        }
    }
}

#[test]
fn an_entity_has_its_kind_payload_and_authority_until_it_is_despawned() {
    let mut scene = Scene::new();
    let scratch = scene.record(|scene| {
        scene.run_until(4.0);
        scene.lab.server_mut().set_authority(scene.plane, Authority::Server).unwrap();
        scene.run_until(6.0);
        scene.lab.server_mut().despawn(scene.plane).unwrap();
        scene.run_until(8.0);
    });
    let mut playback = Playback::new(scratch.open());
    assert!(at(&mut playback, 4.1, scene.plane).is_none());
    assert_eq!(playback.entities().map(|entity| entity.id()).collect::<Vec<_>>(), [scene.puck]);
    assert_eq!(at(&mut playback, 3.9, scene.plane).unwrap().authority(), Authority::Server);
    let plane = at(&mut playback, 1.0, scene.plane).unwrap();
    assert_eq!((plane.kind(), plane.payload()), (PLANE, &b"livery"[..]));
    assert_eq!(plane.authority(), Authority::Owner(scene.lab.client_id(scene.pilot)));
}

#[test]
fn a_clients_recording_plays_smoothly_through_what_it_lost() {
    let mut scene = Scene::new();
    let scratch = scene.record_viewer(|scene| {
        scene.cut_off_viewer(4.0, 4.6);
        scene.run_until(7.0);
    });
    let mut playback = Playback::new(scratch.open());
    for time_s in (30..270).map(|frame| f64::from(frame) / 60.0) {
        let truth = circling(scene.true_s(playback.recording(), time_s)).position;
        assert!(
            at(&mut playback, time_s, scene.plane).unwrap().shown().position.distance(truth) < TOLERANCE_M
        );
    }
}

#[test]
fn a_seek_finds_an_entity_that_has_long_been_silent() {
    let mut scene = Scene::new();
    let scratch = scene.record_viewer(|scene| {
        scene.flight = |_| Motion::at(Vec3::X * 5.0).with_velocity(Vec3::ZERO);
        scene.cut_off_viewer(4.0, 24.0);
    });
    let mut playback = Playback::new(scratch.open());
    assert!(at(&mut playback, 20.0, scene.plane).unwrap().shown().position.distance(Vec3::X * 5.0) < 0.01);
}

#[test]
fn a_seek_past_either_end_stops_there() {
    let scratch = Scratch::holding(&FLIGHT.0);
    let mut playback = Playback::new(scratch.open());
    let duration_s = playback.recording().duration_s();
    for (asked_s, reached_s) in [(f64::INFINITY, duration_s), (-1.0, 0.0), (f64::NAN, 0.0)] {
        playback.seek(asked_s).unwrap();
        assert_eq!(playback.time_s(), reached_s);
    }
}

#[test]
fn a_timer_runs_on_until_it_is_set_back_and_never_runs_backwards() {
    let kind = Kind::new(PLANE).with_signal(Signal::timer("clip_time_s"));
    let mut server = Server::new(Schema::new("game").with_kind(kind), ServerConfig::default()).unwrap();
    let scratch = Scratch::new();
    Recorder::create(&scratch.file).unwrap().waiting_for_disk().record_server(&mut server);
    server.update(LocalTime::ZERO);
    let plane = server.spawn(PLANE, circling(0.0), &[]).unwrap();
    for t_s in (1..=30).map(|tick| f64::from(tick) / 10.0) {
        server.update(LocalTime::from_secs_f64(t_s));
        server.set_signal(plane, "clip_time_s", t_s % 2.0).unwrap();
        server.publish(plane, circling(t_s)).unwrap();
    }
    drop(server);

    let mut playback = Playback::new(scratch.open());
    for time_s in [1.85, 1.95, 2.05] {
        let shown_s = at(&mut playback, time_s, plane).unwrap().signal("clip_time_s").unwrap();
        assert!((shown_s - time_s % 2.0).abs() < 1e-3, "{shown_s} at {time_s}");
    }
}
