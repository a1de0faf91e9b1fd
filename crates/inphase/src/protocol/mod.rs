//! Every message and every section of a datagram that a client and a server exchange. `docs/wire.md` specifies them.

mod bytes;
mod hello;
mod message;
mod moves;
mod packet;
mod section;
#[cfg(test)]
mod specification;

pub(crate) use bytes::{decode, encode};
pub(crate) use hello::{PROTOCOL_VERSION, decode_hello, encode_hello};
pub(crate) use message::{
    Appearance, Grant, GrantCause, InputReport, LastState, PredictedStart, Spawn, Start, ToClient, ToServer,
    Viewing, Welcome,
};
pub(crate) use moves::{MAX_RUN, Run};
pub(crate) use packet::{Control, Downstream, Upstream};
pub(crate) use section::{ClientItem, ClientSection, ServerSection};
