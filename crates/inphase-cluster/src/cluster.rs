//! The server's side: joining, and moving messages between the core and the carrier.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use inphase::{ClusterLink, DisconnectCause, LocalTime, Membership, Neighbour, Server};
use tracing::{info, warn};

use crate::announcement::Announcement;
use crate::carrier::Carrier;
use crate::lease::Standing;
use crate::registry::{RegistryRequest, RegistryUpdate};
use crate::{ClusterOptions, Error, Fault};

/// Enough to wait for servers that have paused, and then for a clock to lock over a long path.
const JOIN_TIMEOUT: Duration = Duration::from_secs(25);
/// Time for a full load of abandoned entities to cross a long path.
const HAND_ON_TIMEOUT: Duration = Duration::from_secs(15);
const STATUS_INTERVAL: Duration = Duration::from_millis(100);
/// One exchange ends however fast messages come.
const MAX_MESSAGES_PER_EXCHANGE: usize = 8192;
/// Three rounds of announcements, and less than a server waits before it makes itself the time reference.
const SPLIT_CHECK_AFTER: Duration = Duration::from_millis(1500);

/// A server's connection to the others of its world. Dropping it leaves the world as a crash would, so call
/// [`leave`](Self::leave) to stop.
pub struct Cluster {
    carrier: Carrier,
    clock: fn() -> LocalTime,
    joining: Option<Joining>,
    blocks_received: usize,
    /// As last logged.
    was_connected: bool,
    status: Membership,
    reviewed: Instant,
}

/// What a joining server has heard of the world's buckets. It is turned away if it has heard of another bucket, unless
/// its own has a time reference: a stray server must not keep it out.
#[derive(Default)]
struct Joining {
    other_bucket: Option<Announcement>,
    has_heard_reference: bool,
}

/// The state of the connection to NATS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ClusterStats {
    pub connected: bool,
    /// The gravest thing that has gone wrong in the last 12 s, or that NATS is away now. Use it for a health check.
    pub fault: Option<Fault>,
    pub messages_sent: u64,
    pub messages_received: u64,
    /// Those that this server could not send, or could not take in.
    pub messages_dropped: u64,
    /// Games' reliable messages that other servers had forgotten by the time that this one could ask for them again.
    pub messages_lost: u64,
    /// All that came through the socket, with NATS's framing and without TLS.
    pub bytes_received: u64,
}

impl Cluster {
    /// How often to call [`exchange`](Self::exchange). Half of it, on average, is added to the lag at each server.
    pub const EXCHANGE_INTERVAL: Duration = Duration::from_millis(2);

    /// Makes a new server one of a world. It blocks until the server has the world's time, which takes 2 to 5 s,
    /// or up to 17 s if the running servers have paused.
    ///
    /// `clock` must be the one whose times the server is given, such as `inphase_quic::now`.
    pub fn join(
        server: &mut Server,
        options: ClusterOptions,
        clock: fn() -> LocalTime,
    ) -> Result<Self, Error> {
        options.check()?;
        let name = options.name.clone();
        let carrier = Carrier::start(options, clock)?;
        let (status, started) = (server.join_cluster(&name, carrier.id_block)?.status(), Instant::now());
        let mut cluster = Self {
            carrier,
            clock,
            joining: Some(Joining::default()),
            blocks_received: 0,
            was_connected: true,
            status,
            reviewed: started,
        };
        while !cluster.status.synchronised {
            if started.elapsed() > JOIN_TIMEOUT {
                return Err(Error::NoTimeline);
            }
            std::thread::sleep(Self::EXCHANGE_INTERVAL);
            cluster.exchange(server);
            if let Some(refusal) = cluster.carrier.faults.refusal() {
                return Err(Error::Refused(refusal));
            }
            if started.elapsed() > SPLIT_CHECK_AFTER
                && let Some(Joining { other_bucket: Some(other), has_heard_reference: false }) =
                    &cluster.joining
            {
                return Err(cluster.split_from(other));
            }
        }
        cluster.joining = None;
        // One stray server, or one that is itself being turned away, must not keep this one out.
        let running = || cluster.status.neighbours.iter().filter(|neighbour| neighbour.synchronised);
        if running().all(|neighbour| neighbour.conflict.is_some())
            && let Some(Neighbour { name, conflict: Some(reason), .. }) = running().next()
        {
            return Err(Error::Conflict { server: name.clone(), reason: reason.clone() });
        }
        Ok(cluster)
    }

    /// Hands the server what the others have sent, and sends its own news. Never blocks.
    ///
    /// # Panics
    ///
    /// If this is not a server that has joined.
    pub fn exchange(&mut self, server: &mut Server) {
        let mut link = server.cluster().expect("exchange is for the server that was given to join");
        for (message, arrived) in self.carrier.incoming.try_iter().take(MAX_MESSAGES_PER_EXCHANGE) {
            if let Err(problem) = link.handle_message(&message.payload, arrived) {
                self.carrier.faults.note_dropped_message(problem);
            }
        }
        if let Some(topics) = link.poll_topics() {
            self.carrier.topics.send_replace(topics);
        }
        while let Some((topic, bytes)) = link.poll_transmit((self.clock)()) {
            self.carrier.send(topic, bytes);
        }
        if self.reviewed.elapsed() >= STATUS_INTERVAL {
            self.reviewed = Instant::now();
            self.review(&mut link);
        }
    }

