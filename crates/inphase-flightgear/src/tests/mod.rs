//! The codec against recordings, and whole flights in virtual time against a model of FlightGear.

mod bridge;
mod codec;
mod flightgear;
mod networks;
mod receiver;
mod relay_flight;
mod relay_rules;
mod sky;

use crate::{Message, Position};

const FOOT_M: f64 = 0.3048;

fn decode(datagram: &[u8]) -> Position {
    match Message::decode(datagram) {
        Ok(Message::Position(position)) => *position,
        other => panic!("expected a position, not {other:?}"),
    }
}

/// The lines of a fixture that are not comments, as words.
fn rows(fixture: &str) -> impl Iterator<Item = Vec<&str>> {
    fixture.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(' ').collect())
}

fn numbers<const N: usize>(words: &[&str]) -> [f64; N] {
    std::array::from_fn(|index| words[index].parse().unwrap())
}

/// Datagrams from a real FlightGear, each with its sender's own state: a ufo, then a Cessna in both encodings.
fn recorded() -> Vec<(Vec<u8>, [f64; 9])> {
    let fixture = include_str!("../../fixtures/sent.txt");
    rows(fixture).map(|words| (hex::decode(words[9]).unwrap(), numbers(&words))).collect()
}
