//! A server and a client in Rust, with the schema of the tests' `car.tscn` written as the manual says.

use std::error::Error;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use inphase::{
    Client, ClientConfig, ClientEvent, Kind, Message, Motion, Property, Schema, Server, Signal, To, Vec3,
};
use inphase_quic::{QuicClient, QuicServer};
use serde::{Deserialize, Serialize};

/// The first few of a message's types.
#[derive(Serialize, Deserialize)]
enum Variant {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(String),
}

const HEALTH: Property<i64> = Property::new("health");
const PAINT: Property<[f32; 3]> = Property::new("paint");
const FUEL: Property<f64> = Property::new("fuel").for_controller();
const DRIVER: Property<String> = Property::new("driver").written_by_authority();
const TURN_RATE: Property<f64> = Property::new("turn_rate").written_by_authority();
const ORDER: Message<Variant> = Message::new("order");
const CHAT: Message<Variant> = Message::new("chat").between_players();

/// Its peers run until it is dropped.
#[derive(Default)]
pub struct RustPeers(Arc<()>);

impl RustPeers {
    /// Returns its address.
    pub fn start_server(&self, core: Server) -> String {
        let mut server = QuicServer::bind("127.0.0.1:0", core).unwrap();
        let (address, owner) = (server.address().to_string(), Arc::downgrade(&self.0));
        thread::spawn(move || {
            while owner.strong_count() > 0 {
                server.run_for(Duration::from_millis(100)).unwrap();
            }
        });
        address
    }

    pub fn start_client(&self, address: &str) {
        let (address, owner) = (address.to_owned(), Arc::downgrade(&self.0));
        thread::spawn(move || {
            if let Err(error) = follow(&address, || owner.strong_count() > 0) {
                println!("the Rust client has ended: {error}");
            }
        });
    }
}

pub fn schema() -> Schema {
    let car = Kind::new("car").claimable().with_signal(Signal::float("steering"));
    let car = car.with_property(HEALTH).with_property(PAINT).with_property(FUEL);
    let car = car.with_property(DRIVER).with_property(TURN_RATE);
    Schema::new("inphase tests").with_kind(car).with_message(ORDER).with_message(CHAT)
}

/// Shows all that it has learnt through its own car, for the scenario to check.
fn follow(address: &str, goes_on: impl Fn() -> bool) -> Result<(), Box<dyn Error>> {
    let mut client = QuicClient::connect(&address.parse()?, Client::new(schema(), ClientConfig::default())?)?;
    client.update()?;
    let own = client.spawn("car", Motion::at(Vec3::ZERO), &[])?;
    while goes_on() {
        client.update()?;
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Received(message) => {
                    if let Some((Variant::String(line), from)) = CHAT.read(&message).zip(message.from) {
                        client.send(CHAT, To::Client(from), Variant::String(format!("{line}, pong")))?;
                    }
                }
                ClientEvent::AuthorityGained { entity, .. } => {
                    client.set_property(entity, DRIVER, "Rust has this one too".to_owned())?;
                }
                _ => {}
            }
        }
        let leader = client.entities().find(|entity| !entity.is_owned());
        if let Some((shown, steering, driver)) = leader
            .and_then(|leader| Some((leader.shown(), leader.signal("steering")?, leader.property(DRIVER)?)))
        {
            client.set_signal(own, "steering", steering)?;
            client.set_property(own, DRIVER, format!("Rust, after {driver}"))?;
            client.teleport(own, Motion::new(shown.position + Vec3::Y * 10.0, shown.rotation))?;
        }
        let damage = client.entity(own).and_then(|own| own.property(HEALTH).zip(own.property(PAINT)));
        if let Some((health, paint)) = damage.filter(|&(health, _)| health < 100) {
            client.set_property(own, DRIVER, format!("Rust, with {health} health, in {paint:?}"))?;
        }
        client.wait_for_frame(60.0)?;
    }
    Ok(())
}
