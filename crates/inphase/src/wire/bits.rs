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
    #[inline(always)]
    fn golomb(&mut self, value: u32, order: u32) -> Result<u32, Malformed> {
        let shifted = u64::from(value) + (1 << order);
        let width = self.unary(shifted.ilog2() - order)? + order;
        let shifted = 1 << width | self.bits(shifted, width)?;
        u32::try_from(shifted - (1 << order)).map_err(|_| Malformed("a count is too large"))
    }

    #[inline(always)]
    fn signed(&mut self, value: i32, order: u32) -> Result<i32, Malformed> {
        Ok(unfold_sign(self.golomb(fold_sign(value.into()) as u32, order)?.into()) as i32)
    }

    /// A signed number of any size, in one bit if it is zero.
    #[inline(always)]
    fn number(&mut self, value: i64) -> Result<i64, Malformed> {
        if !self.flag(value != 0)? {
            return Ok(0);
        }
        let folded = fold_sign(value);
        let width = self.bits(folded.checked_ilog2().unwrap_or(0).into(), 6)? as u32;
        Ok(unfold_sign(1 << width | self.bits(folded, width)?))
    }

    /// Three signed numbers of like size, which share one width. That is in the Rice code of `order`, 1 or 2.
    #[inline(always)]
    fn triple(&mut self, values: [i64; 3], order: u32) -> Result<[i64; 3], Malformed> {
        any_triple(self, values, order)
    }
}

#[inline(always)]
fn any_triple(
    coder: &mut (impl Coder + ?Sized),
    values: [i64; 3],
    order: u32,
) -> Result<[i64; 3], Malformed> {
    let [x, y, z] = each(|axis| fold_sign(values[axis]));
    let width = u64::BITS - (x | y | z).leading_zeros();
    let width = coder.unary(width >> order)? << order | coder.bits(width.into(), order)? as u32;
    match width {
        0..=18 => Ok(split_triple(coder.bits(x | y << width | z << (2 * width), 3 * width)?, width)),
        19..=64 => Ok([coder.bits(x, width)?, coder.bits(y, width)?, coder.bits(z, width)?].map(unfold_sign)),
        _ => Err(Malformed("a number is too wide")),
    }
}

#[inline(always)]
fn split_triple(all: u64, width: u32) -> [i64; 3] {
    each(|axis| unfold_sign(all >> (axis as u32 * width) & ((1 << width) - 1)))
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

/// The most bits that one [`store`] takes is 120. This leaves room for an address, in whole bytes.
pub(super) const CHUNK_BITS: usize = 112;

/// What is left of a 64-bit word after a part of a byte.
const WORD_BITS: u32 = 56;

/// Every part of a datagram has a limit, and those add up to less than one. Stores overshoot a little.
pub(super) const ROOM_BYTES: usize = 2 * MAX_DATAGRAM_BYTES;

/// Puts `value` after the first `bit_len` bits, with one store of 16 bytes and no branch on its length.
#[inline(always)]
pub(super) fn store(bytes: &mut [u8], bit_len: usize, value: u128) {
    let (window, used) = (&mut bytes[bit_len / 8..][..16], bit_len % 8);
    let kept = window[0] & ((1 << used) - 1);
    window.copy_from_slice(&(u128::from(kept) | value << used).to_le_bytes());
}

/// Writes into room that is known to be enough. It gathers bits in a register, since a chain of overlapping stores
/// is slow.
pub(super) struct Cursor<'a> {
    bytes: &'a mut [u8],
    /// The whole bytes that are final.
    done: usize,
    pending: u64,
    /// Under eight between calls.
    pending_bits: u32,
}

impl Cursor<'_> {
    /// Runs a layout after the first `bit_len` bits, and returns the new length. It cannot fail on the values that a
    /// session holds.
    #[inline(always)]
    pub fn write<T>(
        bytes: &mut [u8],
        bit_len: usize,
        layout: impl FnOnce(&mut Cursor) -> Result<T, Malformed>,
    ) -> usize {
        let (done, pending_bits) = (bit_len / 8, bit_len as u32 % 8);
        let mut cursor =
            Cursor { pending: low_bits(bytes[done].into(), pending_bits), bytes, done, pending_bits };
        let written = layout(&mut cursor);
        debug_assert!(written.is_ok(), "only values that can be read back are written");
        cursor.bytes[cursor.done] = cursor.pending as u8;
        cursor.done * 8 + cursor.pending_bits as usize
    }

    #[inline(always)]
    fn push(&mut self, value: u64, count: u32) {
        let (all, all_bits) = (self.pending | value << self.pending_bits, self.pending_bits + count);
        self.bytes[self.done..][..8].copy_from_slice(&all.to_le_bytes());
        self.done += all_bits as usize / 8;
        (self.pending, self.pending_bits) = (all >> (all_bits & !7), all_bits % 8);
    }
}

impl Coder for Cursor<'_> {
    #[inline(always)]
    fn bits(&mut self, value: u64, count: u32) -> Result<u64, Malformed> {
        let value = low_bits(value, count);
        if count > WORD_BITS {
            self.push(low_bits(value, 32), 32);
            self.push(value >> 32, count - 32);
        } else {
            self.push(value, count);
        }
        Ok(value)
    }

    #[inline(always)]
    fn unary(&mut self, zeros: u32) -> Result<u32, Malformed> {
        self.push(1 << zeros, zeros + 1);
        Ok(zeros)
    }
}

