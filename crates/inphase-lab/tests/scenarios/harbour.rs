//! A small game for the riding and seat scenarios: one deck on a scripted path, and ready-made characters.

use std::collections::BTreeMap;

use inphase::{
    Authority, Body, ClientEvent, EntityId, Kind, Motion, Quat, Schema, Server, ServerConfig, ServerEvent,
    Vec3, View,
};
use inphase_lab::{Frames, Lab, Link, PeerId};
use inphase_movement::*;

pub const SERVER: PeerId = PeerId::SERVER;
pub const SEEDS: std::ops::RangeInclusive<u64> = 1..=3;

pub fn block(centre: [f64; 3], size: [f64; 3]) -> Geometry {
    let mut geometry = Geometry::new();
    geometry.add_box(centre, Quat::IDENTITY, size).unwrap();
    geometry
}

/// A square with its top at its origin.
pub fn slab(width_m: f64) -> Geometry {
    block([0.0, -0.5, 0.0], [width_m, 1.0, width_m])
}

/// The deck's motion, some seconds after it sets out.
pub type Path = Box<dyn Fn(f64) -> Motion>;

/// Along x, two metres above the ground.
pub fn sailing(speed_mps: f64) -> Path {
    Box::new(move |t_s| Motion::at([1000.0 + speed_mps * t_s, 2.0, 0.0]).with_velocity(Vec3::X * speed_mps))
}

pub struct Plan {
    pub seed: u64,
    pub link: Link,
    pub path: Path,
    pub deck_view: View,
    /// The captain moves the deck, rather than the server.
    pub is_owned: bool,
    pub fixed: Geometry,
    pub interest_range_m: Option<f64>,
    pub more_kinds: Vec<Kind>,
}

impl Plan {
    pub fn new(seed: u64, path: Path) -> Self {
        Self {
            seed,
            link: Link::from_rtt_ms(150.0),
            path,
            deck_view: View::Auto,
            is_owned: false,
            fixed: slab(40_000.0),
            interest_range_m: None,
            more_kinds: Vec::new(),
        }
    }
}

pub struct Harbour {
    pub lab: Lab,
    pub captain: PeerId,
    pub player: PeerId,
    pub watcher: PeerId,
    pub deck: EntityId,
    pub level: Level,
    /// Who publishes the deck.
    pub helm: Option<PeerId>,
    /// What each client has drawn in each frame of the last run.
    pub frames: BTreeMap<PeerId, Vec<BTreeMap<EntityId, Body>>>,
    pub server_events: Vec<ServerEvent>,
    pub client_events: Vec<(PeerId, ClientEvent)>,
    path: Path,
    started_s: f64,
}

impl Harbour {
    pub fn new(plan: Plan) -> Self {
        let kinds = [
            Kind::new("deck").with_view(plan.deck_view),
            Kind::new("crate"),
            Kind::new("person").with_model(Character::default()).ownable(),
        ];
        let schema = kinds.into_iter().chain(plan.more_kinds).fold(Schema::new("harbour"), Schema::with_kind);
        let mut config = ServerConfig::default();
        config.interest_range_m = plan.interest_range_m;
        let mut lab = Lab::with_server(Server::new(schema.clone(), config).unwrap(), schema, plan.seed);
        lab.set_frames(SERVER, Frames::PerSecond(60.0));
        let [captain, player, watcher] = [(); 3].map(|()| lab.connect(plan.link.clone()).unwrap());
        lab.run_until_joined().unwrap();
        lab.idle(3.0);
        let start = (plan.path)(0.0);
        let (helm, deck) = if plan.is_owned {
            (captain, lab.client_mut(captain).spawn("deck", start, &[]).unwrap())
        } else {
            (SERVER, lab.server_mut().spawn("deck", start, &[]).unwrap())
        };
        let mut level = Level::new(plan.fixed);
        level.set_base(deck, slab(10.0));
        let (frames, server_events, client_events) = Default::default();
        let (helm, path, started_s) = (Some(helm), plan.path, lab.now_s());
        let mut harbour = Self {
            lab,
            captain,
            player,
            watcher,
            deck,
            level,
            helm,
            frames,
            server_events,
            client_events,
            path,
            started_s,
        };
        harbour.share_level();
        harbour.wait(0.5);
        harbour
    }

