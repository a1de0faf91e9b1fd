//! The two ends of the wire, joined by a link that loses, repeats and reorders.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::acks::Acks;
use super::*;
use crate::codec::bits::{BitReader, BitWriter, Coder, Malformed};
use crate::codec::implied::ImpliedRates;
use crate::codec::quantiser::Quantiser;
use crate::codec::state::{Form, Part, State};
use crate::ids::EntityId;
use crate::motion::{Motion, Quat, RateEstimator, Signal, Snapshot, Vec3};
use crate::schema::Kind;
use crate::time::{LocalTime, SharedTime};

const NOT_OBSERVED: Option<fn(&StateLog, usize)> = None;

fn quantiser() -> Quantiser {
    let signals = [Signal::float("f"), Signal::unit("u"), Signal::angle_deg("a"), Signal::integer("i")];
    Quantiser::new(&signals.into_iter().fold(Kind::new("test").with_tolerance(0.01, 0.5), Kind::with_signal))
}

/// A tumbling flight at Earth's radius, which passes through every omitted component of the quaternion.
fn flight(time_s: f64, entity: u32) -> Snapshot {
    let turn = Quat::from_scaled_axis(Vec3::new(0.3, 0.5, 0.8) * (time_s + f64::from(entity)));
    let position = Vec3::new(6.4e6, -2e6, 1e5) + turn * Vec3::X * 300.0;
    let motion = Motion::new(position, turn)
        .with_spin([0.3, 0.5, 0.8])
        .with_velocity(Vec3::new(0.3, 0.5, 0.8).cross(turn * Vec3::X * 300.0));
    RateEstimator::default().observe(SharedTime::from_secs_f64(time_s), &motion, 0)
}

/// Mostly regular, now and then a frame late, and now and then at no round time.
fn time_s(step: u32) -> f64 {
    f64::from(step) / 30.0 + [0.0, 0.0, 0.0, 1.0 / 120.0, 0.0, 0.0, 0.001234][step as usize % 7]
}

fn state(step: u32, entity: u32) -> State {
    let (mut state, time_s) = (State::BLANK, time_s(step));
    state.flags.roughness = [step / 7 % 5, step / 11 % 5].map(|roughness| roughness as u8);
    state.entity = EntityId { spawner: 1, serial: entity };
    quantiser().quantise(
        &flight(time_s, entity),
        &[time_s * 1e3, 0.25, time_s * 700.0, time_s.floor()],
        &mut state,
    );
    state.setting.epoch = step / 60;
    state.flags.omits_rate = [!step.is_multiple_of(13), step % 17 > 2];
    state
}

#[derive(Default)]
struct End {
    acks: Acks,
    states: StateSender,
}

impl End {
    fn send(&mut self, now: LocalTime, fill: impl FnOnce(&mut StateSender, &mut BitWriter, u64)) -> Vec<u8> {
        while let Some(settled) = self.acks.poll_settled(now) {
            self.states.settle(settled.number, settled.fate);
        }
        let (mut packet, mut bytes) = (BitWriter::default(), Vec::new());
        let number = self.acks.write_header(&mut packet, now);
        fill(&mut self.states, &mut packet, number);
        packet.copy_to(&mut bytes);
        self.acks.finish_packet(now, bytes.len());
        bytes
    }

    fn receive(
        &mut self,
        receiver: &mut StateReceiver,
        bytes: &[u8],
        now: LocalTime,
    ) -> Result<Vec<State>, Malformed> {
        let (mut reader, mut received) = (BitReader::new(bytes), Vec::new());
        let Some(header) = self.acks.read_header(&mut reader)? else { return Ok(received) };
        let mut states = receiver.read(reader, &header, SharedTime::ZERO);
        while let Some(next) = states.next(&[quantiser()])? {
            received.push(next.state.clone());
        }
        if states.was_whole() {
            self.acks.accept(header, now);
        }
        Ok(received)
    }
}

fn one_state(slot: u32, log: &StateLog, form: Form) -> impl FnOnce(&mut StateSender, &mut BitWriter, u64) {
    move |states, packet, number| {
        let wanted = [(slot, log, form)].into_iter();
        assert_eq!(
            states.write(packet, (number, SharedTime::ZERO), wanted, &[quantiser()], NOT_OBSERVED).states,
            1
        );
    }
}

/// What happens at one step.
#[derive(Clone, Debug)]
struct Weather {
    /// In steps, for each copy of the packet.
    delays: Vec<u32>,
    reply_arrives: bool,
    form: Form,
    /// Another entity takes over the slot.
    is_replaced: bool,
}

fn calm(form: Form) -> Weather {
    Weather { delays: vec![3], reply_arrives: true, form, is_replaced: false }
}