/// A bit string of up to a datagram's length.
#[derive(Clone, Debug)]
pub(crate) struct BitWriter {
    bytes: Box<[u8; ROOM_BYTES]>,
    bit_len: usize,
}

impl Default for BitWriter {
    fn default() -> Self {
        Self { bytes: Box::new([0; ROOM_BYTES]), bit_len: 0 }
    }
}

impl BitWriter {
    pub fn clear(&mut self) {
        self.bit_len = 0;
    }

    #[inline]
    pub fn bit_len(&self) -> usize {
        self.bit_len
    }

    /// Lends the bytes and the length to `write`, which returns the new length.
    #[inline(always)]
    pub(super) fn fill(&mut self, write: impl FnOnce(&mut [u8; ROOM_BYTES], usize) -> usize) {
        self.bit_len = write(&mut self.bytes, self.bit_len);
    }

    /// The string in pieces of [`CHUNK_BITS`], the last of them padded with zeros.
    pub(super) fn chunks(&self) -> impl Iterator<Item = u128> {
        (0..self.bit_len.div_ceil(CHUNK_BITS)).map(|index| index * CHUNK_BITS).map(|start| {
            let window = self.bytes[start / 8..].first_chunk().copied().unwrap_or_default();
            u128::from_le_bytes(window) & ((1 << CHUNK_BITS.min(self.bit_len - start)) - 1)
        })
    }

    /// Sets a bit that has already been written.
    pub fn set_bit(&mut self, position: usize) {
        self.bytes[position / 8] |= 1 << (position % 8);
    }

    /// Replaces `bytes` with this string, padded with zeros to a whole byte.
    pub fn copy_to(&self, bytes: &mut Vec<u8>) {
        self.bytes[..self.bit_len.div_ceil(8)].clone_into(bytes);
    }

    #[inline(always)]
    pub(super) fn write<T>(&mut self, layout: impl FnOnce(&mut Cursor) -> Result<T, Malformed>) {
        self.fill(|bytes, bit_len| Cursor::write(bytes, bit_len, layout));
    }
}

#[derive(Clone, Copy)]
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
        self.remaining_bits() < 8 && last_word(self.bytes, self.position, 0) == Ok(0)
    }

    /// At least the next [`WORD_BITS`] bits, with zeros past the end. It fails unless `needed` of them are real.
    #[inline(always)]
    fn peek(&self, needed: u32) -> Result<u64, Malformed> {
        self.word().map_or_else(|| last_word(self.bytes, self.position, needed), Ok)
    }

    /// `None` near the end.
    #[inline(always)]
    fn word(&self) -> Option<u64> {
        let word = self.bytes.get(self.position / 8..self.position / 8 + 8)?.first_chunk()?;
        Some(u64::from_le_bytes(*word) >> (self.position % 8))
    }

    #[inline(always)]
    fn take(&mut self, count: u32) -> Result<u64, Malformed> {
        let value = self.peek(count)? & ((1 << count) - 1);
        self.position += count as usize;
        Ok(value)
    }
}

#[cold]
fn last_word(bytes: &[u8], position: usize, needed: u32) -> Result<u64, Malformed> {
    if position + needed as usize > bytes.len() * 8 {
        return Err(Malformed("the datagram ends too soon"));
    }
    Ok(bytes[position / 8..].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)) >> (position % 8))
}

#[inline(never)]
fn wide_triple(mut reader: BitReader, order: u32) -> Result<([i64; 3], usize), Malformed> {
    Ok((any_triple(&mut reader, [0; 3], order)?, reader.position))
}

impl Coder for BitReader<'_> {
    #[inline(always)]
    fn bits(&mut self, _: u64, count: u32) -> Result<u64, Malformed> {
        if count > WORD_BITS { Ok(self.take(32)? | self.take(count - 32)? << 32) } else { self.take(count) }
    }

    #[inline(always)]
    fn unary(&mut self, _: u32) -> Result<u32, Malformed> {
        let zeros = self.peek(1)?.trailing_zeros();
        if zeros > 32 {
            return Err(Malformed("a count is too large"));
        }
        self.position += zeros as usize + 1;
        Ok(zeros)
    }

    /// Nearly every triple is within one word.
    #[inline(always)]
    fn triple(&mut self, _: [i64; 3], order: u32) -> Result<[i64; 3], Malformed> {
        if let Some(word) = self.word()
            && let zeros @ 0..4 = word.trailing_zeros()
        {
            let rest = word >> (zeros + 1);
            let width = zeros << order | low_bits(rest, order) as u32;
            self.position += (zeros + 1 + order + 3 * width) as usize;
            return Ok(split_triple(rest >> order, width));
        }
        let values;
        (values, self.position) = wide_triple(*self, order)?;
        Ok(values)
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
                    whole.fill(|bytes, bit_len| {
                        store(bytes, bit_len, chunk);
                        bit_len + CHUNK_BITS.min(part.bit_len() - start)
                    });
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
