//! The part of a record that differs from viewer to viewer: which slot, and against which of its earlier states.

use crate::codec::bits::{Coder, Cursor, Malformed};

/// Two flags, a gap of under 2^20 slots, any count of packets, and the widest change of intervals.
pub(super) const MAX_ADDRESS_BITS: usize = 2 + 41 + 63 + 23;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Address {
    /// Slots passed over since the packet's previous record.
    pub gap: u32,
    pub baseline: Baseline,
    /// The send intervals since the baseline, less those that the baseline had since its own.
    pub more_intervals: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Baseline {
    /// The slot's newest state from before the packet's horizon.
    #[default]
    Newest,
    /// The slot's state in the packet this far before the horizon. A later one may or may not have arrived.
    Back(u32),
    None,
}

impl Address {
    /// The bits, and how many, of the address of the next slot and its newest baseline, if they are a byte at most.
    pub fn short(more_intervals: i32) -> Option<(u8, u8)> {
        let mut bytes = [0; 24];
        let bit_len = Self { more_intervals, ..Self::default() }.store(&mut bytes, 0);
        (bit_len <= 8).then_some((bytes[0], bit_len as u8))
    }

    /// Writes it after the first `bit_len` bits, and returns the new length.
    #[inline(never)]
    pub fn store(self, bytes: &mut [u8], bit_len: usize) -> usize {
        Cursor::write(bytes, bit_len, |cursor| self.layout(cursor))
    }

    /// On a steady link with every entity moving, this is one bit.
    #[inline(always)]
    pub fn layout(self, coder: &mut impl Coder) -> Result<Self, Malformed> {
        if coder.flag(self == Self::default())? {
            return Ok(Self::default());
        }
        let gap = coder.golomb(self.gap, 0)?;
        let baseline = match coder.flag(self.baseline == Baseline::Newest)? {
            true => Baseline::Newest,
            false => {
                match coder.golomb(if let Baseline::Back(back) = self.baseline { back } else { 0 }, 2)? {
                    0 => Baseline::None,
                    back => Baseline::Back(back),
                }
            }
        };
        Ok(Self { gap, baseline, more_intervals: coder.signed(self.more_intervals, 0)? })
    }
}
