//! Just enough HTTP for a probe and a scraper: one GET on each connection, answered by one thread.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

/// Several times what a browser sends.
const MAX_REQUEST_BYTES: usize = 8192;
const MAX_HEADERS: usize = 64;
/// Requests are answered one at a time, so a silent caller may hold up the next for no longer than this.
const REQUEST_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Response {
    pub status: &'static str,
    pub content_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn text(status: &'static str, line: &str) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: format!("{line}\n") }
    }
}

/// Answers each path with `respond` until the process ends. Returns the address that it listens on.
pub fn spawn(
    address: SocketAddr,
    respond: impl Fn(&str) -> Response + Send + 'static,
) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    let bound = listener.local_addr()?;
    std::thread::Builder::new().name("inphase-http".into()).spawn(move || {
        for stream in listener.incoming() {
            if let Err(problem) = stream.and_then(|stream| answer(stream, &respond)) {
                tracing::debug!(%problem, "an HTTP request failed");
            }
        }
    })?;
    Ok(bound)
}

fn answer(mut stream: TcpStream, respond: impl Fn(&str) -> Response) -> io::Result<()> {
    let deadline = Instant::now() + REQUEST_TIMEOUT;
    let (mut request, mut length) = ([0; MAX_REQUEST_BYTES], 0);
    let Response { status, content_type, body } = loop {
        // Once the deadline has passed this is zero, which is an error.
        stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match stream.read(&mut request[length..])? {
            0 => return Err(io::Error::other("the request is cut short or too long")),
            read => length += read,
        }
        if let Some(response) = route(&request[..length], &respond) {
            break response;
        }
    };
    let length = body.len();
    let headers = format!("Content-Type: {content_type}\r\nContent-Length: {length}\r\nConnection: close");
    stream.set_write_timeout(Some(REQUEST_TIMEOUT))?;
    stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
}

/// `None` while the request is incomplete.
fn route(bytes: &[u8], respond: impl Fn(&str) -> Response) -> Option<Response> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    match (request.parse(bytes), request.method) {
        (Ok(httparse::Status::Partial), _) => None,
        (Ok(_), Some("GET")) => Some(respond(request.path?.split('?').next()?)),
        (Ok(_), _) => Some(Response::text("501 Not Implemented", "only GET is served")),
        (Err(problem), _) => Some(Response::text("400 Bad Request", &problem.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_get_reaches_its_path() {
        let route = |text: &str| route(text.as_bytes(), |path| Response::text("200 OK", path));
        assert_eq!(route("GET /metrics?a=1 HTTP/1.1\r\nHost: a\r\n\r\n").unwrap().body, "/metrics\n");
        assert!(route("GET /metrics HTTP/1.1\r\nHo").is_none());
        assert_eq!(route("POST / HTTP/1.1\r\n\r\n").unwrap().status, "501 Not Implemented");
        assert_eq!(route("\u{16}\u{3}\u{1}").unwrap().status, "400 Bad Request");
    }
}
