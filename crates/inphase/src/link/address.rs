//! The part of a record that differs from viewer to viewer: which slot, and against which of its earlier states.

use crate::codec::bits::{Coder, Malformed};
use crate::codec::trend::MAX_DEPTH;
use crate::time::SharedTime;

/// Six flags, a gap of under 2^20 slots, any count of packets, the widest change of intervals, and a depth.
pub(super) const MAX_ADDRESS_BITS: usize = 6 + 41 + 63 + 39 + 2;
/// One state in this many depends on nothing but acknowledged ones. A lost packet so takes at most two more with it.
const CHAIN_LENGTH: i64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Address {
    /// Slots passed over since the packet's previous record.
    pub gap: u32,
    /// How much further the record's intervals are past [`intervals_between`] the packets than the previous record's.
    pub more_intervals: i32,
    pub basis: Basis,
}

/// Which earlier states a record uses. Only a loss or a change of pace makes it other than the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Basis {
    pub baseline: Baseline,
    /// How many of the [`MAX_DEPTH`] states before the baseline are not to be used.
    pub missing_depth: u8,
    /// The record is part of a chain and its baseline was not, or the other way round.
    pub toggles_chain: bool,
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

/// Whether a state of this [interval](crate::codec::quantiser::Quantiser::interval_of) starts a chain afresh.
#[inline(always)]
pub(super) fn starts_chain(interval: i64) -> bool {
    interval % CHAIN_LENGTH == 0
}

/// A packet's time, to tell how old a baseline is. A client's packets all have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PacketTime {
    pub wrapped_ms: u16,
}

impl From<SharedTime> for PacketTime {
    fn from(time: SharedTime) -> Self {
        Self { wrapped_ms: time.as_micros().div_euclid(1000) as u16 }
    }
}

/// The send intervals from a baseline's packet to a record's, which are mostly those from one state to the other.
#[inline(always)]
pub(super) fn intervals_between(earlier: PacketTime, later: PacketTime, intervals_per_ms: f32) -> i32 {
    (f32::from(later.wrapped_ms.wrapping_sub(earlier.wrapped_ms)) * intervals_per_ms + 0.5) as i32
}

impl Address {
    /// The bits that [`layout`](Self::layout) gives the usual address, and how many they are.
    #[inline(always)]
    pub fn usual(is_expected: bool) -> (u64, u32) {
        if is_expected { (0b1, 1) } else { (0b10, 2) }
    }

    /// The address, and whether the state's description and time are as expected and so left out. On a steady link with
    /// every entity moving, that is one bit.
    #[inline(always)]
    pub fn layout(self, coder: &mut impl Coder, is_expected: bool) -> Result<(Self, bool), Malformed> {
        let is_usual = (self.gap | self.more_intervals as u32) == 0 && self.basis.is_usual();
        if coder.flag(is_usual && is_expected)? {
            return Ok((Self::default(), true));
        }
        if coder.flag(is_usual)? {
            return Ok((Self::default(), false));
        }
        let address = Self {
            gap: coder.golomb(self.gap, 0)?,
            more_intervals: coder.signed(self.more_intervals, 0)?,
            basis: self.basis.layout(coder)?,
        };
        Ok((address, coder.flag(is_expected)?))
    }
}

impl Basis {
    #[inline(always)]
    pub fn is_usual(self) -> bool {
        matches!(self, Self { baseline: Baseline::Newest, missing_depth: 0, toggles_chain: false })
    }

    #[inline(always)]
    fn layout(self, coder: &mut impl Coder) -> Result<Self, Malformed> {
        if coder.flag(self.is_usual())? {
            return Ok(Self::default());
        }
        let back = if let Baseline::Back(back) = self.baseline { back } else { 0 };
        let baseline = match coder.flag(self.baseline == Baseline::Newest)? {
            true => Baseline::Newest,
            false => match coder.golomb(back, 2)? {
                0 => Baseline::None,
                back => Baseline::Back(back),
            },
        };
        let missing_depth = match coder.flag(self.missing_depth > 0)? {
            true => coder.bits(self.missing_depth.saturating_sub(1).into(), MAX_DEPTH.ilog2())? as u8 + 1,
            false => 0,
        };
        Ok(Self { baseline, missing_depth, toggles_chain: coder.flag(self.toggles_chain)? })
    }
}
