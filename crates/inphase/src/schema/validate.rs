//! The rules that a schema must keep. A stock server takes its schema from a client, so these also bound a peer.

use std::collections::BTreeMap;

use super::definition::Schema;
use super::hit_shape;
use super::kind::Kind;
use super::model_info::Stepping;
use crate::checks::within;
use crate::digest::name_digest;
use crate::error::Error;
use crate::limits::MAX_PROPERTIES;
use crate::motion::{MAX_SIGNALS, SignalRange};
use crate::view::View;

/// A kind's index is one byte on the wire.
const MAX_KINDS: usize = 256;
/// So is a message's.
const MAX_MESSAGES: usize = 256;
const MAX_NAME_BYTES: usize = 64;

pub(crate) fn validate(whole: &Schema) -> Result<(), Error> {
    schema(whole).map_err(Error::InvalidSchema)
}

fn schema(schema: &Schema) -> Result<(), String> {
    names("schema", [schema.name()])?;
    if !(1..=MAX_KINDS).contains(&schema.kinds().len()) {
        return Err(format!("it needs 1 to {MAX_KINDS} kinds, and has {}", schema.kinds().len()));
    }
    within("the tick rate in Hz", schema.tick_rate_hz(), 5.0..=500.0)?;
    if schema.messages().len() > MAX_MESSAGES {
        return Err(format!("it has {} messages, and the limit is {MAX_MESSAGES}", schema.messages().len()));
    }
    names("message", schema.messages().iter().map(|message| message.name()))?;
    names("kind", schema.kinds().iter().map(Kind::name))?;
    schema
        .kinds()
        .iter()
        .try_for_each(|each| kind(each).map_err(|why| format!("kind {:?}: {why}", each.name)))
}

fn kind(kind: &Kind) -> Result<(), String> {
    if kind.signals.len() > MAX_SIGNALS {
        return Err(format!("it has {} signals, and the limit is {MAX_SIGNALS}", kind.signals.len()));
    }
    if kind.properties.len() > MAX_PROPERTIES {
        return Err(format!(
            "it has {} properties, and the limit is {MAX_PROPERTIES}",
            kind.properties.len()
        ));
    }
    names("property", kind.properties.iter().map(|property| property.name()))?;
    if !kind.has_motion && (kind.model.is_some() || !kind.signals.is_empty()) {
        return Err("it has no motion for a model to move or signals to ride on: use properties".to_owned());
    }
    names("signal", kind.signals.iter().map(|signal| signal.name()))?;
    for signal in &kind.signals {
        let span = match signal.range {
            SignalRange::Bounded { min, max } => max - min,
            SignalRange::Angle { full_turn } => full_turn,
            SignalRange::Timer if signal.smoothing.is_some() => {
                return Err(format!("signal {:?} cannot be both a timer and a control", signal.name));
            }
            _ => 1.0,
        };
        if !(span.is_normal() && span > 0.0) {
            return Err(format!("signal {:?} needs a finite minimum below a finite maximum", signal.name));
        }
    }
    within("the send rate in Hz", kind.send_rate_hz, 0.1..=1000.0)?;
    within("the precision in metres", kind.precision.metres, 1e-4..=10.0)?;
    within("the precision in degrees", kind.precision.degrees, 1e-3..=5.0)?;
    within("the tolerance in metres", kind.tolerance.metres, 0.0..=1000.0)?;
    within("the tolerance in degrees", kind.tolerance.degrees, 0.0..=180.0)?;
    let limits = kind.owner_limits;
    within("the speed limit in m/s", limits.max_speed_mps.unwrap_or(0.0), 0.0..=1e6)?;
    within("the acceleration limit in m/s²", limits.max_acceleration_mps2.unwrap_or(0.0), 0.0..=1e6)?;
    within("the distance from a base in metres", limits.max_base_distance_m.unwrap_or(0.0), 0.0..=1e9)?;
    if !limits.bounds.is_none_or(|(low, high)| (high - low).to_array().iter().all(|&side| side >= 0.0)) {
        return Err("the bounds must give the lowest corner first".to_owned());
    }
    hit_shape::validate(&kind.hit_shapes, &kind.signals)?;
    model(kind)?;
    kind.view_settings.validate()
}

fn model(kind: &Kind) -> Result<(), String> {
    if kind.has_two_models {
        return Err("it is given more than one model".to_owned());
    }
    if kind.signals.get(kind.model_signals.clone()).is_none() {
        return Err("the model's signals are not among the kind's".to_owned());
    }
    if kind.view == View::Simulated && !kind.simulated_by_viewers {
        return Err("the simulated view needs simulated_by_viewers".to_owned());
    }
    if kind.is_projectile && kind.model.as_ref().is_none_or(|model| model.stepping != Stepping::Fixed) {
        return Err("a projectile needs a model with fixed steps".to_owned());
    }
    match &kind.model {
        Some(model) => names("model", [model.name.as_str()]).and(model.validate()),
        None if kind.simulated_by_viewers || kind.predicted_only => {
            Err("simulated_by_viewers and predicted_only need a model".to_owned())
        }
        None => Ok(()),
    }
}

fn names<'a>(what: &str, names: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = BTreeMap::new();
    for name in names {
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Err(format!(
                "a {what}'s name needs 1 to {MAX_NAME_BYTES} bytes, and one has {}",
                name.len()
            ));
        }
        match seen.insert(name_digest(name), name) {
            Some(other) if other == name => {
                return Err(format!("there is more than one {what} named {name:?}"));
            }
            Some(other) => {
                return Err(format!("the {what} names {other:?} and {name:?} have one hash: change either"));
            }
            None => {}
        }
    }
    Ok(())
}
