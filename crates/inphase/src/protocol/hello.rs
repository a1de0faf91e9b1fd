//! A client's first message: the protocol's version, and the client's schema.

use super::bytes::{decode, encode, take};
use crate::schema::{Declaration, Schema, validate};

/// Peers whose versions differ refuse each other.
pub(crate) const PROTOCOL_VERSION: u16 = 2;
/// Every version's first message starts with this and the version, so that any two can name each other.
const MAGIC: [u8; 7] = *b"inphase";

pub(crate) fn encode_hello(schema: &Schema) -> Vec<u8> {
    encode(&(MAGIC, PROTOCOL_VERSION, Declaration::of(schema)))
}

/// The client's schema, or the reason to give for refusing it.
pub(crate) fn decode_hello(mut bytes: &[u8]) -> Result<Schema, String> {
    let Some((MAGIC, version)) = take::<([u8; 7], u16)>(&mut bytes) else {
        return Err("the first message is not an inphase greeting".to_owned());
    };
    if version != PROTOCOL_VERSION {
        return Err(format!(
            "the server speaks protocol version {PROTOCOL_VERSION} and the client version {version}"
        ));
    }
    let schema =
        decode::<Declaration>(bytes).map_err(|_| "the client's schema cannot be read")?.into_schema();
    validate(&schema).map_err(|error| error.to_string())?;
    Ok(schema)
}
