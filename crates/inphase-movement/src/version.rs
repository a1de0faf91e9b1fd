//! A model's version, so that peers with different settings refuse each other instead of disagreeing every tick.
//!
//! Each model lists its numbers by hand, so a version outlasts renamed fields and new compilers. A setting that is
//! added later should join the list only when it is not at its default, so that equal peers still agree.

use inphase::Vec3;

/// Raise it whenever a step gives different results.
const REVISION: u64 = 1;

/// FNV-1a of little-endian words. The standard library's hasher may change from one Rust to the next.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    pub fn new() -> Self {
        Self(0xcbf2_9ce4_8422_2325).word(REVISION)
    }

    pub fn word(self, word: u64) -> Self {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        Self(word.to_le_bytes().into_iter().fold(self.0, mix))
    }

    /// The count comes first, so that a number cannot pass unnoticed from one list to the next.
    pub fn numbers(self, numbers: &[f64]) -> Self {
        // Adding zero gives -0.0 the bits of 0.0, which it equals.
        numbers
            .iter()
            .map(|number| (number + 0.0).to_bits())
            .fold(self.word(numbers.len() as u64), Self::word)
    }

    pub fn vectors(self, vectors: &[Vec3]) -> Self {
        vectors
            .iter()
            .fold(self.word(vectors.len() as u64), |print, vector| print.numbers(&vector.to_array()))
    }

    pub fn finish(self) -> u64 {
        self.0
    }
}
