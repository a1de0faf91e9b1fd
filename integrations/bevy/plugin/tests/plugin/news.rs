//! Typed messages and scenes.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use inphase::{ClientEvent, Scene, To};
use inphase_bevy::*;

use crate::hosting::host;
use crate::party::{Inspect, Party, listen, server};

pub const CHAT: inphase::Message<String> = inphase::Message::new("chat").between_players();

#[test]
fn a_typed_message_is_read_from_the_news_with_its_sender() {
    let mut party = Party::around(host());
    party
        .apps()
        .into_iter()
        .for_each(|app| _ = app.add_plugins((listen::<ClientNews>, listen::<ServerNews>)));
    party.clients[0].session().client_mut().unwrap().send(CHAT, To::Everyone, "hi".to_owned()).unwrap();
    party.run_s(0.5);
    party.server.session().server_mut().unwrap().send(CHAT, To::Everyone, "go".to_owned()).unwrap();
    party.run_s(0.5);

    let sender = party.ids[0];
    for app in party.apps() {
        let lines: Vec<_> = app.heard::<ClientNews>().iter().filter_map(|news| news.message(CHAT)).collect();
        assert_eq!(lines, [(Some(sender), "hi".to_owned()), (None, "go".to_owned())]);
    }
    let lines = party.server.heard::<ServerNews>().iter().filter_map(|news| news.message(CHAT));
    assert_eq!(lines.collect::<Vec<_>>(), [(sender, "hi".to_owned())]);
}

/// Asks for a car as soon as it is told of a scene, and takes 25 frames to load that.
fn load(
    mut commands: Commands,
    mut news: MessageReader<ClientNews>,
    mut session: ResMut<Session>,
    mut frames_left: Local<u32>,
) {
    if news.read().any(|ClientNews(event)| matches!(event, ClientEvent::LoadScene(_))) {
        commands.spawn(Replicate::owned("car"));
        *frames_left = 25;
    }
    if *frames_left == 1 {
        session.client_mut().unwrap().finish_loading(&Scene::new("docks")).unwrap();
    }
    *frames_left = frames_left.saturating_sub(1);
}

#[test]
fn a_change_of_scene_despawns_what_moves_and_new_entities_wait_for_play_to_start() {
    for (server, players) in [(server(), 2), (host(), 3)] {
        let mut party = Party::around(server);
        party.apps().into_iter().for_each(|app| _ = app.add_systems(Update, load));
        let [car, scores] =
            ["car", "match"].map(|kind| party.server.world_mut().spawn(Replicate::by_server(kind)).id());
        party.run_s(1.0);
        let wait = Duration::from_secs(10);
        party.server.session().server_mut().unwrap().change_scene(Scene::new("docks"), wait).unwrap();
        party.run_s(0.4);
        assert_eq!(party.apps().map(|app| app.networked().len()), [1; 3]);
        assert_eq!(
            [car, scores].map(|entity| party.server.world().get_entity(entity).is_ok()),
            [false, true]
        );
        party.run_s(2.0);
        assert_eq!(party.apps().map(|app| app.networked().len()), [1 + players; 3]);
    }
}
