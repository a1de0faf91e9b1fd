//! Flies a given speed, height and bank.
//!
//! It works out the forces that it wants and solves the aircraft's own equations for the controls. So it needs no
//! gains for each aircraft and no integrators: it has no state to lose when the aircraft changes hands.

use serde::{Deserialize, Serialize};

use super::aero::{Airflow, WING_ARM};
use super::{Aircraft, AircraftAux, AircraftInput, AircraftSettings, AircraftState, Gauges};
use crate::maths::{GRAVITY_MPS2, wrapped};

// How quickly each error is closed. Each outer loop is about four times slower than the one inside it.
const HEIGHT_GAIN_PER_S: f64 = 0.35;
const CLIMB_GAIN_PER_S: f64 = 1.4;
const SPEED_GAIN_PER_S: f64 = 0.3;
const BANK_GAIN_PER_S: f64 = 1.2;
/// What a passenger would put up with.
const MAX_ROLL_RATE_RAD_PER_S: f64 = 0.35;
const MAX_CLIMB_GRADIENT: f64 = 0.15;
/// Two g. Past this bank it no longer tries to hold the height.
const MIN_BANK_COSINE: f64 = 0.5;
/// The share of the stalling angle that it will use.
const STALL_MARGIN: f64 = 0.9;
/// The controls do nothing at a lower airspeed, and solving for them would divide by zero.
const MIN_SPEED_MPS: f64 = 5.0;

/// What to fly. Where the engine cannot give both, it gives up height to keep the speed, as a glider must.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Autopilot {
    /// True airspeed.
    pub speed_mps: f64,
    /// As in [`Gauges::height_m`].
    pub height_m: f64,
    /// Positive turns to the right.
    pub bank_rad: f64,
}

impl Autopilot {
    /// An autopilot from its fields.
    pub fn new(speed_mps: f64, height_m: f64, bank_rad: f64) -> Self {
        Self { speed_mps, height_m, bank_rad }
    }

    /// Carries on as the aircraft is flying now: for when its pilot leaves.
    pub fn holding(gauges: Gauges) -> Self {
        Self::new(gauges.airspeed_mps, gauges.height_m, gauges.bank_rad)
    }

    /// `levers` with the stick, rudder and throttle set for this tick. Use it for a bot that sends inputs;
    /// [`AircraftAux::autopilot`] does the same inside the step.
    pub fn fly(
        &self,
        aircraft: &Aircraft,
        state: &AircraftState,
        aux: &AircraftAux,
        levers: AircraftInput,
    ) -> AircraftInput {
        let settings = aircraft.settings();
        let air = Airflow::new(state.body, aux.wind, settings.up);
        if air.speed_mps() < MIN_SPEED_MPS {
            return levers.with_stick(0.0, 0.0, 0.0).with_throttle(self.speed_mps - air.speed_mps());
        }
        let flight = Flight { settings, state, aux, air, gauges: aircraft.gauges(state, aux) };
        let elevator = flight.elevator(flight.wanted_climb_mps(self));
        levers
            .with_stick(elevator, flight.aileron(self), flight.rudder())
            .with_throttle(flight.throttle(self))
    }
}

struct Flight<'a> {
    settings: &'a AircraftSettings,
    state: &'a AircraftState,
    aux: &'a AircraftAux,
    air: Airflow,
    gauges: Gauges,
}

