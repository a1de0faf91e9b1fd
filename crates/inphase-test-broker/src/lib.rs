//! A `nats-server` of the test's own, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use tempfile::{NamedTempFile, TempDir};

/// Killed when dropped.
pub struct Broker {
    process: Child,
    storage: TempDir,
    settings: NamedTempFile,
    flags: Vec<String>,
    /// The port that it chose.
    pub port: String,
    /// The one for leaf nodes, if its configuration has one.
    pub leaf_port: Option<String>,
}

impl Broker {
    /// `None` where `nats-server` is not installed, unless `INPHASE_REQUIRE_NATS` is set.
    pub fn start(flags: &[&str]) -> Option<Self> {
        Self::configured(flags, "")
    }

    /// As [`start`](Self::start), with the text of a configuration file.
    pub fn configured(flags: &[&str], configuration: &str) -> Option<Self> {
        if Command::new("nats-server").arg("--version").output().is_err() {
            assert!(std::env::var_os("INPHASE_REQUIRE_NATS").is_none(), "nats-server is not on the PATH");
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            // Not `eprintln`, which the harness hides when a test passes.
            drop(writeln!(std::io::stderr(), "LEFT OUT, as nats-server is not on the PATH: {test}"));
            return None;
        }
        let (storage, flags): (_, Vec<_>) =
            (TempDir::new().unwrap(), flags.iter().map(|&flag| flag.into()).collect());
        let settings = NamedTempFile::new().unwrap();
        std::fs::write(&settings, configuration).unwrap();
        let (process, port, leaf_port) = launch("-1", &storage, &settings, &flags);
        Some(Self { process, storage, settings, flags, port, leaf_port })
    }

    /// Replaces its configuration while it runs.
    pub fn reload(&self, configuration: &str) {
        std::fs::write(&self.settings, configuration).unwrap();
        let signal = format!("reload={}", self.process.id());
        assert!(Command::new("nats-server").args(["--signal", &signal]).status().unwrap().success());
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

    /// As [`restart`](Self::restart), with another configuration.
    pub fn restart_with(&mut self, configuration: &str) {
        std::fs::write(&self.settings, configuration).unwrap();
        self.restart();
    }

    /// Starts it again on the same port, after [`kill`](Self::kill).
    pub fn restart(&mut self) {
        (self.process, _, _) = launch(&self.port, &self.storage, &self.settings, &self.flags);
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Returns it with its ports for clients and for leaf nodes.
fn launch(
    port: &str,
    storage: &TempDir,
    settings: &NamedTempFile,
    flags: &[String],
) -> (Child, String, Option<String>) {
    let mut command = Command::new("nats-server");
    command.args(["--addr", "127.0.0.1", "--port", port]).args(flags).stderr(Stdio::piped());
    command.arg("--config").arg(settings.path());
    if flags.iter().any(|flag| flag == "-js") {
        command.arg("--store_dir").arg(storage.path());
    }
    let mut process = command.spawn().unwrap();
    let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
    let port_in = |line: &str, whose: &str| {
        Some(line.split_once(&format!("{whose} connections on 127.0.0.1:"))?.1.trim().to_owned())
    };
    let mut leaf_port = None;
    let port = log.find_map(|line| {
        leaf_port = leaf_port.take().or_else(|| port_in(&line, "leafnode"));
        port_in(&line, "client")
    });
    // A full pipe would stop the broker.
    std::thread::spawn(move || log.count());
    (process, port.expect("nats-server did not start"), leaf_port)
}
