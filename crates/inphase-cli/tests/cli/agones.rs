//! `inphase serve --agones` against a mock of the sidecar, which accepts only what Agones's `sdk.swagger.json` describes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::serve::{Served, inphase, join};

/// Returns its port, and each call that it accepts. It fails the first, as a sidecar that is still starting does.
fn mock_sidecar() -> (u16, Receiver<(String, Value)>) {
    let (listener, (accepted, calls)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (number, mut stream) in listener.incoming().map(Result::unwrap).enumerate().take(100) {
            let call = read_call(&stream).filter(|_| number > 0);
            let status = if call.is_some() { "200 OK" } else { "503 Service Unavailable" };
            drop(write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{{}}"));
            call.into_iter().for_each(|call| drop(accepted.send(call)));
        }
    });
    (port, calls)
}

fn read_call(stream: &TcpStream) -> Option<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<_> = lines.map(|line| line.to_lowercase()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let body: Value = serde_json::from_reader(reader.take(header("content-length: ")?.parse().ok()?)).ok()?;
    let call = head[0].strip_suffix(" http/1.1")?;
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
    let (port, calls) = mock_sidecar();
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
