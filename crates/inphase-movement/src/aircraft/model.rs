//! The aircraft as a session sees it.

use std::mem::discriminant;
use std::time::Duration;

use inphase::model::{HitReport, Model, Step};
use inphase::{Body, HitShape, Motion, Predictability, Signal, Vec3};

use super::aero::Airflow;
use super::{Aircraft, AircraftAux, AircraftCue, AircraftInput, AircraftState, Autopilot, Controls};
use crate::collision::{Level, Surroundings};

/// Outlasts a burst of loss. After it the stick is centred, and the levers stay where they were.
const GUESS_LIMIT: Duration = Duration::from_millis(500);

impl Model for Aircraft {
    type Input = AircraftInput;
    type State = AircraftState;
    type Aux = AircraftAux;
    type Cue = AircraftCue;
    type Debug = ();
    type World = Level;

    /// Above its stalling speed it starts with the gear up and the controls set to carry on as it is flying.
    fn start(&self, motion: &Motion) -> AircraftState {
        let mut state = AircraftState {
            body: Body { rotation: motion.rotation.normalize(), ..Body::from(*motion) },
            controls: Controls::default(),
            power_share: 0.0,
            on_ground: false,
            tyre_flex: Vec3::ZERO,
            acceleration: Vec3::ZERO,
            angular_acceleration: Vec3::ZERO,
            rope_pull_n: Vec3::ZERO,
        };
        let (aux, mut input) = (AircraftAux::default(), AircraftInput::default());
        if self.can_fly(Airflow::new(state.body, aux.wind, self.settings.up)) {
            input = Autopilot::holding(self.gauges(&state, &aux)).fly(
                self,
                &state,
                &aux,
                input.with_gear_up(true),
            );
        }
        state.controls = input.controls();
        state.power_share = state.controls.throttle;
        state
    }

    fn step(&self, state: &mut AircraftState, input: &AircraftInput, step: &mut Step<'_, Self>) {
        let mut aux = *step.aux();
        for cue in self.advance(state, *input, &mut aux, step.world(), step) {
            if cue == AircraftCue::RopeBroke {
                *step.aux_mut() = aux;
            }
            step.raise(cue);
        }
    }

    fn motion(&self, state: &AircraftState) -> Motion {
        Motion::from(state.body)
            .with_acceleration(state.acceleration)
            .with_angular_acceleration(state.angular_acceleration)
    }

    /// The fuselage, from the foremost skid to the hindmost, and then the wing.
    fn hit_shapes(&self) -> Vec<HitShape> {
        let settings = &self.settings;
        let lengthwise = || settings.skids.iter().map(|skid| skid.z);
        let [nose, tail] = [lengthwise().fold(0.0, f64::min), lengthwise().fold(0.0, f64::max)];
        let chord_m = settings.wing_area_m2 / settings.span_m;
        vec![
            HitShape::capsule(Vec3::Z * nose, Vec3::Z * tail, settings.hull_radius_m),
            HitShape::cuboid(Vec3::ZERO, Vec3::new(settings.span_m, chord_m / 5.0, chord_m) / 2.0),
        ]
    }

    fn take_hit(&self, state: &mut AircraftState, hit: &HitReport) {
        state.body.velocity += hit.push;
    }

    fn predictability(&self) -> Predictability {
        Predictability::Predictable
    }

    fn signals(&self) -> Vec<Signal> {
        let axes = ["elevator", "aileron", "rudder", "trim"].map(|name| Signal::bounded(name, -1.0, 1.0));
        let levers = ["throttle", "flaps", "airbrake", "gear"].map(Signal::unit);
        let engine = Signal::bounded("rpm", 0.0, self.top_rpm());
        let gauges = ["airspeed_mps", "height_m", "climb_mps", "pitch_deg", "bank_deg", "load_factor"];
        let gauges = gauges.map(Signal::float).into_iter().chain([Signal::angle_deg("heading_deg")]);
        let gauges = gauges.map(|gauge| if self.shares_gauges { gauge } else { gauge.local() });
        let lamps = ["stalled", "on_ground"].map(Signal::boolean);
        axes.into_iter().chain(levers).chain([engine]).chain(gauges).chain(lamps).collect()
    }

    fn signal_values(&self, state: &AircraftState, aux: &AircraftAux, values: &mut [f64]) {
        let (controls, gauges) = (state.controls, self.gauges(state, aux));
        values.copy_from_slice(&[
            controls.elevator,
            controls.aileron,
            controls.rudder,
            controls.trim,
            controls.throttle,
            controls.flaps,
            controls.airbrake,
            controls.gear,
            gauges.rpm.clamp(0.0, self.top_rpm()),
            gauges.airspeed_mps,
            gauges.height_m,
            gauges.climb_mps,
            gauges.pitch_rad.to_degrees(),
            gauges.bank_rad.to_degrees(),
            gauges.load_factor,
            gauges.heading_rad.to_degrees().rem_euclid(360.0),
            gauges.stalled.into(),
            state.on_ground.into(),
        ]);
    }

    fn name(&self) -> &str {
        "Aircraft"
    }

    fn world_digest(&self, level: &Level) -> Option<u64> {
        level.fixed_digest()
    }

    fn version(&self) -> u64 {
        self.settings.version()
    }

    fn guess_input(&self, last: &AircraftInput, age: Duration) -> AircraftInput {
        if age <= GUESS_LIMIT { *last } else { last.with_stick(0.0, 0.0, 0.0) }
    }

    fn is_same_cue(&self, played: &AircraftCue, raised: &AircraftCue) -> bool {
        discriminant(played) == discriminant(raised)
    }
}

impl Aircraft {
    /// Steps the aircraft from inside a model of your own, which adds input or state such as fuel and weapons.
    ///
    /// `step` is that model's, and gives the step's length and where other entities are. The cues are returned for it
    /// to raise. `aux` changes only with [`AircraftCue::RopeBroke`], when it loses its tether: keep that change.
    #[must_use = "the cues are not raised"]
    pub fn advance(
        &self,
        state: &mut AircraftState,
        input: AircraftInput,
        aux: &mut AircraftAux,
        level: &Level,
        step: &Step<'_, impl Model>,
    ) -> Vec<AircraftCue> {
        let level = &*level.among(step);
        // An aircraft that others can stand on is a base, but no obstacle to itself.
        let poses = |entity| if entity == step.entity() { None } else { step.body(entity) };
        let cues =
            self.advance_among(state, input, aux, Surroundings { level, poses: &poses }, step.seconds());
        if cues.contains(&AircraftCue::RopeBroke) {
            aux.tether = None;
        }
        cues
    }

    /// The top of the signal's range, which may not be empty even on a glider.
    fn top_rpm(&self) -> f64 {
        self.settings.max_rpm.max(1.0)
    }
}
