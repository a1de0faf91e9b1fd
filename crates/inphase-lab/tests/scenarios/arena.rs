//! The set-up that scenarios of game state share: a schema with every sort of property and message.

use std::collections::BTreeMap;

use inphase::{
    Client, ClientEvent, EntityId, Group, Kind, Message, Motion, Property, Schema, Server, ServerConfig,
    ServerEvent, Vec3, WhenOwnerLeaves,
};
use inphase_lab::{Lab, Link, PeerId};

pub const HEALTH: Property<u16> = Property::new("health");
pub const ALARM: Property<bool> = Property::new("alarm").at_once();
pub const CARGO: Property<Vec<String>> = Property::list("cargo").for_controller();
pub const ORDERS: Property<String> = Property::new("orders").for_group();
pub const CALLSIGN: Property<String> = Property::new("callsign").written_by_authority();
pub const SWITCHES: Property<BTreeMap<u8, bool>> = Property::map("switches").written_by_authority();
pub const SCORES: Property<BTreeMap<String, u32>> = Property::map("scores");
pub const KILL_FEED: Property<Vec<String>> = Property::list("kill feed");

pub const CHAT: Message<String> = Message::new("chat").between_players();
pub const BUY: Message<u32> = Message::new("buy");
pub const TARGET: Message<(u8, Option<EntityId>)> = Message::new("target").between_players();
pub const PING: Message<Option<EntityId>> = Message::new("ping").between_players().unreliable();

pub const RED: Group = Group(1);
pub const BLUE: Group = Group(2);

pub fn schema() -> Schema {
    let with_all = |kind: Kind| {
        let kind = kind.with_property(HEALTH).with_property(ALARM).with_property(CARGO).with_property(ORDERS);
        kind.with_property(CALLSIGN)
            .with_property(SWITCHES)
            .claimable()
            .when_owner_leaves(WhenOwnerLeaves::CoastToRest)
    };
    Schema::new("arena")
        .with_kind(with_all(Kind::new("tank")))
        .with_kind(with_all(Kind::new("mine").for_group()))
        .with_kind(Kind::new("match").without_motion().with_property(SCORES).with_property(KILL_FEED))
        .with_message(CHAT)
        .with_message(BUY)
        .with_message(TARGET)
        .with_message(PING)
}

pub fn bad_link() -> Link {
    Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0).with_duplicate_percent(2.0)
}

pub fn origin() -> Motion {
    Motion::at(Vec3::ZERO).with_velocity(Vec3::ZERO)
}

pub struct Arena {
    pub lab: Lab,
    pub events: Vec<(PeerId, ClientEvent)>,
    pub server_events: Vec<ServerEvent>,
}

impl Arena {
    pub fn new<const N: usize>(link: Link) -> (Self, [PeerId; N]) {
        Self::with_server(Server::new(schema(), ServerConfig::default()).unwrap(), link)
    }

    pub fn with_server<const N: usize>(server: Server, link: Link) -> (Self, [PeerId; N]) {
        let mut lab = Lab::with_server(server, schema(), 1);
        let peers = [(); N].map(|()| lab.connect(link.clone()).unwrap());
        let mut arena = Self { lab, events: Vec::new(), server_events: Vec::new() };
        arena.play(3.0);
        (arena, peers)
    }

    pub fn server(&mut self) -> &mut Server {
        self.lab.server_mut()
    }

    pub fn client(&mut self, peer: PeerId) -> &mut Client {
        self.lab.client_mut(peer)
    }

    pub fn spawn(&mut self, kind: &str) -> EntityId {
        self.server().spawn(kind, origin(), &[]).unwrap()
    }

    /// The record of events starts afresh.
    pub fn play(&mut self, seconds: f64) {
        self.watch(seconds, |_, _, _| {});
    }

    /// As `play`, and `see` is given each client's event in the frame that it came in.
    pub fn watch(&mut self, seconds: f64, mut see: impl FnMut(PeerId, &Client, &ClientEvent)) {
        self.events.clear();
        self.lab.run_for(seconds, |lab, peer| {
            while peer != PeerId::SERVER
                && let Some(event) = lab.client_mut(peer).poll_event()
            {
                see(peer, lab.client(peer), &event);
                self.events.push((peer, event));
            }
        });
        self.server_events = std::iter::from_fn(|| self.lab.server_mut().poll_event()).collect();
    }

    pub fn seen<T>(&self, peer: PeerId, entity: EntityId, property: Property<T>) -> Option<T> {
        self.lab.client(peer).entity(entity)?.property(property)
    }

    pub fn changes<T>(&self, of: PeerId, wanted: Property<T>) -> usize {
        let is_wanted = |event: &ClientEvent| matches!(event, ClientEvent::PropertyChanged { property, .. } if *property == wanted);
        self.events.iter().filter(|(peer, event)| *peer == of && is_wanted(event)).count()
    }

    pub fn received<T>(&self, by: PeerId, message: Message<T>) -> Vec<T> {
        let read = |(peer, event): &(PeerId, ClientEvent)| match event {
            ClientEvent::Received(received) if *peer == by => message.read(received),
            _ => None,
        };
        self.events.iter().filter_map(read).collect()
    }

    /// The bytes of reliable messages that a client is sent as a result of `change`.
    pub fn cost(&mut self, peer: PeerId, change: impl FnOnce(&mut Server)) -> u64 {
        self.play(1.0);
        let before = self.lab.traffic_down(peer).message_bytes;
        change(self.server());
        self.play(1.0);
        self.lab.traffic_down(peer).message_bytes - before
    }
}
