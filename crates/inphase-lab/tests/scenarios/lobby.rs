//! The set-up that scenarios of a session's life share: clients that drive what they own and load what they are asked to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use inphase::{
    Authority, Client, ClientEvent, ClientId, DisconnectCause, EntityId, Handover, Kind, Motion, Property,
    Scene, Schema, Server, ServerConfig, ServerEvent, Vec3, WhenOwnerLeaves,
};
use inphase_lab::{Frames, Lab, Link, Peer, PeerId};

use crate::walker::{WALKER, Walker};

/// Also stands for a listen server's player.
pub const SERVER: PeerId = PeerId::SERVER;
pub const SEEDS: RangeInclusive<u64> = 1..=3;
pub const GRACE_S: f64 = 20.0;
pub const AMMUNITION: Property<u16> = Property::new("ammunition").for_controller();

pub fn schema() -> Schema {
    Schema::new("lobby")
        .with_kind(Walker::PLAIN.kind().with_property(AMMUNITION))
        .with_kind(Kind::new("car").claimable().with_property(AMMUNITION))
        .with_kind(Kind::new("drone").claimable().when_owner_leaves(WhenOwnerLeaves::Despawn))
        .with_kind(Kind::new("ball").when_owner_leaves(WhenOwnerLeaves::PassToAnotherClient))
        .with_kind(Kind::new("orders").without_motion().for_group())
        .with_kind(Kind::new("match").without_motion())
}

pub fn bad_link() -> Link {
    Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0).with_duplicate_percent(2.0)
}

pub fn named(subject: &str) -> Peer {
    Peer::on(bad_link()).with_subject(subject)
}

pub fn with_grace() -> ServerConfig {
    let mut config = ServerConfig::default();
    config.reconnect_grace_s = GRACE_S;
    config
}

pub fn moving(x_m: f64, speed_mps: f64) -> Motion {
    Motion::at(Vec3::X * x_m).with_velocity(Vec3::X * speed_mps)
}

/// An owned entity goes straight on from where it was given.
struct Drive {
    start: Motion,
    base: Option<EntityId>,
    since_s: f64,
}

pub struct Lobby {
    pub lab: Lab,
    /// Since the last run began, each with its true time.
    pub events: Vec<(PeerId, f64, ClientEvent)>,
    pub server_events: Vec<(f64, ServerEvent)>,
    /// How long a client takes to load a scene. The default is no time.
    pub loading_s: BTreeMap<PeerId, f64>,
    loads: BTreeMap<PeerId, (f64, Scene)>,
    drives: BTreeMap<(PeerId, EntityId), Drive>,
}

impl Lobby {
    pub fn new(config: ServerConfig, seed: u64) -> Self {
        Self::of(schema(), config, seed)
    }

    pub fn of(schema: Schema, config: ServerConfig, seed: u64) -> Self {
        let mut lab = Lab::with_server(Server::new(schema.clone(), config).unwrap(), schema, seed);
        lab.set_frames(SERVER, Frames::PerSecond(60.0));
        let (events, server_events, loading_s, loads, drives) = Default::default();
        Self { lab, events, server_events, loading_s, loads, drives }
    }

    pub fn join<const N: usize>(&mut self, peers: [Peer; N]) -> [PeerId; N] {
        let peers = peers.map(|peer| self.lab.connect(peer).unwrap());
        self.play(3.0);
        peers
    }

    pub fn rejoin(&mut self, peer: PeerId) -> PeerId {
        let again = self.lab.reconnect(peer).unwrap();
        self.play(3.0);
        again
    }

    pub fn server(&mut self) -> &mut Server {
        self.lab.server_mut()
    }

    pub fn client(&mut self, peer: PeerId) -> &mut Client {
        if peer == SERVER { self.server().local_player_mut().unwrap() } else { self.lab.client_mut(peer) }
    }

    pub fn id(&self, peer: PeerId) -> ClientId {
        if peer == SERVER {
            self.lab.server().local_player().unwrap().id().unwrap()
        } else {
            self.lab.client_id(peer)
        }
    }

    /// The server spawns it and gives it to the client: to predict if it is a walker, and otherwise to own.
    pub fn give(&mut self, kind: &str, motion: Motion, client: ClientId) -> EntityId {
        let entity = self.server().spawn(kind, motion, &[]).unwrap();
        let to = if kind == WALKER { Authority::Predicted(client) } else { Authority::Owner(client) };
        self.server().set_authority(entity, to).unwrap();
        entity
    }

    pub fn spawn(&mut self, peer: PeerId, kind: &str, start: Motion) -> EntityId {
        let entity = self.client(peer).spawn(kind, start, &[]).unwrap();
        self.drives.insert((peer, entity), Drive { start, base: None, since_s: self.lab.now_s() });
        entity
    }

    /// Its owner keeps it at this place on `base` from now on.
    pub fn board(&mut self, peer: PeerId, rider: EntityId, base: EntityId, x_m: f64) {
        self.drives.insert((peer, rider), Drive { start: moving(x_m, 0.0), base: Some(base), since_s: 0.0 });
    }

    pub fn play(&mut self, seconds: f64) {
        self.run(seconds, |_, _| {});
    }

