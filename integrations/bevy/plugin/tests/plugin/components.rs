//! Components that are properties.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use inphase::{Authority, EntityId, Error, Group, Kind, Property, View};
use inphase_bevy::*;
use serde::{Deserialize, Serialize};

use crate::hosting::host;
use crate::party::{FRAME_S, Inspect, Party, server};

#[derive(Component, Serialize, Deserialize)]
struct Health(u16);

#[derive(Component, Serialize, Deserialize)]
struct Fuel(u16);

#[derive(Component, Serialize, Deserialize)]
#[component(immutable)]
struct Marked;

#[derive(Component, Serialize, Deserialize)]
struct Laps(HashMap<u8, u8>);

#[derive(Component, Default)]
struct Cargo(Vec<String>);

impl Deref for Cargo {
    type Target = Vec<String>;

    fn deref(&self) -> &Vec<String> {
        &self.0
    }
}

impl DerefMut for Cargo {
    fn deref_mut(&mut self) -> &mut Vec<String> {
        &mut self.0
    }
}

const HEALTH: Property<Health> = Property::new("health");
const FUEL: Property<Fuel> = Property::new("fuel").written_by_authority();
const MARKED: Property<Marked> = Property::new("marked").for_group();
const LAPS: Property<Laps> = Property::new("laps");
const CARGO: Property<Vec<String>> = Property::list("cargo");

pub fn with_properties(kind: Kind) -> Kind {
    kind.with_property(HEALTH)
        .with_property(FUEL)
        .with_property(MARKED)
        .with_property(LAPS)
        .with_property(CARGO)
}

/// Each value of `Health` that change detection has shown to `Update`.
#[derive(Resource, Default)]
struct Healths(Vec<u16>);

pub fn replicate_all(app: &mut App) {
    app.replicate(HEALTH);
    app.replicate(FUEL);
    app.replicate(MARKED);
    app.replicate(LAPS);
    app.replicate_inner::<Cargo>(CARGO);
    let note = |changed: Query<&Health, Changed<Health>>, mut seen: ResMut<Healths>| {
        seen.0.extend(changed.iter().map(|health| health.0));
    };
    app.init_resource::<Healths>().add_systems(Update, note);
}

fn healths(party: &mut Party) -> [Option<u16>; 3] {
    party.apps().map(|app| app.only().get::<Health>().map(|health| health.0))
}

fn fuels(party: &mut Party) -> [Option<u16>; 3] {
    party.apps().map(|app| app.only().get::<Fuel>().map(|fuel| fuel.0))
}

fn refusals(party: &mut Party) -> [usize; 3] {
    party.apps().map(|app| app.heard::<Refused>().len())
}

fn id_of(app: &mut App) -> EntityId {
    app.only().get::<Networked>().unwrap().id()
}

fn message_bytes(party: &mut Party) -> u64 {
    party.clients[1].session().client().unwrap().stats().traffic.message_bytes_received
}

#[test]
fn a_component_is_there_in_the_frame_in_which_its_entity_appears() {
    for (server, request, author) in [
        (server(), Replicate::by_server("car"), 0),
        (server(), Replicate::by_server("match"), 0),
        (server(), Replicate::owned("car"), 1),
        (server(), Replicate::owned("match"), 1),
        (host(), Replicate::by_server("car"), 0),
        (host(), Replicate::owned("car"), 0),
        (host(), Replicate::owned("car"), 1),
    ] {
        let mut party = Party::around(server);
        for app in party.apps() {
            let without_fuel = |cars: Query<(), (With<Networked>, Without<Fuel>)>| assert!(cars.is_empty());
            app.add_systems(Update, without_fuel);
        }
        party.apps()[author].world_mut().spawn((request, Fuel(60)));
        party.run_s(1.0);
        assert_eq!((fuels(&mut party), refusals(&mut party)), ([Some(60); 3], [0; 3]));
    }
}

#[test]
fn change_detection_fires_once_for_each_real_change_and_an_unchanged_component_sends_nothing() {
    for server in [server(), host()] {
        let mut party = Party::around(server);
        party.server.world_mut().spawn((Replicate::by_server("car"), Health(100), Fuel(5)));
        party.run_s(1.0);
        for health in [90, 80] {
            party.server.only().get_mut::<Health>().unwrap().0 = health;
            party.run_s(0.1);
        }
        party.server.only().insert(Fuel(4));
        party.run_s(1.0);
        assert_eq!(party.apps().map(|app| app.world().resource::<Healths>().0.clone()), [[100, 90, 80]; 3]);

        let bytes = message_bytes(&mut party);
        party.server.only().insert(Health(80));
        party.clients[0].only().insert(Health(80));
        party.run_s(1.0);
        assert_eq!((message_bytes(&mut party), refusals(&mut party)), (bytes, [0; 3]));
        assert_eq!(party.clients[1].world().resource::<Healths>().0, [100, 90, 80]);
    }
}

