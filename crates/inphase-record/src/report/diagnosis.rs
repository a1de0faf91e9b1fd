//! Finds the likely cause of a jump: first in the events that the session reported, and then in the rows.

use inphase::{Authority, View};

use super::cause::Cause;
use super::discontinuity::{skipped_s, step_m};
use super::excerpt::Excerpt;
use super::worst::JumpKind;
use super::{silence, words};
use crate::format::{Correction, Event, What};

/// A revision is still being blended in this long after its cause.
const BLEND_S: f64 = 0.5;
/// What the server does reaches a client this much later, on a bad link.
const RELAY_S: f64 = 1.5;
/// As many as fit a sentence.
const MAX_FIELDS_NAMED: usize = 3;

pub(super) fn find(excerpt: &Excerpt) -> Cause {
    let tests = [
        long_frame,
        overruled,
        teleport,
        correction,
        snapped,
        silence::explained,
        handover,
        silence::unexplained,
        skip,
        own_model,
        just_appeared,
        abrupt,
    ];
    let mut cause = tests.iter().find_map(|test| test(excerpt)).unwrap_or_else(|| unforeseen(excerpt));
    if excerpt.frames().is_some_and(|[last, frame]| frame.snapped > last.snapped) {
        cause.explanation += " That was beyond the kind's snap distance or angle, so it was not blended.";
    }
    cause
}

/// The events of the last `seconds` before the jump, on the peer that saw it.
fn own_events<'a>(excerpt: &'a Excerpt, seconds: f64) -> impl Iterator<Item = &'a Event> {
    let jump = excerpt.jump;
    excerpt.events(jump.time.plus_secs(-seconds), jump.time).filter(move |event| event.peer == jump.peer)
}

fn long_frame(excerpt: &Excerpt) -> Option<Cause> {
    let [last, frame] = excerpt.frames().filter(|_| excerpt.jump.kind == JumpKind::LongFrame)?;
    let length = words::duration(frame.time.secs_since(last.time));
    Some(Cause::new(
        "Long frame",
        format!("The game drew nothing for {length}. The network is not to blame."),
    ))
}

fn overruled(excerpt: &Excerpt) -> Option<Cause> {
    let time = excerpt.jump.time;
    excerpt.events(time.plus_secs(-RELAY_S), time.plus_secs(BLEND_S)).find_map(|event| {
        let What::Overruled { owner, reason, .. } = &event.what else { return None };
        let owner = words::client(excerpt.roster(), *owner);
        Some(Cause::new("Owner overruled", format!("The server refused the motion from {owner}: {reason}.")))
    })
}

fn teleport(excerpt: &Excerpt) -> Option<Cause> {
    let explanation = "Its author or the server teleported it, which is shown at once on purpose.";
    (excerpt.jump.kind == JumpKind::Teleport).then(|| Cause::new("Teleport", explanation))
}

fn correction(excerpt: &Excerpt) -> Option<Cause> {
    let corrections = own_events(excerpt, BLEND_S).filter_map(|event| match &event.what {
        What::Correction(correction) => Some(correction),
        _ => None,
    });
    let Correction { tick, error_m, fields, more_fields, notes, .. } =
        corrections.max_by(|a, b| a.error_m.total_cmp(&b.error_m))?;
    let differs = |part: &str| fields.iter().any(|field| field.name.split('.').next() == Some(part));
    let (cause, reason) = if differs("input") {
        ("Late input", "The player's input did not reach the server in time, so it guessed.")
    } else if differs("aux") {
        ("Server change", "The server changed the model's settings before the client knew.")
    } else {
        (
            "Misprediction",
            "The server acted on something that the client did not know, or the two step differently.",
        )
    };
    // The parts of a vector are named once.
    let whole = |name: &str| {
        [".x", ".y", ".z", ".w"].iter().find_map(|part| name.strip_suffix(part)).unwrap_or(name).to_owned()
    };
    let mut names: Vec<_> = fields.iter().map(|field| whole(&field.name)).collect();
    names.dedup();
    if names.len() > MAX_FIELDS_NAMED || *more_fields > 0 {
        names.truncate(MAX_FIELDS_NAMED);
        names.push("and more".into());
    }
    let names = if names.is_empty() { String::new() } else { format!(", in {}", names.join(", ")) };
    let note = notes.last().map_or(String::new(), |note| format!(" The server noted: {}.", note.text));
    Some(Cause::new(
        cause,
        format!("Tick {tick} was {} off{names}. {reason}{note}", words::distance(*error_m)),
    ))
}

