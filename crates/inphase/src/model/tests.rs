//! Properties of states on the wire, and of the two sides of prediction joined by any link.

use std::sync::Arc;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::history::Truth;
use super::protocol::Down;
use super::tick::Moment;
use super::*;
use crate::{Body, ClientId, ClockStats, EntityId, Motion, SharedTime, Vec3};

const ENTITY: EntityId = EntityId { spawner: 1, serial: 0 };
const CLIENT: ClientId = ClientId(1);

/// Counts the taps in its input, and the time that it has been stepped for.
struct Counter(Stepping);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Count {
    taps: u32,
    seconds: f64,
    cargo: Vec<f64>,
}

impl Model for Counter {
    type Input = u8;
    type State = Count;
    type Aux = String;
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, _: &Motion) -> Count {
        Count::default()
    }

    fn step(&self, count: &mut Count, taps: &u8, step: &mut Step<Self>) {
        count.taps = count.taps.wrapping_add((*taps).into());
        count.seconds += step.seconds();
    }

    fn motion(&self, count: &Count) -> Motion {
        Motion::at([count.taps.into(), count.seconds, 0.0])
    }

    fn stepping(&self) -> Stepping {
        self.0
    }

    fn merge_inputs(&self, earlier: &u8, later: &u8) -> u8 {
        earlier.saturating_add(*later)
    }

    fn held_input(&self, _: &u8) -> u8 {
        0
    }
}

struct Nothing;

impl Outside for Nothing {
    fn body_at(&self, _: EntityId, _: SharedTime) -> Option<Body> {
        None
    }

    fn entities(&self, _: &str) -> Option<Vec<EntityId>> {
        None
    }

    fn kind_of(&self, _: EntityId) -> Option<&str> {
        None
    }
}

fn code(stepping: Stepping) -> Arc<Code> {
    Binding::new(Counter(stepping), 0..0).code.unwrap()
}

fn any_stepping() -> impl Strategy<Value = Stepping> {
    prop_oneof![Just(Stepping::Fixed), Just(Stepping::Variable { max_step: Duration::from_millis(7) })]
}

/// Both sides, as a predicted spawn at time zero leaves them.
fn sides(stepping: Stepping) -> (Predictor, Referee) {
    let (mut predictor, mut referee, code) = (Predictor::new(60.0), Referee::new(60.0), code(stepping));
    let history = || code.start(&Motion::at(Vec3::ZERO), Moment::default(), false);
    predictor.start(ENTITY, code.clone(), history(), Role::Controller);
    referee.add_client(CLIENT);
    referee.start(ENTITY, code.clone(), history(), Some(CLIENT), true, Duration::ZERO);
    referee.follow(CLIENT, ENTITY);
    (predictor, referee)
}