#[test]
fn the_server_and_an_owner_each_write_their_own_components_of_one_entity() {
    for (server, owner) in [(server(), 1), (host(), 1), (host(), 0)] {
        let mut party = Party::around(server);
        party.server.add_observer(|added: On<Add, Networked>, mut commands: Commands| {
            commands.entity(added.entity).insert(Health(100));
        });
        party.apps()[owner].world_mut().spawn((Replicate::owned("car"), Fuel(60)));
        party.run_s(1.0);
        assert_eq!(healths(&mut party), [Some(100); 3]);
        for _ in 0..20 {
            party.server.only().get_mut::<Health>().unwrap().0 -= 1;
            party.apps()[owner].only().get_mut::<Fuel>().unwrap().0 -= 2;
            party.run_s(FRAME_S);
        }
        party.run_s(1.0);
        assert_eq!((healths(&mut party), fuels(&mut party)), ([Some(80); 3], [Some(20); 3]));

        party.server.only().remove::<Health>();
        party.apps()[owner].only().remove::<Fuel>();
        party.run_s(1.0);
        assert_eq!((healths(&mut party), fuels(&mut party)), ([None; 3], [None; 3]));
        assert_eq!(refusals(&mut party), [0; 3]);
    }
}

#[test]
fn a_host_spawns_its_players_entity_with_the_servers_components() {
    for request in [Replicate::owned("car"), Replicate::predicted("walker")] {
        let mut party = Party::around(host());
        party.server.world_mut().spawn((request, Fuel(60), Health(100)));
        party.run_s(1.0);
        assert_eq!((healths(&mut party), fuels(&mut party)), ([Some(100); 3], [Some(60); 3]));
        assert_eq!(refusals(&mut party), [0; 3]);
    }
}

#[test]
fn a_host_keeps_the_components_of_a_despawned_entity_while_it_draws_that() {
    let mut party = Party::around(host());
    party.clients[0].world_mut().spawn((Replicate::owned("car"), Fuel(60)));
    party.run_s(1.0);
    party.server.only().insert(ViewAs(View::Spectator));
    party.run_s(4.0);
    party.clients[0].only().insert(Fuel(0));
    party.run_s(0.08);
    // The owner's write has reached the server, whose game has yet to read of it.
    let id = id_of(&mut party.server);
    party.server.session().server_mut().unwrap().despawn(id).unwrap();
    party.run_s(FRAME_S);
    assert_eq!(party.server.only().get::<Fuel>().map(|fuel| fuel.0), Some(60));
}

#[test]
fn a_change_by_a_peer_that_may_not_write_is_refused_once_and_undone() {
    let mut party = Party::around(server());
    party.clients[0].world_mut().spawn((Replicate::owned("car"), Fuel(60), Health(999)));
    party.run_s(1.0);
    party.server.only().insert(Fuel(0));
    party.clients[1].only().remove::<Fuel>();
    party.run_s(1.0);
    assert_eq!((healths(&mut party), fuels(&mut party)), ([None; 3], [Some(60); 3]));
    for app in party.apps() {
        assert!(matches!(app.heard::<Refused>(), [Refused { error: Error::NotWriter { .. }, .. }]));
    }
}

#[test]
fn no_write_is_lost_as_an_entity_goes_from_hand_to_hand() {
    for server in [server(), host()] {
        let mut party = Party::around(server);
        let [first, second] = party.ids.map(Authority::Owner);
        let player = party.server.session().client().map(|player| Authority::Owner(player.id().unwrap()));
        party.server.world_mut().spawn((Replicate::by_server("car"), Fuel(60), HandOver(first)));
        let (mut holder, mut fuel) = (1, 60);
        for (next, to) in
            [(2, second), (0, player.unwrap_or(Authority::Server)), (1, first), (0, Authority::Server)]
        {
            party.run_s(1.0);
            assert_eq!(fuels(&mut party), [Some(fuel); 3]);
            assert!(party.apps()[holder].only().contains::<Controlled>());
            fuel -= 1;
            party.apps()[holder].only().insert((Fuel(fuel), HandOver(to)));
            holder = next;
        }
        party.run_s(1.0);
        assert_eq!((fuels(&mut party), refusals(&mut party)), ([Some(56); 3], [0; 3]));
    }
}

