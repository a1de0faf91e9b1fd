//! The lab itself does what it says, and so do its ready-made runs.

use inphase::{ClientEvent, Schema, ServerEvent, View};
use inphase_lab::{Conditions, Formation, Frames, Link, MotionTrace, Peer, PeerId, Reference, Replay};

use crate::scene::{Scene, circle, kind, lab, link};

#[test]
fn messages_arrive_once_and_in_order_through_loss_and_an_outage() {
    let mut lab = lab(kind(View::Buffered));
    let sender = lab.connect(link(100.0).with_loss_percent(30.0).with_duplicate_percent(30.0)).unwrap();
    lab.run_until_joined().unwrap();
    for index in 0..50 {
        lab.link_mut(sender).up.blocked = (10..30).contains(&index);
        lab.client_mut(sender).send_message(&[index]).unwrap();
        lab.idle(0.05);
    }
    lab.idle(10.0);
    let messages = std::iter::from_fn(|| lab.server_mut().poll_event()).filter_map(|event| match event {
        ServerEvent::Message { bytes, .. } => Some(bytes[0]),
        _ => None,
    });
    assert!(messages.eq(0..50));
}

#[test]
fn a_broken_connection_is_reported_to_both_ends() {
    let mut scene = Scene::new(kind(View::Buffered), link(100.0), circle);
    scene.fly(1.0, circle);
    scene.lab.disconnect(scene.owner, "cable pulled");
    scene.lab.idle(1.0);
    assert!(!scene.lab.client(scene.owner).is_joined());
    assert!(
        std::iter::from_fn(|| scene.lab.server_mut().poll_event())
            .any(|e| matches!(e, ServerEvent::Left { .. }))
    );
}

#[test]
fn joining_over_a_dead_link_is_an_error() {
    let mut lab = lab(kind(View::Buffered));
    lab.connect(Link::default().with_loss_percent(100.0)).unwrap();
    assert!(lab.run_until_joined().is_err());
}

#[test]
fn a_client_that_is_turned_away_is_reported_with_the_reason() {
    let mut lab = lab(kind(View::Buffered));
    let schema = Schema::new("another-game").with_kind(kind(View::Buffered));
    let peer = lab.connect(Peer::on(link(100.0)).with_schema(schema)).unwrap();
    let message = lab.run_until_joined().unwrap_err().to_string();
    let Some(ClientEvent::Disconnected { reason, .. }) = lab.client_mut(peer).poll_event() else {
        panic!("the client was not told");
    };
    assert_eq!(message, format!("client 1 could not join: {reason}"));
}

#[test]
fn an_impossible_link_or_frame_rate_is_refused_by_name() {
    let with_frames = |frames| Peer::on(Link::default()).with_frames(frames);
    for (peer, name) in [
        (Link::from_rtt_ms(f64::NAN).into(), "delay_ms"),
        (Link::from_rtt_ms(-1.0).into(), "delay_ms"),
        (Link::default().with_jitter_ms(f64::INFINITY).into(), "jitter_ms"),
        (Link::default().with_loss_percent(-1.0).into(), "loss_percent"),
        (Link::default().with_duplicate_percent(101.0).into(), "duplicate_percent"),
        (Link::default().with_bottleneck(0.0, 100.0).into(), "bottleneck_kbit_per_s"),
        (with_frames(Frames::PerSecond(0.0)), "PerSecond(0.0)"),
        (with_frames(Frames::UnevenMs(f64::NAN, 10.0)), "UnevenMs(NaN"),
    ] {
        let mut lab = lab(kind(View::Buffered));
        let message = lab.connect(peer).unwrap_err().to_string();
        assert!(message.contains(name) && lab.peers().count() == 0, "{message}");
    }
}

#[test]
#[should_panic(expected = "down.loss_percent must be from 0 to 100, not NaN")]
fn a_link_that_is_made_impossible_stops_the_run() {
    let mut lab = lab(kind(View::Buffered));
    let peer = lab.connect(link(100.0)).unwrap();
    lab.link_mut(peer).down.loss_percent = f64::NAN;
    lab.idle(1.0);
}

#[test]
#[should_panic(expected = "a finite rate above zero")]
fn a_frame_rate_that_is_made_impossible_stops_the_run() {
    lab(kind(View::Buffered)).set_frames(PeerId::SERVER, Frames::PerSecond(-60.0));
}

fn intercontinental() -> Conditions {
    let link = Link::from_rtt_ms(300.0).with_jitter_ms(20.0).with_loss_percent(2.0);
    let mut conditions = Conditions::default();
    conditions.links = [link.clone().with_asymmetry_ms(20.0), link];
    conditions
}

#[test]
fn a_seed_decides_a_whole_replay() {
    let motion = MotionTrace::built_in_flight(5.0);
    let shown = |seed| {
        let mut conditions = intercontinental();
        conditions.seed = seed;
        Replay::new(&motion, &conditions).run(View::Buffered, |_| {}).unwrap().shown
    };
    assert!(shown(1) == shown(1) && shown(1) != shown(2));
}

#[test]
fn the_present_view_beats_dead_reckoning_and_does_not_surge() {
    let (motion, mut conditions) = (MotionTrace::built_in_flight(60.0), intercontinental());
    let drifting = Replay::new(&motion, &conditions).run(View::Present, |_| {}).unwrap().score.unwrap();
    assert!(drifting.surge_p95_cm_per_s.unwrap() < 10.0, "{drifting:?}");

    conditions.exact_clocks = true;
    let replay = Replay::new(&motion, &conditions);
    let ours = replay.run(View::Present, |_| {}).unwrap().score.unwrap();
    let [line, dis] = [Reference::StraightLine, Reference::Dis].map(|r| replay.score_of(r).unwrap().unwrap());
    assert!(
        ours.error_p95_cm < dis.error_p95_cm && dis.error_p95_cm < line.error_p95_cm / 4.0,
        "{ours:?} {dis:?}"
    );
}

#[test]
fn two_pilots_agree_on_their_gap_although_their_clocks_disagree() {
    let (motion, conditions) = (MotionTrace::built_in_flight(40.0), intercontinental());
    let formation = Formation::new(&motion, &conditions);
    let present = formation.run(View::Present, |_| {}).unwrap();
    assert!(present.disagreement_p95_cm < 10.0 && present.gap_error_p95_cm > 100.0, "{present:?}");
    assert!(formation.run(View::Buffered, |_| {}).unwrap().disagreement_p95_cm > 10_000.0);
}

#[test]
fn a_replay_in_the_auto_view_keeps_the_viewer_alongside() {
    let (motion, conditions) = (MotionTrace::built_in_flight(40.0), intercontinental());
    let present_percent =
        |view| Replay::new(&motion, &conditions).run(view, |_| {}).unwrap().score.unwrap().present_percent;
    assert_eq!([View::Auto, View::Buffered].map(present_percent), [100.0, 0.0]);
}
