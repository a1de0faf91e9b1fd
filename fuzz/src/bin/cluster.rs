//! A message from another server.

#![no_main]

use inphase_fuzz::world::Reader;
use inphase_fuzz::{honest_packets, write_seeds};

libfuzzer_sys::fuzz_target!(
    init: write_seeds("cluster", honest_packets(Reader::ClusterServer, true)),
    |input: &[u8]| inphase::fuzzing::read_cluster_message(input)
);
