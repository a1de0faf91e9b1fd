//! A small game for the handover scenarios: whoever is the authority flies one vehicle round a turn.

use std::collections::BTreeMap;

use inphase::{
    Authority, Body, ClientEvent, EntityId, Handover, Kind, Motion, Quat, Schema, Server, ServerConfig,
    ServerEvent, SharedTime, Vec3,
};
use inphase_lab::{Frames, Lab, Link, PeerId};

use crate::scene::{KIND, Seen};

pub const SPEED_MPS: f64 = 60.0;
/// Only the hidden state tells a new authority of this.
pub const TURN_RADPS: f64 = 0.2;

pub struct Crew {
    pub lab: Lab,
    pub peers: Vec<PeerId>,
    pub vehicle: EntityId,
    /// Who is flying, by their own account.
    pub pilots: BTreeMap<PeerId, Physics>,
    pub seen: BTreeMap<PeerId, Vec<Seen>>,
    pub client_events: Vec<(PeerId, ClientEvent)>,
    pub server_events: Vec<ServerEvent>,
    /// Frames in which more than one peer took itself for the authority.
    pub frames_with_two_authorities: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Physics {
    pub body: Body,
    pub time: SharedTime,
    pub turn_radps: f64,
}

impl Physics {
    fn from(handover: &Handover) -> Self {
        let Motion { position, rotation, velocity, spin, .. } = handover.motion;
        let body = Body { position, rotation, velocity: velocity.unwrap(), spin: spin.unwrap() };
        let turn_radps = f64::from_le_bytes(handover.hidden_state.as_slice().try_into().unwrap());
        Self { body, time: handover.time, turn_radps }
    }

    pub fn at(self, time: SharedTime) -> Self {
        let (spin, body) = (Vec3::Z * self.turn_radps, self.body);
        let turn = Quat::from_scaled_axis(spin * time.secs_since(self.time));
        let to_centre = Vec3::Z.cross(body.velocity) / self.turn_radps;
        let position = body.position + to_centre - turn * to_centre;
        Self {
            body: Body { position, rotation: turn * body.rotation, velocity: turn * body.velocity, spin },
            time,
            ..self
        }
    }
}

impl Crew {
    /// The first of `count` clients spawns the vehicle, and flies it until every view has settled.
    pub fn new(kind: Kind, count: usize, link: &Link) -> Self {
        Self::with_config(kind, count, link, ServerConfig::default(), 1)
    }

    pub fn with_config(kind: Kind, count: usize, link: &Link, config: ServerConfig, seed: u64) -> Self {
        let schema = Schema::new("crew").with_kind(kind);
        let mut lab = Lab::with_server(Server::new(schema.clone(), config).unwrap(), schema, seed);
        lab.set_frames(PeerId::SERVER, Frames::PerSecond(60.0));
        let peers: Vec<_> = (0..count).map(|_| lab.connect(link.clone()).unwrap()).collect();
        lab.run_until_joined().unwrap();
        lab.idle(2.0);
        let first = lab.client_mut(peers[0]);
        let body = Body { velocity: Vec3::X * SPEED_MPS, spin: Vec3::Z * TURN_RADPS, ..Body::default() };
        let vehicle = first.spawn(KIND, body.into(), &[]).unwrap();
        first.set_hidden_state(vehicle, &TURN_RADPS.to_le_bytes()).unwrap();
        let pilots =
            BTreeMap::from([(peers[0], Physics { body, time: first.now(), turn_radps: TURN_RADPS })]);
        let (seen, client_events, server_events) = Default::default();
        let mut crew = Self {
            lab,
            peers,
            vehicle,
            pilots,
            seen,
            client_events,
            server_events,
            frames_with_two_authorities: 0,
        };
        crew.fly(3.0);
        crew.seen.clear();
        crew
    }

    pub fn fly(&mut self, seconds: f64) {
        let until_s = self.lab.now_s() + seconds;
        while let Some(peer) = self.lab.next_frame(until_s) {
            self.lab.update(peer);
            if peer == PeerId::SERVER {
                self.server_events.extend(std::iter::from_fn(|| self.lab.server_mut().poll_event()));
            } else {
                self.client_frame(peer);
            }
            self.frames_with_two_authorities += usize::from(self.authorities() > 1);
        }
    }

    /// The owner, as the server has it.
    pub fn owner(&mut self) -> Option<PeerId> {
        let client = self.lab.server().entity(self.vehicle)?.authority().client()?;
        self.peers.iter().copied().find(|&peer| self.lab.client_id(peer) == client)
    }

    pub fn give_to(&mut self, peer: PeerId) {
        let to = Authority::Owner(self.lab.client_id(peer));
        self.lab.server_mut().set_authority(self.vehicle, to).unwrap();
    }

    pub fn on_server(&mut self) -> Body {
        let server = self.lab.server_mut();
        server.entity(self.vehicle).unwrap().estimate(server.now())
    }

    pub fn count(&self, peer: PeerId, matches: impl Fn(&ClientEvent) -> bool) -> usize {
        self.client_events.iter().filter(|(to, event)| *to == peer && matches(event)).count()
    }

    fn authorities(&mut self) -> usize {
        let (lab, vehicle) = (&mut self.lab, self.vehicle);
        let server =
            lab.server().entity(vehicle).is_some_and(|entity| entity.authority() == Authority::Server);
        let owns =
            |peer: &&PeerId| lab.client(**peer).entity(vehicle).is_some_and(|entity| entity.is_owned());
        usize::from(server) + self.peers.iter().filter(owns).count()
    }

    fn client_frame(&mut self, peer: PeerId) {
        let client = self.lab.client_mut(peer);
        while let Some(event) = client.poll_event() {
            match &event {
                ClientEvent::AuthorityGained { handover, .. } | ClientEvent::Corrected { handover, .. } => {
                    self.pilots.insert(peer, Physics::from(handover));
                }
                ClientEvent::AuthorityLost { .. } | ClientEvent::Disconnected { .. } => {
                    self.pilots.remove(&peer);
                }
                _ => {}
            }
            self.client_events.push((peer, event));
        }
        if let Some(physics) = self.pilots.get_mut(&peer) {
            *physics = physics.at(client.now());
            client.publish(self.vehicle, physics.body.into()).unwrap();
        }
        self.seen.entry(peer).or_default().extend(Seen::by(peer, self.vehicle, &mut self.lab));
    }
}
