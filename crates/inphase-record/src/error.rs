//! What can go wrong with a recording.

use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// About two lines of them.
const MAX_CHOICES_LISTED: usize = 12;

/// Why a recording could not be written, read or exported.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be created, opened or read.
    #[error("{}: {cause}", file.display())]
    #[non_exhaustive]
    Io {
        /// The recording.
        file: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// The file is not a recording that this release can read, or is not one that it may replace.
    #[error("{}: {problem}", file.display())]
    #[non_exhaustive]
    Format {
        /// The recording.
        file: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A recording, an export or a report could not be written: the disk is full, say.
    #[error("cannot write: {0}")]
    Write(Arc<io::Error>),
    /// The recording does not hold the entity, client, peer or time that was asked for.
    #[error("{0}")]
    NotRecorded(String),
}

/// The message, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}

impl Error {
    pub(crate) fn io(file: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self::Io { file: file.into(), cause: cause.into() }
    }

    pub(crate) fn format(file: impl Into<PathBuf>, problem: impl Into<String>) -> Self {
        Self::Format { file: file.into(), problem: problem.into() }
    }

    /// Names what was asked for, and the first few things of that sort that there are.
    pub(crate) fn not_recorded(asked: impl Display, mut choices: impl Iterator<Item = String>) -> Self {
        let mut listed: Vec<_> = choices.by_ref().take(MAX_CHOICES_LISTED).collect();
        if let more @ 1.. = choices.count() {
            listed.push(format!("and {more} more"));
        }
        let listed = if listed.is_empty() { "none".to_owned() } else { listed.join(", ") };
        Self::NotRecorded(format!("the recording has no {asked}; it has {listed}"))
    }

    pub(crate) fn write(cause: impl Into<io::Error>) -> Self {
        Self::Write(Arc::new(cause.into()))
    }
}
