//! Writing a secret so that no other user can read it and no existing one is lost.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use crate::Error;

/// Fails if `path` exists.
pub(crate) fn create(path: &Path, contents: &str) -> Result<(), Error> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .open(path)
        .and_then(|mut file| file.write_all(contents.as_bytes()).and_then(|()| file.sync_all()))
        .map_err(|problem| Error::file(path, problem))
}
