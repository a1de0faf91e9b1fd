//! Giving an entity away once the frame's pose and components have been sent.

use bevy_ecs::prelude::*;
use inphase::Authority;

use crate::messages::report;
use crate::session::Side;
use crate::{Networked, NetworkedEntities, Refused, Session};

/// Insert this to give the entity to a new authority, with this frame's pose and components. It is then removed.
///
/// A server or host can give any entity, and a client one that it controls. From a client, the entity's kind decides
/// whether the next client owns or predicts it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct HandOver(pub Authority);

pub(crate) fn hand_over(
    mut commands: Commands,
    (mut session, entities): (ResMut<Session>, Res<NetworkedEntities>),
    requests: Query<(Entity, &Networked, &HandOver)>,
    mut refusals: MessageWriter<Refused>,
) {
    if entities.session != Some(session.serial) {
        return;
    }
    for (entity, &Networked { id, .. }, &HandOver(to)) in requests {
        let outcome = match (session.side(false), to.client()) {
            // A host's server has yet to hear of what its player has just spawned.
            (Side::Server(server), _) if server.entity(id).is_none() => continue,
            (Side::Server(server), _) => server.set_authority(id, to),
            (Side::Client(client), Some(successor)) => client.hand_over(id, successor),
            (Side::Client(client), None) => client.release_authority(id),
        };
        commands.entity(entity).remove::<HandOver>();
        report(&mut refusals, entity, outcome);
    }
}