#[test]
fn a_component_comes_and_goes_with_its_audience_and_a_host_always_has_it() {
    const TEAM: Group = Group(1);
    for server in [server(), host()] {
        let mut party = Party::around(server);
        let marked = |party: &mut Party| {
            party.run_s(1.0);
            party.apps().map(|app| app.only().contains::<Marked>())
        };
        party.server.world_mut().spawn((Replicate::by_server("car"), Marked));
        assert_eq!(marked(&mut party), [true, false, false]);

        let (id, member) = (id_of(&mut party.server), party.ids[0]);
        party.server.session().server_mut().unwrap().set_property_audience(id, MARKED, Some(TEAM)).unwrap();
        party.server.session().server_mut().unwrap().join_group(member, TEAM).unwrap();
        assert_eq!(marked(&mut party), [true, true, false]);

        party.server.session().server_mut().unwrap().leave_group(member, TEAM).unwrap();
        assert_eq!((marked(&mut party), refusals(&mut party)), ([true, false, false], [0; 3]));
    }
}

#[test]
fn an_entity_without_motion_has_no_pose_and_its_transform_is_left_alone() {
    let mut party = Party::around(server());
    let place = Transform::from_xyz(1.0, 2.0, 3.0);
    party.server.world_mut().spawn((Replicate::by_server("match"), Publish::default(), place, Health(1)));
    party.run_s(1.0);
    assert!(!party.clients[0].only().contains::<Transform>());
    party.clients[0].only().insert(place);
    party.server.only().insert(Health(2));
    party.run_s(1.0);
    assert_eq!((healths(&mut party), refusals(&mut party)), ([Some(2); 3], [0; 3]));
    assert_eq!(party.apps().map(|app| app.only().get().copied()), [Some(place), Some(place), None]);
    assert!(party.apps().into_iter().all(|app| !app.only().contains::<Pose>()));
}

#[test]
fn a_list_starts_empty_sends_only_its_new_item_and_is_put_back_if_it_grows_too_long() {
    let mut party = Party::around(server());
    let lengths = |party: &mut Party| {
        party.run_s(1.0);
        party.apps().map(|app| app.only().get::<Cargo>().unwrap().len())
    };
    party.server.world_mut().spawn(Replicate::by_server("match"));
    assert_eq!(lengths(&mut party), [0; 3]);
    party.server.only().insert(Cargo((0..100).map(|number| format!("crate {number}")).collect()));
    assert_eq!(lengths(&mut party), [100; 3]);

    let bytes = message_bytes(&mut party);
    party.server.only().get_mut::<Cargo>().unwrap().push("rope".to_owned());
    assert_eq!(lengths(&mut party), [101; 3]);
    assert!(message_bytes(&mut party) - bytes < 20, "{}", message_bytes(&mut party) - bytes);

    party.server.only().get_mut::<Cargo>().unwrap().push("x".repeat(inphase::MAX_PROPERTY_BYTES));
    assert_eq!((lengths(&mut party), refusals(&mut party)), ([101; 3], [1, 0, 0]));
    party.server.only().get_mut::<Cargo>().unwrap().clear();
    assert_eq!(lengths(&mut party), [0; 3]);
}

#[test]
fn a_component_whose_bytes_differ_from_copy_to_copy_is_not_taken_for_a_change() {
    let (mut party, laps) = (Party::around(server()), HashMap::from_iter((0..50).zip(1..)));
    party.server.world_mut().spawn((Replicate::by_server("match"), Laps(laps.clone())));
    party.run_s(1.0);
    assert_eq!(party.clients[0].only().get::<Laps>().unwrap().0, laps);
    assert_eq!(refusals(&mut party), [0; 3]);
}

#[test]
fn a_component_that_its_kind_lacks_is_refused_once_and_kept() {
    let mut party = Party::around(server());
    party.server.world_mut().spawn((Replicate::by_server("rock"), Health(100)));
    party.run_s(1.0);
    party.server.only().get_mut::<Health>().unwrap().0 = 90;
    party.run_s(1.0);
    assert_eq!((healths(&mut party), refusals(&mut party)), ([Some(90), None, None], [1, 0, 0]));
}
