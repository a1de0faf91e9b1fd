//! One entity, as a client shows it or a server knows it.

use std::ffi::c_char;

use inphase::{Entity, ServerEntity, SharedTime};

use crate::args::inline_text;
use crate::basics::{InphaseAuthority, InphaseClientId, InphaseEntityId, id_or_none, split_authority};
use crate::motion::InphaseShown;
use crate::status::Failure;

/// One entity in this frame.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseEntity {
    /// Its id.
    pub id: InphaseEntityId,
    /// On a client, the pose to draw. On a server, its estimate at the last update.
    pub shown: InphaseShown,
    /// The entity that it is riding on, or `INPHASE_NO_ENTITY`.
    pub base: InphaseEntityId,
    /// Who moves it.
    pub authority: InphaseAuthority,
    /// The client that owns or predicts it, or `INPHASE_NO_CLIENT`.
    pub controller: InphaseClientId,
    /// Whether this peer may publish for it.
    pub owned: bool,
    /// The name of its kind.
    pub kind: [c_char; 71],
}

impl From<Entity<'_>> for InphaseEntity {
    fn from(entity: Entity<'_>) -> Self {
        let (authority, controller) = split_authority(entity.authority());
        Self {
            id: entity.id().to_bits(),
            shown: entity.shown().into(),
            base: id_or_none(entity.base()),
            authority,
            controller,
            owned: entity.is_owned(),
            kind: inline_text(entity.kind()),
        }
    }
}

impl InphaseEntity {
    pub(crate) fn on_server(entity: ServerEntity<'_>, now: SharedTime) -> Self {
        let (authority, controller) = split_authority(entity.authority());
        Self {
            id: entity.id().to_bits(),
            shown: InphaseShown::of_body(entity.estimate(now), now),
            base: id_or_none(entity.base()),
            authority,
            controller,
            owned: authority == InphaseAuthority::Server,
            kind: inline_text(entity.kind()),
        }
    }
}

pub(crate) fn unknown_signal(kind: &str, name: &str) -> Failure {
    Failure::not_found(format_args!(
        "kind {kind:?} has no signal named {name:?}, or it is local to another peer"
    ))
}
