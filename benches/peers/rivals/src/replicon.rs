//! bevy_replicon with no messaging backend. Its clients show the newest state and do not interpolate.

use anyhow::Result;
use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::server::server_tick::ServerTick;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use workload::{Library, Outgoing, Packet, Pose, TICKS_PER_SEND};

use crate::ecs::{Bodies, Body, bare_app};

pub struct Replicon {
    server: App,
    bodies: Bodies,
    clients: Vec<App>,
    /// The server's entity for each client, and the reverse.
    links: Vec<Entity>,
    client_of_link: EntityHashMap<usize>,
}

impl Replicon {
    pub fn new(clients: usize, poses: &[Pose]) -> Self {
        let mut server = app();
        let mut clients: Vec<_> = (0..clients).map(|_| app()).collect();
        clients.iter_mut().for_each(|client| server.connect_client(client));
        let links: Vec<_> =
            clients.iter().map(|client| **client.world().resource::<TestClientEntity>()).collect();
        let bodies = Bodies::spawn(&mut server, poses, || Replicated);
        Self { server, bodies, clients, client_of_link: links.iter().copied().zip(0..).collect(), links }
    }
}

fn app() -> App {
    let mut app = bare_app();
    app.add_plugins(RepliconPlugins.set(ServerPlugin { tick_schedule: None, ..default() }))
        .replicate::<Body>();
    app.finish();
    app.cleanup();
    app
}

impl Library for Replicon {
    fn serve(
        &mut self,
        tick: usize,
        poses: &[Pose],
        arrivals: &[Packet],
        outgoing: &mut Outgoing,
    ) -> Result<()> {
        let mut messages = self.server.world_mut().resource_mut::<ServerMessages>();
        for packet in arrivals {
            messages.insert_received(self.links[packet.client], packet.channel, packet.bytes.clone());
        }
        self.bodies.set(&mut self.server, poses);
        if tick.is_multiple_of(TICKS_PER_SEND) {
            self.server.world_mut().resource_mut::<ServerTick>().increment();
        }
        self.server.update();
        for (link, channel, bytes) in self.server.world_mut().resource_mut::<ServerMessages>().drain_sent() {
            outgoing.send(self.client_of_link[&link], channel, &bytes);
        }
        Ok(())
    }

    fn view(
        &mut self,
        _tick: usize,
        client: usize,
        arrivals: &[Packet],
        outgoing: &mut Outgoing,
    ) -> Result<()> {
        let app = &mut self.clients[client];
        let mut messages = app.world_mut().resource_mut::<ClientMessages>();
        for packet in arrivals {
            messages.insert_received(packet.channel, packet.bytes.clone());
        }
        app.update();
        for (channel, bytes) in app.world_mut().resource_mut::<ClientMessages>().drain_sent() {
            outgoing.send(client, channel, &bytes);
        }
        Ok(())
    }

    fn shown(&self, client: usize, entity: usize) -> Option<(workload::Vec3, workload::Quat)> {
        self.bodies.shown(&self.clients[client], entity)
    }
}
