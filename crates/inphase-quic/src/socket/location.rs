//! A name for a bound socket that no other running server has, and that a restarted one has again.
//!
//! The key for stateless resets is derived from it. Two servers with one key would sign resets for each other's
//! connections, for anyone who has seen a packet (RFC 9000, section 21.11). The address alone will not do: many hosts
//! bind `0.0.0.0`, and many containers have the same private address.

use std::net::SocketAddr;
use std::{fs, io};

use ring::rand::SystemRandom;

use crate::Error;

pub(crate) fn unique_location(address: SocketAddr) -> Result<String, Error> {
    let network = match network_stack() {
        Ok(network) => network,
        // Nothing names this host reliably. Clients of a restarted server then find out by the idle time-out.
        Err(_) => hex::encode(
            ring::rand::generate::<[u8; 16]>(&SystemRandom::new()).map_err(Error::setup)?.expose(),
        ),
    };
    Ok(format!("{network} {address}"))
}

/// Linux's random id for this boot, and the network namespace. Within those, an address is bound only once.
fn network_stack() -> io::Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let namespace = fs::read_link("/proc/thread-self/ns/net")?;
    Ok(format!("{} {}", boot.trim(), namespace.display()))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_the_same_after_a_restart_and_holds_more_than_the_address() {
        let at = |port| unique_location(([0, 0, 0, 0], port).into()).unwrap();
        assert!(at(1) == at(1) && at(1) != at(2));
        assert!(at(1).contains(fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap().trim()));
    }
}
