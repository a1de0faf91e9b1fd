//! A 32-bit hash that is the same on every peer.

use postcard::ser_flavors::Flavor;
use serde::Serialize;

/// A hash of the serialised value. It detects accidents; the server never trusts it for more.
pub(crate) fn digest<T: Serialize + ?Sized>(value: &T) -> u32 {
    postcard::serialize_with_flavor(value, Fnv1a(Fnv1a::OFFSET_BASIS)).unwrap_or_default()
}

/// A hash of a name, for handles that are constants.
pub(crate) const fn name_digest(name: &str) -> u32 {
    let (mut hash, mut bytes) = (Fnv1a::OFFSET_BASIS, name.as_bytes());
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u32).wrapping_mul(Fnv1a::PRIME);
        bytes = rest;
    }
    hash
}

struct Fnv1a(u32);

impl Fnv1a {
    const OFFSET_BASIS: u32 = 0x811c_9dc5;
    const PRIME: u32 = 0x0100_0193;
}

impl Flavor for Fnv1a {
    type Output = u32;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0 = (self.0 ^ u32::from(byte)).wrapping_mul(Self::PRIME);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<u32> {
        Ok(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_fnv_1a() {
        assert_eq!(digest(b"foobar"), 0xbf9c_f968);
        assert_eq!(name_digest("foobar"), 0xbf9c_f968);
    }
}
