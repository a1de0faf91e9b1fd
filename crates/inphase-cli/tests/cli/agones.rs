//! `inphase serve --agones` against a mock of the sidecar, which accepts only what Agones's `sdk.swagger.json` describes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::serve::{Served, inphase, join};

/// Returns its port, and each call that it accepts. It fails the first, as a sidecar that is still starting does.
/// The GameServer is `Allocated` once it has been read `reads_while_ready` times.
fn mock_sidecar(mut reads_while_ready: usize) -> (u16, Receiver<(String, Value)>) {
    let (listener, (accepted, calls)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (number, mut stream) in listener.incoming().map(Result::unwrap).enumerate().take(100) {
            let call = read_call(&stream).filter(|_| number > 0);
            let status = if call.is_some() { "200 OK" } else { "503 Service Unavailable" };
            let mut body = json!({});
            if call.as_ref().is_some_and(|(call, _)| call == "get /gameserver") {
                body = json!({ "status": { "state": if reads_while_ready > 0 { "Ready" } else { "Allocated" } } });
                reads_while_ready = reads_while_ready.saturating_sub(1);
            } else {
                call.into_iter().for_each(|call| drop(accepted.send(call)));
            }
            let length = body.to_string().len();
            drop(write!(
                stream,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            ));
        }
    });
    (port, calls)
}

fn read_call(stream: &TcpStream) -> Option<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<_> = lines.map(|line| line.to_lowercase()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let call = head.first()?.strip_suffix(" http/1.1")?;
    if call == "get /gameserver" {
        return Some((call.to_owned(), Value::Null));
    }
    let body: Value = serde_json::from_reader(reader.take(header("content-length: ")?.parse().ok()?)).ok()?;
    let fits = match call {
        "post /ready" | "post /health" | "post /shutdown" => body == json!({}),
        "put /metadata/annotation" => {
            body == json!({ "key": body["key"].as_str()?, "value": body["value"].as_str()? })
        }
        _ => false,
    };
    (fits && header("content-type: ")? == "application/json").then(|| (call.to_owned(), body))
}

#[test]
fn a_match_is_reported_ready_healthy_and_over() {
    let (port, calls) = mock_sidecar(usize::MAX);
    let mut command = Served::command(Path::new("."), "--agones --stop-when-empty-s 0");
    let served = Served::spawn(command.env("AGONES_SDK_HTTP_PORT", port.to_string()));
    let next = || calls.recv_timeout(Duration::from_secs(20)).unwrap();
    let (call, annotation) = next();
    assert_eq!((call.as_str(), &annotation["key"]), ("put /metadata/annotation", &json!("fingerprint")));
    assert!(served.address.to_string().starts_with(annotation["value"].as_str().unwrap()));
    assert_eq!([next().0, next().0], ["post /ready", "post /health"]);

    let player = join(&served.address).unwrap();
    assert_eq!(next().0, "post /health");
    drop(player);
    assert_eq!(
        std::iter::repeat_with(|| next().0).take(10).find(|call| call != "post /health").unwrap(),
        "post /shutdown"
    );
}

#[test]
fn an_allocated_server_that_nobody_joins_gives_itself_back() {
    let (port, calls) = mock_sidecar(2);
    let mut command = Served::command(Path::new("."), "--agones --stop-when-empty-s 1");
    let (started, _served) =
        (Instant::now(), Served::spawn(command.env("AGONES_SDK_HTTP_PORT", port.to_string())));
    let next = || calls.recv_timeout(Duration::from_secs(20)).unwrap().0;
    assert!(std::iter::repeat_with(next).take(20).any(|call| call == "post /shutdown"));
    // It is allocated in the fourth round of calls, at 6 s, and then waits 10 s.
    assert!(started.elapsed() >= Duration::from_secs(16), "{:?}", started.elapsed());
}

#[test]
fn a_half_given_set_up_is_refused_with_what_is_missing() {
    for (flags, cause) in
        [("--agones", "AGONES_SDK_HTTP_PORT"), ("--world earth", "all of --nats, --world and --name")]
    {
        let mut command = inphase(Path::new("."), &format!("serve --listen 127.0.0.1:0 {flags}"));
        let output = command.env_remove("AGONES_SDK_HTTP_PORT").output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{flags}"
        );
    }
}
