//! Writing a recording.
//!
//! A tap in each session copies what it is told into a batch, and hands that over once an update. One thread
//! gathers the batches into blocks and does all the encoding and writing.

mod batch;
mod block;
mod file;
mod link;
mod property_log;
mod property_tap;
mod tap;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::JoinHandle;

use inphase::{Client, Server};

use self::batch::Batch;
use self::tap::SessionTap;
use crate::Error;

/// Seventeen seconds of one peer at 60 Hz, and at most about 150 MB.
const MAX_QUEUED_BATCHES: usize = 1024;

/// Records a server, its clients or both to one file.
///
/// A tick never waits for the disk. If the disk falls many seconds behind, rows are left out and the file says so;
/// if it fails, the recording ends there, [`error`](Self::error) tells why, and play goes on.
///
/// Clones share the file. It ends at [`finish`](Self::finish), or else once every clone and every recorded session has
/// been dropped.
#[derive(Clone, Debug)]
pub struct Recorder {
    shared: Arc<Shared>,
    waits: bool,
    earlier_file: Option<PathBuf>,
}

#[derive(Debug)]
struct Shared {
    queue: SyncSender<Order>,
    status: Arc<Status>,
    peers: AtomicU32,
    thread: Mutex<Option<JoinHandle<()>>>,
}

/// What the writing thread tells the others.
#[derive(Debug, Default)]
struct Status {
    has_ended: AtomicBool,
    bytes_written: AtomicU64,
    error: OnceLock<Error>,
}

/// A stream that counts what is written to it.
struct Counted<W> {
    out: W,
    status: Arc<Status>,
}

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let count = self.out.write(bytes)?;
        self.status.bytes_written.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}

enum Order {
    Write(Batch),
    Finish,
}

impl Recorder {
    /// Starts a recording in `file`.
    ///
    /// An earlier recording there is kept, [under another name](Self::earlier_file). A file that holds anything else,
    /// or that another recorder is writing, is an error and is left alone.
    pub fn create(file: impl AsRef<Path>) -> Result<Self, Error> {
        let (file, earlier_file) = file::create(file.as_ref())?;
        Ok(Self { earlier_file, ..Self::new(file)? })
    }

    /// Starts a recording in any stream, such as a pipe.
    pub fn new(out: impl Write + Send + 'static) -> Result<Self, Error> {
        let (queue, orders) = sync_channel(MAX_QUEUED_BATCHES);
        let status = Arc::<Status>::default();
        let told = Arc::clone(&status);
        let write = move || {
            if let Err(cause) = writer::run(Box::new(Counted { out, status: Arc::clone(&told) }), &orders) {
                tracing::error!("the recording has stopped: {cause}");
                told.error.get_or_init(|| Error::write(cause));
            }
            told.has_ended.store(true, Ordering::Relaxed);
        };
        let thread =
            std::thread::Builder::new().name("inphase-record".into()).spawn(write).map_err(Error::write)?;
        let shared = Shared { queue, status, peers: AtomicU32::new(0), thread: Mutex::new(Some(thread)) };
        Ok(Self { shared: Arc::new(shared), waits: false, earlier_file: None })
    }

    /// A handle on the same file whose sessions wait for the disk instead of leaving rows out: for virtual time,
    /// which outruns any disk.
    #[must_use]
    pub fn waiting_for_disk(&self) -> Self {
        Self { waits: true, ..self.clone() }
    }

    /// Records every entity and connection of a server from now on, as the peer `server`.
    pub fn record_server(&self, server: &mut Server) {
        server.set_observer(self.tap("server", true));
    }

    /// Records what a client receives, draws and publishes from now on, as the peer `name`.
    ///
    /// A file has one timeline, so all its peers must belong to one run of one server.
    pub fn record_client(&self, client: &mut Client, name: &str) {
        client.set_observer(self.tap(name, false));
    }

    /// Where [`create`](Self::create) moved the recording that it found: from `run.mcap` to `run.1.mcap`, or to the
    /// first number after that which was free.
    pub fn earlier_file(&self) -> Option<&Path> {
        self.earlier_file.as_deref()
    }

    /// The length of the recording so far. It rises every second or so, unless the disk is stuck.
    pub fn bytes_written(&self) -> u64 {
        self.shared.status.bytes_written.load(Ordering::Relaxed)
    }

    /// Why the recording has stopped, if it has failed. The failure is also logged through `tracing`.
    pub fn error(&self) -> Option<Error> {
        self.shared.status.error.get().cloned()
    }

    /// Ends the recording at each peer's last update, and waits until it is written.
    pub fn finish(&self) -> Result<(), Error> {
        self.shared.finish();
        self.error().map_or(Ok(()), Err)
    }

    fn tap(&self, name: &str, is_server: bool) -> Box<SessionTap> {
        let peer = self.shared.peers.fetch_add(1, Ordering::Relaxed);
        Box::new(SessionTap::new(self, Batch::new(peer, is_server), name))
    }
}

impl Shared {
    fn finish(&self) {
        let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(thread) = thread.take() {
            // A writer that has failed takes no more orders, and has already said why.
            let _ = self.queue.send(Order::Finish);
            if thread.join().is_err() {
                self.status.error.get_or_init(|| Error::write(std::io::Error::other("the writer panicked")));
            }
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.finish();
    }
}
