use std::net::SocketAddr;
use std::time::Duration;

use inphase::{LocalTime, Vec3};
use proptest::prelude::*;

use super::{decode, recorded};
use crate::{Datagram, Error, Message, Position, Relay, RelayConfig};

const NM: f64 = 1852.0;

fn address(host: u8) -> SocketAddr {
    ([127, 0, 0, host], 5000).into()
}

/// A recorded Cessna under another name, this far from where it was.
fn cessna(callsign: &str, away_m: f64) -> Position {
    let position = decode(&recorded()[3].0);
    Position {
        callsign: callsign.parse().unwrap(),
        position: position.position + Vec3::Z * away_m,
        ..position
    }
}

struct Tower {
    relay: Relay,
    now_s: f64,
}

impl Tower {
    fn new(config: RelayConfig) -> Self {
        Self { relay: Relay::new(config).unwrap(), now_s: 0.0 }
    }

    fn send_bytes(&mut self, host: u8, datagram: &[u8]) -> Result<Vec<Datagram>, Error> {
        self.now_s += 1e-5;
        self.relay.handle_datagram(address(host), datagram, LocalTime::from_secs_f64(self.now_s))
    }

    /// Sends `position` with a fresh stamp, and returns where it went.
    fn send(&mut self, host: u8, position: &Position) -> Result<Vec<SocketAddr>, Error> {
        let datagram = Position { time_s: self.now_s, ..position.clone() }.encode();
        Ok(self.send_bytes(host, &datagram)?.iter().map(|datagram| datagram.to).collect())
    }

    /// Has a pilot send ten times a second for this long.
    fn fly(&mut self, host: u8, position: &Position, seconds: u32) {
        for _ in 0..10 * seconds {
            self.now_s += 0.1;
            self.send(host, position).unwrap();
        }
    }

    fn status(&mut self) -> String {
        self.relay.status(LocalTime::from_secs_f64(self.now_s))
    }
}

fn with_id(datagram: &[u8], id: u8) -> Vec<u8> {
    [&datagram[..11], &[id], &datagram[12..]].concat()
}

#[test]
fn only_time_and_motion_are_rewritten_and_passthrough_changes_nothing() {
    for passthrough in [false, true] {
        for (datagram, _) in recorded() {
            let mut tower = Tower::new(RelayConfig { passthrough, ..RelayConfig::default() });
            tower.send(1, &cessna("WING", 0.0)).unwrap();
            let [Datagram { bytes, .. }] = &tower.send_bytes(2, &datagram).unwrap()[..] else { panic!() };
            assert_eq!((&bytes[..128], &bytes[228..]), (&datagram[..128], &datagram[228..]));
            assert_eq!(*bytes == datagram, passthrough);
            assert_eq!(decode(bytes).time_s < 1.0, !passthrough);
        }
    }
}

#[test]
fn a_callsign_belongs_to_its_address_until_ten_seconds_of_silence() {
    let (mut tower, lead) = (Tower::new(RelayConfig::default()), cessna("LEAD", 0.0));
    tower.send(1, &lead).unwrap();
    tower.now_s = 9.9;
    assert_eq!(tower.send(2, &lead), Err(Error::CallsignInUse(lead.callsign)));
    tower.now_s = 10.1;
    assert!(tower.status().contains("# 0 pilot(s) online"));
    assert_eq!(tower.send(2, &lead), Ok(vec![]));
    assert_eq!(tower.send(3, &cessna("WING", 0.0)), Ok(vec![address(2)]));
    assert!(matches!(tower.send(4, &cessna("inphase", 0.0)), Err(Error::CallsignInUse(_))));
}

#[test]
fn the_receivers_range_decides_and_observers_are_not_passed_on() {
    let mut tower = Tower::new(RelayConfig::default());
    let pilots = [(1, "A", 10), (2, "B", 0), (3, "C", 2000), (4, "D", 2001), (5, "obs", 100)];
    for (host, callsign, range_nm) in pilots {
        let went_to = tower.send(host, &Position { range_nm, ..cessna(callsign, 0.0) }).unwrap();
        assert_eq!(went_to.len(), usize::from(host - 1) % 4);
    }
    // They keep sending, so that their credit is not what decides.
    for _ in 0..60 {
        tower.now_s += 0.1;
        for (host, callsign, range_nm) in pilots {
            tower.send(host, &Position { range_nm, ..cessna(callsign, 0.0) }).unwrap();
        }
    }
    assert_eq!(tower.send(6, &cessna("E", 99.0 * NM)).unwrap(), [2, 3, 4, 5].map(address));
    assert_eq!(tower.send(6, &cessna("E", 101.0 * NM)).unwrap(), [address(3)]);
    assert_eq!(tower.send(6, &Position { position: Vec3::ZERO, ..cessna("E", 0.0) }), Ok(vec![]));
}

