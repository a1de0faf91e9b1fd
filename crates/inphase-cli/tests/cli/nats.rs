//! `inphase serve --nats` and `inphase demo --nats`, with a real `nats-server`.

use std::path::Path;

use inphase::{Motion, RefusalCause, To};
use inphase_test_broker::Broker;
use serde_json::Value;

use crate::player::{CARGO, Player, play_until};
use crate::serve::{Served, join, stdout_of, until};

fn start(broker: &Broker, name: &str, flags: &str) -> Served {
    Served::start(Path::new("."), &format!("--nats {} --world test --name {name} {flags}", broker.url()))
}

#[test]
fn clients_of_two_servers_meet_and_a_killed_server_s_aircraft_goes() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let [first, second] = ["first", "second"].map(|name| start(&broker, name, ""));
    let [mut owner, mut viewer] = [&first, &second].map(|served| join(&served.address).unwrap());
    let plane = owner.spawn("plane", Motion::at([1.0, 2.0, 3.0]), &[]).unwrap();
    let home = until(|| {
        owner.update().and(viewer.update()).unwrap();
        viewer.entity(plane)?.home().map(str::to_owned)
    });
    assert_eq!(home, "first");
    drop(first);
    until(|| viewer.update().map(|_| viewer.entity(plane).is_none()).unwrap().then_some(()));
}

#[test]
fn properties_and_chat_cross_from_one_server_to_another() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let [first, second] = ["first", "second"].map(|name| start(&broker, name, ""));
    let [mut owner, mut viewer] = [&first, &second].map(|served| Player::join(&served.address));
    let truck = owner.spawn_truck("KX 41", &[1, 2]);
    play_until([&mut owner, &mut viewer], |[_, viewer]| viewer.sees(truck).is_some());
    assert_eq!(viewer.sees(truck), Some(("KX 41".into(), vec![1, 2])));
    owner.client.set_property(truck, CARGO, vec![2, 3]).unwrap();
    play_until([&mut owner, &mut viewer], |[_, viewer]| viewer.sees(truck).unwrap().1 == [2, 3]);

    let mut late = Player::join(&second.address);
    owner.say(To::Client(viewer.id()), "psst");
    owner.say(To::Everyone, "hello");
    let [secret, greeting] = ["psst", "hello"].map(|line| (owner.id(), line.to_owned()));
    play_until([&mut owner, &mut viewer, &mut late], |all| {
        all.iter().all(|player| player.heard().contains(&greeting) && player.sees(truck).is_some())
    });
    assert_eq!((viewer.heard(), late.heard().len()), (vec![secret, greeting], 1));
    assert_eq!(late.sees(truck), Some(("KX 41".into(), vec![2, 3])));

    let departed = To::Client(late.id());
    drop(late);
    until(|| second.get("/metrics").contains("\ninphase_clients 1\n").then_some(()));
    owner.say(departed, "still there?");
    play_until([&mut owner], |[owner]| !owner.undelivered().is_empty());
    assert_eq!(owner.undelivered(), [(departed, RefusalCause::NotFound)]);
    assert!(second.get("/metrics").contains("\ninphase_cluster_lost_messages_total 0\n"));
}

#[cfg(unix)]
#[test]
fn a_draining_server_hands_on_the_vehicles_of_players_that_left_are_away_and_stayed() {
    use std::time::{Duration, Instant};

    use inphase::ClientEvent;

    let Some(broker) = Broker::start(&["-js"]) else { return };
    let mut first = start(&broker, "first", "--reconnect-grace-s 600 --idle-timeout-s 4 --drain-s 0");
    let second = start(&broker, "second", "");
    let [mut left, mut away, mut stayed, mut heir] =
        [&first, &first, &first, &second].map(|served| Player::join(&served.address));
    let trucks = [(&mut left, 1), (&mut away, 2), (&mut stayed, 3)].map(|(driver, number)| {
        let truck = driver.spawn_truck(&format!("KX {number}"), &[number]);
        driver.client.set_hidden_state(truck, &[number as u8]).unwrap();
        (truck, number)
    });
    play_until([&mut left, &mut away, &mut stayed, &mut heir], |[.., heir]| {
        trucks.iter().all(|&(truck, _)| heir.sees(truck).is_some())
    });
    // Hidden state is copied to the server about once a second.
    let copied = Instant::now() + Duration::from_secs(2);
    play_until([&mut left, &mut away, &mut stayed, &mut heir], |_| Instant::now() > copied);
    drop(left);
    away.crash();
    play_until([&mut stayed, &mut heir], |_| first.get("/metrics").contains("\ninphase_away_clients 1\n"));
    first.signal("TERM");
    let log = first.finish();
    assert!(!log.contains("no other server took") && log.matches("ShuttingDown").count() == 2, "{log}");

    for (truck, number) in trucks {
        play_until([&mut heir], |[heir]| heir.client.entity(truck).unwrap().home() == Some("second"));
        heir.events.clear();
        heir.client.request_authority(truck).unwrap();
        play_until([&mut heir], |[heir]| heir.client.controls(truck));
        assert_eq!(heir.sees(truck), Some((format!("KX {number}"), vec![number])));
        let has_hidden_state = |event: &_| matches!(event, ClientEvent::AuthorityGained { handover, .. } if handover.hidden_state == [number as u8]);
        assert!(heir.events.iter().any(has_hidden_state), "{:?}", heir.events);
    }
}

#[test]
fn a_server_is_unhealthy_while_nats_is_away_and_counts_what_it_drops() {
    let Some(mut broker) = Broker::start(&["-js"]) else { return };
    let served = Served::start(Path::new("."), &format!("--nats {} --world test --name a", broker.url()));
    let wait_for = |path, text| until(|| Some(served.get(path)).filter(|page| page.contains(text)));
    wait_for("/metrics", "\ninphase_cluster_connected 1\n");
    assert!(served.get("/healthz").starts_with("HTTP/1.1 200"));
    broker.kill();
    assert!(wait_for("/healthz", "no connection to NATS").starts_with("HTTP/1.1 503"));
    until(|| {
        (!served.get("/metrics").contains("\ninphase_cluster_dropped_messages_total 0\n")).then_some(())
    });
    broker.restart();
    wait_for("/healthz", "HTTP/1.1 200");
}

#[test]
fn the_demo_flies_a_formation_across_two_servers() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let args = format!("demo --nats {} --between-servers-ms 80 --seconds 8 --json", broker.url());
    let report: Value = serde_json::from_str(&stdout_of(Path::new("."), &args)).unwrap();
    assert_eq!(report["servers"], 2);
    // It runs in real time, so this leaves room for a busy machine. Ignoring the lag would make it 2,800 cm.
    assert!(report["disagreement_p95_cm"].as_f64().unwrap() < 500.0, "{report}");
    assert!(report["path_delays_ms"][0].as_f64().unwrap() > 150.0, "{report}");
}

#[cfg(unix)]
#[test]
fn a_verbose_log_has_no_password() {
    for (flags, credentials) in [
        (&["-js", "--user", "u", "--pass", "hunter2"][..], "u:hunter2"),
        (&["-js", "--auth", "hunter2"], "hunter2"),
    ] {
        let Some(broker) = Broker::start(flags) else { return };
        let url = format!("nats://{credentials}@127.0.0.1:{}", broker.port);
        let mut served =
            Served::start(Path::new("."), &format!("--nats {url},{url} --world w --name n --verbose"));
        served.signal("INT");
        let log = served.finish();
        assert!(log.contains("DEBUG") && log.contains(&broker.port) && !log.contains("hunter2"), "{log}");
    }
}
