//! A server and its clients, each a Bevy app, on a link with a delay of a few frames.

use std::collections::VecDeque;
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use inphase::model::{Model, Step};
use inphase::{Client, ClientConfig, ClientId, Kind, Motion, Schema, Server, ServerConfig, Signal, Transmit};
use inphase_bevy::{InphasePlugin, ModelCue, ModelPlugin, Networked, Refused, Session};

use crate::components::{replicate_all, with_properties};
use crate::news::CHAT;
use crate::shooting::{arm, with_weapons};

pub const FRAME_S: f64 = 0.02;
const ONE_WAY_FRAMES: usize = 3;

/// Walks along x at the speed given, and raises each whole metre that it passes.
pub struct Walker;

impl Model for Walker {
    type Input = f64;
    type State = f64;
    type Aux = ();
    type Cue = i32;
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> f64 {
        motion.position.x
    }

    fn step(&self, x: &mut f64, speed_mps: &f64, step: &mut Step<'_, Self>) {
        let metre_before = x.floor();
        *x += speed_mps * step.seconds();
        if x.floor() != metre_before {
            step.raise(x.floor() as i32);
        }
    }

    fn motion(&self, x: &f64) -> Motion {
        Motion::at([*x, 0.0, 0.0])
    }
}

fn schema() -> Schema {
    let car = Kind::new("car").with_signal(Signal::unit("brake")).claimable();
    with_weapons(Schema::new("test"))
        .with_message(CHAT)
        .with_kind(with_properties(car))
        .with_kind(with_properties(Kind::new("match").without_motion()))
        .with_kind(with_properties(Kind::new("walker").with_model(Walker)))
        .with_kind(Kind::new("rock"))
}

pub fn client() -> Client {
    Client::new(schema(), ClientConfig::default()).unwrap()
}

pub fn server() -> Server {
    Server::new(schema(), ServerConfig::default()).unwrap()
}

/// Every message of one type so far.
#[derive(Resource)]
pub struct Heard<M: Message>(pub Vec<M>);

pub fn listen<M: Message>(app: &mut App) {
    let keep =
        |mut messages: ResMut<Messages<M>>, mut heard: ResMut<Heard<M>>| heard.0.extend(messages.drain());
    app.insert_resource(Heard::<M>(Vec::new())).add_systems(Last, keep);
}

pub fn app(session: impl Into<Session>) -> App {
    let mut app = App::new();
    app.add_plugins((TimePlugin, InphasePlugin::default(), ModelPlugin::<Walker>::default()))
        .insert_resource(session.into());
    app.add_plugins((replicate_all, arm, listen::<Refused>, listen::<ModelCue<Walker>>));
    app
}

pub trait Inspect {
    fn session(&mut self) -> Mut<'_, Session>;
    fn networked(&mut self) -> Vec<Entity>;
    fn heard<M: Message>(&self) -> &[M];

    /// The only entity that is in the session.
    fn only(&mut self) -> EntityWorldMut<'_>;
}

impl Inspect for App {
    fn session(&mut self) -> Mut<'_, Session> {
        self.world_mut().resource_mut()
    }

    fn networked(&mut self) -> Vec<Entity> {
        self.world_mut().query_filtered::<Entity, With<Networked>>().iter(self.world()).collect()
    }

    fn heard<M: Message>(&self) -> &[M] {
        &self.world().resource::<Heard<M>>().0
    }

    fn only(&mut self) -> EntityWorldMut<'_> {
        let [entity] = self.networked()[..] else { panic!("there are {} entities", self.networked().len()) };
        self.world_mut().entity_mut(entity)
    }
}

struct Packet {
    due_frame: usize,
    client: ClientId,
    is_upward: bool,
    is_reliable: bool,
    bytes: Vec<u8>,
}

pub struct Party {
    pub server: App,
    pub clients: [App; 2],
    pub ids: [ClientId; 2],
    frame: usize,
    in_flight: VecDeque<Packet>,
}

impl Party {
    /// Returns once both clients have joined and set their clocks.
    pub fn around(server: Server) -> Self {
        let start = |mut app: App| {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(FRAME_S)))
                .update();
            app
        };
        let (mut server, clients) = (start(app(server)), [client(), client()].map(app).map(start));
        let now = server.session().frame_time();
        let ids = [(); 2].map(|()| server.session().server_mut().unwrap().accept(now).unwrap());
        let mut party = Self { server, clients, ids, frame: 0, in_flight: VecDeque::new() };
        party.run_s(1.0);
        party
    }

    pub fn apps(&mut self) -> [&mut App; 3] {
        let [first, second] = &mut self.clients;
        [&mut self.server, first, second]
    }

    pub fn run_s(&mut self, seconds: f64) {
        for _ in 0..(seconds / FRAME_S).round() as usize {
            self.frame += 1;
            self.clients.iter_mut().chain([&mut self.server]).for_each(App::update);
            self.deliver();
            self.collect();
        }
    }

    fn deliver(&mut self) {
        while let Some(packet) = self.in_flight.pop_front_if(|packet| packet.due_frame <= self.frame) {
            let index = self.ids.iter().position(|&id| id == packet.client).unwrap();
            let mut session =
                if packet.is_upward { &mut self.server } else { &mut self.clients[index] }.session();
            let (now, Packet { client, bytes, .. }) = (session.frame_time(), &packet);
            let outcome = match (packet.is_upward, packet.is_reliable) {
                (true, true) => session.server_mut().unwrap().handle_message(*client, bytes, now),
                (true, false) => session.server_mut().unwrap().handle_datagram(*client, bytes, now),
                (false, true) => session.client_mut().unwrap().handle_message(bytes, now),
                (false, false) => session.client_mut().unwrap().handle_datagram(bytes, now),
            };
            outcome.unwrap();
        }
    }

    fn collect(&mut self) {
        let mut send = |client, is_upward, transmit: Transmit| {
            let (is_reliable, bytes) = match transmit {
                Transmit::Datagram(bytes) => (false, bytes.to_vec()),
                Transmit::Message(bytes) => (true, bytes.to_vec()),
                Transmit::Close(reason) => panic!("a connection closed: {reason}"),
            };
            let due_frame = self.frame + ONE_WAY_FRAMES;
            self.in_flight.push_back(Packet { due_frame, client, is_upward, is_reliable, bytes });
        };
        for (app, id) in self.clients.iter_mut().zip(self.ids) {
            let mut session = app.session();
            let now = session.frame_time();
            while let Some(transmit) = session.client_mut().unwrap().poll_transmit(now) {
                send(id, true, transmit);
            }
        }
        let mut session = self.server.session();
        let now = session.frame_time();
        while let Some((id, transmit)) = session.server_mut().unwrap().poll_transmit(now) {
            send(id, false, transmit);
        }
    }
}
