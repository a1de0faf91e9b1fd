//! Which web pages may connect. Without this, any site that a player visits could reach a server on their own network.

use url::{Host, Origin, Url};

use crate::Error;

/// The origins whose pages may connect to a server. By default, those on the player's own machine.
///
/// Browsers vouch for a page's origin. Any other program can claim what it likes, so this does not replace tokens.
///
/// ```
/// let origins = inphase_quic::Origins::new(["https://game.example", "loopback"])?;
/// assert!(origins.allows("http://localhost:5173") && !origins.allows("https://other.example"));
/// # Ok::<(), inphase_quic::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origins(Vec<Rule>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Rule {
    Any,
    Loopback,
    Exactly(Origin),
}

impl Origins {
    /// Each is an origin such as `https://game.example`, or `loopback` for any port of `localhost` and its addresses,
    /// or `*` for every page.
    pub fn new(origins: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        origins.into_iter().map(|text| Rule::parse(text.as_ref())).collect::<Result<_, _>>().map(Self)
    }

    /// No page. The server does not speak WebTransport at all.
    pub fn none() -> Self {
        Self(Vec::new())
    }

    /// Whether this is [`none`](Self::none).
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a page that sends this `Origin` header may connect.
    pub fn allows(&self, origin: &str) -> bool {
        let origin = web_origin(origin);
        self.0.iter().any(|rule| match (rule, &origin) {
            (Rule::Any, _) => true,
            (Rule::Loopback, Some(Origin::Tuple(_, host, _))) => is_loopback(host),
            (Rule::Exactly(allowed), Some(origin)) => allowed == origin,
            _ => false,
        })
    }
}

impl Default for Origins {
    fn default() -> Self {
        Self(vec![Rule::Loopback])
    }
}

impl Rule {
    fn parse(text: &str) -> Result<Self, Error> {
        let bad = |problem: &str| Error::Setup(format!("bad origin {text:?}: {problem}"));
        match text.trim() {
            "*" => Ok(Self::Any),
            "loopback" => Ok(Self::Loopback),
            pattern if pattern.contains('*') => Err(bad("`*` stands only alone, so name each host")),
            origin => web_origin(origin).map(Self::Exactly).ok_or_else(|| {
                bad("expected a scheme and a host with no path, such as https://game.example, or `loopback`, or `*`")
            }),
        }
    }
}

/// `None` unless `text` is an HTTP or HTTPS origin and nothing more.
fn web_origin(text: &str) -> Option<Origin> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let origin = url.origin();
    (url.as_str() == origin.ascii_serialization() + "/").then_some(origin)
}

/// Browsers resolve `localhost` and the names under it to loopback themselves (RFC 6761, section 6.3).
fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn by_default_only_pages_from_this_machine_are_allowed() {
        for origin in
            ["http://localhost:5173", "https://app.localhost", "http://127.0.0.2:1", "http://[::1]:8"]
        {
            assert!(Origins::default().allows(origin), "{origin}");
        }
        for origin in [
            "https://localhost.game.example",
            "https://notlocalhost",
            "http://127.0.0.1.game.example",
            "http://localhost@game.example",
            "http://192.0.2.1",
            "file://",
            "null",
            "",
        ] {
            assert!(!Origins::default().allows(origin), "{origin}");
            assert!(Origins::new(["*"]).unwrap().allows(origin));
        }
    }

    #[test]
    fn an_origin_matches_however_it_was_typed_and_no_other_does() {
        let origins = Origins::new([" HTTPS://Game.Example:443/"]).unwrap();
        assert!(origins.allows("https://game.example"));
        for other in
            ["http://game.example", "https://game.example:444", "https://a.game.example", "http://localhost"]
        {
            assert!(!origins.allows(other), "{other}");
        }
    }

    #[test]
    fn a_rule_that_could_never_match_is_refused() {
        for text in
            ["game.example", "localhost:5173", "https://game.example/play", "https://*.game.example", ""]
        {
            assert!(Origins::new([text]).unwrap_err().to_string().starts_with("bad origin"), "{text}");
        }
    }
}
