//! A second decoder of the server's datagrams, written from `docs/wire.md` and sharing no code with the first.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    Client, ClientConfig, Kind, LocalTime, Motion, Quat, Schema, Server, ServerConfig, Signal, Transmit,
    Vec3, View,
};

/// `ceil(2 / d)` for the default 0.05 degrees.
const UNIT: i64 = 2292;
const STEP_M: f64 = 0.002;
/// At 30 Hz.
const GRAINS_PER_INTERVAL: i64 = 40;
/// `lg(30 / 4, 3)` and `lg(30 / 8, 3)`.
const ACCELERATION_SHIFTS: [i64; 2] = [2, 1];
const POSE: i64 = 0;
const FINE: i64 = 2;

type Triple = [i64; 3];

struct Bits(std::vec::IntoIter<bool>);

impl Bits {
    fn of(bytes: &[u8]) -> Self {
        Self(
            bytes
                .iter()
                .flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1))
                .collect::<Vec<_>>()
                .into_iter(),
        )
    }

    fn flag(&mut self) -> bool {
        self.0.next().unwrap()
    }

    fn u(&mut self, count: i64) -> i64 {
        (0..count).map(|bit| i64::from(self.flag()) << bit).sum()
    }

    fn zeros(&mut self) -> i64 {
        self.0.position(|bit| bit).unwrap() as i64
    }

    fn golomb(&mut self, k: i64) -> i64 {
        let width = self.zeros() + k;
        (1 << width) + self.u(width) - (1 << k)
    }

    fn signed(&mut self, k: i64) -> i64 {
        unfold(self.golomb(k))
    }

    fn number(&mut self) -> i64 {
        self.flag().then(|| self.u(6)).map_or(0, |width| unfold((1 << width) + self.u(width)))
    }

    fn triple(&mut self, k: i64) -> Triple {
        let n = 2 * self.zeros() + self.u(1);
        let width = if n > 2 * k { n } else { k + unfold(n) };
        [(); 3].map(|()| unfold(self.u(width)))
    }

    fn id(&mut self) -> [i64; 2] {
        [self.golomb(2), self.golomb(2)]
    }

    fn residual(&mut self, k: i64, shift: i64, prediction: [f64; 3]) -> Triple {
        let residual = self.triple(k);
        each(|axis| {
            let steps = prediction[axis] / (1 << shift) as f64;
            let nearest = (steps + 0.5).floor();
            (nearest as i64 + if nearest < steps { -residual[axis] } else { residual[axis] }) << shift
        })
    }
}

fn unfold(folded: i64) -> i64 {
    if folded % 2 == 0 { folded / 2 } else { -(folded + 1) / 2 }
}

fn each<T>(value: impl FnMut(usize) -> T) -> [T; 3] {
    std::array::from_fn(value)
}

