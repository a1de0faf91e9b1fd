//! Notices that this client steps its models in another level than the server's.
//!
//! Two sides never change a level at one instant, so a difference counts only once both have stood still for a while.

use std::collections::BTreeMap;

use crate::catalog::Catalog;
use crate::error::Error;
use crate::model::StepWorlds;
use crate::time::SharedTime;

/// Longer than news of a change takes to cross a bad link and be acted on.
const PATIENCE_S: f64 = 5.0;

#[derive(Debug, Default)]
pub(in crate::client) struct WorldCheck {
    /// By kind, as the server last said.
    server: BTreeMap<u8, u64>,
    differences: BTreeMap<u8, Difference>,
}

#[derive(Debug)]
struct Difference {
    digests: [u64; 2],
    since: SharedTime,
    is_reported: bool,
}

impl WorldCheck {
    pub fn set_server(&mut self, digests: BTreeMap<u8, u64>, catalog: &Catalog) -> Result<(), Error> {
        digests.keys().try_for_each(|&kind| catalog.check_kind(kind).map(drop))?;
        self.differences.retain(|kind, _| digests.contains_key(kind));
        self.server = digests;
        Ok(())
    }

    /// Calls `report` for each kind whose difference has lasted, until it returns true.
    pub fn update(
        &mut self,
        now: SharedTime,
        catalog: &Catalog,
        worlds: StepWorlds,
        mut report: impl FnMut(u8) -> bool,
    ) {
        for (&kind, &theirs) in &self.server {
            let ours = catalog.model(kind).and_then(|code| code.world_digest(worlds));
            let Some(digests) = ours.filter(|&ours| ours != theirs).map(|ours| [ours, theirs]) else {
                self.differences.remove(&kind);
                continue;
            };
            let difference = self.differences.entry(kind).or_insert(Difference {
                digests,
                since: now,
                is_reported: false,
            });
            if difference.digests != digests || now < difference.since {
                (difference.digests, difference.since) = (digests, now);
            }
            if !difference.is_reported && now.secs_since(difference.since) >= PATIENCE_S {
                difference.is_reported = report(kind);
            }
        }
    }
}
