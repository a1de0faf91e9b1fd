//! The server changes the level, each client loads it, and play waits or does not.

use std::time::Duration;

use inphase::{
    Client, ClientConfig, ClientEvent, DisconnectCause, EntityId, Error, RefusalCause, Scene, ServerConfig,
    ServerEvent,
};
use inphase_lab::PeerId;

use crate::lobby::*;
use crate::walker::{WALKER, Walker, ahead};

const PATIENT: Duration = Duration::from_secs(60);

/// Changes the scene as a game does, with a walker for each player, and returns the walkers.
fn change<const N: usize>(
    lobby: &mut Lobby,
    name: &str,
    wait: Duration,
    peers: [PeerId; N],
) -> [EntityId; N] {
    lobby.server().change_scene(Scene::new(name), wait).unwrap();
    peers.map(|peer| lobby.give(WALKER, moving(0.0, 0.0), lobby.id(peer)))
}

fn started_s(lobby: &Lobby) -> Vec<f64> {
    lobby
        .server_events
        .iter()
        .filter(|(_, event)| *event == ServerEvent::SceneStarted)
        .map(|each| each.0)
        .collect()
}

fn scene_events(lobby: &Lobby, peer: PeerId) -> Vec<String> {
    lobby.heard(peer, |event| match event {
        ClientEvent::LoadScene(scene) => Some(scene.name().to_owned()),
        ClientEvent::SceneStarted => Some("started".into()),
        _ => None,
    })
}

#[test]
fn play_waits_for_the_slowest_loader_and_then_needs_no_correction() {
    for seed in SEEDS {
        let mut lobby = Lobby::new(ServerConfig::default(), seed);
        lobby.server().attach_local_player(Client::new(schema(), ClientConfig::default()).unwrap()).unwrap();
        let [ann, slow] = lobby.join([named("ann"), named("slow")]);
        let (peers, score) = ([SERVER, ann, slow], lobby.server().spawn_without_motion("match").unwrap());
        lobby.give(WALKER, moving(0.0, 0.0), lobby.id(ann));
        let ferry = lobby.spawn(slow, "car", moving(0.0, 5.0));
        let rider = lobby.spawn(SERVER, "drone", moving(0.0, 5.0));
        lobby.play(2.0);
        lobby.board(SERVER, rider, ferry, 1.0);
        lobby.play(1.0);

        lobby.loading_s.insert(slow, 6.0);
        let changed_s = lobby.lab.now_s();
        let walkers = change(&mut lobby, "docks", PATIENT, peers);
        lobby.run(5.0, |lobby, peer| {
            if lobby.client(peer).scene().is_some() {
                assert_eq!(
                    lobby.seen(peer),
                    [score],
                    "nothing that moves is drawn in a scene that is loading"
                );
            }
        });
        assert!(
            !lobby.server_events.iter().any(|(_, event)| matches!(event, ServerEvent::BaseDespawned { .. }))
        );
        assert_eq!(peers.map(|peer| lobby.story(lobby.id(peer)).len()), [1, 1, 0]);
        assert_eq!(lobby.server().state::<Walker>(walkers[1]).unwrap().steps, 0);
        lobby.play(4.0);
        let waited_s = started_s(&lobby)[0] - changed_s;
        assert!((6.1..7.0).contains(&waited_s), "{waited_s}");
        for (peer, walker) in peers.into_iter().zip(walkers) {
            assert_eq!(
                (scene_events(&lobby, peer), lobby.controlled(peer)),
                (vec!["started".into()], vec![walker])
            );
            assert_eq!(lobby.seen(peer).len(), 4);
        }
        let before = lobby.client(ann).prediction_stats().corrections;
        lobby.client(ann).set_input::<Walker>(walkers[1], ahead(0.0)).unwrap();
        lobby.play(3.0);
        assert!(lobby.server().state::<Walker>(walkers[1]).unwrap().position.x > 27.0);
        assert_eq!(lobby.client(ann).prediction_stats().corrections, before);
    }
}

#[test]
fn with_no_wait_or_a_short_one_play_starts_without_the_slow_loader() {
    for (seed, wait_s) in [(1, 0.0), (2, 2.0)] {
        let mut lobby = Lobby::new(ServerConfig::default(), seed);
        let [ann, slow] = lobby.join([named("ann"), named("slow")]);
        lobby.server().set_time_scale(0.5).unwrap();
        lobby.loading_s.insert(slow, 6.0);
        let changed_s = lobby.lab.now_s();
        let walkers = change(&mut lobby, "docks", Duration::from_secs_f64(wait_s), [ann, slow]);
        let early = lobby.spawn(slow, "car", moving(0.0, 1.0));
        lobby.play(5.0);
        assert!((started_s(&lobby)[0] - changed_s - wait_s).abs() < 0.05);
        assert_eq!((lobby.seen(ann), lobby.seen(slow)), (walkers.to_vec(), vec![]));
        assert_eq!((lobby.controlled(ann), lobby.client(ann).time_scale()), (vec![walkers[0]], 0.5));
        let refused = lobby.heard(slow, |event| match *event {
            ClientEvent::SpawnRefused { entity, cause, .. } => Some((entity, cause)),
            _ => None,
        });
        assert_eq!(refused, [(early, RefusalCause::Unavailable)]);
        lobby.play(3.0);
        assert_eq!((lobby.seen(slow), lobby.controlled(slow)), (walkers.to_vec(), vec![walkers[1]]));
    }
}

