//! A run of one entity's moves, as a client sends it in every packet.
//!
//! Each move travels several times, so each input after the first is only the bytes that changed.
//!
//! | Field | Form |
//! |---|---|
//! | Head | One byte: the count times 4, plus 2 with a claim, plus 1 for variable steps. Zero is not a run. |
//! | Entity | Two varints |
//! | Start | The tick's low 16 bits, then for variable steps a byte of 256ths |
//! | Claim | A varint of 256ths or ticks back from the last move's end, the digest, then three 16-bit coordinates |
//! | Each move | For variable steps, a varint of 256ths. Then the input. |
//! | First input | A length byte and the bytes |
//! | Later input | A bit mask, then the changed bytes. Bit 0 instead says that a length and all the bytes follow. |

use serde::de::DeserializeOwned;

use super::codec::InputBytes;
use super::history::History;
use super::tick::{GRAIN, Moment, TICK};
use crate::EntityId;

/// What the head byte can count.
pub(crate) const MAX_RUN: usize = 63;
/// The start's 16 bits of ticks wrap after this many moments.
const WRAP: i64 = TICK << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Move {
    pub start: Moment,
    pub end: Moment,
    pub input: InputBytes,
}

/// What a client says came of its moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Claim {
    pub moment: Moment,
    pub digest: u32,
    /// The low bits of the position in centimetres: enough to tell a visible error from an invisible one.
    pub position: [u16; 3],
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Run {
    pub entity: EntityId,
    pub is_fixed: bool,
    /// From 1 to [`MAX_RUN`], each starting where the last ended.
    pub moves: Vec<Move>,
    /// For a moment no later than the last move's end.
    pub claim: Option<Claim>,
}

impl Claim {
    pub fn of(history: &History, index: usize) -> Self {
        let position = history.frames.motion(index).0.position.to_array();
        Self {
            moment: history.mark(index).end,
            digest: history.frames.digest(index),
            position: position.map(|metres| (metres * 100.0) as i64 as u16),
        }
    }

    pub fn is_near(&self, other: &Self) -> bool {
        (0..3).all(|axis| (self.position[axis].wrapping_sub(other.position[axis]) as i16).unsigned_abs() <= 1)
    }
}

impl Run {
    pub fn write(&self, out: &mut Vec<u8>) {
        let (Some(first), Some(last)) = (self.moves.first(), self.moves.last()) else { return };
        let unit = if self.is_fixed { TICK } else { GRAIN };
        out.push(
            (self.moves.len() as u8) << 2 | u8::from(self.claim.is_some()) << 1 | u8::from(!self.is_fixed),
        );
        put(out, &self.entity);
        let [fraction, low, high, ..] = (i64::from(first.start) / GRAIN).to_le_bytes();
        out.extend([low, high]);
        out.extend((!self.is_fixed).then_some(fraction));
        if let Some(claim) = self.claim {
            put(out, &(((last.end - claim.moment) / unit) as u32));
            put(out, &(claim.digest.to_le_bytes(), claim.position.map(u16::to_le_bytes)));
        }
        let mut previous = None;
        for each in &self.moves {
            if !self.is_fixed {
                put(out, &(((each.end - each.start) / GRAIN) as u16));
            }
            write_input(out, &each.input, previous.replace(&each.input));
        }
    }

    /// Takes a run off the front of `bytes`. Of the moments that its start could mean, it takes the nearest.
    pub fn read(bytes: &mut &[u8], near: Moment) -> Option<Self> {
        let (head, entity, [low, high]): (u8, EntityId, [u8; 2]) = take(bytes)?;
        let is_fixed = head & 1 == 0;
        let fraction = if is_fixed { 0 } else { take(bytes)? };
        let wrapped = i64::from(u32::from_le_bytes([fraction, low, high, 0])) * GRAIN;
        let mut start = near + ((wrapped - i64::from(near) + WRAP / 2).rem_euclid(WRAP) - WRAP / 2);
        let claim: Option<(u32, [u8; 4], [[u8; 2]; 3])> =
            if head & 2 == 0 { None } else { Some(take(bytes)?) };
        let mut moves: Vec<Move> = Vec::with_capacity((head >> 2).into());
        for _ in 0..head >> 2 {
            let end = start + if is_fixed { TICK } else { i64::from(take::<u16>(bytes)?) * GRAIN };
            moves.push(Move { start, end, input: read_input(bytes, moves.last().map(|last| &last.input))? });
            start = end;
        }
        let claim = claim.map(|(back, digest, position)| Claim {
            moment: start - i64::from(back) * if is_fixed { TICK } else { GRAIN },
            digest: u32::from_le_bytes(digest),
            position: position.map(u16::from_le_bytes),
        });
        (!moves.is_empty()).then_some(Self { entity, is_fixed, moves, claim })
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

/// Appends one of the protocol's own values.
pub(crate) fn put(out: &mut Vec<u8>, value: &impl serde::Serialize) {
    postcard::to_io(value, out).expect("the protocol's types serialise");
}

/// Takes one of the protocol's own values off the front.
pub(crate) fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn run_of(start: Moment, is_fixed: bool, moves: &[(u16, Vec<u8>)], claim: Option<(u8, u32)>) -> Run {
        let unit = if is_fixed { TICK } else { GRAIN };
        let mut end = start.floor(unit);
        let place = |(span, input): &(u16, Vec<u8>)| {
            let start = end;
            end = start + if is_fixed { TICK } else { i64::from(*span) * GRAIN };
            Move { start, end, input: InputBytes::copy_of(input).unwrap() }
        };
        let moves = moves.iter().map(place).collect();
        let claim = claim.map(|(back, digest)| Claim {
            moment: end - i64::from(back) * unit,
            digest,
            position: [1, 2, 65_535],
        });
        Run { entity: EntityId::from_bits(1 << 32 | 7), is_fixed, moves, claim }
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
            claim: Option<(u8, u32)>,
        ) {
            let run = run_of(start.into(), is_fixed, &moves, claim);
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
