//! The encodings that an entity's viewers are expected to want, made as soon as its state is.
//!
//! The states that they read are then in the cache, and the threads that send only read the result. A viewer's baseline
//! is about as old from one state to the next, so a key that was wanted once is expected again. Now and then the
//! forecast starts afresh, to drop the keys that nobody wants any more.

use super::encoding::{Body, EncodingKey};

/// Viewers on very different links need about this many between them. Any more are made on demand.
const PLACES: usize = 8;
/// The forecast lasts for this many states.
pub(super) const LIFE_STATES: u32 = 32;

#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Forecast {
    count: u8,
    /// One that has not been made for this state is the default.
    bodies: [Body; PLACES],
    keys: [EncodingKey; PLACES],
}

impl Forecast {
    pub fn expect(&mut self, key: EncodingKey) {
        let count = usize::from(self.count);
        if count < PLACES && !self.keys[..count].contains(&key) {
            self.keys[count] = key;
            self.count += 1;
        }
    }

    pub fn clear(&mut self) {
        self.count = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Reads from it, to bring it into the cache.
    #[inline(always)]
    pub fn warm(&self) -> i64 {
        i64::from(self.count) ^ (self.bodies[3].bits() ^ self.bodies[5].bits()) as i64
    }

    #[inline(always)]
    pub fn get(&self, key: EncodingKey) -> Option<&Body> {
        self.bodies.iter().take(self.count.into()).find(|body| body.key == key)
    }

    #[inline(always)]
    pub fn make(&mut self, mut encode: impl FnMut(EncodingKey) -> Option<Body>) {
        for (body, &key) in self.bodies.iter_mut().zip(&self.keys).take(self.count.into()) {
            *body = encode(key).unwrap_or_default();
        }
    }
}
