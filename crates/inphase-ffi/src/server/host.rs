//! A listen server's own player.

use std::sync::Arc;

use super::InphaseServer;
use crate::args::required;
use crate::client::InphaseClient;
use crate::client::config::InphaseClientConfig;
use crate::client::side::{Attachment, ClientSide};
use crate::growable;
use crate::handle::{borrow, create};
use crate::status::InphaseStatus;

/// Makes the host's own player, which has joined when this returns. A server has one in its life. `config` may be NULL.
///
/// It is a client like any other, and has the server's schema and level. `inphase_server_update` updates it, so its own
/// `_update` and `_flush` do nothing. Keep flushing or polling the server, even with nobody connected. A call on it is
/// also a call on the server. Destroy the two in either order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_attach_local_player(
    server: *mut InphaseServer,
    config: *const InphaseClientConfig,
    client: *mut *mut InphaseClient,
) -> InphaseStatus {
    unsafe {
        create(client, || {
            let kinds = borrow(server, |server| {
                let core = server.session.core();
                core.attach_local_player(growable::read(config)?.bare_core(core.schema().clone())?)?;
                Ok(server.kinds.clone())
            })?;
            Ok(ClientSide::new(Attachment::Hosted(Arc::downgrade(&required(server, "server")?.0)), kinds))
        })
    }
}
