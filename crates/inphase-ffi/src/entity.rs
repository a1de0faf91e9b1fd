//! One entity, as a client shows it or a server knows it.

use std::ffi::c_char;

use inphase::{ClientId, Entity, Kind, Server, ServerEntity};

use crate::args::inline_text;
use crate::basics::{
    INPHASE_NO_CLIENT, INPHASE_NO_GROUP, InphaseAuthority, InphaseClientId, InphaseEntityId, InphaseGroup,
    InphaseKindId, id_or_none, split_authority,
};
use crate::kinds::Kinds;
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
    /// On a server, the group that it is for, or `INPHASE_NO_GROUP`.
    pub audience: InphaseGroup,
    /// On a server, the client that gets it on coming back or on loading the scene, or `INPHASE_NO_CLIENT`.
    pub reserved_for: InphaseClientId,
    /// False if its kind is `without_motion`, so that there is nothing to draw.
    pub has_motion: bool,
    /// On a client: the server has not heard from its controller for 2 s, or is keeping it for one that is away.
    pub controller_quiet: bool,
    /// Zero.
    pub reserved: [u8; 6],
    /// Its kind.
    pub kind_id: InphaseKindId,
    /// For a projectile, the entity that fired it. Otherwise `INPHASE_NO_ENTITY`.
    pub launcher: InphaseEntityId,
}

impl InphaseEntity {
    pub(crate) fn on_client(entity: Entity<'_>, kinds: &Kinds) -> Self {
        let (authority, controller) = split_authority(entity.authority());
        Self {
            id: entity.id().to_bits(),
            shown: entity.shown().into(),
            base: id_or_none(entity.base()),
            authority,
            controller,
            owned: entity.is_owned(),
            kind: inline_text(entity.kind()),
            audience: INPHASE_NO_GROUP,
            reserved_for: INPHASE_NO_CLIENT,
            has_motion: entity.has_motion(),
            controller_quiet: entity.is_controller_quiet(),
            reserved: [0; 6],
            launcher: id_or_none(entity.launcher()),
            kind_id: kinds.number_of(entity.kind_id()),
        }
    }

    pub(crate) fn on_server(entity: ServerEntity<'_>, server: &Server, kinds: &Kinds) -> Self {
        let (now, kind_id) = (server.now(), kinds.number_of(entity.kind_id()));
        let (authority, controller) = split_authority(entity.authority());
        Self {
            id: entity.id().to_bits(),
            shown: InphaseShown::of_body(entity.estimate(now), now),
            base: id_or_none(entity.base()),
            authority,
            controller,
            owned: authority == InphaseAuthority::Server,
            kind: inline_text(entity.kind()),
            audience: entity.audience().map_or(INPHASE_NO_GROUP, |group| group.0),
            reserved_for: entity.reserved_for().map_or(INPHASE_NO_CLIENT, ClientId::to_bits),
            has_motion: server.schema().kinds().get(kind_id as usize).is_none_or(Kind::has_motion),
            controller_quiet: false,
            reserved: [0; 6],
            launcher: id_or_none(entity.launcher()),
            kind_id,
        }
    }
}

pub(crate) fn unknown_signal(kind: &str, name: &str) -> Failure {
    Failure::not_found(format_args!(
        "kind {kind:?} has no signal named {name:?}, or it is local to another peer"
    ))
}
