//! The protocol's own values in postcard's format.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codec::bits::Malformed;
use crate::limits::MAX_MESSAGE_BYTES;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    put(&mut bytes, value);
    bytes
}

/// The bytes must be exactly one `T`.
pub(crate) fn decode<T: DeserializeOwned>(mut bytes: &[u8]) -> Result<T, Malformed> {
    if bytes.len() > MAX_MESSAGE_BYTES {
        return Err(Malformed("a message is too long"));
    }
    take(&mut bytes).filter(|_| bytes.is_empty()).ok_or(Malformed("a message cannot be read"))
}

pub(super) fn put(out: &mut Vec<u8>, value: &impl Serialize) {
    postcard::to_io(value, out).expect("the protocol's types hold nothing that postcard cannot write");
}

/// Takes a value off the front.
pub(super) fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}
