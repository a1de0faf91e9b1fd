//! Carries a property list through a server that knows nothing of FlightGear, byte for byte.
//!
//! The list is the payload of an entity, so it travels once and reliably. Each pair of bytes that changes afterwards
//! gets one of the entity's signals, which holds the pair's place and its value. Signals travel together and only as
//! differences, so a viewer always has a list that was really sent, for a few bytes. When the list's length changes
//! or the signals run out, a new entity takes over.

use super::schema::PATCH_SIGNALS;
use crate::Properties;

/// The changes to one payload.
#[derive(Clone, Debug)]
pub(super) struct Patches {
    payload: Vec<u8>,
    /// Which pair of bytes each signal in use stands for. A pair keeps its signal, so that differences stay small.
    pairs: Vec<usize>,
}

impl Patches {
    pub fn new(payload: &Properties) -> Self {
        Self { payload: payload.as_bytes().to_vec(), pairs: Vec::new() }
    }

    /// The values of the first signals that turn the payload into `list`, or `None` if it needs a new payload.
    pub fn signals_for(&mut self, list: &Properties) -> Option<Vec<i32>> {
        let list = Some(list.as_bytes()).filter(|list| list.len() == self.payload.len())?;
        for (pair, (old, new)) in self.payload.chunks(2).zip(list.chunks(2)).enumerate() {
            if old != new && !self.pairs.contains(&pair) {
                self.pairs.push(pair);
            }
        }
        let signal = |&pair: &usize| {
            // Places count from one, so that zero is a signal not in use.
            let [high, low] = (pair as u16 + 1).to_be_bytes();
            i32::from_be_bytes([high, low, list[2 * pair], list.get(2 * pair + 1).copied().unwrap_or(0)])
        };
        (self.pairs.len() <= PATCH_SIGNALS.len()).then(|| self.pairs.iter().map(signal).collect())
    }
}

/// The list that another bridge's payload and signals stand for, if they make sense.
pub(super) fn apply(payload: &[u8], signals: impl Iterator<Item = i32>) -> Option<Properties> {
    let mut list = payload.to_vec();
    for signal in signals.take_while(|signal| *signal != 0) {
        let [high, low, value @ ..] = signal.to_be_bytes();
        let pair = list.chunks_mut(2).nth(usize::from(u16::from_be_bytes([high, low]).checked_sub(1)?))?;
        pair.copy_from_slice(&value[..pair.len()]);
    }
    Properties::from_bytes(&list)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_list_is_rebuilt_exactly_until_the_signals_run_out(
            payload in prop::collection::vec(any::<u8>(), 4..=972),
            rounds in prop::collection::vec(prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..60), 1..6),
        ) {
            let mut patches = Patches::new(&Properties::from_bytes(&payload).unwrap());
            let (mut bytes, mut changes) = (payload.clone(), 0);
            for round in rounds {
                round.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
                changes += round.len();
                let list = Properties::from_bytes(&bytes).unwrap();
                match patches.signals_for(&list) {
                    Some(signals) => prop_assert_eq!(apply(&payload, signals.into_iter()), Some(list)),
                    None => prop_assert!(changes > PATCH_SIGNALS.len()),
                }
            }
        }
    }

    #[test]
    fn a_patch_outside_the_list_or_a_list_too_long_for_a_datagram_is_refused() {
        for signal in [1, 3 << 16, -1] {
            assert_eq!(apply(&[0; 4], [signal].into_iter()), None);
        }
        assert_eq!(apply(&[0; 973], std::iter::empty()), None);
    }
}
