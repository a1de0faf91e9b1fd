//! Everything that a page must know to reach one server: where it is, how to recognise it, and a token.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::script;
use crate::Error;
use crate::client::DEFAULT_CONNECT_TIMEOUT;

/// A server to connect to. There is no way to make one that skips verification.
///
/// It parses from `https://HOST:PORT`, and from the `FINGERPRINT@HOST:PORT` of a native client. Browsers are shown
/// another certificate than that, so the fingerprint is passed over. A server on this machine is asked for its digests.
/// Any other must have a certificate from an authority, unless you give [them](Self::with_digests) or
/// [their URL](Self::with_digests_url).
#[derive(Clone)]
pub struct ServerAddress {
    pub(super) origin: String,
    pub(super) digests: Vec<String>,
    pub(super) digests_url: Option<String>,
    pub(super) token: String,
    pub(crate) connect_timeout: Duration,
}

impl ServerAddress {
    /// Trusts the certificates with these SHA-256 digests, each of 64 hexadecimal digits. They last only days.
    pub fn with_digests(self, digests: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, Error> {
        let digests: Vec<String> = digests.into_iter().map(Into::into).collect();
        let is_valid =
            |digest: &&String| digest.len() == 64 && digest.bytes().all(|each| each.is_ascii_hexdigit());
        match digests.iter().find(|digest| !is_valid(digest)) {
            Some(digest) => Err(Error::address(digest, "a digest is 64 hexadecimal digits")),
            None => Ok(Self { digests, ..self }),
        }
    }

    /// Fetches the digests for each connection, from an HTTPS URL that passes on the server's `/.well-known/inphase`.
    /// It may be relative to the page.
    #[must_use]
    pub fn with_digests_url(self, url: &str) -> Self {
        Self { digests_url: Some(url.to_owned()), ..self }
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
}

impl FromStr for ServerAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let origin = script::server_origin(text.trim());
        Ok(Self {
            origin: origin.ok_or_else(|| Error::address(text, "expected https://HOST:PORT"))?,
            digests: Vec::new(),
            digests_url: None,
            token: String::new(),
            connect_timeout: DEFAULT_CONNECT_TIMEOUT,
        })
    }
}

/// Never shows the token.
impl fmt::Display for ServerAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.origin)
    }
}

impl fmt::Debug for ServerAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
