//! One world on several servers.

use inphase::model::{CuePolicy, ModelEvent};
use inphase::{
    Authority, Client, ClientEvent, EntityId, Error, Kind, Motion, Quat, Schema, Vec3, View, WhenOwnerLeaves,
};
use inphase_lab::{Peer, PeerId};
use proptest::prelude::*;

use crate::broker::World;
use crate::scene::{KIND, circle, largest, link};

const BETWEEN_SERVERS_S: f64 = 0.08;

/// A pilot on each server, who flies whatever it owns round one circle.
struct Squadron {
    world: World,
    pilot: PeerId,
    aircraft: Vec<EntityId>,
    /// Where each server's pilot flies, from the circle.
    offsets: Vec<Vec3>,
    events: Vec<(usize, ClientEvent)>,
    /// For each pilot and frame, the time and where it showed each aircraft.
    seen: Vec<Vec<(f64, Vec<Option<Vec3>>)>>,
}

fn schema(name: &str) -> Schema {
    let kind = Kind::new(KIND).with_view(View::Present).claimable();
    Schema::new(name).with_kind(kind.when_owner_leaves(WhenOwnerLeaves::ServerCarriesOn))
}

fn path(t_s: f64, offset: Vec3) -> Motion {
    let mut motion = circle(t_s).with_spin(Vec3::Z * 0.3);
    motion.rotation = Quat::from_scaled_axis(Vec3::Z * (0.3 * t_s));
    motion.position += offset;
    motion
}

impl Squadron {
    fn new(offsets: &[Vec3]) -> Self {
        let mut world = World::new(offsets.len(), &schema("world"), Some(1000.0), BETWEEN_SERVERS_S);
        let pilot =
            (0..offsets.len()).map(|site| world.lab(site).connect(link(60.0)).unwrap()).last().unwrap();
        world.idle(2.0);
        let now_s = world.now_s;
        let spawn = |(site, &offset)| {
            world.lab(site).client_mut(pilot).spawn(KIND, path(now_s, offset), b"hi").unwrap()
        };
        let aircraft = offsets.iter().enumerate().map(spawn).collect();
        let seen = vec![Vec::new(); offsets.len()];
        let mut squadron =
            Self { world, pilot, aircraft, offsets: offsets.to_vec(), events: Vec::new(), seen };
        squadron.fly(4.0);
        squadron.seen.iter_mut().for_each(Vec::clear);
        squadron
    }

    fn in_formation(servers: usize) -> Self {
        Self::new(&(0..servers).map(|place| Vec3::Z * (10.0 * place as f64)).collect::<Vec<_>>())
    }

    fn fly(&mut self, seconds: f64) {
        self.world.run_for(seconds, |site, lab, peer| {
            let (t_s, client) = (lab.now_s(), lab.client_mut(peer));
            self.events.extend(std::iter::from_fn(|| client.poll_event()).map(|event| (site, event)));
            for (&id, &offset) in self.aircraft.iter().zip(&self.offsets) {
                if client.entity(id).is_some_and(|entity| entity.is_owned()) {
                    client.publish(id, path(t_s, offset)).unwrap();
                }
            }
            let shown = self.aircraft.iter().map(|&id| Some(client.entity(id)?.shown().position));
            self.seen[site].push((t_s, shown.collect()));
        });
    }

    fn client(&mut self, site: usize) -> &mut Client {
        self.world.lab(site).client_mut(self.pilot)
    }

    fn error_m(&self, site: usize, aircraft: usize) -> f64 {
        let truth = |t_s| path(t_s, self.offsets[aircraft]).position;
        largest(self.seen[site].iter().map(|(t_s, shown)| shown[aircraft].unwrap().distance(truth(*t_s))))
    }

    /// The servers that take themselves for its home, and those whose pilots own it.
    fn holders(&mut self, id: EntityId) -> [Vec<usize>; 2] {
        let sites = 0..self.world.sites.len();
        let is_home =
            |&site: &usize| self.world.lab(site).server().entity(id).is_some_and(|one| !one.is_mirror());
        let homes = sites.clone().filter(is_home).collect();
        [
            homes,
            sites.filter(|&site| self.client(site).entity(id).is_some_and(|one| one.is_owned())).collect(),
        ]
    }

