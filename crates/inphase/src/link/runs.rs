//! A value for each slot, kept once for each run of neighbours that have the same.

use std::ops::Range;

/// No run goes past a multiple of this, so that finding its ends takes one word.
const WORD_SLOTS: u32 = u64::BITS;

#[derive(Debug, Default)]
pub(super) struct Runs<T> {
    /// By slot. Only that of a run's first slot means anything.
    values: Vec<T>,
    /// A bit for each slot that starts a run.
    starts: Vec<u64>,
}

impl<T: Copy + PartialEq> Runs<T> {
    pub fn push(&mut self, value: T) {
        let slot = self.values.len() as u32;
        self.values.push(value);
        self.starts.resize((slot / WORD_SLOTS) as usize + 1, 0);
        self.start_run(slot, value);
    }

    #[inline(always)]
    pub fn get(&self, slot: u32) -> &T {
        let back = (self.word(slot) << (WORD_SLOTS - 1 - slot % WORD_SLOTS)).leading_zeros();
        &self.values[(slot - back) as usize]
    }

    /// The slot after the last of this one's run.
    #[inline(always)]
    pub fn end_of_run(&self, slot: u32) -> u32 {
        let next_start = slot + 1 + (self.word(slot) >> (slot % WORD_SLOTS) >> 1).trailing_zeros();
        next_start.min((slot + 1).next_multiple_of(WORD_SLOTS)).min(self.values.len() as u32)
    }

    /// The slots are all in one run. They join the run before them if that has the same value.
    #[inline(always)]
    pub fn set(&mut self, Range { start, end }: Range<u32>, value: T) {
        if end < self.end_of_run(start) {
            self.start_run(end, *self.get(start));
        }
        if !start.is_multiple_of(WORD_SLOTS) && *self.get(start - 1) == value {
            self.starts[(start / WORD_SLOTS) as usize] &= !(1 << (start % WORD_SLOTS));
        } else {
            self.start_run(start, value);
        }
    }

    #[inline(always)]
    fn start_run(&mut self, slot: u32, value: T) {
        self.values[slot as usize] = value;
        self.starts[(slot / WORD_SLOTS) as usize] |= 1 << (slot % WORD_SLOTS);
    }

    #[inline(always)]
    fn word(&self, slot: u32) -> u64 {
        self.starts[(slot / WORD_SLOTS) as usize]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn runs_say_what_a_plain_list_does(
            count in 1..200u32,
            edits in prop::collection::vec((0..200u32, 1..150u32, 0..3u8), 0..40),
        ) {
            let (mut runs, mut plain) = (Runs::default(), vec![0; count as usize]);
            plain.iter().for_each(|&value| runs.push(value));
            for (start, length, value) in edits {
                let (mut start, end) = (start % count, count.min(start % count + length));
                plain[start as usize..end as usize].fill(value);
                while start < end {
                    let part = start..runs.end_of_run(start).min(end);
                    start = part.end;
                    runs.set(part, value);
                }
                for slot in 0..count {
                    let run = &plain[slot as usize..runs.end_of_run(slot) as usize];
                    prop_assert!(!run.is_empty() && run.iter().all(|value| value == runs.get(slot)));
                }
            }
        }
    }

    #[test]
    fn neighbours_that_come_to_agree_make_one_run() {
        let mut runs = Runs::default();
        (0..100).for_each(|slot| runs.push(slot));
        (0..100).for_each(|slot| runs.set(slot..slot + 1, 7));
        assert_eq!([0, 63, 64].map(|slot| runs.end_of_run(slot)), [64, 64, 100]);
    }
}
