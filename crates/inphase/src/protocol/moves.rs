//! A run of one entity's moves, as a client sends it in every packet.
//!
//! Each move travels several times, so each input after the first is only the bytes that changed.
//!
//! | Field | Form |
//! |---|---|
//! | Head | One byte: the count times 8, plus 4 with sights, plus 2 with a checksum, plus 1 for variable steps. Zero is not a run. |
//! | Entity | Two varints |
//! | Start | The tick's low 16 bits, then for variable steps a byte of 256ths |
//! | Checksum | A varint of 256ths or ticks back from the last move's end, the digest, then three 16-bit coordinates |
//! | Each move | For variable steps, a varint of 256ths. Then the input. |
//! | First input | A length byte and the bytes |
//! | Later input | A bit mask, then the changed bytes. Bit 0 instead says that a length and all the bytes follow. |
//! | Sights | A count, and for each the place of its move in the run, then the [`Sight`] |

use super::bytes::{put, take};
use crate::ids::EntityId;
use crate::model::{InputBytes, Moment, Move, SUBTICK, Sight, StateChecksum, TICK};

/// What the head byte can count.
pub(crate) const MAX_RUN: usize = 31;
/// The start's 16 bits of ticks wrap after this many moments.
const WRAP: i64 = TICK << 16;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Run {
    pub entity: EntityId,
    pub is_fixed: bool,
    /// From 1 to [`MAX_RUN`], each starting where the last ended.
    pub moves: Vec<Move>,
    /// For a moment no later than the last move's end.
    pub checksum: Option<StateChecksum>,
    /// What the player saw in the moves that cast, each with the place of its move.
    pub sights: Vec<(u8, Sight)>,
}

impl Run {
    pub fn write(&self, out: &mut Vec<u8>) {
        let (Some(first), Some(last)) = (self.moves.first(), self.moves.last()) else { return };
        let unit = if self.is_fixed { TICK } else { SUBTICK };
        let flags = [!self.sights.is_empty(), self.checksum.is_some(), !self.is_fixed];
        out.push(flags.into_iter().fold(self.moves.len() as u8, |head, flag| head << 1 | u8::from(flag)));
        put(out, &self.entity);
        let [fraction, low, high, ..] = (i64::from(first.start) / SUBTICK).to_le_bytes();
        out.extend([low, high]);
        out.extend((!self.is_fixed).then_some(fraction));
        if let Some(checksum) = self.checksum {
            put(out, &(((last.end - checksum.moment) / unit) as u32));
            put(out, &(checksum.digest.to_le_bytes(), checksum.position.map(u16::to_le_bytes)));
        }
        let mut previous = None;
        for each in &self.moves {
            if !self.is_fixed {
                put(out, &(((each.end - each.start) / SUBTICK) as u16));
            }
            write_input(out, &each.input, previous.replace(&each.input));
        }
        if !self.sights.is_empty() {
            put(out, &self.sights);
        }
    }

    /// Takes a run off the front of `bytes`. Of the moments that its start could mean, it takes the nearest.
    pub fn read(bytes: &mut &[u8], near: Moment) -> Option<Self> {
        let (head, entity, [low, high]): (u8, EntityId, [u8; 2]) = take(bytes)?;
        let is_fixed = head & 1 == 0;
        let fraction = if is_fixed { 0 } else { take(bytes)? };
        let wrapped = i64::from(u32::from_le_bytes([fraction, low, high, 0])) * SUBTICK;
        let mut start = near + ((wrapped - i64::from(near) + WRAP / 2).rem_euclid(WRAP) - WRAP / 2);
        let checksum: Option<(u32, [u8; 4], [[u8; 2]; 3])> =
            if head & 2 == 0 { None } else { Some(take(bytes)?) };
        let mut moves: Vec<Move> = Vec::with_capacity((head >> 3).into());
        for _ in 0..head >> 3 {
            let end = start + if is_fixed { TICK } else { i64::from(take::<u16>(bytes)?) * SUBTICK };
            moves.push(Move { start, end, input: read_input(bytes, moves.last().map(|last| &last.input))? });
            start = end;
        }
        let checksum = checksum.map(|(back, digest, position)| StateChecksum {
            moment: start - i64::from(back) * if is_fixed { TICK } else { SUBTICK },
            digest: u32::from_le_bytes(digest),
            position: position.map(u16::from_le_bytes),
        });
        let sights: Vec<(u8, Sight)> = if head & 4 == 0 { Vec::new() } else { take(bytes)? };
        let is_valid = !moves.is_empty()
            && sights
                .iter()
                .all(|(place, sight)| usize::from(*place) < moves.len() && sight.is_within_limits());
        is_valid.then_some(Self { entity, is_fixed, moves, checksum, sights })
    }
}

