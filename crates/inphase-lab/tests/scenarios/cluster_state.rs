//! Properties, groups and messages in a world of several servers.

use inphase::{Authority, ClientEvent, Error, RefusalCause, To};
use inphase_lab::PeerId;

use crate::arena::*;
use crate::broker::World;

/// Three servers with a client each, and each site's events.
struct Sites {
    world: World,
    peer: PeerId,
    events: Vec<(usize, ClientEvent)>,
}

impl Sites {
    fn new() -> Self {
        let mut world = World::new(3, &schema(), None, 0.04);
        let peer = (0..3).map(|site| world.lab(site).connect(bad_link()).unwrap()).last().unwrap();
        let mut sites = Self { world, peer, events: Vec::new() };
        sites.play(4.0);
        sites
    }

    fn play(&mut self, seconds: f64) {
        self.world.run_for(seconds, |site, lab, peer| {
            self.events
                .extend(std::iter::from_fn(|| lab.client_mut(peer).poll_event()).map(|event| (site, event)));
        });
    }

    fn client(&mut self, site: usize) -> &mut inphase::Client {
        self.world.lab(site).client_mut(self.peer)
    }

    fn chat(&self, at: usize) -> Vec<String> {
        let read = |(site, event): &(usize, ClientEvent)| match event {
            ClientEvent::Received(message) if *site == at => CHAT.read(message),
            _ => None,
        };
        self.events.iter().filter_map(read).collect()
    }
}

#[test]
fn properties_follow_an_entity_through_outages_and_a_handover_between_servers() {
    let mut sites = Sites::new();
    let tank = sites.client(0).spawn("tank", origin(), &[]).unwrap();
    sites.client(0).set_property(tank, CALLSIGN, "Fury".to_owned()).unwrap();
    sites.play(2.0);
    for (switch, outage_s) in [(1, 0.0), (2, 1.0), (3, 7.0)] {
        sites.world.sites[2].is_connected = false;
        sites.client(0).set_entry(tank, SWITCHES, &switch, Some(&true)).unwrap();
        sites.play(outage_s);
        sites.world.sites[2].is_connected = true;
        sites.play(4.0);
        assert_eq!(
            sites.client(2).entity(tank).unwrap().entry(SWITCHES, &switch),
            Some(true),
            "{outage_s} s"
        );
    }
    assert_eq!(
        sites.world.lab(1).server_mut().set_property(tank, HEALTH, 1),
        Err(Error::HomeElsewhere(tank))
    );

    sites.world.lab(0).server_mut().set_property(tank, CARGO, vec!["fuel".to_owned()]).unwrap();
    let heir = sites.client(1).id().unwrap();
    sites.client(0).set_entry(tank, SWITCHES, &1, None).unwrap();
    sites.client(0).hand_over(tank, heir).unwrap();
    sites.play(3.0);
    sites.client(1).set_entry(tank, SWITCHES, &4, Some(&false)).unwrap();
    sites.world.lab(1).server_mut().set_property(tank, HEALTH, 9).unwrap();
    sites.play(2.0);
    for site in 0..3 {
        let entity = sites.client(site).entity(tank).unwrap();
        assert_eq!((entity.authority(), entity.property(HEALTH)), (Authority::Owner(heir), Some(9)));
        assert_eq!(entity.property(SWITCHES), Some([(2, true), (3, true), (4, false)].into()));
        assert_eq!(entity.property(CARGO).unwrap().len(), usize::from(site == 1));
    }
}

#[test]
fn an_entity_s_groups_hold_on_every_server() {
    let mut sites = Sites::new();
    let member = sites.client(1).id().unwrap();
    sites.world.lab(1).server_mut().join_group(member, RED).unwrap();
    let home = sites.world.lab(0).server_mut();
    let [hidden, open] = [(); 2].map(|()| home.spawn("tank", origin(), &[]).unwrap());
    home.set_audience(hidden, Some(RED)).unwrap();
    home.set_property(open, ORDERS, "hold".to_owned()).unwrap();
    sites.play(2.0);
    sites.world.lab(0).server_mut().set_property_audience(open, ORDERS, Some(RED)).unwrap();
    sites.play(2.0);
    for site in 0..3 {
        let client = sites.client(site);
        let sees = [client.entity(hidden).is_some(), client.entity(open).unwrap().property(ORDERS).is_some()];
        assert_eq!(sees, [site == 1; 2]);
    }
}

#[test]
fn chat_crosses_servers_once_and_in_order_through_an_outage() {
    let mut sites = Sites::new();
    let lines: Vec<_> = (0..40).map(|line| line.to_string()).collect();
    for (place, line) in lines.iter().enumerate() {
        sites.world.sites[2].is_connected = !(5..35).contains(&place);
        sites.client(0).send(CHAT, To::Everyone, line).unwrap();
        sites.play(0.25);
    }
    sites.play(4.0);
    assert_eq!([0, 1, 2].map(|site| sites.chat(site) == lines), [true; 3]);

    sites.events.clear();
    let friend = sites.client(1).id().unwrap();
    let absent = inphase::ClientId::from_bits(friend.to_bits() + 1);
    for to in [friend, absent] {
        sites.client(0).send(CHAT, To::Client(to), "psst".to_owned()).unwrap();
    }
    sites.play(2.0);
    assert_eq!([0, 1, 2].map(|site| sites.chat(site).len()), [0, 1, 0]);
    let is_returned = |(site, event): &&(usize, ClientEvent)| {
        *site == 0 && matches!(event, ClientEvent::Undelivered { cause: RefusalCause::NotFound, .. })
    };
    assert_eq!(sites.events.iter().filter(is_returned).count(), 1);
}
