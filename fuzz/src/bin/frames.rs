//! The frames of a QUIC connection's stream.

#![no_main]

const SEED: &str = "\0\0\0\0\x05token\x01\0\0\0\x02hi\x02\0\0\0\x04bye\n";

libfuzzer_sys::fuzz_target!(init: inphase_fuzz::write_seeds("frames", [SEED]), |input: &[u8]| {
    inphase_quic::fuzzing::read_frames(input)
});
