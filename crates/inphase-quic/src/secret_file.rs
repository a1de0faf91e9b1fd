//! Files of keys and certificates: read as an editor saves them, and written so that no other user can read them
//! and no existing one is lost.

use std::io::Write;
use std::path::Path;

use crate::Error;

/// UTF-8, or UTF-16 with a byte-order mark. Bytes that are neither become U+FFFD.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = std::fs::read(path).map_err(|problem| Error::file(path, problem))?;
    // A chain that was joined from several files has a mark before each certificate.
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace('\u{feff}', ""))
}

/// Fails if `path` exists.
pub(crate) fn create(path: &Path, contents: &str) -> Result<(), Error> {
    inphase_os::file::create_private(path)
        .and_then(|mut file| file.write_all(contents.as_bytes()).and_then(|()| file.sync_all()))
        .map_err(|problem| Error::file(path, problem))
}
