//! Admission tokens: JSON Web Tokens signed with HMAC-SHA256, so that any backend can issue them.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use ring::rand::SystemRandom;
use serde::{Deserialize, Serialize};

use crate::{Error, secret_file};

/// RFC 7518, section 3.2: an HS256 key is at least as long as the digest.
const MIN_KEY_BYTES: usize = 32;
/// How far the issuer's clock may be from the server's.
const CLOCK_LEEWAY_S: u64 = 5;
/// Longer than any account name or id; it is kept for each client and written to logs.
const MAX_SUBJECT_BYTES: usize = 256;

/// The secret that a server shares with whoever issues its tokens.
#[derive(Clone)]
pub struct TokenKey {
    secret: Vec<u8>,
    audience: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    /// Times are JSON numbers, which may have a fraction. Reading them here refuses any other type.
    exp: f64,
    nbf: Option<f64>,
}

#[derive(Serialize)]
struct IssuedClaims<'a> {
    sub: &'a str,
    exp: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    aud: Option<&'a str>,
}

impl TokenKey {
    /// A key of at least 32 bytes.
    pub fn new(secret: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let secret = secret.into();
        if secret.len() < MIN_KEY_BYTES {
            let length = secret.len();
            return Err(Error::Setup(format!(
                "a token key needs {MIN_KEY_BYTES} bytes or more, not {length}"
            )));
        }
        Ok(Self { secret, audience: None })
    }

    /// The key in a file of one line. The text itself is the secret, without a byte-order mark or surrounding space.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = secret_file::read_text(path)?;
        // A public key taken as the secret would let anyone sign, and bytes that are not text have lost their value.
        if text.trim().contains(['\n', '\r', char::REPLACEMENT_CHARACTER]) {
            return Err(Error::file(
                path,
                "a token key is one line of secret text, not a PEM or binary file; make one with `inphase token --new-key`",
            ));
        }
        Self::new(text.trim()).map_err(|problem| Error::file(path, problem))
    }

    /// Writes a random key to a new file that only its owner can read. An existing file is never replaced.
    pub fn create_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let random =
            ring::rand::generate::<[u8; MIN_KEY_BYTES]>(&SystemRandom::new()).map_err(Error::setup)?;
        let text = hex::encode(random.expose());
        secret_file::create(path.as_ref(), &format!("{text}\n"))?;
        Self::new(text)
    }

    /// Issues and accepts only tokens whose `aud` claim names `audience`, so servers can share a secret.
    #[must_use]
    pub fn with_audience(self, audience: &str) -> Self {
        Self { audience: Some(audience.to_owned()), ..self }
    }

    /// A token that lets the player named `subject` connect during the next `valid_for`.
    pub fn issue(&self, subject: &str, valid_for: Duration) -> Result<String, Error> {
        check_subject(subject).map_err(Error::setup)?;
        let exp = jsonwebtoken::get_current_timestamp().saturating_add(valid_for.as_secs());
        let claims = IssuedClaims { sub: subject, exp, aud: self.audience.as_deref() };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &EncodingKey::from_secret(&self.secret))
            .map_err(Error::setup)
    }

    /// Returns the token's subject, or the reason to give its bearer.
    pub(crate) fn verify(&self, token: &str) -> Result<String, &'static str> {
        if token.is_empty() {
            return Err("this server needs an admission token");
        }
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = CLOCK_LEEWAY_S;
        validation.validate_nbf = true;
        if let Some(audience) = &self.audience {
            validation.set_audience(&[audience]);
            validation.set_required_spec_claims(&["exp", "aud"]);
        }
        let decoded =
            jsonwebtoken::decode::<Claims>(token, &DecodingKey::from_secret(&self.secret), &validation);
        let subject = decoded.map_err(|problem| refusal(problem.kind()))?.claims.sub;
        check_subject(&subject).map(|()| subject)
    }
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("TokenKey").field("audience", &self.audience).finish_non_exhaustive()
    }
}

fn check_subject(subject: &str) -> Result<(), &'static str> {
    let fits = (1..=MAX_SUBJECT_BYTES).contains(&subject.len());
    fits.then_some(()).ok_or("a token's subject must be 1 to 256 bytes long")
}

