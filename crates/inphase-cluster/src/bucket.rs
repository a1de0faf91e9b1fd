//! The world's key-value bucket: its keys, and how each is read and written.

use std::time::{Duration, SystemTime};

use async_nats::jetstream::Context;
use async_nats::jetstream::kv::{Store, UpdateErrorKind};
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use async_nats::{Client, Error};
use inphase::ClusterLink;

use crate::ClusterOptions;
use crate::lease::{Entry, Holder, TimelineId};

/// The version of the keys and values, so that a later layout can lie beside this one.
const FORMAT: u32 = 1;
const LEASE_KEY: &str = "time-reference";
const ID_KEY: &str = "bucket-id";
const DATE_KEY: &str = "date";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// Blocks are drawn at random, so that losing the bucket hardly risks a clash. This many fail only once most are gone.
const MAX_DRAWS: usize = 100;

pub(crate) struct Bucket {
    jetstream: Context,
    name: String,
    store: Option<Store>,
}

impl Bucket {
    pub fn new(client: Client, options: &ClusterOptions) -> Self {
        let mut jetstream = match &options.jetstream_domain {
            Some(domain) => async_nats::jetstream::with_domain(client, domain),
            None => async_nats::jetstream::new(client),
        };
        jetstream.set_timeout(REQUEST_TIMEOUT);
        Self { jetstream, name: format!("inphase-{FORMAT}-{}", options.world), store: None }
    }

    /// Has the next call open it afresh, in case NATS has come back without its storage.
    pub fn forget(&mut self) {
        self.store = None;
    }

    pub async fn claim_id_block(&mut self) -> Result<u32, Error> {
        let store = self.open().await?;
        for block in std::iter::repeat_with(|| fastrand::u32(ClusterLink::ID_BLOCKS)).take(MAX_DRAWS) {
            match store.update(format!("ids.{block}"), "claimed".into(), 0).await {
                Err(problem) if problem.kind() == UpdateErrorKind::WrongLastRevision => {}
                outcome => return Ok(outcome.map(|_| block)?),
            }
        }
        Err(format!("the blocks of ids are used up: delete the bucket {}", self.name).into())
    }

    /// What tells this bucket from one of the same name elsewhere. The first server to ask draws it.
    pub async fn id(&mut self) -> Result<String, Error> {
        let store = self.open().await?;
        if let Some(id) = store.get(ID_KEY).await? {
            return Ok(String::from_utf8_lossy(&id).into_owned());
        }
        let id = format!("{:016x}", fastrand::u64(..));
        store.create(ID_KEY, id.clone().into()).await?;
        Ok(id)
    }

    /// The date in microseconds on NATS's clock, which is the only one that all servers can read.
    pub async fn date(&mut self) -> Result<TimelineId, Error> {
        let store = self.open().await?;
        store.put(DATE_KEY, "".into()).await?;
        let written = store.entry(DATE_KEY).await?.ok_or("a key that was just written is missing")?.created;
        Ok(SystemTime::from(written).duration_since(SystemTime::UNIX_EPOCH)?.as_micros().try_into()?)
    }

    pub async fn read_lease(&mut self) -> Result<Entry, Error> {
        let Some(stored) = self.open().await?.entry(LEASE_KEY).await? else {
            return Ok(Entry { holder: None, revision: 0 });
        };
        Ok(Entry { holder: parse_holder(&stored.value), revision: stored.revision })
    }

    /// Fails if another server has written it since `read`.
    pub async fn write_lease(&mut self, holder: Holder, read: Entry) -> Result<(), Error> {
        let value = format!("{} {}", holder.server, holder.timeline);
        self.open().await?.update(LEASE_KEY, value.into(), read.revision).await?;
        Ok(())
    }

    /// An operator may have made the bucket already, with replicas.
    async fn open(&mut self) -> Result<Store, Error> {
        if let Some(store) = &self.store {
            return Ok(store.clone());
        }
        // A bucket is a stream of this shape. `create_key_value` would need nats-server 2.10, and Debian 12 has 2.9.
        let stream = Config {
            name: format!("KV_{}", self.name),
            subjects: vec![format!("$KV.{}.>", self.name)],
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            // The other way of reading crashes nats-server 2.9.10 if it meets a stream that is still being made.
            allow_direct: true,
            allow_rollup: true,
            deny_delete: true,
            ..Config::default()
        };
        self.jetstream.get_or_create_stream(stream).await?;
        let store = self.jetstream.get_key_value(&self.name).await?;
        Ok(self.store.insert(store).clone())
    }
}

/// A bucket that version 0.1.0 wrote names no timeline.
fn parse_holder(value: &[u8]) -> Option<Holder> {
    let text = str::from_utf8(value).ok()?;
    let (server, timeline) = text.split_once(' ').unwrap_or((text, "0"));
    Some(Holder { server: server.parse().ok()?, timeline: timeline.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_read_with_or_without_its_timeline() {
        let holder = |timeline| Some(Holder { server: 7, timeline });
        assert_eq!(
            ["7 99", "7", "", "7 x"].map(|text| parse_holder(text.as_bytes())),
            [holder(99), holder(0), None, None]
        );
    }
}
