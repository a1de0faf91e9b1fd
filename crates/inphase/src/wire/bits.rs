//! Bit strings and the few integer codes that datagrams are made of.
//!
//! A layout is written once, against [`Coder`], and both encodes and decodes, so the two cannot drift apart.

use super::MAX_DATAGRAM_BYTES;
use super::state::each;
use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Malformed(pub &'static str);

impl From<Malformed> for Error {
    fn from(Malformed(why): Malformed) -> Self {
        Self::Malformed(why)
    }
}

/// Each method takes the value to write, which a reader ignores, and returns the value written or read.
pub(super) trait Coder {
    /// The low `count` bits, at most 64, least significant first.
    fn bits(&mut self, value: u64, count: u32) -> Result<u64, Malformed>;

    /// `zeros` zero bits, at most 32, and then a one.
    fn unary(&mut self, zeros: u32) -> Result<u32, Malformed>;

    #[inline(always)]
    fn flag(&mut self, value: bool) -> Result<bool, Malformed> {
        Ok(self.bits(value.into(), 1)? == 1)
    }

    /// Exponential-Golomb, for values that are usually below `2^(order + 1)`.
    #[inline]
    fn golomb(&mut self, value: u32, order: u32) -> Result<u32, Malformed> {
        let shifted = u64::from(value) + (1 << order);
        let width = self.unary(shifted.ilog2() - order)? + order;
        let shifted = 1 << width | self.bits(shifted, width)?;
        u32::try_from(shifted - (1 << order)).map_err(|_| Malformed("a count is too large"))
    }

    #[inline]
    fn signed(&mut self, value: i32, order: u32) -> Result<i32, Malformed> {
        Ok(unfold_sign(self.golomb(fold_sign(value.into()) as u32, order)?.into()) as i32)
    }

    /// A signed number of any size, in one bit if it is zero.
    #[inline]
    fn number(&mut self, value: i64) -> Result<i64, Malformed> {
        if !self.flag(value != 0)? {
            return Ok(0);
        }
        let folded = fold_sign(value);
        let width = self.bits(folded.checked_ilog2().unwrap_or(0).into(), 6)? as u32;
        Ok(unfold_sign(1 << width | self.bits(folded, width)?))
    }

    /// Three signed numbers of like size, which share one width. That is in the Rice code of `order`, at least 1.
    #[inline(always)]
    fn triple(&mut self, values: [i64; 3], order: u32) -> Result<[i64; 3], Malformed> {
        let [x, y, z] = each(|axis| fold_sign(values[axis]));
        let width = u64::BITS - (x | y | z).leading_zeros();
        let width = self.unary(width >> order)? << order | self.bits(width.into(), order)? as u32;
        let folded = match width {
            0..=21 => {
                let all = self.bits(x | y << width | z << (2 * width), 3 * width)?;
                each(|axis| all >> (axis as u32 * width) & ((1 << width) - 1))
            }
            22..=64 => [self.bits(x, width)?, self.bits(y, width)?, self.bits(z, width)?],
            _ => return Err(Malformed("a number is too wide")),
        };
        Ok(each(|axis| unfold_sign(folded[axis])))
    }
}

/// Orders the integers 0, -1, 1, -2 and so on, so that small magnitudes have few bits.
#[inline]
fn fold_sign(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline]
fn unfold_sign(folded: u64) -> i64 {
    (folded >> 1) as i64 ^ -((folded & 1) as i64)
}

#[inline]
fn low_bits(value: u64, count: u32) -> u64 {
    value & u64::MAX.unbounded_shr(u64::BITS - count)
}

/// The most bits that one [`BitWriter::push`] takes is 120. This leaves room for an address, in whole bytes.
pub(super) const CHUNK_BITS: usize = 112;

pub(super) const ROOM_BYTES: usize = MAX_DATAGRAM_BYTES + 16;

/// Puts `value` after the first `bit_len` bits, with one store of 16 bytes and no branch on its length.
#[inline(always)]
pub(super) fn store(bytes: &mut [u8], bit_len: usize, value: u128) {
    let (window, used) = (&mut bytes[bit_len / 8..][..16], bit_len % 8);
    let kept = window[0] & ((1 << used) - 1);
    window.copy_from_slice(&(u128::from(kept) | value << used).to_le_bytes());
}

/// A growing bit string. It keeps its memory when cleared.
#[derive(Clone, Debug, Default)]
pub(crate) struct BitWriter {
    /// Longer than the string, to leave room for a [`store`].
    bytes: Vec<u8>,
    bit_len: usize,
}

impl BitWriter {
    pub fn clear(&mut self) {
        self.bit_len = 0;
    }

    #[inline]
    pub fn bit_len(&self) -> usize {
        self.bit_len
    }

    /// `value` must have no bits set above `count`.
    #[inline(always)]
    pub(super) fn push(&mut self, value: u128, count: usize) {
        if self.bytes.len() < self.bit_len / 8 + 16 {
            self.grow();
        }
        store(&mut self.bytes, self.bit_len, value);
        self.bit_len += count;
    }

    /// Lends room for a whole datagram, for a loop that keeps the length in a register. It returns the new length.
    #[inline(always)]
    pub(super) fn fill(&mut self, write: impl FnOnce(&mut [u8; ROOM_BYTES], usize) -> usize) {
        loop {
            match self.bytes.first_chunk_mut() {
                Some(room) => return self.bit_len = write(room, self.bit_len),
                None => self.grow(),
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.bytes.resize(2 * self.bytes.len() + 64, 0);
    }

    /// The string in pieces of [`CHUNK_BITS`], the last of them padded with zeros.
    pub(super) fn chunks(&self) -> impl Iterator<Item = u128> {
        (0..self.bit_len)
            .step_by(CHUNK_BITS)
            .map(|start| window(&self.bytes[start / 8..]) & ((1 << CHUNK_BITS.min(self.bit_len - start)) - 1))
    }

    /// Sets a bit that has already been written.
    pub fn set_bit(&mut self, position: usize) {
        self.bytes[position / 8] |= 1 << (position % 8);
    }

    /// Replaces `bytes` with this string, padded with zeros to a whole byte.
    pub fn copy_to(&self, bytes: &mut Vec<u8>) {
        self.bytes[..self.bit_len.div_ceil(8)].clone_into(bytes);
    }

    /// Runs a layout, which cannot fail on the values that a session holds.
    #[inline]
    pub(super) fn write<T>(&mut self, layout: impl FnOnce(&mut Self) -> Result<T, Malformed>) {
        let written = layout(self);
        debug_assert!(written.is_ok(), "only values that can be read back are written");
    }
}

impl Coder for BitWriter {
    #[inline(always)]
    fn bits(&mut self, value: u64, count: u32) -> Result<u64, Malformed> {
        let value = low_bits(value, count);
        self.push(value.into(), count as usize);
        Ok(value)
    }

    #[inline(always)]
    fn unary(&mut self, zeros: u32) -> Result<u32, Malformed> {
        self.push((1u64 << zeros).into(), zeros as usize + 1);
        Ok(zeros)
    }
}

pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline]
    pub fn remaining_bits(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    /// Whether only the zeros that pad the last byte are left.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.remaining_bits() < 8 && self.peek() == 0
    }

    /// The next 64 bits, with zeros past the end.
    #[inline(always)]
    fn peek(&self) -> u64 {
        (window(&self.bytes[self.position / 8..]) >> (self.position % 8)) as u64
    }

    #[inline(always)]
    fn skip(&mut self, count: u32) -> Result<(), Malformed> {
        if count as usize > self.remaining_bits() {
            return Err(Malformed("the datagram ends too soon"));
        }
        self.position += count as usize;
        Ok(())
    }
}

/// The first 16 bytes, with zeros past the end.
#[inline(always)]
fn window(bytes: &[u8]) -> u128 {
    #[cold]
    fn padded(bytes: &[u8]) -> u128 {
        bytes.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte))
    }
    bytes.first_chunk().map_or_else(|| padded(bytes), |chunk| u128::from_le_bytes(*chunk))
}

