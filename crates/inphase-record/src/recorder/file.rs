//! Opening the file of a new recording so that nothing is lost: not an earlier recording, and not one in progress.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::recording::is_recording;

/// Returns an empty file that no other recorder can take, and the new name of the recording that was there.
pub(super) fn create(path: &Path) -> Result<(File, Option<PathBuf>), Error> {
    let failed = |cause| Error::io(path, cause);
    // A pipe or a device holds nothing to lose.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Ok((File::create(path).map_err(failed)?, None));
    }
    let mut earlier = None;
    loop {
        let file = open_exclusively(path).map_err(failed)?.ok_or_else(|| {
            Error::format(path, "another recorder is writing this file; give each a file of its own")
        })?;
        if file.metadata().map_err(failed)?.len() == 0 {
            return Ok((file, earlier));
        }
        if !is_recording(path).map_err(failed)? {
            return Err(Error::format(path, "this exists and is not a recording, so it was left alone"));
        }
        earlier = Some(rename_to_free_number(path).map_err(|cause| {
            Error::format(
                path,
                format!("the earlier recording cannot be renamed, so it was left alone: {cause}"),
            )
        })?);
    }
}

/// Renames `run.mcap` to `run.1.mcap`, or the first number after that which is free.
fn rename_to_free_number(path: &Path) -> io::Result<PathBuf> {
    // A link stays, and leads to the new recording.
    let path = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
    for number in 1u64.. {
        let mut name = path.with_extension("").with_added_extension(number.to_string());
        name.add_extension(path.extension().unwrap_or_default());
        // Renaming replaces a file, so the name is taken first.
        match File::create_new(&name).map(drop) {
            Ok(()) => {
                fs::rename(&path, &name).inspect_err(|_| drop(fs::remove_file(&name)))?;
                return Ok(name);
            }
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(cause),
        }
    }
    unreachable!("no folder has that many files")
}

/// `None` if another recorder has the file. The lock ends with the process, and does not keep readers out.
#[cfg(unix)]
fn open_exclusively(path: &Path) -> io::Result<Option<File>> {
    use std::os::unix::fs::MetadataExt;

    let file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
    // A file system that has no locks can still be recorded to.
    let is_taken = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    // Another recorder may have renamed it between the opening and the lock.
    let is_in_place = file.metadata()?.ino() == path.metadata()?.ino();
    Ok((!is_taken && is_in_place).then_some(file))
}

/// On Windows a lock would keep readers out, so the file is shared for all but writing instead.
#[cfg(windows)]
fn open_exclusively(path: &Path) -> io::Result<Option<File>> {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ_AND_DELETE: u32 = 0x1 | 0x4;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    match OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(false)
        .share_mode(SHARE_READ_AND_DELETE)
        .open(path)
    {
        Err(cause) if cause.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}
