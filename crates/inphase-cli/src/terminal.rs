//! Text for people and logs. Names from files and peers may hold control characters, which a terminal would obey.

use std::fmt::{Display, Write};

/// Escapes each control character as JSON does, so that JSON stays valid and keeps its meaning.
pub fn escape_line(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    for letter in line.chars() {
        if letter.is_control() {
            write!(escaped, "\\u{:04x}", u32::from(letter)).expect("a string takes any text");
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

/// As [`escape_line`], but leaves the ends of lines.
pub fn escape(text: &str) -> String {
    text.split_inclusive('\n').fold(String::new(), |mut escaped, line| {
        let body = line.trim_end_matches('\n');
        escaped.extend([&escape_line(body), &line[body.len()..]]);
        escaped
    })
}

/// Writes to the log if the command keeps one, and otherwise to standard error.
pub fn warn(text: impl Display) {
    if tracing::enabled!(tracing::Level::WARN) {
        tracing::warn!("{text}");
    } else {
        eprintln!("warning: {}", escape_line(&text.to_string()));
    }
}

/// Standard error, for a logger that writes each event at once. An event takes one line, whatever is in its fields.
pub struct LogLines;

impl std::io::Write for LogLines {
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        let line = escape_line(String::from_utf8_lossy(event).trim_end()) + "\n";
        std::io::stderr().write_all(line.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_json_has_no_control_character_and_means_the_same() {
        let name = "a\u{1b}[2J\u{9b}\u{7f}\nb";
        let escaped = escape(&serde_json::to_string_pretty(&[name]).unwrap());
        assert_eq!(escaped.matches(char::is_control).collect::<String>(), "\n\n");
        assert_eq!(serde_json::from_str::<[String; 1]>(&escaped).unwrap(), [name]);
    }
}
