//! The level that a session is played in.

use serde::{Deserialize, Serialize};

/// A level or map, by the game's own name for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scene {
    name: String,
    version: u64,
}

impl Scene {
    /// A scene with a name of up to 256 bytes.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), version: 0 }
    }

    /// Sets a number that differs whenever the scene's content does, such as a hash of its file. A client whose
    /// number is not the server's is disconnected, and told the scene's name.
    #[must_use]
    pub fn with_version(self, version: u64) -> Self {
        Self { version, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its version. The default is zero.
    pub fn version(&self) -> u64 {
        self.version
    }
}
