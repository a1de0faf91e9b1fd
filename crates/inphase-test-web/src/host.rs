//! A server on loopback, with a native client that flies a drone in a circle.
//!
//! It prints its addresses, and then answers each line of its input with a line of JSON, until that input ends.

use std::collections::VecDeque;
use std::sync::mpsc::{self, TryRecvError};
use std::time::Duration;

use inphase::{
    Client, ClientConfig, ClientEvent, ClientId, DisconnectCause, EntityId, Motion, Scene, Server,
    ServerConfig, ServerEvent, To,
};
use inphase_movement::{Car, Control, Level, SeatControls, SeatId};
use inphase_quic::{QuicClient, QuicServer};
use inphase_test_web::world::{self, CARGO, CHAT, HEALTH, NAME, SAMPLE, SCORES};
use inphase_test_web::{Result, game};
use serde_json::{Value, json};

const RADIUS_M: f64 = 20.0;
const RATE_RAD_PER_S: f64 = 0.5;
const MAX_LOGGED_EVENTS: usize = 200;

fn main() -> Result {
    let mut host = Host::start()?;
    let (sender, commands) = mpsc::channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(|line| line.ok()).try_for_each(|line| sender.send(line))
    });
    println!("{}", json!({ "url": host.server.url(), "address": host.server.address().to_string() }));
    loop {
        host.tick()?;
        match commands.try_recv() {
            Ok(line) => println!("{}", host.obey(&line)?),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return Ok(()),
        }
        host.server.wait_for_tick(60.0)?;
    }
}

/// Where the native client's drone is at a shared time, which a page works out too.
fn circling(time_s: f64) -> Motion {
    let angle = time_s * RATE_RAD_PER_S;
    Motion::at([RADIUS_M * angle.cos(), 50.0, RADIUS_M * angle.sin()])
}

struct Host {
    server: QuicServer,
    controls: SeatControls,
    buoys: Vec<EntityId>,
    log: VecDeque<String>,
    native: QuicClient,
    drone: Option<EntityId>,
    heard: Vec<String>,
}

impl Host {
    fn start() -> Result<Self> {
        let mut config = ServerConfig::default();
        config.reconnect_grace_s = 120.0;
        let mut server = QuicServer::bind("127.0.0.1:0", Server::new(world::schema()?, config)?)?;
        server.set_world(world::level()?);
        server.serve_discovery()?;
        let core = Client::new(world::schema()?, ClientConfig::default())?;
        let native = QuicClient::start_connecting(&server.address(), core)?;
        let (controls, buoys, log, heard) = Default::default();
        Ok(Self { server, controls, buoys, log, native, drone: None, heard })
    }

    fn tick(&mut self) -> Result {
        let server = &mut self.server;
        server.update()?;
        self.controls.update(server)?;
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Message { client, bytes, .. } = &event {
                server.send_message(*client, &bytes.iter().rev().copied().collect::<Vec<_>>())?;
            }
            self.log.push_back(format!("{event:?}"));
            self.log.drain(..self.log.len().saturating_sub(MAX_LOGGED_EVENTS));
        }
        let height_m = server.now().as_secs_f64().sin();
        for (&buoy, place) in self.buoys.iter().zip(0..) {
            server.publish(buoy, Motion::at([f64::from(place), height_m, 100.0]))?;
        }
        self.fly()
    }

    fn fly(&mut self) -> Result {
        let client = &mut self.native;
        client.update()?;
        let motion = circling(client.now().as_secs_f64());
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Joined(_) => {
                    let drone = client.spawn("drone", motion, b"native")?;
                    client.set_signal(drone, "throttle", 0.75)?;
                    client.set_property(drone, NAME, "Nätive".to_owned())?;
                    client.set_property(drone, CARGO, vec![3, 300, 3])?;
                    client.set_entry(drone, SCORES, &"laps".to_owned(), Some(&-70_000))?;
                    client.set_hidden_state(drone, b"trimmed")?;
                    self.drone = Some(drone);
                }
                ClientEvent::AuthorityRequested { entity, client: asker, .. } => {
                    client.hand_over(entity, asker)?
                }
                ClientEvent::Received(message) if message.from != client.id() => {
                    self.heard.extend(CHAT.read(&message));
                    if let (Some(sample), Some(from)) = (SAMPLE.read(&message), message.from) {
                        self.heard.push(format!("{sample:?}"));
                        client.send(SAMPLE, To::Client(from), sample)?;
                    }
                }
                _ => {}
            }
        }
        if let Some(drone) = self.drone.filter(|&drone| client.controls(drone)) {
            client.publish(drone, motion)?;
        }
        client.flush();
        Ok(())
    }

    fn obey(&mut self, command: &str) -> Result<Value> {
        let server = &mut self.server;
        let client = |id: &str| id.parse().map(ClientId::from_bits);
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["report"] => return Ok(self.report()),
            ["states"] => return game::final_states(),
            ["say", line] => self.native.send(CHAT, To::Everyone, line.to_owned())?,
            ["damage", entity] => server.set_property(entity.parse()?, HEALTH, 70)?,
            ["despawn", entity] => server.despawn(entity.parse()?)?,
            ["kick", id] => server.disconnect(client(id)?, "for the test"),
            ["cut", id] => server.disconnect_with(client(id)?, DisconnectCause::TimedOut, "for the test"),
            ["scene"] => server
                .change_scene(Scene::new("hills").with_version(world::level()?.digest()), Duration::ZERO)?,
            ["crowd", count] => {
                for place in 0..count.parse::<u32>()? {
                    self.buoys.push(server.spawn("buoy", Motion::at([f64::from(place), 0.0, 100.0]), &[])?);
                }
            }
            ["park"] => {
                let car = server.spawn("car", Car::default().parked([2.0, 0.0, 20.0], 0.0), &[])?;
                server.world_mut::<Level>().ok_or("no level")?.set_seats(car, Car::default().seats())?;
                self.controls.bind(SeatId::new(car, Car::DRIVER), car, Control::Predicted);
            }
            _ => return Err(format!("unknown command {command:?}").into()),
        }
        Ok(Value::Null)
    }

    /// The server's log, and what the native client sees and has heard.
    fn report(&self) -> Value {
        let seen = self.native.entities().filter(|entity| entity.kind() != "buoy").map(|entity| {
            let shown = entity.shown();
            let description = json!({
                "timeS": shown.time.as_secs_f64(),
                "position": shown.position,
                "rotation": shown.rotation,
                "velocity": shown.velocity,
                "authority": format!("{:?}", entity.authority()),
                "isQuiet": entity.is_controller_quiet(),
                "throttle": entity.signal("throttle"),
                "name": entity.property(NAME),
                "cargo": entity.property(CARGO),
                "scores": entity.property(SCORES),
            });
            (entity.id().to_string(), description)
        });
        json!({ "log": self.log, "heard": self.heard, "seen": Value::Object(seen.collect()) })
    }
}
