//! One FlightGear packet, with its properties.

#![no_main]

use inphase_flightgear::{Encoding, Message};
use inphase_fuzz::formation::formation;
use inphase_fuzz::{script, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds("flightgear", seeds()), |input: &[u8]| {
    if let Ok(Message::Position(position)) = Message::decode(input) {
        std::hint::black_box((position.properties.iter().count(), position.properties.chat()));
        assert!(position.position.is_finite() && Message::decode(&position.encode()).is_ok());
    }
});

fn seeds() -> [Vec<u8>; 2] {
    [Encoding::V1, Encoding::V2]
        .map(|encoding| script::read(&formation(encoding)).next().unwrap().bytes.to_vec())
}
