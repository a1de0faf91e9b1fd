//! The keys that work just now, the instruments, and notices.

use bevy::prelude::*;
use bevy_egui::EguiContexts;
use bevy_egui::egui::{self, Align2, Sense, Ui};
use inphase::{Client, ClientEvent};
use inphase_bevy::{ClientNews, Controlled, ModelState, Networked, Pose, Session, Signals};
use inphase_movement::{Aircraft, Car};

use super::sights::Tally;
use super::tags::health_bar;
use super::{ACCENT, Notice, card, legend};
use crate::ghosts::Ghosts;
use crate::player::{Boardable, seat_of};
use crate::scene::Subject;
use crate::world::vitals::{Callsign, Health};
use crate::world::{PLANE, TANKER};

const ON_FOOT: &[(&str, &str)] = &[
    ("W A S D", "walk"),
    ("Space, Q", "jump, dodge"),
    ("Shift, C", "sprint, crouch"),
    ("Click or E, R", "rifle, rocket"),
    ("F", "get in a car or plane"),
];
const DRIVER: &[(&str, &str)] =
    &[("W A S D", "drive"), ("Space", "handbrake"), ("G", "change seats"), ("F", "get out")];
const GUNNER: &[(&str, &str)] =
    &[("Click or E, R", "rifle, rocket"), ("G", "change seats"), ("F", "get out")];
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

type Instruments<'a> = (
    &'a Networked,
    &'a Pose,
    &'a Signals,
    Option<&'a ModelState<Aircraft>>,
    Has<Controlled>,
    Option<(&'a Callsign, &'a Health)>,
);

pub fn draw(
    mut contexts: EguiContexts,
    (session, ghosts, boardable, notice): (Res<Session>, Res<Ghosts>, Res<Boardable>, Res<Notice>),
    tally: Res<Tally>,
    subject: Option<Single<Instruments, With<Subject>>>,
    (mut news, mut farewell): (MessageReader<ClientNews>, Local<Option<String>>),
) -> Result {
    for ClientNews(event) in news.read() {
        if let ClientEvent::Disconnected { reason, .. } = event {
            *farewell = Some(format!("Disconnected: {reason}"));
        }
    }
    let context = contexts.ctx_mut()?;
    let vitals = subject.as_ref().and_then(|subject| subject.5);
    let prompt = match *boardable {
        _ if vitals.is_some_and(|(_, health)| health.is_down()) => {
            Some("You are down, and will be back in a moment.")
        }
        Boardable::Plane(_) => Some("F boards the plane."),
        Boardable::Seat(Car::DRIVER) => Some("F takes the wheel."),
        Boardable::Seat(_) => Some("F takes the gunner's seat."),
        Boardable::Nothing => None,
    };
    if let Some(text) = farewell.as_deref().or(prompt).or(notice.current()) {
        card(context, "notice", Align2::CENTER_BOTTOM, |ui| _ = ui.colored_label(ACCENT, text));
    }
    let (Some(subject), Some(client)) = (subject, session.client()) else { return Ok(()) };
    let (networked, pose, signals, model, is_controlled, _) = *subject;
    let seat = seat_of(networked, signals);
    let keys = match (networked.kind(), is_controlled) {
        (PLANE, true) => PILOT,
        (PLANE, false) => PASSENGER,
        _ => seat.map_or(ON_FOOT, |seat| if seat.number == Car::DRIVER { DRIVER } else { GUNNER }),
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
            if let Some((name, &health)) = vitals {
                ui.horizontal(|ui| {
                    ui.strong(&name.0);
                    let (bar, _) = ui.allocate_exact_size(egui::vec2(90.0, 7.0), Sense::hover());
                    health_bar(ui.painter(), bar, health);
                });
            }
            let effort = match seat {
                Some(_) => format!("{:.0} m/s", pose.velocity.length()),
                None => format!("Stamina {:.0}%", percent("stamina")),
            };
            ui.label(format!("{effort}, corrections {}", client.prediction_stats().corrections));
            ui.label(format!("Hits: {} seen, {} confirmed", tally.seen, tally.confirmed));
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
