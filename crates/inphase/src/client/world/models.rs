//! Starts and finds the models of the entities that a client controls.

use std::time::Duration;

use super::state::World;
use crate::client::output::Output;
use crate::client::prediction::Role;
use crate::entity::{LastKnown, hidden_state_of, take_over_model, why_not_stepped};
use crate::error::Error;
use crate::ids::{Authority, EntityId};
use crate::model::{Model, Stepped, Tick};
use crate::motion::{Body, Snapshot};

/// A model is started no further back than this and half a round trip, which its history always covers.
const MAX_START_AGE: Duration = Duration::from_millis(400);

pub(in crate::client) fn find<M: Model>(world: &World, id: EntityId) -> Result<Stepped<M>, Error> {
    world.simulation.models.find(id).ok_or_else(|| {
        let known = world.replicas.get(&id).map(|replica| {
            let remedy = match replica.authority {
                _ if world.ownership.contains(id) => {
                    "the game has published its motion, which ended the model's part"
                }
                Authority::Owner(_) => "another client owns it, so read its pose and signals",
                _ => "this client does not control it, so read its signals, or show it in View::Simulated",
            };
            (replica.kind, remedy)
        });
        why_not_stepped::<M>(id, known, &world.catalog)
    })
}

pub(in crate::client) fn find_controlled<M: Model>(world: &World, id: EntityId) -> Result<Stepped<M>, Error> {
    world.replicas.find(id)?;
    if world.controls(id) { find(world, id) } else { Err(Error::NotAuthority(id)) }
}

/// Makes `change` at the end of the current tick, where the server can make it too, and in each replay.
pub(in crate::client) fn edit<M: Model>(
    world: &mut World,
    id: EntityId,
    change: impl Fn(&mut M::State, &mut M::Aux) + Send + Sync + 'static,
) -> Result<Tick, Error> {
    let (stepped, models) = (find_controlled::<M>(world, id)?, &mut world.simulation.models);
    let tick = models.current(stepped).tick();
    if models.current(stepped) >= tick.into() {
        models.edit(stepped, &change)?;
    }
    models.edit_at(stepped, tick, change);
    Ok(tick)
}

/// Starts the kind's model, if it has one, from the last motion known and its base.
pub(super) fn take_over(
    world: &mut World,
    id: EntityId,
    role: Role,
    hidden: &[u8],
    (snapshot, base): (Snapshot, Option<EntityId>),
    is_overruled: bool,
    out: &mut Output,
) {
    let Some(code) = world.replicas.get(&id).and_then(|replica| world.catalog.model(replica.kind)) else {
        return;
    };
    let time = snapshot.time.max(world.now() - MAX_START_AGE - world.clock.stats().round_trip / 2);
    let to_world = |body: Body, time| Some(body.carried_by(world.replicas.frame(base, time)?));
    let last = LastKnown { snapshot, base, time, to_world: &to_world, is_overruled };
    let history = take_over_model(code, hidden, &last, &world.simulation.clock, false);
    world.simulation.start(id, code.clone(), history, role, out);
}

/// The hidden state of an owned entity that a model runs, as of the last step published.
pub(super) fn hidden_state(world: &World, id: EntityId) -> Option<Vec<u8>> {
    let simulated = world.simulation.models.get(id).filter(|simulated| simulated.side.role == Role::Owner)?;
    hidden_state_of(&simulated.history, simulated.published.through)
}
