//! Exported files, read by the lab.

use inphase::{ClientId, EntityId, Motion, Vec3};
use inphase_lab::{Link, LinkTrace, MotionTrace};
use inphase_record::{Recording, Selection};

use crate::scene::{Scene, Scratch, circling};

fn motion(recording: &Recording, entity: EntityId, selection: &Selection) -> MotionTrace {
    let mut text = Vec::new();
    recording.export_motion(entity, selection, &mut text).unwrap();
    MotionTrace::read(&Scratch::holding(&text).file).unwrap()
}

fn link(recording: &Recording, client: ClientId, selection: &Selection) -> LinkTrace {
    let mut text = Vec::new();
    recording.export_link(client, selection, &mut text).unwrap();
    LinkTrace::read(&Scratch::holding(&text).file).unwrap()
}

fn selection(from_s: f64, to_s: f64, peer: Option<&str>) -> Selection {
    let mut selection = Selection::default();
    (selection.from_s, selection.to_s, selection.peer) = (Some(from_s), Some(to_s), peer.map(Into::into));
    selection
}

#[test]
fn an_exported_motion_is_the_one_that_was_flown() {
    let mut scene = Scene::new();
    let scratch = scene.record(|scene| scene.run_until(8.0));
    let recording = scratch.open();
    for (peer, rate_hz) in [(None, 30), (Some("pilot"), 60)] {
        let trace = motion(&recording, scene.plane, &selection(1.0, 5.0, peer));
        assert!(trace.rows().len().abs_diff(4 * rate_hz) <= 1, "{} rows", trace.rows().len());
        assert_eq!(trace.signal_names(), ["signal_=flap", "signal_x_m"]);
        for row in trace.rows() {
            let truth = circling(scene.true_s(&recording, 1.0 + row.t_s));
            assert!(row.motion.position.distance(truth.position) < 0.035);
            assert!(row.motion.velocity.unwrap().distance(truth.velocity.unwrap()) < 0.1);
            assert!((row.signals[0] - truth.position.x / 50.0).abs() < 0.002);
            assert_eq!(row.signals[1], 16_777_217.0);
        }
    }
}

#[test]
fn a_resting_entity_is_exported_without_gaps() {
    let mut scene = Scene::new();
    scene.flight = |_| Motion::at(Vec3::X).with_velocity(Vec3::ZERO);
    let scratch = scene.record(|scene| scene.run_until(10.0));
    let trace = motion(&scratch.open(), scene.plane, &selection(1.0, 7.0, None));
    assert!(trace.end_s() - trace.start_s() > 5.9);
    assert!(trace.rows().windows(2).all(|two| two[1].t_s - two[0].t_s < 0.06));
}

#[test]
fn an_exported_link_has_the_delays_and_losses_that_the_client_had() {
    let mut scene = Scene::new();
    let scratch = scene.record(|scene| {
        scene.cut_off_viewer(4.0, 4.5);
        scene.run_until(6.0);
        *scene.lab.link_mut(scene.viewer) = Link::from_rtt_ms(100.0).with_asymmetry_ms(80.0);
        scene.run_until(7.5);
    });
    let (recording, client) = (scratch.open(), scene.lab.client_id(scene.viewer));
    let is_near = |delay_ms: Option<f64>, expected_ms: f64| (delay_ms.unwrap() - expected_ms).abs() < 3.0;
    let (up_ms, down_ms) =
        (scene.lab.link_mut(scene.viewer).up.delay_ms, scene.lab.link_mut(scene.viewer).down.delay_ms);

    let trace = link(&recording, client, &Selection::default());
    assert!(is_near(trace.up_ms(1.0), 50.0) && is_near(trace.down_ms(1.0), 50.0));
    assert_eq!([1.9, 2.1, 2.4, 2.6].map(|t_s| trace.down_ms(t_s).is_some()), [true, false, false, true]);
    assert!(is_near(trace.up_ms(2.25), 50.0));
    assert!(is_near(trace.up_ms(4.5), up_ms) && is_near(trace.down_ms(4.5), down_ms));

    let trace = link(&recording, client, &selection(0.0, 9.0, Some("server")));
    assert_eq!(trace.down_ms(2.25), None);
    assert!(is_near(trace.up_ms(4.5), (up_ms + down_ms) / 2.0));
}

#[test]
fn asking_for_what_was_not_recorded_lists_what_was() {
    let mut scene = Scene::new();
    let scratch = scene.record(|scene| scene.run_until(3.0));
    let (recording, all, mut out) = (scratch.open(), Selection::default(), Vec::new());
    for (result, cause) in [
        (
            recording.export_motion(EntityId::from_bits(9), &all, &mut out),
            format!("{} (\"puck\")", scene.puck),
        ),
        (recording.export_link(ClientId::from_bits(9), &all, &mut out), "no client 9; it has 1, 2".into()),
        (recording.export_motion(scene.plane, &selection(0.0, 1.0, Some("x")), &mut out), "\"pilot\"".into()),
        (recording.export_motion(scene.plane, &selection(5.0, 6.0, None), &mut out), "of 1.0 s".into()),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(&cause), "{message}");
    }
    assert!(out.is_empty());
}
