//! Servers that each have one player, who flies one aircraft.

use std::time::{Duration, Instant};

use inphase::{
    Client, ClientConfig, ClientEvent, Entity, EntityId, Kind, LocalTime, Message, Motion, Property, Schema,
    Server, ServerConfig,
};
use inphase_cluster::{Cluster, ClusterOptions, Error};
use inphase_quic::now;
use inphase_test_broker::Broker;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(40);

pub const FUEL: Property<u16> = Property::new("fuel");
pub const CHAT: Message<String> = Message::new("chat");

pub struct Site {
    pub server: Server,
    pub cluster: Cluster,
    pub aircraft: EntityId,
    pub clock: fn() -> LocalTime,
    /// The lines of chat that its player has had.
    pub heard: Vec<String>,
}

pub fn options_for(broker: &Broker, name: &str) -> ClusterOptions {
    ClusterOptions::new(broker.url(), "test", name)
}

pub fn server(range_m: f64) -> Server {
    let mut config = ServerConfig::default();
    config.interest_range_m = Some(range_m);
    Server::adopting_schema(config).unwrap()
}

/// A clock of its own for each server, as on machines that were started hours apart.
pub fn hours_ahead<const HOURS: u64>() -> LocalTime {
    now() + Duration::from_secs(3600 * HOURS)
}

impl Site {
    /// The sites that are running go on while it joins.
    pub fn join(sites: &mut [Self], options: ClusterOptions, clock: fn() -> LocalTime) -> Self {
        let (mut server, cluster) = try_join(sites, server(1000.0), options, clock).unwrap();
        let parked = Kind::new("parked").with_property(FUEL);
        let schema = Schema::new("test")
            .with_kind(Kind::new("aircraft").claimable())
            .with_kind(parked)
            .with_message(CHAT);
        server.update(clock());
        server.attach_local_player(Client::new(schema, ClientConfig::default()).unwrap()).unwrap();
        let aircraft =
            server.local_player_mut().unwrap().spawn("aircraft", Motion::at([0.0; 3]), &[]).unwrap();
        Self { server, cluster, aircraft, clock, heard: Vec::new() }
    }

    pub fn player(&mut self) -> &mut Client {
        self.server.local_player_mut().unwrap()
    }

    pub fn sees(&self, entity: EntityId) -> Option<Entity<'_>> {
        self.server.local_player()?.entity(entity)
    }

    /// Shared time less true time.
    pub fn timeline_s(&mut self) -> f64 {
        let (own, own_less_true_s) =
            ((self.clock)(), ((self.clock)().secs_since(now()) / 3600.0).round() * 3600.0);
        self.server.update(own);
        self.server.now().as_secs_f64() - own.as_secs_f64() + own_less_true_s
    }

    pub fn frame(&mut self) {
        self.server.update((self.clock)());
        while let Some(event) = self.player().poll_event() {
            if let ClientEvent::Received(message) = event {
                self.heard.extend(CHAT.read(&message));
            }
        }
        let (aircraft, player) = (self.aircraft, self.player());
        let motion = Motion::at([player.now().as_secs_f64().sin(), 0.0, 0.0]);
        if player.entity(aircraft).is_some_and(|entity| entity.is_owned()) {
            player.publish(aircraft, motion).unwrap();
        }
        assert!(self.server.poll_transmit((self.clock)()).is_none());
        self.cluster.exchange(&mut self.server);
    }
}

pub fn try_join(
    sites: &mut [Site],
    mut server: Server,
    options: ClusterOptions,
    clock: fn() -> LocalTime,
) -> Result<(Server, Cluster), Error> {
    let joining = std::thread::spawn(move || {
        Cluster::join(&mut server, options, clock).map(|cluster| (server, cluster))
    });
    play_until(sites, "joining ends", |_| joining.is_finished());
    joining.join().unwrap()
}

pub fn play_until(sites: &mut [Site], what: &str, mut is_so: impl FnMut(&mut [Site]) -> bool) {
    let started = Instant::now();
    while !is_so(sites) {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        sites.iter_mut().for_each(Site::frame);
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn all_see_each_other(sites: &mut [Site]) -> bool {
    let is_fresh =
        |site: &Site, other: &Site| site.sees(other.aircraft).is_some_and(|seen| !seen.stats().stale);
    sites.iter().all(|site| sites.iter().all(|other| is_fresh(site, other)))
}

pub fn world(broker: &Broker, names: &[&str]) -> Vec<Site> {
    let mut sites = Vec::new();
    for (name, clock) in names.iter().zip([hours_ahead::<0>, hours_ahead::<5>, hours_ahead::<9>]) {
        let site = Site::join(&mut sites, options_for(broker, name), clock);
        sites.push(site);
    }
    play_until(&mut sites, "all see each other", all_see_each_other);
    sites
}
