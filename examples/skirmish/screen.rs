//! Draws the match in a terminal, from above, as one client sees it.

use inphase::Client;

use crate::game::*;

const COLUMNS: usize = 61;
const ROWS: usize = 21;

pub fn draw(client: &Client, chat: &[String]) -> String {
    let (mut cells, mut notes) = ([['.'; COLUMNS]; ROWS], Vec::new());
    for entity in client.entities() {
        let is_red = entity.property(TEAM) == Some(TEAMS[0]);
        let mark = match (entity.kind(), entity.property(HEALTH)) {
            ("soldier", Some(0)) => 'x',
            ("soldier", _) => {
                if is_red {
                    'R'
                } else {
                    'B'
                }
            }
            ("car", _) => 'C',
            ("aircraft", _) => 'A',
            ("rocket", _) => '*',
            ("marker", _) => '!',
            ("door", _) => '=',
            _ => 'O',
        };
        let position = entity.shown().position;
        let cell = |metres: f64, count: usize| {
            ((metres / 80.0 + 0.5) * count as f64).clamp(0.0, count as f64 - 1.0) as usize
        };
        cells[cell(position.z, ROWS)][cell(position.x, COLUMNS)] = mark;
        if let Some((name, health)) = entity.property(NAME).zip(entity.property(HEALTH)) {
            notes.push(format!("{mark} {health:3} {name}"));
        }
        if let Some(end) = entity.property(ROUND_ENDS_AT) {
            let [red, blue] = TEAMS.map(|team| entity.entry(SCORES, &team).unwrap_or(0));
            let map = client.scene().map_or("", |scene| scene.name());
            notes.push(format!("{map}: red {red}, blue {blue}, {:.0} s left", end.secs_since(client.now())));
        }
    }
    notes.extend(chat.iter().rev().take(4).cloned());
    // Names and chat come from other players, and must not be able to command the terminal.
    let notes =
        notes.iter().map(|note| note.replace(char::is_control, " ")).chain(std::iter::repeat(String::new()));
    cells.iter().zip(notes).map(|(row, note)| format!("{}  {note:.40}\n", String::from_iter(row))).collect()
}
