//! A client's first message: the protocol's version, the client's schema, and who it says that it is.

use super::bytes::{decode, encode, take};
use crate::cause::{Disconnect, DisconnectCause, WRONG_VERSION};
use crate::ids::ReconnectKey;
use crate::limits::MAX_GREETING_BYTES;
use crate::schema::{Declaration, Schema, validate};

/// Peers whose versions differ refuse each other.
pub(crate) const PROTOCOL_VERSION: u16 = 2;
/// Every version's first message starts with this and the version, so that any two can name each other.
const MAGIC: [u8; 7] = *b"inphase";

#[derive(Clone, Debug)]
pub(crate) struct Hello {
    pub schema: Schema,
    pub greeting: Vec<u8>,
    pub reconnect_key: Option<ReconnectKey>,
}

impl Hello {
    pub fn encode(&self) -> Vec<u8> {
        encode(&(MAGIC, PROTOCOL_VERSION, Declaration::of(&self.schema), &self.greeting, self.reconnect_key))
    }

    /// The error is the reason to give for refusing the client.
    pub fn decode(mut bytes: &[u8]) -> Result<Self, Disconnect> {
        let malformed = |why| Disconnect::new(DisconnectCause::ProtocolError, why);
        let Some((MAGIC, version)) = take::<([u8; 7], u16)>(&mut bytes) else {
            return Err(malformed("the first message is not an inphase greeting"));
        };
        if version != PROTOCOL_VERSION {
            let why = format!("{WRONG_VERSION} {PROTOCOL_VERSION} and the client version {version}");
            return Err(Disconnect::new(DisconnectCause::WrongVersion, why));
        }
        let (declaration, greeting, reconnect_key): (Declaration, Vec<u8>, _) =
            decode(bytes).map_err(|_| malformed("the client's schema cannot be read"))?;
        if greeting.len() > MAX_GREETING_BYTES {
            return Err(malformed("the client's greeting is too long"));
        }
        let schema = declaration.into_schema();
        validate(&schema).map_err(|error| Disconnect::new(DisconnectCause::WrongSchema, error))?;
        Ok(Self { schema, greeting, reconnect_key })
    }
}
