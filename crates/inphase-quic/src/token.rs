//! Admission tokens: JSON Web Tokens signed with HMAC-SHA256, so that any backend can issue them.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use ring::rand::SystemRandom;
use serde::Serialize;
use serde_json::Value;

use crate::{Error, secret_file};

/// RFC 7518, section 3.2: an HS256 key is at least as long as the digest.
const MIN_KEY_BYTES: usize = 32;
/// How far the issuer's clock may be from the server's.
const CLOCK_LEEWAY_S: f64 = 5.0;
/// As seconds this is in the year 5138, and as milliseconds in 1973, so it tells the two apart.
const MAX_TIME_S: u64 = 100_000_000_000;
/// Longer than any account name or id; it is kept for each client and written to logs.
const MAX_SUBJECT_BYTES: usize = 256;

const MALFORMED: &str = "the token is not an HS256 JWT";

/// The secret that a server shares with whoever issues its tokens.
#[derive(Clone)]
pub struct TokenKey {
    secret: Vec<u8>,
    audience: Option<String>,
    issuer: Option<String>,
}

#[derive(Serialize)]
struct IssuedClaims<'a> {
    sub: &'a str,
    exp: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    aud: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    iss: Option<&'a str>,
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
        Ok(Self { secret, audience: None, issuer: None })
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

    /// Issues and accepts only tokens whose `iss` claim is `issuer`. Without this, `iss` is not looked at.
    #[must_use]
    pub fn with_issuer(self, issuer: &str) -> Self {
        Self { issuer: Some(issuer.to_owned()), ..self }
    }

    /// A token that lets the player named `subject` connect during the next `valid_for`.
    pub fn issue(&self, subject: &str, valid_for: Duration) -> Result<String, Error> {
        check_subject(subject).map_err(Error::setup)?;
        let exp = jsonwebtoken::get_current_timestamp().saturating_add(valid_for.as_secs()).min(MAX_TIME_S);
        let claims =
            IssuedClaims { sub: subject, exp, aud: self.audience.as_deref(), iss: self.issuer.as_deref() };
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &EncodingKey::from_secret(&self.secret))
            .map_err(Error::setup)
    }

    /// Returns the token's subject, or the reason to give its bearer.
    pub(crate) fn verify(&self, token: &str) -> Result<String, &'static str> {
        if token.is_empty() {
            return Err("this server needs an admission token");
        }
        if token.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("bearer ")) {
            return Err("the token starts with `Bearer `: give only what follows that");
        }
        let claims = self.read_signed_claims(token)?;
        check_header(token)?;
        check_times(&claims)?;
        self.check_parties(&claims)?;
        match &claims["sub"] {
            Value::String(subject) => check_subject(subject).map(|()| subject.clone()),
            Value::Null => Err("the token has no `sub` claim"),
            _ => Err("the token's `sub` must be a string: write a numeric id in quotes"),
        }
    }

    /// The library checks only the signature, because it passes over a claim of the wrong type.
    fn read_signed_claims(&self, token: &str) -> Result<Value, &'static str> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.required_spec_claims.clear();
        validation.validate_exp = false;
        validation.validate_aud = false;
        match jsonwebtoken::decode(token, &DecodingKey::from_secret(&self.secret), &validation) {
            Ok(decoded) => Ok(decoded.claims),
            Err(problem) => Err(match problem.kind() {
                ErrorKind::InvalidSignature => "the token was signed with another key",
                ErrorKind::InvalidAlgorithm => "the token must be signed with HS256",
                _ => MALFORMED,
            }),
        }
    }

    fn check_parties(&self, claims: &Value) -> Result<(), &'static str> {
        let named = &claims["aud"];
        let is_named = |ours: &str| {
            named == ours || named.as_array().is_some_and(|all| all.iter().any(|one| one == ours))
        };
        match (self.audience.as_deref(), named) {
            (None, Value::Null) => {}
            (Some(_), Value::Null) => return Err("the token names no audience"),
            (Some(ours), _) if is_named(ours) => {}
            _ => return Err("the token is for another audience"),
        }
        match (&self.issuer, &claims["iss"]) {
            (Some(_), Value::Null) => Err("the token names no issuer"),
            (Some(ours), theirs) if theirs != ours => Err("the token is from another issuer"),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for TokenKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("TokenKey");
        fields.field("audience", &self.audience).field("issuer", &self.issuer).finish_non_exhaustive()
    }
}

fn check_subject(subject: &str) -> Result<(), &'static str> {
    let fits = (1..=MAX_SUBJECT_BYTES).contains(&subject.len());
    fits.then_some(()).ok_or("a token's subject must be 1 to 256 bytes long")
}

