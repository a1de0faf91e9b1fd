//! FlightGear's packets, through a relay.

#![no_main]

use std::net::{Ipv4Addr, SocketAddr};

use inphase::LocalTime;
use inphase_flightgear::{Encoding, Message, Relay, RelayConfig};
use inphase_fuzz::formation::formation;
use inphase_fuzz::{script, write_seeds};

libfuzzer_sys::fuzz_target!(init: write_seeds("relay", [Encoding::V1, Encoding::V2].map(formation)), |input: &[u8]| {
    relay(input)
});

/// Two simulators take turns to send, and each must be able to read whatever it is sent.
fn relay(input: &[u8]) {
    let mut relay = Relay::new(RelayConfig::default()).unwrap();
    for packet in script::read(input) {
        // Only a name for the sender: no socket is opened.
        let from = SocketAddr::from((Ipv4Addr::LOCALHOST, 5001 + u16::from(packet.is_message)));
        let now = LocalTime::from_secs_f64(f64::from(packet.frame) / 10.0);
        for datagram in relay.handle_datagram(from, packet.bytes, now).unwrap_or_default() {
            if let Message::Position(position) = Message::decode(&datagram.bytes).unwrap() {
                std::hint::black_box((position.properties.iter().count(), position.properties.chat()));
            }
        }
        relay.status(now);
    }
}
