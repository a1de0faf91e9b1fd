//! The messages between servers: a header and then items, all in postcard's format.
//!
//! A subscriber may begin or lose its place at any message. So a state stands alone, and whatever does not is numbered.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::cause::Refusal;
use crate::checks::check_limit;
use crate::codec::state::State;
use crate::error::Error;
use crate::ids::{Authority, ClientId, EntityId};
use crate::messages::{Envelope, To};
use crate::model::{CuePolicy, CueRecord};
use crate::properties::Edit;
use crate::protocol::{Origin, PROTOCOL_VERSION, encode};
use crate::schema::Declaration;
use crate::server::world::{Audiences, Index, Record, World};
use crate::time::{LocalTime, SharedTime};

/// No item is added to a message that has reached this.
const FULL_BYTES: usize = 32_768;
/// A full message and then the longest item, which is a commit.
pub(crate) const MAX_MESSAGE_BYTES: usize = 131_072;
/// Past this, nobody is polling, and new items are dropped.
const MAX_WAITING_BYTES: usize = 32 << 20;

/// Who a message between servers is for. It displays as ASCII words and numbers joined by dots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic(Audience);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Audience {
    World,
    Server(u32),
    Region([i64; 3]),
}

impl Topic {
    pub(super) const WORLD: Self = Self(Audience::World);

    pub(super) fn server(number: u32) -> Self {
        Self(Audience::Server(number))
    }

