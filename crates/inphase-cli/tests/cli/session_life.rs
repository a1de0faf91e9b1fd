//! Crashing, coming back and being turned away, with `inphase serve`. Its log has the server's side of each.

use std::path::Path;
use std::time::{Duration, Instant};

use inphase::{Client, ClientConfig, ClientEvent, DisconnectCause, EntityId, RefusalCause, Schema};
use inphase_quic::{Error, Identity, ServerAddress};
use serde_json::Value;

use crate::player::{Player, core, play_until, schema, truck};
use crate::serve::{Served, stdout_of, until};

/// Waits for a clean exit. Returns each line of the log that is about a client, with its cause.
fn history(served: &mut Served) -> Vec<String> {
    let entry = |line| {
        let line: Value = serde_json::from_str(line).unwrap();
        let event = line["message"].as_str()?.strip_prefix("client ")?;
        Some(line["cause"].as_str().map_or(event.to_owned(), |cause| format!("{event}: {cause}")))
    };
    served.finish().lines().filter_map(entry).collect()
}

/// The cause, and whether it is permanent.
fn verdict(error: Error) -> (DisconnectCause, bool) {
    let Error::Disconnected { cause, permanent, .. } = error else { panic!("{error}") };
    (cause, permanent)
}

fn refusal(address: &ServerAddress, core: Client) -> (DisconnectCause, bool) {
    verdict(Player::join_with(address, core).err().expect("it was let in"))
}

fn with_token(folder: &Path, served: &Served, subject: &str) -> ServerAddress {
    served
        .address
        .clone()
        .with_token(&stdout_of(folder, &format!("token --token-key key --subject {subject}")))
}

fn core_with_key_of(player: &Player) -> Client {
    let mut config = ClientConfig::default();
    config.reconnect_key = player.client.reconnect_key();
    Client::new(schema(), config).unwrap()
}

fn wait_for_metric(served: &Served, line: &str) {
    until(|| served.get("/metrics").contains(&format!("\ninphase_{line}\n")).then_some(()));
}

fn spawn_truck_for_all_to_see(driver: &mut Player, viewer: &mut Player) -> EntityId {
    let truck = driver.spawn_truck("KX 41", &[5]);
    play_until([driver, viewer], |[_, viewer]| viewer.sees(truck).is_some());
    truck
}

fn is_quiet(viewer: &Player, truck: EntityId) -> bool {
    viewer.client.entity(truck).unwrap().is_controller_quiet()
}

fn assert_cannot_take(stranger: &mut Player, truck: EntityId) {
    play_until([stranger], |[stranger]| stranger.sees(truck).is_some());
    stranger.events.clear();
    stranger.client.request_authority(truck).unwrap();
    let is_refusal =
        |event: &_| matches!(event, ClientEvent::AuthorityRefused { cause: RefusalCause::Taken, .. });
    play_until([stranger], |[stranger]| stranger.events.iter().any(is_refusal));
    assert!(!stranger.client.controls(truck));
}

fn assert_gets_back(driver: &mut Player, viewer: &mut Player, truck: EntityId) {
    play_until([driver, viewer], |[driver, viewer]| {
        driver.client.controls(truck) && !is_quiet(viewer, truck)
    });
    assert_eq!(driver.sees(truck), Some(("KX 41".into(), vec![5])));
    assert!(driver.client.entity(truck).unwrap().shown().position.distance([1.0, 2.0, 3.0].into()) < 0.01);
}

#[test]
fn a_crashed_player_is_soon_seen_as_quiet_and_its_token_gets_its_vehicle_back() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    stdout_of(folder, "token --token-key key --new-key");
    let mut served = Served::start(folder, "--token-key key --reconnect-grace-s 60 --log-format json");
    let [own, other] = ["driver", "viewer"].map(|subject| with_token(folder, &served, subject));
    let [mut driver, mut viewer] = [&own, &other].map(Player::join);
    let truck = spawn_truck_for_all_to_see(&mut driver, &mut viewer);
    let (stolen_key, crashed) = (core_with_key_of(&driver), Instant::now());
    driver.crash();
    play_until([&mut viewer], |[viewer]| is_quiet(viewer, truck));
    println!("seen as quiet after {:?}", crashed.elapsed());
    assert!(crashed.elapsed() < Duration::from_secs(5), "{:?}", crashed.elapsed());

    let mut stranger = Player::join_with(&with_token(folder, &served, "stranger"), stolen_key).unwrap();
    assert_cannot_take(&mut stranger, truck);
    let mut driver = Player::join(&own);
    assert_gets_back(&mut driver, &mut viewer, truck);
    served.signal("INT");
    assert_eq!(history(&mut served), ["joined", "joined", "joined", "away: Replaced", "rejoined"]);
}

