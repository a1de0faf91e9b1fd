//! The ready-made aircraft.

pub mod settings;

use std::ffi::c_void;

use inphase_movement::{Aircraft, AircraftAux, AircraftCue, AircraftInput, AircraftState, Autopilot};

use super::cue::{InphaseMovementCue, InphaseMovementCueType::*};
use super::stepped::{Stock, give_state, set_aux, set_input};
use crate::args::check_reserved;
use crate::basics::InphaseEntityId;
use crate::client::{self, InphaseClient};
use crate::motion::{InphaseBody, InphaseVec3};
use crate::server::{self, InphaseServer};
use crate::status::{InphaseStatus, Outcome};

/// A pilot's controls. All zeros has everything centred or closed, and the gear down.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseAircraftInput {
    /// From -1 to 1: positive raises the nose.
    pub pitch: f64,
    /// From -1 to 1: positive rolls to the right.
    pub roll: f64,
    /// From -1 to 1: positive yaws to the right.
    pub yaw: f64,
    /// From -1 to 1: positive raises the nose.
    pub trim: f64,
    /// From 0 to 1.
    pub throttle: f64,
    /// From 0 to 1.
    pub flaps: f64,
    /// From 0 to 1.
    pub airbrake: f64,
    /// From 0 to 1.
    pub wheel_brakes: f64,
    /// The gear stays down while there is weight on it.
    pub gear_up: bool,
    /// Zero. Room for later versions.
    pub reserved: [u64; 2],
}

/// What acts on an aircraft from outside. It starts as all zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseAircraftAux {
    /// The velocity of the air, in the world.
    pub wind: InphaseVec3,
    /// Any other force, in the world: a catapult, a winch.
    pub force_n: InphaseVec3,
    /// Where `force_n` acts, in body axes.
    pub force_point: InphaseVec3,
    /// The autopilot's true airspeed.
    pub autopilot_speed_mps: f64,
    /// Its height along the world's up.
    pub autopilot_height_m: f64,
    /// Its bank, positive to the right.
    pub autopilot_bank_rad: f64,
    /// The autopilot takes the stick, rudder and throttle from the input.
    pub autopilot_on: bool,
    /// The engine gives no power.
    pub engine_off: bool,
    /// Zero. Room for later versions.
    pub reserved: [u64; 8],
}

/// An aircraft at one tick.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseAircraftState {
    /// The centre of gravity, in the world.
    pub body: InphaseBody,
    /// Where the controls are. A pilot who takes over should start from this input.
    pub controls: InphaseAircraftInput,
    /// What acts on it.
    pub aux: InphaseAircraftAux,
    /// A wheel or any other part touches something.
    pub on_ground: bool,
}

/// Gives the input of an aircraft that this client predicts or owns. Call it each frame, before the update.
/// `added` is the input of a `model` that extends it, or else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_aircraft_input(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    input: *const InphaseAircraftInput,
    added: *const c_void,
    added_size: usize,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| set_input::<Aircraft>(core, id, input, (added, added_size))) }
}

/// The newest state of an aircraft that this client steps. For its pose, draw the entity's `shown`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_aircraft_state(
    client: *const InphaseClient,
    id: InphaseEntityId,
    state: *mut InphaseAircraftState,
    state_size: usize,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| give_state::<Aircraft>(core, id, state, state_size)) }
}

/// Replaces the aux of an aircraft that this client owns. For one that it predicts, the server's next word undoes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_aircraft_aux(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    aux: *const InphaseAircraftAux,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| set_aux::<Aircraft>(core, id, aux)) }
}

/// Gives the input of an aircraft that no client controls, as a bot does.
/// `added` is the input of a `model` that extends it, or else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_aircraft_input(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    input: *const InphaseAircraftInput,
    added: *const c_void,
    added_size: usize,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| set_input::<Aircraft>(core, id, input, (added, added_size))) }
}

/// The state of an aircraft that the server steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_aircraft_state(
    server: *const InphaseServer,
    id: InphaseEntityId,
    state: *mut InphaseAircraftState,
    state_size: usize,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| give_state::<Aircraft>(core, id, state, state_size)) }
}

/// Replaces the aux of an aircraft that the server steps. Start from the one in its state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_aircraft_aux(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    aux: *const InphaseAircraftAux,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| set_aux::<Aircraft>(core, id, aux)) }
}

impl Stock for Aircraft {
    type CInput = InphaseAircraftInput;
    type CState = InphaseAircraftState;
    type CAux = InphaseAircraftAux;

    unsafe fn read_input(from: &InphaseAircraftInput) -> Outcome<AircraftInput> {
        check_reserved(&from.reserved, "the input")?;
        Ok(AircraftInput::default()
            .with_stick(from.pitch, from.roll, from.yaw)
            .with_trim(from.trim)
            .with_throttle(from.throttle)
            .with_flaps(from.flaps)
            .with_airbrake(from.airbrake)
            .with_wheel_brakes(from.wheel_brakes)
            .with_gear_up(from.gear_up))
    }

    fn write_aux(from: &InphaseAircraftAux, to: &mut AircraftAux) {
        (to.wind, to.engine_off) = (from.wind.into(), from.engine_off);
        (to.force_n, to.force_point) = (from.force_n.into(), from.force_point.into());
        let autopilot =
            Autopilot::new(from.autopilot_speed_mps, from.autopilot_height_m, from.autopilot_bank_rad);
        to.autopilot = from.autopilot_on.then_some(autopilot);
    }

    fn reserved(aux: &InphaseAircraftAux) -> &[u64] {
        &aux.reserved
    }

    fn describe(state: &AircraftState, aux: &AircraftAux) -> InphaseAircraftState {
        let (controls, autopilot) = (state.controls, aux.autopilot.unwrap_or(Autopilot::new(0.0, 0.0, 0.0)));
        InphaseAircraftState {
            body: state.body.into(),
            controls: InphaseAircraftInput {
                pitch: controls.elevator,
                roll: controls.aileron,
                yaw: controls.rudder,
                trim: controls.trim,
                throttle: controls.throttle,
                flaps: controls.flaps,
                airbrake: controls.airbrake,
                wheel_brakes: controls.wheel_brakes,
                gear_up: controls.gear < 0.5,
                reserved: [0; 2],
            },
            aux: InphaseAircraftAux {
                wind: aux.wind.into(),
                force_n: aux.force_n.into(),
                force_point: aux.force_point.into(),
                autopilot_speed_mps: autopilot.speed_mps,
                autopilot_height_m: autopilot.height_m,
                autopilot_bank_rad: autopilot.bank_rad,
                autopilot_on: aux.autopilot.is_some(),
                engine_off: aux.engine_off,
                reserved: [0; 8],
            },
            on_ground: state.is_on_ground(),
        }
    }

    fn describe_cue(cue: AircraftCue) -> InphaseMovementCue {
        match cue {
            AircraftCue::TouchedDown { speed_mps, .. } => InphaseMovementLanded.at(speed_mps),
            AircraftCue::LiftedOff => InphaseMovementLiftedOff.cue(),
            AircraftCue::Crashed { speed_mps, .. } => InphaseMovementCrashed.at(speed_mps),
            _ => InphaseMovementNone.cue(),
        }
    }

    fn push(state: &mut AircraftState, velocity: inphase::Vec3) {
        state.body.velocity += velocity;
    }
}
