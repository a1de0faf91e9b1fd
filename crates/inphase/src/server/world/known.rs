//! The server's entities as a model's step sees them.

use super::entities::Entities;
use super::record::{Record, Source};
use crate::catalog::Catalog;
use crate::ids::EntityId;
use crate::model::{KnownEntities, TargetPose, Targets};
use crate::motion::Body;
use crate::properties::EntityProperties;
use crate::schema::Kind;
use crate::time::SharedTime;

/// A buffered view waits for the next state, and on a lossy link for two more.
const INTERVALS_BUFFERED: f64 = 3.0;

pub(super) struct Known<'a>(pub &'a Entities, pub &'a Catalog);

impl KnownEntities for Known<'_> {
    fn body_at(&self, entity: EntityId, time: SharedTime) -> Option<Body> {
        Some(self.0.estimate(self.0.find(entity).ok()?, time, self.1))
    }

    fn kind_of(&self, entity: EntityId) -> Option<&str> {
        Some(self.1.kind(self.0.record(self.0.find(entity).ok()?).kind).name())
    }

    fn riders(&self, base: EntityId) -> Vec<EntityId> {
        let riders = self.0.indices().filter(|&index| self.0.base_of(index) == Some(base));
        riders.map(|index| self.0.record(index).id).collect()
    }

    fn signal(&self, entity: EntityId, name: &str) -> Option<(usize, f64)> {
        let record = self.0.record(self.0.find(entity).ok()?);
        let kind = self.1.kind(record.kind);
        let index = kind.signal_index(name.into()).filter(|&index| !kind.signals[index].local)?;
        Some((index, record.signals()[index]))
    }

    fn properties(&self, entity: EntityId) -> Option<EntityProperties<'_>> {
        let record = self.0.record(self.0.find(entity).ok()?);
        Some(EntityProperties { kind: self.1.kind(record.kind), store: &record.properties })
    }

    /// An entity at rest is not carried anywhere.
    fn known_through(&self, entity: EntityId) -> Option<SharedTime> {
        let index = self.0.find(entity).ok()?;
        let (newest, source) = (self.0.logs[index].newest(), &self.0.record(index).source);
        (!matches!(source, Source::Server { .. }) && !newest.is_at_rest()).then(|| newest.time())
    }
}

impl Targets for Known<'_> {
    fn visit_targets(&self, visit: &mut dyn FnMut(EntityId, &Kind, Option<Body>)) {
        for (record, log) in self.0.records.iter().zip(&self.0.logs) {
            let Some(record) = record else { continue };
            let format = self.1.format(record.kind);
            if !format.kind.hit_shapes.is_empty() {
                let newest = Some(log.newest()).filter(|state| state.setting.base.is_none());
                visit(record.id, format.kind, newest.map(|state| format.quantiser.snapshot(state).body));
            }
        }
    }

    fn entities(&self, kind: &str) -> Option<Vec<EntityId>> {
        let kind = self.1.schema.kind_index(kind.into()).ok()?;
        let records = self.0.records.iter().flatten();
        Some(records.filter(|record| record.kind == kind).map(|record| record.id).collect())
    }

    fn pose_at(&self, entity: EntityId, time: SharedTime) -> Option<TargetPose> {
        let index = self.0.find(entity).ok()?;
        let (format, log) = (self.1.format(self.0.record(index).kind), &self.0.logs[index]);
        let (snapshot, base) = self.0.snapshot_at(index, time, self.1);
        let state = log.history().rfind(|state| state.time() <= time).or(log.history().next())?;
        let shapes = format.kind.active_shapes(&format.signals_of(state));
        Some(TargetPose { body: snapshot.reference_point(), base, shapes })
    }

    fn view_delay_s(&self, entity: EntityId, among_others: bool) -> f64 {
        let Ok(index) = self.0.find(entity) else { return 0.0 };
        let record = self.0.record(index);
        let own_s = self.own_delay_s(record);
        if !among_others {
            return own_s;
        }
        let others = self.0.records.iter().flatten().filter(|other| self.1.kind(other.kind).has_motion);
        let slowest_s = others.map(|other| self.own_delay_s(other)).fold(own_s, f64::max);
        slowest_s.min(own_s + self.1.kind(record.kind).view_settings.neighbour_wait.as_secs_f64())
    }
}

impl Known<'_> {
    fn own_delay_s(&self, record: &Record) -> f64 {
        let kind = self.1.kind(record.kind);
        (record.lag() + kind.view_settings.min_delay).as_secs_f64() + INTERVALS_BUFFERED / kind.send_rate_hz
    }
}
