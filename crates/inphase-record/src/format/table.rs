//! Rows stored by column, each as whole numbers differenced twice.
//!
//! Smooth motion then leaves small numbers, which MessagePack keeps in a byte or two, and anything constant leaves
//! zeros, which compress away.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use super::PeerIndex;

/// Keeps a message under 4 MiB, even with every signal that a kind can have.
const MAX_ROWS: usize = 4096;

/// Something with a whole number for each of some named columns.
pub(crate) trait Row: Default {
    const COLUMNS: &[&str];

    fn cells(&self) -> impl IntoIterator<Item = i64>;
    fn from_cells(next: impl FnMut() -> i64) -> Self;
}

/// Some rows about one entity or connection, from one peer.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Table<R> {
    pub peer: PeerIndex,
    /// The bits of the entity's id, or the client's.
    pub id: u64,
    pub rows: Vec<R>,
    /// A column for each of the entity's signals.
    pub signals: Vec<Vec<f64>>,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a, S> {
    peer: PeerIndex,
    id: u64,
    #[serde(borrow)]
    columns: BTreeMap<&'a str, Vec<i64>>,
    signals: Vec<Vec<S>>,
}

/// A signal's value, which on the wire is a whole number or at best an `f32`.
struct Short(f64);

impl Serialize for Short {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as i32 {
            whole if f64::from(whole) == self.0 => serializer.serialize_i32(whole),
            _ => serializer.serialize_f32(self.0 as f32),
        }
    }
}

impl<R: Row> Table<R> {
    pub fn new(peer: PeerIndex, id: u64) -> Self {
        Self { peer, id, ..Self::default() }
    }

    pub fn signals_of(&self, row: usize) -> impl Iterator<Item = f64> {
        self.signals.iter().map(move |column| column[row])
    }

    /// As many messages as the rows need.
    pub fn encode(&self) -> impl Iterator<Item = Vec<u8>> {
        self.rows.chunks(MAX_ROWS).enumerate().map(|(index, rows)| {
            let mut columns = vec![(Differences::default(), Vec::new()); R::COLUMNS.len()];
            columns.iter_mut().for_each(|(_, cells)| cells.reserve(rows.len()));
            for row in rows {
                for ((differences, cells), cell) in columns.iter_mut().zip(row.cells()) {
                    cells.push(differences.take(cell));
                }
            }
            let shorten = |column: &Vec<f64>| {
                column[index * MAX_ROWS..][..rows.len()].iter().copied().map(Short).collect()
            };
            let stored = Stored {
                peer: self.peer,
                id: self.id,
                columns: R::COLUMNS
                    .iter()
                    .copied()
                    .zip(columns.into_iter().map(|(_, cells)| cells))
                    .collect(),
                signals: self.signals.iter().map(shorten).collect(),
            };
            rmp_serde::to_vec_named(&stored).expect("numbers and names always encode")
        })
    }

    /// `None` if the message is malformed.
    pub fn decode(message: &[u8]) -> Option<Self> {
        let Stored::<f64> { peer, id, mut columns, signals } = rmp_serde::from_slice(message).ok()?;
        let mut columns: Vec<_> =
            R::COLUMNS.iter().map(|name| columns.remove(name)).collect::<Option<_>>()?;
        let length = columns[0].len();
        if columns.iter().map(Vec::len).chain(signals.iter().map(Vec::len)).any(|each| each != length) {
            return None;
        }
        for column in &mut columns {
            let mut differences = Differences::default();
            for cell in column {
                *cell = differences.restore(*cell);
            }
        }
        let mut rows = Vec::with_capacity(length);
        for row in 0..length {
            let mut columns = columns.iter();
            rows.push(R::from_cells(|| columns.next().map_or(0, |column| column[row])));
        }
        Some(Self { peer, id, rows, signals })
    }
}

#[derive(Clone, Copy, Default)]
struct Differences {
    value: i64,
    step: i64,
}

impl Differences {
    #[inline]
    fn take(&mut self, value: i64) -> i64 {
        let step = value.wrapping_sub(std::mem::replace(&mut self.value, value));
        step.wrapping_sub(std::mem::replace(&mut self.step, step))
    }

    #[inline]
    fn restore(&mut self, difference: i64) -> i64 {
        self.step = self.step.wrapping_add(difference);
        self.value = self.value.wrapping_add(self.step);
        self.value
    }
}

#[cfg(test)]
mod tests {
    use inphase::{Body, SharedTime, Vec3};
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::format::{Bandwidth, State};

    fn round_trip<R: Row>(table: &Table<R>) -> Vec<Table<R>> {
        table.encode().map(|message| Table::decode(&message).unwrap()).collect()
    }

    #[test]
    fn a_long_table_is_split_with_its_signals() {
        let rows: Vec<_> = (0..MAX_ROWS as u64 + 2).map(|bits| Bandwidth { entity: 1, bits }).collect();
        let signals = vec![rows.iter().map(|row| row.bits as f64).collect()];
        let parts = round_trip(&Table { peer: 1, id: 2, rows: rows.clone(), signals });
        let expected = vec![vec![MAX_ROWS as f64, MAX_ROWS as f64 + 1.0]];
        assert_eq!(parts[1], Table { peer: 1, id: 2, rows: rows[MAX_ROWS..].to_vec(), signals: expected });
    }

    proptest! {
        #[test]
        fn whole_numbers_and_signals_come_back_exactly(cells in vec(any::<(u64, u64, i32, f32)>(), 1..50)) {
            let rows = cells.iter().map(|&(entity, bits, ..)| Bandwidth { entity, bits }).collect();
            let signals = cells.iter().map(|&(.., whole, real)| (f64::from(whole), f64::from(real))).unzip();
            let table = Table { peer: 3, id: u64::MAX, rows, signals: <[_; 2]>::from(signals).into() };
            prop_assert_eq!(round_trip(&table), [table]);
        }

        #[test]
        fn a_state_comes_back_to_a_twentieth_of_a_millimetre(
            states in vec((-1i64 << 52..1 << 52, -1e9..1e9, -1e6..1e6), 1..50),
        ) {
            let state = |&(micros, x, speed): &(i64, f64, f64)| State {
                time: SharedTime::from_micros(micros),
                body: Body { position: Vec3::X * x, velocity: Vec3::Z * speed, ..Body::default() },
                ..State::default()
            };
            let table = Table { rows: states.iter().map(state).collect(), ..Table::default() };
            for (before, after) in table.rows.iter().zip(&round_trip(&table)[0].rows) {
                prop_assert_eq!(before.time, after.time);
                prop_assert!(before.body.position.distance(after.body.position) < 5.1e-5);
                prop_assert!(before.body.velocity.distance(after.body.velocity) < 5.1e-5);
            }
        }

        #[test]
        fn a_damaged_message_is_refused_or_keeps_its_shape(at in any::<prop::sample::Index>(), byte: u8) {
            let table = Table { peer: 0, id: 0, rows: vec![State::default(); 3], signals: vec![vec![0.5; 3]] };
            let mut message = table.encode().next().unwrap();
            *at.get_mut(&mut message) = byte;
            if let Some(table) = Table::<State>::decode(&message) {
                prop_assert!(table.signals.iter().all(|column| column.len() == table.rows.len()));
            }
        }
    }
}
