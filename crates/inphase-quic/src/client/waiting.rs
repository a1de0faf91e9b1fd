//! The calls of a [`QuicClient`] that block.

#[cfg(not(target_family = "wasm"))]
use std::thread::sleep;

use inphase::Client;

use super::QuicClient;
use crate::beat::next_beat;
#[cfg(target_family = "wasm")]
use crate::browser::sleep;
use crate::{ClientOptions, Error, ServerAddress, now};

impl QuicClient {
    /// Connects and joins, so entities can be spawned as soon as this returns. All the addresses of a host name are
    /// tried, a quarter of a second apart, and the first to answer is used.
    ///
    /// If the server's [game decides](inphase::JoinPolicy::Game) who joins, this waits for its answer. A refusal is
    /// [`Error::Disconnected`] with the server's cause and reason.
    ///
    /// A core with no [reconnect key](Client::reconnect_key) is given a random one.
    pub fn connect(server: &ServerAddress, core: Client) -> Result<Self, Error> {
        Self::connect_with(server, core, ClientOptions::default())
    }

    /// As [`connect`](Self::connect), with other settings.
    pub fn connect_with(server: &ServerAddress, core: Client, options: ClientOptions) -> Result<Self, Error> {
        let mut client = Self::start(server, core, options)?;
        client.wait_until_joined()?;
        Ok(client)
    }

    /// Comes back as the same player, on a new connection with a new `core`, which is given this one's
    /// [key](Client::reconnect_key). Within the server's [grace](inphase::ServerConfig::reconnect_grace_s), the player
    /// gets its place and entities back. It blocks as [`connect`](Self::connect) does, and can be called again if it fails.
    ///
    /// There is no need to wait for the old connection to time out. It is given up without leaving the server.
    ///
    /// ```no_run
    /// # use inphase::{Client, ClientConfig, Schema};
    /// # use inphase_quic::{Error, QuicClient, ServerAddress};
    /// # fn frame(client: &mut QuicClient, server: &ServerAddress, schema: &Schema) -> Result<(), Box<dyn std::error::Error>> {
    /// match client.update() {
    ///     Err(Error::Disconnected { cause, .. }) if cause.is_link_failure() => {
    ///         client.reconnect(server, Client::new(schema.clone(), ClientConfig::default())?)?;
    ///     }
    ///     other => _ = other?,
    /// }
    /// # Ok(()) }
    /// ```
    pub fn reconnect(&mut self, server: &ServerAddress, core: Client) -> Result<(), Error> {
        self.start_reconnecting(server, core)?;
        self.wait_until_joined()
    }

    /// Flushes, then sleeps until the next frame of a loop at `rate_hz`. For a loop that no display paces.
    pub fn wait_for_frame(&mut self, rate_hz: f64) -> Result<(), Error> {
        self.flush();
        sleep(next_beat(now(), rate_hz)?.duration_since(now()));
        Ok(())
    }

    fn wait_until_joined(&mut self) -> Result<(), Error> {
        while let Some(deadline) = self.join_deadline {
            self.flush();
            self.receive_by(deadline)?;
        }
        Ok(())
    }
}
