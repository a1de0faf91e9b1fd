//! A name and a bar of health over each person in sight.

use bevy::prelude::*;
use bevy_egui::EguiContexts;
use bevy_egui::egui::{self, Align2, Color32, FontId, LayerId, Painter, Pos2};

use crate::scene::{Sightlines, Subject};
use crate::world::vitals::{Callsign, Health};

const HEAD_M: f32 = 1.75;
const ABOVE_HEAD_M: f32 = 0.3;
const LEGIBLE_M: f32 = 90.0;
const BAR: egui::Vec2 = egui::vec2(44.0, 4.0);

type Tagged<'a> = (&'a Callsign, &'a Health, &'a Transform);

pub fn draw(
    mut contexts: EguiContexts,
    (camera, sightlines): (Single<(&Camera, &Transform), With<Camera3d>>, Sightlines),
    people: Query<Tagged, Without<Subject>>,
) -> Result {
    let painter = contexts.ctx_mut()?.layer_painter(LayerId::background());
    let (camera, eye) = *camera;
    let distance_m = |feet: &Transform| feet.translation.distance(eye.translation);
    let mut people: Vec<_> = people.iter().filter(|(.., feet)| distance_m(feet) < LEGIBLE_M).collect();
    people.sort_by(|one, other| distance_m(other.2).total_cmp(&distance_m(one.2)));
    for (name, &health, feet) in people {
        let head = feet.transform_point(Vec3::Y * HEAD_M);
        if let Ok(place) = camera.world_to_viewport(&(*eye).into(), head + Vec3::Y * ABOVE_HEAD_M)
            && sightlines.obstacle_m(eye.translation, head).is_none()
        {
            tag(&painter, Pos2::new(place.x, place.y), &name.0, health);
        }
    }
    Ok(())
}

/// `foot` is the middle of its lower edge.
fn tag(painter: &Painter, foot: Pos2, name: &str, health: Health) {
    let bar = Align2::CENTER_BOTTOM.anchor_size(foot, BAR);
    let text = painter.layout_no_wrap(name.to_owned(), FontId::proportional(12.0), Color32::WHITE);
    let label = Align2::CENTER_BOTTOM.anchor_size(bar.center_top(), text.size());
    painter.rect_filled(label.union(bar).expand2(egui::vec2(4.0, 2.0)), 3.0, Color32::from_black_alpha(225));
    painter.galley(label.min, text, Color32::WHITE);
    health_bar(painter, bar, health);
}

pub fn health_bar(painter: &Painter, bar: egui::Rect, health: Health) {
    let share = (f32::from(health.0) / f32::from(Health::FULL.0)).min(1.0);
    let colour = match share {
        ..0.3 => Color32::from_rgb(240, 70, 60),
        ..0.6 => super::ACCENT,
        _ => Color32::from_rgb(110, 220, 110),
    };
    painter.rect_filled(bar, 0.0, Color32::from_gray(75));
    painter.rect_filled(bar.with_max_x(bar.min.x + share * bar.width()), 0.0, colour);
}
