//! Everything that a client or a server reads from a peer. The first byte chooses the reader.

#![no_main]

use inphase_fuzz::world::{RECORDED_FRAMES, Reader, World};

libfuzzer_sys::fuzz_target!(
    init: inphase_fuzz::write_seeds("sessions", Reader::ALL.map(seed)),
    |input: &[u8]| {
        if let Some((&choice, script)) = input.split_first() {
            World::new(Reader::ALL[usize::from(choice) % Reader::ALL.len()]).feed(script);
        }
    }
);

fn seed(reader: Reader) -> Vec<u8> {
    [vec![reader as u8], World::new(reader).record(RECORDED_FRAMES)].concat()
}