#[derive(Clone, Copy, Debug, Default)]
struct Record {
    packet_ms: i64,
    is_in_chain: bool,
    uses_previous: bool,
    serial: i64,
    kind: i64,
    form: i64,
    steady: bool,
    omitted: usize,
    frame: i64,
    time: i64,
    parts: [Part; 2],
    gear: i64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Part {
    has_acceleration: bool,
    omits_rate: bool,
    curves: bool,
    usual_width: i64,
    roughness: i64,
    pose: Triple,
    rate: Triple,
    acceleration: Triple,
}

/// What precedes a state. `back` is `None` for the newest baseline.
#[derive(Default)]
struct Address {
    gap: i64,
    extra_intervals: i64,
    back: Option<i64>,
    missing_depth: usize,
    toggles_chain: bool,
    is_expected: bool,
}

/// Each slot's states, by packet.
#[derive(Default)]
struct Decoder {
    slots: BTreeMap<i64, BTreeMap<i64, Record>>,
    dropped: usize,
}

impl Decoder {
    fn read(&mut self, datagram: &[u8]) -> Vec<Record> {
        let bits = &mut Bits::of(datagram);
        let number = bits.u(16);
        let horizon = number - bits.golomb(3);
        if bits.flag() {
            let _acknowledgement = (bits.u(16), bits.golomb(14), bits.golomb(2));
            while bits.flag() {
                let _runs = (bits.golomb(0), bits.golomb(2));
            }
        }
        let (_complete, packet_ms) = (bits.flag(), bits.number() / 1000);
        assert!(!bits.flag(), "there are no models");
        let (mut slot, mut extra_intervals, mut records) = (0, 0, Vec::new());
        while bits.0.as_slice().contains(&true) {
            let address = read_address(bits);
            (slot, extra_intervals) = (slot + address.gap, extra_intervals + address.extra_intervals);
            let held = self.slots.entry(slot).or_default();
            let earlier: Vec<Record> = match address.back {
                Some(0) => vec![Record { packet_ms, form: 1, omitted: 3, ..Record::default() }],
                back => {
                    let through_baseline = held.range(..=horizon - back.unwrap_or(1)).rev();
                    through_baseline.map(|(_, record)| *record).take(5 - address.missing_depth).collect()
                }
            };
            let latest = held.range(..number).next_back().map(|(_, record)| *record);
            let intervals = extra_intervals + ((packet_ms - earlier[0].packet_ms) as f32 * 0.03 + 0.5) as i64;
            match read_state(bits, &address, intervals, &earlier, latest) {
                Some(new) => {
                    held.insert(number, Record { packet_ms, ..new });
                    records.push(new);
                }
                None => self.dropped += 1,
            }
            slot += 1;
        }
        records
    }
}

fn read_address(bits: &mut Bits) -> Address {
    let mut address = Address { is_expected: bits.flag(), ..Address::default() };
    if address.is_expected || bits.flag() {
        return address;
    }
    (address.gap, address.extra_intervals) = (bits.golomb(0), bits.signed(0));
    if !bits.flag() {
        address.back = (!bits.flag()).then(|| bits.golomb(2));
        address.missing_depth = if bits.flag() { 1 + bits.u(2) as usize } else { 0 };
        address.toggles_chain = bits.flag();
    }
    Address { is_expected: bits.flag(), ..address }
}

/// `earlier` is the baseline and the states before it. Returns `None` if the previous state is missing.
fn read_state(
    bits: &mut Bits,
    address: &Address,
    intervals: i64,
    earlier: &[Record],
    latest: Option<Record>,
) -> Option<Record> {
    let old = earlier[0];
    let mut new = Record { is_in_chain: old.is_in_chain != address.toggles_chain, ..old };
    if address.back == Some(0) {
        (new.serial, new.kind) = (bits.id()[1], bits.u(8));
    }
    if !address.is_expected && bits.flag() {
        read_changes(bits, &mut new);
    }
    let (start, span) = ((3 * old.time + 1) / 2500, intervals * GRAINS_PER_INTERVAL);
    let grain = match old.frame {
        0 => start + span,
        frame => {
            start + ((span - (start + 1) % GRAINS_PER_INTERVAL) as f64 / frame as f64).ceil() as i64 * frame
        }
    };
    let late = if address.is_expected { Some(0) } else { bits.flag().then(|| bits.signed(4)) };
    new.time = late.map_or_else(|| old.time + bits.number(), |late| (2500 * (grain + late) + 1) / 3);

    let number = |record: &Record| ((record.time as f64 + 1000.0) * (30.0 / 1e6)) as i64;
    new.uses_previous = new.is_in_chain && number(&new) % 3 != 0 && number(&old) != number(&new) - 1;
    let previous = latest.filter(|latest| new.uses_previous && number(latest) == number(&new) - 1);
    let stride = ((earlier.len() - 1) / 2).max(1);
    let taps: Vec<Record> = previous.iter().chain(earlier.iter().step_by(stride)).copied().collect();
    for part in 0..2 {
        read_part(bits, &mut new, part, &taps, intervals <= 1);
    }
    new.gear = taps[0].gear + if bits.flag() { bits.number() } else { 0 };
    (previous.is_some() == new.uses_previous).then_some(new)
}

fn read_changes(bits: &mut Bits, new: &mut Record) {
    if bits.flag() {
        new.omitted = bits.u(2) as usize;
    }
    if bits.flag() {
        (new.form, new.steady, new.frame) = (bits.u(2), bits.flag(), bits.golomb(0));
        for part in &mut new.parts {
            let _is_derived = bits.flag();
            part.has_acceleration = new.form >= FINE && bits.flag();
        }
    }
    for part in &mut new.parts {
        if bits.flag() {
            part.omits_rate = bits.flag();
            (part.curves, part.usual_width) =
                if part.omits_rate { (bits.flag(), bits.u(3)) } else { (false, 0) };
        }
        if bits.flag() {
            part.roughness = bits.u(3);
        }
    }
    if bits.flag() {
        let _setting =
            (bits.golomb(0), bits.u(8), bits.flag().then(|| bits.id()), bits.triple(0), bits.number());
    }
}

fn read_part(bits: &mut Bits, record: &mut Record, index: usize, taps: &[Record], is_baseline_near: bool) {
    let (is_near, is_fine) = (is_baseline_near || record.uses_previous, record.form == FINE);
    // The second kind has a tolerance of 1 cm and 0.5 degrees.
    let pose_shift = if record.kind == 1 && !is_fine { [2, 3][index] } else { 0 };
    let mut new = Part { rate: [0; 3], acceleration: [0; 3], ..record.parts[index] };
    if record.form == POSE && new.omits_rate {
        let k = new.usual_width + if is_near { 0 } else { 1 + i64::from(new.usual_width > 1) };
        new.pose = bits.residual(k, pose_shift, continued(record, index, taps, pose_shift));
        return record.parts[index] = new;
    }
    let (old, span) = (taps[0].parts[index], (record.time - taps[0].time).clamp(-4_000_000, 4_000_000));
    let change = |old: Triple, new: Triple, ratio: i64| {
        each(|axis| ((old[axis] + new[axis]) * span * ratio + 1_000_000).div_euclid(2_000_000))
    };
    let sum = |a: Triple, b: Triple| each(|axis| (a[axis] + b[axis]) as f64);
    let k = if is_near { 2 } else { 3 };
    if new.has_acceleration {
        let shift = (new.roughness - 2 + ACCELERATION_SHIFTS[index]).max(0);
        new.acceleration = bits.residual(k, shift, sum(old.acceleration, [0; 3]));
    }
    let (k, shift) =
        (if record.steady { 0 } else { k }, (new.roughness - if is_fine { 3 } else { 0 }).max(0));
    new.rate =
        bits.residual(k, shift, sum(old.rate, change(old.acceleration, new.acceleration, [4, 8][index])));
    let moved = change(if old.omits_rate { new.rate } else { old.rate }, new.rate, 2);
    let prediction = match index {
        0 => sum(old.pose, moved),
        _ => sum(turned(&taps[0], moved, record.omitted), [0; 3]),
    };
    new.pose = bits.residual(k, pose_shift, prediction);
    record.parts[index] = new;
}

fn continued(new: &Record, index: usize, taps: &[Record], shift: i64) -> [f64; 3] {
    let pose = |tap: usize| {
        let step = (1 << shift) as f64;
        let rounded =
            taps[tap].parts[index].pose.map(|steps| ((steps as f64 / step).round_ties_even() * step) as i64);
        if index == 0 || taps[tap].omitted == new.omitted {
            return rounded;
        }
        let mut whole = quaternion(rounded, taps[tap].omitted).to_vec();
        let sign = if whole.remove(new.omitted) < 0 { -1 } else { 1 };
        each(|axis| sign * whole[axis])
    };
    let span = |newer: usize| taps.get(newer + 1).map(|older| (taps[newer].time - older.time) as f64);
    let ahead = (new.time - taps[0].time) as f64;
    let (mut a, mut b) = (span(0).map_or(0.0, |newer| 8.0 * ahead / newer), 0.0);
    if let Some((newer, older)) = span(0).zip(span(1)).filter(|_| new.parts[index].curves) {
        let bend = (ahead + newer) / (newer + older);
        (a, b) = (a + a * bend, 8.0 * ahead / older * bend);
    }
    each(|axis| {
        let step =
            |newer: usize| span(newer).map_or(0.0, |_| (pose(newer)[axis] - pose(newer + 1)[axis]) as f64);
        pose(0)[axis] as f64 + (step(0) * a - step(1) * b).round_ties_even() / 8.0
    })
}

fn quaternion(rotation: Triple, omitted: usize) -> [i64; 4] {
    let mut q = rotation.to_vec();
    q.insert(omitted, (UNIT * UNIT - q.iter().map(|part| part * part).sum::<i64>()).max(0).isqrt());
    q.try_into().unwrap()
}

fn turned(old: &Record, change: Triple, omitted: usize) -> Triple {
    let h = change.map(|steps| (steps.clamp(-UNIT, UNIT) * ((1 << 48) / UNIT)) >> 24);
    let s = h.iter().map(|h| h * h).sum::<i64>() >> 24;
    let f = (s * s) >> 24;
    let (v, w) = (h.map(|h| (h * ((1 << 24) - s / 6 + f / 120)) >> 24), (1 << 24) - s / 2 + f / 24);
    let q = quaternion(old.parts[1].pose, old.omitted);
    let cross = |axis: usize| v[(axis + 1) % 3] * q[(axis + 2) % 3] - v[(axis + 2) % 3] * q[(axis + 1) % 3];
    let mut p = each(|axis| w * q[axis] + q[3] * v[axis] + cross(axis)).to_vec();
    p.push(w * q[3] - (0..3).map(|axis| v[axis] * q[axis]).sum::<i64>());
    let sign = if p.remove(omitted) < 0 { -1 } else { 1 };
    each(|axis| (sign * p[axis] + (1 << 23)) >> 24)
}

/// A turn of 40 m at 20 m/s. Every car but the first also bounces, which makes its rates rough.
fn car(serial: i64, time_s: f64) -> Motion {
    let turn = Quat::from_scaled_axis(Vec3::Z * (time_s / 2.0 + serial as f64));
    let (bounce, rate) = libm::sincos(time_s * 30.0);
    let lift = Vec3::Z * (0.03 * serial.min(1) as f64);
    Motion::new(turn * Vec3::X * 40.0 + lift * bounce, turn)
        .with_velocity(turn * Vec3::Y * 20.0 + lift * (30.0 * rate))
        .with_spin(Vec3::Z * 0.5)
}

/// The datagrams that reach a client, when it answers `lag` ticks late, and ticks come at these times and lose these packets.
fn traffic(
    kinds: &[&str],
    ticks: u32,
    lag: u32,
    time_s: fn(u32) -> f64,
    is_lost: fn(u32) -> bool,
) -> Vec<Vec<u8>> {
    let kind = |name: &str| Kind::new(name).with_signal(Signal::integer("gear")).with_view(View::Buffered);
    let schema = Schema::new("wire")
        .with_kind(kind("coarse"))
        .with_kind(kind("tolerant").with_tolerance(0.01, 0.5))
        .with_kind(kind("fine").with_view(View::Present));
    let mut server = Server::new(schema.clone(), ServerConfig::default()).unwrap();
    let mut client = Client::new(schema, ClientConfig::default()).unwrap();
    let id = server.accept(LocalTime::ZERO).unwrap();
    let cars: Vec<_> =
        (0..).zip(kinds).map(|(serial, kind)| server.spawn(kind, car(serial, 0.0), &[]).unwrap()).collect();
    let (mut heard, mut answers) = (Vec::new(), VecDeque::new());
    for tick in 1..=ticks {
        let (time_s, is_lost) = (time_s(tick), is_lost(tick));
        let now = LocalTime::from_secs_f64(time_s);
        client.update(now);
        while let Some(transmit) = client.poll_transmit(now) {
            match transmit {
                Transmit::Message(bytes) => server.handle_message(id, bytes, now).unwrap(),
                Transmit::Datagram(bytes) if tick % 250 < 240 => {
                    answers.push_back((tick + lag, bytes.to_vec()))
                }
                _ => {}
            }
        }
        while let Some((_, bytes)) = answers.pop_front_if(|(due, _)| *due <= tick) {
            server.handle_datagram(id, &bytes, now).unwrap();
        }
        server.update(now);
        for (serial, &entity) in (0..).zip(&cars) {
            server.set_signal(entity, "gear", time_s.floor()).unwrap();
            let place = if tick == 100 { Server::teleport } else { Server::publish };
            place(&mut server, entity, car(serial, time_s)).unwrap();
        }
        while let Some((_, transmit)) = server.poll_transmit(now) {
            match transmit {
                Transmit::Message(bytes) => client.handle_message(bytes, now).unwrap(),
                Transmit::Datagram(bytes) if !is_lost => {
                    client.handle_datagram(bytes, now).unwrap();
                    heard.push(bytes.to_vec());
                }
                _ => {}
            }
        }
    }
    heard
}

/// Every record is checked against the truth.
fn decode(time_s: fn(u32) -> f64, is_lost: fn(u32) -> bool) -> (Vec<Record>, Decoder) {
    let mut decoder = Decoder::default();
    let datagrams = traffic(&["coarse", "tolerant", "fine", "coarse"], 600, 3, time_s, is_lost);
    let records: Vec<_> = datagrams.iter().flat_map(|datagram| decoder.read(datagram)).collect();
    assert!(records.len() > 1200, "{} records", records.len());
    for record in &records {
        let truth = car(record.serial, record.time as f64 / 1e6);
        let position = Vec3::from(record.parts[0].pose.map(|steps| steps as f64 * STEP_M));
        let rotation = quaternion(record.parts[1].pose, record.omitted).map(|steps| steps as f64);
        let (metres, degrees) = if record.kind == 1 { (0.01, 0.5) } else { (0.002, 0.1) };
        assert!(position.distance(truth.position) < metres, "{record:?}");
        assert!(
            Quat::from(rotation).normalize().angle_between(truth.rotation).to_degrees() < degrees,
            "{record:?}"
        );
        assert_eq!(record.gear, record.time / 1_000_000);
    }
    (records, decoder)
}

#[test]
fn a_decoder_written_from_the_page_reads_a_lossy_session() {
    let time_s = |tick: u32| f64::from(tick) / 30.0 + 0.01 * f64::from(tick * tick % 7) / 7.0;
    let (records, _) = decode(time_s, |tick| tick * 37 % 100 < 30);
    assert!(records.iter().any(|record| record.form == FINE && record.parts[0].roughness > 3));
    assert!(records.iter().any(|record| record.form == POSE && record.parts[0].curves));
}

#[test]
fn a_decoder_written_from_the_page_reads_chains_and_passes_over_a_broken_one() {
    let (records, decoder) = decode(|tick| f64::from(tick) / 50.0, |tick| (400..403).contains(&tick));
    for form in [POSE, FINE] {
        assert!(
            records.iter().any(|record| record.form == form && record.uses_previous && record.frame == 24)
        );
    }
    assert!(decoder.dropped > 0);
}

#[test]
fn the_example_on_the_page_is_what_a_server_sends() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    if folder.join("Cargo.toml.orig").exists() {
        // This is a published package, which has no manual.
        return;
    }
    let page = std::fs::read_to_string(folder.join("../../docs/wire.md")).unwrap();
    let datagram = traffic(&["coarse"], 59, 0, |tick| f64::from(tick) / 30.0, |_| false).pop().unwrap();
    let hex: Vec<_> = datagram.iter().map(|byte| format!("{byte:02x}")).collect();
    assert!(page.contains(&hex.join(" ")), "it sends {}", hex.join(" "));
}
