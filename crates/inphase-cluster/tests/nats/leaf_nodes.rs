//! A hub and a leaf node, each with a JetStream domain of its own.

use inphase_cluster::{ClusterOptions, Fault};
use inphase_quic::now;
use inphase_test_broker::Broker;

use crate::site::{Site, all_see_each_other, hours_ahead, options_for, play_until, server, try_join};

fn hub_settings(leaf_port: &str) -> String {
    format!("jetstream {{ domain: hub }}\nleafnodes {{ listen: \"127.0.0.1:{leaf_port}\" }}")
}

fn hub_and_leaf() -> Option<(Broker, Broker)> {
    let hub = Broker::configured(&["-js"], &hub_settings("-1"))?;
    let remote = format!("url: \"nats://127.0.0.1:{}\"", hub.leaf_port.as_ref().unwrap());
    let leaf = format!("jetstream {{ domain: edge }}\nleafnodes {{ remotes: [{{ {remote} }}] }}");
    Some((hub, Broker::configured(&["-js"], &leaf)?))
}

fn in_domain(broker: &Broker, name: &str, domain: &str) -> ClusterOptions {
    let mut options = options_for(broker, name);
    options.jetstream_domain = Some(domain.into());
    options
}

#[test]
fn a_server_in_another_domain_is_refused_by_name_and_joins_once_given_the_worlds() {
    let Some((hub, leaf)) = hub_and_leaf() else { return };
    let mut sites = vec![Site::join(&mut [], options_for(&hub, "a"), now)];
    let mut refusal = |options| try_join(&mut sites, server(1000.0), options, now).unwrap_err().to_string();
    let split = refusal(options_for(&leaf, "b"));
    assert!(
        split.contains(r#"server "a" uses the JetStream domain "hub""#) && split.contains(r#""edge""#),
        "{split}"
    );
    let misspelt = refusal(in_domain(&leaf, "b", "hbu"));
    assert!(misspelt.contains(r#"in the domain "hbu""#), "{misspelt}");

    let joined = Site::join(&mut sites, in_domain(&leaf, "b", "hub"), hours_ahead::<5>);
    sites.push(joined);
    play_until(&mut sites, "all see each other", all_see_each_other);
    for site in &sites {
        assert_eq!((site.cluster.time_reference(), site.cluster.stats().fault), (Some("a"), None));
    }
}

#[test]
fn halves_that_started_apart_report_the_split_when_they_meet() {
    let Some((mut hub, leaf)) = hub_and_leaf() else { return };
    hub.kill();
    let mut sites = vec![Site::join(&mut [], options_for(&leaf, "b"), now)];
    hub.restart_with("jetstream { domain: hub }");
    let other = Site::join(&mut sites, options_for(&hub, "a"), hours_ahead::<5>);
    sites.push(other);
    hub.kill();
    hub.restart_with(&hub_settings(hub.leaf_port.as_ref().unwrap()));
    play_until(&mut sites, "both report the split", |sites| {
        sites.iter().all(|site| site.cluster.stats().fault == Some(Fault::SplitWorld))
    });
}
