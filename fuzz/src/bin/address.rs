//! A server's address, with its fingerprint.

#![no_main]

use inphase_quic::ServerAddress;

const SEEDS: [&str; 2] =
    ["0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef@[::1]:4433", "localhost:4433"];

libfuzzer_sys::fuzz_target!(init: inphase_fuzz::write_seeds("address", SEEDS), |input: &[u8]| address(input));

fn address(bytes: &[u8]) {
    if let Ok(address) = String::from_utf8_lossy(bytes).parse::<ServerAddress>() {
        assert!(address.to_string().parse::<ServerAddress>().is_ok(), "{address}");
    }
}
