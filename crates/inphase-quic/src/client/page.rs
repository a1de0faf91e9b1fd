//! The calls that a [`QuicClient`] has only in a web page.

use std::time::Duration;

use inphase::Client;
use wasm_bindgen::JsValue;

use super::QuicClient;
use crate::{ClientOptions, Error, ServerAddress};

impl QuicClient {
    /// As [`start_connecting`](Self::start_connecting), with other settings.
    pub fn start_connecting_with(
        server: &ServerAddress,
        core: Client,
        options: ClientOptions,
    ) -> Result<Self, Error> {
        Self::start(server, core, options)
    }

    /// Has this JavaScript function called whenever something arrives on this connection, until it is given `undefined`.
    ///
    /// A hidden tab gets no frames and few timers, but it does get these calls. Update from them to play on.
    pub fn set_arrival_callback(&mut self, callback: &JsValue) {
        self.dialer.set_arrival_callback(callback);
    }

    /// Makes this connection worse than it is, as a `LinkProxy` does a native one. Half of `round_trip` is added each
    /// way, and datagrams also get the jitter and the loss each way.
    pub fn simulate_link(
        &mut self,
        round_trip: Duration,
        jitter: Duration,
        loss_percent: f64,
    ) -> Result<(), Error> {
        self.dialer.impair(round_trip, jitter, loss_percent)
    }

    /// Leaves the server as dropping the client does, for one that JavaScript's garbage collector owns.
    pub fn close(&mut self) {
        self.leave_and_close();
    }
}
