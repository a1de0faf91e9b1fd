//! The world's key-value bucket: the lease of the time reference, and the blocks of ids that have been claimed.

use std::time::{Duration, Instant};

use async_nats::jetstream::Context;
use async_nats::jetstream::kv::{Store, UpdateErrorKind};
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use inphase::ClusterLink;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;

use crate::lease::{Entry, Lease};

/// The version of the keys and values, so that a later layout can lie beside this one.
const FORMAT: u32 = 1;
const LEASE_KEY: &str = "time-reference";
const RENEWAL_INTERVAL: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// Blocks are drawn at random, so that losing the bucket hardly risks a clash. This many fail only once most are gone.
const MAX_DRAWS: usize = 100;

/// What the server's loop last said. It is taken as it is read, so a server that hangs lets its lease lapse.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wishes {
    pub may_be_time_reference: bool,
    /// How many blocks it wants to have been given in all, after its first.
    pub id_blocks: usize,
}

#[derive(Debug)]
pub(crate) enum Finding {
    TimeReference(u32),
    IdBlock(u32),
}

pub(crate) struct Registry {
    jetstream: Context,
    bucket: String,
    /// Opened afresh after any failure, in case NATS has come back without its storage.
    store: Option<Store>,
    lease: Lease,
    blocks_given: usize,
}

impl Registry {
    pub fn new(client: async_nats::Client, world: &str) -> Self {
        let mut jetstream = async_nats::jetstream::new(client);
        jetstream.set_timeout(REQUEST_TIMEOUT);
        let bucket = format!("inphase-{FORMAT}-{world}");
        Self { jetstream, bucket, store: None, lease: Lease::default(), blocks_given: 0 }
    }

    pub async fn claim_id_block(&mut self) -> Result<u32, async_nats::Error> {
        let store = self.open().await?;
        for block in std::iter::repeat_with(|| fastrand::u32(ClusterLink::ID_BLOCKS)).take(MAX_DRAWS) {
            match store.update(format!("ids.{block}"), "claimed".into(), 0).await {
                Err(problem) if problem.kind() == UpdateErrorKind::WrongLastRevision => {}
                outcome => return Ok(outcome.map(|_| block)?),
            }
        }
        Err(format!("the blocks of ids are used up: delete the bucket {}", self.bucket).into())
    }

    /// Runs until the server has gone.
    pub async fn keep(
        mut self,
        own: u32,
        mut wishes: watch::Receiver<Wishes>,
        findings: UnboundedSender<Finding>,
    ) {
        while wishes.changed().await.is_ok() {
            let wishes = *wishes.borrow_and_update();
            if let Err(problem) = self.attend(own, wishes, &findings).await {
                tracing::debug!(%problem, "the world's bucket did not answer");
                self.store = None;
                self.lease.note_outage();
            }
            tokio::time::sleep(RENEWAL_INTERVAL).await;
        }
    }

    async fn attend(
        &mut self,
        own: u32,
        wishes: Wishes,
        findings: &UnboundedSender<Finding>,
    ) -> Result<(), async_nats::Error> {
        let store = self.open().await?;
        let mut entry =
            store.entry(LEASE_KEY).await?.map_or(Entry { holder: None, revision: 0 }, |stored| Entry {
                holder: str::from_utf8(&stored.value).ok().and_then(|number| number.parse().ok()),
                revision: stored.revision,
            });
        if self.lease.is_open_to(own, entry, Instant::now()) && wishes.may_be_time_reference {
            store.update(LEASE_KEY, own.to_string().into(), entry.revision).await?;
            entry.holder = Some(own);
        }
        if let Some(holder) = entry.holder {
            findings.send(Finding::TimeReference(holder))?;
        }
        if self.blocks_given < wishes.id_blocks {
            findings.send(Finding::IdBlock(self.claim_id_block().await?))?;
            self.blocks_given += 1;
        }
        Ok(())
    }

    /// An operator may have made the bucket already, with replicas.
    async fn open(&mut self) -> Result<Store, async_nats::Error> {
        if let Some(store) = &self.store {
            return Ok(store.clone());
        }
        // A bucket is a stream of this shape. `create_key_value` would need nats-server 2.10, and Debian 12 has 2.9.
        let stream = Config {
            name: format!("KV_{}", self.bucket),
            subjects: vec![format!("$KV.{}.>", self.bucket)],
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            // The other way of reading crashes nats-server 2.9.10 if it meets a stream that is still being made.
            allow_direct: true,
            allow_rollup: true,
            deny_delete: true,
            ..Config::default()
        };
        self.jetstream.get_or_create_stream(stream).await?;
        let store = self.jetstream.get_key_value(&self.bucket).await?;
        Ok(self.store.insert(store).clone())
    }
}
