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
use crate::lease::Lease;
use crate::{ClusterOptions, Fault};

const RENEWAL_INTERVAL: Duration = Duration::from_millis(500);
/// A round or two fail in the normal course of things, as when another server wins a race to write.
const FAILED_ROUNDS_TO_REPORT: u32 = 3;
/// One round's announcements. Past it they wait for the next.
const MAX_ANNOUNCEMENTS: usize = 2048;

/// What the server's loop last said. It is taken as it is read, so a server that hangs lets its lease lapse.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RegistryRequest {
    pub has_joined: bool,
    pub may_be_time_reference: bool,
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
    blocks_given: usize,
}

impl Registry {
    pub async fn enter(client: Client, options: ClusterOptions) -> Result<Self, Error> {
        let announcements = client.subscribe(options.subject("bucket")).await?;
        let mut bucket = Bucket::new(client.clone(), &options);
        let own = bucket.claim_id_block().await?;
        let (bucket_id, lease) = Default::default();
        Ok(Self { client, options, bucket, own, bucket_id, announcements, lease, blocks_given: 0 })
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
        let mut entry = self.bucket.read_lease().await?;
        if self.lease.is_open_to(self.own, entry, Instant::now()) && request.may_be_time_reference {
            self.bucket.write_lease(self.own, entry).await?;
            entry.holder = Some(self.own);
        }
        if let Some(holder) = entry.holder {
            updates.send(RegistryUpdate::TimeReference(holder))?;
        }
        if entry.holder == Some(self.own) || !request.has_joined {
            self.announce(entry.holder == Some(self.own)).await?;
        }
        if self.blocks_given < request.id_blocks {
            updates.send(RegistryUpdate::IdBlock(self.bucket.claim_id_block().await?))?;
            self.blocks_given += 1;
        }
        Ok(())
    }

    async fn compare_buckets(&mut self, updates: &UnboundedSender<RegistryUpdate>) -> Result<(), Error> {
        let id_before = std::mem::replace(&mut self.bucket_id, self.bucket.id().await?);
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