fn mask_bytes(input: &InputBytes) -> usize {
    input.len() / 8 + 1
}

fn write_input(out: &mut Vec<u8>, input: &InputBytes, previous: Option<&InputBytes>) {
    let Some(previous) = previous.filter(|previous| previous.len() == input.len()) else {
        out.extend(previous.map(|_| 1));
        out.push(input.len() as u8);
        return out.extend_from_slice(input);
    };
    let mask = out.len();
    out.resize(mask + mask_bytes(input), 0);
    for index in (0..input.len()).filter(|&index| input[index] != previous[index]) {
        out[mask + (index + 1) / 8] |= 1 << ((index + 1) % 8);
        out.push(input[index]);
    }
}

fn read_input(bytes: &mut &[u8], previous: Option<&InputBytes>) -> Option<InputBytes> {
    let Some(previous) = previous.filter(|_| bytes.first().is_some_and(|mask| mask & 1 == 0)) else {
        bytes.split_off(..usize::from(previous.is_some()))?;
        let length: u8 = take(bytes)?;
        return InputBytes::copy_of(bytes.split_off(..usize::from(length))?);
    };
    let mask = bytes.split_off(..mask_bytes(previous))?;
    let mut input = *previous;
    for (index, byte) in input.as_mut_slice().iter_mut().enumerate() {
        if mask[(index + 1) / 8] >> ((index + 1) % 8) & 1 == 1 {
            *byte = take(bytes)?;
        }
    }
    Some(input)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn run_of(start: Moment, is_fixed: bool, moves: &[(u16, Vec<u8>)], checksum: Option<(u8, u32)>) -> Run {
        let unit = if is_fixed { TICK } else { SUBTICK };
        let mut end = start.floor(unit);
        let place = |(span, input): &(u16, Vec<u8>)| {
            let start = end;
            end = start + if is_fixed { TICK } else { i64::from(*span) * SUBTICK };
            Move { start, end, input: InputBytes::copy_of(input).unwrap() }
        };
        let moves = moves.iter().map(place).collect();
        let checksum = checksum.map(|(back, digest)| StateChecksum {
            moment: end - i64::from(back) * unit,
            digest,
            position: [1, 2, 65_535],
        });
        Run { entity: EntityId::from_bits(1 << 32 | 7), is_fixed, moves, checksum, sights: Vec::new() }
    }

    #[test]
    fn a_repeated_input_costs_one_byte() {
        let size = |count| {
            let mut bytes = Vec::new();
            run_of(Moment::default(), true, &vec![(0, vec![9; 7]); count], None).write(&mut bytes);
            bytes.len()
        };
        assert_eq!((size(1), size(5)), (13, 17));
    }

    proptest! {
        #[test]
        fn a_run_reads_back_at_any_uptime(
            start in -(1i64 << 50)..1 << 50,
            skew in -30_000i64..30_000,
            is_fixed: bool,
            moves in vec((any::<u16>(), prop_oneof![vec(0..2u8, 7..10), vec(any::<u8>(), 0..=128)]), 1..=MAX_RUN),
            checksum: Option<(u8, u32)>,
            ages_s in vec(-1.0..5.0, 0..3),
        ) {
            let mut run = run_of(start.into(), is_fixed, &moves, checksum);
            let places = 0..moves.len() as u8;
            run.sights = places.zip(ages_s.into_iter().map(Sight::new)).collect();
            let mut bytes = Vec::new();
            run.write(&mut bytes);
            let mut rest = &bytes[..];
            prop_assert_eq!(Run::read(&mut rest, Moment::from(start) + skew * TICK), Some(run));
            prop_assert!(rest.is_empty());
        }

        #[test]
        fn any_bytes_give_a_bounded_run_or_none(bytes in vec(any::<u8>(), 0..200), near: i64) {
            let run = Run::read(&mut &bytes[..], near.into());
            prop_assert!(run.is_none_or(|run| (1..=MAX_RUN).contains(&run.moves.len())));
        }
    }
}
