//! What the server's models are stepped in, so that a client can tell when it has another level.

use std::collections::BTreeMap;

use crate::catalog::Catalog;
use crate::model::StepWorlds;
use crate::protocol::ToClient;
use crate::time::SharedTime;

/// Bounds the messages for a level that changes in every tick, and is short beside a client's patience.
const INTERVAL_S: f64 = 0.5;
/// More kinds with a model than a game has, and few enough to fit a welcome beside the largest schema. Later ones are
/// not compared.
const MAX_KINDS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct WorldDigests {
    pub by_kind: BTreeMap<u8, u64>,
    taken: Option<SharedTime>,
}

impl WorldDigests {
    /// The message for every client, if a world has changed.
    pub fn poll(&mut self, now: SharedTime, catalog: &Catalog, worlds: StepWorlds) -> Option<ToClient> {
        if self.taken.is_some_and(|taken| now.secs_since(taken).abs() < INTERVAL_S) {
            return None;
        }
        self.taken = Some(now);
        let kinds = (0..=u8::MAX).take(catalog.schema.kinds().len());
        let digests = kinds.filter_map(|kind| Some((kind, catalog.model(kind)?.world_digest(worlds)?)));
        let before = std::mem::replace(&mut self.by_kind, digests.take(MAX_KINDS).collect());
        (before != self.by_kind).then(|| ToClient::WorldDigests(self.by_kind.clone()))
    }
}
