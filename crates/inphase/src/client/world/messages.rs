//! What each of the server's messages does to a client's world.

use super::state::World;
use super::states::{self, Delivery};
use super::{handover, projectiles, properties};
use crate::cause::{LossCause, Refusal};
use crate::client::event::ClientEvent;
use crate::client::output::Output;
use crate::error::Error;
use crate::ids::EntityId;
use crate::protocol::ToClient;
use crate::time::LocalTime;

/// The message has passed [`ToClient::check`].
pub(in crate::client) fn apply(
    world: &mut World,
    message: ToClient,
    arrived: LocalTime,
    out: &mut Output,
) -> Result<(), Error> {
    let delivery = Delivery::of_message(world, arrived);
    match message {
        ToClient::Game(bytes) => out.emit(ClientEvent::Message(bytes)),
        ToClient::Message(envelope) => {
            world.held_messages.receive(envelope, arrived, &world.replicas, &world.catalog.schema, out)
        }
        ToClient::Undelivered { message, to, refusal: Refusal { cause, text } } => {
            let message = message.and_then(|index| world.catalog.schema.messages().get(usize::from(index)));
            out.emit(ClientEvent::Undelivered {
                message: message.map(|message| message.id()),
                to,
                cause,
                reason: text,
            });
        }
        ToClient::Slot { entity, kind, slot } => properties::set_slot(world, slot, entity, kind)?,
        ToClient::Quiet(entity, is_quiet) => {
            if let Some(replica) = world.replicas.get_mut(&entity) {
                replica.is_quiet = is_quiet;
            }
        }
        ToClient::LoadScene(number, scene) => {
            // A delayed view would go on drawing the old scene's entities in the new one.
            let moving =
                world.replicas.iter().filter(|(_, replica)| world.catalog.kind(replica.kind).has_motion);
            world.forget(&moving.map(|(&id, _)| id).collect::<Vec<_>>(), out);
            world.scenes.wanted = Some((number, scene.clone()));
            out.emit(ClientEvent::LoadScene(scene));
        }
        ToClient::WorldDigests(digests) => world.world_check.set_server(digests, &world.catalog)?,
        ToClient::SceneStarted => out.emit(ClientEvent::SceneStarted),
        ToClient::Appear(appearance) => states::receive_appearance(world, *appearance, delivery, out)?,
        ToClient::Gone { entity, time, despawned } => {
            states::receive_departure(world, entity, time, despawned, out)
        }
        ToClient::SpawnRefused { entity, refusal: Refusal { cause, text } } => {
            out.emit(ClientEvent::SpawnRefused { entity, cause, reason: text });
            world.forget(&[entity], out);
        }
        ToClient::Home { entity, name } => {
            if let Some(replica) = world.replicas.get_mut(&entity) {
                replica.home = Some(name.into());
            }
        }
        ToClient::AuthorityChanged { entity, authority } => {
            handover::receive_authority(world, entity, authority, out)
        }
        ToClient::Grant(grant) => handover::receive_grant(world, *grant, delivery, out),
        ToClient::Revoke { entity } => {
            handover::release(world, entity, None, LossCause::Revoked, out);
            out.note_revoked(entity);
        }
        ToClient::RequestRefused { entity, refusal: Refusal { cause, text } } => {
            out.emit(ClientEvent::AuthorityRefused { entity, cause, reason: text })
        }
        ToClient::Requested { entity, by } => {
            out.emit(ClientEvent::AuthorityRequested { entity, client: by })
        }
        ToClient::TickClock(anchor) => {
            world.simulation.clock.anchor = anchor;
            world.simulation.pace.forget_sent();
        }
        ToClient::ModelState(entity, state) => {
            world.simulation.subscriptions.receive(entity, state, delivery.arrived_shared)
        }
        ToClient::InputReport(report) => world.simulation.receive_report(&report, delivery.arrived_shared),
        ToClient::Signal { entity, signal, value } => receive_signal(world, entity, signal.into(), value)?,
        ToClient::Cue(mut cue) => {
            if let Some(replica) = world.replicas.get(&cue.entity).filter(|replica| !replica.is_foreign) {
                cue.cue_type = world.catalog.model(replica.kind).map(|code| code.cue_type);
                world.simulation.receive_cue(cue, out);
            }
        }
        ToClient::CuesThrough(entity, moment) => {
            let never_launched = world.simulation.receive_cues_through(entity, moment, out);
            projectiles::cancel(world, &never_launched, out);
        }
        ToClient::DebugNote(entity, moment, note)
            if cfg!(feature = "debug-buffer") && world.simulation.subscriptions.contains(entity) =>
        {
            world.simulation.notes.add(entity, moment, note);
        }
        ToClient::DebugNote(..) | ToClient::WindowUpdate(_) | ToClient::Closing(_) => {}
        ToClient::Welcome(_) => return Err(Error::Malformed("the server's welcome is repeated")),
    }
    Ok(())
}

fn receive_signal(world: &mut World, entity: EntityId, signal: usize, value: f64) -> Result<(), Error> {
    let Some((replica, simulated)) = world.replicas.get(&entity).zip(world.simulation.models.get_mut(entity))
    else {
        return Ok(());
    };
    let kind = world.catalog.kind(replica.kind);
    if !kind.signals.get(signal).is_some_and(|signal| signal.range.contains(value)) {
        return Err(Error::Malformed("a signal is unknown or out of range"));
    }
    if simulated.side.signals.is_empty() {
        simulated.side.signals = kind.initial_signals();
    }
    simulated.side.signals[signal] = value;
    Ok(())
}