    /// Hands each entity that no client controls to another server, and leaves the world. Disconnect the clients first.
    /// Players that are away lose the rest of their grace, so what was kept for them goes as its kind says.
    ///
    /// It blocks until that is done, for up to 16 s, and returns how many entities no server took.
    pub fn leave(mut self, server: &mut Server) -> usize {
        let started = Instant::now();
        server.update((self.clock)());
        for client in server.away_clients().collect::<Vec<_>>() {
            server.disconnect_with(client, DisconnectCause::ShuttingDown, "the server has left its world");
        }
        while let Some(mut link) = server.cluster() {
            link.drain();
            let is_done = link.status().entities_to_hand_on == 0 || started.elapsed() > HAND_ON_TIMEOUT;
            self.exchange(server);
            if is_done {
                break;
            }
            std::thread::sleep(Self::EXCHANGE_INTERVAL);
        }
        self.carrier.close();
        let unconfirmed = server.cluster().map_or(0, |link| link.status().entities_to_hand_on);
        unconfirmed.max(server.entities().filter(|entity| !entity.is_mirror()).count())
    }

    /// The other servers heard from in the last 5 s.
    pub fn neighbours(&self) -> &[Neighbour] {
        &self.status.neighbours
    }

    /// The name of the server whose clock the world follows, while that server is heard from.
    pub fn time_reference(&self) -> Option<&str> {
        self.status.time_reference.as_deref()
    }

    /// The state of the connection to NATS.
    pub fn stats(&self) -> ClusterStats {
        let (totals, connected) = (self.carrier.client.statistics(), self.carrier.is_connected());
        ClusterStats {
            connected,
            fault: if connected { self.carrier.faults.gravest() } else { Some(Fault::Disconnected) },
            messages_dropped: self.carrier.faults.messages_dropped(),
            messages_lost: self.status.messages_lost,
            messages_sent: totals.out_messages.load(Ordering::Relaxed),
            messages_received: totals.in_messages.load(Ordering::Relaxed),
            bytes_received: totals.in_bytes.load(Ordering::Relaxed),
        }
    }

    fn split_from(&self, other: &Announcement) -> Error {
        Error::SplitWorld {
            server: other.server.clone(),
            theirs: other.domain.clone(),
            ours: self.carrier.domain.clone(),
        }
    }

    fn review(&mut self, link: &mut ClusterLink) {
        while let Ok(update) = self.carrier.updates.try_recv() {
            match (update, &mut self.joining) {
                (RegistryUpdate::TimeReference(holder), _) => link.set_time_reference(holder),
                (RegistryUpdate::IdBlock(block), _) => {
                    self.blocks_received += usize::from(link.add_id_block(block).is_ok())
                }
                (RegistryUpdate::ReferenceHeard, Some(joining)) => joining.has_heard_reference = true,
                (RegistryUpdate::OtherBucket(other), Some(joining)) => joining.other_bucket = Some(other),
                // One that is only joining will be turned away, and is no fault of this server's.
                (RegistryUpdate::OtherBucket(other), None) if other.is_time_reference => {
                    self.carrier.faults.note(Fault::SplitWorld, self.split_from(&other));
                }
                (RegistryUpdate::OtherBucket(_) | RegistryUpdate::ReferenceHeard, None) => {}
            }
        }
        let before = std::mem::replace(&mut self.status, link.status());
        self.carrier.requests.send_replace(RegistryRequest {
            standing: match (self.status.synchronised, self.status.may_be_time_reference) {
                (true, _) => Standing::Synchronised,
                (false, true) => Standing::Alone,
                (false, false) => Standing::Listening,
            },
            id_blocks: self.blocks_received + usize::from(self.status.wants_id_block),
        });
        match (std::mem::replace(&mut self.was_connected, self.carrier.is_connected()), self.was_connected) {
            (true, false) => warn!("NATS has gone; serving this server's own clients until it is back"),
            (false, true) => info!("NATS is back"),
            _ => {}
        }
        self.carrier.faults.forget_cleared();
        log_changes(&before, &self.status);
    }
}

fn log_changes(before: &Membership, after: &Membership) {
    for Neighbour { name, conflict, .. } in
        after.neighbours.iter().filter(|one| one.synchronised && !before.neighbours.contains(one))
    {
        match conflict {
            Some(reason) => warn!(server = name, reason, "ignoring a server"),
            None => info!(server = name, "sharing the world with a server"),
        }
    }
    let is_gone = |one: &&Neighbour| after.neighbours.iter().all(|other| other.name != one.name);
    before
        .neighbours
        .iter()
        .filter(is_gone)
        .for_each(|one| info!(server = one.name, "a server has fallen silent"));
    if after.time_reference != before.time_reference && after.time_reference.is_some() {
        info!(server = after.time_reference, "the world follows this server's clock");
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Cluster").field("status", &self.status).finish_non_exhaustive()
    }
}
