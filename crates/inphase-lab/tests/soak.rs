//! An hour of random joins, leaves, spawns, handovers, game state and link faults, and floods of everything reliable. It has a
//! binary of its own because it counts every allocation of the process.

#[path = "soak/flood.rs"]
mod flood;

use std::alloc::System;
use std::collections::BTreeMap;
use std::sync::Mutex;

use cap::Cap;
use inphase::{
    Authority, Client, ClientConfig, ClientId, EntityId, Group, Kind, Message, Motion, Property,
    ReconnectKey, Schema, Server, ServerConfig, SharedTime, To, Vec3, WhenOwnerLeaves,
};
use inphase_lab::{Frames, Lab, Link, Peer, PeerId};

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);
/// The tests take turns, so that one's allocations are not counted as another's.
static TURN: Mutex<()> = Mutex::new(());

const KINDS: [(&str, WhenOwnerLeaves); 3] = [
    ("goes", WhenOwnerLeaves::Despawn),
    ("coasts", WhenOwnerLeaves::CoastToRest),
    ("passes", WhenOwnerLeaves::PassToAnotherClient),
];
const MAX_ENTITIES: usize = 6;
const HEALTH: Property<u16> = Property::new("health");
const SWITCHES: Property<BTreeMap<u8, u8>> = Property::map("switches").written_by_authority();
const ORDERS: Property<u8> = Property::new("orders").for_group();
const CHAT: Message<Option<EntityId>> = Message::new("chat").between_players();

fn schema() -> Schema {
    let kind = |(name, rule)| Kind::new(name).with_send_rate_hz(10.0).claimable().when_owner_leaves(rule);
    let with_state = |kind: Kind| kind.with_property(HEALTH).with_property(SWITCHES).with_property(ORDERS);
    KINDS
        .map(kind)
        .map(with_state)
        .into_iter()
        .fold(Schema::new("soak").with_message(CHAT), Schema::with_kind)
}

fn path(entity: u64, time: SharedTime) -> Motion {
    let (sin, cos) = (0.2 * time.as_secs_f64() + (entity % 1000) as f64).sin_cos();
    Motion::at([50.0 * cos, 50.0 * sin, 0.0]).with_velocity([-10.0 * sin, 10.0 * cos, 0.0])
}

struct Soak {
    lab: Lab,
    /// The first stays for the whole run.
    peers: Vec<PeerId>,
    random: fastrand::Rng,
}

impl Soak {
    fn new() -> Self {
        let mut config = ServerConfig::default();
        config.reconnect_grace_s = 10.0;
        let mut soak = Self {
            lab: Lab::with_server(Server::new(schema(), config).unwrap(), schema(), 1),
            peers: Vec::new(),
            random: fastrand::Rng::with_seed(1),
        };
        soak.peers = (0..3).map(|seat| soak.connect(seat)).collect();
        soak
    }

    /// Half of those that take a seat are the player that had it.
    fn connect(&mut self, seat: usize) -> PeerId {
        let mut config = ClientConfig::default();
        config.reconnect_key = self.random.bool().then_some(ReconnectKey([seat as u8; 16]));
        let peer = Peer::on(Link::from_rtt_ms(80.0)).with_frames(Frames::UnevenMs(50.0, 100.0));
        self.lab.connect(peer.with_config(config)).unwrap()
    }

    fn play(&mut self, seconds: f64) {
        self.lab.run_for(seconds, |lab, peer| {
            let client = lab.client_mut(peer);
            while client.poll_event().is_some() {}
            let owned: Vec<_> =
                client.entities().filter(|entity| entity.is_owned()).map(|entity| entity.id()).collect();
            for id in owned {
                client.publish(id, path(id.to_bits(), client.now())).unwrap();
            }
        });
        while self.lab.server_mut().poll_event().is_some() {}
    }

    fn disturb(&mut self) {
        let entities: Vec<EntityId> = self.lab.server().entities().map(|entity| entity.id()).collect();
        let (seat, entity) = (self.random.usize(..self.peers.len()), self.random.choice(&entities).copied());
        let (peer, other) =
            (self.peers[seat], self.lab.client_id(self.peers[self.random.usize(..self.peers.len())]));
        if let Some(id) = entity {
            self.change_state(id, other);
        }
        // Many of these are out of date or out of turn, and are refused.
        let _ = match (self.random.u8(..12), entity) {
            (0..3, _) if entities.len() < MAX_ENTITIES => self
                .lab
                .client_mut(peer)
                .spawn(KINDS[self.random.usize(..3)].0, Motion::at(Vec3::ZERO), &[])
                .map(drop),
            (0, Some(id)) => self.lab.server_mut().despawn(id),
            (3, Some(id)) => self.lab.client_mut(peer).despawn(id),
            (4, Some(id)) => self.lab.client_mut(peer).request_authority(id),
            (5, Some(id)) => self.lab.client_mut(peer).hand_over(id, other),
            (6, Some(id)) => self.lab.server_mut().set_authority(id, Authority::Owner(other)),
            (7, Some(id)) => self.lab.client_mut(peer).release_authority(id),
            (fault, _) => {
                self.fault(fault, seat);
                Ok(())
            }
        };
    }

