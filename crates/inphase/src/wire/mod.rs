//! The bytes between peers, as `docs/wire.md` specifies them.
//!
//! Both directions use one mechanism: a [`StateLog`] of an entity's recent states, an [`Outbox`] that codes the
//! newest against the last that its peer acknowledged, and an [`Inbox`] that undoes that.

mod acks;
mod address;
mod baselines;
mod bits;
mod delta;
mod grain;
mod grid;
mod inbox;
mod log;
mod message;
mod outbox;
mod packet;
mod reckon;
mod roughness;
#[cfg(test)]
mod specification;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use acks::{Acks, Fate, Header, Settled};
pub(crate) use bits::{BitReader, BitWriter, Malformed};
pub(crate) use grain::cheap_instant;
pub(crate) use grid::Grid;
pub(crate) use inbox::Inbox;
pub(crate) use log::{Scratch, StateLog};
pub(crate) use message::{Appearance, Grant, GrantCause, Hello, ToClient, ToServer, Viewing, decode, encode};
pub(crate) use outbox::Outbox;
pub(crate) use packet::{Control, Downstream, Upstream};
pub(crate) use roughness::Roughness;
pub(crate) use state::{Detail, State};

/// The largest datagram that a session sends or accepts. It fits QUIC on the smallest path that QUIC allows,
/// and will never rise.
pub const MAX_DATAGRAM_BYTES: usize = 1100;
/// The largest reliable message that a session hands to its transport or accepts from it. It will never rise.
pub const MAX_MESSAGE_BYTES: usize = 65_536;
/// The version of the wire format. Peers whose versions differ refuse each other.
pub(crate) const PROTOCOL_VERSION: u16 = 1;
