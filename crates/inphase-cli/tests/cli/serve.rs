//! `inphase serve` and `inphase token` in a process of their own, with clients in this one.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use inphase::{Client, ClientConfig, Kind, Motion, Schema};
use inphase_movement::{Aircraft, Level};
use inphase_quic::{Error, QuicClient, ServerAddress};
use serde_json::Value;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

pub fn inphase(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_inphase"));
    command.current_dir(folder).args(args.split_whitespace());
    command
}

pub fn stdout_of(folder: &Path, args: &str) -> String {
    let output = inphase(folder, args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Killed when dropped.
pub struct Served {
    child: Child,
    pub address: ServerAddress,
    http: String,
    url: Option<String>,
}

impl Served {
    pub fn start(folder: &Path, flags: &str) -> Self {
        Self::spawn(&mut Self::command(folder, flags))
    }

    pub fn command(folder: &Path, flags: &str) -> Command {
        inphase(folder, &format!("serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --json {flags}"))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = serde_json::Deserializer::from_reader(BufReader::new(child.stdout.as_mut().unwrap()));
        let announced: Value = output.into_iter().next().unwrap().unwrap();
        let field = |name: &str| announced[name].as_str().unwrap().to_owned();
        Self {
            child,
            address: field("address").parse().unwrap(),
            http: field("http"),
            url: announced["url"].as_str().map(str::to_owned),
        }
    }

    pub fn get(&self, path: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.http).unwrap(), String::new());
        stream.write_all(format!("GET {path} HTTP/1.1\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for a clean exit, and returns the log.
    #[cfg(unix)]
    pub fn finish(&mut self) -> String {
        assert!(until(|| self.child.try_wait().unwrap()).success());
        std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

pub fn join(address: &ServerAddress) -> Result<QuicClient, Error> {
    join_with(address, Schema::new("game").with_kind(Kind::new("plane")))
}

fn join_with(address: &ServerAddress, schema: Schema) -> Result<QuicClient, Error> {
    QuicClient::connect(address, Client::new(schema, ClientConfig::default()).unwrap())
}

pub fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(outcome) = attempt() {
            return outcome;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_page_learns_the_digests_and_whether_it_may_connect_at_the_servers_own_port() {
    let served =
        Served::start(Path::new("."), "--allow-origin https://game.example --allow-origin http://a.test");
    let ask = |origin: &str| {
        let host = served.url.as_ref().unwrap().strip_prefix("https://").unwrap();
        let mut stream = TcpStream::connect(host).unwrap();
        write!(stream, "GET /.well-known/inphase HTTP/1.1\r\nOrigin: {origin}\r\n\r\n").unwrap();
        let response = std::io::read_to_string(stream).unwrap();
        assert!(response.contains("access-control-allow-origin: *\r\ncache-control: no-store"), "{response}");
        response.split_once("\r\n\r\n").unwrap().1.to_owned()
    };
    let allowed = ask("https://game.example");
    assert_eq!(serde_json::from_str::<Value>(&allowed).unwrap()["digests"].as_array().unwrap().len(), 2);
    assert_eq!(ask("http://localhost:5173"), allowed.replace("true", "false"));
    assert!(served.get("/.well-known/inphase").ends_with(&allowed));
    assert_eq!(Served::start(Path::new("."), "--allow-origin none").url, None);
}

#[test]
fn the_stock_server_relays_a_game_and_counts_it() {
    let served = Served::start(Path::new("."), "");
    let [mut owner, mut viewer] = [(); 2].map(|()| join(&served.address).unwrap());
    let plane = owner.spawn("plane", Motion::at([1.0, 2.0, 3.0]), &[]).unwrap();
    let position = until(|| {
        owner.update().and(viewer.update()).unwrap();
        viewer.entity(plane).map(|seen| seen.shown().position)
    });
    assert!(position.distance([1.0, 2.0, 3.0].into()) < 0.01);
    let expected = ["\ninphase_clients 2\n", "\ninphase_entities 1\n", "\ninphase_joins_total 2\n"];
    until(|| Some(served.get("/metrics")).filter(|page| expected.iter().all(|line| page.contains(line))));
    assert!(served.get("/healthz").starts_with("HTTP/1.1 200"));
    assert!(served.get("/other").starts_with("HTTP/1.1 404"));
}

#[test]
fn the_stock_server_hosts_another_game_once_it_is_empty_even_one_with_models() {
    let served = Served::start(Path::new("."), "");
    let first_game = join(&served.address).unwrap();
    let aircraft = Aircraft::default();
    let kind = Kind::new("plane").with_model(aircraft.clone());
    let schema = Schema::new("flying").with_tick_rate_hz(50.0).with_kind(kind);
    let join_flying = || join_with(&served.address, schema.clone());
    assert!(join_flying().unwrap_err().to_string().contains("\"game\" is not the client's \"flying\""));
    drop(first_game);

    let [mut pilot, mut viewer] = [(); 2].map(|()| until(|| join_flying().ok()));
    pilot.set_world(Level::default());
    pilot.update().unwrap();
    let plane = pilot.spawn("plane", aircraft.in_flight([0.0, 500.0, 0.0], 0.0, 50.0, 0.0), &[]).unwrap();
    until(|| {
        pilot.update().and(viewer.update()).unwrap();
        viewer
            .entity(plane)
            .filter(|seen| seen.shown().position.z < -25.0 && seen.signal("rpm") > Some(0.0))
            .map(drop)
    });
}

#[test]
fn a_configured_server_admits_by_token_and_keeps_its_fingerprint() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let config =
        "format = 1\nidentity = 'id.pem'\ntoken_key = 'key'\nissuer = 'lobby'\n[session]\nmax_clients = 1";
    std::fs::write(folder.join("server.toml"), config).unwrap();
    stdout_of(folder, "token --token-key key --new-key");
    let [first, served] = [(); 2].map(|()| Served::start(folder, "--config server.toml"));
    assert_eq!(first.address.to_string()[..64], served.address.to_string()[..64]);

    let as_subject = |subject| {
        let token = stdout_of(folder, &format!("token --token-key key --issuer lobby --subject {subject}"));
        join(&served.address.clone().with_token(&token))
    };
    assert!(join(&served.address).unwrap_err().to_string().contains("needs an admission token"));
    let admitted = as_subject("p1").unwrap();
    assert!(as_subject("p2").unwrap_err().to_string().contains("the server is full"));
    assert!(admitted.is_joined());
}

#[cfg(unix)]
#[test]
fn sigterm_keeps_serving_until_the_last_client_leaves() {
    let mut served = Served::start(Path::new("."), "--log-format json");
    let mut client = join(&served.address).unwrap();
    served.signal("TERM");
    until(|| served.get("/healthz").starts_with("HTTP/1.1 503").then_some(()));
    assert_eq!(join(&served.address).unwrap_err().to_string(), "disconnected: the server is shutting down");
    client.update().unwrap();
    drop(client);
    let log = served.finish();
    let messages: Vec<_> =
        log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["message"].take()).collect();
    assert_eq!(
        messages,
        ["started", "client joined", "draining", "client refused", "client left", "stopped"]
    );
}

#[cfg(unix)]
#[test]
fn a_flag_that_is_given_again_replaces_the_first() {
    let mut served =
        Served::start(Path::new("."), "--listen 127.0.0.1:0 --log-format json --log-format text");
    served.signal("INT");
    let log = served.finish();
    assert!(log.contains("INFO started"), "{log}");
}

#[cfg(unix)]
#[test]
fn clients_are_told_on_ctrl_c_and_when_draining_runs_out() {
    for (signal, flags) in [("INT", ""), ("TERM", "--drain-s 0")] {
        let mut served = Served::start(Path::new("."), flags);
        let mut client = join(&served.address).unwrap();
        served.signal(signal);
        assert_eq!(until(|| client.update().err()).to_string(), "disconnected: the server is shutting down");
        served.finish();
    }
}

#[test]
fn a_server_that_is_killed_leaves_a_recording_that_opens_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let served = Served::start(folder.path(), "--record run.mcap");
    let mut client = join(&served.address).unwrap();
    let plane = client.spawn("plane", Motion::at([1.0, 2.0, 3.0]), &[]).unwrap();
    let export = format!("export run.mcap --entity {plane}");
    until(|| {
        client.update().unwrap();
        client.publish(plane, Motion::at([1.0, 2.0, 3.0])).unwrap();
        inphase(folder.path(), &export).output().unwrap().status.success().then_some(())
    });
    let metrics = served.get("/metrics");
    assert!(
        metrics.contains("\ninphase_recording_stopped 0\n") && !metrics.contains("recorded_bytes_total 0\n")
    );
    let second = Served::command(folder.path(), "--record run.mcap").output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another recorder is writing"));

    drop(served);
    let _restarted = Served::start(folder.path(), "--record run.mcap");
    let output = inphase(folder.path(), &export.replace("run.mcap", "run.1.mcap")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(",1.0,2.0,3.0,"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cut off"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_whose_disk_is_full_says_so_and_carries_on() {
    let mut served = Served::start(Path::new("."), "--record /dev/full");
    let log = std::io::BufRead::lines(BufReader::new(served.child.stderr.as_mut().unwrap()));
    let failure = log.map(Result::unwrap).find(|line| line.contains("the recording has stopped")).unwrap();
    assert!(failure.contains("No space left"), "{failure}");
    join(&served.address).unwrap();
    until(|| served.get("/metrics").contains("\ninphase_recording_stopped 1\n").then_some(()));
}
