//! Where NATS is, how to get in, and what the world and this server are called.

use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::Error;

const MAX_NAME_BYTES: usize = 64;
/// Two missed pings mark a connection as dead, so one that is silently cut is noticed in seconds.
const PING_INTERVAL: Duration = Duration::from_secs(2);
/// Shorter than a new server listens before it decides that it is alone.
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

/// How to join a world.
#[derive(Clone)]
#[non_exhaustive]
pub struct ClusterOptions {
    /// NATS's address, or several with commas between. `tls://` demands TLS. The first may hold `user:password@`
    /// or `token@`.
    pub url: String,
    /// Servers with the same name here share a world. It has up to 64 ASCII letters, digits, `-` and `_`.
    pub world: String,
    /// What viewers see as the home of this server's entities. It has up to 64 bytes.
    pub name: String,
    /// The JetStream domain that keeps the world's bucket. By default it is that of the NATS server that this one
    /// connects to, so across leaf nodes every server must name the same one.
    pub jetstream_domain: Option<String>,
    /// A NATS `.creds` file.
    pub credentials_file: Option<PathBuf>,
    /// PEM certificates to trust in place of the system's. They demand TLS.
    pub ca_file: Option<PathBuf>,
    /// A PEM certificate and its private key, for a NATS that verifies its clients.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
    /// Holds back all that this server publishes, to try out a long way between servers. It is at most 1 s.
    pub added_delay: Duration,
}

impl ClusterOptions {
    /// Options with no credentials.
    pub fn new(url: impl Into<String>, world: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            world: world.into(),
            name: name.into(),
            jetstream_domain: None,
            credentials_file: None,
            ca_file: None,
            client_certificate: None,
            added_delay: Duration::ZERO,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_name("a world", &self.world)?;
        if let Some(domain) = &self.jetstream_domain {
            check_name("a JetStream domain", domain)?;
        }
        if self.added_delay > Duration::from_secs(1) {
            return Err(Error::InvalidOption("the added delay is at most 1 s".into()));
        }
        Ok(())
    }

    /// One of this world's subjects.
    pub(crate) fn subject(&self, ending: impl std::fmt::Display) -> String {
        format!("inphase.{}.{ending}", self.world)
    }

    /// Empty if it has no name.
    pub(crate) fn domain_in_use(&self, client: &Client) -> String {
        self.jetstream_domain.clone().or_else(|| client.server_info().domain).unwrap_or_default()
    }

    pub(crate) async fn connect(
        &self,
        on_event: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Client, Error> {
        let addresses =
            self.url.split(',').map(|url| url.trim().parse()).collect::<Result<Vec<ServerAddr>, _>>();
        let addresses = addresses.map_err(|problem| Error::InvalidOption(problem.to_string()))?;
        let mut options = ConnectOptions::new()
            .name(format!("inphase {} {}", self.world, self.name))
            .no_echo()
            .event_callback(move |event| {
                on_event(event);
                std::future::ready(())
            })
            .ping_interval(PING_INTERVAL)
            .reconnect_delay_callback(|attempts| RECONNECT_DELAY * u32::from(attempts > 1));
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        options = match (addresses[0].username().map(decode), addresses[0].password().map(decode)) {
            (Some(user), Some(password)) => options.user_and_password(user, password),
            (Some(token), None) => options.token(token),
            (None, _) => options,
        };
        if let Some(file) = &self.credentials_file {
            let unreadable = |problem| Error::InvalidOption(format!("{}: {problem}", file.display()));
            options = options.credentials_file(file).await.map_err(unreadable)?;
        }
        if let Some(file) = &self.ca_file {
            options = options.add_root_certificates(file.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = self.client_certificate.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        let addresses = addresses.into_iter().map(without_credentials).collect::<Result<Vec<_>, _>>()?;
        options.connect(addresses).await.map_err(|problem| Error::Connect(problem.to_string()))
    }
}

/// The NATS client logs the addresses that it is given.
fn without_credentials(address: ServerAddr) -> Result<ServerAddr, Error> {
    let mut url = address.into_inner();
    // These fail only for an address with no host, which has no credentials either.
    let _ = (url.set_password(None), url.set_username(""));
    if url.as_str().contains('@') {
        return Err(Error::InvalidOption("in a NATS password, write / as %2F, ? as %3F and # as %23".into()));
    }
    ServerAddr::from_url(url).map_err(|problem| Error::InvalidOption(problem.to_string()))
}

/// The name goes into subjects, where a dot or a wildcard would reach into other worlds.
fn check_name(what: &str, name: &str) -> Result<(), Error> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if !is_plain || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Err(Error::InvalidOption(format!(
            "{what}'s name has 1 to {MAX_NAME_BYTES} ASCII letters, digits, - and _, unlike {name:?}"
        )));
    }
    Ok(())
}

/// The address is left out, because it may hold a password.
impl std::fmt::Debug for ClusterOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("ClusterOptions");
        fields.field("world", &self.world).field("name", &self.name).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_world_s_name_cannot_reach_into_other_subjects() {
        let check = |world: &str| ClusterOptions::new("", world, "").check().is_ok();
        assert!(check("Earth_2-b"));
        assert!(!["", "a.b", "*", ">", "a b", &"a".repeat(65)].into_iter().any(check));
    }
}
