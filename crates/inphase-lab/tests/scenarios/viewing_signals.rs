//! Signals keep moving while the pose is predicted.

use inphase::{Signal, View};
use inphase_lab::Link;

use crate::scene::{Scene, kind, largest, straight};

/// What the viewer reads in each frame of ten seconds, while the owner sets `value` of the time.
fn watch(view: View, link: Link, signal: Signal, speed_mps: f64, value: impl Fn(f64) -> f64) -> Vec<f64> {
    let (name, path) = (signal.name().to_owned(), straight(speed_mps));
    let mut scene = Scene::new(kind(view).with_signal(signal), link, path);
    let Scene { owner, viewer, entity, .. } = scene;
    let mut values = Vec::new();
    scene.lab.run_until(13.0, |lab, peer| {
        let t_s = lab.now_s();
        if peer == owner {
            lab.client_mut(owner).set_signal(entity, &name, value(t_s)).unwrap();
            lab.client_mut(owner).publish(entity, path(t_s)).unwrap();
        } else if peer == viewer && t_s > 3.0 {
            values.extend(lab.client(viewer).entity(entity).unwrap().signal(&name));
        }
    });
    values
}

fn rough() -> Link {
    Link::from_rtt_ms(120.0).with_jitter_ms(20.0).with_loss_percent(5.0)
}

#[test]
fn a_propeller_turns_evenly_in_every_view_through_loss() {
    for view in [View::Present, View::Buffered, View::Auto] {
        for (step_deg, speed_mps) in [(30.0, 60.0), (-50.0, 0.0), (5.0, 60.0)] {
            let angles =
                watch(view, rough(), Signal::angle_deg("propeller"), speed_mps, |t_s| t_s * 60.0 * step_deg);
            let error_deg = |two: &[f64]| (two[1] - two[0] - step_deg + 180.0).rem_euclid(360.0) - 180.0;
            let worst_deg = largest(angles.windows(2).map(error_deg));
            assert!(worst_deg < 0.3 * f64::abs(step_deg), "{view:?} at {step_deg}: {worst_deg} degrees");
        }
    }
}

#[test]
fn a_signal_that_jumps_is_not_carried_past_its_new_value() {
    let values = watch(View::Present, rough(), Signal::float("ammunition"), 60.0, |t_s| -t_s.floor());
    assert!(values.windows(2).all(|two| two[1] <= two[0]));
    assert_eq!(values[values.len() - 1], -12.0);
}

#[test]
fn a_signal_that_stops_moving_settles_on_its_last_value_though_the_entity_is_parked() {
    let ramp = |t_s: f64| t_s.clamp(4.0, 6.0);
    let values = watch(View::Present, Link::from_rtt_ms(100.0), Signal::float("flaps"), 0.0, ramp);
    assert!(values[70..170].windows(2).skip(20).all(|two| two[1] > two[0]));
    assert!(largest(values.iter().copied()) < 6.2);
    assert!(values[210..].iter().all(|value| *value == 6.0));
}
