//! A predicted model's input, state and cues, as components and messages.

use std::marker::PhantomData;

use bevy_app::prelude::*;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use inphase::model::{Model, ModelEvent};
use inphase::{ClientEvent, EntityId, Error, ServerEvent};

use crate::messages::report_unless_overtaken;
use crate::session::{self, on_side};
use crate::{
    ClientNews, Controlled, InphaseSystems, Networked, NetworkedEntities, Refused, ServerNews, Session,
    mirror,
};

/// Carries [`ModelInput`], [`ModelState`] and [`ModelCue`] for one model. Add one for each model in the schema.
pub struct ModelPlugin<M>(PhantomData<M>);

impl<M> Default for ModelPlugin<M> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<M: Model> Plugin for ModelPlugin<M> {
    fn build(&self, app: &mut App) {
        let outputs = (show_states::<M>, play_cues::<M>).after(mirror::show).in_set(InphaseSystems::Show);
        app.add_message::<ModelCue<M>>()
            .add_systems(PreUpdate, give_inputs::<M>.before(session::advance).in_set(InphaseSystems::Advance))
            .add_systems(PreUpdate, outputs.run_if(resource_exists::<Session>));
    }
}

/// The input of an entity while it is [`Controlled`]. Write it in [`InphaseSystems::Input`].
#[derive(Component)]
#[component(on_add = require_plugin::<M>)]
pub struct ModelInput<M: Model>(pub M::Input);

fn require_plugin<M: Model>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if !world.contains_resource::<Messages<ModelCue<M>>>() {
        let advice = format!("a ModelInput needs ModelPlugin::<{}>", std::any::type_name::<M>());
        world.write_message(Refused { entity, error: Error::InvalidConfig(advice) });
    }
}

impl<M: Model> Default for ModelInput<M> {
    fn default() -> Self {
        Self(M::Input::default())
    }
}

/// A copy of the model's state, on each entity that this peer steps. To change it, use the session's `edit`.
#[derive(Component)]
#[non_exhaustive]
pub struct ModelState<M: Model> {
    /// At the instant shown on a client, and at the last tick on a server.
    pub state: M::State,
    /// The newest `Aux`.
    pub aux: M::Aux,
}

/// A cue that a model has raised, or the server's word on one that was predicted.
#[derive(Message)]
#[non_exhaustive]
pub struct ModelCue<M: Model> {
    /// The entity that raised it. For a projectile that has already gone, it is `Entity::PLACEHOLDER`.
    pub entity: Entity,
    /// That entity's id in the session.
    pub id: EntityId,
    /// What it raised.
    pub cue: M::Cue,
    /// What to do about it.
    pub status: CueStatus,
    /// Present if it was predicted. Its confirmation or cancellation has the same number.
    pub prediction: Option<u64>,
}

/// What to do about a [`ModelCue`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CueStatus {
    /// Play it. Each cue comes once.
    Play,
    /// It has been played, and the server agrees.
    Confirmed,
    /// It has been played but never happened: stop its sound, remove its mark.
    Cancelled,
}

fn give_inputs<M: Model>(
    mut session: ResMut<Session>,
    inputs: Query<(Entity, &Networked, &ModelInput<M>), With<Controlled>>,
    mut refusals: MessageWriter<Refused>,
) {
    for (entity, &Networked { id, .. }, ModelInput(input)) in inputs {
        let outcome = on_side!(session.side_for(id), peer => peer.set_input::<M>(id, input.clone()));
        report_unless_overtaken(&mut refusals, entity, outcome);
    }
}

fn show_states<M: Model>(
    mut commands: Commands,
    session: Res<Session>,
    entities: Query<(Entity, &Networked, Option<&mut ModelState<M>>)>,
) {
    for (entity, &Networked { id, .. }, shown) in entities {
        let on_client = session.client().and_then(|client| {
            Some(ModelState {
                state: client.shown_state::<M>(id).ok()?,
                aux: client.aux::<M>(id).ok()?.clone(),
            })
        });
        let latest = on_client.or_else(|| {
            let server = session.server()?;
            Some(ModelState {
                state: server.state::<M>(id).ok()?.clone(),
                aux: server.aux::<M>(id).ok()?.clone(),
            })
        });
        match (shown, latest) {
            (Some(mut shown), Some(latest)) => *shown = latest,
            (None, Some(latest)) => drop(commands.entity(entity).insert(latest)),
            (Some(_), None) => drop(commands.entity(entity).remove::<ModelState<M>>()),
            (None, None) => {}
        }
    }
}

/// A host plays its own player's cues, so that each comes once. Its server's are in [`ServerNews`].
fn play_cues<M: Model>(
    session: Res<Session>,
    (mut client_news, mut server_news): (MessageReader<ClientNews>, MessageReader<ServerNews>),
    (entities, networked): (Res<NetworkedEntities>, Query<&Networked>),
    mut cues: MessageWriter<ModelCue<M>>,
) {
    let on_client = client_news.read().filter_map(|news| match &news.0 {
        ClientEvent::Model(event) => Some(event),
        _ => None,
    });
    let on_server = server_news.read().filter_map(|news| match &news.0 {
        ServerEvent::Model(event) if session.client().is_none() => Some(event),
        _ => None,
    });
    cues.write_batch(on_client.chain(on_server).filter_map(|event| {
        let (cue, status) = match event {
            ModelEvent::Cue(cue) => (cue, CueStatus::Play),
            ModelEvent::CueConfirmed(cue) => (cue, CueStatus::Confirmed),
            ModelEvent::CueCancelled(cue) => (cue, CueStatus::Cancelled),
            _ => return None,
        };
        // The bytes of one model's cue can also be read as another's, so the entity's kind has to say whose it is.
        let entity = entities.get(cue.entity);
        let is_of_model = match entity {
            Some(entity) => session.kind(networked.get(entity).ok()?.kind())?.has_model::<M>(),
            None => session.kinds().iter().any(|kind| kind.is_projectile() && kind.has_model::<M>()),
        };
        if !is_of_model {
            return None;
        }
        let entity = entity.unwrap_or(Entity::PLACEHOLDER);
        Some(ModelCue {
            entity,
            id: cue.entity,
            cue: cue.of_model::<M>()?,
            status,
            prediction: cue.prediction,
        })
    }));
}
