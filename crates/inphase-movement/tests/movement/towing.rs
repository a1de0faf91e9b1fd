//! The rope, alone and between two aircraft.

use inphase::{Body, EntityId, Vec3};
use inphase_movement::*;
use proptest::prelude::*;

use crate::support::*;

const TUG: EntityId = EntityId::from_bits(1);
const GLIDER: EntityId = EntityId::from_bits(2);

/// Climbs from 500 m to 600 m, and returns the tug and the glider.
fn tow(weak_link_n: f64) -> [Rig<Aircraft>; 2] {
    let [tail, nose] = [Aircraft::default(), Aircraft::glider()].map(|aircraft| aircraft.settings().tow_hook);
    let ends = [
        (Aircraft::default(), 0.0, 35.0, Tether::new(Rope::AEROTOW, tail, GLIDER, nose)),
        (
            Aircraft::glider(),
            67.0,
            25.0,
            Tether::new(Rope::AEROTOW, nose, TUG, tail).breaking_at(weak_link_n),
        ),
    ];
    let [mut tug, mut glider] = ends.map(|(aircraft, behind_m, speed_mps, tether)| {
        let motion = aircraft.in_flight([0.0, 500.0, behind_m], 0.0, 35.0, 0.0);
        let mut rig = Rig::new(aircraft, motion, Geometry::new());
        rig.sandbox.edit(|_, aux| aux.tether = Some(tether));
        rig.engage(Some(Autopilot::new(speed_mps, 600.0, 0.0)));
        rig
    });
    for _ in 0..ticks(60.0) {
        tug.sandbox.set_body(GLIDER, "glider", glider.state().body);
        glider.sandbox.set_body(TUG, "tug", tug.state().body);
        glider.engage(Some(Autopilot::new(25.0, tug.position().y, 0.0)));
        tug.tick(AircraftInput::default().with_gear_up(true));
        glider.tick(AircraftInput::default().with_gear_up(true));
        if glider.sandbox.aux().tether.is_none() {
            break;
        }
    }
    [tug, glider]
}

#[test]
fn a_tug_lifts_a_glider_and_then_pulls_with_just_its_drag() {
    let [tug, glider] = tow(5000.0);
    assert_near(glider.position().y, 600.0, 2.0);
    assert_near(glider.state().rope_pull_n().length(), 115.0, 15.0);
    assert!((tug.state().rope_pull_n() + glider.state().rope_pull_n()).length() < 1.0);
}

#[test]
fn a_weak_link_breaks_once() {
    let [_, glider] = tow(200.0);
    assert_eq!(glider.cues, [AircraftCue::RopeBroke]);
    assert_eq!((glider.sandbox.aux().tether, glider.state().rope_pull_n()), (None, Vec3::ZERO));
}

fn any_end() -> impl Strategy<Value = Body> {
    (prop::array::uniform3(-40.0..40.0), prop::array::uniform3(-50.0..50.0)).prop_map(
        |(position, velocity)| Body {
            position: position.into(),
            velocity: velocity.into(),
            ..Body::default()
        },
    )
}

proptest! {
    #[test]
    fn a_rope_pulls_both_ends_equally_and_only_when_taut(near in any_end(), far in any_end()) {
        let (pull, span) = (Rope::AEROTOW.pull(near, far), far.position - near.position);
        prop_assert!((pull + Rope::AEROTOW.pull(far, near)).length() < 1e-9);
        prop_assert!(pull.dot(span) >= 0.0);
        prop_assert!(span.length() > 60.0 || pull == Vec3::ZERO);
    }
}
