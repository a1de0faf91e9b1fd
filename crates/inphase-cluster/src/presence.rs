//! Tells servers that have paused from servers that have gone.
//!
//! Each running server subscribes to one subject, and never answers. NATS keeps the subscription of a process that is
//! paused, and says at once when a request has no subscriber.

use std::time::{Duration, Instant};

use async_nats::{Client, Error, Request, RequestErrorKind};
use tokio_stream::StreamExt;

/// NATS keeps a crashed machine's subscription for minutes, so a new server does not wait for it to go.
const PATIENCE: Duration = Duration::from_secs(15);
/// Longer than a round trip to NATS.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Presence {
    client: Client,
    subject: String,
    started: Instant,
    is_shown: bool,
}

impl Presence {
    pub fn new(client: Client, subject: String) -> Self {
        Self { client, subject, started: Instant::now(), is_shown: false }
    }

    /// Counts this server among the running ones, for as long as it is connected.
    pub async fn show(&mut self) -> Result<(), Error> {
        if !self.is_shown {
            let mut requests = self.client.subscribe(self.subject.clone()).await?;
            tokio::spawn(async move { while requests.next().await.is_some() {} });
            self.is_shown = true;
        }
        Ok(())
    }

    /// Whether a silent server is still connected, and this one has not waited long for it yet.
    pub async fn is_worth_waiting(&self) -> bool {
        if self.started.elapsed() > PATIENCE {
            return false;
        }
        let request = Request::new().timeout(Some(ANSWER_TIMEOUT));
        let answer = self.client.send_request(self.subject.clone(), request).await;
        !answer.is_err_and(|problem| problem.kind() == RequestErrorKind::NoResponders)
    }
}
