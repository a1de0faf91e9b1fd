//! A server and its clients send bursts of numbered items, faster than their budgets, over bad links and through
//! frozen frames. What each receiver gets is compared with what was sent to it.

use std::collections::BTreeMap;

use inphase::model::{CuePolicy, ModelEvent};
use inphase::{
    Authority, ClientEvent, ClientId, EntityId, Kind, MAX_GAME_MESSAGE_BYTES, MAX_HIDDEN_STATE_BYTES,
    MAX_PAYLOAD_BYTES, Motion, Schema, ServerEvent, Vec3,
};
use inphase_lab::{Frames, Lab, Link, Peer, PeerId};

const KIND: &str = "crate";
const SERVER: PeerId = PeerId::SERVER;
/// With its beacon and its batons, a client stays inside the default quota.
const MAX_CLIENT_SPAWNS: usize = 48;
const BATONS_EACH: usize = 8;
/// More than a window. Every peer must have had this much waiting, or nothing was flooded.
const FLOODED_BYTES: usize = 300_000;
/// A sender with this much waiting skips its turn, as a game would.
const BACKLOG_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Spawn,
    Message,
    Cue,
    HiddenState,
}

/// Each item's number and length, by its sort, its sender and its receiver.
type Log = BTreeMap<(Item, PeerId, PeerId), Vec<(u32, usize)>>;

pub struct Flood {
    lab: Lab,
    clients: Vec<PeerId>,
    random: fastrand::Rng,
    /// The entity that each peer raises its cues on.
    beacons: BTreeMap<PeerId, EntityId>,
    /// By holder and partner, the entities that go back and forth to carry hidden state.
    batons: BTreeMap<(PeerId, PeerId), Vec<EntityId>>,
    spawned: BTreeMap<PeerId, usize>,
    most_waiting: BTreeMap<PeerId, usize>,
    /// Who sent each item, by its number.
    senders: Vec<PeerId>,
    sent: Log,
    received: Log,
}

/// The number, over and over.
fn content(number: u32, length: usize) -> Vec<u8> {
    number.to_le_bytes().into_iter().cycle().take(length).collect()
}

impl Flood {
    pub fn new(seed: u64) -> Self {
        let schema = Schema::new("flood").with_kind(Kind::new(KIND).with_send_rate_hz(2.0));
        let mut lab = Lab::new(schema, seed).unwrap();
        lab.set_frames(SERVER, Frames::PerSecond(20.0));
        let links = [
            Link::from_rtt_ms(20.0),
            Link::from_rtt_ms(150.0)
                .with_jitter_ms(20.0)
                .with_burst_loss(5.0, 3.0)
                .with_duplicate_percent(5.0),
        ];
        let clients =
            links.map(|link| lab.connect(Peer::on(link).with_frames(Frames::UnevenMs(50.0, 100.0))).unwrap());
        lab.run_until_joined().unwrap();
        lab.idle(1.0);

        let origin = Motion::at(Vec3::ZERO);
        let mut beacons = BTreeMap::from([(SERVER, lab.server_mut().spawn(KIND, origin, &[]).unwrap())]);
        let mut batons = BTreeMap::new();
        for client in clients {
            beacons.insert(client, lab.client_mut(client).spawn(KIND, origin, &[]).unwrap());
            let own = (0..BATONS_EACH).map(|_| lab.client_mut(client).spawn(KIND, origin, &[]).unwrap());
            batons.insert((client, SERVER), own.collect());
        }
        lab.idle(1.0);
        let (spawned, most_waiting, senders, sent, received) = Default::default();
        let (clients, random) = (clients.into(), fastrand::Rng::with_seed(seed));
        Self { lab, clients, random, beacons, batons, spawned, most_waiting, senders, sent, received }
    }

