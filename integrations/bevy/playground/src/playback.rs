//! Plays a recording in place of a live game.

use std::path::Path;

use bevy::prelude::*;
use bevy_egui::egui::{Align2, Slider};
use bevy_egui::{EguiContexts, EguiPrimaryContextPass};
use inphase_bevy::{InphaseSystems, Pose, ToBevy};
use inphase_record::{Playback, PlayedEntity, Recording};

use crate::scene::{self, Actor, Cast, Figure, Role, Subject};
use crate::ui::{card, legend};
use crate::world;
use crate::world::vitals::{HEALTH, NAME};

const SKIP_S: f64 = 5.0;
const SPEEDS: (f64, f64) = (1.0 / 16.0, 16.0);
const KEYS: &[(&str, &str)] = &[
    ("Space", "pause"),
    ("A D", "back, on by 5 s"),
    ("S W", "slower, faster"),
    ("N", "follow the next entity"),
    ("Arrows, right drag", "look"),
];

#[derive(Resource)]
struct Reel {
    playback: Playback,
    time_s: f64,
    speed: f64,
    is_paused: bool,
    /// What is missing from the file, or why it cannot be read.
    problems: Vec<String>,
}

pub fn open(app: &mut App, file: &Path) -> Result {
    let recording = Recording::open(file)?;
    app.add_plugins(if recording.game() == world::GAME { scene::bay } else { scene::lattice });
    let (problems, playback) = (recording.warnings(), Playback::new(recording));
    app.insert_resource(Reel { playback, time_s: 0.0, speed: 1.0, is_paused: false, problems })
        .add_systems(PreUpdate, (wind, show).chain().in_set(InphaseSystems::Input))
        .add_systems(Update, choose_subject)
        .add_systems(EguiPrimaryContextPass, draw);
    Ok(())
}

fn wind(
    (keys, real_time): (Res<ButtonInput<KeyCode>>, Res<Time<Real>>),
    (mut reel, mut figures_time): (ResMut<Reel>, ResMut<Time<Virtual>>),
) {
    let tapped = |less, more| f64::from(keys.just_pressed(more)) - f64::from(keys.just_pressed(less));
    reel.is_paused ^= keys.just_pressed(KeyCode::Space);
    reel.speed = (reel.speed * tapped(KeyCode::KeyS, KeyCode::KeyW).exp2()).clamp(SPEEDS.0, SPEEDS.1);
    let speed = if reel.is_paused { 0.0 } else { reel.speed };
    figures_time.set_relative_speed_f64(speed);
    let step_s = speed * real_time.delta_secs_f64() + SKIP_S * tapped(KeyCode::KeyA, KeyCode::KeyD);
    reel.time_s = (reel.time_s + step_s).clamp(0.0, reel.playback.recording().duration_s());
}

fn show(mut reel: ResMut<Reel>, mut cast: Cast) {
    let Reel { playback, time_s, problems, .. } = &mut *reel;
    let problem = playback.seek(*time_s).err().map(|error| error.to_string());
    problems.extend(problem.filter(|problem| !problems.contains(problem)));
    cast.show(
        (),
        playback.entities().filter(PlayedEntity::has_motion).map(|entity| Role {
            id: entity.id(),
            figure: Figure::of(entity.kind(), entity.payload()),
            pose: entity.shown().body().to_bevy(),
            tag: entity.property(NAME).zip(entity.property(HEALTH)),
            signal: move |name: &str| entity.signal(name),
        }),
    );
}

type Candidate<'a> = (Entity, Ref<'a, Actor>, &'a Figure, &'a Pose, Has<Subject>);

/// Until the viewer chooses, it follows each person who appears. When the subject goes, the nearest entity takes its
/// place, so the camera boards a plane along with its pilot.
fn choose_subject(
    mut commands: Commands,
    keys: Res<ButtonInput<KeyCode>>,
    actors: Query<Candidate>,
    (mut last_seen, mut has_chosen): (Local<Pose>, Local<bool>),
) {
    let mut actors: Vec<_> = actors.iter().collect();
    actors.sort_by_key(|(_, actor, ..)| actor.0);
    let current = actors.iter().position(|&(.., is_subject)| is_subject);
    let newcomer = actors
        .iter()
        .rposition(|(_, actor, figure, ..)| actor.is_added() && matches!(figure, Figure::Person { .. }));
    let distance_m = |index: &usize| actors[*index].3.position.distance(last_seen.position);
    let nearest = || (0..actors.len()).min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)));
    let next = current.filter(|_| keys.just_pressed(KeyCode::KeyN)).map(|index| (index + 1) % actors.len());
    *has_chosen |= next.is_some();
    let Some(chosen) = next.or(newcomer.filter(|_| !*has_chosen)).or(current).or_else(nearest) else {
        return;
    };
    *last_seen = *actors[chosen].3;
    if current != Some(chosen) {
        if let Some(current) = current {
            commands.entity(actors[current].0).remove::<Subject>();
        }
        commands.entity(actors[chosen].0).insert(Subject);
    }
}

fn draw(
    mut contexts: EguiContexts,
    mut reel: ResMut<Reel>,
    subject: Option<Single<&Actor, With<Subject>>>,
) -> Result {
    let context = contexts.ctx_mut()?;
    card(context, "keys", Align2::LEFT_BOTTOM, |ui| legend(ui, KEYS));
    card(context, "timeline", Align2::CENTER_TOP, |ui| {
        let duration_s = reel.playback.recording().duration_s();
        ui.spacing_mut().slider_width = 0.6 * context.content_rect().width();
        ui.horizontal(|ui| {
            ui.add(
                Slider::new(&mut reel.time_s, 0.0..=duration_s)
                    .suffix(" s")
                    .custom_formatter(|time_s, _| format!("{time_s:.1}")),
            );
            ui.label(if reel.is_paused { "paused".to_owned() } else { format!("×{}", reel.speed) });
        });
        if let Some(entity) = subject.and_then(|actor| reel.playback.entity(actor.0)) {
            let mover =
                entity.authority().client().map_or("the server".to_owned(), |id| format!("client {id}"));
            let speed_mps = entity.shown().velocity.length();
            ui.label(format!("{} {}, moved by {mover}, at {speed_mps:.1} m/s", entity.kind(), entity.id()));
        }
        for problem in &reel.problems {
            ui.colored_label(ui.visuals().warn_fg_color, problem);
        }
    });
    Ok(())
}
