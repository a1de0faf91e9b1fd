//! A track alone, for `track.ts`.

use inphase::{SharedTime, View};
use serde::Deserialize;
use wasm_bindgen::prelude::*;

use crate::failure::{Result, finite, read};
use crate::schema::DeclaredSignal;
use crate::view;
use crate::{rows, stats};

#[derive(Deserialize)]
struct Options {
    view: Option<View>,
    view_settings: view::Settings,
    signals: Vec<(String, DeclaredSignal)>,
}

#[wasm_bindgen]
pub struct Track {
    core: inphase::Track,
    /// The time last shown, and the pose.
    row: [f64; 14],
}

/// A time of `Date.now()`'s size keeps its microseconds only if the whole milliseconds are taken first.
pub(crate) fn shared_time(time_ms: f64) -> Result<SharedTime> {
    let whole_ms = finite(time_ms, "a time")?.floor();
    Ok(SharedTime::from_millis(whole_ms as i64).plus_secs((time_ms - whole_ms) / 1e3))
}

pub(crate) fn milliseconds(time: SharedTime) -> f64 {
    time.as_nanos() as f64 / 1e6
}

#[wasm_bindgen]
impl Track {
    #[wasm_bindgen(constructor)]
    pub fn new(options: &[u8]) -> Result<Self> {
        let Options { view, view_settings, signals } = read(options);
        let signals =
            signals.into_iter().map(|(name, signal)| signal.build(name)).collect::<Result<Vec<_>>>()?;
        let view = view.unwrap_or(View::Buffered);
        Ok(Self {
            core: inphase::Track::with_settings(view, &view_settings.build()?, &signals)?,
            row: [0.0; 14],
        })
    }

    pub fn push(
        &mut self,
        time_ms: f64,
        motion: &[f64],
        signals: &[f64],
        teleports: u8,
        arrived_ms: f64,
    ) -> Result {
        let (time, arrived) = (shared_time(time_ms)?, shared_time(arrived_ms)?);
        Ok(self.core.push_with(time, rows::motion(motion), signals, teleports, arrived)?)
    }

    pub fn confirm(&mut self, time_ms: f64) -> Result {
        self.core.confirm(shared_time(time_ms)?);
        Ok(())
    }

    /// The address of its row, or zero while there is nothing to show.
    pub fn sample(&mut self, now_ms: f64) -> Result<usize> {
        let Some(shown) = self.core.sample(shared_time(now_ms)?) else { return Ok(0) };
        self.row[0] = milliseconds(shown.time);
        self.row[1..].copy_from_slice(&rows::pose(shown.body()));
        Ok(self.row.as_ptr().expose_provenance())
    }

    pub fn estimate(&self, time_ms: f64) -> Result<Option<Vec<f64>>> {
        Ok(self.core.estimate(shared_time(time_ms)?).map(|shown| rows::pose(shown.body()).to_vec()))
    }

    pub fn signal(&self, name: &str) -> Option<f64> {
        self.core.signal(name)
    }

    #[wasm_bindgen(js_name = setView)]
    pub fn set_view(&mut self, view: &[u8]) {
        self.core.set_view(read(view));
    }

    #[wasm_bindgen(js_name = setRangeM)]
    pub fn set_range_m(&mut self, range_m: f64) {
        self.core.set_range_m(range_m);
    }

    pub fn stats(&self) -> Vec<u8> {
        stats::of_view(self.core.stats())
    }
}
