//! A window of inphase's network statistics for any Bevy game, on F6.
//!
//! Add [`OverlayPlugin`] beside `bevy_egui`'s `EguiPlugin`. A client or host gets a row for each entity and plots of
//! the last half minute; a server gets a row for each client.

mod history;
mod plots;
mod tables;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_egui::{EguiContexts, EguiPlugin, EguiPrimaryContextPass, egui};
use bevy_input::prelude::*;
use inphase_bevy::Session;

use crate::history::History;

/// Adds the overlay, closed. It records while closed, so it can be opened just after something has gone wrong.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct OverlayPlugin;

/// The overlay's switch.
#[derive(Resource, Clone, Debug)]
#[non_exhaustive]
pub struct Overlay {
    /// Whether the window is shown.
    pub open: bool,
    /// The key that opens and closes it: F6 by default.
    pub key: Option<KeyCode>,
}

impl Default for Overlay {
    fn default() -> Self {
        Self { open: false, key: Some(KeyCode::F6) }
    }
}

impl Plugin for OverlayPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Overlay>()
            .init_resource::<History>()
            .add_systems(Update, (toggle, history::record))
            .add_systems(EguiPrimaryContextPass, draw.run_if(|overlay: Res<Overlay>| overlay.open));
    }

    fn finish(&self, app: &mut App) {
        assert!(app.is_plugin_added::<EguiPlugin>(), "OverlayPlugin needs bevy_egui's EguiPlugin");
    }
}

fn toggle(keys: Res<ButtonInput<KeyCode>>, mut overlay: ResMut<Overlay>) {
    if overlay.key.is_some_and(|key| keys.just_pressed(key)) {
        overlay.open = !overlay.open;
    }
}

fn draw(
    mut contexts: EguiContexts,
    mut overlay: ResMut<Overlay>,
    session: Option<Res<Session>>,
    history: Res<History>,
) {
    let Ok(context) = contexts.ctx_mut() else { return };
    let corner = context.content_rect().right_top() + egui::vec2(-12.0, 12.0);
    let window = egui::Window::new("Network").pivot(egui::Align2::RIGHT_TOP).default_pos(corner);
    window.open(&mut overlay.open).resizable(false).show(context, |ui| {
        let Some(session) = session else { return drop(ui.label("No session")) };
        if let Some(client) = session.client() {
            tables::entities(ui, client);
            ui.separator();
            plots::draw(ui, &history);
        }
        if let Some(server) = session.server() {
            tables::clients(ui, server);
        }
    });
}
