//! What a client and a server both do for an entity: author its states, ride it on a base, hand it over, and find
//! its model.

mod author;
mod bases;
mod early;
mod handover;
mod idleness;
mod model_access;
mod model_handover;
mod publisher;
mod withholding;

pub(crate) use author::{Author, Placement, next_multiple};
pub(crate) use bases::check_base;
pub(crate) use early::EarlyStates;
pub use handover::Handover;
pub(crate) use handover::{carried, motion_of};
pub(crate) use idleness::Updates;
pub(crate) use model_access::why_not_stepped;
pub(crate) use model_handover::{LastKnown, hidden_state_of, resume_model, take_over_model};
pub(crate) use publisher::Publisher;
pub(crate) use withholding::validity_limit;
