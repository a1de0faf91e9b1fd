//! Engines that step a whole world at once, and are rewound by saving and restoring it.

use std::any::Any;
use std::collections::VecDeque;

use super::definition::Model;
use super::history::History;
use super::tick::{Moment, TICK, Tick};
use super::worlds::StepWorlds;
use crate::ids::EntityId;

/// A physics engine that moves a group of entities together, such as rapier or Jolt.
///
/// Each tick, [`Model::step`] first runs for every member and turns its input into forces or velocities in
/// its `State`. Then [`step`](Self::step) runs once for them all. When any member is corrected, the engine is
/// restored and the whole group is replayed.
///
/// A correction carries only the members' states. Whatever else decides a step, such as cached contacts and the
/// order of the engine's bodies, must come out the same on every peer, or touching members are corrected all the
/// time. The surest way is to build a small world afresh from `members` in each step, with `Saved = ()`.
pub trait Physics: Send + Sync + 'static {
    /// The model of every member. Its steps must be [fixed](crate::model::Stepping::Fixed).
    type Model: Model;
    /// What the engine keeps between ticks beyond its members' states, such as contacts.
    type Saved: Send + Sync;

    /// Copies the engine. A client does so before each tick; a server never does.
    fn save(&self) -> Self::Saved;

    /// Returns the engine to a saved tick.
    fn restore(&mut self, saved: &Self::Saved);

    /// Makes the engine's bodies match `members`, steps once, and writes the results back.
    ///
    /// Members are in the order of their ids. They come and go, and a correction changes their states.
    fn step(
        &mut self,
        members: &mut [(EntityId, <Self::Model as Model>::State)],
        step: &PhysicsStep<'_, Self::Model>,
    );
}

/// The context of one call to [`Physics::step`].
pub struct PhysicsStep<'a, M: Model> {
    tick: Tick,
    seconds: f64,
    world: &'a M::World,
}

impl<'a, M: Model> PhysicsStep<'a, M> {
    /// The tick that this step ends at.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The length of this step.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The game's world.
    pub fn world(&self) -> &'a M::World {
        self.world
    }
}

/// A [`Physics`] of any type. For each tick, members are gathered, stepped, and scattered in the same order.
pub(crate) trait AnyEngine: Any + Send + Sync {
    fn gather(&mut self, entity: EntityId, history: &History);
    /// Saves are kept back to `oldest`, or not at all if this peer never rewinds.
    fn step(&mut self, end: Moment, seconds: f64, oldest: Option<Moment>, worlds: StepWorlds<'_>);
    fn scatter(&mut self, history: &mut History);
}

pub(crate) struct Engine<P: Physics> {
    physics: P,
    /// The end of the last tick stepped.
    at: Option<Moment>,
    /// The engine as it was before each recent tick, by that tick's end.
    saves: VecDeque<(Moment, P::Saved)>,
    members: VecDeque<(EntityId, <P::Model as Model>::State)>,
}

impl<P: Physics> Engine<P> {
    pub fn new(physics: P) -> Self {
        Self { physics, at: None, saves: VecDeque::new(), members: VecDeque::new() }
    }

    fn return_to_before(&mut self, end: Moment, oldest: Moment) {
        let later = self.saves.partition_point(|(saved_end, _)| *saved_end < end);
        if let Some((_, saved)) = self.saves.get(later) {
            self.physics.restore(saved);
        }
        self.saves.truncate(later);
        while self.saves.pop_front_if(|(saved_end, _)| *saved_end + TICK < oldest).is_some() {}
        self.saves.push_back((end, self.physics.save()));
    }
}

impl<P: Physics> AnyEngine for Engine<P> {
    fn gather(&mut self, entity: EntityId, history: &History) {
        if let Some(typed) = history.typed::<P::Model>() {
            self.members.push_back((entity, typed.entries[history.cursor()].state.clone()));
        }
    }

    fn step(&mut self, end: Moment, seconds: f64, oldest: Option<Moment>, worlds: StepWorlds<'_>) {
        let Some(world) = worlds.get().filter(|_| !self.members.is_empty()) else { return };
        match oldest {
            Some(oldest) => self.return_to_before(end, oldest),
            // A member that joins late catches up without the engine, which cannot go back for it.
            None if self.at >= Some(end) => return,
            None => {}
        }
        self.physics.step(self.members.make_contiguous(), &PhysicsStep { tick: end.tick(), seconds, world });
        self.at = Some(end);
    }

    fn scatter(&mut self, history: &mut History) {
        let (cursor, is_open) = (history.cursor(), history.current() > history.settled());
        if let Some(typed) = history.typed_mut::<P::Model>()
            && let Some((_, state)) = self.members.pop_front()
            && is_open
        {
            typed.entries[cursor].state = state;
        }
    }
}
