//! A connection's datagrams: headers, controls, moves, cues and states. The first byte chooses the side that reads.

#![no_main]

use inphase::fuzzing::Side;
use inphase_fuzz::world::Reader;
use inphase_fuzz::{DECODERS, honest_packets, script, write_seeds};

/// Enough for a state to be coded against baselines that were themselves coded against others.
const SEED_DATAGRAMS: [usize; 3] = [6, 12, 36];

libfuzzer_sys::fuzz_target!(init: write_seeds("datagrams", seeds()), |input: &[u8]| {
    if let Some((&choice, script)) = input.split_first() {
        let side = if choice % 2 == 0 { Side::Server } else { Side::Client };
        DECODERS.read_datagrams(side, script::read(script).map(|packet| packet.bytes));
    }
});

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (choice, reader) in [(0, Reader::Server), (1, Reader::Client)] {
        let datagrams = honest_packets(reader, false);
        for count in SEED_DATAGRAMS {
            let mut writer = script::Writer::default();
            datagrams.iter().take(count).for_each(|datagram| writer.add(0, false, datagram));
            seeds.push([vec![choice], writer.script].concat());
        }
    }
    seeds
}
