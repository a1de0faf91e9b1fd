//! HTTP for probes and scrapers: hyper on one thread, with one request on each connection.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// One more closes the oldest, so callers that say nothing cannot keep a probe out.
const MAX_CONNECTIONS: usize = 64;
/// Several times what a browser sends.
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// Prometheus gives up on a scrape after this long, by default.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// Accepting fails at once for as long as the process has no file descriptor to spare.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub type Response = hyper::Response<String>;
type Respond = Arc<dyn Fn(&str) -> Response + Send + Sync>;

pub fn response(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn text(status: StatusCode, line: &str) -> Response {
    response(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

/// Answers each path with `respond` until the process ends. Returns the address that it listens on.
pub fn spawn(
    address: SocketAddr,
    respond: impl Fn(&str) -> Response + Send + Sync + 'static,
) -> io::Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = inphase_os::net::listen_tcp(address)?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
    let bound = listener.local_addr()?;
    let run = move || runtime.block_on(accept(listener, Arc::new(respond)));
    std::thread::Builder::new().name("inphase-http".into()).spawn(run)?;
    Ok(bound)
}

async fn accept(listener: TcpListener, respond: Respond) {
    let mut connections = VecDeque::<JoinHandle<()>>::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                connections.retain(|connection| !connection.is_finished());
                connections.push_back(tokio::spawn(serve(stream, respond.clone())));
                if connections.len() > MAX_CONNECTIONS
                    && let Some(oldest) = connections.pop_front()
                {
                    oldest.abort();
                }
                // A request that has already come is answered before a burst of callers can displace it.
                tokio::task::yield_now().await;
            }
            Err(problem) => {
                tracing::debug!(%problem, "an HTTP connection could not be accepted");
                sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

async fn serve(stream: TcpStream, respond: Respond) {
    let service = service_fn(|request| std::future::ready(Ok::<_, Infallible>(route(&request, &respond))));
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_buf_size(MAX_REQUEST_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    if let Ok(Err(problem)) = timeout(CONNECTION_TIMEOUT, connection).await {
        tracing::debug!(%problem, "an HTTP request failed");
    }
}

fn route(request: &Request<Incoming>, respond: &Respond) -> Response {
    if [Method::GET, Method::HEAD].contains(request.method()) {
        return respond(request.uri().path());
    }
    let mut refusal = text(StatusCode::METHOD_NOT_ALLOWED, "only GET and HEAD are served");
    refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    refusal
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use super::*;

    fn start() -> SocketAddr {
        spawn(([127, 0, 0, 1], 0).into(), |path| text(StatusCode::OK, path)).unwrap()
    }

    fn answer(mut stream: &TcpStream, request: &str) -> String {
        let mut response = String::new();
        // A server that refuses a request closes the connection with the rest unread.
        drop(stream.write_all(request.as_bytes()));
        drop(stream.read_to_string(&mut response));
        response
    }

    #[test]
    fn only_a_get_of_bounded_size_reaches_its_path() {
        let address = start();
        let ask = |request: &str| answer(&TcpStream::connect(address).unwrap(), request);
        assert!(ask("GET /metrics?a=1 HTTP/1.1\r\nHost: a\r\n\r\n").ends_with("\r\n\r\n/metrics\n"));
        assert!(ask("POST / HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 405"));
        assert!(ask("\u{16}\u{3}\u{1}").starts_with("HTTP/1.1 400"));
        let long = format!("GET / HTTP/1.1\r\nCookie: {}\r\n\r\n", "a".repeat(4 * MAX_REQUEST_BYTES));
        assert!(!ask(&long).starts_with("HTTP/1.1 200"));
    }

    #[test]
    fn silent_callers_hold_up_nobody_and_only_the_newest_are_kept() {
        let address = start();
        let connect = || TcpStream::connect(address).unwrap();
        let silent: Vec<_> = (0..MAX_CONNECTIONS + 10).map(|_| connect()).collect();
        let probe = "GET /healthz HTTP/1.1\r\n\r\n";
        assert!(answer(&connect(), probe).ends_with("/healthz\n"));
        // The probe did not wait for these to end: they are still open, but for the ten and the one that it displaced.
        let is_open: Vec<_> = silent.iter().map(|stream| !answer(stream, probe).is_empty()).collect();
        assert_eq!(is_open, [vec![false; 11], vec![true; MAX_CONNECTIONS - 1]].concat());
    }
}
