//! A model's version, so that peers with different settings refuse each other instead of disagreeing every tick.

use std::fmt::Debug;

/// Raise it whenever a step gives different results.
const REVISION: u32 = 1;

/// FNV-1a of the settings as text. The standard library's hasher may change from one Rust to the next.
pub(crate) fn fingerprint(settings: &impl Debug) -> u64 {
    let text = format!("{REVISION} {settings:?}");
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
