//! Checks of what a game or a peer hands in against the stated limits.

use std::ops::RangeInclusive;

use crate::error::Error;
use crate::limits::{
    MAX_CUE_BYTES, MAX_GAME_MESSAGE_BYTES, MAX_HIDDEN_STATE_BYTES, MAX_PAYLOAD_BYTES, MAX_SERVER_NAME_BYTES,
};
use crate::motion::{Motion, Vec3};

/// Far more than any hitch between an update and a publish, which must not become an error.
const MAX_PUBLISH_OFFSET_S: f64 = 30.0;

pub(crate) fn check_limit(count: usize, limit: usize, what: &'static str) -> Result<(), Error> {
    if count <= limit { Ok(()) } else { Err(Error::Limit { what, limit }) }
}

pub(crate) fn check_game_message(bytes: &[u8]) -> Result<(), Error> {
    check_limit(bytes.len(), MAX_GAME_MESSAGE_BYTES, "bytes in a game message")
}

pub(crate) fn check_payload(bytes: &[u8]) -> Result<(), Error> {
    check_limit(bytes.len(), MAX_PAYLOAD_BYTES, "bytes in a spawn's payload")
}

pub(crate) fn check_hidden_state(bytes: &[u8]) -> Result<(), Error> {
    check_limit(bytes.len(), MAX_HIDDEN_STATE_BYTES, "bytes of hidden state")
}

pub(crate) fn check_cue(bytes: &[u8]) -> Result<(), Error> {
    check_limit(bytes.len(), MAX_CUE_BYTES, "bytes in a cue")
}

pub(crate) fn check_server_name(name: &str) -> Result<(), Error> {
    check_limit(name.len(), MAX_SERVER_NAME_BYTES, "bytes in a server's name")
}

pub(crate) fn check_viewpoint(viewpoint: Option<Vec3>) -> Result<(), Error> {
    Ok(Motion::at(viewpoint.unwrap_or_default()).validate()?)
}

/// `offset_s` is from the last update to the time that the game gave a motion.
pub(crate) fn check_publish_time(offset_s: f64) -> Result<(), Error> {
    if offset_s.abs() <= MAX_PUBLISH_OFFSET_S { Ok(()) } else { Err(Error::PublishTime { offset_s }) }
}

/// The error is a sentence about a setting.
pub(crate) fn within(what: &str, value: f64, range: RangeInclusive<f64>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{what} must be from {} to {}, not {value}", range.start(), range.end()))
}
