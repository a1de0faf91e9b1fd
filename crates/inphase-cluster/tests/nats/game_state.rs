//! Properties and games' messages, when a server leaves and when NATS is away.

use inphase::{ClientId, Motion, To};
use inphase_test_broker::Broker;

use crate::site::{CHAT, FUEL, Site, play_until, world};

fn leave(sites: &mut Vec<Site>) -> usize {
    let Site { mut server, cluster, .. } = sites.remove(0);
    let leaving = std::thread::spawn(move || cluster.leave(&mut server));
    play_until(sites, "it has left", |_| leaving.is_finished());
    leaving.join().unwrap()
}

fn dismiss_player(site: &mut Site) {
    let player = site.player().id().unwrap();
    site.server.disconnect(player, "closing");
}

#[test]
fn a_server_that_leaves_hands_on_a_parked_vehicle_with_its_properties() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let mut sites = world(&broker, &["a", "b"]);
    // One is out of the other server's range, so that it has no mirror of it.
    let vehicles = [(10.0, 40), (50_000.0, 70)].map(|(east_m, fuel)| {
        let vehicle = sites[0].server.spawn("parked", Motion::at([east_m, 0.0, 0.0]), &[]).unwrap();
        sites[0].server.set_property(vehicle, FUEL, fuel).unwrap();
        vehicle
    });
    play_until(&mut sites, "the near one is seen", |sites| sites[1].sees(vehicles[0]).is_some());
    sites[0].server.set_property(vehicles[0], FUEL, 39).unwrap();
    dismiss_player(&mut sites[0]);
    assert_eq!(leave(&mut sites), 0);

    let found =
        vehicles.map(|vehicle| sites[0].server.entity(vehicle).map(|it| (it.is_mirror(), it.property(FUEL))));
    assert_eq!(found, [Some((false, Some(39))), Some((false, Some(70)))]);
    sites[0].server.set_property(vehicles[0], FUEL, 38).unwrap();
    play_until(&mut sites, "its new home's change is seen", |sites| {
        sites[0].sees(vehicles[0]).unwrap().property(FUEL) == Some(38)
    });
}

#[test]
fn the_last_message_of_a_server_with_nothing_to_hand_on_arrives() {
    let Some(broker) = Broker::start(&["-js"]) else { return };
    let mut sites = world(&broker, &["a", "b"]);
    dismiss_player(&mut sites[0]);
    sites[0].server.send(CHAT, To::Everyone, "goodbye".to_owned()).unwrap();
    assert_eq!(leave(&mut sites), 0);
    play_until(&mut sites, "it is heard", |sites| sites[0].heard == ["goodbye"]);
}

#[test]
fn messages_wait_through_an_outage_and_those_past_what_is_kept_are_counted() {
    let Some(mut broker) = Broker::start(&["-js"]) else { return };
    let mut sites = world(&broker, &["a", "b"]);
    let mut send_in_an_outage = |sites: &mut [Site], to, lines: Vec<String>| {
        broker.kill();
        play_until(sites, "NATS is missed", |sites| sites.iter().all(|site| !site.cluster.stats().connected));
        lines.into_iter().for_each(|line| sites[0].server.send(CHAT, to, line).unwrap());
        sites.iter_mut().for_each(Site::frame);
        broker.restart();
    };
    send_in_an_outage(&mut sites, To::Everyone, vec!["one".into(), "two".into()]);
    play_until(&mut sites, "both are heard", |sites| sites[1].heard == ["one", "two"]);
    assert_eq!(sites[1].cluster.stats().messages_lost, 0);

    // 32 MiB holds 558 of these. They are for a client that never was, so that no player has to take them.
    let nobody = ClientId::from_bits(sites[1].player().id().unwrap().to_bits() + 1);
    send_in_an_outage(&mut sites, To::Client(nobody), vec!["a".repeat(60_000); 600]);
    play_until(&mut sites, "the loss is known", |sites| sites[1].cluster.stats().messages_lost > 0);
    assert_eq!(sites[1].cluster.stats().messages_lost, 42);
}
