//! Bit strings and the few integer codes that datagrams are made of.
//!
//! A layout is written once, against [`Coder`], and both encodes and decodes, so the two cannot drift apart.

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

    #[inline]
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
    #[inline]
    fn triple(&mut self, values: [i64; 3], order: u32) -> Result<[i64; 3], Malformed> {
        let [x, y, z] = values.map(fold_sign);
        let width = u64::BITS - (x | y | z).leading_zeros();
        let width = self.unary(width >> order)? << order | self.bits(width.into(), order)? as u32;
        let folded = match width {
            0..=21 => {
                let all = self.bits(x | y << width | z << (2 * width), 3 * width)?;
                [all, all >> width, all >> (2 * width)].map(|folded| low_bits(folded, width))
            }
            22..=64 => [self.bits(x, width)?, self.bits(y, width)?, self.bits(z, width)?],
            _ => return Err(Malformed("a number is too wide")),
        };
        Ok(folded.map(unfold_sign))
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

/// A growing bit string. It keeps its memory when cleared.
#[derive(Clone, Debug, Default)]
pub(crate) struct BitWriter {
    full_words: Vec<u64>,
    tail: u64,
    tail_bits: u32,
}

impl BitWriter {
    pub fn clear(&mut self) {
        self.full_words.clear();
        (self.tail, self.tail_bits) = (0, 0);
    }

    #[inline]
    pub fn bit_len(&self) -> usize {
        self.full_words.len() * 64 + self.tail_bits as usize
    }

    /// `value` must have no bits set above `count`.
    #[inline]
    fn push(&mut self, value: u64, count: u32) {
        self.tail |= value << self.tail_bits;
        self.tail_bits += count;
        if self.tail_bits >= 64 {
            self.full_words.push(self.tail);
            self.tail_bits -= 64;
            self.tail = value.unbounded_shr(count - self.tail_bits);
        }
    }

    /// Adds the first `bits` of another string's [`words`](Self::words).
    #[inline]
    pub(super) fn append(&mut self, words: &[u64], bits: usize) {
        for &word in &words[..bits / 64] {
            self.push(word, 64);
        }
        self.push(words[bits / 64], bits as u32 % 64);
    }

    /// The last is never full, and is padded with zeros.
    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        self.full_words.iter().copied().chain([self.tail])
    }

    /// Sets a bit that has already been written.
    pub fn set_bit(&mut self, position: usize) {
        *self.full_words.get_mut(position / 64).unwrap_or(&mut self.tail) |= 1 << (position % 64);
    }

    /// Replaces `bytes` with this string, padded with zeros to a whole byte.
    pub fn copy_to(&self, bytes: &mut Vec<u8>) {
        bytes.clear();
        bytes.extend(self.full_words.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(&self.tail.to_le_bytes()[..self.tail_bits.div_ceil(8) as usize]);
    }

    /// Runs a layout, which cannot fail on the values that a session holds.
    #[inline]
    pub(super) fn write<T>(&mut self, layout: impl FnOnce(&mut Self) -> Result<T, Malformed>) {
        let written = layout(self);
        debug_assert!(written.is_ok(), "only values that can be read back are written");
    }
}

impl Coder for BitWriter {
    #[inline]
    fn bits(&mut self, value: u64, count: u32) -> Result<u64, Malformed> {
        let value = low_bits(value, count);
        self.push(value, count);
        Ok(value)
    }

    #[inline]
    fn unary(&mut self, zeros: u32) -> Result<u32, Malformed> {
        self.push(1 << zeros, zeros + 1);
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
    #[inline]
    fn peek(&self) -> u64 {
        let rest = &self.bytes[self.position / 8..];
        let window = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        (u128::from_le_bytes(window) >> (self.position % 8)) as u64
    }

    #[inline]
    fn skip(&mut self, count: u32) -> Result<(), Malformed> {
        if count as usize > self.remaining_bits() {
            return Err(Malformed("the datagram ends too soon"));
        }
        self.position += count as usize;
        Ok(())
    }
}

impl Coder for BitReader<'_> {
    #[inline]
    fn bits(&mut self, _: u64, count: u32) -> Result<u64, Malformed> {
        let value = low_bits(self.peek(), count);
        self.skip(count).map(|()| value)
    }

    #[inline]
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
                whole.append(&part.words().collect::<Vec<_>>(), part.bit_len());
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
