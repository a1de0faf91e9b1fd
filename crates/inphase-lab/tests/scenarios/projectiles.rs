//! A step's projectile is one entity on every peer, flies in its shooter's view, and leaves the muzzle for all.

use std::collections::{BTreeMap, BTreeSet};

use inphase::model::{ModelEvent, Tick};
use inphase::{ClientEvent, EntityId, Group, Motion, RefusalCause, Vec3};
use inphase_lab::{Link, PeerId};
use inphase_movement::CharacterInput;

use crate::firing_range::{EYE, Range, Rocket, Soldier, Trigger, bad_link, circle, crossing, led_rocket};

fn skywards(_: Vec3, _: Vec3) -> Trigger {
    Trigger::Rocket(Vec3::new(1.0, 1.0, 0.0))
}

/// Every appearance of an entity that is not one of `others`.
fn appearances(range: &Range, peer: PeerId, others: &[EntityId]) -> Vec<EntityId> {
    let appeared = range.events.iter().filter_map(|(whose, event)| match event {
        ClientEvent::Appeared(entity) if *whose == peer && !others.contains(entity) => Some(*entity),
        _ => None,
    });
    appeared.collect()
}

#[test]
fn a_well_led_rocket_hits_every_time_and_is_one_entity_through_replays() {
    let mut range = Range::new(1);
    let shooter = range.enlist(bad_link(), [0.0; 3]);
    let drone = range.lab.server_mut().spawn("drone", Motion::at([-60.0, 0.0, -20.0]), &[]).unwrap();
    let (mut fly, mut next_edit_s) = (crossing(drone, range.lab.now_s()), 0.0);
    range.play(4.0, &mut fly);
    range.volley(shooter, drone, (20, 0.2), led_rocket, |lab, peer| {
        fly(lab, peer);
        if lab.now_s() > next_edit_s {
            next_edit_s = lab.now_s() + 0.1;
            lab.server_mut().edit::<Soldier>(shooter.1, |(_, kit), _| kit.wounds += 1).unwrap();
        }
    });
    assert!(range.lab.client(shooter.0).prediction_stats().corrections > 30);
    assert_eq!(range.hits_on(drone), 20);
    assert!(range.hits.iter().all(|hit| hit.by == shooter.1));
    let mut landed: Vec<_> = range.hits.iter().filter_map(|hit| hit.projectile).collect();
    landed.sort_unstable();
    assert_eq!(appearances(&range, shooter.0, &[shooter.1, drone]), landed);
    assert_eq!(range.lab.client(shooter.0).entities().count(), 2);
}

#[test]
fn a_rocket_that_the_server_never_launched_is_cancelled_and_the_next_flies() {
    let mut range = Range::new(2);
    let shooter = range.enlist(bad_link(), [0.0; 3]);
    let jam = |range: &mut Range, is_jammed| {
        range.lab.server_mut().edit::<Soldier>(shooter.1, |(_, kit), _| kit.is_jammed = is_jammed).unwrap();
    };
    jam(&mut range, true);
    range.volley(shooter, shooter.1, (1, 0.1), skywards, |_, _| {});
    let is_cancelled =
        |event: &ClientEvent| matches!(event, ClientEvent::Model(ModelEvent::LaunchCancelled { .. }));
    assert_eq!(
        (appearances(&range, shooter.0, &[shooter.1]).len(), range.count_events(shooter.0, is_cancelled)),
        (1, 1)
    );
    assert_eq!(
        (range.lab.client(shooter.0).entities().count(), range.lab.server().entities().count()),
        (1, 1)
    );

    jam(&mut range, false);
    range.play(1.0, |_, _| {});
    range.volley(shooter, shooter.1, (1, 0.1), skywards, |_, _| {});
    let on_server: Vec<_> =
        range.lab.server().entities().map(|entity| (entity.id(), entity.launcher())).collect();
    let on_client: Vec<_> =
        range.lab.client(shooter.0).entities().map(|entity| (entity.id(), entity.launcher())).collect();
    assert_eq!((on_server.len(), on_server[1].1), (2, Some(shooter.1)));
    assert_eq!((on_client, range.count_events(shooter.0, is_cancelled)), (on_server, 1));
}

#[test]
fn rockets_leave_a_running_shooters_muzzle_for_everyone_and_never_turn_back() {
    let mut range = Range::new(3);
    let (shooter, _) = (range.enlist(bad_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -20.0]));
    let (mut run, mut heights, mut next_s) = (circle(shooter, 2.0), BTreeMap::new(), 0.0);
    range.play(15.0, |lab, peer| {
        run(lab, peer);
        if peer == shooter.0 && lab.now_s() > next_s {
            next_s = lab.now_s() + 0.2;
            let input = (CharacterInput::default(), skywards(Vec3::ZERO, Vec3::ZERO));
            lab.client_mut(peer).set_input::<Soldier>(shooter.1, input).unwrap();
        }
        let muzzle = lab.shown(peer, shooter.1).unwrap().position + EYE;
        for rocket in lab.client(peer).entities().filter(|entity| entity.launcher() == Some(shooter.1)) {
            let position = rocket.shown().position;
            match heights.insert((peer, rocket.id()), position.y) {
                None => assert!(position.distance(muzzle) < 0.01, "{position:?} from {muzzle:?}"),
                Some(before) => {
                    assert!(position.y >= before - 1e-9, "{peer:?}: from {before} to {}", position.y)
                }
            }
        }
    });
    assert!(heights.len() > 130, "{}", heights.len());
}

