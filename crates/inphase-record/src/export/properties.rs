//! Changes of properties as a CSV file, in which nothing that a player wrote can be taken for a formula or a number.

use std::fmt::Write as _;
use std::io::Write;

use inphase::{EntityId, ValueType};

use crate::format::{Topic, Updates};
use crate::recording::{PropertyChange, PropertyChanges, Value};
use crate::{Error, Recording, Selection};

const COLUMNS: [&str; 7] = ["t_s", "entity", "kind", "property", "key", "change", "value"];

impl Recording {
    /// Writes the properties of one entity, or of all, as a CSV file: their values at the start of the selection, and
    /// then each change. `t_s` counts from that start.
    ///
    /// Unless a peer is selected, they are the server's, or else those of the first client that knew each entity.
    pub fn export_properties(
        &self,
        entity: Option<EntityId>,
        selection: &Selection,
        out: impl Write,
    ) -> Result<(), Error> {
        let (window, peer) = (selection.window(self)?, selection.peer(self)?);
        let only = entity.map(|entity| self.history_to_export(entity, peer)).transpose()?;
        let (mut changes, mut rows) = (PropertyChanges::new(self.roster(), window, peer), Vec::new());
        let mut keep = |change: PropertyChange<'_>| {
            rows.push((change.time.map_or(0.0, |time| time.secs_since(window.from)), cells(&change)));
        };
        for chunk in self.chunks_for(window) {
            self.read(chunk, |topic, message| {
                if topic == Topic::Properties {
                    let message = Updates::decode(message)?;
                    if only.is_none_or(|only| only.entity == message.id) {
                        changes.add(&message, &mut keep);
                    }
                }
                Some(())
            })?;
        }
        changes.finish(&mut keep);
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        write(out, &rows).map_err(Error::write)
    }
}

fn write(out: impl Write, rows: &[(f64, [String; 6])]) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    rows.iter().try_for_each(|row| writer.serialize(row))?;
    Ok(writer.flush()?)
}

fn cells(change: &PropertyChange<'_>) -> [String; 6] {
    let what = match (change.time, change.before, change.after) {
        (None, ..) => "initial",
        (_, None, _) => "added",
        (_, _, None) => "removed",
        _ => "changed",
    };
    [
        EntityId::from_bits(change.history.entity).to_string(),
        name(&change.history.kind.name),
        name(&change.property.name),
        cell(change.key),
        what.to_owned(),
        cell(change.after),
    ]
}

fn cell(value: Option<Value<'_>>) -> String {
    match value {
        Some(text @ Value::Bytes(ValueType::Text, _)) => quoted(&text.display()),
        Some(other) => other.display(),
        None => String::new(),
    }
}

/// A stock server takes its names from a client, so an odd one is quoted too.
fn name(name: &str) -> String {
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|letter| letter.is_alphanumeric() || "_-.:".contains(letter));
    if is_plain { name.to_owned() } else { quoted(name) }
}

/// As a Python string in single quotes, so that nothing is lost.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('\'');
    for letter in text.chars() {
        // A spreadsheet may split cells at `;` or `|`, whatever the quotes. A terminal obeys control characters.
        if letter.is_control() || ";|".contains(letter) {
            write!(quoted, "\\x{:02x}", u32::from(letter)).expect("a string takes any text");
        } else if "'\\".contains(letter) {
            quoted.extend(['\\', letter]);
        } else {
            quoted.push(letter);
        }
    }
    quoted + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_formula_a_number_or_two_cells() {
        let cells = ["", "007", "=1+1", "it's;=2|\\", "\u{1b}[2J\n\u{9b}é"].map(quoted);
        assert_eq!(cells, ["''", "'007'", "'=1+1'", r"'it\'s\x3b=2\x7c\\'", r"'\x1b[2J\x0a\x9bé'"]);
        assert_eq!(["health", "@cmd", "a;b"].map(name), ["health", "'@cmd'", r"'a\x3bb'"]);
    }
}