fn refusal(problem: &ErrorKind) -> &'static str {
    match problem {
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidSignature => "the token was signed with another key",
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::MissingRequiredClaim(claim) if claim == "aud" => "the token names no audience",
        _ => "the token is not an HS256 JWT with `sub` and `exp` claims",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    const SECRET: [u8; 32] = [7; 32];
    const HOUR: Duration = Duration::from_secs(3600);

    fn key() -> TokenKey {
        TokenKey::new(SECRET).unwrap()
    }

    fn verify_claims(algorithm: Algorithm, claims: Value) -> Result<String, &'static str> {
        let token =
            jsonwebtoken::encode(&Header::new(algorithm), &claims, &EncodingKey::from_secret(&SECRET));
        key().verify(&token.unwrap())
    }

    #[test]
    fn a_backends_token_is_judged_by_its_claims() {
        let now = jsonwebtoken::get_current_timestamp();
        let verify = |claims| verify_claims(Algorithm::HS256, claims);
        assert_eq!(verify(json!({"sub": "p1", "exp": now as f64 + 60.5, "team": 2})).as_deref(), Ok("p1"));
        assert_eq!(verify(json!({"sub": "p1", "exp": now - 60})), Err("the token has expired"));
        let early = json!({"sub": "p1", "exp": now + 90, "nbf": now + 60});
        assert_eq!(verify(early), Err("the token is not valid yet"));
        assert!(verify(json!({"sub": "p1", "exp": now + 60, "nbf": "tomorrow"})).is_err());
        assert!(verify(json!({"sub": "p1", "exp": "never"})).is_err());
        assert!(verify(json!({"sub": "p1"})).is_err());
        assert!(verify(json!({"sub": "", "exp": now + 60})).is_err());
        assert!(verify_claims(Algorithm::HS512, json!({"sub": "p1", "exp": now + 60})).is_err());
    }

    #[test]
    fn a_token_is_good_only_for_its_key_and_audience() {
        let europe = key().with_audience("europe");
        let token = europe.issue("p1", HOUR).unwrap();
        assert_eq!(europe.verify(&token).as_deref(), Ok("p1"));
        assert_eq!(key().with_audience("asia").verify(&token), Err("the token is for another audience"));
        assert_eq!(europe.verify(&key().issue("p1", HOUR).unwrap()), Err("the token names no audience"));
        assert_eq!(
            TokenKey::new([8; 32]).unwrap().verify(&token),
            Err("the token was signed with another key")
        );
    }

    #[test]
    fn a_key_file_is_never_replaced_and_survives_an_editor() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("token.key");
        let token = TokenKey::create_file(&path).unwrap().issue("p1", HOUR).unwrap();
        assert!(TokenKey::create_file(&path).is_err());
        let text = std::fs::read_to_string(&path).unwrap();
        std::fs::write(&path, format!("\u{feff}{}\r\n\r\n", text.trim())).unwrap();
        assert_eq!(TokenKey::from_file(&path).unwrap().verify(&token).as_deref(), Ok("p1"));
    }

    #[test]
    fn a_pem_file_a_titled_key_or_a_binary_file_is_no_key() {
        let (file, line) = (tempfile::NamedTempFile::new().unwrap(), "k".repeat(64));
        let pem = format!("-----BEGIN PUBLIC KEY-----\n{line}\n-----END PUBLIC KEY-----\n");
        for bytes in [pem.into_bytes(), format!("Our key\r{line}").into_bytes(), vec![0x80; 64]] {
            std::fs::write(&file, bytes).unwrap();
            let error = TokenKey::from_file(&file).unwrap_err();
            assert!(error.to_string().contains("one line of secret text"), "{error}");
        }
    }

    #[test]
    fn a_short_key_is_refused() {
        assert_eq!(
            TokenKey::new("hunter2").unwrap_err().to_string(),
            "a token key needs 32 bytes or more, not 7"
        );
    }

    proptest! {
        #[test]
        fn any_subject_reads_back(subject in "\\PC{1,60}") {
            prop_assert_eq!(key().verify(&key().issue(&subject, HOUR).unwrap()), Ok(subject));
        }

        #[test]
        fn a_changed_or_cut_token_is_refused(place: prop::sample::Index, replacement: char) {
            let token = key().issue("p1", HOUR).unwrap();
            let place = place.index(token.len());
            let changed = format!("{}{replacement}{}", &token[..place], &token[place + 1..]);
            prop_assert_eq!(key().verify(&changed).is_ok(), changed == token);
            prop_assert!(key().verify(&token[..place]).is_err());
        }
    }
}
