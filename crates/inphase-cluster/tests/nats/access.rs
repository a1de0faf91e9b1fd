//! Getting in: credentials, TLS, and the mistakes of setting up.

use inphase_cluster::{Cluster, ClusterOptions, Fault};
use inphase_quic::now;
use inphase_test_broker::Broker;

use crate::site::{Site, all_see_each_other, options_for, play_until, server, try_join};

fn refusal(options: ClusterOptions) -> String {
    Cluster::join(&mut server(1000.0), options, now).unwrap_err().to_string()
}

#[test]
fn a_password_and_a_trusted_certificate_are_both_needed() {
    let (folder, identity) =
        (tempfile::tempdir().unwrap(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let [certificate, key] =
        ["certificate", "key"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&certificate, identity.cert.pem()).unwrap();
    std::fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
    let flags = [
        "-js",
        "--user",
        "game",
        "--pass",
        "p@ss word",
        "--tls",
        "--tlscert",
        &certificate,
        "--tlskey",
        &key,
    ];
    let Some(broker) = Broker::start(&flags) else { return };
    let options = |password: &str, is_trusted: bool| {
        let mut options =
            ClusterOptions::new(format!("tls://game:{password}@127.0.0.1:{}", broker.port), "test", "a");
        options.ca_file = is_trusted.then(|| certificate.clone().into());
        options
    };
    let wrong_password = refusal(options("secret", true));
    assert!(
        wrong_password.contains("authorization") && !wrong_password.contains("secret"),
        "{wrong_password}"
    );
    let untrusted = refusal(options("p%40ss%20word", false));
    assert!(untrusted.contains("certificate"), "{untrusted}");
    assert!(Site::join(&mut [], options("p%40ss%20word", true), now).cluster.stats().connected);
}

#[test]
fn a_broker_without_jetstream_or_out_of_reach_is_named_as_the_cause() {
    let Some(mut broker) = Broker::start(&[]) else { return };
    assert!(refusal(options_for(&broker, "a")).contains("needs JetStream"));
    broker.kill();
    assert!(refusal(options_for(&broker, "a")).starts_with("cannot connect to NATS"));
}

/// A user with the rights that the manual lists, less those that are denied.
fn rights(publish_denied: &str, subscribe_denied: &str) -> String {
    format!(
        r#"authorization {{ users = [{{ user: game, password: game, permissions: {{
            publish: {{ allow: ["inphase.test.>", "$KV.inphase-1-test.>", "$JS.API.>"], deny: ["{publish_denied}"] }}
            subscribe: {{ allow: ["inphase.test.>", "_INBOX.>"], deny: ["{subscribe_denied}"] }}
        }} }}] }}"#
    )
}

fn as_user(broker: &Broker, name: &str) -> ClusterOptions {
    ClusterOptions::new(format!("nats://game:game@127.0.0.1:{}", broker.port), "test", name)
}

#[test]
fn a_right_that_joining_needs_is_named() {
    for (publish, subscribe, named) in [
        ("$JS.API.>", "none", "Publish to \"$JS.API."),
        ("none", "_INBOX.>", "Subscription to \"_INBOX."),
        ("none", "inphase.test.all", "Subscription to \"inphase.test.all"),
    ] {
        let Some(broker) = Broker::configured(&["-js"], &rights(publish, subscribe)) else { return };
        let refusal = refusal(as_user(&broker, "a"));
        assert!(refusal.contains(named), "{refusal}");
    }
}

#[test]
fn a_refused_subscription_is_a_fault_until_the_right_is_granted() {
    // Reloading turns JetStream off unless the file asks for it.
    let storage = tempfile::tempdir().unwrap();
    let denying =
        |subjects| format!("jetstream {{ store_dir: {:?} }}\n{}", storage.path(), rights("none", subjects));
    let Some(broker) = Broker::configured(&[], &denying("inphase.test.region.>")) else { return };
    let mut sites = Vec::new();
    for name in ["a", "b"] {
        let site = Site::join(&mut sites, as_user(&broker, name), now);
        sites.push(site);
    }
    let all_have =
        |fault| move |sites: &mut [Site]| sites.iter().all(|site| site.cluster.stats().fault == fault);
    play_until(&mut sites, "both report it", all_have(Some(Fault::Refused)));
    assert!(!all_see_each_other(&mut sites));
    broker.reload(&denying("none"));
    play_until(&mut sites, "all see each other", all_see_each_other);
    play_until(&mut sites, "the fault clears", all_have(None));
}

#[test]
fn a_server_with_another_range_is_turned_away_with_both() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let mut sites = [Site::join(&mut [], options_for(&broker, "a"), now)];
    let refusal =
        try_join(&mut sites, server(500.0), options_for(&broker, "b"), now).unwrap_err().to_string();
    assert!(refusal.contains("\"a\": its interest range is 1000 m, and this server's is 500 m"), "{refusal}");
}
