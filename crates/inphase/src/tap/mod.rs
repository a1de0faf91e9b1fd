//! Watching a session from the inside, to record it.
//!
//! This is the private line to `inphase-record`. With no tap set, nothing is gathered.

mod roster;

pub use crate::model::correction::{Correction, FieldChange};
pub(crate) use roster::Tapped;

use crate::ids::{Authority, ClientId, EntityId};
use crate::model::ModelEvent;
use crate::motion::{Body, Signal, SignalRange};
use crate::schema::{Kind, Schema};
use crate::time::SharedTime;
use crate::view::{Shown, TrackStats};

/// Is told what one client or server sends, receives and shows. It is called inside the tick, so it must be quick.
pub trait Tap: Send + Sync {
    /// `time` is when it happened, by this peer's idea of shared time.
    fn observe(&mut self, time: SharedTime, observation: Observation<'_>);

    /// Asked after each update. A tap that has finished is dropped.
    fn has_finished(&self) -> bool;
}

/// One thing that a session saw. A connection is named by its `client` on both sides.
#[derive(Clone, Copy, Debug)]
pub enum Observation<'a> {
    /// A frame or a tick has ended. `client` is this peer's id, or `None` on a server.
    Update {
        schema: &'a Schema,
        client: Option<ClientId>,
    },
    /// This peer has come to know an entity.
    Appeared {
        entity: EntityId,
        kind: &'a Kind,
        payload: &'a [u8],
        authority: Authority,
    },
    AuthorityChanged {
        entity: EntityId,
        authority: Authority,
    },
    /// The entity was despawned or went out of range, at the observation's time.
    Gone {
        entity: EntityId,
    },
    /// Where an entity was.
    State(EntityState<'a>),
    /// What a client drew of an entity in this frame.
    Shown {
        entity: EntityId,
        shown: &'a Shown,
        stats: &'a TrackStats,
    },
    /// What one state took of a datagram that this peer sent or received.
    StateBits {
        entity: EntityId,
        bits: usize,
    },
    /// Numbers count up from zero in each direction.
    DatagramSent {
        client: ClientId,
        number: u64,
        bytes: usize,
    },
    /// A server cannot read a client's clock, so it takes `sent` to be half a round trip ago.
    DatagramReceived {
        client: ClientId,
        number: u64,
        bytes: usize,
        sent: SharedTime,
    },
    /// The newest of our datagrams that the other side has, which reached it at `arrived`. It follows the
    /// [`DatagramReceived`](Self::DatagramReceived) that told of it.
    DatagramAnswered {
        client: ClientId,
        number: u64,
        arrived: SharedTime,
    },
    /// The fate of one of our datagrams. They settle in the order sent.
    DatagramSettled {
        client: ClientId,
        number: u64,
        lost: bool,
    },
    Disconnected {
        client: ClientId,
        reason: &'a str,
    },
    /// A client's mapping to shared time has started afresh, because a clock stepped.
    ClockReset,
    /// The server refused an owner's motion.
    OwnerCorrected {
        entity: EntityId,
        owner: ClientId,
        reason: &'a str,
    },
    /// The server's state differed from this client's prediction.
    Correction(&'a Correction),
    /// A client's model raised this.
    Model(&'a ModelEvent),
}

/// The motion of an entity's reference point in the world at one instant, and its signals.
#[derive(Clone, Copy, Debug)]
pub struct EntityState<'a> {
    /// The entity.
    pub entity: EntityId,
    /// Its kind.
    pub kind: &'a Kind,
    /// When this was true.
    pub time: SharedTime,
    /// The motion, with rates for each second of shared time.
    pub body: Body,
    /// In the order of the kind's signals.
    pub signals: &'a [f64],
    /// Counts teleports, wrapping.
    pub teleports: u8,
    /// No state follows for as long as this one, carried on at its rates, describes the entity.
    pub steady: bool,
    /// How this peer knows.
    pub source: StateSource,
}

/// How a peer knows an [`EntityState`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateSource {
    /// Its own game or model published it.
    Published,
    /// It arrived, at the observation's time.
    Received,
    /// It has no states of the entity in the world, which rides on a base or is predicted here.
    Estimated,
}

impl Signal {
    /// Whether the value steps from one state to the next, instead of blending.
    #[doc(hidden)]
    pub fn steps(&self) -> bool {
        self.range.steps()
    }

    /// Where an angle wraps round: 360 or 2π. `None` for any other signal.
    #[doc(hidden)]
    pub fn full_turn(&self) -> Option<f64> {
        match self.range {
            SignalRange::Angle { full_turn } => Some(full_turn),
            _ => None,
        }
    }
}
