//! From the session to the world: one Bevy entity for each of the session's, with this frame's pose and signals.
//!
//! A host shows what its own player sees, as any client would, and the server's estimate of the rest.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use inphase::{Authority, Body, Client, ClientEvent, EntityId, Handover, Schema, ServerEntity, ServerEvent};

use crate::stamp::GameClocks;
use crate::{
    ClientNews, Controlled, Networked, NetworkedEntities, Pose, Publish, Refused, ServerNews, Session,
    Signals, ToBevy, ToInphase, ViewAs, WorldOrigin,
};

/// Longer than any chain of bases that the core allows.
const MAX_CHAIN: usize = 8;

/// One entity, on whichever side shows it.
#[derive(Clone, Copy)]
enum Sighting<'a> {
    Client(inphase::Entity<'a>, &'a Client),
    Server(ServerEntity<'a>, &'a inphase::Server),
}

impl<'a> Sighting<'a> {
    fn of(session: &'a Session, id: EntityId) -> Option<Self> {
        let viewed = session.client().and_then(|client| Some(Self::Client(client.entity(id)?, client)));
        let served = || session.server().and_then(|server| Some(Self::Server(server.entity(id)?, server)));
        // A host's server has a projectile at another time than its player does, so it would jump between the two.
        viewed.or_else(|| served().filter(|served| session.client().is_none() || served.launcher().is_none()))
    }

    fn description(self) -> (&'a str, &'a [u8], Authority) {
        match self {
            Self::Client(entity, _) => (entity.kind(), entity.payload(), entity.authority()),
            Self::Server(entity, _) => (entity.kind(), entity.payload(), entity.authority()),
        }
    }

    fn body(self) -> Body {
        match self {
            Self::Client(entity, _) => entity.shown().body(),
            Self::Server(entity, server) => entity.estimate(server.now()),
        }
    }

    fn base(self) -> Option<EntityId> {
        match self {
            Self::Client(entity, _) => entity.base(),
            Self::Server(entity, _) => entity.base(),
        }
    }

    fn launcher(self) -> Option<EntityId> {
        match self {
            Self::Client(entity, _) => entity.launcher(),
            Self::Server(entity, _) => entity.launcher(),
        }
    }

    fn schema(self) -> &'a Schema {
        match self {
            Self::Client(_, client) => client.schema(),
            Self::Server(_, server) => server.schema(),
        }
    }

    fn show_signals(self, signals: &mut Signals) {
        let (kind_name, ..) = self.description();
        let kind = self.schema().kinds().iter().find(|kind| kind.name() == kind_name);
        for name in kind.into_iter().flat_map(|kind| kind.signals()).map(|signal| signal.name()) {
            signals.show(
                name,
                match self {
                    Self::Client(entity, _) => entity.signal(name),
                    Self::Server(entity, _) => entity.signal(name),
                },
            );
        }
    }
}

pub(crate) fn despawn_gone(
    mut commands: Commands,
    session: Option<Res<Session>>,
    mut entities: ResMut<NetworkedEntities>,
) {
    let previous = std::mem::replace(&mut entities.session, session.as_ref().map(|session| session.serial));
    let session = session.filter(|session| Some(session.serial) == previous);
    // What a client has just spawned to predict is not shown until its first tick.
    let exists = |session: &Session, id| {
        Sighting::of(session, id).is_some() || session.client().is_some_and(|client| client.controls(id))
    };
    let is_gone =
        |&id: &EntityId, _: &mut Entity| !session.as_ref().is_some_and(|session| exists(session, id));
    for (_, entity) in entities.by_id.extract_if(.., is_gone) {
        commands.entity(entity).try_despawn();
    }
}

pub(crate) fn spawn_new(
    mut commands: Commands,
    session: If<Res<Session>>,
    origin: Res<WorldOrigin>,
    mut entities: ResMut<NetworkedEntities>,
) {
    // A host goes by its server, or an entity that it despawns would come back until its player's view caught up.
    // Projectiles are the exception, since its player's own come first and others' may be gone from the server.
    let viewed = session.client().into_iter().flat_map(|client| client.entities());
    let viewed = viewed
        .filter(|entity| session.server().is_none() || entity.launcher().is_some())
        .map(|entity| entity.id());
    let served = session.server().into_iter().flat_map(|server| server.entities()).map(|entity| entity.id());
    for id in viewed.chain(served) {
        if entities.get(id).is_none()
            && let Some(sighting) = Sighting::of(&session, id)
        {
            let ((kind, payload, authority), pose) = (sighting.description(), sighting.body().to_bevy());
            let (base, launcher) = (sighting.base(), sighting.launcher());
            let networked = Networked { base, launcher, ..Networked::new(id, kind, payload, authority) };
            let entity = if session.has_motion(kind) {
                commands.spawn((networked, pose, origin.place(&pose, &Transform::IDENTITY)))
            } else {
                commands.spawn(networked)
            };
            entities.by_id.insert(id, entity.id());
        }
    }
}

