//! HTTP for pages, probes and scrapers: hyper on one thread, with one request on each connection.
//!
//! It is public only for `inphase serve`, and no part of the stable API.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use hyper::Method;
pub use hyper::StatusCode;
use hyper::header::{ACCESS_CONTROL_ALLOW_ORIGIN, ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, ORIGIN};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::{sleep, timeout};

use crate::Discovery;

/// One more closes the oldest, so callers that say nothing cannot keep a probe out.
const MAX_CONNECTIONS: usize = 64;
/// Several times what a browser sends.
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// Prometheus gives up on a scrape after this long, by default.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// Accepting fails at once for as long as the process has no file descriptor to spare.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub type Request = hyper::Request<hyper::body::Incoming>;
pub type Response = hyper::Response<String>;
type Respond = Arc<dyn Fn(&Request) -> Response + Send + Sync>;

pub fn response(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn text(status: StatusCode, line: &str) -> Response {
    response(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

/// Any page may read it: a handshake would show the certificate too.
pub fn discovery_document(discovery: &Discovery, request: &Request) -> Response {
    let origin = request.headers().get(ORIGIN).map(|origin| String::from_utf8_lossy(origin.as_bytes()));
    let mut response = match discovery.document(origin.as_deref()) {
        Ok(document) => response(StatusCode::OK, "application/json", document),
        Err(problem) => text(StatusCode::INTERNAL_SERVER_ERROR, &problem.to_string()),
    };
    response.headers_mut().insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// Answers requests until it is dropped.
pub struct Listener {
    address: SocketAddr,
    accepting: AbortHandle,
    thread: Option<thread::JoinHandle<()>>,
}

impl Listener {
    pub fn start(
        address: SocketAddr,
        respond: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = inphase_os::net::listen_tcp(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        let task = runtime.spawn(accept(listener, Arc::new(respond)));
        let accepting = task.abort_handle();
        let thread =
            thread::Builder::new().name("inphase-http".into()).spawn(move || drop(runtime.block_on(task)))?;
        Ok(Self { address, accepting, thread: Some(thread) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.accepting.abort();
        // Joining frees the port before this returns.
        drop(self.thread.take().map(thread::JoinHandle::join));
    }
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

fn route(request: &Request, respond: &Respond) -> Response {
    if [Method::GET, Method::HEAD].contains(request.method()) {
        return respond(request);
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

    fn start() -> Listener {
        Listener::start(([127, 0, 0, 1], 0).into(), |request| text(StatusCode::OK, request.uri().path()))
            .unwrap()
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
        let listener = start();
        let address = listener.address();
        let ask = |request: &str| answer(&TcpStream::connect(address).unwrap(), request);
        assert!(ask("GET /metrics?a=1 HTTP/1.1\r\nHost: a\r\n\r\n").ends_with("\r\n\r\n/metrics\n"));
        assert!(ask("POST / HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 405"));
        assert!(ask("\u{16}\u{3}\u{1}").starts_with("HTTP/1.1 400"));
        let long = format!("GET / HTTP/1.1\r\nCookie: {}\r\n\r\n", "a".repeat(4 * MAX_REQUEST_BYTES));
        assert!(!ask(&long).starts_with("HTTP/1.1 200"));
    }

    #[test]
    fn dropping_it_ends_its_connections() {
        let listener = start();
        let silent = TcpStream::connect(listener.address()).unwrap();
        drop(listener);
        assert_eq!(answer(&silent, "GET / HTTP/1.1\r\n\r\n"), "");
    }

    #[test]
    fn silent_callers_hold_up_nobody_and_only_the_newest_are_kept() {
        let listener = start();
        let address = listener.address();
        let connect = || TcpStream::connect(address).unwrap();
        let silent: Vec<_> = (0..MAX_CONNECTIONS + 10).map(|_| connect()).collect();
        let probe = "GET /healthz HTTP/1.1\r\n\r\n";
        assert!(answer(&connect(), probe).ends_with("/healthz\n"));
        // The probe did not wait for these to end: they are still open, but for the ten and the one that it displaced.
        let is_open: Vec<_> = silent.iter().map(|stream| !answer(stream, probe).is_empty()).collect();
        assert_eq!(is_open, [vec![false; 11], vec![true; MAX_CONNECTIONS - 1]].concat());
    }
}
