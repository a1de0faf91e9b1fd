//! The thread that talks to NATS, so that the server's loop never waits for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc as sync_mpsc;
use std::time::{Duration, Instant};

use async_nats::connection::State;
use async_nats::{Client, Message};
use inphase::LocalTime;
use inphase::{ClusterLink, Topic};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio_stream::StreamExt;

use crate::registry::{Finding, Registry, Wishes};
use crate::{ClusterOptions, Error};

/// Messages each way. A full queue drops the newest, as a socket does.
const QUEUE_LENGTH: usize = 8192;
/// A message that has waited this long for NATS is no longer worth sending.
const MAX_WAIT: Duration = Duration::from_millis(500);

/// The server's ends of the channels to the thread, which ends when these are dropped.
pub(crate) struct Carrier {
    pub client: Client,
    pub id_block: u32,
    pub outgoing: mpsc::Sender<(Topic, Vec<u8>, Instant)>,
    pub incoming: sync_mpsc::Receiver<(Message, LocalTime)>,
    pub topics: watch::Sender<Vec<Topic>>,
    pub wishes: watch::Sender<Wishes>,
    pub findings: mpsc::UnboundedReceiver<Finding>,
}

/// The thread's side.
#[derive(Clone)]
struct Connection {
    client: Client,
    world: String,
    clock: fn() -> LocalTime,
}

impl Carrier {
    pub fn start(options: ClusterOptions, clock: fn() -> LocalTime) -> Result<Self, Error> {
        let failed = |problem: std::io::Error| Error::Connect(problem.to_string());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let (started, start) = sync_mpsc::channel();
        let thread = move || {
            runtime.block_on(async {
                if let Err(error) = run(options, clock, &started).await {
                    drop(started.send(Err(error)));
                }
            })
        };
        std::thread::Builder::new().name("inphase-nats".into()).spawn(thread).map_err(failed)?;
        start.recv().map_err(|_| Error::Connect("its thread has ended".into()))?
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }
}

async fn run(
    options: ClusterOptions,
    clock: fn() -> LocalTime,
    started: &sync_mpsc::Sender<Result<Carrier, Error>>,
) -> Result<(), Error> {
    let client = options.connect().await?;
    let mut registry = Registry::new(client.clone(), &options.world);
    let id_block = registry.claim_id_block().await.map_err(|problem| Error::KeyValue(problem.to_string()))?;
    let (outgoing, to_publish) = mpsc::channel(QUEUE_LENGTH);
    let (arrivals, incoming) = sync_mpsc::sync_channel(QUEUE_LENGTH);
    let (topics, wanted_topics) = watch::channel(Vec::new());
    let (wishes, wished) = watch::channel(Wishes::default());
    let (found, findings) = mpsc::unbounded_channel();
    let connection = Connection { client: client.clone(), world: options.world, clock };
    drop(started.send(Ok(Carrier { client, id_block, outgoing, incoming, topics, wishes, findings })));
    tokio::select! {
        () = connection.publish(to_publish, options.added_delay) => {}
        () = connection.follow(wanted_topics, arrivals) => {}
        () = registry.keep(id_block, wished, found) => {}
    }
    Ok(())
}

impl Connection {
    fn subject(&self, topic: Topic) -> String {
        format!("inphase.{}.{topic}", self.world)
    }

    async fn publish(&self, mut messages: mpsc::Receiver<(Topic, Vec<u8>, Instant)>, added_delay: Duration) {
        while let Some((topic, bytes, queued)) = messages.recv().await {
            if queued.elapsed() < added_delay {
                tokio::time::sleep_until((queued + added_delay).into()).await;
            }
            if queued.elapsed() < added_delay + MAX_WAIT
                && let Err(problem) = self.client.publish(self.subject(topic), bytes.into()).await
            {
                tracing::debug!(%problem, "a message to other servers was dropped");
            }
        }
    }

    async fn follow(
        &self,
        mut topics: watch::Receiver<Vec<Topic>>,
        arrivals: sync_mpsc::SyncSender<(Message, LocalTime)>,
    ) {
        let mut listeners: BTreeMap<Topic, JoinHandle<()>> = BTreeMap::new();
        while topics.changed().await.is_ok() {
            let wanted: BTreeSet<_> = topics.borrow_and_update().iter().copied().collect();
            listeners
                .extract_if(.., |topic, _| !wanted.contains(topic))
                .for_each(|(_, listener)| listener.abort());
            for topic in wanted {
                listeners
                    .entry(topic)
                    .or_insert_with(|| tokio::spawn(self.clone().listen(topic, arrivals.clone())));
            }
        }
    }

    /// The client subscribes again by itself after each reconnection.
    async fn listen(self, topic: Topic, arrivals: sync_mpsc::SyncSender<(Message, LocalTime)>) {
        let Ok(mut messages) = self.client.subscribe(self.subject(topic)).await else { return };
        while let Some(message) = messages.next().await {
            if message.payload.len() <= ClusterLink::MAX_MESSAGE_BYTES {
                drop(arrivals.try_send((message, (self.clock)())));
            }
        }
    }
}
