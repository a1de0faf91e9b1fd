//! Reports to the Agones sidecar's REST interface, from a thread of its own so that play never waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde_json::{Value, json};
use tracing::{info, warn};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
/// Agones expects a ping within every 5 s by default.
const HEALTH_INTERVAL: Duration = Duration::from_secs(2);
/// The sidecar is in the same pod, and answers at once if it is there.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Agones {
    pulse: SyncSender<()>,
    is_allocated: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

struct Sidecar {
    agent: ureq::Agent,
    port: u16,
    fingerprint: String,
    is_ready: bool,
    is_allocated: Arc<AtomicBool>,
}

impl Agones {
    pub fn start(fingerprint: String) -> anyhow::Result<Self> {
        let port = std::env::var(PORT_VARIABLE).ok().and_then(|port| port.parse().ok());
        let port = port.with_context(|| {
            format!("--agones needs the sidecar's port in {PORT_VARIABLE}, which Agones sets")
        })?;
        let agent =
            ureq::Agent::config_builder().proxy(None).timeout_global(Some(REQUEST_TIMEOUT)).build().into();
        let is_allocated = Arc::<AtomicBool>::default();
        let sidecar =
            Sidecar { agent, port, fingerprint, is_ready: false, is_allocated: is_allocated.clone() };
        let (pulse, pulses) = sync_channel(1);
        let thread =
            std::thread::Builder::new().name("inphase-agones".into()).spawn(|| sidecar.report(pulses))?;
        Ok(Self { pulse, is_allocated, thread })
    }

    /// Whether a matchmaker has taken this server for a match. Agones never takes such a server back by itself.
    pub fn is_allocated(&self) -> bool {
        self.is_allocated.load(Ordering::Relaxed)
    }

    /// Call it from the server's loop: a server that stops calling is reported as healthy no more.
    pub fn note_alive(&self) {
        // One that is already waiting says the same.
        let _ = self.pulse.try_send(());
    }

    /// Has Agones delete this server.
    pub fn shut_down(self) {
        drop(self.pulse);
        drop(self.thread.join());
    }
}

impl Sidecar {
    fn report(mut self, pulses: Receiver<()>) {
        let mut due = Instant::now();
        for () in pulses {
            if Instant::now() >= due {
                due = Instant::now() + HEALTH_INTERVAL;
                self.report_health()
                    .and_then(|()| self.check_allocation())
                    .unwrap_or_else(|problem| warn!(%problem, "the Agones sidecar did not answer"));
            }
        }
        self.post("shutdown")
            .unwrap_or_else(|problem| warn!(%problem, "Agones was not told of the shutdown"));
    }

    /// The sidecar may start after the server, so readiness is reported until it has been heard.
    fn report_health(&mut self) -> anyhow::Result<()> {
        if !self.is_ready {
            let annotation = json!({ "key": "fingerprint", "value": self.fingerprint }).to_string();
            self.agent
                .put(self.url("metadata/annotation"))
                .content_type("application/json")
                .send(annotation)?;
            self.post("ready")?;
            self.is_ready = true;
            info!("told Agones that this server is ready");
        }
        Ok(self.post("health")?)
    }

    fn check_allocation(&self) -> anyhow::Result<()> {
        if self.is_allocated.load(Ordering::Relaxed) {
            return Ok(());
        }
        let body = self.agent.get(self.url("gameserver")).call()?.into_body().read_to_vec()?;
        let game_server: Value = serde_json::from_slice(&body)?;
        if game_server["status"]["state"] == "Allocated" {
            info!("Agones has allocated this server");
            self.is_allocated.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn post(&self, path: &str) -> Result<(), ureq::Error> {
        self.agent.post(self.url(path)).content_type("application/json").send("{}").map(drop)
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }
}
