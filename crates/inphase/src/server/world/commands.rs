//! What a connection can ask of the world. A request that events have overtaken is ignored.

use std::time::Duration;

use super::sight_inbox::Arrival;
use super::state::World;
use super::{authority, client_spawns, messages, owners, players, properties, publishing, scenes};
use crate::cause::{Disconnect, Refusal};
use crate::codec::state::State;
use crate::ids::{Authority, ClientId, EntityId};
use crate::limits::MAX_CLOCK_ERROR;
use crate::messages::Envelope;
use crate::model::{CueRecord, ModelFault};
use crate::protocol::{Control, Run, ToServer};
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
    Moves {
        runs: Vec<Run>,
        worst_round_trip: Duration,
    },
    /// The model's state could not be sent.
    StateTooLarge(EntityId),
    /// The connection has ended, whether or not it had joined.
    Leave(Disconnect),
    /// The client has gone quiet, or is heard again.
    Quiet(bool),
    /// The client could not be sent another's message.
    Undelivered(Box<(Envelope, Refusal)>),
}

pub(crate) fn apply(world: &mut World, client: ClientId, command: Command, arrived: LocalTime) {
    match command {
        Command::Message(message) => apply_message(world, client, message),
        Command::State { state, packet } => owners::receive_state(world, client, &state, packet, arrived),
        Command::Control { control, packet } => owners::receive_control(world, client, &control, packet),
        Command::Moves { runs, worst_round_trip } => {
            let moment = world.simulation.clock.moment_at(world.clock.shared(arrived));
            receive_moves(world, client, &runs, Arrival { moment, worst_round_trip });
        }
        Command::StateTooLarge(entity) => world.simulation.models.report(entity, ModelFault::StateTooLarge),
        Command::Leave(why) => players::disconnect(world, client, why),
        Command::Quiet(is_quiet) => players::set_quiet(world, client, is_quiet),
        Command::Undelivered(failure) => messages::report_undelivered(world, &failure.0, failure.1),
    }
}

fn receive_moves(world: &mut World, client: ClientId, runs: &[Run], arrival: Arrival) {
    let newest = runs.iter().filter_map(|run| world.simulation.receive_moves(client, run)).max();
    let Some(player) = world.roster.get_mut(client) else { return };
    if let Some(newest) = newest {
        player.feedback.note_packet(newest, arrival.moment);
    }
    for run in runs {
        player.sights.receive(run, arrival, &world.simulation.clock, &world.config);
    }
}

fn apply_message(world: &mut World, client: ClientId, message: ToServer) {
    match message {
        ToServer::Game(bytes) => messages::receive_bytes(world, client, bytes),
        ToServer::Message(envelope) => messages::receive(world, client, envelope),
        ToServer::Properties(writes) => {
            writes.into_iter().for_each(|write| properties::receive(world, client, write))
        }
        ToServer::SceneLoaded(number) => scenes::receive_loaded(world, client, number),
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
        | ToServer::Closing(_)
        | ToServer::WindowUpdate(_) => {}
    }
}
