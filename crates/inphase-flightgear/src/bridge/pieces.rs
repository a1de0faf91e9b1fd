//! A property list as the entries of a map, which give back its bytes when they are joined in the order of their keys.
//!
//! Each FlightGear property is one entry, under its id, so that one which changes, comes or goes leaves the rest alone.
//! Ids mostly rise through a list. Wherever one does not, a new run begins, and the run's number is the key's high half.

use std::collections::BTreeMap;

use crate::Properties;

/// From an unknown id on, nothing says where entries end. Pieces of this length cost about as much as their keys do.
const UNREAD_PIECE_BYTES: usize = 8;

pub(super) type Pieces = BTreeMap<u32, Vec<u8>>;

pub(super) fn split(list: &Properties) -> Pieces {
    let bytes = list.as_bytes();
    let entries: Vec<_> = list.entries().map(|(id, _, place)| (id, place)).collect();
    let end = entries.last().map_or(Properties::MARK_BYTES, |(_, place)| place.end);
    let known = entries.into_iter().map(|(id, place)| (id, &bytes[place]));
    let unread = (0..).zip(bytes[end..].chunks(UNREAD_PIECE_BYTES));

    let (mut pieces, mut key) = (Pieces::from([(0, bytes[..Properties::MARK_BYTES].to_vec())]), 0);
    for (id, piece) in known.chain(unread) {
        let run = (key >> 16) + u32::from(id <= key as u16);
        key = run << 16 | u32::from(id);
        pieces.insert(key, piece.to_vec());
    }
    pieces
}

/// `None` if another bridge's pieces are too few or too many for a datagram.
pub(super) fn join(pieces: Pieces) -> Option<Properties> {
    Properties::from_bytes(&pieces.into_values().flatten().collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{Encoding, Value};

    proptest! {
        #[test]
        fn every_list_is_rebuilt_exactly_whatever_its_order_and_its_ending(
            ids in prop::collection::vec(prop_oneof![100..104u16, 10200..10204u16], 0..60),
            encoding in prop_oneof![Just(Encoding::V1), Just(Encoding::V2)],
            ending in prop::collection::vec(any::<u8>(), 0..480),
        ) {
            let entries: Vec<_> = (0u8..).zip(ids).map(|(place, id)| (id, Value::Float(place.into()))).collect();
            let bytes = [Properties::encode(encoding, &entries).unwrap().as_bytes(), &ending].concat();
            let list = Properties::from_bytes(&bytes).unwrap();
            prop_assert_eq!(join(split(&list)), Some(list));
        }
    }

    #[test]
    fn a_change_after_an_unknown_id_touches_one_piece() {
        let mut bytes = vec![0x7f; 400];
        let before = split(&Properties::from_bytes(&bytes).unwrap());
        bytes[200] = 0;
        let after = split(&Properties::from_bytes(&bytes).unwrap());
        assert_eq!(after.iter().filter(|(key, piece)| before[key] != **piece).count(), 1);
    }

    #[test]
    fn pieces_that_no_datagram_could_hold_are_refused() {
        assert_eq!(join(Pieces::new()), None);
        assert_eq!(join(Pieces::from([(0, vec![0; 4]), (9, vec![0; 969])])), None);
    }
}