    pub(super) fn region(cell: [i64; 3]) -> Self {
        Self(Audience::Region(cell))
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Audience::World => formatter.write_str("all"),
            Audience::Server(number) => write!(formatter, "server.{number}"),
            Audience::Region([x, y, z]) => write!(formatter, "region.{x}.{y}.{z}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Header {
    version: u16,
    pub from: u32,
    pub sent: SharedTime,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Item {
    Heartbeat(Heartbeat),
    AskSchema,
    Schema {
        edition: u32,
        schema: Declaration,
    },
    Ping {
        sent: LocalTime,
    },
    Pong {
        ping_sent: LocalTime,
        arrived: SharedTime,
    },
    Update(Update),
    AskEntity(EntityId),
    Description(Description),
    Gone {
        entity: EntityId,
        time: SharedTime,
        cue_count: u32,
    },
    /// A reliable cue has its place in the entity's count.
    Cue {
        cue: CueRecord,
        policy: CuePolicy,
        number: Option<u32>,
    },
    /// Asks for the entity's reliable cues past this count, and for its despawn if there has been one.
    AskMissed {
        entity: EntityId,
        cue_count: u32,
    },
    /// The entity's cues up to this count are no longer kept.
    CuesExpired {
        entity: EntityId,
        cue_count: u32,
    },
    Request {
        entity: EntityId,
        client: ClientId,
    },
    Refusal {
        entity: EntityId,
        client: ClientId,
        refusal: Refusal,
    },
    /// Brings a mirror's properties from the version before to this one.
    Properties {
        entity: EntityId,
        version: u32,
        time: SharedTime,
        edits: Vec<Edit>,
        audiences: Audiences,
    },
    /// A reliable one has its place in the sender's [log](super::message_log).
    Message {
        message: Relayed,
        number: Option<u64>,
    },
    /// Asks for the log from this number on.
    AskMessages(u64),
    /// The log no longer has what came before this number.
    MessagesExpired(u64),
    /// These four are the steps of a [migration](super::migration).
    Propose {
        entity: EntityId,
        epoch: u32,
    },
    Ready {
        entity: EntityId,
        epoch: u32,
    },
    Commit(Box<Commit>),
    Committed {
        entity: EntityId,
        epoch: u32,
    },
}

/// What passes between the clients of different servers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Relayed {
    /// `server` is that of the one client that it is for.
    Message {
        envelope: Envelope,
        server: Option<u32>,
    },
    Undelivered {
        client: ClientId,
        message: Option<u8>,
        to: To,
        refusal: Refusal,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Heartbeat {
    pub name: String,
    /// The blocks that its clients' ids are in.
    pub id_blocks: Vec<u32>,
    pub interest_range_m: Option<f64>,
    /// Counts the schemas that it has adopted. `None` while it would adopt any.
    pub schema_edition: Option<u32>,
    pub synchronised: bool,
    pub is_draining: bool,
    pub messages_sent: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Update {
    pub state: State,
    pub authority: Authority,
    /// The present epoch, which may have made no state yet.
    pub epoch: u32,
    pub cue_count: u32,
    pub properties_version: u32,
    pub is_quiet: bool,
}

/// What a server needs to start a mirror.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Description {
    pub update: Update,
    pub payload: Vec<u8>,
    pub born: SharedTime,
    pub properties: Vec<Edit>,
    pub audiences: Audiences,
    pub origin: Option<Origin>,
}

/// Makes its receiver the entity's home.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Commit {
    /// With the authority and the epoch that the receiver is to start.
    pub description: Description,
    pub hidden: Vec<u8>,
}

impl Update {
    pub fn of(world: &World, index: Index) -> Self {
        let Record { authority, epoch, cue_count, properties_version, is_quiet, .. } =
            *world.entities.record(index);
        Self {
            state: world.entities.logs[index].newest().clone(),
            authority,
            epoch,
            cue_count,
            properties_version,
            is_quiet,
        }
    }
}

impl Description {
    pub fn of(world: &World, index: Index) -> Self {
        let record = world.entities.record(index);
        Self {
            update: Update::of(world, index),
            payload: record.payload.clone(),
            born: record.born,
            // Only the server that launched it runs its shooter's sights.
            origin: record.origin.as_deref().map(|origin| Origin { shooter: None, ..*origin }),
            properties: record.properties.to_edits(|_| true),
            audiences: record.audiences.clone(),
        }
    }
}

/// Gathers items into as few messages as their topics allow.
#[derive(Default)]
pub(super) struct Outbox {
    open: BTreeMap<Topic, Vec<u8>>,
    full: VecDeque<(Topic, Vec<u8>)>,
    waiting_bytes: usize,
}

impl Outbox {
    pub fn send(&mut self, topic: Topic, item: &Item) {
        if self.waiting_bytes > MAX_WAITING_BYTES {
            return;
        }
        let (mut bytes, items) = (encode(item), self.open.entry(topic).or_default());
        self.waiting_bytes += bytes.len();
        items.append(&mut bytes);
        if items.len() >= FULL_BYTES {
            self.full.extend(self.open.remove_entry(&topic));
        }
    }

    /// What has been sent so far leaves before anything later, whatever their topics.
    pub fn close_messages(&mut self) {
        self.full.extend(std::mem::take(&mut self.open));
    }

    pub fn pop(&mut self, from: u32, sent: SharedTime) -> Option<(Topic, Vec<u8>)> {
        let (topic, mut items) = self.full.pop_front().or_else(|| self.open.pop_first())?;
        self.waiting_bytes -= items.len();
        let mut message = encode(&Header { version: PROTOCOL_VERSION, from, sent });
        message.append(&mut items);
        Some((topic, message))
    }
}

pub(super) fn read(message: &[u8]) -> Result<(Header, impl Iterator<Item = Result<Item, Error>>), Error> {
    const UNREADABLE: Error = Error::Malformed("another server's message cannot be read");
    check_limit(message.len(), MAX_MESSAGE_BYTES, "bytes in a message between servers")?;
    if postcard::from_bytes::<u16>(message) != Ok(PROTOCOL_VERSION) {
        return Err(Error::Malformed("another server speaks a different protocol version"));
    }
    let (header, mut rest) = postcard::take_from_bytes(message).map_err(|_| UNREADABLE)?;
    let items = std::iter::from_fn(move || {
        let bytes = Some(std::mem::take(&mut rest)).filter(|bytes| !bytes.is_empty())?;
        Some(postcard::take_from_bytes(bytes).map_err(|_| UNREADABLE).map(|(item, after)| {
            rest = after;
            item
        }))
    });
    Ok((header, items))
}

/// Reads another server's message. Each item must be written and read again without change.
#[cfg(fuzzing)]
pub fn read_cluster_message(message: &[u8]) {
    for item in read(message).into_iter().flat_map(|(_, items)| items).flatten() {
        let written = encode(&item);
        assert_eq!(encode(&postcard::from_bytes::<Item>(&written).unwrap()), written);
    }
}
