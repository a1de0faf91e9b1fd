//! Sets the link and the view.

use bevy::prelude::*;
use bevy_egui::EguiContexts;
use bevy_egui::egui::{self, Align2, Slider, Ui};
use inphase::View;

use super::{ACCENT, card};
use crate::connection::{ChosenView, Conditions, MAX_JITTER_MS, MAX_LOSS_PERCENT, MAX_RTT_MS, Proxy};
use crate::ghosts::Ghosts;

const PRESETS: [(KeyCode, &str, Conditions); 4] = [
    (KeyCode::Digit1, "1 Clean", Conditions { rtt_ms: 0.0, jitter_ms: 0.0, loss_percent: 0.0 }),
    (KeyCode::Digit2, "2 Fair", Conditions { rtt_ms: 100.0, jitter_ms: 10.0, loss_percent: 1.0 }),
    (KeyCode::Digit3, "3 Poor", Conditions { rtt_ms: 250.0, jitter_ms: 30.0, loss_percent: 5.0 }),
    (KeyCode::Digit4, "4 Awful", Conditions { rtt_ms: 500.0, jitter_ms: 80.0, loss_percent: 20.0 }),
];
const VIEWS: [View; 4] = [View::Auto, View::Buffered, View::Present, View::Spectator];

type Settings<'w> = (ResMut<'w, Conditions>, ResMut<'w, ChosenView>, ResMut<'w, Ghosts>);

pub fn shortcuts(keys: Res<ButtonInput<KeyCode>>, (mut conditions, mut view, mut ghosts): Settings) {
    if let Some((.., preset)) = PRESETS.into_iter().find(|(key, ..)| keys.just_pressed(*key)) {
        *conditions = preset;
    }
    if keys.just_pressed(KeyCode::KeyV) {
        view.0 = VIEWS.into_iter().skip_while(|&listed| listed != view.0).nth(1).unwrap_or(VIEWS[0]);
    }
    ghosts.shown ^= keys.just_pressed(KeyCode::KeyX);
}

pub fn draw(
    mut contexts: EguiContexts,
    proxy: Option<Res<Proxy>>,
    (mut conditions, mut view, mut ghosts): Settings,
) -> Result {
    let (mut link, mut chosen) = (*conditions, view.0);
    card(contexts.ctx_mut()?, "panel", Align2::LEFT_TOP, |ui| {
        match proxy {
            Some(_) => link_controls(ui, &mut link),
            None => _ = ui.weak("The server is on another machine,\nso the link is the real one."),
        }
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            ui.colored_label(ACCENT, "V");
            for view in VIEWS {
                ui.selectable_value(&mut chosen, view, format!("{view:?}"));
            }
        });
        ui.horizontal(|ui| {
            ui.colored_label(ACCENT, "X");
            ui.checkbox(&mut ghosts.shown, "Ghosts at true positions");
        });
    });
    conditions.set_if_neq(link);
    view.set_if_neq(ChosenView(chosen));
    Ok(())
}

fn link_controls(ui: &mut Ui, link: &mut Conditions) {
    ui.horizontal(|ui| {
        for (_, name, preset) in PRESETS {
            ui.selectable_value(link, preset, name);
        }
    });
    egui::Grid::new("link").show(ui, |ui| {
        for (name, value, max, unit) in [
            ("Round trip", &mut link.rtt_ms, MAX_RTT_MS, " ms"),
            ("Jitter", &mut link.jitter_ms, MAX_JITTER_MS, " ms"),
            ("Loss", &mut link.loss_percent, MAX_LOSS_PERCENT, "%"),
        ] {
            ui.label(name);
            ui.add(Slider::new(value, 0.0..=max).suffix(unit).max_decimals(0));
            ui.end_row();
        }
    });
}
