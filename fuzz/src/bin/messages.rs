//! A session's reliable messages. Each input is read by both sides.

#![no_main]

use inphase::fuzzing::Side;
use inphase_fuzz::world::Reader;
use inphase_fuzz::{DECODERS, honest_packets, write_seeds};

libfuzzer_sys::fuzz_target!(
    init: write_seeds("messages", [Reader::Server, Reader::Client].map(|reader| honest_packets(reader, true)).concat()),
    |input: &[u8]| {
        DECODERS.read_message(Side::Server, input);
        DECODERS.read_message(Side::Client, input);
    }
);
