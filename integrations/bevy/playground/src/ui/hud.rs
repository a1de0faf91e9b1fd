//! The keys that work just now, the instruments, and notices.

use bevy::prelude::*;
use bevy_egui::EguiContexts;
use bevy_egui::egui::{Align2, Ui};
use inphase::{Client, ClientEvent};
use inphase_bevy::{ClientNews, Controlled, ModelState, Networked, Pose, Session, Signals};
use inphase_movement::Aircraft;

use super::{ACCENT, Notice, card, legend};
use crate::ghosts::Ghosts;
use crate::player::Boardable;
use crate::scene::Subject;
use crate::world::{PLANE, TANKER};

const ON_FOOT: &[(&str, &str)] = &[
    ("W A S D", "walk"),
    ("Space, Q", "jump, dodge"),
    ("Shift, C", "sprint, crouch"),
    ("F", "board a plane"),
];
const PILOT: &[(&str, &str)] = &[
    ("W A S D, Q E", "stick, rudder"),
    ("Shift, C", "throttle"),
    ("G, B, Space", "gear, flaps, brakes"),
    ("P, T", "fly, jump to the tanker"),
    ("H", "hand over the controls"),
    ("F", "get out"),
];
const PASSENGER: &[(&str, &str)] = &[("H", "ask for the controls"), ("F", "get out")];
const ALWAYS: &[(&str, &str)] = &[("Arrows, right drag", "look"), ("F6", "network overlay")];

type Instruments<'a> =
    (&'a Networked, &'a Pose, &'a Signals, Option<&'a ModelState<Aircraft>>, Has<Controlled>);

pub fn draw(
    mut contexts: EguiContexts,
    (session, ghosts, boardable, notice): (Res<Session>, Res<Ghosts>, Res<Boardable>, Res<Notice>),
    subject: Option<Single<Instruments, With<Subject>>>,
    (mut news, mut farewell): (MessageReader<ClientNews>, Local<Option<String>>),
) -> Result {
    for ClientNews(event) in news.read() {
        if let ClientEvent::Disconnected { reason, .. } = event {
            *farewell = Some(format!("Disconnected: {reason}"));
        }
    }
    let context = contexts.ctx_mut()?;
    if let Some(text) =
        farewell.as_deref().or(boardable.0.and(Some("F boards the plane."))).or(notice.current())
    {
        card(context, "notice", Align2::CENTER_BOTTOM, |ui| _ = ui.colored_label(ACCENT, text));
    }
    let (Some(subject), Some(client)) = (subject, session.client()) else { return Ok(()) };
    let (networked, pose, signals, model, is_controlled) = *subject;
    let keys = match (networked.kind(), is_controlled) {
        (PLANE, true) => PILOT,
        (PLANE, false) => PASSENGER,
        _ => ON_FOOT,
    };
    card(context, "keys", Align2::LEFT_BOTTOM, |ui| legend(ui, &[keys, ALWAYS].concat()));
    card(context, "instruments", Align2::RIGHT_BOTTOM, |ui| {
        let percent = |signal| 100.0 * signals.get(signal).unwrap_or_default();
        if networked.kind() == PLANE {
            let crew = tanker(client).and_then(|tanker| tanker.authority().client());
            ui.strong(match networked.authority().client() {
                _ if model.is_some_and(|model| model.aux.autopilot.is_some()) => {
                    "Your autopilot is flying".into()
                }
                _ if is_controlled => "You are flying".into(),
                None => "Nobody is flying".into(),
                pilot if pilot == crew => "The bot co-pilot is flying".into(),
                Some(pilot) => format!("Player {pilot} is flying"),
            });
            let (speed_mps, height_m) = (pose.velocity.length(), pose.position.y);
            ui.label(format!("{speed_mps:.0} m/s, {height_m:.0} m up, throttle {:.0}%", percent("throttle")));
        } else {
            ui.strong("On foot, predicted");
            ui.label(format!(
                "Stamina {:.0}%, corrections {}",
                percent("stamina"),
                client.prediction_stats().corrections
            ));
        }
        tanker_error(ui, client, &ghosts);
    });
    Ok(())
}

fn tanker(client: &Client) -> Option<inphase::Entity<'_>> {
    client.entities().find(|entity| entity.kind() == TANKER)
}

fn tanker_error(ui: &mut Ui, client: &Client, ghosts: &Ghosts) {
    if let Some(tanker) = tanker(client)
        && let Some(error_m) = ghosts.error_m(tanker.id(), tanker.shown().position)
    {
        ui.label(format!("Tanker: {:?}, {error_m:.2} m from the truth", tanker.stats().view));
    }
}
