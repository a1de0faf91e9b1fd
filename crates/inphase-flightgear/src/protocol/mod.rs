//! FlightGear's multiplayer protocol: one big-endian message in each UDP datagram.

mod names;
mod position;
mod properties;
mod table;

use bytes::{Buf, BufMut};
pub use names::{Callsign, ModelPath};
pub use position::Position;
pub use properties::{Encoding, Properties, Value};

use crate::Error;

/// The longest datagram that FlightGear sends or accepts.
pub const MAX_DATAGRAM_BYTES: usize = 1200;
const HEADER_BYTES: usize = 32;
const MAGIC: u32 = u32::from_be_bytes(*b"FGFS");
const VERSION: u32 = 0x0001_0001;
const ID_OFFSET: usize = 8;

const OLD_CHAT_ID: u32 = 1;
const POSITION_ID: u32 = 7;
const PING_ID: u32 = 9;
const PONG_ID: u32 = 10;

/// One datagram of FlightGear's multiplayer protocol.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// An aircraft's motion and properties, chat among them. Today's FlightGear sends nothing else.
    Position(Box<Position>),
    /// The chat message of early versions, from this callsign.
    OldChat(Callsign),
    /// Asks a server to send the datagram back.
    Ping,
    /// A message with this id, which is obsolete or unknown.
    Other(u32),
}

impl Message {
    /// Reads a datagram. A position's properties are kept as they came, and read on demand.
    pub fn decode(mut datagram: &[u8]) -> Result<Self, Error> {
        let length = datagram.len();
        require((HEADER_BYTES..=MAX_DATAGRAM_BYTES).contains(&length), "it is not 32 to 1,200 bytes long")?;
        let [magic, version, id, stated_length, range, _reply_port] = [(); 6].map(|()| datagram.get_u32());
        require(magic == MAGIC, "it does not start with FGFS")?;
        require(version == VERSION, "its protocol version is not 1.1")?;
        require(stated_length as usize == length, "its length is not the one in its header")?;
        let callsign = Callsign::read(&mut datagram);
        Ok(match id {
            POSITION_ID => Self::Position(Box::new(Position::read(callsign, range as u16, datagram)?)),
            OLD_CHAT_ID => Self::OldChat(callsign),
            PING_ID => Self::Ping,
            other => Self::Other(other),
        })
    }
}

/// The answer to a datagram that decodes as [`Message::Ping`].
pub(crate) fn pong(ping: &[u8]) -> Vec<u8> {
    [&ping[..ID_OFFSET], &PONG_ID.to_be_bytes(), &ping[ID_OFFSET + 4..]].concat()
}

/// The header of a datagram that will be `length` bytes long.
fn start_datagram(id: u32, length: usize, range_nm: u16, callsign: Callsign) -> Vec<u8> {
    let mut datagram = Vec::with_capacity(length);
    [MAGIC, VERSION, id, length as u32, range_nm.into(), 0]
        .into_iter()
        .for_each(|word| datagram.put_u32(word));
    callsign.write(&mut datagram);
    datagram
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    holds.then_some(()).ok_or(Error::Malformed(otherwise))
}