    fn refusals(&self, site: usize) -> Vec<&str> {
        let reasons = self.events.iter().filter_map(|(to, event)| match event {
            ClientEvent::AuthorityRefused { reason, .. } if *to == site => Some(reason.as_str()),
            _ => None,
        });
        reasons.collect()
    }
}

#[test]
fn pilots_on_different_servers_see_each_other_now_with_home_and_path_delay() {
    let mut squadron = Squadron::in_formation(2);
    squadron.fly(5.0);
    assert!(squadron.error_m(0, 1) < 0.1 && squadron.error_m(1, 0) < 0.1);
    let [own, other] = squadron.aircraft[..] else { unreachable!() };
    assert_ne!(own, other);
    let [own, other] = [own, other].map(|id| {
        let entity = squadron.client(0).entity(id).unwrap();
        (entity.home().map(str::to_owned), entity.payload().to_vec(), entity.path_delay().as_millis())
    });
    assert_eq!(
        (own, other.0, other.1),
        ((Some("a".into()), b"hi".into(), 0), Some("b".into()), b"hi".into())
    );
    assert!((135..155).contains(&other.2), "30 ms up, 80 ms across and 30 ms down took {} ms", other.2);
}

#[test]
fn cues_and_despawns_cross_servers_and_only_the_home_may_change_an_entity() {
    let mut squadron = Squadron::in_formation(2);
    let id = squadron.aircraft[0];
    assert_eq!(squadron.world.lab(1).server_mut().despawn(id), Err(Error::HomeElsewhere(id)));
    squadron.client(0).raise_cue(id, b"bang", CuePolicy::EVERYONE).unwrap();
    squadron.fly(0.5);
    let is_bang = |event: &ClientEvent| matches!(event, ClientEvent::Model(ModelEvent::Cue(cue)) if cue.bytes() == Some(b"bang"));
    assert_eq!(squadron.events.iter().filter(|(site, event)| *site == 1 && is_bang(event)).count(), 1);
    squadron.client(0).despawn(id).unwrap();
    squadron.fly(0.5);
    assert!(squadron.client(1).entity(id).is_none());
}

#[test]
fn a_server_receives_only_the_regions_around_its_clients() {
    let received = |offsets: &[Vec3]| {
        let mut squadron = Squadron::new(offsets);
        squadron.world.sites[0].bytes_received = 0;
        squadron.fly(3.0);
        (squadron.world.lab(0).server().entities().count(), squadron.world.sites[0].bytes_received as f64)
    };
    let (near, far) = (Vec3::Z * 900.0, Vec3::X * 5000.0);
    let (pair, crowd) = (received(&[Vec3::ZERO, near]), received(&[Vec3::ZERO, near, far, far]));
    assert_eq!((pair.0, crowd.0), (2, 2));
    assert!(crowd.1 < 1.2 * pair.1, "only heartbeats and clock samples are added: {pair:?} {crowd:?}");
}

#[test]
fn an_entity_at_rest_appears_to_a_client_that_comes_near_and_goes_when_it_leaves() {
    let mut squadron = Squadron::in_formation(2);
    let far = Vec3::X * 50_000.0;
    let beacon = squadron.world.lab(0).server_mut().spawn(KIND, Motion::at(far), &[]).unwrap();
    for (viewpoint, seconds, is_seen) in
        [(None, 2.0, false), (Some(far), 3.0, true), (Some(far), 8.0, true), (None, 8.0, false)]
    {
        squadron.client(1).set_viewpoint(viewpoint).unwrap();
        squadron.fly(seconds);
        assert_eq!(squadron.client(1).entity(beacon).is_some(), is_seen);
        assert_eq!(squadron.world.lab(1).server().entity(beacon).is_some(), is_seen);
    }
}

