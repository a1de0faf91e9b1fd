//! Whatever state a server sends, a client's simulation stays bounded and in range.

use proptest::prelude::*;

use super::*;
use crate::model::counter::{Count, Counter, any_stepping, code};
use crate::model::{Stepping, TargetPose, Targets, Tick};
use crate::motion::{Body, Motion, Vec3};
use crate::schema::Kind;

const ENTITY: EntityId = EntityId { spawner: 1, serial: 0 };

struct Nothing;

impl Targets for Nothing {
    fn visit_targets(&self, _: &mut dyn FnMut(EntityId, &Kind, Option<Body>)) {}

    fn entities(&self, _: &str) -> Option<Vec<EntityId>> {
        None
    }

    fn pose_at(&self, _: EntityId, _: SharedTime) -> Option<TargetPose> {
        None
    }
}

impl KnownEntities for Nothing {
    fn body_at(&self, _: EntityId, _: SharedTime) -> Option<Body> {
        None
    }

    fn kind_of(&self, _: EntityId) -> Option<&str> {
        None
    }
}

/// A simulation that controls the entity from time zero or waits to view it, and the entity's first state.
fn simulation(stepping: Stepping, is_viewer: bool) -> (ClientSimulation, AuthoritativeState) {
    let (mut simulation, code, out) = (ClientSimulation::new(60.0), code(stepping), &mut Output::default());
    let history = code.start(&Motion::at(Vec3::ZERO), Moment::default(), false);
    let state = history.authoritative(0).unwrap();
    if is_viewer {
        simulation.subscriptions.add(ENTITY, &code, out);
    } else {
        simulation.start(ENTITY, code, history, Role::Controller, out);
    }
    (simulation, state)
}

fn run(simulation: &mut ClientSimulation, frames: std::ops::Range<u32>) {
    for frame in frames {
        let now = SharedTime::from_secs_f64(f64::from(frame) / 60.0);
        simulation.update(now, &ClockStats::default(), &[], &Nothing, true, &mut Output::default());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_state_at_any_moment_is_survived(
        stepping in any_stepping(), end: i64, shift in 0..64u32, input_age: u32, is_viewer: bool,
    ) {
        let (mut simulation, mut state) = simulation(stepping, is_viewer);
        (state.mark.end, state.mark.input_age) = (Moment::from(end >> shift).floor(TICK), input_age);
        simulation.subscriptions.receive(ENTITY, state, SharedTime::ZERO);
        run(&mut simulation, 1..4);
        let planned = simulation.models.get(ENTITY).map(|simulated| simulated.history.planned().tick().number());
        prop_assert!(planned.map_or(is_viewer, |planned| planned.abs() < 60));
    }

    #[test]
    fn a_state_whose_motion_is_out_of_range_is_ignored(
        stepping in any_stepping(),
        seconds in prop::sample::select(vec![f64::NAN, f64::INFINITY, -1e300]),
        tick in 0..20i64,
        is_viewer: bool,
    ) {
        let (mut simulation, mut state) = simulation(stepping, is_viewer);
        state.mark.end = Tick::new(tick).into();
        state.entry.state = postcard::to_stdvec(&Count { seconds, ..Count::default() }).unwrap();
        run(&mut simulation, 0..10);
        simulation.subscriptions.receive(ENTITY, state, SharedTime::ZERO);
        run(&mut simulation, 10..20);
        let stepped_s = simulation.models.find::<Counter>(ENTITY).map(|stepped| simulation.models.read(stepped).0.seconds);
        prop_assert!(stepped_s.map_or(is_viewer, |stepped_s| (0.2..1.0).contains(&stepped_s)));
    }
}
