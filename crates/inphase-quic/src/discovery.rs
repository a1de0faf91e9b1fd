//! What a web page must learn before it can connect to a server that has no certificate from an authority.

use std::sync::Arc;

use crate::protocol::BrowserCertificates;
use crate::{Error, Fingerprint, Origins};

/// Tells the digests of the short-lived certificates that a server shows to browsers. Clones stay current, on any
/// thread.
///
/// With the `http` feature, `QuicServer::serve_discovery` answers pages on the server's machine. For others, serve
/// [`document`](Self::document) from the game's own site, or send [`digests`](Self::digests) along with each token.
#[derive(Clone, Debug)]
pub struct Discovery {
    pub(crate) certificates: Arc<BrowserCertificates>,
    pub(crate) origins: Origins,
}

impl Discovery {
    /// Where pages look for the document.
    pub const PATH: &str = "/.well-known/inphase";

    /// The SHA-256 digests of the certificate in use and of the next. They hold for at least four days, or until the
    /// server stops. There are none if the server's certificate is from an authority.
    pub fn digests(&self) -> Result<Vec<Fingerprint>, Error> {
        self.certificates.digests()
    }

    /// The digests as JSON, for a request with this `Origin` header.
    pub fn document(&self, origin: Option<&str>) -> Result<String, Error> {
        let digests: Vec<_> = self.digests()?.iter().map(Fingerprint::to_string).collect();
        let origin_allowed = origin.is_none_or(|origin| self.origins.allows(origin));
        Ok(serde_json::json!({ "digests": digests, "origin_allowed": origin_allowed }).to_string())
    }
}