#[test]
fn rockets_take_no_quota_reach_a_late_joiner_and_outlive_their_shooter() {
    let mut range = Range::new(4);
    let shooter = range.enlist(Link::from_rtt_ms(100.0), [0.0; 3]);
    let mut left = 100;
    range.play(2.5, |lab, peer| {
        if left > 0 {
            left -= 1;
            let input = (CharacterInput::default(), skywards(Vec3::ZERO, Vec3::ZERO));
            lab.client_mut(peer).set_input::<Soldier>(shooter.1, input).unwrap();
        }
    });
    let client = range.lab.client_mut(shooter.0);
    let drone = client.spawn("drone", Motion::at([0.0; 3]), &[]).unwrap();
    let forged = client.spawn_predicted("rocket", Motion::at([0.0; 3]), &[]).unwrap();
    range.play(0.5, |_, _| {});
    assert!(range.lab.server().entity(drone).is_some());
    let is_refused = |event: &ClientEvent| matches!(event, ClientEvent::SpawnRefused { entity, cause: RefusalCause::NotAllowed, .. } if *entity == forged);
    assert_eq!(range.count_events(shooter.0, is_refused), 1);

    range.lab.client_mut(shooter.0).leave();
    let late = range.lab.connect(Link::from_rtt_ms(100.0)).unwrap();
    range.play(1.0, |_, _| {});
    let flying: BTreeSet<_> =
        range.lab.server().entities().map(|entity| (entity.id(), entity.launcher())).collect();
    assert!(
        flying.len() > 90 && flying.iter().all(|(_, launcher)| *launcher == Some(shooter.1)),
        "{}",
        flying.len()
    );
    assert_eq!(
        range
            .lab
            .client(late)
            .entities()
            .map(|entity| (entity.id(), entity.launcher()))
            .collect::<BTreeSet<_>>(),
        flying
    );
}

#[test]
fn a_bots_rocket_hits_a_player() {
    let mut range = Range::new(5);
    let target = range.enlist(bad_link(), [0.0, 0.0, -20.0]);
    let bot = range.lab.server_mut().spawn("soldier", Motion::at([0.0; 3]), &[]).unwrap();
    let input = (CharacterInput::default(), Trigger::Rocket(-Vec3::Z));
    range.lab.server_mut().set_input::<Soldier>(bot, input).unwrap();
    range.play(2.0, |_, _| {});
    assert_eq!(range.hits.iter().map(|hit| (hit.by, hit.target)).collect::<Vec<_>>(), [(bot, target.1)]);
    assert_eq!(appearances(&range, target.0, &[bot, target.1]).len(), 1);
}

#[test]
fn a_rocket_that_takes_the_id_of_a_refused_one_is_not_drawn_twice() {
    let mut range = Range::new(6);
    let shooter = range.enlist(Link::from_rtt_ms(400.0), [0.0; 3]);
    let server = range.lab.server_mut();
    let unjammed = Tick::new(server.tick().number() + 17);
    server.edit::<Soldier>(shooter.1, |(_, kit), _| kit.is_jammed = true).unwrap();
    server.edit_at::<Soldier>(shooter.1, unjammed, |(_, kit), _| kit.is_jammed = false).unwrap();
    range.volley(shooter, shooter.1, (2, 0.13), skywards, |lab, peer| {
        let places: Vec<_> = lab.client(peer).entities().map(|entity| entity.shown().position).collect();
        assert!(places.len() < 3 || places[1].distance(places[2]) > 1.0, "{places:?}");
    });
    assert_eq!(
        (range.lab.client(shooter.0).entities().count(), range.lab.server().entities().count()),
        (2, 2)
    );
}

#[test]
fn a_rocket_keeps_to_its_launchers_room_and_names_no_hidden_launcher() {
    let mut range = Range::new(7);
    let (shooter, other) = (range.enlist(bad_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -20.0]));
    for ((peer, soldier), room) in [(shooter, Group(1)), (other, Group(2))] {
        let (client, server) = (range.lab.client_id(peer), range.lab.server_mut());
        server.join_group(client, room).and_then(|()| server.set_audience(soldier, Some(room))).unwrap();
    }
    range.play(1.0, |_, _| {});
    range.volley(shooter, shooter.1, (1, 0.1), |_, _| Trigger::Rocket(-Vec3::Z), |_, _| {});
    assert_eq!((range.hits.len(), range.lab.client(other.0).entities().count()), (0, 1));

    let rocket =
        range.lab.server().entities().find_map(|entity| entity.launcher().map(|_| entity.id())).unwrap();
    range.lab.server_mut().set_audience(rocket, None).unwrap();
    range.play(1.0, |_, _| {});
    assert_eq!(range.lab.client(other.0).entity(rocket).unwrap().launcher(), None);
}

#[test]
fn a_rockets_cue_does_not_read_as_a_soldiers() {
    let mut range = Range::new(8);
    let (shooter, target) = (range.enlist(bad_link(), [0.0; 3]), range.enlist(bad_link(), [0.0, 0.0, -20.0]));
    range.volley(shooter, target.1, (1, 0.1), led_rocket, |_, _| {});
    let burst_on = |event: &ClientEvent| match event {
        ClientEvent::Model(ModelEvent::Cue(cue)) if cue.of_model::<Rocket>().is_some() => {
            Some(cue.of_model::<Soldier>().is_some())
        }
        _ => None,
    };
    assert_eq!(
        range.events.iter().filter_map(|(_, event)| burst_on(event)).collect::<Vec<_>>(),
        [false, false]
    );
}
