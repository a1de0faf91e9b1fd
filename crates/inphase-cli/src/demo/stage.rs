//! What scenes are built from: servers on threads of their own, and clients that reach them through a bad link.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use inphase::{Client, ClientConfig, ClientEvent, Schema, Server, ServerConfig};
use inphase_cluster::Cluster;
use inphase_lab::Link;
use inphase_quic::{LinkProxy, QuicClient, QuicServer, ServerAddress, ServerOptions};
use inphase_record::Recorder;

use super::Frame;
use crate::serve::cluster;

/// How often a server's game runs. Relaying and stepping models do not wait for it.
const GAME_INTERVAL: Duration = Duration::from_millis(100);

/// Which of the two links that the flags describe a client is on.
#[derive(Clone, Copy)]
pub enum Seat {
    Owner,
    Viewer,
}

/// Its servers and links last until it is dropped.
pub struct Stage {
    owner_link: Link,
    viewer_link: Link,
    proxies: Vec<LinkProxy>,
    stopped: Arc<AtomicBool>,
    next_recorder: Option<Recorder>,
    /// That of the server hosted last, and so of the clients that connect now.
    recorder: Option<Recorder>,
}

impl Stage {
    pub fn new((owner_link, viewer_link): (Link, Link)) -> Self {
        Self {
            owner_link,
            viewer_link,
            proxies: Vec::new(),
            stopped: Arc::default(),
            next_recorder: None,
            recorder: None,
        }
    }

    /// Has `recorder` record the next server that is hosted, and its clients.
    pub fn recording_next(&mut self, recorder: Option<&Recorder>) -> &mut Self {
        self.next_recorder = recorder.cloned();
        self
    }

    /// Starts a server with no game of its own, as `inphase serve` is.
    pub fn host_stock_server(&mut self) -> anyhow::Result<ServerAddress> {
        self.host(Server::adopting_schema(ServerConfig::default())?, None, |_| Ok(()))
    }

    /// Starts a server that calls `game` ten times a second. A failure reaches the clients as its last words.
    pub fn host(
        &mut self,
        mut core: Server,
        mut cluster: Option<Cluster>,
        mut game: impl FnMut(&mut QuicServer) -> anyhow::Result<()> + Send + 'static,
    ) -> anyhow::Result<ServerAddress> {
        self.recorder = self.next_recorder.take();
        if let Some(recorder) = &self.recorder {
            recorder.record_server(&mut core);
        }
        let options = ServerOptions::default().with_reader_thread(false);
        let mut server = QuicServer::bind_with("127.0.0.1:0", core, options)?;
        let (address, stopped) = (server.address(), self.stopped.clone());
        let mut turn = move |server: &mut QuicServer| {
            cluster::run_for(server, cluster.as_mut(), GAME_INTERVAL)?;
            while server.poll_event().is_some() {}
            game(server)
        };
        thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                if let Err(failure) = turn(&mut server) {
                    return server.shut_down(&format!("the server failed: {failure:#}"));
                }
            }
        });
        Ok(address)
    }

    /// The client joins during the first frames.
    pub fn connect(
        &mut self,
        server: &ServerAddress,
        schema: Schema,
        seat: Seat,
        role: &str,
    ) -> anyhow::Result<QuicClient> {
        let link = match seat {
            Seat::Owner => &self.owner_link,
            Seat::Viewer => &self.viewer_link,
        };
        let proxy = LinkProxy::start(server, link.clone(), self.proxies.len() as u64)?;
        let mut client =
            QuicClient::start_connecting(proxy.address(), Client::new(schema, ClientConfig::default())?)?;
        if let Some(recorder) = &self.recorder {
            recorder.record_client(client.core_mut(), role);
        }
        self.proxies.push(proxy);
        Ok(client)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}

/// As [`QuicClient::update`], at the frame's planned time. Returns the frame's events.
pub fn update(client: &mut QuicClient, frame: Frame) -> anyhow::Result<Vec<ClientEvent>> {
    client.receive()?;
    client.core_mut().update(frame.now());
    client.flush();
    Ok(std::iter::from_fn(|| client.poll_event()).collect())
}
