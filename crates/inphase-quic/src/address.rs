//! Everything that a client must know to reach one server: where it is, how to recognise it, and a token.

use std::collections::HashSet;
use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rustls::RootCertStore;
use rustls::pki_types::ServerName;

use crate::client::DEFAULT_CONNECT_TIMEOUT;
use crate::identity::read_certificates;
use crate::{Error, Fingerprint};

/// Each address of a name that is tried takes a socket and a thread. The last of these starts after 4 s.
const MAX_ADDRESSES: usize = 16;

/// A server to connect to. There is no way to make one that skips verification.
///
/// It parses from, and prints as, `FINGERPRINT@HOST:PORT`, which is what `inphase serve` shows on starting.
#[derive(Clone)]
pub struct ServerAddress {
    host_and_port: String,
    pub(crate) trust: Trust,
    pub(crate) token: String,
    pub(crate) connect_timeout: Duration,
}

#[derive(Clone)]
pub(crate) enum Trust {
    Pinned(Fingerprint),
    Authorities { roots: Arc<RootCertStore>, server_name: String },
}

impl ServerAddress {
    /// The server at `host_and_port`, which must show the certificate with this fingerprint.
    pub fn pinned(host_and_port: impl ToString, fingerprint: Fingerprint) -> Self {
        Self::new(host_and_port.to_string(), Trust::Pinned(fingerprint))
    }

    /// The server at `host_and_port`, which must show a certificate for `server_name` issued by one of the
    /// authorities in the PEM file `ca_file`.
    pub fn certified(
        host_and_port: impl ToString,
        server_name: &str,
        ca_file: impl AsRef<Path>,
    ) -> Result<Self, Error> {
        let ca_file = ca_file.as_ref();
        ServerName::try_from(server_name).map_err(|problem| Error::address(server_name, problem))?;
        let mut roots = RootCertStore::empty();
        for certificate in read_certificates(ca_file)? {
            roots.add(certificate).map_err(|problem| Error::file(ca_file, problem))?;
        }
        let trust = Trust::Authorities { roots: Arc::new(roots), server_name: server_name.to_owned() };
        Ok(Self::new(host_and_port.to_string(), trust))
    }

    /// Presents this admission token, once the server has proved who it is.
    #[must_use]
    pub fn with_token(self, token: &str) -> Self {
        Self { token: token.trim().to_owned(), ..self }
    }

    /// How long to wait for the handshake, and then again for the answer to the request to join. The default is 10 s,
    /// which is as long as a server's game may take to decide.
    #[must_use]
    pub fn with_connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// The same server, reached at another address, such as a relay's or the outside of an address translator.
    #[must_use]
    pub fn via(self, host_and_port: impl ToString) -> Self {
        Self { host_and_port: host_and_port.to_string(), ..self }
    }

    fn new(host_and_port: String, trust: Trust) -> Self {
        Self { host_and_port, trust, token: String::new(), connect_timeout: DEFAULT_CONNECT_TIMEOUT }
    }

    /// The addresses to try, in order. There is at least one.
    pub(crate) fn resolve(&self) -> Result<Vec<SocketAddr>, Error> {
        resolve(&self.host_and_port).map(alternate_families)
    }
}

/// Every address of a name, in the system's order of preference. There is at least one.
pub(crate) fn resolve(host_and_port: &str) -> Result<Vec<SocketAddr>, Error> {
    let found = host_and_port.to_socket_addrs().map_err(|problem| Error::address(host_and_port, problem))?;
    let mut seen = HashSet::new();
    let addresses: Vec<_> = found.filter(|address| seen.insert(*address)).collect();
    if addresses.is_empty() {
        return Err(Error::address(host_and_port, "no such host"));
    }
    Ok(addresses)
}

/// A family that is broken here then delays the other by only one attempt (RFC 8305, section 4).
fn alternate_families(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let (preferred, other): (Vec<_>, Vec<_>) =
        addresses.iter().partition(|address| address.is_ipv6() == addresses[0].is_ipv6());
    let pairs = (0..addresses.len()).flat_map(|rank| [preferred.get(rank), other.get(rank)]);
    pairs.flatten().copied().take(MAX_ADDRESSES).collect()
}

impl FromStr for ServerAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed =
            || Error::address(text, "expected FINGERPRINT@HOST:PORT, as `inphase serve` prints it");
        let (fingerprint, host_and_port) = text.trim().split_once('@').ok_or_else(malformed)?;
        match host_and_port.rsplit_once(':') {
            Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => {
                Ok(Self::pinned(host_and_port, fingerprint.parse()?))
            }
            _ => Err(malformed()),
        }
    }
}

/// Never shows the token.
impl fmt::Display for ServerAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.trust {
            Trust::Pinned(fingerprint) => write!(formatter, "{fingerprint}@{}", self.host_and_port),
            Trust::Authorities { server_name, .. } => {
                write!(formatter, "{server_name} at {}", self.host_and_port)
            }
        }
    }
}

impl fmt::Debug for ServerAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_address_without_a_fingerprint_or_a_port_says_what_is_expected() {
        for text in ["127.0.0.1:4433".to_owned(), format!("{}@127.0.0.1", Fingerprint::of(b""))] {
            let error = text.parse::<ServerAddress>().unwrap_err();
            assert!(error.to_string().contains("FINGERPRINT@HOST:PORT"), "{error}");
        }
    }

    #[test]
    fn the_systems_first_choice_leads_and_the_families_then_alternate() {
        let parse =
            |list: &str| list.split(' ').map(|text| text.parse().unwrap()).collect::<Vec<SocketAddr>>();
        assert_eq!(
            alternate_families(parse("[::1]:1 [::1]:2 [::1]:3 127.0.0.1:4")),
            parse("[::1]:1 127.0.0.1:4 [::1]:2 [::1]:3")
        );
    }

    proptest! {
        #[test]
        fn an_address_prints_as_it_was_parsed_without_its_token(
            text in "[0-9a-f]{64}@([a-z.]{1,20}|\\[::1\\]):[1-9][0-9]{0,3}",
        ) {
            prop_assert_eq!(format!("{:?}", text.parse::<ServerAddress>().unwrap().with_token("secret")), text);
        }

        #[test]
        fn other_text_is_refused(text in "\\PC{0,30}@?\\PC{0,30}") {
            prop_assert!(text.parse::<ServerAddress>().is_err());
        }
    }
}
