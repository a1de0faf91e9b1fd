//! `inphase serve --nats` and `inphase demo --nats`, with a real `nats-server`.

use std::path::Path;

use inphase::Motion;
use inphase_test_broker::Broker;
use serde_json::Value;

use crate::serve::{Served, join, stdout_of, until};

#[test]
fn clients_of_two_servers_meet_and_a_killed_server_s_aircraft_goes() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let start =
        |name| Served::start(Path::new("."), &format!("--nats {} --world test --name {name}", broker.url()));
    let (first, second) = (start("first"), start("second"));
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
