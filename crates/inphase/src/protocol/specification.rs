//! A second decoder of the server's datagrams, written from `docs/wire.md` and sharing no code with the first.

use std::collections::BTreeMap;

use crate::{
    Client, ClientConfig, Kind, LocalTime, Motion, Quat, Schema, Server, ServerConfig, Signal, Transmit,
    Vec3, View,
};

/// `ceil(2 / d)` for the default 0.05 degrees.
const UNIT: i64 = 2292;
const STEP_M: f64 = 0.002;
/// At 30 Hz.
const GRAINS_PER_INTERVAL: i64 = 40;
const RATE_SHIFT: i64 = 3;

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
        let width = (self.zeros() << k) + self.u(k);
        [(); 3].map(|()| unfold(self.u(width)))
    }

    fn id(&mut self) -> [i64; 2] {
        [self.golomb(2), self.golomb(2)]
    }

    fn residual(&mut self, k: i64, shift: i64, prediction: Triple) -> Triple {
        let (residual, step) = (self.triple(k), (1 << shift) as f64);
        each(|axis| ((prediction[axis] as f64 / step).round_ties_even() as i64 + residual[axis]) << shift)
    }
}

fn unfold(folded: i64) -> i64 {
    if folded % 2 == 0 { folded / 2 } else { -(folded + 1) / 2 }
}

fn each(value: impl FnMut(usize) -> i64) -> Triple {
    std::array::from_fn(value)
}

#[derive(Clone, Copy, Debug, Default)]
struct Record {
    intervals: i64,
    serial: i64,
    kind: i64,
    flags: [bool; 6],
    omitted: usize,
    roughness: [i64; 2],
    time: i64,
    position: Triple,
    rotation: Triple,
    /// Velocity and spin, and then their accelerations.
    rates: [Triple; 2],
    accelerations: [Triple; 2],
    gear: i64,
}

/// Each slot's states, by packet.
#[derive(Default)]
struct Decoder(BTreeMap<i64, BTreeMap<i64, Record>>);

impl Decoder {
    fn read(&mut self, datagram: &[u8]) -> Vec<Record> {
        let bits = &mut Bits::of(datagram);
        let number = bits.u(16);
        let horizon = number - bits.golomb(3);
        if bits.flag() {
            let _acknowledgement = (bits.u(16), bits.number(), bits.golomb(2));
            while bits.flag() {
                let _runs = (bits.golomb(0), bits.golomb(2));
            }
        }
        let _complete_and_sent = (bits.flag(), bits.number());
        assert!(!bits.flag(), "there are no models");
        let (mut slot, mut records) = (0, Vec::new());
        while bits.0.as_slice().contains(&true) {
            let is_usual = bits.flag();
            slot += if is_usual { 0 } else { bits.golomb(0) };
            let held = self.0.entry(slot).or_default();
            let baseline = match is_usual || bits.flag() {
                true => Some(*held.range(..horizon).next_back().unwrap().1),
                false => Some(bits.golomb(2)).filter(|&back| back > 0).map(|back| held[&(horizon - back)]),
            };
            let old = baseline.unwrap_or(Record { omitted: 3, ..Record::default() });
            let mut new =
                Record { intervals: old.intervals + if is_usual { 0 } else { bits.signed(0) }, ..old };
            if baseline.is_none() {
                (new.serial, new.kind) = (bits.id()[1], bits.u(8));
            }
            read_description(bits, &mut new);
            read_motion(bits, &mut new, &old);
            new.gear += if bits.flag() { bits.number() } else { 0 };
            held.insert(number, new);
            records.push(new);
            slot += 1;
        }
        records
    }
}

fn read_description(bits: &mut Bits, new: &mut Record) {
    if !bits.flag() {
        return;
    }
    if bits.flag() {
        (new.flags, new.omitted) = ([(); 6].map(|()| bits.flag()), bits.u(2) as usize);
    }
    if bits.flag() {
        let _setting =
            (bits.golomb(0), bits.u(8), bits.flag().then(|| bits.id()), bits.triple(2), bits.number());
    }
    if bits.flag() {
        new.roughness = new.roughness.map(|roughness| roughness + bits.signed(0));
    }
}

