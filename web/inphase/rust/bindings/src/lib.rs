//! The WebAssembly inside the npm package, whose TypeScript is its only caller.
//!
//! What crosses in each frame is [rows] of numbers. Settings, events and statistics are in postcard's format, so
//! the order of their fields must be that in `abi.ts`. Only the larger build reads JSON, for the models and their level.

#![cfg(target_family = "wasm")]

mod entity;
mod events;
mod failure;
#[cfg_attr(not(feature = "movement"), path = "no_movement.rs")]
mod movement;
mod rows;
mod schema;
mod session;
mod stats;
mod track;
mod view;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const MEMORY: &str = "export function linearMemory(): WebAssembly.Memory;";

/// This module's memory, from which poses are read in place.
#[wasm_bindgen(js_name = linearMemory, skip_typescript)]
pub fn linear_memory() -> JsValue {
    wasm_bindgen::memory()
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn console_error(message: &str);
}

/// A panic would otherwise show only as "unreachable".
#[wasm_bindgen(start)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| console_error(&format!("inphase {panic}"))));
}