#[test]
fn a_player_whose_link_times_out_reconnects_to_its_vehicle_on_a_full_server() {
    let folder = tempfile::tempdir().unwrap();
    let config = "format = 1\nidle_timeout_s = 4\n[session]\nreconnect_grace_s = 60\nmax_clients = 2";
    std::fs::write(folder.path().join("server.toml"), config).unwrap();
    let mut served = Served::start(folder.path(), "--config server.toml --log-format json");
    let [mut driver, mut stranger] = [(); 2].map(|()| Player::join(&served.address));
    let truck = spawn_truck_for_all_to_see(&mut driver, &mut stranger);
    play_until([&mut stranger], |_| served.get("/metrics").contains("\ninphase_away_clients 1\n"));
    assert_cannot_take(&mut stranger, truck);
    assert_eq!(refusal(&served.address, core()), (DisconnectCause::Full, false));

    assert!(verdict(driver.end()).0.is_link_failure());
    driver.client.reconnect(&served.address, core()).unwrap();
    assert_gets_back(&mut driver, &mut stranger, truck);
    served.signal("INT");
    assert_eq!(history(&mut served), ["joined", "joined", "away: TimedOut", "refused: Full", "rejoined"]);
}

#[test]
fn a_draining_server_waits_for_a_player_that_is_away_and_takes_it_back_by_its_stored_key() {
    let flags = "--reconnect-grace-s 60 --idle-timeout-s 3 --drain-s 60 --log-format json";
    let mut served = Served::start(Path::new("."), flags);
    let mut driver = Player::join(&served.address);
    let truck = driver.spawn_truck("KX 41", &[5]);
    play_until([&mut driver], |_| served.get("/metrics").contains("\ninphase_entities 1\n"));
    let restarted = core_with_key_of(&driver);
    driver.crash();
    wait_for_metric(&served, "away_clients 1");
    served.signal("TERM");
    wait_for_metric(&served, "draining 1");
    assert_eq!(refusal(&served.address, core()), (DisconnectCause::ShuttingDown, false));

    let mut driver = Player::join_with(&served.address, restarted).unwrap();
    play_until([&mut driver], |[driver]| driver.client.controls(truck));
    drop(driver);
    let expected = ["joined", "away: TimedOut", "refused: ShuttingDown", "rejoined", "left: Left"];
    assert_eq!(history(&mut served), expected);
}

#[test]
fn a_match_is_not_empty_until_its_last_players_grace_is_over() {
    let flags = "--reconnect-grace-s 2 --idle-timeout-s 2 --stop-when-empty-s 0 --log-format json";
    let mut served = Served::start(Path::new("."), flags);
    Player::join(&served.address).crash();
    assert_eq!(history(&mut served), ["joined", "away: TimedOut", "left: TimedOut"]);
}

#[test]
fn each_refusal_has_its_cause_at_the_client_and_in_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    stdout_of(folder, "token --token-key key --new-key");
    let mut served = Served::start(folder, "--token-key key --max-clients 2 --log-format json");
    let [first, second, third] = ["p1", "p2", "p3"].map(|subject| with_token(folder, &served, subject));
    let socket = served.address.to_string().split_once('@').unwrap().1.to_owned();
    let impostor = ServerAddress::pinned(socket, Identity::generate().unwrap().fingerprint());
    assert_eq!(refusal(&impostor, core()), (DisconnectCause::WrongServer, true));
    assert_eq!(refusal(&served.address, core()), (DisconnectCause::Unauthorised, true));

    let mut replaced = Player::join(&first);
    let other_game = Schema::new("chess").with_kind(truck());
    let other_game = Client::new(other_game, ClientConfig::default()).unwrap();
    let refused = Player::join_with(&second, other_game).err().expect("it was let in");
    assert!(refused.to_string().contains("until it is empty or is restarted"), "{refused}");
    assert_eq!(verdict(refused), (DisconnectCause::WrongSchema, false));
    let [mut player, _second] = [&first, &second].map(Player::join);
    assert_eq!(verdict(replaced.end()), (DisconnectCause::Replaced, true));
    wait_for_metric(&served, "joins_total 3");
    assert_eq!(refusal(&third, core()), (DisconnectCause::Full, false));
    served.signal("INT");
    assert_eq!(verdict(player.end()), (DisconnectCause::ShuttingDown, false));
    let expected = ["joined", "refused: WrongSchema", "left: Replaced", "joined", "joined", "refused: Full"];
    assert_eq!(history(&mut served), expected);
}

#[test]
fn a_client_whose_server_is_killed_times_out() {
    let served = Served::start(Path::new("."), "--idle-timeout-s 2");
    let mut player = Player::join(&served.address);
    drop(served);
    assert_eq!(verdict(player.end()), (DisconnectCause::TimedOut, false));
}

#[test]
fn settings_that_this_server_cannot_follow_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    for (line, message) in [
        ("join_policy = 'game'", "join_policy = \"game\" needs a server with game code"),
        ("authority_policy = 'game'", "authority_policy = \"game\" needs a server with game code"),
        ("reconnect_grace_s = -1", "reconnect_grace_s"),
        ("max_relayed_bytes_per_s = nan", "max_relayed_bytes_per_s"),
    ] {
        std::fs::write(folder.path().join("server.toml"), format!("format = 1\n[session]\n{line}")).unwrap();
        let output = Served::command(folder.path(), "--config server.toml").output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(message),
            "{line}"
        );
    }
}
