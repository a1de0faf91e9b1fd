//! Components that are properties: sent by the peer that may write them, and kept up to date on every other.
//!
//! Each entity remembers the bytes on which its component and the session last agreed. Whichever of the two then
//! differs from those has changed. So nothing echoes, and a component needs neither `Clone` nor `PartialEq`.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::ops::DerefMut;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use inphase::{ClientEvent, EntityId, Error, Property, RawProperty, ServerEvent, Writer};

use crate::session::on_side;
use crate::{ClientNews, InphaseSystems, Networked, NetworkedEntities, Refused, ServerNews, Session, mirror};

/// Makes components into [properties](Property).
///
/// Insert, change or remove such a component on the peer that may write it, and every other peer that is in its
/// audience follows. On any other peer, a change is [`Refused`] and undone.
pub trait ReplicateComponents {
    /// Keeps a component equal to a property of its type. Returns the property, for the kinds that have it.
    ///
    /// # Panics
    ///
    /// If the component already stands for another property.
    fn replicate<C: Component>(&mut self, property: Property<C>) -> Property<C>;

    /// As [`replicate`](Self::replicate), for a component that wraps the property's type. With a
    /// [map](Property::map) or a [list](Property::list), only the entries that change travel.
    fn replicate_inner<C>(&mut self, property: Property<C::Target>) -> Property<C::Target>
    where
        C: Component + Default + DerefMut<Target: Sized>;
}

impl ReplicateComponents for App {
    fn replicate<C: Component>(&mut self, property: Property<C>) -> Property<C> {
        Binding::<C, C> { property, value_of: |component| component, wrap: |value| value }.add_to(self)
    }

    fn replicate_inner<C>(&mut self, property: Property<C::Target>) -> Property<C::Target>
    where
        C: Component + Default + DerefMut<Target: Sized>,
    {
        let wrap = |value| {
            let mut component = C::default();
            *component = value;
            component
        };
        Binding { property, value_of: C::deref, wrap }.add_to(self)
    }
}

/// One system for each component. Their order does not matter, as a frame's changes to an entity travel together.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SendProperties;

/// The property that a component stands for.
#[derive(Resource)]
struct Binding<C: Component, T: 'static> {
    property: Property<T>,
    value_of: fn(&C) -> &T,
    wrap: fn(T) -> C,
}

impl<C: Component, T: 'static> Binding<C, T> {
    fn add_to(self, app: &mut App) -> Property<T> {
        let property = self.property;
        if let Some(bound) = app.world().get_resource::<Self>().map(|binding| binding.property) {
            let component = std::any::type_name::<C>();
            assert!(bound.id() == property, "{component} cannot be both {bound:?} and {property:?}");
            return property;
        }
        let send = send::<C, T>.in_set(SendProperties).ambiguous_with(SendProperties);
        let show = show::<C, T>.after(mirror::show).run_if(resource_exists::<Session>);
        app.insert_resource(self)
            .add_observer(|removal: On<Remove, Networked>, mut commands: Commands| {
                commands.entity(removal.entity).try_remove::<Agreed<C>>();
            })
            .add_systems(PreUpdate, show.in_set(InphaseSystems::Show))
            .add_systems(PostUpdate, send);
        property
    }

    fn bytes_of(&self, component: Option<&C>) -> Result<Option<RawProperty>, Error> {
        let raw = component.map(|component| self.property.to_raw((self.value_of)(component)));
        Ok(raw.transpose()?.filter(has_content))
    }
}

/// A map or list with no entries is the same to the session as one that was never set.
fn has_content(raw: &RawProperty) -> bool {
    match raw {
        RawProperty::Value(_) => true,
        RawProperty::Map(entries) => !entries.is_empty(),
        RawProperty::List(items) => !items.is_empty(),
    }
}

/// The bytes of `C` when it last agreed with the session.
#[derive(Component)]
struct Agreed<C: Component>(Option<RawProperty>, PhantomData<C>);

/// Where one entity's property is kept on this peer.
#[derive(Clone, Copy)]
struct Place {
    id: EntityId,
    /// A host's game is the server's game, so it has the server's values, but for those that its player writes.
    is_on_client: bool,
}

impl Place {
    /// `None` if the entity's kind lacks the property.
    fn of<T>(networked: &Networked, property: Property<T>, session: &Session) -> Option<Self> {
        let definitions = session.kind(&networked.kind)?.properties();
        let writer = definitions.iter().find(|definition| definition.id() == property)?.writer;
        let owned = session.client().and_then(|client| client.entity(networked.id));
        let is_players = writer == Writer::Authority && owned.is_some_and(|entity| entity.is_owned());
        Some(Self { id: networked.id, is_on_client: is_players || session.server().is_none() })
    }

    fn read<T>(self, property: Property<T>, session: &Session) -> Option<T> {
        if self.is_on_client {
            session.client()?.entity(self.id)?.property(property)
        } else {
            session.server()?.entity(self.id)?.property(property)
        }
    }

    fn write<T>(self, property: Property<T>, value: Option<&T>, session: &mut Session) -> Result<(), Error> {
        on_side!(session.side(self.is_on_client), peer => match value {
            Some(value) => peer.set_property(self.id, property, value),
            None => peer.clear_property(self.id, property),
        })
    }
}