/// Returns the steps whose states were decoded, each of which was the one encoded, and the bytes sent.
fn run(weather: impl IntoIterator<Item = Weather>) -> (Vec<u32>, usize) {
    let (mut sender, mut receiver, quantisers) = (End::default(), End::default(), [quantiser()]);
    let (mut forward, mut backward) = (StateReceiver::new(4), StateReceiver::new(0));
    let (mut entity, mut log) = (0, StateLog::new(state(0, 0)));
    let mut slot = sender.states.open(&log);
    let mut in_flight: BTreeMap<u32, Vec<(Vec<u8>, u32, State)>> = BTreeMap::new();
    let (mut decoded, mut bytes_sent) = (Vec::new(), 0);
    for (step, Weather { delays, reply_arrives, form, is_replaced }) in (1..).zip(weather) {
        let now = LocalTime::from_secs_f64(f64::from(step) / 30.0);
        if is_replaced {
            (entity, log) = (entity + 1, StateLog::new(state(step, entity + 1)));
            sender.states.close(slot);
            slot = sender.states.open(&log);
        }
        log.push(&state(step, entity), &quantisers[0]);
        let bytes = sender.send(now, one_state(slot, &log, form));
        bytes_sent += bytes.len();
        for delay in delays {
            in_flight.entry(step + delay).or_default().push((bytes.clone(), step, log.newest().clone()));
        }
        for (bytes, step, sent) in in_flight.remove(&step).unwrap_or_default() {
            for mut state in receiver.receive(&mut forward, &bytes, now).unwrap() {
                let reduced = quantisers[0].reduced(&sent, state.flags.form);
                for part in Part::BOTH.into_iter().filter(|&part| reduced.flags.omits_rate[part]) {
                    assert_ne!(state.numbers.rate[part], [0; 3], "nothing implied a rate at step {step}");
                    state.numbers.rate[part] = reduced.numbers.rate[part];
                }
                assert_eq!(state, State { signals: sent.signals.clone(), ..reduced });
                decoded.push(step);
            }
        }
        let reply = receiver.send(now, |_, _, _| {});
        if reply_arrives {
            sender.receive(&mut backward, &reply, now).unwrap();
        }
    }
    (decoded, bytes_sent)
}

#[test]
fn packet_numbers_wrap_without_costing_a_state_or_a_byte() {
    let run = |steps| run(vec![calm(Form::Pose); steps]);
    let ((_, short_bytes), (decoded, long_bytes)) = (run(1000), run(70_000));
    assert_eq!(decoded.len(), 70_000 - 3);
    assert!(long_bytes / 70 <= short_bytes, "{long_bytes} bytes in 70 times the steps of {short_bytes}");
}

#[test]
fn the_first_loss_takes_at_most_two_more_states_and_the_next_takes_none() {
    for form in [Form::Pose, Form::Fine] {
        let missing = |first: u32| {
            let mut weather = vec![calm(form); 200];
            for step in [first, first + 30] {
                weather[step as usize - 1].delays.clear();
            }
            let (decoded, _) = run(weather);
            (1..190).filter(|step| !decoded.contains(step)).collect::<Vec<_>>()
        };
        assert_eq!(missing(120), [120, 121, 122, 150]);
        assert_eq!(missing(121), [121, 122, 151]);
        assert_eq!(missing(122), [122, 152]);
    }
}

#[test]
fn an_owner_never_chains_its_states() {
    let mut weather = vec![calm(Form::Exact); 200];
    weather[119].delays.clear();
    assert_eq!(run(weather).0.len(), 200 - 3 - 1);
}

#[test]
fn a_resting_entity_keeps_one_state_and_its_heartbeats_stay_short() {
    let (mut sender, mut receiver, mut states) = (End::default(), End::default(), StateReceiver::new(4));
    let resting = |time_s: f64| {
        let (mut state, motion) = (State::BLANK, Motion::at([6.4e6, 2.0, 3.0]));
        let snapshot = RateEstimator::default().observe(SharedTime::from_secs_f64(time_s), &motion, 0);
        quantiser().quantise(&snapshot, &[1.0, 0.25, 3.0, 4.0], &mut state);
        state.entity = EntityId { spawner: 1, serial: 0 };
        state.flags.steady = true;
        state
    };
    let mut log = StateLog::new(resting(0.0));
    let slot = sender.states.open(&log);
    let mut sizes = Vec::new();
    let rest = (1..=5).map(|beat| resting(f64::from(beat) * 2.0));
    for state in rest.chain([state(330, 0)]) {
        let now = LocalTime::from_secs_f64(state.time().as_secs_f64());
        log.push(&state, &quantiser());
        let bytes = sender.send(now, one_state(slot, &log, Form::Exact));
        let received = receiver.receive(&mut states, &bytes, now).unwrap();
        let sent = quantiser().reduced(log.newest(), Form::Exact);
        assert_eq!(received, [State { signals: state.signals.clone(), ..sent }]);
        if state.is_at_rest() {
            assert_eq!(log.history().count(), 1);
            assert_eq!(state.time().secs_since(log.kept_from()), 2.0, "a rewind reaches the beat before");
            sizes.push(bytes.len());
        }
        sender.receive(&mut StateReceiver::new(0), &receiver.send(now, |_, _, _| {}), now).unwrap();
    }
    assert!(sizes[1..].iter().all(|&size| size * 2 < sizes[0]), "{sizes:?}");
}