#[test]
fn a_pilot_takes_over_a_vehicle_from_another_server_with_its_hidden_state_and_no_jump() {
    let mut squadron = Squadron::in_formation(3);
    let id = squadron.aircraft[0];
    squadron.client(1).request_authority(id).unwrap();
    squadron.fly(0.5);
    assert!(squadron.refusals(1)[0].ends_with("controls it"));

    squadron.client(0).set_hidden_state(id, b"trim").unwrap();
    squadron.client(0).release_authority(id).unwrap();
    squadron.fly(0.1);
    squadron.client(1).request_authority(id).unwrap();
    squadron.fly(2.0);
    assert_eq!(squadron.holders(id), [[1], [1]]);
    let heir = squadron.client(2).id().unwrap();
    squadron.client(1).hand_over(id, heir).unwrap();
    squadron.fly(2.0);
    assert_eq!(squadron.holders(id), [[2], [2]]);
    let inherited = squadron.events.iter().filter(|(_, event)| {
        matches!(event, ClientEvent::AuthorityGained { handover, .. } if handover.hidden_state == b"trim")
    });
    assert_eq!(inherited.count(), 2);
    for site in 0..3 {
        let seen = squadron.client(site).entity(id).unwrap();
        assert_eq!((seen.home(), seen.authority()), (Some("c"), Authority::Owner(heir)));
        assert!(squadron.error_m(site, 0) < 0.5, "{} m out on server {site}", squadron.error_m(site, 0));
    }
}

#[test]
fn a_vehicle_offered_to_a_server_that_has_died_is_taken_back_and_a_request_to_one_is_answered() {
    let mut squadron = Squadron::in_formation(2);
    let ([own, other], heir) = ([0, 1].map(|site| squadron.aircraft[site]), squadron.client(1).id().unwrap());
    squadron.world.sites[1].is_connected = false;
    squadron.client(0).hand_over(own, heir).unwrap();
    squadron.client(0).request_authority(other).unwrap();
    squadron.fly(6.0);
    assert_eq!(squadron.holders(own), [vec![0], vec![]]);
    assert_eq!(squadron.refusals(0), ["the entity's home server did not answer"]);
}

#[test]
fn a_partition_at_any_point_of_a_handover_leaves_one_home_and_undoes_no_despawn() {
    for cut_after_s in [0.05, 0.15, 0.22, 0.3, 0.4] {
        let mut squadron = Squadron::in_formation(2);
        let (id, heir) = (squadron.aircraft[1], squadron.client(0).id().unwrap());
        squadron.client(1).hand_over(id, heir).unwrap();
        squadron.fly(cut_after_s);
        squadron.world.sites[1].is_connected = false;
        squadron.fly(8.0);
        let [homes, _] = squadron.holders(id);
        assert!(homes.len() <= 1, "{cut_after_s}: {homes:?}");
        homes.iter().for_each(|&home| squadron.world.lab(home).server_mut().despawn(id).unwrap());
        squadron.world.sites[1].is_connected = true;
        squadron.fly(4.0);
        // A commit that was cut off arrives now.
        let expected = if homes.is_empty() { vec![0] } else { vec![] };
        assert_eq!(squadron.holders(id), [expected.clone(), expected], "{cut_after_s}");
    }
}

#[test]
fn reliable_cues_and_a_despawn_cross_once_and_in_order_after_the_broker_was_away() {
    let mut squadron = Squadron::in_formation(2);
    let id = squadron.aircraft[0];
    for (number, is_connected) in [(1, true), (2, false), (3, false), (4, true), (5, false)] {
        squadron.world.sites[1].is_connected = is_connected;
        squadron.client(0).raise_cue(id, &[number], CuePolicy::EVERYONE).unwrap();
        squadron.fly(0.7);
    }
    squadron.client(0).despawn(id).unwrap();
    squadron.fly(0.7);
    squadron.world.sites[1].is_connected = true;
    squadron.fly(2.0);
    let heard = squadron.events.iter().filter_map(|event| match event {
        (1, ClientEvent::Model(ModelEvent::Cue(cue))) => cue.bytes(),
        _ => None,
    });
    assert_eq!(heard.collect::<Vec<_>>(), [[1], [2], [3], [4], [5]]);
    assert!(
        squadron.events.iter().any(|event| matches!(event, (1, ClientEvent::Gone { despawned: true, .. })))
    );
}

