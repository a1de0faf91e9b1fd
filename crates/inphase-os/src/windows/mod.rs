//! Windows, and Wine.

#[cfg(feature = "stop")]
mod console;
mod private_file;
mod timer;

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use windows_sys::Win32::Foundation::{ERROR_SHARING_VIOLATION, FALSE};
use windows_sys::Win32::Networking::WinSock::{WSAEMSGSIZE, WSAENETRESET};
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};
use windows_sys::core::BOOL;

#[cfg(feature = "stop")]
pub use self::console::*;
pub use self::private_file::*;
pub use self::timer::TimerRequest;

/// ICMP's "time exceeded", and a datagram longer than the buffer. Neither has an `ErrorKind`.
pub const OTHER_PACKET_ERRORS: [i32; 2] = [WSAENETRESET, WSAEMSGSIZE];

/// A lock would keep readers out, so the file is shared for all but writing instead.
pub fn open_as_only_writer(path: &Path) -> io::Result<Option<File>> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE);
    match options.open(path) {
        Err(cause) if cause.raw_os_error() == Some(ERROR_SHARING_VIOLATION.cast_signed()) => Ok(None),
        opened => opened.map(Some),
    }
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == FALSE { Err(io::Error::last_os_error()) } else { Ok(()) }
}