type Shown<'a> = (Entity, &'a mut Networked, Option<&'a mut Pose>, &'a mut Signals, Has<Controlled>);

pub(crate) fn show(mut commands: Commands, session: If<Res<Session>>, mut entities: Query<Shown>) {
    let player = session.client().and_then(Client::id);
    for (entity, mut networked, pose, mut signals, was_controlled) in &mut entities {
        let Some(sighting) = Sighting::of(&session, networked.id) else { continue };
        if let Some(mut pose) = pose {
            pose.set_if_neq(sighting.body().to_bevy());
        }
        sighting.show_signals(&mut signals);

        let (.., authority) = sighting.description();
        networked.reborrow().map_unchanged(|networked| &mut networked.authority).set_if_neq(authority);
        networked.reborrow().map_unchanged(|networked| &mut networked.base).set_if_neq(sighting.base());
        let is_controlled = match (authority, sighting) {
            // An owner stops as soon as it lets go, before the server names the next authority.
            (Authority::Owner(_), Sighting::Client(entity, _)) => entity.is_owned(),
            (Authority::Server, _) => session.server().is_some_and(|server| {
                server.entity(networked.id).is_some_and(|entity| entity.authority() == Authority::Server)
            }),
            _ => authority.client() == player,
        };
        match (was_controlled, is_controlled) {
            (false, true) => drop(commands.entity(entity).insert(Controlled)),
            (true, false) => drop(commands.entity(entity).remove::<Controlled>()),
            _ => {}
        }
    }
}

/// Puts a published entity where its new tenure starts: at the instant of the game's last step, since the game has yet
/// to move it in this frame.
pub(crate) fn resume_from_handovers(
    session: If<Res<Session>>,
    (mut client_news, mut server_news): (MessageReader<ClientNews>, MessageReader<ServerNews>),
    (origin, entities): (Res<WorldOrigin>, Res<NetworkedEntities>),
    clocks: GameClocks,
    mut published: Query<(&mut Transform, &mut Publish, &Pose, Has<Controlled>)>,
) {
    let on_client = client_news.read().filter_map(|ClientNews(event)| match event {
        ClientEvent::AuthorityGained { entity, handover, .. }
        | ClientEvent::Corrected { entity, handover, .. } => Some((*entity, Handover::clone(handover))),
        _ => None,
    });
    let on_server = server_news.read().filter_map(|ServerNews(event)| match *event {
        ServerEvent::AuthorityChanged { entity, to: Authority::Server, .. } => {
            Some((entity, session.server()?.handover(entity).ok()?))
        }
        _ => None,
    });
    let mut handovers: Vec<(EntityId, Handover)> = on_client.chain(on_server).collect();
    // A base goes before its riders. The sort is stable, so an entity's later handover still wins.
    let base_of = |id: &EntityId| Sighting::of(&session, *id)?.base();
    handovers.sort_by_cached_key(|(id, _)| std::iter::successors(Some(*id), base_of).take(MAX_CHAIN).count());

    for (id, handover) in handovers {
        // A base that the game moves is where the game last put it, and any other is where it is drawn.
        let base =
            handover.base.and_then(|base| match entities.get(base).map(|entity| published.get(entity)) {
                Some(Ok((transform, _, pose, true))) => Some(origin.pose_of(transform, pose).to_inphase()),
                _ => Sighting::of(&session, base).map(Sighting::body),
            });
        let Some(Ok((mut transform, mut publish, ..))) =
            entities.get(id).map(|entity| published.get_mut(entity))
        else {
            continue;
        };
        let body = Body::from(handover.motion_before(clocks.age_before_update_s(&publish)));
        let pose = base.map_or(body, |base| body.carried_by(base)).to_bevy();
        *transform = origin.place(&pose, &transform);
        publish.velocity = publish.velocity.and(Some(pose.velocity.as_vec3()));
        publish.spin = publish.spin.and(Some(pose.spin.as_vec3()));
    }
}

pub(crate) fn set_views(
    mut commands: Commands,
    mut session: ResMut<Session>,
    entities: Query<(Entity, &mut Networked, Option<&ViewAs>)>,
    mut refusals: MessageWriter<Refused>,
) {
    let Some(client) = session.client_mut() else { return };
    for (entity, mut networked, chosen) in entities {
        let Some(current) = client.entity(networked.id).map(|shown| shown.view()) else { continue };
        let usual = &mut networked.bypass_change_detection().usual_view;
        let wanted = match chosen {
            Some(&ViewAs(view)) => {
                usual.get_or_insert(current);
                view
            }
            None => usual.take().unwrap_or(current),
        };
        if wanted != current
            && let Err(error) = client.set_view(networked.id, wanted)
        {
            commands.entity(entity).remove::<ViewAs>();
            refusals.write(Refused { entity, error });
        }
    }
}
