//! Watching a session from the inside: what it sends, receives and shows. `inphase-record` is built on this.
//!
//! With no observer set, nothing is gathered. With one, the session sends the same bytes by the same code.
//!
//! ```
//! use inphase::observe::{Observation, Observer};
//! use inphase::{Kind, Schema, Server, ServerConfig, SharedTime};
//!
//! struct LogLosses;
//!
//! impl Observer for LogLosses {
//!     fn observe(&mut self, time: SharedTime, observation: Observation<'_>) {
//!         if let Observation::DatagramSettled { client, lost: true, .. } = observation {
//!             println!("{time:?}: a datagram to client {client} was lost");
//!         }
//!     }
//! }
//!
//! let mut server = Server::new(Schema::new("my-game").with_kind(Kind::new("car")), ServerConfig::default())?;
//! server.set_observer(Box::new(LogLosses));
//! # Ok::<(), inphase::Error>(())
//! ```

use crate::ids::{Authority, ClientId, EntityId};
use crate::link::{Fate, Settled};
use crate::model::{Correction, ModelEvent};
use crate::motion::Body;
use crate::properties::Edit;
use crate::schema::{Kind, PropertyDefinition, Schema};
use crate::time::SharedTime;
use crate::view::{Shown, TrackStats};

/// Is told what one client or server sends, receives and shows. It is called inside the tick, so it must be quick.
pub trait Observer: Send + Sync {
    /// `time` is when it happened, by this peer's idea of shared time.
    fn observe(&mut self, time: SharedTime, observation: Observation<'_>);

    /// Asked after each update. An observer that has finished is dropped.
    fn has_finished(&self) -> bool {
        false
    }
}

/// One thing that a session saw. A connection is named by its `client` on both sides.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Observation<'a> {
    /// A frame or a tick has ended. `client` is this peer's id, or `None` on a server.
    #[non_exhaustive]
    Update { schema: &'a Schema, client: Option<ClientId> },
    /// This peer has come to know an entity.
    #[non_exhaustive]
    Appeared { entity: EntityId, kind: &'a Kind, payload: &'a [u8], authority: Authority },
    /// Another authority now moves the entity.
    #[non_exhaustive]
    AuthorityChanged { entity: EntityId, authority: Authority },
    /// The entity was despawned or went out of range, at the observation's time.
    #[non_exhaustive]
    Gone { entity: EntityId },
    /// Where an entity was. A kind without motion has no states, and is never [`Shown`](Self::Shown).
    State(EntityState<'a>),
    /// One of an entity's properties has a new value or has lost it. Each that it has is reported after it appears.
    ///
    /// `key` is empty unless the property is a map or a list. Both it and `value` are in postcard's format.
    #[non_exhaustive]
    Property { entity: EntityId, property: &'a PropertyDefinition, key: &'a [u8], value: Option<&'a [u8]> },
    /// What a client drew of an entity in this frame.
    #[non_exhaustive]
    Shown { entity: EntityId, shown: &'a Shown, stats: &'a TrackStats },
    /// What one state took of a datagram that this peer sent or received.
    #[non_exhaustive]
    StateBits { entity: EntityId, bits: usize },
    /// Numbers count up from zero in each direction.
    #[non_exhaustive]
    DatagramSent { client: ClientId, number: u64, bytes: usize },
    /// A server cannot read a client's clock, so it takes `sent` to be half a round trip ago.
    #[non_exhaustive]
    DatagramReceived { client: ClientId, number: u64, bytes: usize, sent: SharedTime },
    /// The newest of our datagrams that the other side has, which reached it at `arrived`. It follows the
    /// [`DatagramReceived`](Self::DatagramReceived) that told of it.
    #[non_exhaustive]
    DatagramAnswered { client: ClientId, number: u64, arrived: SharedTime },
    /// The fate of one of our datagrams. They settle in the order sent.
    #[non_exhaustive]
    DatagramSettled { client: ClientId, number: u64, lost: bool },
    /// The connection has ended.
    #[non_exhaustive]
    Disconnected { client: ClientId, reason: &'a str },
    /// A client's mapping to shared time has started afresh, because a clock stepped.
    ClockReset,
    /// The server refused an owner's motion.
    #[non_exhaustive]
    OwnerCorrected { entity: EntityId, owner: ClientId, reason: &'a str },
    /// The server's state differed from this client's prediction.
    Correction(&'a Correction),
    /// A client's model raised this.
    Model(&'a ModelEvent),
}

/// The motion of an entity's reference point in the world at one instant, and its signals.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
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
#[non_exhaustive]
pub enum StateSource {
    /// Its own game or model published it.
    Published,
    /// It arrived, at the observation's time.
    Received,
    /// It has no states of the entity in the world, which rides on a base or is predicted here.
    Estimated,
}

/// A session's observer, if it has one.
#[derive(Default)]
pub(crate) struct ObserverSlot(Option<Box<dyn Observer>>);

impl ObserverSlot {
    pub fn new(observer: Box<dyn Observer>) -> Self {
        Self(Some(observer))
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub fn tell(&mut self, time: SharedTime, observation: Observation<'_>) {
        if let Some(observer) = &mut self.0 {
            observer.observe(time, observation);
        }
    }

    #[inline]
    pub fn tell_settled(&mut self, time: SharedTime, client: ClientId, settled: Settled) {
        let (number, lost) = (settled.number, settled.fate == Fate::Lost);
        self.tell(time, Observation::DatagramSettled { client, number, lost });
    }

    pub fn tell_properties(&mut self, time: SharedTime, entity: EntityId, kind: &Kind, changes: &[Edit]) {
        for change in changes {
            if let Some((key, value)) = change.entry() {
                let property = &kind.properties[usize::from(change.property)];
                self.tell(time, Observation::Property { entity, property, key, value });
            }
        }
    }

    /// Ends a frame or a tick.
    pub fn end_update(&mut self, time: SharedTime, schema: &Schema, client: Option<ClientId>) {
        self.tell(time, Observation::Update { schema, client });
        self.0.take_if(|observer| observer.has_finished());
    }
}
