//! Why something jumped, as the page says it.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub(super) struct Cause {
    /// One of the names in the manual's table of causes.
    pub cause: &'static str,
    pub explanation: String,
}

impl Cause {
    pub fn new(cause: &'static str, explanation: impl Into<String>) -> Self {
        Self { cause, explanation: explanation.into() }
    }
}
