//! The peer, shared between the tick and the scripts that the tick calls.
//!
//! A script may call back at any time, so the peer is never held while one runs. The exception is a model's step.

use std::cell::{RefCell, RefMut};

use crate::error::Error;
use crate::peer::Peer;

pub(crate) struct SharedPeer(RefCell<Option<Peer>>);

impl SharedPeer {
    pub fn new(peer: Peer) -> Self {
        Self(RefCell::new(Some(peer)))
    }

    pub fn get(&self) -> Result<RefMut<'_, Peer>, Error> {
        let peer = self.0.try_borrow_mut().map_err(|_| Error::InStep)?;
        RefMut::filter_map(peer, Option::as_mut).map_err(|_| Error::NoSession)
    }

    /// Says farewell and frees the port.
    pub fn close(&self) -> Result<(), Error> {
        *self.0.try_borrow_mut().map_err(|_| Error::InStep)? = None;
        Ok(())
    }
}