    /// The record of events starts afresh. `game` is called at the end of each peer's frame.
    pub fn run(&mut self, seconds: f64, mut game: impl FnMut(&mut Self, PeerId)) {
        self.events.clear();
        self.server_events.clear();
        let until_s = self.lab.now_s() + seconds;
        while let Some(peer) = self.lab.next_frame(until_s) {
            self.lab.update(peer);
            while peer == SERVER
                && let Some(event) = self.server().poll_event()
            {
                self.server_events.push((self.lab.now_s(), event));
            }
            if peer != SERVER || self.lab.server().local_player().is_some() {
                self.client_frame(peer);
            }
            game(self, peer);
        }
    }

    fn client_frame(&mut self, peer: PeerId) {
        let now_s = self.lab.now_s();
        while let Some(event) = self.client(peer).poll_event() {
            match &event {
                ClientEvent::AuthorityGained { entity, handover, .. }
                | ClientEvent::Corrected { entity, handover, .. } => {
                    let drive = Drive { start: handover.motion, base: handover.base, since_s: now_s };
                    self.drives.insert((peer, *entity), drive);
                }
                ClientEvent::LoadScene(scene) => {
                    let ready_s = now_s + self.loading_s.get(&peer).unwrap_or(&0.0);
                    self.loads.insert(peer, (ready_s, scene.clone()));
                }
                _ => {}
            }
            self.events.push((peer, now_s, event));
        }
        if self.client(peer).is_joined()
            && self.loads.get(&peer).is_some_and(|(ready_s, _)| *ready_s <= now_s)
        {
            let (_, scene) = self.loads.remove(&peer).unwrap();
            self.client(peer).finish_loading(&scene).unwrap();
        }
        let owned = self.client(peer).entities().filter(|entity| entity.is_owned() && entity.has_motion());
        for entity in owned.map(|entity| entity.id()).collect::<Vec<_>>() {
            let Drive { start: mut motion, base, since_s } = self.drives[&(peer, entity)];
            motion.position += motion.velocity.unwrap() * (now_s - since_s);
            match base {
                Some(base) => self.client(peer).publish_on(entity, base, motion).unwrap(),
                None => self.client(peer).publish(entity, motion).unwrap(),
            }
        }
    }

    pub fn authority(&self, entity: EntityId) -> Option<Authority> {
        self.lab.server().entity(entity).map(|entity| entity.authority())
    }

    pub fn controlled(&mut self, peer: PeerId) -> Vec<EntityId> {
        self.client(peer).controlled().collect()
    }

    pub fn seen(&mut self, peer: PeerId) -> Vec<EntityId> {
        self.client(peer).entities().map(|entity| entity.id()).collect()
    }

    pub fn heard<T>(&self, by: PeerId, read: impl Fn(&ClientEvent) -> Option<T>) -> Vec<T> {
        self.events.iter().filter(|(peer, ..)| *peer == by).filter_map(|(.., event)| read(event)).collect()
    }

    pub fn handover(&self, to: PeerId, of: EntityId) -> Handover {
        let mut handovers = self.heard(to, |event| match event {
            ClientEvent::AuthorityGained { entity, handover, .. } if *entity == of => Some(*handover.clone()),
            _ => None,
        });
        assert_eq!(handovers.len(), 1, "{:?}", self.events);
        handovers.remove(0)
    }

    pub fn disconnection(&self, peer: PeerId) -> Option<(DisconnectCause, String)> {
        let mut all = self.heard(peer, |event| match event {
            ClientEvent::Disconnected { cause, reason, .. } => Some((*cause, reason.clone())),
            _ => None,
        });
        assert!(all.len() <= 1, "{all:?}");
        all.pop()
    }

    /// What the server's game has heard of a client in the last run, in a word or two for each event.
    pub fn story(&self, of: ClientId) -> Vec<String> {
        let tell = |(_, event): &(f64, ServerEvent)| match *event {
            ServerEvent::JoinRequested { client, .. } => Some((client, "asked".to_owned())),
            ServerEvent::Joined(client) => Some((client, "joined".into())),
            ServerEvent::Quiet(client) => Some((client, "quiet".into())),
            ServerEvent::Heard(client) => Some((client, "heard".into())),
            ServerEvent::SceneLoaded(client) => Some((client, "loaded".into())),
            ServerEvent::Away { client, cause, .. } => Some((client, format!("away: {cause:?}"))),
            ServerEvent::Rejoined { client, previous, .. } => Some((client, format!("was {previous}"))),
            ServerEvent::Left { client, cause, .. } => Some((client, format!("left: {cause:?}"))),
            ServerEvent::Refused { client, cause, .. } => Some((client, format!("refused: {cause:?}"))),
            _ => None,
        };
        self.server_events
            .iter()
            .filter_map(tell)
            .filter(|(client, _)| *client == of)
            .map(|(_, word)| word)
            .collect()
    }

    /// The true time of the server's first such event in the last run.
    pub fn when_s(&self, is_wanted: impl Fn(&ServerEvent) -> bool) -> f64 {
        self.server_events.iter().find(|(_, event)| is_wanted(event)).expect("there was no such event").0
    }
}