#[test]
fn a_second_change_voids_the_first_however_soon_it_comes() {
    for (seed, gap_s) in [(1, 0.0), (2, 0.1), (3, 2.0)] {
        let mut lobby = Lobby::new(ServerConfig::default(), seed);
        let [ann, slow] = lobby.join([named("ann"), named("slow")]);
        lobby.loading_s.insert(slow, 3.0);
        change(&mut lobby, "docks", PATIENT, [ann, slow]);
        lobby.play(gap_s);
        let changed_s = lobby.lab.now_s();
        let walkers = change(&mut lobby, "dunes", PATIENT, [ann, slow]);
        lobby.play(7.0);
        let started_s = started_s(&lobby);
        assert!(started_s.len() == 1 && started_s[0] > changed_s + 3.0, "{started_s:?}");
        for peer in [ann, slow] {
            assert!(scene_events(&lobby, peer).ends_with(&["dunes".into(), "started".into()]));
            assert_eq!((lobby.seen(peer), lobby.client(peer).time_scale()), (walkers.to_vec(), 1.0));
        }
    }
}

#[test]
fn a_game_that_loads_each_scene_as_it_reads_of_it_is_never_given_an_error() {
    let mut lobby = Lobby::new(ServerConfig::default(), 1);
    let [ann] = lobby.join([named("ann")]);
    for scene in
        [Scene::new("docks"), Scene::new("dunes").with_version(1), Scene::new("dunes").with_version(2)]
    {
        lobby.server().change_scene(scene, PATIENT).unwrap();
    }
    lobby.lab.idle(2.0);
    while let Some(event) = lobby.client(ann).poll_event() {
        if let ClientEvent::LoadScene(scene) = event {
            lobby.client(ann).finish_loading(&scene).unwrap();
        }
    }
    lobby.play(2.0);
    assert_eq!((lobby.story(lobby.id(ann)), started_s(&lobby).len()), (vec!["loaded".to_owned()], 1));
    assert!(matches!(lobby.client(ann).finish_loading(&Scene::new("docks")), Err(Error::WrongScene { .. })));
}

#[test]
fn play_does_not_wait_for_a_leaver_or_one_that_is_away_and_each_later_comer_loads_first() {
    for seed in SEEDS {
        let mut lobby = Lobby::new(with_grace(), seed);
        lobby.server().set_owner_check(|_| true);
        let [ann, leaver, dropped, absent] = lobby.join(["ann", "bob", "cy", "di"].map(named));
        lobby.give(WALKER, moving(0.0, 0.0), lobby.id(absent));
        lobby.lab.disconnect(absent, "reset");
        lobby.play(1.0);
        lobby.loading_s.extend([(leaver, 100.0), (dropped, 100.0)]);
        let [first, _, third, fourth] = change(&mut lobby, "docks", PATIENT, [ann, leaver, dropped, absent]);
        lobby.play(2.0);
        lobby.client(leaver).leave();
        lobby.lab.disconnect(dropped, "reset");
        lobby.play(2.5);
        assert_eq!((started_s(&lobby).len(), lobby.seen(ann)), (1, vec![first, third, fourth]));

        let comers =
            [lobby.lab.reconnect(dropped), lobby.lab.reconnect(absent), lobby.lab.connect(named("ed"))];
        let comers = comers.map(Result::unwrap);
        lobby.loading_s.extend(comers.map(|peer| (peer, 3.0)));
        lobby.play(3.0);
        assert_eq!(
            comers.map(|peer| (scene_events(&lobby, peer), lobby.seen(peer))),
            [(); 3].map(|()| (vec!["docks".to_owned()], vec![]))
        );
        assert!(!lobby.client(ann).entity(third).unwrap().is_controller_quiet());
        lobby.play(3.0);
        assert_eq!(comers.map(|peer| lobby.controlled(peer)), [vec![third], vec![fourth], vec![]]);
        assert_eq!(comers.map(|peer| lobby.seen(peer).len()), [3; 3]);
    }
}

#[test]
fn a_client_with_another_version_is_told_the_scenes_name_and_play_starts_without_it() {
    let mut lobby = Lobby::new(with_grace(), 1);
    let [ann, stale] = lobby.join([named("ann"), named("stale")]);
    lobby.loading_s.insert(stale, 100.0);
    lobby.server().change_scene(Scene::new("docks").with_version(2), PATIENT).unwrap();
    lobby.play(2.0);
    lobby.client(stale).finish_loading(&Scene::new("docks").with_version(1)).unwrap();
    lobby.play(2.0);
    let why = r#"scene "docks" is version 2 on the server and 1 on the client"#;
    assert_eq!(lobby.disconnection(stale), Some((DisconnectCause::WrongScene, why.into())));
    assert_eq!(lobby.story(lobby.id(stale)), ["left: WrongScene"]);
    assert_eq!(scene_events(&lobby, ann), ["started"]);
}

#[test]
fn no_more_can_be_kept_for_a_loader_than_it_may_have() {
    let mut config = ServerConfig::default();
    config.max_entities_per_client = 2;
    let mut lobby = Lobby::new(config, 1);
    let [ann] = lobby.join([named("ann")]);
    let walkers = change(&mut lobby, "docks", PATIENT, [ann, ann]);
    let (car, id) = (lobby.server().spawn("car", moving(0.0, 0.0), &[]).unwrap(), lobby.id(ann));
    assert!(matches!(
        lobby.server().set_authority(car, inphase::Authority::Owner(id)),
        Err(Error::Limit { .. })
    ));
    lobby.play(3.0);
    assert_eq!(lobby.controlled(ann), walkers);
}