    fn change_state(&mut self, id: EntityId, client: ClientId) {
        let (number, server) = (self.random.u8(..), self.lab.server_mut());
        server.set_property(id, HEALTH, u16::from(number)).unwrap();
        server.set_property(id, ORDERS, number).unwrap();
        server.set_property_audience(id, ORDERS, Some(Group(0))).unwrap();
        let _ = if number < 128 {
            server.join_group(client, Group(0))
        } else {
            server.leave_group(client, Group(0))
        };
        for &peer in &self.peers {
            let value = Some(self.random.u8(..)).filter(|&value| value > 80);
            let _ = self.lab.client_mut(peer).set_entry(id, SWITCHES, &(number % 8), value.as_ref());
            let _ = self.lab.client_mut(peer).send(CHAT, To::Everyone, Some(id));
        }
    }

    fn fault(&mut self, fault: u8, seat: usize) {
        let (peer, random) = (self.peers[seat], &mut self.random);
        match fault {
            8 if seat > 0 => {
                if random.bool() {
                    // The lab has no time-out to end a session whose goodbye is blocked.
                    self.lab.link_mut(peer).up.blocked = false;
                    self.lab.client_mut(peer).leave()
                } else {
                    self.lab.disconnect(peer, "cable pulled")
                }
                self.lab.set_frames(peer, Frames::None);
                self.peers[seat] = self.connect(seat);
            }
            9 => self.lab.freeze(peer, 4.0 * random.f64()),
            _ => {
                let link = Link::from_rtt_ms(400.0 * random.f64() + 80.0).with_jitter_ms(40.0 * random.f64());
                *self.lab.link_mut(peer) =
                    link.with_burst_loss(20.0 * random.f64(), 5.0).with_duplicate_percent(5.0);
                self.lab.link_mut(peer).up.blocked = random.u8(..10) == 0;
                self.lab.link_mut(peer).down.blocked = random.u8(..10) == 0;
            }
        }
    }

    fn assert_all_agree(&mut self) {
        for &peer in &self.peers {
            *self.lab.link_mut(peer) = Link::from_rtt_ms(80.0);
        }
        self.play(25.0);
        let truth: Vec<_> =
            self.lab.server().entities().map(|entity| (entity.id(), entity.authority())).collect();
        for &peer in &self.peers {
            let seen: Vec<_> =
                self.lab.client(peer).entities().map(|entity| (entity.id(), entity.authority())).collect();
            assert_eq!(seen, truth);
            for &(id, _) in &truth {
                let (ours, theirs) =
                    (self.lab.server().entity(id).unwrap(), self.lab.client(peer).entity(id).unwrap());
                let is_member = self.lab.server().groups(self.lab.client_id(peer)).next().is_some();
                assert_eq!(
                    (theirs.property(HEALTH), theirs.property(SWITCHES), theirs.property(ORDERS)),
                    (
                        ours.property(HEALTH),
                        ours.property(SWITCHES),
                        ours.property(ORDERS).filter(|_| is_member)
                    )
                );
                let shown = self.lab.shown(peer, id).unwrap();
                let miss_m = self
                    .lab
                    .server()
                    .entity(id)
                    .unwrap()
                    .estimate(shown.time)
                    .position
                    .distance(shown.position);
                assert!(miss_m < 0.1, "{id} is shown {miss_m} m out at {} s", self.lab.now_s());
            }
        }
    }
}

fn bytes_held_by<T>(value: T) -> usize {
    let before = HEAP.allocated();
    drop(value);
    before - HEAP.allocated()
}

/// The bytes held at the end by the server and by the client that stayed throughout.
fn soak(minutes: u32) -> [usize; 2] {
    let mut soak = Soak::new();
    for _ in 0..minutes / 5 {
        for _ in 0..275 {
            soak.disturb();
            soak.play(1.0);
        }
        soak.assert_all_agree();
    }
    let server =
        std::mem::replace(soak.lab.server_mut(), Server::new(schema(), ServerConfig::default()).unwrap());
    let client = std::mem::replace(
        soak.lab.client_mut(soak.peers[0]),
        Client::new(schema(), ClientConfig::default()).unwrap(),
    );
    [bytes_held_by(server), bytes_held_by(client)]
}

#[test]
fn an_hour_of_churn_ends_with_all_peers_agreeing_and_no_more_memory_than_ten_minutes() {
    let _turn = TURN.lock();
    let (short, long) = (soak(10), soak(60));
    assert!(long[0] < short[0] * 3 / 2 && long[1] < short[1] * 3 / 2, "{short:?} bytes grew to {long:?}");
}

#[test]
fn in_floods_both_ways_every_spawn_message_cue_and_hidden_state_arrives_once_and_in_order() {
    let _turn = TURN.lock();
    for seed in 1..=2 {
        let mut flood = flood::Flood::new(seed);
        for _ in 0..120 {
            flood.pour();
            flood.play(0.25);
        }
        flood.assert_all_arrives();
    }
}
