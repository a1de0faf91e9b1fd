//! What a connection can ask of the world. A request that events have overtaken is ignored.

use super::change::Change;
use super::simulation::ServerSimulation;
use super::state::World;
use super::{authority, client_spawns, owners, publishing};
use crate::catalog::Catalog;
use crate::codec::state::State;
use crate::ids::{Authority, ClientId, EntityId};
use crate::limits::MAX_CLOCK_ERROR;
use crate::model::{CueRecord, ModelFault};
use crate::protocol::{Control, Run, ToServer};
use crate::schema::{Schema, mismatch};
use crate::server::event::ServerEvent;
use crate::time::LocalTime;

#[derive(Debug)]
pub(crate) enum Command {
    /// It has passed [`ToServer::check`].
    Message(ToServer),
    State {
        state: State,
        packet: u64,
    },
    Control {
        control: Control,
        packet: u64,
    },
    /// All that one packet held.
    Moves(Vec<Run>),
    /// The model's state could not be sent.
    StateTooLarge(EntityId),
    /// The connection has ended, whether or not it had joined.
    Leave(String),
}

/// Adds a client to the roster, or says why not. An empty world takes `cluster_schema`, or else the client's.
pub(crate) fn join(
    world: &mut World,
    client: ClientId,
    schema: &Schema,
    cluster_schema: Option<&Schema>,
) -> Result<(), String> {
    if world.may_adopt_schema() {
        adopt_schema(world, cluster_schema.unwrap_or(schema));
    }
    if let Some(difference) = mismatch(&world.catalog.schema, schema) {
        return Err(difference);
    }
    world.roster.add(client, world.config.max_owned_slots());
    world.changes.tell_game(ServerEvent::Joined(client));
    Ok(())
}

/// The schema was validated as it arrived.
pub(crate) fn adopt_schema(world: &mut World, schema: &Schema) {
    let Ok(catalog) = Catalog::new(schema.clone()) else { return };
    world.catalog = catalog;
    world.simulation =
        ServerSimulation::new(schema.tick_rate_hz(), std::mem::take(&mut world.simulation.worlds));
    world.changes.push(Change::SchemaAdopted);
}

pub(crate) fn apply(world: &mut World, client: ClientId, command: Command, arrived: LocalTime) {
    match command {
        Command::Message(message) => apply_message(world, client, message),
        Command::State { state, packet } => owners::receive_state(world, client, &state, packet, arrived),
        Command::Control { control, packet } => owners::receive_control(world, client, &control, packet),
        Command::Moves(runs) => {
            let newest = runs.iter().filter_map(|run| world.simulation.receive_moves(client, run)).max();
            if let Some((player, newest)) = world.roster.get_mut(client).zip(newest) {
                player
                    .feedback
                    .note_packet(newest, world.simulation.clock.moment_at(world.clock.shared(arrived)));
            }
        }
        Command::StateTooLarge(entity) => world.simulation.models.report(entity, ModelFault::StateTooLarge),
        Command::Leave(reason) => match world.roster.remove(client) {
            Some(player) => {
                authority::abandon(world, client, &player.controlled);
                world.changes.tell_game(ServerEvent::Left { client, reason });
            }
            None => world.changes.tell_game(ServerEvent::Refused { client, reason }),
        },
    }
}

fn apply_message(world: &mut World, client: ClientId, message: ToServer) {
    match message {
        ToServer::Game(bytes) => world.changes.tell_game(ServerEvent::Message { client, bytes }),
        ToServer::Cue(cue, policy) => {
            if let Some(index) = owners::find_owned(world, client, cue.entity) {
                // A late cue is played late rather than refused.
                let time = cue
                    .time
                    .clamp(world.clock.latest - owners::MAX_AGE, world.clock.latest + MAX_CLOCK_ERROR);
                publishing::raise_cue(
                    world,
                    index,
                    CueRecord { time, moment: None, ..cue },
                    policy.without_controller(),
                );
            }
        }
        ToServer::Spawn(spawn) => client_spawns::receive(world, client, *spawn),
        ToServer::Despawn { entity, time } => owners::receive_despawn(world, client, entity, time),
        ToServer::Request { entity } => authority::request(world, client, entity),
        ToServer::Release { entity, last, successor } => {
            let is_predicted =
                |&index: &usize| world.entities.record(index).authority == Authority::Predicted(client);
            let released = match last {
                Some(last) => owners::receive_last_state(world, client, *last),
                None => world.entities.find(entity).ok().filter(is_predicted),
            };
            if let Some(index) = released {
                authority::release(world, index, client, successor);
            }
        }
        ToServer::Parting(last) => _ = owners::receive_last_state(world, client, *last),
        ToServer::Hidden { entity, hidden } => {
            if let Some(index) = owners::find_owned(world, client, entity) {
                world.entities.record_mut(index).hidden_state = hidden;
            }
        }
        // These concern only the connection, which has dealt with them.
        ToServer::Viewing(_)
        | ToServer::Viewpoint(_)
        | ToServer::Subscribe(_)
        | ToServer::Unsubscribe(_)
        | ToServer::AskCues(_)
        | ToServer::WindowUpdate(_) => {}
    }
}