fn snapped(excerpt: &Excerpt) -> Option<Cause> {
    own_events(excerpt, BLEND_S).find_map(|event| {
        let What::Snapped { cause, .. } = &event.what else { return None };
        Some(Cause::new("Prediction snapped", format!("It was not blended, because {cause}.")))
    })
}

fn handover(excerpt: &Excerpt) -> Option<Cause> {
    // The one who lets go starts to draw the entity before the server has confirmed it.
    let time = excerpt.jump.time;
    let authorities = excerpt.events(time.plus_secs(-RELAY_S), time.plus_secs(BLEND_S)).filter_map(|event| {
        match event.what {
            What::Authority { authority, .. } => Some(words::authority(excerpt.roster(), authority)),
            _ => None,
        }
    });
    let explanation = format!("It had just changed hands, and is now {}.", authorities.last()?);
    Some(Cause::new(
        "Handover",
        explanation + " The new authority did not carry on the path that was being shown.",
    ))
}

fn skip(excerpt: &Excerpt) -> Option<Cause> {
    let [last, frame] = excerpt.frames()?;
    let seconds = skipped_s(&last, &frame)?;
    let was_reset = own_events(excerpt, BLEND_S).any(|event| event.what == What::ClockReset);
    let reason = if was_reset { "this client's clock had stepped" } else { "the view changed its delay" };
    let (way, length) = (if seconds > 0.0 { "ahead" } else { "back" }, words::duration(seconds.abs()));
    Some(Cause::new("Time skipped", format!("The instant shown moved {length} {way}, because {reason}.")))
}

fn own_model(excerpt: &Excerpt) -> Option<Cause> {
    let explanation =
        "Nothing was corrected. The model itself moves this abruptly, as in a collision or on a step.";
    let is_predicted_here =
        matches!(excerpt.authority, Some(Authority::Predicted(_))) && excerpt.author == excerpt.viewer;
    is_predicted_here.then(|| Cause::new("Abrupt motion", explanation))
}

fn just_appeared(excerpt: &Excerpt) -> Option<Cause> {
    // All that there is appears in a recording's first update.
    let is_new = |event: &Event| {
        matches!(event.what, What::Appeared { .. })
            && event.time.secs_since(excerpt.recording.start()) > BLEND_S
    };
    let explanation = "The view had too few states to predict from. It helps to spawn with a velocity.";
    let was_predicting = excerpt.frames()?.iter().any(|frame| frame.extrapolating);
    (was_predicting && own_events(excerpt, BLEND_S).any(is_new))
        .then(|| Cause::new("Just appeared", explanation))
}

fn abrupt(excerpt: &Excerpt) -> Option<Cause> {
    let time = excerpt.frames().map_or(excerpt.jump.time, |[_, frame]| frame.shown_time);
    let path = excerpt.true_path();
    let largest_m = path.steps_before(time, BLEND_S).map(|(from, to)| step_m(from, to)).reduce(f64::max)?;
    let explanation = format!(
        "Its author moved it {} further between two states than its velocity explains. Publish a true velocity, \
         or teleport it.",
        words::distance(largest_m)
    );
    (largest_m >= excerpt.jump.size_m / 2.0).then(|| Cause::new("Step at the source", explanation))
}

fn unforeseen(excerpt: &Excerpt) -> Cause {
    let Some([last, frame]) =
        excerpt.frames().filter(|frames| frames.iter().any(|frame| frame.extrapolating))
    else {
        return Cause::new(
            "Late state",
            "A state that came late or out of order revised the path being shown.",
        );
    };
    let newest = excerpt.arrivals().into_iter().rfind(|state| state.known <= last.time);
    let ahead = words::duration(newest.map_or(0.0, |state| last.shown_time.secs_since(state.time)).max(0.0));
    let (view, advice) = match frame.view {
        View::Present | View::Simulated => ("The Present view was", "The Buffered view would wait instead."),
        _ => ("The buffer had run dry, so the view was", "A longer min_delay would wait instead."),
    };
    let explanation = format!("{view} predicting {ahead} ahead, and the entity did something else. {advice}");
    Cause::new("Unforeseen manoeuvre", explanation)
}