    pub fn share_level(&mut self) {
        for peer in self.lab.peers() {
            self.lab.client_mut(peer).set_world(self.level.clone());
        }
        self.lab.server_mut().set_world(self.level.clone());
    }

    /// A character at a place on the deck, which the server steps.
    pub fn bot(&mut self, on_deck: [f64; 3]) -> EntityId {
        let (deck, start) = (self.deck, self.deck_now().position + Vec3::from(on_deck));
        let person = self.lab.server_mut().spawn("person", Motion::at(start), &[]).unwrap();
        self.edit(person, |state| state.place(on_deck, Some(deck)));
        person
    }

    /// The same, which `peer` predicts.
    pub fn person(&mut self, peer: PeerId, on_deck: [f64; 3]) -> EntityId {
        let person = self.bot(on_deck);
        self.wait(0.1);
        self.give(person, Authority::Predicted(self.lab.client_id(peer)));
        person
    }

    pub fn give(&mut self, entity: EntityId, authority: Authority) {
        self.lab.server_mut().set_authority(entity, authority).unwrap();
    }

    pub fn edit(&mut self, person: EntityId, change: impl FnOnce(&mut CharacterState)) {
        self.lab.server_mut().edit::<Character>(person, |state, _| change(state)).unwrap();
    }

    pub fn truth(&self, person: EntityId) -> &CharacterState {
        self.lab.server().state::<Character>(person).unwrap()
    }

    pub fn press(&mut self, peer: PeerId, person: EntityId, input: CharacterInput) {
        self.lab.client_mut(peer).set_input::<Character>(person, input).unwrap();
    }

    pub fn corrections(&self, peer: PeerId) -> u64 {
        self.lab.client(peer).prediction_stats().corrections
    }

    pub fn deck_now(&self) -> Motion {
        (self.path)(self.lab.now_s() - self.started_s)
    }

    pub fn wait(&mut self, seconds: f64) {
        self.run(seconds, |_, _, _| {});
    }

    /// Calls `game` after each peer's update, with the seconds since the run began.
    pub fn run(&mut self, seconds: f64, mut game: impl FnMut(&mut Self, PeerId, f64)) {
        self.frames.clear();
        let from_s = self.lab.now_s();
        while let Some(peer) = self.lab.next_frame(from_s + seconds) {
            self.lab.update(peer);
            let (deck, motion, is_helm) = (self.deck, self.deck_now(), self.helm == Some(peer));
            if peer == SERVER {
                self.server_events.extend(std::iter::from_fn(|| self.lab.server_mut().poll_event()));
                if is_helm {
                    self.lab.server_mut().publish(deck, motion).unwrap();
                }
            } else {
                let client = self.lab.client_mut(peer);
                self.client_events.extend(std::iter::from_fn(|| Some((peer, client.poll_event()?))));
                if is_helm {
                    client.publish(deck, motion).unwrap();
                }
                let drawn = client.entities().map(|entity| (entity.id(), entity.shown().body()));
                self.frames.entry(peer).or_default().push(drawn.collect());
            }
            let elapsed_s = self.lab.now_s() - from_s;
            game(self, peer, elapsed_s);
        }
    }

    /// Where `peer` drew an entity in the world, in each frame of the last run that had it.
    pub fn in_world(&self, peer: PeerId, entity: EntityId) -> Vec<Vec3> {
        self.frames[&peer].iter().filter_map(|frame| Some(frame.get(&entity)?.position)).collect()
    }

    /// The same on the deck as drawn. A frame that has the entity must have the deck.
    pub fn on_deck(&self, peer: PeerId, entity: EntityId) -> Vec<Vec3> {
        let place =
            |frame: &BTreeMap<_, Body>| Some(frame.get(&entity)?.relative_to(frame[&self.deck]).position);
        self.frames[&peer].iter().filter_map(place).collect()
    }
}
