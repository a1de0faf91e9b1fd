//! Where an entity really was, from the last few seconds of every peer's states.

use std::collections::VecDeque;

use inphase::{Quat, SharedTime, Vec3};

use crate::format::{STEADY_FOR_S, State};

/// Across a longer gap between states, the path is not known.
const MAX_GAP_S: f64 = 0.6;
/// Across a gap this short, a curve is better than carrying a steady state on.
const SHORT_GAP_S: f64 = 0.1;
/// A viewer shows a teleport this long after it happened, at most.
const TELEPORT_REACH_S: f64 = 1.5;

#[derive(Default)]
pub(super) struct TruePath {
    /// The best source first: the author's own, the server's, and what clients received. Each is in order of time.
    sources: [VecDeque<State>; 3],
}

impl TruePath {
    pub fn add(&mut self, state: State, at_server: bool) {
        let states = match (state.published, at_server) {
            (true, _) => &mut self.sources[0],
            (false, true) => &mut self.sources[1],
            (false, false) if state.estimated => return,
            (false, false) => &mut self.sources[2],
        };
        if states.back().is_none_or(|newest| newest.time < state.time) {
            states.push_back(state);
        } else if let Err(place) = states.binary_search_by_key(&state.time, |held| held.time) {
            states.insert(place, state);
        }
    }

    /// Returns whether anything is left.
    pub fn forget_before(&mut self, time: SharedTime) -> bool {
        for states in &mut self.sources {
            states.drain(..states.partition_point(|state| state.time < time));
        }
        self.sources.iter().any(|states| !states.is_empty())
    }

    /// The position, and an attitude that is near unit length.
    #[inline]
    pub fn at(&self, time: SharedTime) -> Option<(Vec3, Quat)> {
        self.sources.iter().find_map(|states| {
            let next = states.partition_point(|state| state.time <= time);
            between(states.get(next.wrapping_sub(1))?, states.get(next)?, time)
        })
    }

    pub fn teleported_before(&self, time: SharedTime) -> bool {
        self.steps_before(time, TELEPORT_REACH_S).any(|(from, to)| from.teleports != to.teleports)
    }

    /// Each two neighbouring states of any source that lie within `reach_s` before `time`, or around it.
    pub fn steps_before(&self, time: SharedTime, reach_s: f64) -> impl Iterator<Item = (&State, &State)> {
        let pairs = self.sources.iter().flat_map(|states| states.iter().zip(states.iter().skip(1)));
        pairs.filter(move |(from, to)| from.time <= time && to.time >= time.plus_secs(-reach_s))
    }
}

#[inline]
fn between(from: &State, to: &State, time: SharedTime) -> Option<(Vec3, Quat)> {
    let (span_s, elapsed_s) = (to.time.secs_since(from.time), time.secs_since(from.time));
    let (holds, longest_s) = match from.steady {
        true => (span_s > SHORT_GAP_S, STEADY_FOR_S),
        false => (false, MAX_GAP_S),
    };
    if span_s > longest_s {
        return None;
    }
    if holds || from.teleports != to.teleports {
        let body = from.body.after(elapsed_s);
        return Some((body.position, body.rotation));
    }
    let (from, to, s) = (&from.body, &to.body, elapsed_s / span_s);
    let bulge = (from.velocity * (1.0 - s) - to.velocity * s) * (s * (1.0 - s) * span_s);
    let position = from.position.lerp(to.position, (3.0 - 2.0 * s) * s * s) + bulge;
    let (start, end) = (from.rotation.to_array(), to.rotation.to_array());
    let side = s.copysign((0..4).map(|part| start[part] * end[part]).sum());
    Some((position, std::array::from_fn::<_, 4, _>(|part| start[part] * (1.0 - s) + end[part] * side).into()))
}
