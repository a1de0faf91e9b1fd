//! The page's lists of properties: their values at the start, and their changes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::series::rounded;
use super::words;
use crate::Recording;
use crate::recording::{PropertyChange, Value};

/// In each list. The first are kept.
const MAX_ROWS: usize = 2000;
/// So that a match's clock or a long list leaves room for the rest.
const MAX_ROWS_OF_ONE_PROPERTY: usize = 100;
const MAX_TEXT_CHARS: usize = 200;

#[derive(Debug, Default, Serialize)]
pub(super) struct PropertyLists {
    first_values: List,
    property_changes: List,
}

#[derive(Debug, Default, Serialize)]
#[serde(transparent)]
struct List {
    rows: Vec<Row>,
    /// The rows of each entity's property.
    #[serde(skip)]
    kept: BTreeMap<(u64, u32), usize>,
    #[serde(skip)]
    offered: usize,
}

#[derive(Debug, Serialize)]
struct Row {
    time_s: Option<f64>,
    peer: String,
    /// The key of the subject that it concerns.
    subject: String,
    entity: String,
    property: String,
    key: Option<String>,
    before: Option<String>,
    after: Option<String>,
}

impl PropertyLists {
    pub fn add(&mut self, recording: &Recording, change: &PropertyChange<'_>) {
        let list = if change.time.is_some() { &mut self.property_changes } else { &mut self.first_values };
        list.offered += 1;
        if list.rows.len() < MAX_ROWS {
            let kept = list.kept.entry((change.history.entity, change.property.id)).or_default();
            if *kept < MAX_ROWS_OF_ONE_PROPERTY {
                *kept += 1;
                list.rows.push(Row::new(recording, change));
            }
        }
    }

    pub fn finish(&mut self) {
        self.first_values.rows.sort_by(|a, b| (&a.entity, &a.property).cmp(&(&b.entity, &b.property)));
        let time_s = |row: &Row| row.time_s.unwrap_or_default();
        self.property_changes.rows.sort_by(|a, b| time_s(a).total_cmp(&time_s(b)));
    }

    pub fn notices(&self) -> impl Iterator<Item = String> {
        let lists =
            [(&self.first_values, "values at the start"), (&self.property_changes, "changes of properties")];
        lists.into_iter().filter(|(list, _)| list.offered > list.rows.len()).map(|(list, what)| {
            let (kept, count) = (list.rows.len(), list.offered);
            format!("This page has {kept} {what}, of {count}. For all, use inphase export --properties.")
        })
    }
}

impl Row {
    fn new(recording: &Recording, change: &PropertyChange<'_>) -> Self {
        let (roster, history) = (recording.roster(), change.history);
        Self {
            time_s: change.time.map(|time| rounded(recording.seconds(time))),
            peer: words::peer(roster, history.peer),
            subject: format!("{}/{}", history.entity, history.peer),
            entity: words::entity(roster, history.entity),
            property: change.property.name.clone(),
            key: change.key.map(shortened),
            before: change.before.map(shortened),
            after: change.after.map(shortened),
        }
    }
}

fn shortened(value: Value<'_>) -> String {
    let text = value.display();
    match text.char_indices().nth(MAX_TEXT_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