fn update(predictor: &mut Predictor, referee: &mut Referee, now: SharedTime) {
    let worlds = KeptWorlds::default();
    predictor.update(now, &ClockStats::default(), worlds.with(&[]), &Nothing);
    referee.update(now, worlds.with(&[]), &Nothing);
    referee.schedule(now, |_, _| true);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_state_crosses_the_wire_bit_for_bit(bits in vec(any::<u64>(), 0..200), aux: String, tick: i32) {
        let (code, mut stage) = (code(Stepping::Fixed), stage::Stage::new());
        let history = code.start(&Motion::at(Vec3::ZERO), Tick::new(tick.into()).into(), false);
        stage.insert(ENTITY, code.clone(), history, ());
        let cargo = bits.iter().copied().map(f64::from_bits).collect();
        stage.edit::<Counter>(ENTITY, |count, kept| (count.cargo, *kept) = (cargo, aux.clone())).unwrap();
        let sent = &stage.get(ENTITY).unwrap().history;
        let received = code.resume_hidden(&hidden_state(sent, sent.current()).unwrap(), false).unwrap();
        prop_assert_eq!((received.current(), received.frames.digest(0)), (sent.current(), sent.frames.digest(0)));
        let frame = &received.typed::<Counter>().unwrap().frames[0];
        prop_assert_eq!(frame.state.cargo.iter().map(|value| value.to_bits()).collect::<Vec<_>>(), bits);
        prop_assert_eq!(&*frame.aux, &aux);
    }

    #[test]
    fn damaged_sections_leave_both_sides_in_step_with_time(
        stepping in any_stepping(),
        damage in vec((any::<prop::sample::Index>(), any::<u8>()), 120),
    ) {
        let (mut predictor, mut referee) = sides(stepping);
        for (packet, (place, byte)) in (1..).zip(damage) {
            let now = SharedTime::from_secs_f64(packet as f64 / 60.0);
            predictor.stage.set_input::<Counter>(ENTITY, byte).unwrap();
            referee.note_edit(ENTITY);
            update(&mut predictor, &mut referee, now);
            let (mut up, mut down) = (Vec::new(), Vec::new());
            predictor.write_section(packet, now, &mut up);
            referee.write_section(CLIENT, packet, now, &mut down);
            for section in [&mut up, &mut down].into_iter().filter(|section| !section.is_empty()) {
                *place.get_mut(section) = byte;
            }
            referee.read_section(CLIENT, &up, now);
            predictor.read(&down, now, |_| true);
        }
        prop_assert!((1.7..2.3).contains(&referee.stage.read::<Counter>(ENTITY).unwrap().0.seconds));
    }

    #[test]
    fn a_truth_at_any_moment_is_survived(
        stepping in any_stepping(), end: i64, shift in 0..64u32, input_age: u32, starts_a_view: bool,
    ) {
        let (mut predictor, mut referee) = sides(stepping);
        if starts_a_view {
            predictor.stop(ENTITY);
            predictor.follow(ENTITY, code(stepping));
        }
        let mut truth: Truth = referee.stage.get(ENTITY).unwrap().history.truth(0).unwrap();
        (truth.mark.end, truth.mark.input_age) = (Moment::from(end >> shift).floor(tick::TICK), input_age);
        let mut section = Vec::new();
        put(&mut section, &Down::Truth(ENTITY, truth));
        predictor.read(&section, SharedTime::ZERO, |_| true).unwrap();
        for frame in 1..4 {
            update(&mut predictor, &mut referee, SharedTime::from_secs_f64(f64::from(frame) / 60.0));
        }
        let planned = predictor.stage.get(ENTITY).map(|actor| actor.history.planned().tick().number());
        prop_assert!(planned.map_or(starts_a_view, |planned| planned.abs() < 60));
    }

    #[test]
    fn a_truth_whose_motion_is_out_of_range_is_ignored(
        stepping in any_stepping(),
        seconds in prop::sample::select(vec![f64::NAN, f64::INFINITY, -1e300]),
        tick in 0..20i64,
        starts_a_view: bool,
    ) {
        let (mut predictor, mut referee) = sides(stepping);
        if starts_a_view {
            predictor.stop(ENTITY);
            predictor.follow(ENTITY, code(stepping));
        }
        let mut truth: Truth = referee.stage.get(ENTITY).unwrap().history.truth(0).unwrap();
        truth.mark.end = Tick::new(tick).into();
        truth.frame.state = postcard::to_stdvec(&Count { seconds, ..Count::default() }).unwrap();
        let mut section = Vec::new();
        put(&mut section, &Down::Truth(ENTITY, truth));
        for frame in 0..20 {
            let now = SharedTime::from_secs_f64(f64::from(frame) / 60.0);
            if frame == 10 {
                predictor.read(&section, now, |_| true).unwrap();
            }
            update(&mut predictor, &mut referee, now);
        }
        let stepped_s = predictor.stage.read::<Counter>(ENTITY).ok().map(|(count, _)| count.seconds);
        prop_assert!(stepped_s.map_or(starts_a_view, |stepped_s| (0.2..1.0).contains(&stepped_s)));
    }

    #[test]
    fn through_any_loss_and_reordering_each_tap_acts_once_and_the_sides_agree(
        stepping in any_stepping(),
        frames in vec((any::<bool>(), prop::option::weighted(0.7, 1..8u64)), 400),
    ) {
        let (mut predictor, mut referee) = sides(stepping);
        let taps = frames.iter().filter(|(tap, _)| *tap).count() as u32;
        // A packet takes the frame's number of frames to arrive, or is lost. Then the link clears.
        let frames: Vec<_> = frames.into_iter().chain([(false, Some(1)); 200]).collect();
        let mut flying: Vec<(u64, Vec<u8>, Vec<u8>)> = Vec::new();
        for (packet, &(tap, delay)) in (0..).zip(&frames) {
            let now = SharedTime::from_secs_f64(packet as f64 / 60.0);
            for (_, up, down) in flying.extract_if(.., |(arrival, ..)| *arrival == packet) {
                referee.read_section(CLIENT, &up, now).unwrap();
                predictor.read(&down, now, |_| true).unwrap();
            }
            if let Some(old) = packet.checked_sub(10) {
                predictor.settle(old, frames[old as usize].1.is_none());
                referee.settle(CLIENT, old, frames[old as usize].1.is_none());
            }
            predictor.stage.set_input::<Counter>(ENTITY, tap.into()).unwrap();
            update(&mut predictor, &mut referee, now);
            let (mut up, mut down) = (Vec::new(), Vec::new());
            predictor.write_section(packet, now, &mut up);
            referee.write_section(CLIENT, packet, now, &mut down);
            flying.extend(delay.map(|delay| (packet + delay, up, down)));
        }
        prop_assert_eq!(referee.stage.read::<Counter>(ENTITY).unwrap().0.taps, taps);
        prop_assert_eq!(predictor.stage.read::<Counter>(ENTITY).unwrap().0.taps, taps);
    }
}