impl Flight<'_> {
    /// The force of a coefficient of 1.
    fn unit_force_n(&self) -> f64 {
        self.air.pressure_pa() * self.settings.wing_area_m2
    }

    /// The thrust that level flight needs to approach the wanted speed.
    fn level_thrust_n(&self, wanted: &Autopilot) -> f64 {
        let (settings, controls) = (self.settings, self.state.controls);
        let (_, wing_drag) = settings.wing_coefficients(self.gauges.angle_of_attack_rad, controls.flaps);
        let drag_n = (wing_drag + settings.form_drag(controls)) * self.unit_force_n();
        let pull_n =
            (self.state.rope_pull_n + self.aux.force_n).dot(self.state.body.velocity.normalize_or_zero());
        drag_n - pull_n + settings.mass_kg * SPEED_GAIN_PER_S * (wanted.speed_mps - self.gauges.airspeed_mps)
    }

    fn throttle(&self, wanted: &Autopilot) -> f64 {
        let gradient = self.gauges.climb_mps / self.gauges.airspeed_mps;
        let thrust_n = self.level_thrust_n(wanted) + self.settings.mass_kg * GRAVITY_MPS2 * gradient;
        if self.full_thrust_n() > 0.0 { thrust_n / self.full_thrust_n() } else { 0.0 }
    }

    fn full_thrust_n(&self) -> f64 {
        if self.aux.engine_off { 0.0 } else { self.settings.full_thrust_n(self.air) }
    }

    fn wanted_climb_mps(&self, wanted: &Autopilot) -> f64 {
        let speed_mps = self.gauges.airspeed_mps;
        let spare_n = self.full_thrust_n() - self.level_thrust_n(wanted);
        // An aircraft that is merely slow to gather speed should not dive for it, so the limit is eased while the
        // engine is gaining on the drag.
        let gaining = self.full_thrust_n() > self.level_thrust_n(&Autopilot { speed_mps, ..*wanted });
        let spare_n = if gaining { spare_n.max(0.0) } else { spare_n };
        let affordable = spare_n / (self.settings.mass_kg * GRAVITY_MPS2);
        let gradient = HEIGHT_GAIN_PER_S * (wanted.height_m - self.gauges.height_m) / speed_mps;
        gradient.min(affordable).clamp(-MAX_CLIMB_GRADIENT, MAX_CLIMB_GRADIENT) * speed_mps
    }

    fn elevator(&self, climb_mps: f64) -> f64 {
        let (settings, controls) = (self.settings, self.state.controls);
        let rising_mps2 = GRAVITY_MPS2 + CLIMB_GAIN_PER_S * (climb_mps - self.gauges.climb_mps);
        let thrust_up_n = self.state.power_share * self.full_thrust_n() * libm::sin(self.gauges.pitch_rad);
        let outside_up_n = (self.state.rope_pull_n + self.aux.force_n).dot(settings.up);
        let lift_n = (settings.mass_kg * rising_mps2 - thrust_up_n - outside_up_n)
            / libm::cos(self.gauges.bank_rad).max(MIN_BANK_COSINE);
        let lift = lift_n / self.unit_force_n() - settings.camber_lift - settings.flap_lift * controls.flaps;
        let limit_rad = STALL_MARGIN * settings.stall_angle_rad;
        let angle_rad = (lift / settings.lift_slope).clamp(-limit_rad, limit_rad);
        // A level turn pitches steadily, and the tail resists that.
        let (sine, cosine) = libm::sincos(self.gauges.bank_rad);
        let speed_mps = self.gauges.airspeed_mps;
        let pitch_rate = GRAVITY_MPS2 / speed_mps * sine * sine / cosine.max(MIN_BANK_COSINE);
        let damping = settings.pitch_damping * pitch_rate * settings.chord_m() / (2.0 * speed_mps);
        let trimmed_rad = settings.neutral_angle_rad + settings.trim_authority_rad * controls.trim;
        // Asking for the error twice over halves the effect of moments that are not solved for, such as a rope's.
        let error_rad = angle_rad - self.gauges.angle_of_attack_rad;
        (angle_rad + error_rad + damping / settings.pitch_stability - trimmed_rad)
            / settings.elevator_authority_rad
    }

    fn aileron(&self, wanted: &Autopilot) -> f64 {
        let settings = self.settings;
        let rate = (BANK_GAIN_PER_S * wrapped(wanted.bank_rad - self.gauges.bank_rad))
            .clamp(-MAX_ROLL_RATE_RAD_PER_S, MAX_ROLL_RATE_RAD_PER_S);
        // The wings resist a roll, and in a turn the outer one is faster and lifts more.
        let (lift, _) =
            settings.wing_coefficients(self.gauges.angle_of_attack_rad, self.state.controls.flaps);
        let wings = (settings.lift_slope * rate + 2.0 * lift * self.air.spin.y) * WING_ARM * WING_ARM;
        let moment =
            wings * settings.span_m / self.gauges.airspeed_mps + settings.dihedral_effect * self.air.slip();
        moment / settings.aileron_moment
    }

    /// Cancels the damping of a level turn's yaw, and doubles the fin's resistance to sideslip.
    fn rudder(&self) -> f64 {
        let (settings, speed_mps) = (self.settings, self.gauges.airspeed_mps);
        let yaw_rate = GRAVITY_MPS2 / speed_mps * libm::sin(self.gauges.bank_rad);
        let damping = settings.yaw_damping * yaw_rate * settings.span_m / (2.0 * speed_mps);
        (damping + settings.yaw_stability * self.air.slip()) / settings.rudder_moment
    }
}
