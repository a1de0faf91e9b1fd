//! Reading a TOML file that may hold secrets. An error names its place, and quotes no value.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde::de::DeserializeOwned;

/// Hundreds of times a file with every key.
const MAX_BYTES: u64 = 1 << 20;

/// UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(file)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than 1 MiB");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let is_text = !is_malformed && !text.contains('\0');
    is_text
        .then(|| text.into_owned())
        .context("it is not UTF-8, or UTF-16 with a byte-order mark: save it as UTF-8")
}

/// The library's own message shows the whole line, which may have a password on it.
pub fn parse<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let (span, mut message) = (error.span().unwrap_or_default(), error.message().trim().to_owned());
        if let Some(Ok(toml::Value::String(value))) = text.get(span.clone()).map(str::parse) {
            message =
                message.replace(&format!(" {value:?}"), "").replace(&format!("variant `{value}`"), "choice");
        }
        let before = &text[..text.floor_char_boundary(span.start)];
        let (line, column) =
            (before.matches('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count());
        anyhow!("line {}, column {}: {message}", line + 1, column + 1)
    })
}
