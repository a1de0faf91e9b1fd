//! Opening the file of a new recording so that nothing is lost: not an earlier recording, and not one in progress.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use inphase_os::file::open_as_only_writer;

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
        let file = open_as_only_writer(path).map_err(failed)?.ok_or_else(|| {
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
