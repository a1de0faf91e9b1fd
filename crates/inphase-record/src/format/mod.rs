//! The messages in a recording. `docs/debugging.md` describes them for other readers.
//!
//! A recording is a run of blocks, each about a second long: a message of events, and then tables of rows and
//! updates of properties. Every message is a MessagePack map, and unknown topics, keys and events are passed over, so
//! that additions need no new version.

mod definition;
mod event;
mod property;
mod rows;
mod table;

pub(crate) use definition::PropertyInfo;
pub(crate) use event::{Change, Correction, Event, Events, Note, SignalInfo, What};
pub(crate) use property::{Entries, Update, Updates, list_order};
pub(crate) use rows::{Bandwidth, Frame, Packet, State};
pub(crate) use table::{Row, Table};

/// Raised only by a change that older readers would misread.
pub(crate) const VERSION: u32 = 1;
pub(crate) const METADATA_NAME: &str = "inphase";
pub(crate) const VERSION_KEY: &str = "format_version";
pub(crate) const CREATED_KEY: &str = "created_unix_s";
pub(crate) const ENCODING: &str = "msgpack";

/// A chunk closes once it has passed 1 MiB, and no message reaches 5 MiB.
pub(crate) const MAX_RECORD_BYTES: usize = 16 << 20;
/// A silent entity's last state, and every entity's properties, are written again this often, so that
/// seeking need look no further back.
pub(crate) const REPEAT_STATE_AFTER_S: f64 = 4.0;
/// A steady state is followed by another within this long, unless its author has died.
pub(crate) const STEADY_FOR_S: f64 = 5.0;

/// One MCAP channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    Events,
    States,
    Frames,
    Up,
    Down,
    Bandwidth,
    Properties,
}

impl Topic {
    pub const ALL: [Self; 7] =
        [Self::Events, Self::States, Self::Frames, Self::Up, Self::Down, Self::Bandwidth, Self::Properties];

    pub fn name(self) -> &'static str {
        match self {
            Self::Events => "/events",
            Self::States => "/states",
            Self::Frames => "/frames",
            Self::Up => "/up",
            Self::Down => "/down",
            Self::Bandwidth => "/bandwidth",
            Self::Properties => "/properties",
        }
    }
}

/// A recorded server or client, numbered in the order in which they were attached.
pub(crate) type PeerIndex = u32;

/// Stores an instant as whole microseconds.
mod micros {
    use inphase::SharedTime;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &SharedTime, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i64(time.as_micros())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SharedTime, D::Error> {
        i64::deserialize(deserializer).map(SharedTime::from_micros)
    }
}
