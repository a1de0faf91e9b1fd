//! The models' part of a tick: step them, raise their cues, and publish where they are.

use std::any::Any;

use super::change::Change;
use super::entities::Index;
use super::known::Known;
use super::record::Source;
use super::state::World;
use super::{combat, lifecycle, publishing};
use crate::entity::Placement;
use crate::model::{ModelEvent, ModelFault, Publication};
use crate::protocol::ToClient;
use crate::server::event::ServerEvent;

pub(super) fn step(world: &mut World, lent: &[&dyn Any]) {
    let (now, anchor) = (world.clock.tick, world.simulation.clock.anchor);
    world.simulation.step(now, lent, &Known(&world.entities, &world.catalog), &mut world.roster);
    if world.simulation.clock.anchor != anchor {
        world.changes.push(Change::TickClock(world.simulation.clock.anchor));
    }
    let output = std::mem::take(&mut world.simulation.models.output);
    for (entity, moment, note) in output.notes {
        if let Some(client) = world.simulation.models.get(entity).and_then(|each| each.side.controller()) {
            world.changes.reply(client, ToClient::DebugNote(entity, moment, note));
        }
    }
    for (client, player) in world.roster.iter_mut() {
        if let Some(report) = player.feedback.poll_report(now) {
            world.changes.reply(client, ToClient::InputReport(report));
        }
    }
    for (cue, policy) in output.cues {
        if let Ok(index) = world.entities.find(cue.entity) {
            publishing::raise_cue(world, index, cue, policy);
        }
    }
    output.launches.into_iter().for_each(|launched| combat::launch(world, launched));
    output.hits.into_iter().for_each(|hit| combat::hit(world, hit));
    // Backwards, since a finished entity leaves the simulation.
    for place in (0..world.simulation.models.entities.len()).rev() {
        publish_steps(world, place);
    }
    for (entity, fault) in output.faults.into_iter().chain(world.simulation.models.output.faults.drain(..)) {
        world.changes.tell_game(ServerEvent::Model(ModelEvent::Fault { entity, fault }));
    }
}

fn publish_steps(world: &mut World, place: usize) {
    loop {
        let simulated = &mut world.simulation.models.entities[place];
        let Some(publication) = simulated.next_publication(world.clock.tick, &world.simulation.clock) else {
            return;
        };
        let Ok(index) = world.entities.find(simulated.id) else { return };
        publish(world, index, &publication);
        if publication.is_finished {
            return lifecycle::despawn(world, index, publication.time);
        }
    }
}

fn publish(world: &mut World, index: Index, publication: &Publication) {
    let Publication { time, motion, base, is_teleport, .. } = *publication;
    let (id, models) = (world.entities.record(index).id, &mut world.simulation.models);
    if motion.validate().is_err() {
        return models.report(id, ModelFault::InvalidMotion);
    }
    // A base that has just been despawned is left by the model's next step.
    if world.entities.board(id, base).is_err() {
        return;
    }
    let (record, log) = world.entities.entry(index);
    let Source::Server { publisher, .. } = &mut record.source else { return };
    let format = world.catalog.format(record.kind);
    let author = publisher.author(&world.clock.updates, format, log);
    models.write_signals(id, Some(publication), &format.kind.signals, &mut author.signals);
    if author.place(time, Placement { motion, base }, is_teleport, format, log) {
        world.due_states.push(index);
        world.changes.server_states += 1;
    }
    world.entities.idle_checks[index] = publisher.next_check();
}
