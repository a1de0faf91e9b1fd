//! The live plots.

use bevy_egui::egui::{self, Color32, Ui};
use egui_plot::{Line, Plot, PlotPoints};

use crate::history::{History, SPAN_S, Sample};

const COLUMNS: usize = 3;
const SIZE: egui::Vec2 = egui::vec2(210.0, 64.0);
const COLOUR: Color32 = Color32::from_rgb(90, 190, 240);

/// A title, a unit, and the value to plot.
type Series = (&'static str, &'static str, fn(&Sample) -> f64);

const SERIES: [Series; 6] = [
    ("Round trip", "ms", |sample| sample.round_trip_ms),
    ("Download", "kB/s", |sample| sample.down_kb_per_s),
    ("Corrections", "", |sample| sample.corrections),
    ("Clock uncertainty", "ms", |sample| sample.uncertainty_ms),
    ("Upload", "kB/s", |sample| sample.up_kb_per_s),
    ("Replay depth", "steps", |sample| sample.replay_depth),
];

pub(crate) fn draw(ui: &mut Ui, history: &History) {
    let Some(latest) = history.samples.back() else { return };
    for row in SERIES.chunks(COLUMNS) {
        ui.horizontal(|ui| {
            for &series in row {
                ui.vertical(|ui| plot(ui, series, history, latest));
            }
        });
    }
}

fn plot(ui: &mut Ui, (title, unit, value): Series, history: &History, latest: &Sample) {
    let peak = history.samples.iter().map(value).fold(0.0, f64::max);
    let decimals = usize::from(unit == "kB/s");
    ui.horizontal(|ui| {
        ui.label(title);
        ui.colored_label(COLOUR, format!("{:.decimals$} {unit}", value(latest)));
        ui.weak(format!("max {peak:.decimals$}"));
    });
    let points = history.samples.iter().map(|sample| [sample.time_s - latest.time_s, value(sample)]);
    let line = Line::new(title, PlotPoints::from_iter(points)).color(COLOUR).fill(0.0);
    Plot::new(title)
        .width(SIZE.x)
        .height(SIZE.y)
        .show_axes(false)
        .show_grid(false)
        .sense(egui::Sense::hover())
        .show(ui, |plot| {
            plot.set_plot_bounds_x(-SPAN_S..=0.0);
            plot.set_plot_bounds_y(0.0..=peak.max(1.0) * 1.1);
            plot.line(line);
        });
}
