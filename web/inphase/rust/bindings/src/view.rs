//! A view's settings, under JavaScript's names.

use inphase::{Predictability, ViewSettings};
use serde::Deserialize;

use crate::failure::{Result, duration};

#[derive(Deserialize)]
pub(crate) struct Settings {
    min_delay_ms: Option<f64>,
    max_delay_ms: Option<f64>,
    spectator_delay_ms: Option<f64>,
    bridging_limit_ms: Option<f64>,
    bridging_error_m: Option<f64>,
    position_correction_per_s: Option<f64>,
    rotation_correction_per_s: Option<f64>,
    snap_distance_m: Option<f64>,
    snap_angle_deg: Option<f64>,
    auto_range_m: Option<f64>,
    auto_horizon_ms: Option<f64>,
    predictability: Option<Predictability>,
    neighbour_range_m: Option<f64>,
    neighbour_wait_ms: Option<f64>,
    history_ms: Option<f64>,
    time_offset_ms: Option<f64>,
}

impl Settings {
    pub fn build(self) -> Result<ViewSettings> {
        let mut settings = ViewSettings::default();
        for (field, given_ms) in [
            (&mut settings.min_delay, self.min_delay_ms),
            (&mut settings.max_delay, self.max_delay_ms),
            (&mut settings.spectator_delay, self.spectator_delay_ms),
            (&mut settings.bridging_limit, self.bridging_limit_ms),
            (&mut settings.auto_horizon, self.auto_horizon_ms),
            (&mut settings.neighbour_wait, self.neighbour_wait_ms),
            (&mut settings.history, self.history_ms),
        ] {
            if let Some(given_ms) = given_ms {
                *field = duration(given_ms, "a span of time in a view's settings")?;
            }
        }
        for (field, given) in [
            (&mut settings.bridging_error_m, self.bridging_error_m),
            (&mut settings.position_correction_per_s, self.position_correction_per_s),
            (&mut settings.rotation_correction_per_s, self.rotation_correction_per_s),
            (&mut settings.snap_distance_m, self.snap_distance_m),
            (&mut settings.snap_angle_deg, self.snap_angle_deg),
            (&mut settings.auto_range_m, self.auto_range_m),
            (&mut settings.neighbour_range_m, self.neighbour_range_m),
            (&mut settings.time_offset_s, self.time_offset_ms.map(|ms| ms / 1e3)),
        ] {
            *field = given.unwrap_or(*field);
        }
        settings.predictability = self.predictability.unwrap_or_default();
        Ok(settings)
    }
}
