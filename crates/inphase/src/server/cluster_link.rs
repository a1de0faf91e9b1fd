//! The public side of a server's part in a cluster, for whatever carries messages between servers.

use std::fmt;
use std::ops::Range;

use super::cluster::{self, Cluster, Membership, Topic};
use super::host::Host;
use crate::checks::check_server_name;
use crate::error::Error;
use crate::time::LocalTime;

/// What joins a [`Server`](crate::Server) to the others of its world, over any broker that can publish and subscribe.
/// `inphase-cluster` drives it over NATS.
///
/// Every few milliseconds: [`handle_message`](Self::handle_message) for what has arrived, publish what
/// [`poll_transmit`](Self::poll_transmit) gives, and subscribe to [`poll_topics`](Self::poll_topics). Messages may be
/// lost. The broker must also hand out blocks of ids, and name one server as the time reference. The servers trust
/// each other, so let nobody else publish.
pub struct ClusterLink<'a>(&'a mut Host);

impl<'a> ClusterLink<'a> {
    /// The blocks of ids. Each serves 16,383 connections.
    pub const ID_BLOCKS: Range<u32> = cluster::BLOCKS;
    /// The longest message between servers.
    pub const MAX_MESSAGE_BYTES: usize = cluster::MAX_MESSAGE_BYTES;

    pub(super) fn join(host: &'a mut Host, name: &str, id_block: u32) -> Result<Self, Error> {
        if host.cluster.is_some() || host.connection_count() + host.world().entities.len() > 0 {
            return Err(Error::InvalidConfig(
                "only a server with no clients or entities can join a world".into(),
            ));
        }
        check_server_name(name)?;
        let mut cluster = Box::<Cluster>::default();
        cluster.ids.add(id_block)?;
        host.cluster = Some(cluster);
        host.change(|world| {
            world.servers.own = id_block;
            world.servers.names.insert(id_block, name.to_owned());
        });
        Ok(Self(host))
    }

    pub(super) fn of(host: &'a mut Host) -> Option<Self> {
        host.cluster.is_some().then_some(Self(host))
    }

    /// Takes in another server's message, with the time that it reached the socket. The rest of a malformed one
    /// is dropped, and the error is for the log.
    pub fn handle_message(&mut self, message: &[u8], arrived: LocalTime) -> Result<(), Error> {
        self.0.change_in_cluster(|cluster, world, _| cluster.receive(message, arrived, world))
    }

    /// The next message to publish. Call it until it returns `None`. Drop what cannot be published at once.
    pub fn poll_transmit(&mut self, now: LocalTime) -> Option<(Topic, Vec<u8>)> {
        self.0.change_in_cluster(|cluster, world, connections| {
            cluster.update(world, connections.viewpoints(), now)
        });
        self.0.change_in_cluster(|cluster, world, _| cluster.poll_transmit(world, now))
    }

    /// All the topics to subscribe to, whenever they have changed.
    pub fn poll_topics(&mut self) -> Option<Vec<Topic>> {
        self.0.change_in_cluster(|cluster, world, _| cluster.poll_topics(world.servers.own))
    }

    /// Says which server's clock the world follows, by the block that it joined with. All must come to agree.
    pub fn set_time_reference(&mut self, id_block: u32) {
        self.0.change_in_cluster(|cluster, world, _| {
            cluster.timeline.set_reference(id_block, id_block == world.servers.own)
        });
    }

    /// Gives it another block that no server of this world has had.
    pub fn add_id_block(&mut self, id_block: u32) -> Result<(), Error> {
        self.0.change_in_cluster(|cluster, _, _| cluster.ids.add(id_block))
    }

    /// From now on, hands each entity that no client controls to another server. Stop this one once its clients have
    /// left and [none are left to hand on](Membership::entities_to_hand_on).
    pub fn drain(&mut self) {
        self.0.change_in_cluster(|cluster, _, _| cluster.is_draining = true);
    }

    /// How it stands with the others.
    pub fn status(&self) -> Membership {
        self.0.cluster.as_ref().expect(Host::IN_CLUSTER).status(self.0.world())
    }
}

impl fmt::Debug for ClusterLink<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.status().fmt(formatter)
    }
}