    /// One burst between the server and a client, in either direction, or a long frame.
    pub fn pour(&mut self) {
        let client = self.clients[self.random.usize(..self.clients.len())];
        let (from, to) = if self.random.bool() { (client, SERVER) } else { (SERVER, client) };
        if self.bytes_waiting(from) > BACKLOG_BYTES {
            return;
        }
        match self.random.u8(..17) {
            0..3 => self.spawn(from),
            3..6 => (0..500).for_each(|_| self.send_message(from, to, 40)),
            6..9 => (0..20).for_each(|_| self.send_message(from, to, MAX_GAME_MESSAGE_BYTES)),
            9..12 => (0..300).for_each(|_| self.raise_cue(from)),
            12..16 => self.pass_batons(from, to),
            _ => self.lab.freeze(to, 3.0),
        }
        let waiting = self.bytes_waiting(from);
        let most = self.most_waiting.entry(from).or_default();
        *most = waiting.max(*most);
    }

    pub fn play(&mut self, seconds: f64) {
        let until_s = self.lab.now_s() + seconds;
        while let Some(peer) = self.lab.next_frame(until_s) {
            self.lab.update(peer);
            if peer == SERVER { self.poll_server() } else { self.poll_client(peer) }
        }
    }

    pub fn assert_all_arrives(mut self) {
        let count = |log: &Log| log.values().map(Vec::len).sum::<usize>();
        let give_up_s = self.lab.now_s() + 120.0;
        while count(&self.received) < count(&self.sent) && self.lab.now_s() < give_up_s {
            self.play(1.0);
        }
        // Anything that would come twice has time to.
        self.play(2.0);
        for (&(item, from, to), sent) in &self.sent {
            let mut received = self.received.remove(&(item, from, to)).unwrap_or_default();
            if item == Item::Spawn && to != SERVER {
                // Entities appear nearest first.
                received.sort_unstable();
            }
            let first_wrong = sent.iter().zip(&received).position(|(sent, received)| sent != received);
            assert_eq!((received.len(), first_wrong), (sent.len(), None), "{item:?} from {from:?} to {to:?}");
        }
        assert_eq!(self.received, Log::new());
        // Spawns and cues reach every other peer. Messages and hidden state go between the server and a client.
        assert_eq!(self.sent.len(), 2 * 6 + 2 * 4, "{:?}", self.sent.keys());
        assert!(self.most_waiting.values().all(|&bytes| bytes > FLOODED_BYTES), "{:?}", self.most_waiting);
    }

    fn bytes_waiting(&self, peer: PeerId) -> usize {
        if peer != SERVER {
            return self.lab.client(peer).stats().bytes_waiting;
        }
        let stats = |&client| self.lab.server().connection_stats(self.lab.client_id(client)).unwrap();
        self.clients.iter().map(|client| stats(client).bytes_waiting).max().unwrap()
    }

    fn spawn(&mut self, from: PeerId) {
        let room = MAX_CLIENT_SPAWNS.saturating_sub(*self.spawned.entry(from).or_default());
        let (count, max_bytes) = if from == SERVER { (200, 1024) } else { (room.min(24), MAX_PAYLOAD_BYTES) };
        *self.spawned.entry(from).or_default() += count;
        for _ in 0..count {
            let payload = self.next_item(Item::Spawn, from, None, max_bytes);
            let motion = Motion::at(Vec3::X * (1000.0 * self.random.f64()));
            match from {
                SERVER => self.lab.server_mut().spawn(KIND, motion, &payload).unwrap(),
                client => self.lab.client_mut(client).spawn(KIND, motion, &payload).unwrap(),
            };
        }
    }

    fn send_message(&mut self, from: PeerId, to: PeerId, max_bytes: usize) {
        let bytes = self.next_item(Item::Message, from, Some(to), max_bytes);
        if from == SERVER {
            let client = self.lab.client_id(to);
            self.lab.server_mut().send_message(client, &bytes).unwrap();
        } else {
            self.lab.client_mut(from).send_message(&bytes).unwrap();
        }
    }

    fn raise_cue(&mut self, from: PeerId) {
        let (beacon, bytes) = (self.beacons[&from], self.next_item(Item::Cue, from, None, 256));
        match from {
            SERVER => self.lab.server_mut().raise_cue(beacon, &bytes, CuePolicy::EVERYONE.without_server()),
            client => self.lab.client_mut(client).raise_cue(
                beacon,
                &bytes,
                CuePolicy::EVERYONE.without_controller(),
            ),
        }
        .unwrap();
    }