type Replica<C> = (Ref<'static, Networked>, Option<Ref<'static, C>>, Option<&'static Agreed<C>>);

/// One component, on all the entities of the session.
#[derive(SystemParam)]
struct Replicas<'w, 's, C: Component, T: 'static> {
    commands: Commands<'w, 's>,
    binding: Res<'w, Binding<C, T>>,
    entities: Query<'w, 's, Replica<C>>,
}

impl<C: Component, T: 'static> Replicas<'_, '_, C, T> {
    /// Takes the session's value if that has changed.
    fn show(&mut self, entity: Entity, session: &Session) {
        let Ok((networked, component, agreed)) = self.entities.get(entity) else { return };
        let Some(place) = Place::of(&networked, self.binding.property, session) else { return };
        // A host draws a despawned entity, with its last components, until its player's view has caught up.
        if session.server().is_some_and(|server| server.entity(place.id).is_none()) {
            return;
        }
        let raw = place.read(Property::raw(self.binding.property.id()), session);
        let is_missing = raw.is_some() && component.is_none() && agreed.is_none();
        if is_missing || raw.filter(has_content).as_ref() != agreed.and_then(|agreed| agreed.0.as_ref()) {
            self.overwrite(entity, place, session);
        }
    }

    /// Gives the session the component if that has changed.
    fn send(&mut self, entity: Entity, session: &mut Session) -> Result<(), Error> {
        let Ok((networked, component, agreed)) = self.entities.get(entity) else { return Ok(()) };
        let Binding { property, value_of, .. } = *self.binding;
        let Some(place) = Place::of(&networked, property, session) else {
            // It stays as the game's own, and is reported once.
            if component.is_some_and(|component| component.is_added() || networked.is_added()) {
                let (kind, property) = (networked.kind.clone(), property.name().to_owned());
                return Err(Error::InvalidConfig(format!(
                    "kind {kind:?} has no property {property:?}: add it with Kind::with_property"
                )));
            }
            return Ok(());
        };
        let outcome = self.binding.bytes_of(component.as_deref()).and_then(|bytes| {
            if bytes.as_ref() != agreed.and_then(|agreed| agreed.0.as_ref()) {
                place.write(property, component.as_deref().map(value_of), session)?;
                self.commands.entity(entity).try_insert(Agreed::<C>(bytes, PhantomData));
            }
            Ok(())
        });
        if outcome.as_ref().is_err_and(|error| !is_out_of_session(error)) {
            self.overwrite(entity, place, session);
        }
        outcome
    }

    fn overwrite(&mut self, entity: Entity, place: Place, session: &Session) {
        let component = place.read(self.binding.property, session).map(self.binding.wrap);
        // Not the session's own bytes: a hash map, for one, is written in another order than it was read in.
        let bytes = self.binding.bytes_of(component.as_ref()).unwrap_or_default();
        let mut entity = self.commands.entity(entity);
        entity.try_insert(Agreed::<C>(bytes, PhantomData));
        match component {
            Some(component) => entity.try_insert(component),
            None => entity.try_remove::<C>(),
        };
    }
}

/// The entity is about to go, or a host's server has yet to hear of what its player has spawned.
fn is_out_of_session(error: &Error) -> bool {
    matches!(error, Error::UnknownEntity(_) | Error::NotJoined)
}

fn show<C: Component, T: 'static>(
    mut replicas: Replicas<C, T>,
    (session, entities): (Res<Session>, Res<NetworkedEntities>),
    (mut client_news, mut server_news): (MessageReader<ClientNews>, MessageReader<ServerNews>),
    appeared: Query<Entity, Added<Networked>>,
) {
    let bound = replicas.binding.property;
    let on_client = client_news.read().filter_map(|ClientNews(event)| match *event {
        ClientEvent::PropertyChanged { entity, property, .. } if property == bound => Some(entity),
        // One that left sight and came back within a frame keeps its Bevy entity.
        ClientEvent::Appeared(entity) => Some(entity),
        _ => None,
    });
    let on_server = server_news.read().filter_map(|ServerNews(event)| match *event {
        ServerEvent::PropertyChanged { entity, property, .. } if property == bound => Some(entity),
        // The last writes of a host's player may have come too late.
        ServerEvent::AuthorityChanged { entity, .. } => Some(entity),
        _ => None,
    });
    let changed = on_client.filter(|_| session.server().is_none()).chain(on_server);
    for entity in BTreeSet::from_iter(changed.filter_map(|id| entities.get(id)).chain(appeared)) {
        replicas.show(entity, &session);
    }
}

type Touched<C> = (With<C>, With<Networked>, Or<(Changed<C>, Added<Networked>)>);

fn send<C: Component, T: 'static>(
    mut replicas: Replicas<C, T>,
    (mut session, entities): (ResMut<Session>, Res<NetworkedEntities>),
    (touched, mut removed): (Query<Entity, Touched<C>>, RemovedComponents<C>),
    mut waiting: Local<BTreeSet<Entity>>,
    mut refusals: MessageWriter<Refused>,
) {
    // The entities are still those of the session that this one has replaced.
    if entities.session != Some(session.serial) {
        return;
    }
    waiting.extend(touched.iter().chain(removed.read()));
    waiting.retain(|&entity| match replicas.send(entity, &mut session) {
        Err(error) if is_out_of_session(&error) => true,
        outcome => {
            refusals.write_batch(outcome.err().map(|error| Refused { entity, error }));
            false
        }
    });
}
