//! What is recorded every tick, and the columns that it is stored in.

use inphase::{Body, Quat, SharedTime, Vec3, View};

use super::Row;

/// Where an entity was, as one peer knows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct State {
    /// When this was true.
    pub time: SharedTime,
    /// When the peer came to know it.
    pub known: SharedTime,
    pub body: Body,
    pub teleports: u8,
    /// The silence after it means that it still holds, carried on at its rates.
    pub steady: bool,
    /// The peer is its author.
    pub published: bool,
    /// It is only what the peer made of an entity that it predicts, or that rides on another.
    pub estimated: bool,
}

/// What a client drew of an entity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Frame {
    pub time: SharedTime,
    /// The instant depicted.
    pub shown_time: SharedTime,
    pub position: Vec3,
    pub rotation: Quat,
    pub velocity: Vec3,
    pub view: View,
    pub buffer_depth: u64,
    pub extrapolating: bool,
    pub stale: bool,
    /// Counts the revisions that were too large to blend.
    pub snapped: u64,
}

/// One datagram of a connection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Packet {
    pub sent: SharedTime,
    /// Zero for one that was lost on its way here.
    pub bytes: u64,
    /// A sender learns this only of the newest datagram that each answer tells of.
    pub transit_us: Option<u32>,
    pub lost: bool,
}

/// What an entity's states took of a peer's datagrams, sent and received, in one block.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bandwidth {
    pub entity: u64,
    pub bits: u64,
}

/// Lists each column's name, field and, for a real number, the steps in one unit.
macro_rules! columns {
    ($row:ty { $($name:literal: $($field:ident).+ $(* $steps:literal)?,)* }) => {
        impl Row for $row {
            const COLUMNS: &[&str] = &[$($name),*];

            fn cells(&self) -> impl IntoIterator<Item = i64> {
                [$(Cell::to_cell(self.$($field).+ $(* $steps)?)),*]
            }

            #[inline]
            fn from_cells(mut next: impl FnMut() -> i64) -> Self {
                let mut row = Self::default();
                $(
                    let field = &mut row.$($field).+;
                    *field = Cell::from_cell(next());
                    $(*field /= $steps;)?
                )*
                row
            }
        }
    };
}

// The steps are as fine as the finest that a kind can ask of the wire.
columns!(State {
    "time_us": time,
    "known_us": known,
    "x": body.position.x * 1e4,
    "y": body.position.y * 1e4,
    "z": body.position.z * 1e4,
    "qx": body.rotation.x * 1e6,
    "qy": body.rotation.y * 1e6,
    "qz": body.rotation.z * 1e6,
    "qw": body.rotation.w * 1e6,
    "vx": body.velocity.x * 1e4,
    "vy": body.velocity.y * 1e4,
    "vz": body.velocity.z * 1e4,
    "wx": body.spin.x * 1e5,
    "wy": body.spin.y * 1e5,
    "wz": body.spin.z * 1e5,
    "teleports": teleports,
    "steady": steady,
    "published": published,
    "estimated": estimated,
});

columns!(Frame {
    "time_us": time,
    "shown_us": shown_time,
    "x": position.x * 1e4,
    "y": position.y * 1e4,
    "z": position.z * 1e4,
    "qx": rotation.x * 1e6,
    "qy": rotation.y * 1e6,
    "qz": rotation.z * 1e6,
    "qw": rotation.w * 1e6,
    "vx": velocity.x * 1e4,
    "vy": velocity.y * 1e4,
    "vz": velocity.z * 1e4,
    "view": view,
    "buffer_depth": buffer_depth,
    "extrapolating": extrapolating,
    "stale": stale,
    "snapped": snapped,
});

columns!(Packet {
    "sent_us": sent,
    "bytes": bytes,
    "transit_us": transit_us,
    "lost": lost,
});

columns!(Bandwidth {
    "entity": entity,
    "bits": bits,
});

/// A value that is stored as a whole number.
trait Cell {
    fn to_cell(self) -> i64;
    fn from_cell(cell: i64) -> Self;
}

macro_rules! cell {
    ($type:ty, |$value:ident| $to:expr, |$cell:ident| $from:expr) => {
        impl Cell for $type {
            #[inline]
            fn to_cell(self) -> i64 {
                let $value = self;
                $to
            }

            #[inline]
            fn from_cell($cell: i64) -> Self {
                $from
            }
        }
    };
}

/// In the order of their numbers.
const VIEWS: [View; 5] = [View::Auto, View::Buffered, View::Present, View::Spectator, View::Simulated];

cell!(f64, |value| (value + 0.5f64.copysign(value)) as i64, |cell| cell as f64);
cell!(u64, |value| value as i64, |cell| cell as u64);
cell!(u8, |value| value.into(), |cell| cell as u8);
cell!(bool, |value| value.into(), |cell| cell != 0);
cell!(Option<u32>, |value| value.map_or(-1, i64::from), |cell| cell.try_into().ok());
cell!(SharedTime, |time| time.as_micros(), |cell| Self::from_micros(cell));
cell!(View, |view| VIEWS.iter().position(|&each| each == view).unwrap_or(0) as i64, |cell| {
    VIEWS.get(cell as usize).copied().unwrap_or_default()
});
