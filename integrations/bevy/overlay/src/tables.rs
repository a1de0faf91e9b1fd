//! The table of a client's entities, and that of a server's clients.

use bevy_egui::egui::{self, Ui};
use inphase::{Authority, Client, Entity, Server};

/// About ten rows. The rest scroll.
const MAX_HEIGHT: f32 = 220.0;
/// More than anyone reads, and few enough to lay out in every frame.
const MAX_ROWS: usize = 256;
const NOTHING: &str = "–";

/// Each heading, and what hovering over it explains.
const ENTITY_COLUMNS: [(&str, &str); 13] = [
    ("Entity", "Its kind and id"),
    ("Authority", "Who moves it"),
    ("Home", "Its home server, in a world of several"),
    ("View", "The view in effect"),
    ("Rate", "States and confirmations received in a second, over the last few seconds"),
    ("Path", "How long its newest state took from its author, through every server on the way, in ms"),
    ("Buffer", "States held that are later than the instant shown"),
    ("Delay", "From the instant shown to now, in ms"),
    ("Jitter", "The mean change of transit time between states, in ms"),
    ("Playout", "The delay that the view is easing towards, in ms"),
    ("Extrapolation", "The expected error, while the instant shown is past the newest state"),
    ("Absorbed", "Revisions that were blended in"),
    ("Snapped", "Revisions that were too large to blend"),
];
const CLIENT_COLUMNS: [(&str, &str); 5] = [
    ("Client", "Its id"),
    ("Round trip", "In ms"),
    ("Budget", "What it may be sent, in kB/s"),
    ("Sees", "The entities in its range"),
    ("Lost", "The share of datagrams to it that were lost"),
];

pub(crate) fn entities(ui: &mut Ui, client: &Client) {
    table(ui, ENTITY_COLUMNS, client.entities().map(|entity| entity_row(client, entity)));
}

fn entity_row(client: &Client, entity: Entity) -> [String; 13] {
    let is_ours = entity.authority().client() == client.id();
    let who = |id| if is_ours { "you".to_owned() } else { format!("client {id}") };
    let authority = match entity.authority() {
        Authority::Owner(id) => format!("owner: {}", who(id)),
        Authority::Predicted(id) => format!("input: {}", who(id)),
        _ => "server".to_owned(),
    };
    let stats = entity.stats();
    let extrapolation = match (stats.stale, stats.extrapolating) {
        (true, _) => "stale".to_owned(),
        (_, true) => format!("±{:.1} cm", stats.expected_error_m * 100.0),
        _ => "no".to_owned(),
    };
    let ms = |seconds: f64| format!("{} ms", (seconds * 1e3).round() as i64);
    let mut row = [
        format!("{} {}", entity.kind(), entity.id()),
        authority,
        entity.home().unwrap_or(NOTHING).to_owned(),
        format!("{:?}", stats.view),
        format!("{:.1} Hz", stats.received_rate_hz),
        ms(entity.path_delay().as_secs_f64()),
        stats.buffer_depth.to_string(),
        ms(stats.delay_s),
        ms(stats.jitter_s),
        ms(stats.target_delay_s),
        extrapolation,
        stats.absorbed.to_string(),
        stats.snapped.to_string(),
    ];
    // What this client moves is not shown through a view.
    if is_ours {
        row[3..].fill(NOTHING.to_owned());
    }
    row
}

pub(crate) fn clients(ui: &mut Ui, server: &Server) {
    let rows = server.clients().filter_map(|client| {
        let stats = server.connection_stats(client)?;
        let lost = stats.traffic.datagrams_lost as f64 / stats.traffic.datagrams_sent.max(1) as f64;
        Some([
            client.to_string(),
            format!("{} ms", stats.round_trip.as_millis()),
            format!("{:.0} kB/s", stats.budget_bytes_per_s / 1e3),
            stats.entities_seen.to_string(),
            format!("{:.1}%", lost * 100.0),
        ])
    });
    table(ui, CLIENT_COLUMNS, rows);
}

fn table<const N: usize>(
    ui: &mut Ui,
    columns: [(&str, &str); N],
    mut rows: impl Iterator<Item = [String; N]>,
) {
    egui::ScrollArea::vertical().id_salt(columns[0].0).max_height(MAX_HEIGHT).show(ui, |ui| {
        egui::Grid::new(columns[0].0).striped(true).show(ui, |ui| {
            for (heading, meaning) in columns {
                ui.strong(heading).on_hover_text(meaning);
            }
            ui.end_row();
            for row in rows.by_ref().take(MAX_ROWS) {
                row.into_iter().for_each(|cell| drop(ui.label(cell)));
                ui.end_row();
            }
        });
        if rows.next().is_some() {
            ui.weak(format!("Only the first {MAX_ROWS} are listed."));
        }
    });
}