#[test]
fn a_server_that_drains_hands_its_parked_vehicles_to_an_empty_one() {
    let mut world = World::new(2, &schema("world"), Some(1000.0), BETWEEN_SERVERS_S);
    let pilot = world.lab(0).connect(link(60.0)).unwrap();
    world.idle(2.0);
    let client = world.lab(0).client_mut(pilot);
    let parked = client.spawn(KIND, Motion::at(Vec3::X * 9000.0), b"mine").unwrap();
    client.set_hidden_state(parked, b"fuel").unwrap();
    client.leave();
    world.idle(1.0);
    world.lab(0).server_mut().cluster().unwrap().drain();
    assert_eq!(world.lab(0).server_mut().cluster().unwrap().status().entities_to_hand_on, 1);
    world.idle(1.0);
    assert_eq!(world.lab(0).server_mut().cluster().unwrap().status().entities_to_hand_on, 0);
    world.sites[0].is_connected = false;
    world.idle(10.0);
    let server = world.lab(1).server();
    assert!(server.entity(parked).is_some_and(|entity| !entity.is_mirror() && entity.payload() == b"mine"));
    assert_eq!(server.handover(parked).unwrap().hidden_state, b"fuel");
}

#[test]
fn when_the_time_reference_dies_its_entities_fade_and_go_and_shared_time_does_not_step() {
    let mut squadron = Squadron::in_formation(3);
    let dead = squadron.aircraft[0];
    squadron.world.sites[0].is_connected = false;
    squadron.fly(3.5);
    assert!(squadron.client(1).entity(dead).unwrap().stats().stale);
    squadron.world.make_time_reference(2);
    squadron.fly(20.0);
    assert!(squadron.client(1).entity(dead).is_none());
    assert!(squadron.error_m(1, 2) < 0.1 && squadron.error_m(2, 1) < 0.1);
    assert_eq!([1, 2].map(|site| squadron.client(site).stats().clock.resets), [0, 0]);
}

#[test]
fn a_stock_server_with_no_clients_holds_newcomers_to_the_world_s_schema() {
    let mut world = World::new(2, &schema("world"), None, BETWEEN_SERVERS_S);
    world.lab(0).connect(link(60.0)).unwrap();
    world.idle(1.0);
    let stranger = world.lab(1).connect(Peer::on(link(60.0)).with_schema(schema("other"))).unwrap();
    world.idle(1.0);
    let event = world.lab(1).client_mut(stranger).poll_event();
    assert!(
        matches!(&event, Some(ClientEvent::Disconnected { reason, .. }) if reason.contains("\"world\" is not")),
        "{event:?}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn random_handovers_and_partitions_end_with_one_home(steps in prop::collection::vec((0..8, 0..3usize, 0.0..1.0), 25)) {
        let mut squadron = Squadron::in_formation(3);
        let id = squadron.aircraft[0];
        for (action, site, wait_s) in steps {
            let (heir, owner) = (squadron.client(site).id().unwrap(), squadron.holders(id)[1].first().copied().unwrap_or(site));
            // Many of these are out of turn, and are refused.
            let _ = match action {
                0..2 => squadron.client(site).request_authority(id),
                2..5 => squadron.client(owner).hand_over(id, heir),
                5 => squadron.client(owner).release_authority(id),
                _ => {
                    squadron.world.sites[site].is_connected ^= true;
                    Ok(())
                }
            };
            squadron.fly(wait_s);
            prop_assert!(squadron.holders(id).iter().all(|holders| holders.len() <= 1));
        }
        squadron.world.sites.iter_mut().for_each(|site| site.is_connected = true);
        squadron.fly(6.0);
        let [homes, owners] = squadron.holders(id);
        prop_assert!(homes.len() == 1 && (owners.is_empty() || owners == homes), "{homes:?} {owners:?}");
    }

    #[test]
    fn damaged_messages_from_another_server_cause_no_panic(damage in prop::collection::vec(any::<(usize, u8)>(), 300)) {
        let mut squadron = Squadron::in_formation(2);
        for (place, byte) in damage {
            squadron.fly(0.01);
            let mut message = squadron.world.sites[0].last_received.clone();
            let (length, lab) = (message.len(), squadron.world.lab(0));
            message[place % length] = byte;
            let now = lab.local_time(PeerId::SERVER);
            drop(lab.server_mut().cluster().unwrap().handle_message(&message, now));
        }
        prop_assert!(squadron.client(0).is_joined());
    }
}
