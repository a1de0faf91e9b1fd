//! A model's own types as bytes. They travel exactly, since a rounded state makes every replay diverge.

use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::limits::{MAX_INPUT_BYTES, MAX_STATE_BYTES};

/// `None` if the value is over `limit`, or uses a feature of serde that needs a self-describing format.
pub(crate) fn encode<T: Serialize>(value: &T, limit: usize) -> Option<Vec<u8>> {
    postcard::to_stdvec(value).ok().filter(|bytes| bytes.len() <= limit)
}

/// `None` unless the bytes are exactly one `T`. The limit on their length bounds the work.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) if bytes.len() <= MAX_STATE_BYTES => Some(value),
        _ => None,
    }
}

/// A serialised `Input`, held inline because one is made for every step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InputBytes {
    length: u8,
    /// Zero past `length`.
    bytes: [u8; MAX_INPUT_BYTES],
}

impl InputBytes {
    pub const EMPTY: Self = Self { length: 0, bytes: [0; MAX_INPUT_BYTES] };

    pub fn encode<T: Serialize>(input: &T) -> Option<Self> {
        let mut bytes = [0; MAX_INPUT_BYTES];
        let length = postcard::to_slice(input, &mut bytes).ok()?.len() as u8;
        Some(Self { length, bytes })
    }

    pub fn copy_of(source: &[u8]) -> Option<Self> {
        let mut bytes = [0; MAX_INPUT_BYTES];
        bytes.get_mut(..source.len())?.copy_from_slice(source);
        Some(Self { length: source.len() as u8, bytes })
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.length.into()]
    }
}

impl Deref for InputBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claimed_length_allocates_nothing_and_trailing_bytes_are_refused() {
        let huge_length = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f];
        assert_eq!(decode::<Vec<u64>>(&huge_length), None);
        assert_eq!(decode::<u8>(&[1, 2]), None);
    }
}
