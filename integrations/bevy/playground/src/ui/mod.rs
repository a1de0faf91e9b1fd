//! The panel, the instruments, the keys, the sights and the name tags, drawn with egui.

mod hud;
mod panel;
mod sights;
mod tags;

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_egui::egui::{self, Align2, Color32, Context, RichText, Ui};
use bevy_egui::{EguiContexts, EguiPrimaryContextPass};

pub use self::tags::draw as draw_tags;

const NOTICE_LASTS: Duration = Duration::from_secs(5);
const MARGIN: f32 = 10.0;
const ACCENT: Color32 = Color32::from_rgb(255, 196, 80);

/// A line of news for the player.
#[derive(Resource, Default)]
pub struct Notice(Option<(String, Instant)>);

impl Notice {
    pub fn say(&mut self, text: impl Into<String>) {
        self.0 = Some((text.into(), Instant::now()));
    }

    fn current(&self) -> Option<&str> {
        self.0.as_ref().filter(|(_, said)| said.elapsed() < NOTICE_LASTS).map(|(text, _)| text.as_str())
    }
}

/// What a live game shows.
pub fn plugin(app: &mut App) {
    app.init_resource::<Notice>()
        .init_resource::<sights::Tally>()
        .add_systems(Update, (panel::shortcuts, sights::count))
        .add_systems(EguiPrimaryContextPass, (panel::draw, hud::draw, sights::draw.after(draw_tags)));
}

pub fn set_style(mut contexts: EguiContexts) -> Result {
    let mut visuals = egui::Visuals::dark();
    visuals.window_fill = Color32::from_rgb(14, 22, 34);
    visuals.window_shadow = egui::Shadow::NONE;
    visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(205);
    visuals.slider_trailing_fill = true;
    contexts.ctx_mut()?.set_visuals(visuals);
    Ok(())
}

/// A box at an edge or a corner of the window.
pub fn card(context: &Context, name: &str, place: Align2, contents: impl FnOnce(&mut Ui)) {
    let area = egui::Area::new(egui::Id::new(name)).order(egui::Order::Background);
    area.anchor(place, -MARGIN * place.to_sign()).show(context, |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        egui::Frame::window(ui.style()).multiply_with_opacity(0.88).show(ui, contents);
    });
}

/// Lists keys beside what they do.
pub fn legend(ui: &mut Ui, keys: &[(&str, &str)]) {
    egui::Grid::new(keys).spacing([8.0, 1.0]).min_row_height(0.0).show(ui, |ui| {
        for (key, action) in keys {
            ui.label(RichText::new(*key).color(ACCENT));
            ui.label(*action);
            ui.end_row();
        }
    });
}
