//! A client's token, which only the first of its handshakes to finish may show.
//!
//! Two of a name's addresses may lead to one server. Shown the token twice, it would replace the connection that the
//! client kept with the one that it dropped.

use std::sync::{Arc, Mutex, PoisonError};

use inphase::DisconnectCause;

use super::Close;
use super::frame::check_token;
use crate::Error;

/// Clones share the token. A server's is empty.
#[derive(Clone, Default)]
pub(crate) struct TokenSlot(Arc<Mutex<Option<String>>>);

impl TokenSlot {
    /// Why a handshake that was not the first is closed.
    pub fn taken() -> Close {
        Close::new(DisconnectCause::ConnectionLost, "another of the server's addresses answered first")
    }

    pub fn new(token: &str) -> Result<Self, Error> {
        check_token(token)?;
        Ok(Self(Arc::new(Mutex::new(Some(token.to_owned())))))
    }

    pub(super) fn take(&self) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
