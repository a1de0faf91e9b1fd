//! What the shooter saw is what counts, as far as its link and the level allow.

use std::time::Duration;

use inphase::model::{Extended, ModelEvent, ModelFault, Sandbox, Stepping};
use inphase::{Authority, Body, ClientEvent, EntityId, Kind, Motion, ServerConfig, Vec3, View};
use inphase_lab::experiments::Combat;
use inphase_lab::{Link, sync_check};
use inphase_movement::{Car, CarInput, Character, CharacterInput, SeatId};

use crate::firing_range::{
    Arms, Range, Soldier, Trigger, bad_link, circle, crossing, led_rocket, level, rifle,
};

fn worse_link() -> Link {
    Link::from_rtt_ms(250.0).with_jitter_ms(40.0).with_loss_percent(10.0)
}

#[test]
fn erratic_players_hit_what_they_saw_and_nothing_else() {
    for link in [bad_link(), worse_link()] {
        let mut combat = Combat::default();
        (combat.link, combat.seconds) = (link, 60.0);
        let score = combat.run(|_| {}).unwrap();
        assert!(score.shots_seen_to_hit > 300 && score.rockets_seen_to_hit > 50, "{score:?}");
        assert!(score.shots_confirmed * 1000 >= score.shots_seen_to_hit * 995, "{score:?}");
        assert!(score.rockets_confirmed * 100 >= score.rockets_seen_to_hit * 98, "{score:?}");
        assert!(
            score.shots_wrongly_confirmed * 200 <= score.shots_fired - score.shots_seen_to_hit,
            "{score:?}"
        );
        assert!(
            score.rockets_wrongly_confirmed * 200 <= score.rockets_fired - score.rockets_seen_to_hit,
            "{score:?}"
        );
    }
}

#[test]
fn every_shot_lands_with_input_delay_and_with_variable_steps() {
    let variable = Stepping::Variable { max_step: Duration::from_millis(20) };
    for (stepping, delay_ms) in [(Stepping::Fixed, 0), (Stepping::Fixed, 80), (variable, 0)] {
        let mut range = Range::with(Character::default().with_stepping(stepping), ServerConfig::default(), 1);
        let (shooter, target) =
            (range.enlist(worse_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -20.0]));
        range.lab.client_mut(shooter.0).set_input_delay(Duration::from_millis(delay_ms));
        range.play(3.0, circle(target, 2.0));
        range.volley(shooter, target.1, (50, 0.15), rifle, circle(target, 2.0));
        assert_eq!(range.hits_on(target.1), 50, "{stepping:?}, {delay_ms} ms");
        assert!(range.hits.iter().all(|hit| hit.by == shooter.1 && hit.projectile.is_none()));
    }
}

#[test]
fn shots_land_in_the_seconds_after_a_stalled_uplink() {
    let mut range = Range::new(2);
    let (shooter, target) = (range.enlist(bad_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -20.0]));
    range.play(5.0, circle(target, 2.0));
    range.lab.link_mut(shooter.0).up.delay_ms += 1000.0;
    range.play(1.0, circle(target, 2.0));
    *range.lab.link_mut(shooter.0) = bad_link();
    range.play(1.2, circle(target, 2.0));
    range.volley(shooter, target.1, (50, 0.15), rifle, circle(target, 2.0));
    assert_eq!(range.hits_on(target.1), 50);
}

/// Hits of 20 on a drone that crosses at 10 m/s, by a shooter who shows the world this much earlier than it need.
fn hits_looking_back(link: Link, back_s: f64, config: ServerConfig) -> usize {
    let mut range = Range::with(Character::default(), config, 3);
    let shooter = range.enlist(link, [0.0; 3]);
    range.lab.client_mut(shooter.0).set_time_offset_s(-back_s).unwrap();
    let drone = range.lab.server_mut().spawn("drone", Motion::at([-60.0, 0.0, -20.0]), &[]).unwrap();
    let start_s = range.lab.now_s();
    range.play(1.5, crossing(drone, start_s));
    range.lab.client_mut(shooter.0).set_view(drone, View::Buffered).unwrap();
    range.play(3.0, crossing(drone, start_s));
    range.volley(shooter, drone, (20, 0.1), rifle, crossing(drone, start_s));
    range.hits_on(drone)
}

