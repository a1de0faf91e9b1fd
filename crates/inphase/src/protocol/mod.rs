//! Every message and every section of a datagram that a client and a server exchange. `docs/wire.md` specifies them.

mod bytes;
mod hello;
mod message;
mod moves;
mod packet;
mod property_changes;
mod section;
#[cfg(test)]
mod specification;

pub(crate) use bytes::{decode, encode};
pub(crate) use hello::{Hello, PROTOCOL_VERSION};
pub(crate) use message::{
    Appearance, Grant, GrantCause, InputReport, LastState, Origin, OwnerEdits, PredictedStart, Spawn, Start,
    ToClient, ToServer, Viewing, Welcome,
};
pub(crate) use moves::{MAX_RUN, Run};
pub(crate) use packet::{Control, Downstream, Upstream};
pub(crate) use property_changes::{ChangeTime, PropertyChanges};
pub(crate) use section::{ClientItem, ClientSection, ServerSection};
