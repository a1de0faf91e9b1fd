//! A game's own values as bytes, for properties and messages.

use postcard::de_flavors::{Flavor, Slice};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;

/// Hundreds of levels of a recursive type, and a quarter of the smallest stack that a main thread has.
const MAX_STACK_BYTES: usize = 256 << 10;

/// `name` is for the error.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T, name: &str) -> Result<Vec<u8>, Error> {
    postcard::to_stdvec(value).map_err(|_| Error::WrongType(name.to_owned()))
}

/// `None` unless the bytes are exactly one `T`.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let source = ShallowSlice { bytes: Slice::new(bytes), stack_start: stack_address() };
    let mut deserialiser = postcard::Deserializer::from_flavor(source);
    let value = T::deserialize(&mut deserialiser).ok()?;
    deserialiser.finalize().ok()?.is_empty().then_some(value)
}

/// Bytes that give out once the reader is deep in its stack. Each level of a recursive type takes a byte, so without
/// this a peer could overflow the stack.
struct ShallowSlice<'de> {
    bytes: Slice<'de>,
    stack_start: usize,
}

fn stack_address() -> usize {
    let local = 0u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

impl<'de> Flavor<'de> for ShallowSlice<'de> {
    type Remainder = &'de [u8];
    type Source = &'de [u8];

    fn pop(&mut self) -> postcard::Result<u8> {
        if stack_address().abs_diff(self.stack_start) > MAX_STACK_BYTES {
            return Err(postcard::Error::SerdeDeCustom);
        }
        self.bytes.pop()
    }

    fn size_hint(&self) -> Option<usize> {
        self.bytes.size_hint()
    }

    fn try_take_n(&mut self, count: usize) -> postcard::Result<&'de [u8]> {
        self.bytes.try_take_n(count)
    }

    fn finalize(self) -> postcard::Result<&'de [u8]> {
        self.bytes.finalize()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Chain(#[allow(dead_code)] Option<Box<Chain>>);

    #[test]
    fn a_deeply_nested_value_is_refused_before_the_stack_ends() {
        let nested = |depth| [vec![1; depth], vec![0]].concat();
        assert!(decode::<Chain>(&nested(100)).is_some());
        assert!(decode::<Chain>(&nested(64_000)).is_none());
    }
}
