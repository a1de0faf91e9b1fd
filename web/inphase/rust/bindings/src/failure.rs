//! Errors as JavaScript gets them, and the conversions of arguments that can fail.

use std::fmt::{Debug, Display};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

#[wasm_bindgen(raw_module = "../../dist/wording.js")]
extern "C" {
    #[wasm_bindgen(js_name = coreError)]
    fn core_error(cause: &str, message: &str) -> JsValue;
}

/// It is thrown as an `InphaseError`.
pub struct Failure {
    cause: String,
    message: String,
}

impl Failure {
    pub(crate) fn new(cause: &str, message: impl Display) -> Self {
        Self { cause: cause.to_owned(), message: message.to_string() }
    }

    pub(crate) fn config(message: impl Display) -> Self {
        Self::new("InvalidConfig", message)
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        core_error(&failure.cause, &failure.message)
    }
}

impl From<inphase::Error> for Failure {
    fn from(error: inphase::Error) -> Self {
        Self::new(&variant_name(&error), error)
    }
}

impl From<inphase::TrackError> for Failure {
    fn from(error: inphase::TrackError) -> Self {
        match error {
            inphase::TrackError::Motion(_) => Self::new("InvalidMotion", error),
            inphase::TrackError::Signals(_) => Self::new("SignalOutOfRange", error),
            _ => Self::config(error),
        }
    }
}

impl From<inphase_quic::Error> for Failure {
    fn from(error: inphase_quic::Error) -> Self {
        match error {
            inphase_quic::Error::Address { .. } => Self::new("InvalidAddress", error),
            _ => Self::config(error),
        }
    }
}

/// An enum's variant without its fields, which is what JavaScript matches.
pub(crate) fn variant_name(value: &dyn Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}

/// Reads what a layout in `abi.ts` has checked and written.
pub(crate) fn read<T: DeserializeOwned>(bytes: &[u8]) -> T {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => value,
        _ => panic!("a layout in abi.ts is not that of its Rust type"),
    }
}

pub(crate) fn write(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every sequence here knows its length")
}

pub(crate) fn duration(milliseconds: f64, what: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(milliseconds / 1e3)
        .map_err(|_| Failure::config(format!("{what} must be zero or more, not {milliseconds}")))
}

pub(crate) fn finite(number: f64, what: &str) -> Result<f64> {
    if number.is_finite() {
        Ok(number)
    } else {
        Err(Failure::config(format!("{what} must be a finite number")))
    }
}
