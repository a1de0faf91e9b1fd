//! The encodings that an entity's viewers are expected to want, made as soon as its state is.
//!
//! The states that they read are then in the cache, and the threads that send only read the result. A viewer's baseline
//! is as old from one state to the next, so now and then a state is coded only on demand, to see which keys are wanted.

use super::encoding::{Body, EncodingKey};

/// For baselines of as many different ages.
const PLACES: usize = 8;
/// One state in this many is a sample.
pub(super) const SAMPLE_EVERY: u32 = 32;

#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Forecast {
    /// One that has not been made for this state is the default.
    bodies: [Body; PLACES],
    keys: [EncodingKey; PLACES],
    /// A bit for each place that has a key.
    occupied: u8,
}

impl Forecast {
    /// Expects those of a sample's keys that are likely to be wanted again.
    pub fn expect(&mut self, keys: impl Iterator<Item = EncodingKey>) {
        *self = Self::default();
        for key in keys.filter(|key| key.is_settled()) {
            self.occupied |= 1 << place(key);
            self.keys[place(key)] = key;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.occupied == 0
    }

    /// Reads from it, to bring it into the cache.
    #[inline(always)]
    pub fn warm(&self) -> i64 {
        i64::from(self.occupied) ^ (self.bodies[0].bits() ^ self.bodies[3].bits()) as i64
    }

    #[inline(always)]
    pub fn get(&self, key: EncodingKey) -> Option<&Body> {
        Some(&self.bodies[place(key)]).filter(|body| body.key == key)
    }

    #[inline(always)]
    pub fn make(&mut self, mut encode: impl FnMut(EncodingKey) -> Option<Body>) {
        let mut left = self.occupied;
        while left != 0 {
            let place = left.trailing_zeros() as usize;
            self.bodies[place] = encode(self.keys[place]).unwrap_or_default();
            left &= left - 1;
        }
    }
}

/// Viewers that predict to the present start half way along, since their round trips are much the same.
#[inline(always)]
fn place(key: EncodingKey) -> usize {
    (usize::from(key.age()) + usize::from(key.is_fine()) * PLACES / 2 + PLACES - 1) % PLACES
}
