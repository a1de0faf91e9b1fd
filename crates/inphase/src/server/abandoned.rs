//! Bounds what clients can leave behind. A quota holds only while its client stays, and reconnecting would renew it.

use super::Server;
use crate::ids::Authority;

impl Server {
    pub(super) fn clear_excess_abandoned(&mut self) {
        let limit = self.config.max_abandoned_entities;
        if !std::mem::take(&mut self.has_new_unmanned) || self.world.len() <= limit {
            return;
        }
        let is_abandoned = |&index: &usize| {
            let entity = self.entity_at(index);
            entity.authority() == Authority::Server
                && !entity.is_mirror()
                && !self.federation.is_spawned_by_a_server(entity.id())
        };
        let mut abandoned: Vec<_> = self.world.indices().filter(is_abandoned).collect();
        abandoned.sort_by_key(|&index| self.world.record(index).born);
        abandoned.truncate(abandoned.len().saturating_sub(limit));
        for index in abandoned {
            self.remove(index, self.frame_time);
        }
    }
}
