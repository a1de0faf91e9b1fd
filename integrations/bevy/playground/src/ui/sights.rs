//! The crosshair, and a marker for each hit: white as soon as this client sees it, and red when the server agrees.

use bevy::prelude::*;
use bevy_egui::EguiContexts;
use bevy_egui::egui::{self, Color32, LayerId, Stroke};
use inphase::model::ExtendedCue;
use inphase_bevy::{CueStatus, ModelCue, Signals};

use crate::scene::{Figure, Subject, is_driving};
use crate::world::Person;
use crate::world::rocket::Rocket;

const MARKER_LASTS_S: f32 = 0.3;
const CONFIRMED: Color32 = Color32::from_rgb(255, 70, 60);

/// The player's hits on people.
#[derive(Resource, Default)]
pub struct Tally {
    pub seen: u32,
    pub confirmed: u32,
    /// The last marker's colour, and when it was set.
    marker: Option<(Color32, f32)>,
}

pub fn count(
    (mut people, mut rockets): (MessageReader<ModelCue<Person>>, MessageReader<ModelCue<Rocket>>),
    (time, mut tally): (Res<Time>, ResMut<Tally>),
) {
    let shots =
        people.read().filter(|cue| matches!(cue.cue, ExtendedCue::Added(shot) if shot.victim.is_some()));
    let bursts = rockets.read().filter(|cue| cue.cue.has_victim);
    let hits =
        shots.map(|cue| (cue.status, cue.prediction)).chain(bursts.map(|cue| (cue.status, cue.prediction)));
    // Only the player's own shots are predicted.
    for (status, _) in hits.filter(|(_, prediction)| prediction.is_some()) {
        match status {
            CueStatus::Play => tally.seen += 1,
            CueStatus::Confirmed => tally.confirmed += 1,
            _ => continue,
        }
        let colour = if status == CueStatus::Play { Color32::WHITE } else { CONFIRMED };
        tally.marker = Some((colour, time.elapsed_secs()));
    }
}

pub fn draw(
    mut contexts: EguiContexts,
    (time, tally): (Res<Time>, Res<Tally>),
    subject: Single<(&Figure, &Signals), With<Subject>>,
) -> Result {
    let (figure, signals) = *subject;
    if !matches!(figure, Figure::Person { .. }) || is_driving(signals) || signals.get("down") == Some(1.0) {
        return Ok(());
    }
    let context = contexts.ctx_mut()?;
    let (painter, centre) = (context.layer_painter(LayerId::background()), context.content_rect().center());
    let cross = |arm: egui::Vec2, from: f32, to: f32, colour| {
        for arm in [arm, arm.rot90(), -arm, -arm.rot90()] {
            let ends = [centre + arm * from, centre + arm * to];
            painter.line_segment(ends, Stroke::new(4.0_f32, Color32::from_black_alpha(130)));
            painter.line_segment(ends, Stroke::new(2.0_f32, colour));
        }
    };
    cross(egui::Vec2::X, 3.0, 9.0, Color32::WHITE);
    if let Some((colour, _)) = tally.marker.filter(|(_, set_s)| time.elapsed_secs() - set_s < MARKER_LASTS_S)
    {
        cross(egui::Vec2::splat(1.0), 7.0, 14.0, colour);
    }
    Ok(())
}
