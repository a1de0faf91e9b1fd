//! Opens the private decoders to `cargo fuzz`.

use jsonwebtoken::{Algorithm, EncodingKey};

use crate::TokenKey;
pub use crate::protocol::read_frames;

/// Verifies `token` as it is, and then signed with the right key, since claims are read only past the signature.
pub fn verify_token(token: &str) {
    const SECRET: [u8; 32] = [7; 32];
    let key = TokenKey::new(SECRET).unwrap().with_audience("game");
    assert!(key.verify(token).is_err(), "a token passed without its signature");
    let signature =
        jsonwebtoken::crypto::sign(token.as_bytes(), &EncodingKey::from_secret(&SECRET), Algorithm::HS256);
    if let Ok(subject) = key.verify(&format!("{token}.{}", signature.unwrap())) {
        assert!(!subject.is_empty());
    }
}
