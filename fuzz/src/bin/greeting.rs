//! A client's first message, with its schema.

#![no_main]

use inphase_fuzz::world::Reader;
use inphase_fuzz::{honest_packets, write_seeds};

libfuzzer_sys::fuzz_target!(
    init: write_seeds("greeting", honest_packets(Reader::Server, true).into_iter().take(1)),
    |input: &[u8]| inphase::fuzzing::read_greeting(input)
);