/// RFC 7515, section 4.1.11: a token is invalid if `crit` lists an extension that is not understood, and none is here.
fn check_header(token: &str) -> Result<(), &'static str> {
    let (encoded, _) = token.split_once('.').ok_or(MALFORMED)?;
    let json = BASE64_URL_SAFE_NO_PAD.decode(encoded).map_err(|_| MALFORMED)?;
    let header: Value = serde_json::from_slice(&json).map_err(|_| MALFORMED)?;
    match header.get("crit") {
        Some(_) => Err("the token's header has `crit`, and this server knows no extensions"),
        None => Ok(()),
    }
}

fn check_times(claims: &Value) -> Result<(), &'static str> {
    let now_s = jsonwebtoken::get_current_timestamp() as f64;
    let expires_s = read_time_s(&claims["exp"])?.ok_or("the token has no `exp` claim")?;
    if read_time_s(&claims["nbf"])?.is_some_and(|starts_s| starts_s > now_s + CLOCK_LEEWAY_S) {
        return Err("the token is not valid yet");
    }
    if expires_s < now_s - CLOCK_LEEWAY_S {
        return Err("the token has expired");
    }
    Ok(())
}

fn read_time_s(claim: &Value) -> Result<Option<f64>, &'static str> {
    match claim.as_f64() {
        Some(time_s) if time_s > MAX_TIME_S as f64 => {
            Err("the token's `exp` or `nbf` looks like milliseconds: write seconds since 1970")
        }
        None if !claim.is_null() => Err("the token's `exp` and `nbf` must be numbers, in seconds since 1970"),
        time_s => Ok(time_s),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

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
    }

    #[test]
    fn each_of_a_backends_mistakes_is_named() {
        let soon = jsonwebtoken::get_current_timestamp() + 60;
        for (claims, cause) in [
            (json!({"sub": "p1", "exp": soon * 1000}), "milliseconds"),
            (json!({"sub": "p1", "exp": 1e300}), "milliseconds"),
            (json!({"sub": "p1", "exp": soon, "nbf": (soon - 90) * 1000}), "milliseconds"),
            (json!({"sub": "p1", "exp": soon.to_string()}), "must be numbers"),
            (json!({"sub": "p1", "exp": soon, "nbf": "tomorrow"}), "must be numbers"),
            (json!({"sub": "p1", "exp": -1}), "expired"),
            (json!({"sub": "p1"}), "no `exp`"),
            (json!({"exp": soon}), "no `sub`"),
            (json!({"sub": 76_561_198_000_000_000_u64, "exp": soon}), "`sub` must be a string"),
            (json!({"sub": "", "exp": soon}), "1 to 256 bytes"),
            (json!({"sub": "p1", "exp": soon, "aud": 7}), "another audience"),
        ] {
            let refusal = verify_claims(Algorithm::HS256, claims.clone()).unwrap_err();
            assert!(refusal.contains(cause), "{claims}: {refusal}");
        }
        let other_algorithm = verify_claims(Algorithm::HS512, json!({"sub": "p1", "exp": soon}));
        assert_eq!(other_algorithm, Err("the token must be signed with HS256"));
        for scheme in ["Bearer", "bearer"] {
            let refusal = key().verify(&format!("{scheme} {}", key().issue("p1", HOUR).unwrap()));
            assert!(refusal.unwrap_err().contains("starts with `Bearer `"));
        }
    }

    #[test]
    fn a_critical_header_is_refused_and_any_other_is_ignored() {
        let verify = |header: Value| {
            let claims = json!({"sub": "p1", "exp": jsonwebtoken::get_current_timestamp() + 60});
            let signed =
                [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
            let secret = EncodingKey::from_secret(&SECRET);
            let signature = jsonwebtoken::crypto::sign(signed.as_bytes(), &secret, Algorithm::HS256).unwrap();
            key().verify(&format!("{signed}.{signature}"))
        };
        assert_eq!(verify(json!({"alg": "HS256", "region": "eu"})).as_deref(), Ok("p1"));
        assert!(
            verify(json!({"alg": "HS256", "region": "eu", "crit": ["region"]}))
                .unwrap_err()
                .contains("`crit`")
        );
    }

    #[test]
    fn the_issuer_is_checked_by_a_key_that_has_one() {
        let lobby = key().with_issuer("lobby");
        let token = lobby.issue("p1", Duration::MAX).unwrap();
        assert!(lobby.verify(&token).is_ok() && key().verify(&token).is_ok());
        assert_eq!(key().with_issuer("shop").verify(&token), Err("the token is from another issuer"));
        assert_eq!(lobby.verify(&key().issue("p1", HOUR).unwrap()), Err("the token names no issuer"));
    }

    #[test]
    fn one_of_several_audiences_is_enough() {
        let claims = json!({"sub": "p1", "exp": MAX_TIME_S, "aud": ["asia", "europe"]});
        let token =
            jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(&SECRET)).unwrap();
        let admits = |audience| key().with_audience(audience).verify(&token).is_ok();
        assert!(admits("europe") && !admits("africa"));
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
