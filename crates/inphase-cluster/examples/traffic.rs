//! Measures each server's traffic with NATS in worlds of 2, 4 and 8 servers, at the same density.
//!
//! `cargo run --release -p inphase-cluster --example traffic -- nats://127.0.0.1:4222`
//!
//! Each server has 32 pilots. They fly in fours, and the fours are out of each other's sight. Who flies with whom
//! is drawn at random, so most wingmen are on other servers: the worst case for this density.

use std::error::Error;
use std::time::{Duration, Instant};

use inphase::{
    Client, ClientConfig, ClientId, EntityId, Kind, Motion, Quat, Schema, Server, ServerConfig, Signal,
};
use inphase::{Transmit, Vec3};
use inphase_cluster::{Cluster, ClusterOptions, ClusterStats};
use inphase_quic::now;

const PILOTS_PER_SERVER: usize = 32;
const PILOTS_PER_FLIGHT: usize = 4;
const RANGE_M: f64 = 10_000.0;
const SURFACES: [&str; 4] = ["elevator", "aileron", "rudder", "throttle"];
const FRAME: Duration = Duration::from_micros(16_667);
const SETTLING: Duration = Duration::from_secs(4);
const MEASURED: Duration = Duration::from_secs(10);

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

struct Site {
    server: Server,
    cluster: Cluster,
    pilots: Vec<Pilot>,
}

/// Joined to its server through memory, since only the traffic between servers is of interest.
struct Pilot {
    id: ClientId,
    client: Client,
    seat: usize,
    aircraft: Option<EntityId>,
}

fn main() -> Outcome<()> {
    let url = std::env::args().nth(1).ok_or("give the address of a nats-server that runs with -js")?;
    println!("servers  pilots  seen by each  messages out/s  messages in/s  kB in/s");
    [2, 4, 8].into_iter().try_for_each(|servers| measure(&url, servers))
}

fn measure(url: &str, servers: usize) -> Outcome<()> {
    let mut seats: Vec<_> = (0..servers * PILOTS_PER_SERVER).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut seats);
    let mut sites = Vec::new();
    for seats in seats.chunks(PILOTS_PER_SERVER) {
        let site = std::thread::scope(|scope| {
            let joining = scope.spawn(|| Site::start(url, servers, seats));
            // It gets the world's time from those that have joined.
            while !joining.is_finished() {
                fly(&mut sites, FRAME)?;
            }
            joining.join().expect("joining does not panic")
        })?;
        sites.push(site);
    }
    fly(&mut sites, SETTLING)?;
    let before: Vec<_> = sites.iter().map(|site| site.cluster.stats()).collect();
    let started = Instant::now();
    fly(&mut sites, MEASURED)?;
    let elapsed_s = started.elapsed().as_secs_f64();
    let rate = |total: fn(ClusterStats) -> u64| {
        let gains =
            sites.iter().zip(&before).map(|(site, before)| total(site.cluster.stats()) - total(*before));
        gains.sum::<u64>() as f64 / servers as f64 / elapsed_s
    };
    let seen = sites.iter().flat_map(|site| &site.pilots).map(|pilot| pilot.client.entities().count() - 1);
    println!(
        "{servers:7}  {:6}  {:12.1}  {:14.0}  {:13.0}  {:7.0}",
        seats.len(),
        seen.sum::<usize>() as f64 / seats.len() as f64,
        rate(|stats| stats.messages_sent),
        rate(|stats| stats.messages_received),
        rate(|stats| stats.bytes_received) / 1e3,
    );
    Ok(())
}

fn fly(sites: &mut [Site], span: Duration) -> Outcome<()> {
    let started = Instant::now();
    for frame in (1..).map(|count| FRAME * count).take_while(|frame| *frame <= span) {
        sites.iter_mut().try_for_each(Site::frame)?;
        std::thread::sleep(frame.saturating_sub(started.elapsed()));
    }
    Ok(())
}

impl Site {
    fn start(url: &str, servers: usize, seats: &[usize]) -> Outcome<Self> {
        let kind = SURFACES.map(Signal::unit).into_iter().fold(Kind::new("aircraft"), Kind::with_signal);
        let (schema, mut config) = (Schema::new("traffic").with_kind(kind), ServerConfig::default());
        config.interest_range_m = Some(RANGE_M);
        let mut server = Server::new(schema.clone(), config)?;
        let options = ClusterOptions::new(url, format!("traffic-{servers}"), format!("server {}", seats[0]));
        let cluster = Cluster::join(&mut server, options, now)?;
        let mut pilots = Vec::new();
        for &seat in seats {
            let client = Client::new(schema.clone(), ClientConfig::default())?;
            pilots.push(Pilot { id: server.accept(now())?, client, seat, aircraft: None });
        }
        Ok(Self { server, cluster, pilots })
    }

    fn frame(&mut self) -> Outcome<()> {
        self.server.update(now());
        while self.server.poll_event().is_some() {}
        for pilot in &mut self.pilots {
            pilot.fly()?;
            while let Some(transmit) = pilot.client.poll_transmit(now()) {
                match transmit {
                    Transmit::Datagram(bytes) => self.server.handle_datagram(pilot.id, bytes, now())?,
                    Transmit::Message(bytes) => self.server.handle_message(pilot.id, bytes, now())?,
                    Transmit::Close(reason) => return Err(reason.into()),
                }
            }
            // Real pilots' packets come at different times, so no two share a message.
            self.cluster.exchange(&mut self.server);
        }
        while let Some((id, transmit)) = self.server.poll_transmit(now()) {
            let client =
                &mut self.pilots.iter_mut().find(|pilot| pilot.id == id).ok_or("an unknown client")?.client;
            match transmit {
                Transmit::Datagram(bytes) => client.handle_datagram(bytes, now())?,
                Transmit::Message(bytes) => client.handle_message(bytes, now())?,
                Transmit::Close(reason) => return Err(reason.into()),
            }
        }
        Ok(())
    }
}

impl Pilot {
    /// Circles at 150 m/s, in line behind its flight's leader.
    fn fly(&mut self) -> Outcome<()> {
        self.client.update(now());
        while self.client.poll_event().is_some() {}
        let (flight, place) = (self.seat / PILOTS_PER_FLIGHT, self.seat % PILOTS_PER_FLIGHT);
        let centre =
            Vec3::new((flight % 8) as f64, 0.0, (flight / 8) as f64) * (5.3 * RANGE_M) + Vec3::Y * 3000.0;
        let angle = 0.075 * self.client.now().as_secs_f64() - 0.02 * place as f64;
        let turn = Quat::from_scaled_axis(Vec3::Y * angle);
        let motion = Motion::new(centre + turn * Vec3::X * 2000.0, turn);
        match self.aircraft {
            Some(aircraft) => {
                for surface in SURFACES {
                    self.client.set_signal(aircraft, surface, (9.0 * angle).sin().abs())?;
                }
                self.client.publish(aircraft, motion)?;
            }
            None if self.client.is_joined() => {
                self.aircraft = Some(self.client.spawn("aircraft", motion, &[])?)
            }
            None => {}
        }
        Ok(())
    }
}
