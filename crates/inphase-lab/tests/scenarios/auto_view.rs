//! What the default view chooses for each sort of mover, with the viewer beside it.

use inphase::{Kind, Motion, Predictability, Vec3, View, ViewSettings};
use inphase_lab::Link;

use crate::scene::{Scene, Seen, kind, largest, straight};

const GRAVITY_MPS2: f64 = 9.81;
const STEP_S: f64 = 0.001;

/// A path made by stepping a position and a velocity, from when the entity appears.
fn stepped(seconds: f64, velocity: Vec3, mut step: impl FnMut(f64, &mut Vec3, &mut Vec3)) -> Vec<Motion> {
    let (mut position, mut velocity) = (Vec3::ZERO, velocity);
    let motions = (0..(seconds / STEP_S) as u32).map(|index| {
        step(f64::from(index) * STEP_S, &mut position, &mut velocity);
        position += velocity * STEP_S;
        Motion::at(position).with_velocity(velocity)
    });
    motions.collect()
}

/// What is seen over each of three links, with times counted from the entity's spawn.
fn watch(kind: &Kind, path: &[Motion]) -> [Vec<Seen>; 3] {
    let rough = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(2.0);
    [Link::from_rtt_ms(30.0), Link::from_rtt_ms(100.0), rough].map(|link| {
        let mut scene = Scene::new(kind.clone(), link, |_| path[0]);
        let Scene { owner, viewer, entity, .. } = scene;
        let start_s = scene.lab.now_s();
        let seen = scene.play(path.len() as f64 * STEP_S - 0.1, |lab| {
            let (index, part) = ((lab.now_s() - start_s) / STEP_S, (lab.now_s() - start_s) % STEP_S);
            let mut motion = path[index as usize];
            motion.position += motion.velocity.unwrap() * part;
            lab.client_mut(owner).publish(entity, motion).unwrap();
            lab.client_mut(viewer).set_viewpoint(Some(motion.position)).unwrap();
        });
        let from_spawn =
            |seen: Seen| Seen { t_s: seen.t_s - start_s, shown_t_s: seen.shown_t_s - start_s, ..seen };
        seen.into_iter().map(from_spawn).collect()
    })
}

#[track_caller]
fn assert_present_from(from_s: f64, kind: &Kind, path: &[Motion]) {
    for seen in watch(kind, path) {
        for seen in seen.iter().filter(|seen| seen.t_s > from_s) {
            assert!(seen.stats.view == View::Present && seen.stats.delay_s.abs() < 0.001, "{seen:?}");
        }
    }
}

#[track_caller]
fn assert_buffered(kind: &Kind, path: &[Motion]) -> Vec<Seen> {
    let seen = watch(kind, path).concat();
    assert_eq!(seen.iter().find(|seen| seen.stats.view != View::Buffered).map(|seen| seen.t_s), None);
    seen
}

fn turn(velocity: &mut Vec3, sideways_mps2: f64) {
    let speed_mps = velocity.length();
    *velocity += Vec3::Y.cross(*velocity) * (sideways_mps2 * STEP_S / speed_mps);
    *velocity = velocity.normalize_or_zero() * speed_mps;
}

fn bounce(position: &mut Vec3, velocity: &mut Vec3, floor_m: f64) {
    velocity.y -= GRAVITY_MPS2 * STEP_S;
    if position.y < floor_m && velocity.y < 0.0 {
        (position.y, velocity.y) = (floor_m, -0.7 * velocity.y);
    }
}

#[test]
fn an_aircraft_is_in_the_present_within_three_seconds_and_through_a_hard_turn() {
    for (speed_mps, pull_mps2) in [(250.0, 80.0), (60.0, 40.0), (25.0, 15.0)] {
        let path = stepped(20.0, Vec3::X * speed_mps, |t_s, _, velocity| match t_s {
            6.0..9.0 => turn(velocity, pull_mps2),
            9.0..12.0 => turn(velocity, -pull_mps2),
            _ => {}
        });
        assert_present_from(3.0, &kind(View::Auto), &path);
    }
}