    fn pass_batons(&mut self, from: PeerId, to: PeerId) {
        for baton in self.batons.remove(&(from, to)).unwrap_or_default() {
            let hidden = self.next_item(Item::HiddenState, from, Some(to), MAX_HIDDEN_STATE_BYTES);
            if from == SERVER {
                let owner = Authority::Owner(self.lab.client_id(to));
                self.lab.server_mut().set_hidden_state(baton, &hidden).unwrap();
                self.lab.server_mut().set_authority(baton, owner).unwrap();
            } else {
                self.lab.client_mut(from).set_hidden_state(baton, &hidden).unwrap();
                self.lab.client_mut(from).release_authority(baton).unwrap();
            }
        }
    }

    /// Notes an item as sent to one peer, or else to all the others.
    fn next_item(&mut self, item: Item, from: PeerId, to: Option<PeerId>, max_bytes: usize) -> Vec<u8> {
        let (number, length) = (self.senders.len() as u32, self.random.usize(4..=max_bytes));
        self.senders.push(from);
        let others = self.clients.iter().copied().chain([SERVER]).filter(|&peer| peer != from);
        for peer in others.filter(|&peer| to.is_none_or(|to| to == peer)) {
            self.sent.entry((item, from, peer)).or_default().push((number, length));
        }
        content(number, length)
    }

    /// Passes over beacons and batons, which have no payload, and a client's own spawns.
    fn note(&mut self, item: Item, to: PeerId, bytes: &[u8]) {
        let Some(&first) = bytes.first_chunk() else { return };
        let number = u32::from_le_bytes(first);
        assert!(bytes == content(number, bytes.len()), "{item:?} {number} is damaged");
        let from = self.senders[number as usize];
        if item != Item::Spawn || from != to {
            self.received.entry((item, from, to)).or_default().push((number, bytes.len()));
        }
    }

    fn peer_of(&self, client: ClientId) -> PeerId {
        self.clients.iter().copied().find(|&peer| self.lab.client_id(peer) == client).unwrap()
    }

    fn poll_server(&mut self) {
        while let Some(event) = self.lab.server_mut().poll_event() {
            match event {
                ServerEvent::Spawned { entity, .. } => {
                    let payload = self.lab.server().entity(entity).unwrap().payload().to_vec();
                    self.note(Item::Spawn, SERVER, &payload);
                }
                ServerEvent::Message { bytes, .. } => self.note(Item::Message, SERVER, &bytes),
                ServerEvent::Model(ModelEvent::Cue(cue)) => {
                    self.note(Item::Cue, SERVER, cue.bytes().unwrap())
                }
                ServerEvent::AuthorityChanged { entity, from: Authority::Owner(client), .. } => {
                    let (from, handover) =
                        (self.peer_of(client), self.lab.server().handover(entity).unwrap());
                    self.note(Item::HiddenState, SERVER, &handover.hidden_state);
                    self.batons.entry((SERVER, from)).or_default().push(entity);
                }
                ServerEvent::Left { reason, .. } => panic!("a client was disconnected: {reason}"),
                _ => {}
            }
        }
    }

    fn poll_client(&mut self, peer: PeerId) {
        while let Some(event) = self.lab.client_mut(peer).poll_event() {
            match event {
                ClientEvent::Appeared(id) => {
                    let payload = self.lab.client(peer).entity(id).unwrap().payload().to_vec();
                    self.note(Item::Spawn, peer, &payload);
                }
                ClientEvent::Message(bytes) => self.note(Item::Message, peer, &bytes),
                ClientEvent::Model(ModelEvent::Cue(cue)) => self.note(Item::Cue, peer, cue.bytes().unwrap()),
                ClientEvent::AuthorityGained { entity, handover, .. } => {
                    self.note(Item::HiddenState, peer, &handover.hidden_state);
                    self.batons.entry((peer, SERVER)).or_default().push(entity);
                }
                ClientEvent::SpawnRefused { reason, .. } => panic!("a spawn was refused: {reason}"),
                _ => {}
            }
        }
    }
}
