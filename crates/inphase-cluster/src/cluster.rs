//! The server's side: joining, and moving messages between the core and the carrier.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use inphase::{ClusterLink, Membership};
use inphase::{LocalTime, Neighbour, Server};
use tracing::{info, warn};

use crate::carrier::Carrier;
use crate::registry::{Finding, Wishes};
use crate::{ClusterOptions, Error};

/// Enough for a dead reference's lease to lapse, and for a clock to lock over a long path.
const JOIN_TIMEOUT: Duration = Duration::from_secs(20);
const STATUS_INTERVAL: Duration = Duration::from_millis(100);
/// One exchange ends however fast messages come.
const MAX_MESSAGES_PER_EXCHANGE: usize = 8192;
/// A server of another version sends bad messages all the time, and should not fill the log.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(10);

/// A server's connection to the others of its world. Dropping it leaves the world, as a crash would.
pub struct Cluster {
    carrier: Carrier,
    clock: fn() -> LocalTime,
    blocks_received: usize,
    /// As last logged.
    was_connected: bool,
    status: Membership,
    reviewed: Instant,
    complained: Option<Instant>,
}

/// The state of the connection to NATS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ClusterStats {
    pub connected: bool,
    pub messages_sent: u64,
    pub messages_received: u64,
    /// All that came through the socket, with NATS's framing and without TLS.
    pub bytes_received: u64,
}

impl Cluster {
    /// How often to call [`exchange`](Self::exchange). Half of it, on average, is added to the lag at each server.
    pub const EXCHANGE_INTERVAL: Duration = Duration::from_millis(2);

    /// Makes a new server one of a world. It blocks until the server has the world's time, which takes 2 to 5 s.
    ///
    /// `clock` must be the one whose times the server is given, such as `inphase_quic::now`.
    pub fn join(
        server: &mut Server,
        options: ClusterOptions,
        clock: fn() -> LocalTime,
    ) -> Result<Self, Error> {
        options.check()?;
        let (name, started) = (options.name.clone(), Instant::now());
        let carrier = Carrier::start(options, clock)?;
        let status = server.join_cluster(&name, carrier.id_block)?.status();
        let mut cluster = Self {
            carrier,
            clock,
            blocks_received: 0,
            was_connected: true,
            status,
            reviewed: started,
            complained: None,
        };
        while !cluster.status.synchronised {
            if started.elapsed() > JOIN_TIMEOUT {
                return Err(Error::NoTimeline);
            }
            std::thread::sleep(Self::EXCHANGE_INTERVAL);
            cluster.exchange(server);
        }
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
            if let Err(problem) = link.handle_message(&message.payload, arrived)
                && self.complained.is_none_or(|then| then.elapsed() > COMPLAINT_INTERVAL)
            {
                warn!(%problem, "refused a message from another server");
                self.complained = Some(Instant::now());
            }
        }
        if let Some(topics) = link.poll_topics() {
            self.carrier.topics.send_replace(topics);
        }
        let is_connected = self.carrier.is_connected();
        while let Some((topic, bytes)) = link.poll_transmit((self.clock)()) {
            if is_connected {
                drop(self.carrier.outgoing.try_send((topic, bytes, Instant::now())));
            }
        }
        if self.reviewed.elapsed() >= STATUS_INTERVAL {
            self.reviewed = Instant::now();
            self.review(&mut link);
        }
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
        let totals = self.carrier.client.statistics();
        ClusterStats {
            connected: self.carrier.is_connected(),
            messages_sent: totals.out_messages.load(Ordering::Relaxed),
            messages_received: totals.in_messages.load(Ordering::Relaxed),
            bytes_received: totals.in_bytes.load(Ordering::Relaxed),
        }
    }

    fn review(&mut self, link: &mut ClusterLink) {
        while let Ok(finding) = self.carrier.findings.try_recv() {
            match finding {
                Finding::TimeReference(holder) => link.set_time_reference(holder),
                Finding::IdBlock(block) => {
                    self.blocks_received += usize::from(link.add_id_block(block).is_ok())
                }
            }
        }
        let before = std::mem::replace(&mut self.status, link.status());
        self.carrier.wishes.send_replace(Wishes {
            may_be_time_reference: self.status.may_be_time_reference,
            id_blocks: self.blocks_received + usize::from(self.status.wants_id_block),
        });
        match (std::mem::replace(&mut self.was_connected, self.carrier.is_connected()), self.was_connected) {
            (true, false) => warn!("NATS has gone; serving this server's own clients until it is back"),
            (false, true) => info!("NATS is back"),
            _ => {}
        }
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
