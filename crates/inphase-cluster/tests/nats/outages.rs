//! Losing a server, and losing NATS.

use std::io::Write;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use inphase_cluster::Fault;
use inphase_test_broker::Broker;

use crate::site::{Site, all_see_each_other, hours_ahead, options_for, play_until, world};

fn agree_on_reference(sites: &mut [Site], among: &[&str]) -> bool {
    let reference = |site: &Site| site.cluster.time_reference().map(str::to_owned);
    reference(&sites[0]).is_some_and(|name| among.contains(&name.as_str()))
        && sites.iter().all(|site| reference(site) == reference(&sites[0]))
}

/// Plays on, and checks that no server's shared time ever steps. A slew is a thousand times slower.
fn play_steadily_until(sites: &mut [Site], what: &str, mut is_so: impl FnMut(&mut [Site]) -> bool) {
    let mut last_s: Vec<_> = sites.iter_mut().map(Site::timeline_s).collect();
    play_until(sites, what, |sites| {
        for (site, last_s) in sites.iter_mut().zip(&mut last_s) {
            let step_s = std::mem::replace(last_s, site.timeline_s()) - *last_s;
            assert!(step_s.abs() < 0.02, "shared time stepped by {step_s} s before {what}");
        }
        is_so(sites)
    });
}

#[test]
fn when_the_time_reference_dies_its_entities_go_and_another_keeps_its_time() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let mut sites = world(&broker, &["a", "b", "c"]);
    assert!(agree_on_reference(&mut sites, &["a"]));
    assert_eq!(sites[1].sees(sites[0].aircraft).unwrap().home(), Some("a"));

    let dead = sites.remove(0).aircraft;
    play_steadily_until(&mut sites, "another is the reference", |sites| {
        agree_on_reference(sites, &["b", "c"])
    });
    play_steadily_until(&mut sites, "its aircraft goes", |sites| {
        sites.iter().all(|site| site.sees(dead).is_none())
    });
    let mut newcomer = Site::join(&mut sites, options_for(&broker, "d"), hours_ahead::<2>);
    assert!(newcomer.timeline_s().abs() < 0.5, "the timeline is still the dead server's");
    sites.push(newcomer);
    play_until(&mut sites, "all see each other", all_see_each_other);
}

#[test]
fn a_new_server_waits_for_servers_that_have_paused_and_takes_their_time() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let mut sites = world(&broker, &["a", "b"]);
    let options = options_for(&broker, "c");
    let joining = std::thread::spawn(move || Site::join(&mut [], options, hours_ahead::<9>));
    std::thread::sleep(Duration::from_secs(6));
    play_steadily_until(&mut sites, "it has joined", |_| joining.is_finished());
    sites.push(joining.join().unwrap());
    assert!(sites.iter_mut().all(|site| site.timeline_s().abs() < 0.5));
    play_steadily_until(&mut sites, "all see each other", all_see_each_other);
}

#[test]
fn servers_that_wake_to_a_younger_timeline_keep_their_own_and_the_newcomer_takes_it() {
    for loses_storage in [false, true] {
        let Some(mut broker) = Broker::start(&["-js"]) else { return };
        let mut sites = world(&broker, &["a", "b"]);
        if loses_storage {
            broker.kill();
            broker.restart_with_empty_storage();
        }
        let mut newcomer = Site::join(&mut [], options_for(&broker, "c"), hours_ahead::<9>);
        assert!(newcomer.timeline_s() > 3600.0, "it has given up waiting");
        let woke = Instant::now();
        play_steadily_until(&mut sites, "the newcomer has their time", |_| {
            newcomer.frame();
            newcomer.timeline_s().abs() < 0.5 && woke.elapsed() > Duration::from_secs(4)
        });
        assert!(sites.iter_mut().all(|site| site.timeline_s().abs() < 0.5));
    }
}

#[test]
fn a_world_whose_servers_have_all_gone_starts_again_without_waiting_for_them() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    drop(world(&broker, &["a", "b"]));
    let started = Instant::now();
    Site::join(&mut [], options_for(&broker, "c"), hours_ahead::<9>);
    assert!(started.elapsed() < Duration::from_secs(12), "{:?}", started.elapsed());
}

#[test]
fn servers_play_on_without_nats_and_rejoin_by_themselves() {
    let Some(mut broker) = Broker::start(&["-js"]) else { return };
    let mut sites = world(&broker, &["a", "b"]);
    let [first, second] = [sites[0].aircraft, sites[1].aircraft];
    for restart in [Broker::restart, Broker::restart_with_empty_storage] {
        broker.kill();
        play_steadily_until(&mut sites, "each is alone", |sites| {
            sites[0].sees(second).is_none() && sites[1].sees(first).is_none()
        });
        for site in &sites {
            let own = site.server.entity(site.aircraft).unwrap();
            let stats = site.cluster.stats();
            assert!(stats.fault == Some(Fault::Disconnected) && stats.messages_dropped > 0, "{stats:?}");
            assert!(!stats.connected && site.server.now().secs_since(own.last_known()) < 3.0);
        }
        restart(&mut broker);
        play_steadily_until(&mut sites, "they have rejoined", |sites| {
            let age_s = sites[0]
                .server
                .entity(second)
                .map(|seen| sites[0].server.now().secs_since(seen.last_known()));
            assert!(age_s.is_none_or(|age_s| age_s < 3.0), "a state from the outage was delivered");
            assert!(sites.iter().all(|site| site.cluster.stats().fault != Some(Fault::SplitWorld)));
            all_see_each_other(sites) && agree_on_reference(sites, &["a", "b"])
        });
    }

    let heir = sites[1].player().id().unwrap();
    play_until(&mut sites, "the handover can be made", |sites| {
        sites[0].player().hand_over(first, heir).is_ok()
    });
    play_until(&mut sites, "the aircraft has moved home", |sites| {
        sites[1].sees(first).is_some_and(|seen| seen.is_owned())
            && sites[0].sees(first).unwrap().home() == Some("b")
    });
}

#[test]
fn messages_that_a_stalled_server_cannot_hold_are_counted_and_are_a_fault() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let sites = world(&broker, &["a"]);
    assert_eq!(sites[0].cluster.stats().fault, None);
    let mut publisher = TcpStream::connect(format!("127.0.0.1:{}", broker.port)).unwrap();
    let flood = "PUB inphase.test.all 1\r\n.\r\n".repeat(10_000);
    write!(publisher, "CONNECT {{\"verbose\":false}}\r\n{flood}").unwrap();
    play_until(&mut [], "the queue overflows", |_| {
        sites[0].cluster.stats().messages_dropped >= 10_000 - 8192
    });
    assert_eq!(sites[0].cluster.stats().fault, Some(Fault::DroppingMessages));
}