#[test]
fn a_client_reaches_no_further_back_than_its_link_justifies() {
    let hits = |rtt_ms, back_s| hits_looking_back(Link::from_rtt_ms(rtt_ms), back_s, ServerConfig::default());
    assert_eq!([hits(20.0, 0.0), hits(420.0, 0.0), hits(20.0, 0.4)], [20, 20, 0]);
}

#[test]
fn a_client_reaches_no_further_back_than_the_game_allows() {
    let mut strict = ServerConfig::default();
    strict.max_rewind_s = 0.2;
    let hits = |rtt_ms| hits_looking_back(Link::from_rtt_ms(rtt_ms), 0.0, strict.clone());
    assert_eq!([hits(20.0), hits(420.0)], [20, 0]);
}

#[test]
fn a_client_that_has_taken_a_wall_out_of_its_level_hits_nothing_behind_it() {
    let mut range = Range::new(4);
    range.lab.server_mut().set_world(level(&[([0.0, 2.0, -10.0], [10.0, 4.0, 0.1])]));
    let (shooter, target) = (range.enlist(bad_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -10.5]));
    range.volley(shooter, target.1, (3, 0.7), rifle, |_, _| {});
    range.volley(shooter, target.1, (3, 0.7), led_rocket, |_, _| {});
    assert_eq!(range.hits, []);
    let cancelled = range
        .count_events(shooter.0, |event| matches!(event, ClientEvent::Model(ModelEvent::CueCancelled(_))));
    assert!(cancelled >= 3, "{cancelled}");
}

#[test]
fn a_door_stops_shots_while_the_shooter_sees_it_shut() {
    let mut range = Range::new(5);
    let (shooter, target) = (range.enlist(bad_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -20.0]));
    let door = range.lab.server_mut().spawn("door", Motion::at([0.0, 0.0, -10.0]), &[]).unwrap();
    let start = range.lab.server().now();
    let slide = |lab: &mut inphase_lab::Lab, _| {
        let x = 3.0 * (2.0 * lab.server().now().secs_since(start)).sin();
        lab.server_mut().publish(door, Motion::at([x, 0.0, -10.0])).unwrap();
    };
    range.play(2.0, slide);
    range.volley(shooter, target.1, (60, 0.1), rifle, slide);
    let seen = |entity| {
        range.count_events(shooter.0, |event| {
            let hit = |cue: &inphase::model::Cue| {
                cue.of_model::<Soldier>() == Some(inphase::model::ExtendedCue::Added(entity))
            };
            matches!(event, ClientEvent::Model(ModelEvent::Cue(cue)) if cue.prediction.is_some() && hit(cue))
        })
    };
    assert!(seen(door) > 10 && seen(target.1) > 10, "{} and {}", seen(door), seen(target.1));
    assert_eq!([range.hits_on(door), range.hits_on(target.1)], [seen(door), seen(target.1)]);
}

#[test]
fn wounds_and_pushes_are_not_mispredictions() {
    let mut range = Range::new(6);
    let link = Link::from_rtt_ms(150.0);
    let (shooter, target) = (range.enlist(link.clone(), [0.0; 3]), range.enlist(link, [0.0, 0.0, -20.0]));
    range.volley(shooter, target.1, (10, 0.3), rifle, |_, _| {});
    let mut highest_m: f64 = 0.0;
    range.volley(shooter, target.1, (2, 1.5), led_rocket, |lab, _| {
        highest_m = highest_m.max(lab.shown(target.0, target.1).unwrap().position.y);
    });
    let client = range.lab.client(target.0);
    assert_eq!(client.state::<Soldier>(target.1).unwrap().1.wounds, 30);
    assert!(highest_m > 0.02, "{highest_m}");
    assert_eq!((client.prediction_stats().corrections, client.prediction_stats().hits_taken), (0, 12));
    assert_eq!(range.lab.client(shooter.0).prediction_stats().corrections, 0);
    assert_eq!(range.lab.client(shooter.0).entity(target.1).unwrap().signal("wounds"), Some(30.0));
}

