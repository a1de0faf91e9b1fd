//! Properties and messages through `inphase serve`, which has none of the game's code.

use std::path::Path;

use inphase::{Client, ClientConfig, ClientEvent, ClientId, Kind, Motion, RefusalCause, Schema, To};

use crate::player::{CARGO, PLATE, Player, play_until, schema, truck};
use crate::serve::Served;

#[test]
fn a_late_joiner_has_an_owners_newest_properties_as_the_entity_appears() {
    let served = Served::start(Path::new("."), "");
    let [mut owner, mut early] = [(); 2].map(|()| Player::join(&served.address));
    let truck = owner.spawn_truck("KX 41", &[1, 2]);
    play_until([&mut owner, &mut early], |[_, early]| early.sees(truck).is_some());
    assert_eq!(early.sees(truck), Some(("KX 41".into(), vec![1, 2])));
    owner.client.set_property(truck, CARGO, vec![2, 3]).unwrap();
    play_until([&mut owner, &mut early], |[_, early]| early.sees(truck).unwrap().1 == [2, 3]);

    let mut late = Player::join(&served.address);
    play_until([&mut owner, &mut late], |[_, late]| late.sees(truck).is_some());
    assert_eq!(late.sees(truck), Some(("KX 41".into(), vec![2, 3])));
}

#[test]
fn chat_reaches_everyone_or_only_the_client_that_it_is_for() {
    let served = Served::start(Path::new("."), "");
    let [mut speaker, mut friend, mut other] = [(); 3].map(|()| Player::join(&served.address));
    speaker.say(To::Client(friend.id()), "psst");
    speaker.say(To::Everyone, "hello");
    let [secret, greeting] = ["psst", "hello"].map(|line| (speaker.id(), line.to_owned()));
    play_until([&mut speaker, &mut friend, &mut other], |all| {
        all.iter().all(|player| player.heard().contains(&greeting))
    });
    assert_eq!(friend.heard(), [secret, greeting]);
    assert_eq!([speaker.heard().len(), other.heard().len()], [1, 1]);
}

#[test]
fn a_message_that_nobody_can_read_comes_back_undelivered() {
    let served = Served::start(Path::new("."), "");
    let (mut player, nobody) = (Player::join(&served.address), To::Client(ClientId::from_bits(99)));
    player.say(To::Server, "anyone?");
    player.client.send_message(b"plain bytes").unwrap();
    player.say(nobody, "you?");
    play_until([&mut player], |[player]| player.undelivered().len() == 3);
    assert_eq!(player.undelivered(), [To::Server, To::Server, nobody].map(|to| (to, RefusalCause::NotFound)));
}

#[test]
fn chat_past_the_rate_in_the_file_or_flag_comes_back_undelivered() {
    let folder = tempfile::tempdir().unwrap();
    let config = "format = 1\n[session]\nmax_relayed_bytes_per_s = 100";
    std::fs::write(folder.path().join("server.toml"), config).unwrap();
    // A line costs just under 500 B, and five seconds' worth may come together.
    for (flags, delivered) in [("", 1), ("--max-relayed-bytes-per-s 300", 3)] {
        let served = Served::start(folder.path(), &format!("--config server.toml {flags}"));
        let mut player = Player::join(&served.address);
        (0..10).for_each(|_| player.say(To::Everyone, &"a".repeat(400)));
        play_until([&mut player], |[player]| player.heard().len() + player.undelivered().len() == 10);
        assert_eq!(player.undelivered(), vec![(To::Everyone, RefusalCause::Limit); 10 - delivered]);
    }
}

#[test]
fn an_older_client_joins_and_passes_over_what_it_does_not_know() {
    let served = Served::start(Path::new("."), "");
    let join =
        |schema| Player::join_with(&served.address, Client::new(schema, ClientConfig::default()).unwrap());
    let mut newer = join(schema().with_kind(Kind::new("drone"))).unwrap();
    let mut older = join(Schema::new("haulage").with_kind(truck().with_send_rate_hz(10.0))).unwrap();
    let drone = newer.client.spawn("drone", Motion::at([0.0; 3]), &[]).unwrap();
    newer.say(To::Everyone, "hello");
    let new_truck = newer.spawn_truck("NEW", &[7]);
    let old_truck = older.client.spawn("truck", Motion::at([0.0; 3]), &[]).unwrap();
    older.client.set_property(old_truck, PLATE, "OLD".to_owned()).unwrap();
    play_until([&mut newer, &mut older], |[newer, older]| {
        newer.sees(old_truck).and(older.sees(new_truck)).is_some()
    });
    assert_eq!(
        (newer.sees(old_truck).unwrap().0, older.sees(new_truck).unwrap().0),
        ("OLD".into(), "NEW".into())
    );
    assert!(older.client.entity(drone).is_none());
    assert!(!older.events.iter().any(|event| matches!(event, ClientEvent::Received(_))));
}