#[test]
fn a_rate_that_is_left_out_is_implied_by_the_poses() {
    let quantiser = Quantiser::new(&Kind::new("test"));
    let received = |step: u32| {
        let mut state = State::BLANK;
        quantiser.quantise(&flight(time_s(step), 0), &[], &mut state);
        state.flags.omits_rate = [true; 2];
        quantiser.reduced(&state, Form::Pose)
    };
    let mut implied = ImpliedRates::default();
    implied.observe(&received(1), &received(0), &quantiser);
    for step in 2..400 {
        let (mut state, truth) = (received(step), flight(time_s(step), 0).body);
        state.numbers.rate = implied.observe(&state, &received(step - 1), &quantiser);
        let seen = quantiser.snapshot(&state).body;
        assert!(seen.velocity.distance(truth.velocity) < 0.015 * truth.velocity.length(), "{step}");
        assert!(seen.spin.distance(truth.spin) < 0.1, "{step}: {:?}", seen.spin);
    }
}

fn any_weather() -> impl Strategy<Value = Weather> {
    let delays = prop::collection::vec(prop_oneof![9 => 0..5u32, 1 => 0..80u32], 0..3);
    let form = prop::sample::select(vec![Form::Pose, Form::Pose, Form::Fine, Form::Exact]);
    (delays, prop::bool::weighted(0.6), form, prop::bool::weighted(0.02)).prop_map(
        |(delays, reply_arrives, form, is_replaced)| Weather { delays, reply_arrives, form, is_replaced },
    )
}

#[test]
fn rounding_keeps_within_the_precision_at_earth_scale() {
    for step in 0..500 {
        let (truth, seen) = (flight(time_s(step), 0).body, quantiser().snapshot(&state(step, 0)).body);
        assert!(truth.position.distance(seen.position) < 0.002);
        assert!(truth.rotation.angle_between(seen.rotation).to_degrees() < 0.09);
        assert!(truth.velocity.distance(seen.velocity) < 0.004);
    }
}

#[test]
fn the_miss_that_ranks_entities_is_near_the_true_one() {
    for step in 0..100 {
        let (seen, truth) = (state(step, 0), state(step + 5, 1));
        let ([old, new], (metres, radians)) =
            ([&seen, &truth].map(|state| quantiser().snapshot(state)), quantiser().miss(&seen, &truth));
        let carried = old.body.after(new.time.secs_since(old.time));
        assert!((metres - carried.position.distance(new.body.position)).abs() < 0.01);
        assert!(
            (0.5..1.1).contains(&(radians / carried.rotation.angle_between(new.body.rotation))),
            "{step}"
        );
    }
}

#[test]
fn a_greeting_of_another_version_is_refused_naming_both() {
    let reason = crate::protocol::Hello::decode(b"inphase\x07").unwrap_err().text;
    assert!(reason.contains("version 2 and the client version 7"), "{reason}");
}

