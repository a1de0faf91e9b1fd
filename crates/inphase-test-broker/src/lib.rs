//! A `nats-server` of the test's own, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// Killed when dropped.
pub struct Broker {
    process: Child,
    storage: TempDir,
    flags: Vec<String>,
    /// The port that it chose.
    pub port: String,
}

impl Broker {
    /// `None` where `nats-server` is not installed, unless `INPHASE_REQUIRE_NATS` is set.
    pub fn start(flags: &[&str]) -> Option<Self> {
        if Command::new("nats-server").arg("--version").output().is_err() {
            assert!(std::env::var_os("INPHASE_REQUIRE_NATS").is_none(), "nats-server is not on the PATH");
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            // Not `eprintln`, which the harness hides when a test passes.
            drop(writeln!(std::io::stderr(), "LEFT OUT, as nats-server is not on the PATH: {test}"));
            return None;
        }
        let (storage, flags): (_, Vec<_>) =
            (TempDir::new().unwrap(), flags.iter().map(|&flag| flag.into()).collect());
        let (process, port) = launch("-1", &storage, &flags);
        Some(Self { process, storage, flags, port })
    }

    /// Its address, with no credentials.
    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// Stops it as a crash would.
    pub fn kill(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }

    /// As [`restart`](Self::restart), after losing its disk.
    pub fn restart_with_empty_storage(&mut self) {
        self.storage = TempDir::new().unwrap();
        self.restart();
    }

    /// Starts it again on the same port, after [`kill`](Self::kill).
    pub fn restart(&mut self) {
        (self.process, _) = launch(&self.port, &self.storage, &self.flags);
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(port: &str, storage: &TempDir, flags: &[String]) -> (Child, String) {
    let mut command = Command::new("nats-server");
    command.args(["--addr", "127.0.0.1", "--port", port]).args(flags).stderr(Stdio::piped());
    if flags.iter().any(|flag| flag == "-js") {
        command.arg("--store_dir").arg(storage.path());
    }
    let mut process = command.spawn().unwrap();
    let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
    let port =
        log.find_map(|line| Some(line.split_once("client connections on 127.0.0.1:")?.1.trim().to_owned()));
    // A full pipe would stop the broker.
    std::thread::spawn(move || log.count());
    (process, port.expect("nats-server did not start"))
}
