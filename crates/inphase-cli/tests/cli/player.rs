//! A player of a small game with no server code, which keeps all that it is told.

use inphase::{
    Client, ClientConfig, ClientEvent, ClientId, EntityId, Kind, Message, Motion, Property, RefusalCause,
    Schema, To, WhenOwnerLeaves,
};
use inphase_quic::{ClientOptions, Error, QuicClient, ServerAddress};

use crate::serve::until;

pub const PLATE: Property<String> = Property::new("plate").written_by_authority();
pub const CARGO: Property<Vec<u16>> = Property::list("cargo").written_by_authority();
pub const CHAT: Message<String> = Message::new("chat").between_players();

pub fn truck() -> Kind {
    Kind::new("truck").claimable().when_owner_leaves(WhenOwnerLeaves::CoastToRest).with_property(PLATE)
}

pub fn schema() -> Schema {
    Schema::new("haulage").with_kind(truck().with_property(CARGO)).with_message(CHAT)
}

pub fn core() -> Client {
    Client::new(schema(), ClientConfig::default()).unwrap()
}

/// It has no reader thread, so one that does not play is as silent as one whose link has died.
pub struct Player {
    pub client: QuicClient,
    pub events: Vec<ClientEvent>,
}

impl Player {
    pub fn join(address: &ServerAddress) -> Self {
        Self::join_with(address, core()).unwrap()
    }

    pub fn join_with(address: &ServerAddress, core: Client) -> Result<Self, Error> {
        let options = ClientOptions::default().with_reader_thread(false);
        Ok(Self { client: QuicClient::connect_with(address, core, options)?, events: Vec::new() })
    }

    /// As with a process that is killed, the server is told nothing.
    #[cfg(unix)]
    pub fn crash(self) {
        std::mem::forget(self.client);
    }

    pub fn id(&self) -> ClientId {
        self.client.id().unwrap()
    }

    pub fn frame(&mut self) {
        self.client.update().unwrap();
        self.events.extend(std::iter::from_fn(|| self.client.poll_event()));
    }

    /// Plays until the session ends.
    #[cfg(unix)]
    pub fn end(&mut self) -> Error {
        until(|| self.client.update().err())
    }

    pub fn spawn_truck(&mut self, plate: &str, cargo: &[u16]) -> EntityId {
        let truck = self.client.spawn("truck", Motion::at([1.0, 2.0, 3.0]), &[]).unwrap();
        self.client.set_property(truck, PLATE, plate.to_owned()).unwrap();
        self.client.set_property(truck, CARGO, cargo.to_vec()).unwrap();
        truck
    }

    pub fn sees(&self, truck: EntityId) -> Option<(String, Vec<u16>)> {
        let truck = self.client.entity(truck)?;
        Some((truck.property(PLATE).unwrap_or_default(), truck.property(CARGO).unwrap_or_default()))
    }

    pub fn say(&mut self, to: To, line: &str) {
        self.client.send(CHAT, to, line.to_owned()).unwrap();
    }

    pub fn heard(&self) -> Vec<(ClientId, String)> {
        let line = |event: &ClientEvent| match event {
            ClientEvent::Received(message) => Some((message.from?, CHAT.read(message)?)),
            _ => None,
        };
        self.events.iter().filter_map(line).collect()
    }

    pub fn undelivered(&self) -> Vec<(To, RefusalCause)> {
        let refusal = |event: &ClientEvent| match *event {
            ClientEvent::Undelivered { to, cause, .. } => Some((to, cause)),
            _ => None,
        };
        self.events.iter().filter_map(refusal).collect()
    }
}

pub fn play_until<const N: usize>(mut players: [&mut Player; N], is_so: impl Fn(&[&mut Player; N]) -> bool) {
    until(|| {
        players.iter_mut().for_each(|player| player.frame());
        is_so(&players).then_some(())
    });
}
