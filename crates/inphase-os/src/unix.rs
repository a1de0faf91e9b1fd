//! Linux, macOS and the BSDs.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

pub const OTHER_PACKET_ERRORS: [i32; 0] = [];

pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

pub fn open_as_only_writer(path: &Path) -> io::Result<Option<File>> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
    // A file system that has no locks can still be written to.
    let is_taken = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    // Another writer may have renamed it between the opening and the lock.
    let is_in_place = file.metadata()?.ino() == path.metadata()?.ino();
    Ok((!is_taken && is_in_place).then_some(file))
}

/// Timers are always fine here.
#[derive(Debug)]
pub struct TimerRequest;

impl TimerRequest {
    pub fn new() -> Self {
        Self
    }
}

#[cfg(feature = "stop")]
pub fn catch_stop_requests() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    signal_hook::flag::register(SIGINT, crate::stop::AT_ONCE.clone())?;
    signal_hook::flag::register(SIGTERM, crate::stop::AFTER_DRAINING.clone())?;
    Ok(())
}

#[cfg(test)]
pub fn assert_private(path: &Path) {
    assert_eq!(path.metadata().unwrap().mode() & 0o077, 0);
}

#[cfg(all(test, feature = "stop"))]
pub fn spawn_stoppable(command: &mut std::process::Command) -> std::process::Child {
    command.spawn().unwrap()
}

#[cfg(all(test, feature = "stop"))]
pub fn ask_to_drain(child: &std::process::Child) {
    let kill = format!("kill -TERM {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}
