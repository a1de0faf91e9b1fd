//! Lists as entries under sorted keys. An item keeps its key while it stays, so an insertion or a removal anywhere
//! changes one entry.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::store::Properties;

/// Leaves room to insert between two items four times before the list is numbered afresh.
const KEY_SPACING: i64 = 16;
/// Keys past this were not made here, and could overflow.
const MAX_KEY: u64 = 1 << 60;

/// The list's items with their keys, in order.
pub(super) fn items(store: &Properties, property: u8) -> Vec<(i64, &[u8])> {
    let decoded =
        store.entries(property).filter_map(|(key, item)| Some((postcard::from_bytes(key).ok()?, item)));
    let mut items: Vec<_> = decoded.collect();
    items.sort_unstable();
    items
}

/// A rising key for each of the `new` items, which keeps as many of the `old` entries as it can.
pub(super) fn keys_for(old: &[(i64, &[u8])], new: &[Vec<u8>]) -> Vec<i64> {
    reuse_keys(old, new).unwrap_or_else(|| (0..new.len() as i64).map(|place| place * KEY_SPACING).collect())
}

fn reuse_keys(old: &[(i64, &[u8])], new: &[Vec<u8>]) -> Option<Vec<i64>> {
    if old.iter().any(|(key, _)| key.unsigned_abs() > MAX_KEY) {
        return None;
    }
    let old_items: Vec<&[u8]> = old.iter().map(|&(_, item)| item).collect();
    let new_items: Vec<&[u8]> = new.iter().map(Vec::as_slice).collect();
    let mut kept = vec![None; new.len()];
    for operation in capture_diff_slices(Algorithm::Myers, &old_items, &new_items) {
        let (tag, from, to) = operation.as_tag_tuple();
        if matches!(tag, DiffTag::Equal | DiffTag::Replace) {
            from.zip(to).for_each(|(from, to)| kept[to] = Some(old[from].0));
        }
    }
    let mut keys = Vec::with_capacity(new.len());
    for run in kept.split_inclusive(Option::is_some) {
        let next = run[run.len() - 1];
        let added = run.len() as i64 - i64::from(next.is_some());
        let (start, step) = match (keys.last(), next) {
            (Some(&previous), Some(next)) => (previous, (next - previous) / (added + 1)),
            (Some(&previous), None) => (previous, KEY_SPACING),
            (None, next) => (next.unwrap_or(added * KEY_SPACING) - (added + 1) * KEY_SPACING, KEY_SPACING),
        };
        if step == 0 {
            return None;
        }
        keys.extend((1..=added).map(|place| start + place * step).chain(next));
    }
    Some(keys)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rekey(keys: &[i64], old: &[u8], new: &[u8]) -> Vec<i64> {
        let old: Vec<_> = keys.iter().copied().zip(old.chunks(1)).collect();
        keys_for(&old, &new.iter().map(|&item| vec![item]).collect::<Vec<_>>())
    }

    #[test]
    fn items_that_stay_keep_their_keys() {
        assert_eq!(rekey(&[], &[], &[1, 2, 3]), [0, 16, 32]);
        assert_eq!(rekey(&[0, 16, 32], &[1, 2, 3], &[2, 3, 4]), [16, 32, 48]);
        assert_eq!(rekey(&[0, 16, 32], &[1, 2, 3], &[9, 1, 8, 2, 7]), [-16, 0, 8, 16, 32]);
    }

    proptest! {
        #[test]
        fn keys_always_rise(lists in prop::collection::vec(prop::collection::vec(0..5u8, 0..40), 1..12)) {
            let (mut keys, mut old) = (Vec::new(), Vec::new());
            for new in lists {
                keys = rekey(&keys, &old, &new);
                prop_assert!(keys.len() == new.len() && keys.is_sorted_by(|a, b| a < b));
                old = new;
            }
        }
    }
}
