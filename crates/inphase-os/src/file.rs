//! Files that other users may not read, and files that other processes may not write.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::system;

/// Creates a file for writing that no other user can open, at any moment. Fails if `path` exists.
pub fn create_private(path: &Path) -> io::Result<File> {
    system::create_private(path)
}

/// Opens or creates a file for writing, and keeps what it holds. `None` if somebody else has it open this way.
///
/// The claim ends with the file or its process. Meanwhile the file can be read and renamed.
pub fn open_as_only_writer(path: &Path) -> io::Result<Option<File>> {
    system::open_as_only_writer(path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::{ErrorKind, Write};

    use super::*;

    #[test]
    fn a_private_file_is_its_users_alone_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("clé");
        create_private(&path).unwrap().write_all(b"secret").unwrap();
        system::assert_private(&path);
        assert_eq!(create_private(&path).unwrap_err().kind(), ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"secret");
    }

    #[test]
    fn a_path_with_a_nul_is_refused_rather_than_cut_short() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(create_private(&folder.path().join("a\0b")).unwrap_err().kind(), ErrorKind::InvalidInput);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_writer_keeps_out_other_writers_but_not_readers() {
        let folder = tempfile::tempdir().unwrap();
        let (path, renamed) = (folder.path().join("a"), folder.path().join("b"));
        let mut first = open_as_only_writer(&path).unwrap().unwrap();
        first.write_all(b"kept").unwrap();
        assert!(open_as_only_writer(&path).unwrap().is_none());
        assert_eq!(fs::read(&path).unwrap(), b"kept");
        drop(first);

        let _second = open_as_only_writer(&path).unwrap().unwrap();
        fs::rename(&path, &renamed).unwrap();
        assert_eq!(fs::read(&renamed).unwrap(), b"kept");
        assert!(open_as_only_writer(&path).unwrap().is_some());
    }
}
