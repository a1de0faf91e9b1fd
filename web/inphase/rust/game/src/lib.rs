//! All that a game written for `QuicClient` needs to be started from a web page.

#![cfg(target_family = "wasm")]
#![allow(deprecated, reason = "that is how wasm-bindgen marks JSPI as experimental")]

use inphase_test_web::game;
use wasm_bindgen::prelude::*;

/// JavaScript gets a promise of the report, as JSON.
#[wasm_bindgen(jspi)]
pub fn play(address: String) -> Result<String, String> {
    game::play(&address).map(|report| report.to_string()).map_err(|error| error.to_string())
}

/// As JSON.
#[wasm_bindgen(js_name = finalStates)]
pub fn final_states() -> Result<String, String> {
    game::final_states().map(|states| states.to_string()).map_err(|error| error.to_string())
}