#[test]
fn the_status_page_has_one_line_for_each_pilot_whatever_its_names() {
    let mut tower = Tower::new(RelayConfig::default());
    tower.send(1, &cessna("LEAD", 0.0)).unwrap();
    tower.send(2, &cessna("obs1", 0.0)).unwrap();
    tower.send(3, &Position { model_path: "a b\n# 9".parse().unwrap(), ..cessna("#\n", 0.0) }).unwrap();
    let page = tower.status();
    let [_, _, "# 2 pilot(s) online", odd, lead] = page.lines().collect::<Vec<_>>()[..] else {
        panic!("{page}")
    };
    assert!(odd.starts_with("%23%0A@LOCAL: ") && odd.ends_with(" a%20b%0A%23%209"), "{odd}");
    let words: Vec<_> = lead.split(' ').collect();
    assert_eq!((words.len(), words[0], words[10]), (11, "LEAD@LOCAL:", "Aircraft/c172p/Models/c172p.xml"));
    let (listed, truth) = (super::numbers::<3>(&words[4..]), recorded()[3].1);
    assert!((listed[0] - truth[0]).abs() < 1e-5 && (listed[1] - truth[1]).abs() < 1e-5, "{lead}");
    assert!((listed[2] - truth[2]).abs() < 0.01, "{lead}");
}

#[test]
fn pings_come_back_as_pongs_up_to_a_rate() {
    let (mut tower, ping) = (Tower::new(RelayConfig::default()), with_id(&recorded()[0].0, 9));
    assert_eq!(tower.send_bytes(1, &ping), Ok(vec![Datagram { to: address(1), bytes: with_id(&ping, 10) }]));
    assert_eq!((0..1000).filter(|_| tower.send_bytes(1, &ping).is_ok()).count(), 200);
    assert_eq!(tower.send_bytes(1, &with_id(&ping, 10)), Ok(vec![]));
}

#[test]
fn old_chat_is_passed_on_only_from_a_pilots_own_address() {
    let (mut tower, chat) = (Tower::new(RelayConfig::default()), with_id(&cessna("LEAD", 0.0).encode(), 1));
    tower.send(2, &cessna("WING", 0.0)).unwrap();
    assert_eq!(tower.send_bytes(1, &chat), Ok(vec![]));
    tower.send(1, &cessna("LEAD", 0.0)).unwrap();
    assert_eq!(tower.send_bytes(1, &chat), Ok(vec![Datagram { to: address(2), bytes: chat.clone() }]));
    assert!(tower.send_bytes(3, &chat).is_err());
}

#[test]
fn pilots_and_their_rates_are_limited() {
    let mut tower =
        Tower::new(RelayConfig { max_pilots: 3, max_pilots_per_address: 2, ..RelayConfig::default() });
    let joins = [(1, "A"), (1, "B"), (1, "C"), (2, "D"), (3, "E")]
        .map(|(host, name)| tower.send(host, &cessna(name, 0.0)).err());
    assert_eq!(
        joins,
        [None, None, Some(Error::Limit("pilots from one address")), None, Some(Error::Limit("pilots"))]
    );
    let flooder = cessna("D", 0.0);
    assert_eq!((0..1000).filter(|_| tower.send(2, &flooder).is_ok()).count(), 120);
    assert!(
        Relay::new(RelayConfig { round_trip: Duration::from_secs(2), ..RelayConfig::default() }).is_err()
    );
}

/// Has near and far pilots send ten times a second for five seconds, and counts what host 1 is sent of each.
fn crowd(tower: &mut Tower, far: u8, mut each_round: impl FnMut(&mut Tower)) -> Vec<usize> {
    let away_m = |index| if index == far { 0.0 } else { 50.0 * NM + 2.0 * NM * f64::from(index % 20) };
    let pilots: Vec<_> = (0..=far)
        .map(|index| Position { range_nm: 1, ..cessna(&index.to_string(), away_m(index)) })
        .collect();
    let mut counts = vec![0; pilots.len()];
    for _ in 0..50 {
        tower.now_s += 0.1;
        each_round(tower);
        for ((host, pilot), count) in (2..).zip(&pilots).zip(&mut counts) {
            *count += usize::from(tower.send(host, pilot).unwrap().contains(&address(1)));
        }
    }
    counts
}

