//! What can go wrong in reading a recording or setting up a run.

use std::fmt;
use std::path::PathBuf;

/// Why the lab could not do what was asked.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", file.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        file: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file as a whole is not what it should be.
    #[error("{}: {problem}", file.display())]
    #[non_exhaustive]
    Format {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// One cell of a file is wrong.
    #[error("{}, line {line}, column {column}: {problem}", file.display())]
    #[non_exhaustive]
    Cell {
        /// The file.
        file: PathBuf,
        /// Counted from 1, as an editor does.
        line: u64,
        /// The column's name, or its number where it has none.
        column: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The client or the server refused a call.
    #[error(transparent)]
    Session(#[from] inphase::Error),
    /// A setting is out of range, or a run could not be completed.
    #[error("{0}")]
    Run(String),
}

/// The message, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
