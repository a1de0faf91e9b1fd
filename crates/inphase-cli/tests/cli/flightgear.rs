//! `inphase flightgear`, with sockets that stand in for FlightGear.

use std::io::BufReader;
use std::net::{TcpStream, UdpSocket};
use std::path::Path;
use std::process::{Child, Stdio};

use inphase::Geodetic;
use inphase_flightgear::{Encoding, Message, Position, Properties, Value};

use crate::serve::{Served, inphase, stdout_of, until};

/// A command on a port of its own choosing. Killed when dropped.
struct Running {
    child: Child,
    announced: serde_json::Value,
}

impl Running {
    fn start(args: &str) -> Self {
        let mut command = inphase(Path::new("."), &format!("flightgear {args} --listen 127.0.0.1:0 --json"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = serde_json::Deserializer::from_reader(BufReader::new(child.stdout.as_mut().unwrap()));
        let announced = output.into_iter().next().unwrap().unwrap();
        Self { child, announced }
    }

    fn address(&self, name: &str) -> &str {
        self.announced[name].as_str().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

/// A parked aircraft that says its callsign.
struct Pilot {
    socket: UdpSocket,
    position: Position,
    clock_offset_s: f64,
}

impl Pilot {
    fn new(callsign: &str, clock_offset_s: f64, joins: &Running) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(joins.address("listen")).and(socket.set_nonblocking(true)).unwrap();
        socket.send(b"not FlightGear").unwrap();
        let mut position =
            Position::new(callsign.parse().unwrap(), format!("{callsign}.xml").parse().unwrap());
        position.position = Geodetic::new(45.0, -30.0, clock_offset_s / 100.0).to_ecef();
        position.properties =
            Properties::encode(Encoding::V2, &[(10002, Value::Text(callsign.into()))]).unwrap();
        Self { socket, position, clock_offset_s }
    }

    fn send(&mut self) {
        self.position.time_s = inphase_quic::now().as_secs_f64() + self.clock_offset_s;
        self.socket.send(&self.position.encode()).unwrap();
    }

    /// Waits for `other`'s aircraft and chat, and checks that they come whole and on this pilot's clock.
    fn assert_sees(&mut self, other: &mut Self) {
        let mut buffer = [0; 1500];
        let seen = until(|| {
            self.send();
            other.send();
            std::iter::from_fn(|| {
                self.socket.recv(&mut buffer).ok().map(|length| Message::decode(&buffer[..length]))
            })
            .find_map(|message| match message.unwrap() {
                Message::Position(seen) if seen.properties == other.position.properties => Some(seen),
                _ => None,
            })
        });
        assert_eq!((seen.callsign, seen.model_path), (other.position.callsign, other.position.model_path));
        assert!(seen.position.distance(other.position.position) < 0.01);
        assert!((seen.time_s - self.position.time_s).abs() < 100.0);
    }
}

#[test]
fn two_bridges_meet_on_a_stock_server() {
    let served = Served::start(Path::new("."), "");
    let bridges = ["--offset-ms -50", "--spectator"]
        .map(|flag| Running::start(&format!("bridge --server {} {flag}", served.address)));
    let port = bridges[0].address("listen").rsplit(':').next().unwrap();
    assert_eq!(bridges[0].announced["fgfs_flags"][0], format!("--multiplay=out,10,127.0.0.1,{port}"));
    let (mut lead, mut wing) =
        (Pilot::new("LEAD", 1000.0, &bridges[0]), Pilot::new("WING", 5000.0, &bridges[1]));
    lead.assert_sees(&mut wing);
    wing.assert_sees(&mut lead);
}

#[test]
fn a_bridge_stops_with_the_reason_once_its_token_is_no_longer_good() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    stdout_of(folder, "token --token-key old --new-key");
    stdout_of(folder, "token --token-key new --new-key");
    let token = stdout_of(folder, "token --token-key old --subject pilot");
    // Only on Linux does a restarted server tell its old clients. Elsewhere they wait for the time-out.
    let served = Served::start(folder, "--identity id.pem --token-key old --idle-timeout-s 5");
    let address = served.address.to_string();
    let mut bridge = Running::start(&format!("bridge --server {address} --token {token}"));
    drop(served);
    let (_, listen) = address.split_once('@').unwrap();
    let _restarted = Served::start(folder, &format!("--identity id.pem --token-key new --listen {listen}"));
    assert!(!until(|| bridge.child.try_wait().unwrap()).success());
    let log = std::io::read_to_string(bridge.child.stderr.take().unwrap()).unwrap();
    assert!(log.contains("trying again") && log.contains("signed with another key"), "{log}");
}

#[test]
fn a_bridge_that_is_killed_and_comes_back_within_its_grace_leaves_no_second_aircraft() {
    let folder = tempfile::tempdir().unwrap();
    stdout_of(folder.path(), "token --token-key key --new-key");
    let token = stdout_of(folder.path(), "token --token-key key --subject pilot");
    let served = Served::start(folder.path(), "--token-key key --reconnect-grace-s 600");
    let start = || Running::start(&format!("bridge --server {} --token {token}", served.address));
    let has = |count: usize| {
        served.get("/metrics").contains(&format!("\ninphase_entities {count}\n")).then_some(())
    };
    for _ in 0..2 {
        let bridge = start();
        until(|| has(0));
        let mut pilot = Pilot::new("LEAD", 1000.0, &bridge);
        until(|| {
            pilot.send();
            has(1)
        });
    }
    assert!(served.get("/metrics").contains("\ninphase_joins_total 1\n"));
}

#[test]
fn the_server_restamps_and_lists_its_pilots() {
    let server = Running::start("serve --pilot-rtt-ms LEAD=150");
    Pilot::new("LEAD", 1000.0, &server).assert_sees(&mut Pilot::new("WING", 5000.0, &server));
    let page = std::io::read_to_string(TcpStream::connect(server.address("status")).unwrap()).unwrap();
    assert!(page.contains("\nWING@LOCAL: "), "{page}");
}

#[test]
fn a_pilots_commands_are_answered_and_not_logged() {
    let mut server = Running::start("serve");
    let (mut pilot, mut buffer) = (Pilot::new("LEAD", 1000.0, &server), [0; 1500]);
    pilot.position.properties =
        Properties::encode(Encoding::V2, &[(10002, Value::Text("/rtt 85".into()))]).unwrap();
    until(|| {
        pilot.send();
        let length = pilot.socket.recv(&mut buffer).ok()?;
        String::from_utf8_lossy(&buffer[..length]).contains("is now 85 ms").then_some(())
    });
    server.child.kill().unwrap();
    let log = std::io::read_to_string(server.child.stderr.take().unwrap()).unwrap();
    assert!(log.contains("pilot joined") && !log.contains("round trip"), "{log}");
}

#[test]
fn mistaken_flags_are_explained() {
    let nowhere = format!("{}@127.0.0.1:1", "0".repeat(64));
    for (args, message) in [
        ("serve --pilot-rtt-ms 150", "CALLSIGN=MS"),
        ("serve --pilot-rtt-ms WINGLEADER=150", "at most 7"),
        ("serve --rtt-ms 5000", "from 0 to 1000"),
        ("serve --passthrough --rtt-ms 50", "cannot be used with"),
        ("bridge --server 127.0.0.1:1", "FINGERPRINT@HOST:PORT"),
        ("bridge --offset-ms -501", "from -500 to 500"),
        (&format!("bridge --server {nowhere} --listen 0.0.0.0:0"), "same computer"),
    ] {
        let output = inphase(Path::new("."), &format!("flightgear {args}")).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(message), "{args}: {error}");
    }
}
