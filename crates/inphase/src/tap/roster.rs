//! A tap, and what it has been told of each entity.
//!
//! Comparing that with the world once an update finds every arrival, departure and handover, so the code that
//! makes those changes need not know of taps.

use std::collections::BTreeMap;
use std::fmt;

use super::{Observation, Tap};
use crate::ids::{Authority, EntityId};
use crate::schema::Kind;
use crate::time::SharedTime;

pub(crate) struct Tapped {
    pub tap: Box<dyn Tap>,
    told: BTreeMap<EntityId, Told>,
    pub clock_resets: u32,
}

pub(crate) struct Told {
    authority: Authority,
    is_present: bool,
    /// The time of the last state that was found by looking.
    pub newest: Option<SharedTime>,
    pub teleports: u8,
    /// When it ends, if that is known before it is dropped.
    pub end: Option<SharedTime>,
}

impl Tapped {
    pub fn new(tap: Box<dyn Tap>) -> Box<Self> {
        Box::new(Self { tap, told: BTreeMap::new(), clock_resets: 0 })
    }

    /// Call this for every entity at each update, and then [`sweep`](Self::sweep).
    pub fn meet(
        &mut self,
        now: SharedTime,
        entity: EntityId,
        kind: &Kind,
        payload: &[u8],
        authority: Authority,
    ) -> (&mut Told, &mut dyn Tap) {
        let told = self.told.entry(entity).or_insert_with(|| {
            self.tap.observe(now, Observation::Appeared { entity, kind, payload, authority });
            Told { authority, is_present: true, newest: None, teleports: 0, end: None }
        });
        if std::mem::replace(&mut told.authority, authority) != authority {
            self.tap.observe(now, Observation::AuthorityChanged { entity, authority });
        }
        told.is_present = true;
        (told, &mut *self.tap)
    }

    pub fn told(&mut self, entity: EntityId) -> Option<&mut Told> {
        self.told.get_mut(&entity)
    }

    /// Reports the entities that were not met since the last sweep as gone.
    pub fn sweep(&mut self, now: SharedTime) {
        self.told.retain(|&entity, told| {
            if !told.is_present {
                self.tap.observe(told.end.unwrap_or(now), Observation::Gone { entity });
            }
            std::mem::take(&mut told.is_present)
        });
    }
}

impl fmt::Debug for Tapped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tapped").finish_non_exhaustive()
    }
}