impl Coder for BitReader<'_> {
    #[inline(always)]
    fn bits(&mut self, _: u64, count: u32) -> Result<u64, Malformed> {
        let value = low_bits(self.peek(), count);
        self.skip(count).map(|()| value)
    }

    #[inline(always)]
    fn unary(&mut self, _: u32) -> Result<u32, Malformed> {
        let zeros = self.peek().trailing_zeros();
        if zeros > 32 {
            return Err(Malformed("a count is too large"));
        }
        self.skip(zeros + 1).map(|()| zeros)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    type Fields = (u32, i64, [i64; 3], bool);

    fn layout(coder: &mut impl Coder, (count, number, triple, flag): Fields) -> Result<Fields, Malformed> {
        Ok((coder.golomb(count, 2)?, coder.number(number)?, coder.triple(triple, 1)?, coder.flag(flag)?))
    }

    fn any_size() -> impl Strategy<Value = i64> {
        (any::<i64>(), 0..64u32).prop_map(|(value, shift)| value >> shift)
    }

    proptest! {
        #[test]
        fn every_code_reads_back_after_appending(
            rows in prop::collection::vec((any::<u32>(), any_size(), [any_size(), any_size(), any_size()], any::<bool>()), 0..20),
        ) {
            let (mut whole, mut part, mut bytes) = (BitWriter::default(), BitWriter::default(), Vec::new());
            for &row in &rows {
                part.clear();
                part.write(|writer| layout(writer, row));
                for (chunk, start) in part.chunks().zip((0..).step_by(CHUNK_BITS)) {
                    whole.push(chunk, CHUNK_BITS.min(part.bit_len() - start));
                }
            }
            whole.copy_to(&mut bytes);
            let mut reader = BitReader::new(&bytes);
            for &row in &rows {
                prop_assert_eq!(layout(&mut reader, Fields::default()), Ok(row));
            }
            prop_assert!(reader.is_finished());
        }
    }
}
