//! Requests that the process stop.
//!
//! | Request | Unix | Windows |
//! |---|---|---|
//! | At once | SIGINT (Ctrl-C) | Ctrl-C, or closing the console |
//! | After draining | SIGTERM | Ctrl-Break, or the system or container shutting down |

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use crate::system;

pub(crate) static AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
pub(crate) static AFTER_DRAINING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Tells which requests have come. They no longer end the process, so it must look often and stop by itself.
#[derive(Debug)]
pub struct StopRequests(());

impl StopRequests {
    /// Takes over the requests for the rest of the process's life.
    pub fn catch() -> io::Result<Self> {
        system::catch_stop_requests().map(Self)
    }

    /// Whether the process was asked to stop at once.
    pub fn at_once(&self) -> bool {
        AT_ONCE.load(Ordering::Relaxed)
    }

    /// Whether the process was asked to finish its work and then stop.
    pub fn after_draining(&self) -> bool {
        AFTER_DRAINING.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};

    use super::*;

    const AS_CHILD: &str = "INPHASE_OS_TEST_CHILD";

    #[test]
    fn a_process_that_is_asked_to_drain_hears_it_and_lives() {
        if std::env::var_os(AS_CHILD).is_some() {
            let (requests, started) = (StopRequests::catch().unwrap(), Instant::now());
            eprintln!("ready");
            while !requests.after_draining() {
                assert!(started.elapsed() < Duration::from_secs(30), "no request came");
                std::thread::sleep(Duration::from_millis(10));
            }
            return assert!(!requests.at_once());
        }
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "asked_to_drain"]).env(AS_CHILD, "1");
        let mut child = system::spawn_stoppable(command.stdout(Stdio::null()).stderr(Stdio::piped()));
        let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(said.any(|line| line.unwrap() == "ready"));
        system::ask_to_drain(&child);
        assert!(child.wait().unwrap().success(), "{:?}", said.collect::<Vec<_>>());
    }
}
