//! An owner that acts as a simulator with its own clock: it publishes each row at its true time.

use inphase::EntityId;

use super::{KIND, Stage};
use crate::{Error, MotionRow, PeerId};

pub(super) struct Pilot {
    peer: PeerId,
    /// `None` until the client has joined.
    pub entity: Option<EntityId>,
}

impl Pilot {
    pub fn new(peer: PeerId) -> Self {
        Self { peer, entity: None }
    }

    /// Publishes a row as the state at this instant.
    pub fn publish(&mut self, stage: &mut Stage, row: &MotionRow) -> Result<(), Error> {
        let refused = |error| Error::Run(format!("the row at t_s = {} was refused: {error}", row.t_s));
        self.try_publish(stage, row).map_err(refused)
    }

    fn try_publish(&mut self, stage: &mut Stage, row: &MotionRow) -> Result<(), inphase::Error> {
        stage.lab.update(self.peer);
        let client = stage.lab.client_mut(self.peer);
        while client.poll_event().is_some() {}
        if !client.is_joined() {
            return Ok(());
        }
        let entity = match self.entity {
            Some(entity) => entity,
            None => *self.entity.insert(client.spawn(KIND, row.motion, &[])?),
        };
        for (name, value) in stage.motion.signal_names().iter().zip(&row.signals) {
            client.set_signal(entity, name, *value)?;
        }
        client.publish(entity, row.motion)
    }
}