fn read_motion(bits: &mut Bits, new: &mut Record, old: &Record) {
    let grain = (3 * old.time + 1) / 2500 + new.intervals * GRAINS_PER_INTERVAL;
    let late = if bits.flag() { Some(0) } else { bits.flag().then(|| bits.signed(3)) };
    new.time = late.map_or_else(|| old.time + bits.number(), |late| (2500 * (grain + late) + 1) / 3);
    let span = (new.time - old.time).clamp(-4_000_000, 4_000_000);
    let change = |old: Triple, new: Triple, ratio: i64| {
        each(|axis| ((old[axis] + new[axis]) * span * ratio + 1_000_000).div_euclid(2_000_000))
    };
    let is_fine = new.flags[1];
    // The second kind has a tolerance of 1 cm and 0.5 degrees.
    let pose_shifts = if new.kind == 1 && !is_fine { [2, 3] } else { [0, 0] };
    for (part, ratio) in [4, 8].into_iter().enumerate() {
        new.accelerations[part] =
            if new.flags[2 + part] { bits.residual(2, 0, old.accelerations[part]) } else { [0; 3] };
        let gain = change(old.accelerations[part], new.accelerations[part], ratio);
        let (order, shift) = if is_fine { (2, 0) } else { ([2, 1][part], RATE_SHIFT + new.roughness[part]) };
        new.rates[part] = bits.residual(order, shift, each(|axis| old.rates[part][axis] + gain[axis]));
        let (moved, shift) = (change(old.rates[part], new.rates[part], 2), pose_shifts[part]);
        let order = if shift == 0 { 2 } else { 1 };
        match part {
            0 => new.position = bits.residual(order, shift, each(|axis| old.position[axis] + moved[axis])),
            _ => new.rotation = bits.residual(order, shift, turned(old, moved, new.omitted)),
        }
    }
}

fn quaternion(record: &Record) -> [i64; 4] {
    let mut q = record.rotation.to_vec();
    q.insert(record.omitted, (UNIT * UNIT - q.iter().map(|part| part * part).sum::<i64>()).max(0).isqrt());
    q.try_into().unwrap()
}

fn turned(old: &Record, change: Triple, omitted: usize) -> Triple {
    let h = change.map(|steps| (steps.clamp(-UNIT, UNIT) * ((1 << 48) / UNIT)) >> 24);
    let s = h.iter().map(|h| h * h).sum::<i64>() >> 24;
    let f = (s * s) >> 24;
    let (v, w) = (h.map(|h| (h * ((1 << 24) - s / 6 + f / 120)) >> 24), (1 << 24) - s / 2 + f / 24);
    let q = quaternion(old);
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

/// The datagrams that reach a client, when ticks are up to `jitter_s` late and a share of packets is lost.
fn traffic(kinds: &[&str], ticks: u32, jitter_s: f64, loss: u32) -> Vec<Vec<u8>> {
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
    let mut heard = Vec::new();
    for tick in 1..=ticks {
        let time_s = f64::from(tick) / 30.0 + jitter_s * f64::from(tick * tick % 7) / 7.0;
        let (now, is_lost) = (LocalTime::from_secs_f64(time_s), tick * 37 % 100 < loss);
        client.update(now);
        while let Some(transmit) = client.poll_transmit(now) {
            match transmit {
                Transmit::Message(bytes) => server.handle_message(id, bytes, now).unwrap(),
                Transmit::Datagram(bytes) if tick % 50 < 40 => {
                    server.handle_datagram(id, bytes, now).unwrap()
                }
                _ => {}
            }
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

#[test]
fn a_decoder_written_from_the_page_reads_a_lossy_session() {
    let mut decoder = Decoder::default();
    let datagrams = traffic(&["coarse", "tolerant", "fine", "coarse"], 600, 0.01, 30);
    let records: Vec<_> = datagrams.iter().flat_map(|datagram| decoder.read(datagram)).collect();
    assert!(records.len() > 1200, "{} records", records.len());
    assert!(
        records.iter().any(|record| record.flags[1]) && records.iter().any(|record| record.roughness[0] > 1)
    );
    for record in records {
        let truth = car(record.serial, record.time as f64 / 1e6);
        let position = Vec3::from(record.position.map(|steps| steps as f64 * STEP_M));
        let rotation = Quat::from(quaternion(&record).map(|steps| steps as f64)).normalize();
        let (metres, degrees) = if record.kind == 1 { (0.01, 0.5) } else { (0.002, 0.1) };
        assert!(position.distance(truth.position) < metres, "{record:?}");
        assert!(rotation.angle_between(truth.rotation).to_degrees() < degrees, "{record:?}");
        assert_eq!(record.gear, record.time / 1_000_000);
    }
}

#[test]
fn the_example_on_the_page_is_what_a_server_sends() {
    let datagram = traffic(&["coarse"], 39, 0.0, 0).pop().unwrap();
    let hex: Vec<_> = datagram.iter().map(|byte| format!("{byte:02x}")).collect();
    assert!(include_str!("../../../../docs/wire.md").contains(&hex.join(" ")), "it sends {}", hex.join(" "));
}
