//! What happens now and then, as against every tick.

use inphase::{Authority, SharedTime, Signal};
use serde::{Deserialize, Serialize};

use super::{PeerIndex, PropertyInfo, micros};

/// The message that opens a block. A block with many events has several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Events {
    #[serde(rename = "from_us", with = "micros")]
    pub from: SharedTime,
    #[serde(rename = "to_us", with = "micros")]
    pub to: SharedTime,
    pub events: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Event {
    pub peer: PeerIndex,
    #[serde(rename = "time_us", with = "micros")]
    pub time: SharedTime,
    pub what: What,
}

/// Entities and clients are named by the bits of their ids.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum What {
    /// Introduces the peer. A server has no `client`.
    Peer {
        name: String,
        game: String,
        client: Option<u32>,
    },
    Appeared {
        entity: u64,
        kind: String,
        signals: Vec<SignalInfo>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        properties: Vec<PropertyInfo>,
        #[serde(default, rename = "motionless", skip_serializing_if = "std::ops::Not::not")]
        is_motionless: bool,
        payload: Vec<u8>,
        authority: Authority,
    },
    Authority {
        entity: u64,
        authority: Authority,
    },
    Gone {
        entity: u64,
    },
    Correction(Correction),
    /// The server refused an owner's motion.
    Overruled {
        entity: u64,
        owner: u32,
        reason: String,
    },
    /// A predicted entity jumped instead of being blended.
    Snapped {
        entity: u64,
        cause: String,
    },
    Fault {
        entity: u64,
        fault: String,
    },
    /// The peer has just gone this long without a frame or a tick.
    Stalled {
        seconds: f64,
    },
    ClockReset,
    /// The peer has sent or received its first datagram on this client's connection.
    Connected {
        client: u32,
    },
    Disconnected {
        client: u32,
        reason: String,
    },
    /// The disk fell behind, and this many of the peer's rows are missing.
    Dropped {
        rows: u64,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Correction {
    pub entity: u64,
    pub tick: i64,
    pub error_m: f64,
    pub fields: Vec<Change>,
    /// How many more fields differed.
    pub more_fields: usize,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub name: String,
    pub predicted: String,
    pub actual: String,
}

/// An entry of the server's Debug buffer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub tick: i64,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SignalInfo {
    pub name: String,
    pub blend: Blend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Blend {
    Step,
    Degrees,
    Radians,
    Timer,
    #[serde(other)]
    Linear,
}

impl SignalInfo {
    pub fn of(signal: &Signal) -> Self {
        let blend = match signal.full_turn() {
            Some(360.0) => Blend::Degrees,
            Some(_) => Blend::Radians,
            None if signal.steps() => Blend::Step,
            None if is_timer(signal) => Blend::Timer,
            None => Blend::Linear,
        };
        Self { name: signal.name().to_owned(), blend }
    }

    /// A signal that blends as the recorded one did.
    pub fn signal(&self) -> Signal {
        match self.blend {
            Blend::Step => Signal::integer(&self.name),
            Blend::Degrees => Signal::angle_deg(&self.name),
            Blend::Radians => Signal::angle_rad(&self.name),
            Blend::Timer => Signal::timer(&self.name),
            Blend::Linear => Signal::float(&self.name),
        }
    }
}

fn is_timer(signal: &Signal) -> bool {
    // With both made local controls, only their types can differ.
    signal.clone().local().control() == Signal::timer(signal.name()).local().control()
}