proptest! {
    #[test]
    fn every_decoded_state_is_the_one_encoded(weather in prop::collection::vec(any_weather(), 150..200)) {
        prop_assert!(run(weather).0.len() > 50);
    }

    #[test]
    fn a_chain_that_is_upset_gives_no_wrong_state_and_recovers(
        is_fine: bool,
        upsets in prop::collection::vec((80..110usize, any_weather()), 1..8),
    ) {
        let mut weather = vec![calm(if is_fine { Form::Fine } else { Form::Pose }); 150];
        for (step, upset) in upsets {
            weather[step] = upset;
        }
        let (decoded, _) = run(weather);
        prop_assert!((115..145).all(|step| decoded.contains(&step)), "{decoded:?}");
    }

    #[test]
    fn runs_and_encodings_made_ahead_write_what_single_records_would(
        steps in prop::collection::vec((any::<[u8; 4]>(), prop::bool::weighted(0.9)), 20..40),
    ) {
        let new_logs = || (0..8).map(|entity| StateLog::new(state(0, entity))).collect::<Vec<_>>();
        let (mut logs, mut logs_coded_ahead) = (new_logs(), new_logs());
        let (mut senders, mut receiver, mut states) = (<[End; 3]>::default(), End::default(), StateReceiver::new(8));
        for sender in &mut senders {
            logs.iter().for_each(|log| _ = sender.states.open(log));
        }
        let (calm, mut replies) = (std::iter::repeat_n(([255; 4], true), 110), std::collections::VecDeque::new());
        for (step, ([one, two, three, fine], arrives)) in (1..).zip(calm.chain(steps)) {
            let now = LocalTime::from_secs_f64(f64::from(step) / 30.0);
            // An eighth are silent, and a few are fine.
            for entity in (0..8).filter(|entity| (one | two | three) >> entity & 1 == 1) {
                let state = State { signals: vec![0; 4], ..state(step, entity as u32) };
                logs[entity].push(&state, &quantiser());
                logs_coded_ahead[entity].push(&state, &quantiser());
                logs_coded_ahead[entity].encode_ahead(&mut Encoder::default(), &[quantiser()]);
            }
            let form = |slot: u32| if slot == u32::from(fine % 32) { Form::Fine } else { Form::Pose };
            let send = |sender: &mut End, logs: &[StateLog], is_observed: bool| {
                let wanted = (0..).zip(logs).map(|(slot, log)| (slot, log, form(slot)));
                sender.send(now, |states, packet, number| {
                    let note_bits = is_observed.then_some(|_: &_, _| {});
                    states.write(packet, (number, SharedTime::ZERO), wanted, &[quantiser()], note_bits);
                })
            };
            // The first makes the encodings, and writes no runs since it is observed.
            let bytes = send(&mut senders[0], &logs, true);
            prop_assert_eq!(&bytes, &send(&mut senders[1], &logs, false));
            prop_assert_eq!(&bytes, &send(&mut senders[2], &logs_coded_ahead, false));
            if arrives {
                for seen in receiver.receive(&mut states, &bytes, now).unwrap() {
                    let sent = quantiser().reduced(logs[seen.entity.serial as usize].newest(), seen.flags.form);
                    prop_assert_eq!((seen.numbers.position, seen.numbers.rotation), (sent.numbers.position, sent.numbers.rotation));
                }
            }
            replies.push_back(receiver.send(now, |_, _, _| {}));
            if let Some(reply) = replies.pop_front_if(|_| step > 2) {
                for sender in &mut senders {
                    sender.receive(&mut StateReceiver::new(0), &reply, now).unwrap();
                }
            }
        }
    }

    #[test]
    fn a_corrupted_packet_is_refused_or_in_range(flips in prop::collection::vec((0..80usize, any::<u8>()), 1..6)) {
        let (mut sender, mut log) = (End::default(), StateLog::new(state(0, 0)));
        let slot = sender.states.open(&log);
        log.push(&state(1, 0), &quantiser());
        let mut bytes = sender.send(LocalTime::ZERO, one_state(slot, &log, Form::Fine));
        for (index, byte) in flips {
            let length = bytes.len();
            bytes[index % length] = byte;
        }
        for state in End::default().receive(&mut StateReceiver::new(4), &bytes, LocalTime::ZERO).unwrap_or_default() {
            let body = quantiser().snapshot(&state).body;
            prop_assert!(body.position.is_finite() && body.rotation.is_finite() && body.velocity.is_finite());
        }
    }

    #[test]
    fn made_up_records_after_real_ones_are_refused_or_in_range(
        records in prop::collection::vec(prop::collection::vec(prop_oneof![any::<u8>(), Just(0)], 4..40), 30),
    ) {
        let (mut sender, mut receiver, mut states) = (End::default(), End::default(), StateReceiver::new(4));
        let mut log = StateLog::new(state(0, 0));
        let slot = sender.states.open(&log);
        for step in 1..=40 {
            log.push(&state(step, 0), &quantiser());
            let bytes = sender.send(LocalTime::ZERO, |states, packet, number| match records.get((step as usize).wrapping_sub(11)) {
                Some(record) => packet.write(|packet| record.iter().try_for_each(|&byte| packet.bits(byte.into(), 8).map(drop))),
                None => one_state(slot, &log, Form::Pose)(states, packet, number),
            });
            for state in receiver.receive(&mut states, &bytes, LocalTime::ZERO).unwrap_or_default() {
                prop_assert_eq!(quantiser().check(&state), Ok(()));
            }
            let reply = receiver.send(LocalTime::ZERO, |_, _, _| {});
            sender.receive(&mut StateReceiver::new(0), &reply, LocalTime::ZERO).unwrap();
        }
    }
}
