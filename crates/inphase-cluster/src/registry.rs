//! A server's rounds with the world's bucket: holding or following the lease, claiming ids, and making sure that every
//! server has the same bucket.

use std::time::{Duration, Instant};

use async_nats::connection::State;
use async_nats::{Client, Error, Subscriber};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;
use tokio_stream::StreamExt;

use crate::announcement::Announcement;
use crate::bucket::Bucket;
use crate::fault::Faults;
use crate::lease::{Action, Holder, Lease, Standing};
use crate::presence::Presence;
use crate::{ClusterOptions, Fault};

const RENEWAL_INTERVAL: Duration = Duration::from_millis(500);
/// A round or two fail in the normal course of things, as when another server wins a race to write.
const FAILED_ROUNDS_TO_REPORT: u32 = 3;
/// One round's announcements. Past it they wait for the next.
const MAX_ANNOUNCEMENTS: usize = 2048;

/// What the server's loop last said. It is taken as it is read, so a server that hangs lets its lease lapse.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RegistryRequest {
    pub standing: Standing,
    /// How many blocks it wants to have been given in all, after its first.
    pub id_blocks: usize,
}

#[derive(Debug)]
pub(crate) enum RegistryUpdate {
    TimeReference(u32),
    IdBlock(u32),
    /// This bucket's time reference has announced itself.
    ReferenceHeard,
    /// A server of this world has another bucket.
    OtherBucket(Announcement),
}

pub(crate) struct Registry {
    client: Client,
    options: ClusterOptions,
    bucket: Bucket,
    /// The block of ids that this server joined with, which stands for it.
    pub own: u32,
    bucket_id: String,
    announcements: Subscriber,
    lease: Lease,
    presence: Presence,
    blocks_given: usize,
}

impl Registry {
    pub async fn enter(client: Client, options: ClusterOptions) -> Result<Self, Error> {
        let announcements = client.subscribe(options.subject("bucket")).await?;
        let mut bucket = Bucket::new(client.clone(), &options);
        let own = bucket.claim_id_block().await?;
        Ok(Self {
            presence: Presence::new(client.clone(), options.subject("running")),
            client,
            options,
            bucket,
            own,
            bucket_id: String::new(),
            announcements,
            lease: Lease::new(own),
            blocks_given: 0,
        })
    }

    /// Runs until the server has gone.
    pub async fn keep(
        mut self,
        mut requests: watch::Receiver<RegistryRequest>,
        updates: UnboundedSender<RegistryUpdate>,
        faults: &Faults,
    ) {
        let mut failed_rounds = 0;
        while requests.changed().await.is_ok() {
            let request = *requests.borrow_and_update();
            if let Err(problem) = self.round(request, &updates).await {
                tracing::debug!(%problem, "the world's bucket did not answer");
                self.bucket.forget();
                self.lease.note_outage();
                failed_rounds =
                    if self.client.connection_state() == State::Connected { failed_rounds + 1 } else { 0 };
                if failed_rounds >= FAILED_ROUNDS_TO_REPORT {
                    faults.note(Fault::BucketUnavailable, problem);
                }
            } else {
                failed_rounds = 0;
            }
            tokio::time::sleep(RENEWAL_INTERVAL).await;
        }
    }

    async fn round(
        &mut self,
        request: RegistryRequest,
        updates: &UnboundedSender<RegistryUpdate>,
    ) -> Result<(), Error> {
        self.compare_buckets(updates).await?;
        let is_running = request.standing == Standing::Synchronised;
        if is_running {
            self.presence.show().await?;
        }
        let reference = self.settle_time_reference(request.standing).await?;
        if let Some(reference) = reference {
            updates.send(RegistryUpdate::TimeReference(reference))?;
        }
        if reference == Some(self.own) || !is_running {
            self.announce(reference == Some(self.own)).await?;
        }
        if self.blocks_given < request.id_blocks {
            updates.send(RegistryUpdate::IdBlock(self.bucket.claim_id_block().await?))?;
            self.blocks_given += 1;
        }
        Ok(())
    }

    /// The server to follow, which is this one if it has just written the lease.
    async fn settle_time_reference(&mut self, standing: Standing) -> Result<Option<u32>, Error> {
        let entry = self.bucket.read_lease().await?;
        let timeline = match self.lease.decide(entry, standing, Instant::now()) {
            Action::Wait => return Ok(None),
            Action::Follow(server) => return Ok(Some(server)),
            Action::Write(timeline) => timeline,
            Action::StartTimeline => {
                if entry.holder.is_some() && self.presence.is_worth_waiting().await {
                    return Ok(None);
                }
                self.lease.start_timeline(self.bucket.date().await?)
            }
        };
        self.bucket.write_lease(Holder { server: self.own, timeline }, entry).await?;
        Ok(Some(self.own))
    }

    async fn compare_buckets(&mut self, updates: &UnboundedSender<RegistryUpdate>) -> Result<(), Error> {
        let id = self.bucket.id().await?;
        let id_before = std::mem::replace(&mut self.bucket_id, id);
        // What was announced before the bucket was lost and made again proves nothing.
        let is_comparable = id_before.is_empty() || id_before == self.bucket_id;
        for _ in 0..MAX_ANNOUNCEMENTS {
            let Ok(Some(message)) = tokio::time::timeout(Duration::ZERO, self.announcements.next()).await
            else {
                break;
            };
            match Announcement::decode(&message.payload).filter(|_| is_comparable) {
                Some(other) if other.bucket_id != self.bucket_id => {
                    updates.send(RegistryUpdate::OtherBucket(other))?
                }
                Some(other) if other.is_time_reference => updates.send(RegistryUpdate::ReferenceHeard)?,
                _ => {}
            }
        }
        Ok(())
    }

    async fn announce(&self, is_time_reference: bool) -> Result<(), Error> {
        let announcement = Announcement {
            bucket_id: self.bucket_id.clone(),
            is_time_reference,
            domain: self.options.domain_in_use(&self.client),
            server: self.options.name.clone(),
        };
        Ok(self.client.publish(self.options.subject("bucket"), announcement.encode().into()).await?)
    }
}
