//! A server, two clients and perhaps a neighbouring server, in which an input takes the place of one peer.

use inphase::ClusterLink;
use inphase::*;

use crate::game::{self, Host};
use crate::script::{self, Packet};

const FRAME_S: f64 = 1.0 / 30.0;
const FREEZE_S: f64 = 3.0;
const RECORDED_FRAMES: u32 = 44;
/// Run after the last packet, since what it plants may take a while to be shown or sent on.
const TRAILING_FRAMES: u32 = 8;

/// Who reads the input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// From a client, while a bystander is connected.
    Server,
    /// From its first client, which also gives it the schema.
    AdoptingServer,
    /// From another server, while a bystander is connected.
    ClusterServer,
    Client,
}

pub struct World {
    reader: Reader,
    frame: u32,
    now: LocalTime,
    pub server: Option<(Server, Host)>,
    neighbour: Option<(Server, Host)>,
    /// The bystander and the player.
    pub clients: [Option<Client>; 2],
    ids: [ClientId; 2],
    /// What the reader has been sent by the peer that an input replaces.
    heard: script::Writer,
}

impl Reader {
    pub const ALL: [Self; 4] = [Self::Server, Self::AdoptingServer, Self::ClusterServer, Self::Client];
}

fn server(reader: Reader, block: u32) -> (Server, Host) {
    let mut config = ServerConfig::default();
    config.interest_range_m = Some(1000.0);
    let mut server = match reader {
        Reader::AdoptingServer => Server::adopting_schema(config).unwrap(),
        _ => Server::new(game::schema(), config).unwrap(),
    };
    if reader == Reader::ClusterServer {
        let first = ClusterLink::ID_BLOCKS.start;
        server.join_cluster("fuzz", first + block).unwrap().set_time_reference(first);
    }
    (server, Host::default())
}

fn client() -> Client {
    Client::new(game::schema(), ClientConfig::default()).unwrap()
}

impl World {
    pub fn new(reader: Reader) -> Self {
        let mut host = server(reader, 0);
        Self {
            reader,
            frame: 0,
            now: LocalTime::ZERO,
            ids: [(); 2].map(|()| host.0.accept(LocalTime::ZERO).unwrap()),
            server: Some(host),
            neighbour: (reader == Reader::ClusterServer).then(|| server(reader, 1)),
            clients: [(reader != Reader::AdoptingServer).then(client), Some(client())],
            heard: script::Writer::default(),
        }
    }

    /// Runs with every peer honest, and returns what the reader was sent.
    pub fn record(mut self) -> Vec<u8> {
        (0..RECORDED_FRAMES).for_each(|_| self.run_frame());
        self.heard.script
    }

    pub fn feed(mut self, input: &[u8]) {
        match self.reader {
            Reader::Server | Reader::AdoptingServer => self.clients[1] = None,
            Reader::ClusterServer => self.neighbour = None,
            Reader::Client => (self.server, self.clients[0]) = (None, None),
        }
        for packet in script::read(input) {
            (self.frame..packet.frame).for_each(|_| self.run_frame());
            self.now = self.now.plus_secs(if packet.after_freeze { FREEZE_S } else { 0.0 });
            // The reader may refuse anything, so long as it does not panic.
            let _ = self.deliver(&packet);
        }
        (0..TRAILING_FRAMES).for_each(|_| self.run_frame());
    }

    fn deliver(&mut self, &Packet { is_message, bytes, .. }: &Packet) -> Result<(), Error> {
        match (self.reader, &mut self.server, &mut self.clients[1]) {
            (Reader::ClusterServer, Some((server, _)), _) => {
                server.cluster().unwrap().handle_message(bytes, self.now)
            }
            (_, Some((server, _)), _) if is_message => server.handle_message(self.ids[1], bytes, self.now),
            (_, Some((server, _)), _) => server.handle_datagram(self.ids[1], bytes, self.now),
            (_, _, Some(client)) if is_message => client.handle_message(bytes, self.now),
            (_, _, Some(client)) => client.handle_datagram(bytes, self.now),
            _ => unreachable!("the reader is never removed"),
        }
    }

    fn run_frame(&mut self) {
        self.frame += 1;
        self.now = self.now.plus_secs(FRAME_S);
        for (server, host) in [&mut self.server, &mut self.neighbour].into_iter().flatten() {
            server.update(self.now);
            if server.cluster().is_none_or(|link| link.status().synchronised) {
                let _ = host.play(server, self.frame);
            }
        }
        self.carry_between_servers();
        self.carry_down();
        for client in self.clients.iter_mut().flatten() {
            client.update(self.now);
            let _ = game::play(client, self.frame);
        }
        self.carry_up();
    }

    fn carry_between_servers(&mut self) {
        let [server, neighbour] = [&mut self.server, &mut self.neighbour];
        let [Some(mut near), mut far] = [server, neighbour].map(|host| host.as_mut()?.0.cluster()) else {
            return;
        };
        while let Some((_, message)) = near.poll_transmit(self.now) {
            far.iter_mut().for_each(|far| far.handle_message(&message, self.now).unwrap());
        }
        while let Some((_, message)) = far.as_mut().and_then(|far| far.poll_transmit(self.now)) {
            self.heard.add(self.frame, true, &message);
            near.handle_message(&message, self.now).unwrap();
        }
    }

    fn carry_down(&mut self) {
        let Some((server, _)) = &mut self.server else { return };
        while let Some((id, transmit)) = server.poll_transmit(self.now) {
            let index = usize::from(id == self.ids[1]);
            let (Some(client), Some((is_message, bytes))) = (&mut self.clients[index], parts(transmit))
            else {
                continue;
            };
            if index == 1 && self.reader == Reader::Client {
                self.heard.add(self.frame, is_message, bytes);
            }
            let handle = if is_message { Client::handle_message } else { Client::handle_datagram };
            handle(client, bytes, self.now)
                .expect("whatever the server was told, what it says is well formed");
        }
    }

    fn carry_up(&mut self) {
        for (index, client) in self.clients.iter_mut().enumerate() {
            while let Some(transmit) = client.as_mut().and_then(|client| client.poll_transmit(self.now)) {
                let (Some((server, _)), Some((is_message, bytes))) = (&mut self.server, parts(transmit))
                else {
                    continue;
                };
                if index == 1 && matches!(self.reader, Reader::Server | Reader::AdoptingServer) {
                    self.heard.add(self.frame, is_message, bytes);
                }
                let handle = if is_message { Server::handle_message } else { Server::handle_datagram };
                handle(server, self.ids[index], bytes, self.now)
                    .expect("no peer can get an honest client refused");
            }
        }
    }
}

fn parts(transmit: Transmit<'_>) -> Option<(bool, &[u8])> {
    match transmit {
        Transmit::Datagram(bytes) => Some((false, bytes)),
        Transmit::Message(bytes) => Some((true, bytes)),
        Transmit::Close(_) => None,
    }
}