/// Host 1 sends the shortest position `at_once` times in each of the `rounds` of 0.1 s that `is_due` picks, among 20
/// aircraft with the longest. Returns the bytes that it is sent for each that it sent.
fn amplification(rounds: u32, at_once: usize, is_due: impl Fn(u32) -> bool) -> f64 {
    let mut tower = Tower::new(RelayConfig::default());
    let longest = recorded().into_iter().map(|(datagram, _)| datagram).max_by_key(Vec::len).unwrap();
    let traffic = Position { range_nm: 1, ..decode(&longest) };
    let mut forged = Position::new("FORGED".parse().unwrap(), "a".parse().unwrap());
    forged.position = traffic.position;
    let (mut sent, mut received) = (0, 0);
    for round in 0..rounds {
        tower.now_s += 0.1;
        for _ in 0..at_once * usize::from(is_due(round)) {
            sent += forged.encode().len();
            tower.send(1, &forged).unwrap();
        }
        for host in 2..22 {
            let callsign = format!("{host}").parse().unwrap();
            let datagram = Position { callsign, time_s: tower.now_s, ..traffic.clone() }.encode();
            let out = tower.send_bytes(host, &datagram).unwrap();
            received +=
                out.iter().filter(|one| one.to == address(1)).map(|one| one.bytes.len()).sum::<usize>();
        }
    }
    received as f64 / sent as f64
}

#[test]
fn an_address_that_has_not_persisted_is_sent_at_most_three_times_what_it_sent() {
    for (pattern, factor) in [
        ("once", amplification(100, 1, |round| round == 0)),
        ("a burst", amplification(100, 100, |round| round == 0)),
        ("four seconds of it", amplification(100, 1, |round| round < 40)),
        ("every three seconds", amplification(900, 1, |round| round % 30 == 0)),
        ("on and off", amplification(600, 1, |round| round % 60 < 20)),
    ] {
        assert!(factor <= 3.0, "{pattern}: {factor}");
    }
    assert!(amplification(100, 1, |_| true) > 20.0, "a steady pilot sees the traffic");
}

#[test]
fn a_steady_pilot_sees_everyone_after_five_seconds_and_straight_after_a_stall() {
    let (mut tower, lead) = (Tower::new(RelayConfig::default()), cessna("LEAD", 0.0));
    let sees_everyone = |tower: &mut Tower| crowd(tower, 20, |tower| drop(tower.send(1, &lead))) == [50; 21];
    assert!(!sees_everyone(&mut tower));
    tower.fly(1, &lead, 1);
    assert!(sees_everyone(&mut tower));
    tower.fly(1, &lead, 5);
    tower.now_s += 9.0;
    assert!(sees_everyone(&mut tower));
}

#[test]
fn in_a_crowd_the_far_are_thinned_and_the_near_are_not() {
    let (mut tower, lead) =
        (Tower::new(RelayConfig { passthrough: true, ..RelayConfig::default() }), cessna("LEAD", 0.0));
    tower.fly(1, &lead, 6);
    let mut counts = crowd(&mut tower, 130, |tower| drop(tower.send(1, &lead)));
    assert!(counts.iter().sum::<usize>() <= 5000 + 1000, "what it earned and what it had saved");
    assert!(counts.pop().unwrap() >= 48 && counts.iter().all(|count| *count >= 4), "{counts:?}");
}

fn extreme(limit: f64) -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), Just(limit), Just(-limit), -1.0..1.0, -limit..limit]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn whatever_is_accepted_goes_out_as_valid_datagrams(
        steps in prop::collection::vec((1..4_u8, 0.0..0.5, extreme(1e11), extreme(1e6), extreme(8e5), extreme(8e5)), 1..60),
    ) {
        let (mut tower, base) = (Tower::new(RelayConfig::default()), cessna("A", 0.0));
        for (host, wait_s, time_s, away_m, speed, spin) in steps {
            tower.now_s += wait_s;
            let position = Position {
                callsign: host.to_string().parse().unwrap(),
                range_nm: 2000,
                time_s: if time_s.abs() < 1.0 { tower.now_s } else { time_s },
                position: base.position + Vec3::X * away_m,
                velocity: [speed as f32, 0.0, 0.0],
                spin: [0.0, spin as f32, 0.0],
                ..base.clone()
            };
            for Datagram { bytes, .. } in tower.send_bytes(host, &position.encode()).unwrap() {
                prop_assert_eq!(Message::decode(&bytes).err(), None);
            }
        }
    }
}
