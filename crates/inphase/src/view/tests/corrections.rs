//! How revisions of the path are shown.

use super::*;
use crate::motion::RateEstimator;

fn displaced_by(metres: f64) -> impl Fn(f64) -> Motion + Copy {
    move |seconds| Motion {
        position: straight(20.0)(seconds).position + Vec3::Y * metres,
        ..straight(20.0)(seconds)
    }
}

fn after_a_silence_and_a_move_of(metres: f64) -> Vec<Frame> {
    let mut rig = Rig::new(View::Buffered);
    rig.run(5.0, displaced_by(0.0));
    rig.loss = 1.0;
    rig.run(0.8, displaced_by(0.0));
    rig.loss = 0.0;
    rig.run(2.0, displaced_by(metres))
}

#[test]
fn a_revision_is_blended_in_without_oscillating() {
    let frames = after_a_silence_and_a_move_of(3.0);
    let steps = || frames.windows(2).map(|pair| pair[1].shown.position.y - pair[0].shown.position.y);
    assert_below!(largest(steps()), 0.8);
    assert_below!(largest(steps().map(|step| -step)), 0.01);
    assert_eq!((last(&frames).shown.position.y, last(&frames).stats.snapped), (3.0, 0));
}

#[test]
fn an_entity_that_had_only_begun_to_fade_loses_little_more_ground() {
    let mut rig = Rig::new(View::Present);
    rig.run(5.0, straight(100.0));
    rig.loss = 1.0;
    rig.run(3.0, straight(100.0));
    rig.loss = 0.0;
    let frames = rig.run(2.0, straight(100.0));
    let resumed = frames.iter().rposition(|frame| frame.stats.stale).expect("it should have begun to fade");
    let lost_m = frames[resumed].error_m(straight(100.0));
    assert_below!(worst_error_m(&frames, straight(100.0)), 1.5 * lost_m);
    assert_below!(worst_error_m(&frames[resumed + 40..], straight(100.0)), 0.05);
}

#[test]
fn a_revision_past_the_threshold_snaps() {
    assert_eq!(last(&after_a_silence_and_a_move_of(80.0)).stats.snapped, 1);
}

#[test]
fn nothing_is_shown_between_the_ends_of_a_teleport() {
    for view in [View::Buffered, View::Present] {
        for metres in [2.0, 90.0] {
            let mut track = Track::new(view);
            let mut sides = Vec::new();
            for frame in 0..240 {
                let (now_s, jumped) = (f64::from(frame) / 60.0, frame >= 120);
                if frame % 3 == 0 && frame != 120 {
                    let motion = displaced_by(if jumped { metres } else { 0.0 })(now_s - 0.1);
                    track.push_with(at(now_s - 0.1), motion, &[], jumped.into(), at(now_s)).unwrap();
                }
                sides.extend(track.sample(at(now_s)).map(|shown| shown.position.y));
            }
            sides.dedup();
            assert_eq!((sides, track.stats().snapped), (vec![0.0, metres], 0));
        }
    }
}

#[test]
fn a_change_of_frame_keeps_the_shown_pose_and_its_offset() {
    let deck = Body {
        position: Vec3::new(5.0, 6.0, 7.0),
        rotation: Quat::from_scaled_axis(Vec3::Z),
        ..Body::default()
    };
    let mut rig = Rig::new(View::Present);
    rig.run(2.0, displaced_by(0.0));
    while last(&rig.run(0.001, displaced_by(2.0))).stats.offset_m < 0.5 {}

    let mut riding = rig.track.clone();
    let mut first = RateEstimator::default().observe(at(rig.now_s), &displaced_by(2.0)(rig.now_s), 0);
    riding.reframe(&mut first, |_| Some((Body::default(), deck)), None);
    let next = at(rig.now_s + 0.016);
    let in_world = riding.sample(next).unwrap().body().carried_by(deck);
    assert_below!(in_world.position.distance(rig.track.sample(next).unwrap().position), 0.05);
}