#[test]
fn a_gunner_in_anothers_speeding_car_hits_what_it_saw_and_not_the_car() {
    let mut range = Range::new(7);
    let (gunner, target) = (range.enlist(bad_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -90.0]));
    let driver = range.join(bad_link());
    let (drivers_id, server) = (range.lab.client_id(driver), range.lab.server_mut());
    let car = server.spawn("car", Car::default().parked([5.0, 0.0, 0.0], 0.0), &[]).unwrap();
    server.set_authority(car, Authority::Predicted(drivers_id)).unwrap();
    server.edit::<Soldier>(gunner.1, |(body, _), _| body.sit(SeatId::new(car, Car::GUNNER))).unwrap();
    range.play(2.0, circle(target, 2.0));
    let controls = CarInput::default().with_throttle(0.5).with_steering(0.6);
    range.lab.client_mut(driver).set_input::<Car>(car, controls).unwrap();
    range.play(6.0, circle(target, 2.0));
    range.volley(gunner, target.1, (40, 0.15), rifle, circle(target, 2.0));
    assert!(range.lab.server().state::<Car>(car).unwrap().speed_mps() > 10.0);
    assert_eq!([range.hits_on(target.1), range.hits_on(car)], [40, 0]);
}

#[test]
fn an_owned_entity_is_pushed_by_a_hit_and_its_own_shots_are_a_fault() {
    let mut range = Range::new(8);
    let (shooter, owner) = (range.enlist(bad_link(), [0.0; 3]), range.join(bad_link()));
    let owned = range.lab.client_mut(owner).spawn("soldier", Motion::at([0.0, 0.0, -15.0]), &[]).unwrap();
    range.play(2.0, |_, _| {});
    range.volley(shooter, owned, (1, 0.1), led_rocket, |_, _| {});
    range.volley((owner, owned), shooter.1, (1, 0.1), rifle, |_, _| {});
    assert_eq!([range.hits_on(owned), range.hits_on(shooter.1)], [1, 0]);
    let is_pushed = |event: &ClientEvent| matches!(event, ClientEvent::Corrected { .. });
    let is_fault = |event: &ClientEvent| {
        matches!(event, ClientEvent::Model(ModelEvent::Fault { fault: ModelFault::OwnerShot, .. }))
    };
    assert_eq!([range.count_events(owner, is_pushed), range.count_events(owner, is_fault)], [1, 1]);
}

#[test]
fn an_extended_model_shoots_in_a_sandbox_and_replays_alike() {
    let mut sandbox = Sandbox::new(Extended::new(Character::default(), Arms), Motion::at([0.0; 3]), 60.0);
    let (target, kind) = (EntityId::from_bits(1), Kind::new("soldier").with_model(Character::default()));
    sandbox.set_target(target, &kind, Body { position: Vec3::Z * -10.0, ..Body::default() });
    let input = |trigger| (CharacterInput::default().with_stick(0.0, 1.0), trigger);
    let script = (0..100)
        .map(|tick| input(if tick % 2 == 0 { Trigger::Rifle(-Vec3::Z) } else { Trigger::Rocket(Vec3::X) }));
    sync_check(sandbox.clone(), script, &level(&[])).unwrap();

    sandbox.step(&input(Trigger::Rifle(-Vec3::Z)), &level(&[]));
    let [hit] = sandbox.hits() else { panic!("{:?}", sandbox.hits()) };
    assert_eq!((hit.target, hit.shape), (target, Some(0)));
    assert!((-9.8..-9.5).contains(&hit.point.z), "{hit:?}");
    sandbox.step(&input(Trigger::Rocket(Vec3::X)), &level(&[]));
    assert_eq!(sandbox.launches().map(|(kind, _)| kind).collect::<Vec<_>>(), ["rocket"]);
}
