//! The thread that talks to NATS, so that the server's loop never waits for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self as sync_mpsc, TrySendError};
use std::time::{Duration, Instant};

use async_nats::connection::State;
use async_nats::{Client, Event, Message, ServerError};
use inphase::LocalTime;
use inphase::{ClusterLink, Topic};
use tokio::sync::{Notify, mpsc, watch};
use tokio::task::JoinHandle;
use tokio_stream::StreamExt;

use crate::fault::Faults;
use crate::registry::{Registry, RegistryRequest, RegistryUpdate};
use crate::{ClusterOptions, Error, Fault};

/// Messages each way. A full queue drops the newest, as a socket does.
const QUEUE_LENGTH: usize = 8192;
/// A message that has waited this long for NATS is no longer worth sending.
const MAX_WAIT: Duration = Duration::from_millis(500);
/// Shorter than a fault is reported for, so that one which lasts is reported without a break.
const SUBSCRIPTION_RETRY_DELAY: Duration = Duration::from_secs(5);
/// For the last messages to leave. Any that is still waiting then would be dropped as too old.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const CLOSE_POLL_INTERVAL: Duration = Duration::from_millis(1);

const NATS_IS_SLOW: &str = "NATS does not take them in time";

/// The server's ends of the channels to the thread, which ends when these are dropped.
pub(crate) struct Carrier {
    pub client: Client,
    pub id_block: u32,
    /// The JetStream domain of its bucket, or empty.
    pub domain: String,
    pub faults: Faults,
    outgoing: mpsc::Sender<(Topic, Vec<u8>, Instant)>,
    pub incoming: sync_mpsc::Receiver<(Message, LocalTime)>,
    pub topics: watch::Sender<Vec<Topic>>,
    pub requests: watch::Sender<RegistryRequest>,
    pub updates: mpsc::UnboundedReceiver<RegistryUpdate>,
}

/// The thread's side.
#[derive(Clone)]
struct Connection {
    client: Client,
    options: Arc<ClusterOptions>,
    clock: fn() -> LocalTime,
    faults: Faults,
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

    /// Never waits, and queues nothing while NATS is away.
    pub fn send(&self, topic: Topic, bytes: Vec<u8>) {
        if !self.is_connected() {
            self.faults.count_dropped_message();
        } else if self.outgoing.try_send((topic, bytes, Instant::now())).is_err() {
            self.faults.note_dropped_message(NATS_IS_SLOW);
        }
    }

    /// Waits until the thread has sent what is queued, and has ended.
    pub fn close(self) {
        let started = Instant::now();
        drop(self.outgoing);
        while !self.topics.is_closed() && started.elapsed() < CLOSE_TIMEOUT {
            std::thread::sleep(CLOSE_POLL_INTERVAL);
        }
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
    let (faults, subscription_refused) = (Faults::default(), Arc::new(Notify::new()));
    let client = options.connect(event_handler(faults.clone(), subscription_refused.clone())).await?;
    let registry = Registry::enter(client.clone(), options.clone()).await.map_err(|problem| {
        // A request that is refused only times out.
        let place = options.jetstream_domain.as_ref().map(|domain| format!(", in the domain {domain:?}"));
        let unusable = Error::KeyValue(format!("{problem}{}", place.unwrap_or_default()));
        faults.refusal().map_or(unusable, Error::Refused)
    })?;
    let (outgoing, to_publish) = mpsc::channel(QUEUE_LENGTH);
    let (arrivals, incoming) = sync_mpsc::sync_channel(QUEUE_LENGTH);
    let (topics, wanted_topics) = watch::channel(Vec::new());
    let (requests, requested) = watch::channel(RegistryRequest::default());
    let (updated, updates) = mpsc::unbounded_channel();
    let (id_block, domain) = (registry.own, options.domain_in_use(&client));
    let connection =
        Connection { client: client.clone(), options: Arc::new(options), clock, faults: faults.clone() };
    let carrier = Carrier { client, id_block, domain, faults, outgoing, incoming, topics, requests, updates };
    drop(started.send(Ok(carrier)));
    tokio::select! {
        () = connection.publish(to_publish) => {}
        () = connection.follow(wanted_topics, arrivals) => {}
        () = connection.retry_subscriptions(&subscription_refused) => {}
        () = registry.keep(requested, updated, &connection.faults) => {}
    }
    Ok(())
}

/// NATS answers neither a subscription nor a message. What goes wrong with one comes as an event.
fn event_handler(faults: Faults, subscription_refused: Arc<Notify>) -> impl Fn(Event) {
    move |event| match event {
        Event::SlowConsumer(_) | Event::ServerError(ServerError::SlowConsumer(_)) => {
            faults.note_dropped_message("they arrive faster than this server reads them");
        }
        Event::ServerError(problem) => {
            if problem.to_string().to_lowercase().contains("subscription") {
                subscription_refused.notify_one();
            }
            faults.note(Fault::Refused, problem);
        }
        _ => {}
    }
}

impl Connection {
    async fn publish(&self, mut messages: mpsc::Receiver<(Topic, Vec<u8>, Instant)>) {
        let added_delay = self.options.added_delay;
        while let Some((topic, bytes, queued)) = messages.recv().await {
            if queued.elapsed() < added_delay {
                tokio::time::sleep_until((queued + added_delay).into()).await;
            }
            if queued.elapsed() >= added_delay + MAX_WAIT {
                self.faults.note_dropped_message(NATS_IS_SLOW);
            } else if let Err(problem) = self.client.publish(self.options.subject(topic), bytes.into()).await
            {
                self.faults.note_dropped_message(problem);
            }
        }
        if let Err(problem) = self.client.flush().await {
            self.faults.note_dropped_message(problem);
        }
    }

    /// A refused subscription stays dead after the right is granted. Reconnecting asks for every one again.
    async fn retry_subscriptions(&self, refused: &Notify) {
        loop {
            refused.notified().await;
            tokio::time::sleep(SUBSCRIPTION_RETRY_DELAY).await;
            if self.client.force_reconnect().await.is_err() {
                return;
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
        let mut messages = match self.client.subscribe(self.options.subject(topic)).await {
            Ok(messages) => messages,
            Err(problem) => return self.faults.note(Fault::Refused, problem),
        };
        while let Some(message) = messages.next().await {
            if message.payload.len() > ClusterLink::MAX_MESSAGE_BYTES {
                self.faults.note_dropped_message("one is longer than any server sends");
            } else if let Err(TrySendError::Full(_)) = arrivals.try_send((message, (self.clock)())) {
                self.faults.note_dropped_message("the server's loop does not take them in time");
            }
        }
    }
}
