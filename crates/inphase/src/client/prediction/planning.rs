//! Which moves each entity is to make in a frame: the player's own inputs, and guesses where those cannot count.

use super::side::{ClientSide, Role};
use crate::model::{InputBytes, MIN_MOVE, Moment, Move, SUBTICK, SimulatedEntity, TICK};

/// The moments that one update works between.
#[derive(Clone, Copy)]
pub(super) struct Horizon {
    /// Nothing earlier is kept or caught up on.
    pub oldest: Moment,
    /// Moves are run up to here.
    pub reached: Moment,
    /// An input for an earlier move would reach the server too late.
    pub reachable: Moment,
    /// Inputs are taken for the ticks up to here.
    pub input: Moment,
    pub max_move: i64,
}

pub(super) fn plan(simulated: &mut SimulatedEntity<ClientSide>, horizon: Horizon) {
    if !simulated.side.role.controls() || !simulated.code.takes_input {
        plan_guesses(simulated, horizon.reached);
    } else if simulated.code.is_fixed() {
        plan_ticks(simulated, horizon);
    } else {
        plan_frame(simulated, horizon);
    }
}

/// A projectile takes no input, so its only moves are those that carry a sight.
pub(super) fn queue_sights(SimulatedEntity { history, shooter, side, .. }: &mut SimulatedEntity<ClientSide>) {
    for end in shooter.take_news(side.sighted_through) {
        side.moves.push(Move { start: end - TICK, end, input: InputBytes::EMPTY });
    }
    side.sighted_through = side.sighted_through.max(history.current());
}

fn plan_guesses(simulated: &mut SimulatedEntity<ClientSide>, until: Moment) {
    while simulated.history.planned().next_tick() <= until {
        simulated.history.plan_guess(simulated.history.planned().next_tick());
    }
}

/// Ticks that the server will have guessed are guessed here alike, so a long frame causes no correction.
fn plan_ticks(simulated: &mut SimulatedEntity<ClientSide>, horizon: Horizon) {
    let last = horizon.input.floor(TICK);
    let is_in_reach =
        if simulated.side.role == Role::Owner { last - horizon.max_move } else { horizon.reachable };
    plan_guesses(simulated, is_in_reach.min(last - TICK));
    while simulated.history.planned() < last {
        plan_move(simulated, simulated.history.planned().next_tick());
    }
}

/// The move ends at the instant shown, so it answers in this very frame.
fn plan_frame(simulated: &mut SimulatedEntity<ClientSide>, horizon: Horizon) {
    let end = (horizon.input - TICK).floor(SUBTICK);
    if end - simulated.history.planned() > horizon.max_move {
        plan_guesses(simulated, end - MIN_MOVE);
    }
    if end - simulated.history.planned() >= MIN_MOVE {
        plan_move(simulated, end);
    }
}

fn plan_move(simulated: &mut SimulatedEntity<ClientSide>, end: Moment) {
    let start = simulated.history.planned();
    if let Some(input) =
        simulated.history.plan_own_input(end).filter(|_| simulated.side.role == Role::Controller)
    {
        simulated.side.moves.push(Move { start, end, input });
    }
}
