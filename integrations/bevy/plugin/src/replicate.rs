//! Spawning and despawning in the session what the game spawns and despawns in Bevy.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use inphase::{Authority, Body, EntityId, Error, LocalTime, Motion};

use crate::messages::report;
use crate::session::{Side, on_side};
use crate::stamp::GameClocks;
use crate::{
    Controlled, Networked, NetworkedEntities, Pose, Publish, Refused, Session, Signals, WorldOrigin,
};

/// Puts this entity into the session at its `Transform`, as soon as there is a session that has joined and play in
/// its scene has started. It is then replaced by [`Networked`], or removed with a [`Refused`].
#[derive(Component, Clone, Debug)]
#[require(Transform, Signals)]
pub struct Replicate {
    kind: String,
    payload: Vec<u8>,
    mover: Mover,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mover {
    Owner,
    Predictor,
    Server,
}

impl Replicate {
    /// A client owns it. Add [`Publish`] to move it yourself, or let its kind's model run.
    pub fn owned(kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), payload: Vec::new(), mover: Mover::Owner }
    }

    /// The server moves it from this client's [`ModelInput`](crate::ModelInput), and this client predicts it.
    pub fn predicted(kind: impl Into<String>) -> Self {
        Self { mover: Mover::Predictor, ..Self::owned(kind) }
    }

    /// A server or a host moves it. Add [`Publish`] to move it yourself, or let its kind's model run.
    pub fn by_server(kind: impl Into<String>) -> Self {
        Self { mover: Mover::Server, ..Self::owned(kind) }
    }

    /// Sets the bytes that every viewer gets, such as a callsign or a livery.
    #[must_use]
    pub fn with_payload(self, payload: impl Into<Vec<u8>>) -> Self {
        Self { payload: payload.into(), ..self }
    }

    /// `None` while a client has yet to join, or to be let into the scene.
    fn spawn_in(
        &self,
        session: &mut Session,
        time: LocalTime,
        motion: Motion,
    ) -> Option<Result<(EntityId, Authority), Error>> {
        let Self { kind, payload, mover } = self;
        if *mover != Mover::Server && session.has_motion(kind) && session.is_player_loading() {
            return None;
        }
        let (id, authority) = match (session.side(*mover != Mover::Server), mover) {
            (Side::Server(server), Mover::Server) => {
                (server.spawn_at(kind, time, motion, payload), Authority::Server)
            }
            (Side::Client(client), Mover::Owner) => {
                let authority = Authority::Owner(client.id()?);
                (client.spawn_at(kind, time, motion, payload), authority)
            }
            (Side::Client(client), Mover::Predictor) => {
                let authority = Authority::Predicted(client.id()?);
                (client.spawn_predicted(kind, motion, payload), authority)
            }
            (Side::Client(_), _) => {
                return Some(Err(misplaced("Replicate::by_server needs a server or a host")));
            }
            (Side::Server(_), _) => {
                return Some(Err(misplaced("a dedicated server needs Replicate::by_server")));
            }
        };
        Some(id.map(|id| (id, authority)))
    }
}

fn misplaced(advice: &str) -> Error {
    Error::InvalidConfig(advice.to_owned())
}

pub(crate) fn spawn(
    mut commands: Commands,
    mut session: ResMut<Session>,
    (origin, mut entities): (Res<WorldOrigin>, ResMut<NetworkedEntities>),
    clocks: GameClocks,
    requests: Query<(Entity, &Replicate, &Transform, Option<&Publish>), Without<Networked>>,
    mut refusals: MessageWriter<Refused>,
) {
    // A session that was inserted during this frame has no frame time to stamp with.
    if entities.session != Some(session.serial) {
        return;
    }
    // Bases go first, because the server refuses a rider whose base it has not heard of. `take` ends a cycle.
    let mut in_order: Vec<_> = requests.iter().collect();
    let (count, base_of) = (in_order.len(), |&entity: &Entity| requests.get(entity).ok()?.3?.base);
    in_order.sort_by_cached_key(|request| {
        std::iter::successors(Some(request.0), base_of).take(count + 1).count()
    });
    for (entity, request, transform, publish) in in_order {
        let publish = publish.copied().unwrap_or_default();
        let time = session.frame_time().plus_secs(-clocks.age_after_update_s(&publish));
        let has_motion = session.has_motion(&request.kind);
        let motion = if has_motion { publish.motion(transform, *origin) } else { Body::default().into() };
        let Some(outcome) = request.spawn_in(&mut session, time, motion) else { continue };
        let outcome = outcome.map(|(id, authority)| {
            let networked = Networked::new(id, &request.kind, &request.payload, authority);
            let pose = Pose {
                rotation: transform.rotation.as_dquat(),
                ..Pose::at(origin.to_world(transform.translation))
            };
            entities.by_id.insert(id, entity);
            commands.entity(entity).insert_if(pose, || has_motion).insert((networked, Controlled));
        });
        commands.entity(entity).remove::<Replicate>();
        report(&mut refusals, entity, outcome);
    }
}

pub(crate) fn despawn(
    removal: On<Remove, Networked>,
    networked: Query<&Networked>,
    session: Option<ResMut<Session>>,
    mut entities: ResMut<NetworkedEntities>,
    mut refusals: MessageWriter<Refused>,
) {
    let Ok(&Networked { id, .. }) = networked.get(removal.entity) else { return };
    // What the plugin despawns is already off the list.
    if entities.get(id) != Some(removal.entity) {
        return;
    }
    entities.by_id.remove(&id);
    if let Some(mut session) = session.filter(|session| entities.session == Some(session.serial)) {
        report(&mut refusals, removal.entity, on_side!(session.side_for(id), peer => peer.despawn(id)));
    }
}
