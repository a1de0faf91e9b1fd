//! What one end of a connection keeps about the other: acknowledgements, baselines, the byte budget and the window
//! for reliable messages.
//!
//! Both directions use one mechanism. A [`StateLog`] holds an entity's recent states, a [`StateSender`] codes the
//! newest against the last that the peer acknowledged, and a [`StateReceiver`] undoes that.
//!
//! An acknowledged state is a round trip old, and predicts the newest badly. So while a link loses nothing, states go in
//! short *chains*: the first is predicted from acknowledged states alone, and each of the rest from the one before it.

mod acks;
mod address;
mod baselines;
mod budget;
mod encoding;
mod endpoint;
mod forecast;
mod history;
mod policer;
mod runs;
mod stalls;
mod state_log;
mod state_receiver;
mod state_sender;
#[cfg(test)]
mod tests;
mod window;

pub(crate) use acks::{Fate, Header, Settled};
pub(crate) use budget::Budget;
pub(crate) use encoding::Encoder;
pub(crate) use endpoint::{Link, Outgoing};
pub use endpoint::{Traffic, Transmit};
pub(crate) use stalls::Stalls;
pub(crate) use state_log::StateLog;
pub(crate) use state_receiver::StateReceiver;
pub(crate) use state_sender::{StateSender, Written};
pub(crate) use window::{ReceiveWindow, SendWindow, message_cost};
