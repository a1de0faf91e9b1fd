//! The JavaScript that this crate calls.

#![cfg_attr(
    feature = "jspi",
    allow(deprecated, reason = "that is how wasm-bindgen marks JSPI as experimental")
)]

use wasm_bindgen::prelude::*;

/// As text it is out of every bundler's way, and needs no URL of its own.
pub(super) const CARRIER_SOURCE: &str = include_str!("carrier.js");

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    pub(super) fn performance_now() -> f64;

    #[wasm_bindgen(js_namespace = Date, js_name = now)]
    pub(super) fn date_now() -> f64;

    pub(super) type Report;

    #[wasm_bindgen(method, getter, js_name = type)]
    pub(super) fn kind(this: &Report) -> String;

    #[wasm_bindgen(method, getter, js_name = timeMs)]
    pub(super) fn time_ms(this: &Report) -> f64;

    #[wasm_bindgen(method, getter)]
    pub(super) fn bytes(this: &Report) -> Vec<u8>;

    #[wasm_bindgen(method, getter, js_name = closeCode)]
    pub(super) fn close_code(this: &Report) -> u32;

    #[wasm_bindgen(method, getter)]
    pub(super) fn reason(this: &Report) -> String;
}

#[wasm_bindgen(module = "/src/browser/carrier.js")]
extern "C" {
    #[wasm_bindgen(thread_local_v2, js_name = carry)]
    pub(super) static CARRY: JsValue;
}

#[wasm_bindgen(module = "/src/browser/link.js")]
extern "C" {
    #[wasm_bindgen(js_name = hasWebTransport)]
    pub(super) fn has_web_transport() -> bool;

    #[wasm_bindgen(js_name = randomBytes)]
    pub(super) fn random_bytes(length: usize) -> Vec<u8>;

    #[wasm_bindgen(js_name = serverOrigin)]
    pub(super) fn server_origin(text: &str) -> Option<String>;

    pub(super) type Link;

    #[wasm_bindgen(constructor)]
    pub(super) fn new(carry: &JsValue, worker_source: Option<&str>, left_code: u8) -> Link;

    #[wasm_bindgen(method)]
    pub(super) fn open(this: &Link, origin: &str, digests: Vec<String>, digests_url: Option<&str>);

    #[wasm_bindgen(method)]
    pub(super) fn take(this: &Link) -> Option<Report>;

    #[wasm_bindgen(method)]
    pub(super) fn send(this: &Link, kind: &str, bytes: &[u8]);

    #[wasm_bindgen(method)]
    pub(super) fn impair(this: &Link, round_trip_ms: f64, jitter_ms: f64, loss_percent: f64);

    #[wasm_bindgen(method, setter, js_name = onArrival)]
    pub(super) fn set_on_arrival(this: &Link, callback: &JsValue);

    #[wasm_bindgen(method)]
    pub(super) fn close(this: &Link, close_code: u8, reason: &str);

    #[wasm_bindgen(method)]
    pub(super) fn abort(this: &Link, close_code: u8, reason: &str);
}

#[cfg(feature = "jspi")]
#[wasm_bindgen(module = "/src/browser/link.js")]
extern "C" {
    #[wasm_bindgen(suspending)]
    pub(super) fn sleep(ms: f64);

    #[wasm_bindgen(method, suspending)]
    pub(super) fn wait(this: &Link, ms: f64);
}
