//! A host, which is a server with a player of its own, and sessions over real sockets.

use std::time::{Duration, Instant};

use bevy_app::prelude::*;
use inphase::Server;
use inphase_bevy::*;
use inphase_quic::{QuicClient, QuicServer};

use crate::owning::{drive, x_of};
use crate::party::{FRAME_S, Inspect, Party, Walker, app, client, server};

pub fn host() -> Server {
    let mut server = server();
    server.attach_local_player(client()).unwrap();
    server
}

#[test]
fn a_host_publishes_and_despawns_as_its_player_or_as_the_server() {
    for request in [Replicate::owned("car"), Replicate::by_server("car")] {
        let mut party = Party::around(host());
        party.server.add_systems(Update, drive).world_mut().spawn((request, Publish::default()));
        party.run_s(2.0);
        assert!((x_of(&mut party.server) - 99.0).abs() < 0.01 && x_of(&mut party.clients[0]) > 85.0);

        party.server.only().despawn();
        for _ in 0..50 {
            party.run_s(FRAME_S);
            assert!(party.server.networked().is_empty());
        }
        assert!(party.clients[0].networked().is_empty() && party.server.heard::<Refused>().is_empty());
    }
}

#[test]
fn a_hosts_player_predicts_and_hears_each_cue_once() {
    let mut party = Party::around(host());
    party.server.world_mut().spawn((Replicate::predicted("walker"), ModelInput::<Walker>(2.5)));
    party.run_s(1.0);
    let cues = party.server.heard::<ModelCue<Walker>>().iter().filter(|cue| cue.status == CueStatus::Play);
    assert_eq!(cues.map(|cue| cue.cue).collect::<Vec<_>>(), [1, 2]);
    assert!(party.server.only().contains::<Controlled>() && x_of(&mut party.clients[0]) > 1.0);
}

fn run_until(apps: &mut [App], condition: impl Fn(&mut App) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !apps.iter_mut().all(&condition) {
        assert!(Instant::now() < deadline, "timed out");
        apps.iter_mut().for_each(App::update);
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_client_joins_a_host_over_quic_and_loses_its_entities_when_the_host_quits() {
    let host = QuicServer::bind("127.0.0.1:0", host()).unwrap();
    let guest = QuicClient::start_connecting(&host.address(), client()).unwrap();
    let mut apps = [app(host), app(guest)];
    for app in &mut apps {
        app.world_mut().spawn((Replicate::owned("car"), Publish::default()));
    }
    run_until(&mut apps, |app| app.networked().len() == 2);

    apps[0].world_mut().remove_resource::<Session>();
    run_until(&mut apps, |app| app.networked().is_empty());
}
