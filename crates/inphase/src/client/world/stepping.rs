//! The models' part of a frame: step them, and publish where those that this client controls are.

use std::any::Any;

use super::state::World;
use super::{projectiles, publishing};
use crate::client::known::Known;
use crate::client::output::Output;
use crate::client::prediction::Role;
use crate::client::replica::Arrival;
use crate::entity::Placement;
use crate::ids::{Authority, EntityId};
use crate::model::{ModelEvent, ModelFault, Publication};
use crate::motion::RateEstimator;
use crate::protocol::ToServer;
use crate::view::View;

pub(super) fn step(world: &mut World, lent: &[&dyn Any], out: &mut Output) {
    if world.can_simulate {
        review_simulated_views(world, out);
    }
    let now = world.now();
    let known = Known(&world.replicas, &world.catalog);
    world.simulation.update(now, &world.clock.stats(), lent, &known, world.catalog.can_shoot, out);
    projectiles::update(world, out);
    let controlled =
        world.simulation.models.entities.iter().filter(|simulated| simulated.side.role.controls());
    for id in controlled.map(|simulated| simulated.id).collect::<Vec<_>>() {
        while let Some(simulated) = world.simulation.models.get_mut(id)
            && let Some(publication) = simulated.next_publication(now, &world.simulation.clock)
        {
            if world.ownership.contains(id) {
                publish_owned(world, id, &publication, out);
            } else {
                track_predicted(world, id, &publication);
            }
        }
    }
    for (entity, fault) in world.simulation.models.output.faults.drain(..) {
        out.emit_model(ModelEvent::Fault { entity, fault });
    }
    check_worlds(world, lent, out);
}

fn check_worlds(world: &mut World, lent: &[&dyn Any], out: &mut Output) {
    let (now, simulation) = (world.now(), &world.simulation);
    world.world_check.update(now, &world.catalog, simulation.worlds.with(lent), |kind| {
        let is_of_kind = |id| world.replicas.get(id).is_some_and(|replica| replica.kind == kind);
        let mut stepped = simulation.models.entities.iter();
        let predicted = stepped.find(|each| each.side.role == Role::Controller && is_of_kind(&each.id));
        if let Some(predicted) = predicted {
            let fault = ModelFault::WrongWorld(predicted.code.world_name);
            out.emit_model(ModelEvent::Fault { entity: predicted.id, fault });
        }
        predicted.is_some()
    });
}

fn review_simulated_views(world: &mut World, out: &mut Output) {
    for (&id, replica) in world.replicas.iter().filter(|(_, replica)| replica.authority.client() != world.id)
    {
        if world.simulation.launches.launcher_of(id).is_some() {
            continue;
        }
        let is_wanted = replica.view == View::Simulated && !matches!(replica.authority, Authority::Owner(_));
        match world
            .catalog
            .model(replica.kind)
            .filter(|_| world.catalog.kind(replica.kind).simulated_by_viewers)
        {
            Some(code) if is_wanted => world.simulation.subscriptions.add(id, code, out),
            Some(_) if world.simulation.subscriptions.contains(id) => world.simulation.stop(id, out),
            _ => {}
        }
    }
}

fn publish_owned(world: &mut World, id: EntityId, publication: &Publication, out: &mut Output) {
    let Publication { time, motion, base, is_teleport, is_finished, .. } = *publication;
    let Some(owned) = world.ownership.entities.get_mut(&id) else { return };
    let signals = &world.catalog.kind(owned.kind()).signals;
    for values in [&mut owned.author.signals, &mut owned.held_controls] {
        world.simulation.models.write_signals(id, Some(publication), signals, values);
    }
    if publishing::place(world, id, time, Placement { motion, base }, is_teleport, out).is_err() {
        world.simulation.models.report(id, ModelFault::InvalidMotion);
    }
    if is_finished {
        out.send(ToServer::Despawn { entity: id, time });
        world.forget(&[id], out);
    }
}

/// The server sends a predictor no states, yet riders and estimates read the entity's track.
fn track_predicted(world: &mut World, id: EntityId, publication: &Publication) {
    let Publication { time, motion, base, .. } = *publication;
    let Some((replica, simulated)) = world.replicas.get(&id).zip(world.simulation.models.get(id)) else {
        return;
    };
    if motion.validate().is_err() {
        return;
    }
    let kind = world.catalog.kind(replica.kind);
    let snapshot = RateEstimator::default().observe(time, &motion, simulated.published.teleports);
    let mut signals = if simulated.side.signals.is_empty() {
        kind.initial_signals()
    } else {
        simulated.side.signals.clone()
    };
    world.simulation.models.write_signals(id, Some(publication), &kind.signals, &mut signals);
    world.replicas.push(id, Arrival { snapshot, base, signals: &signals, arrived: time });
    if let Some(replica) = world.replicas.get_mut(&id) {
        replica.ends_in_predictions = true;
    }
}