#[test]
fn a_car_in_a_bend_is_in_the_present_within_three_seconds_and_through_a_collision() {
    let path = stepped(20.0, Vec3::X * 30.0, |t_s, _, velocity| {
        turn(velocity, 9.0);
        match t_s {
            8.0..8.05 => *velocity *= 0.97,
            9.0..13.0 => *velocity += velocity.normalize_or_zero() * (5.0 * STEP_S),
            _ => {}
        }
    });
    assert_present_from(3.0, &kind(View::Auto), &path);
}

#[test]
fn a_car_that_keeps_crashing_leaves_the_present() {
    let path = stepped(20.0, Vec3::X * 20.0, |t_s, _, velocity| {
        velocity.x = if t_s > 6.0 && t_s % 4.0 < 2.0 { -20.0 } else { 20.0 };
    });
    for seen in watch(&kind(View::Auto), &path) {
        assert!(
            seen.iter()
                .filter(|seen| (3.0..8.0).contains(&seen.t_s))
                .all(|seen| seen.stats.view == View::Present)
        );
        assert!(seen.iter().filter(|seen| seen.t_s > 11.0).all(|seen| seen.stats.view == View::Buffered));
    }
}

#[test]
fn a_ball_is_not_shown_under_the_ground_whether_thrown_dropped_or_kicked() {
    for (velocity, height_m) in [([25.0, 15.0, 0.0], 0.0), ([0.0; 3], 40.0), ([0.0, 30.0, 0.0], 0.0)] {
        let path = stepped(20.0, velocity.into(), |t_s, position, velocity| {
            bounce(position, velocity, -height_m);
            if position.y <= -height_m + 0.01 {
                velocity.x *= 1.0 - 2.0 * STEP_S;
                velocity.x -= velocity.x.clamp(-1.0, 1.0) * 0.2;
            }
            if (12.0..12.001).contains(&t_s) {
                *velocity = Vec3::new(-20.0, 8.0, 0.0);
            }
        });
        let seen = assert_buffered(&kind(View::Auto), &path);
        let under_m = largest(seen.iter().map(|seen| (-height_m - seen.shown.position.y).max(0.0)));
        assert!(under_m < 0.1, "{under_m} m");
    }
}

#[test]
fn a_runner_who_dashes_is_not_shown_through_a_wall() {
    let path = stepped(30.0, Vec3::ZERO, |t_s, position, velocity| {
        velocity.x = match t_s % 5.0 {
            ..2.0 => 6.0,
            ..2.5 if position.x < 18.0 => 25.0,
            ..3.0 => 0.0,
            _ if position.x > 0.0 => -9.0,
            _ => 0.0,
        };
    });
    let seen = assert_buffered(&kind(View::Auto), &path);
    let through_m = largest(seen.iter().map(|seen| (seen.shown.position.x - 18.0).max(0.0)));
    assert!(through_m < 0.1, "{through_m} m");
}

#[test]
fn a_kind_can_say_how_predictable_it_is() {
    let saying = |predictability| {
        let mut settings = ViewSettings::default();
        settings.predictability = predictability;
        kind(View::Auto).with_view_settings(settings)
    };
    let steady = |speed_mps| (0..8000).map(move |step| straight(speed_mps)(f64::from(step) * STEP_S));
    let (slow, fast): (Vec<_>, Vec<_>) = (steady(1.0).collect(), steady(100.0).collect());
    assert_buffered(&kind(View::Auto), &slow);
    assert_present_from(3.0, &saying(Predictability::Predictable), &slow);
    assert_buffered(&saying(Predictability::Erratic), &fast);
}

#[test]
fn a_model_says_how_predictable_it_is() {
    use inphase_movement::{Aircraft, Character};
    let steady = |speed_mps| stepped(6.0, Vec3::X * speed_mps, |_, _, _| {});
    assert_present_from(3.0, &kind(View::Auto).with_model(Aircraft::default()).ownable(), &steady(1.0));
    assert_buffered(&kind(View::Auto).with_model(Character::default()).ownable(), &steady(100.0));
}
