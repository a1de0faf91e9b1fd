//! Everything that a client or a server reads from a peer. The first byte chooses the reader.

#![no_main]

use inphase_fuzz::world::{Reader, World};

libfuzzer_sys::fuzz_target!(
    init: inphase_fuzz::write_seeds("sessions", (0..).zip(Reader::ALL.map(|reader| World::new(reader).record()))),
    |input: &[u8]| {
        if let Some((&choice, script)) = input.split_first() {
            World::new(Reader::ALL[usize::from(choice) % Reader::ALL.len()]).feed(script);
        }
    }
);
