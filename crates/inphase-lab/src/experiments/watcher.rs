//! A way into the lab that an experiment builds for itself.

use std::fmt;
use std::sync::Arc;

use crate::{Lab, PeerId};

type Watch = dyn Fn(&mut Lab, &[(PeerId, &str)]) + Send + Sync;

/// Is shown an experiment's [`Lab`] before each run, to attach a recorder, say. The default does nothing.
#[derive(Clone, Default)]
pub struct Watcher(Option<Arc<Watch>>);

impl Watcher {
    /// `watch` is given the lab, and each client with the name of its part.
    pub fn new(watch: impl Fn(&mut Lab, &[(PeerId, &str)]) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(watch)))
    }

    /// Call this once every client is connected. `roles` are in that order.
    pub(crate) fn show(&self, lab: &mut Lab, roles: &[&str]) {
        if let Some(watch) = &self.0 {
            let clients: Vec<_> = lab.peers().zip(roles.iter().copied()).collect();
            watch(lab, &clients);
        }
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Watcher").finish_non_exhaustive()
    }
}
