//! The ready-made car.

pub mod settings;

use std::ffi::c_void;

use inphase_movement::{Car, CarAux, CarCue, CarInput, CarState};

use super::cue::{InphaseMovementCue, InphaseMovementCueType::*};
use super::stepped::{Stock, give_state, set_aux, set_input};
use crate::args::check_reserved;
use crate::basics::{InphaseEntityId, id_or_none};
use crate::client::{self, InphaseClient};
use crate::motion::InphaseBody;
use crate::server::{self, InphaseServer};
use crate::status::{InphaseStatus, Outcome};

/// A driver's controls. With all zeros, a car coasts to rest and then holds itself there.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCarInput {
    /// From -1 to 1: positive turns to the right.
    pub steering: f64,
    /// From -1, full reverse, to 1. Against the way that the car is rolling it brakes first.
    pub throttle: f64,
    /// From 0 to 1.
    pub brake: f64,
    /// Locks the rear wheels.
    pub handbrake: bool,
    /// Zero. Room for later versions.
    pub reserved: [u64; 2],
}

/// What the game does to a car. Each starts at 1, and counts from 0 to 4.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCarAux {
    /// On the engine's pull: 0 for a wreck, 2 for a boost.
    pub power_factor: f64,
    /// On the tyres' grip: 0.2 on ice.
    pub grip_factor: f64,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

/// A car at one tick.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCarState {
    /// The centre of its box, in the world.
    pub body: InphaseBody,
    /// The input of the last step. A driver who takes over should start from it.
    pub controls: InphaseCarInput,
    /// What the game has done to it.
    pub aux: InphaseCarAux,
    /// What a speedometer reads: negative in reverse.
    pub speed_mps: f64,
    /// A wheel is on the ground.
    pub on_ground: bool,
    /// It lies on its side or its roof, or is still rolling back.
    pub overturned: bool,
}

/// Gives the input of a car that this client predicts or owns. Call it each frame, before the update.
/// `added` is the input of a `model` that extends it, or else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_car_input(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    input: *const InphaseCarInput,
    added: *const c_void,
    added_size: usize,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| set_input::<Car>(core, id, input, (added, added_size))) }
}

/// The newest state of a car that this client steps. For its pose, draw the entity's `shown`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_car_state(
    client: *const InphaseClient,
    id: InphaseEntityId,
    state: *mut InphaseCarState,
    state_size: usize,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| give_state::<Car>(core, id, state, state_size)) }
}

/// Replaces the aux of a car that this client owns. For one that it predicts, the server's next word undoes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_car_aux(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    aux: *const InphaseCarAux,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| set_aux::<Car>(core, id, aux)) }
}

/// Gives the input of a car that no client controls, as a bot does.
/// `added` is the input of a `model` that extends it, or else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_car_input(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    input: *const InphaseCarInput,
    added: *const c_void,
    added_size: usize,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| set_input::<Car>(core, id, input, (added, added_size))) }
}

/// The state of a car that the server steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_car_state(
    server: *const InphaseServer,
    id: InphaseEntityId,
    state: *mut InphaseCarState,
    state_size: usize,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| give_state::<Car>(core, id, state, state_size)) }
}

/// Replaces the aux of a car that the server steps. Start from the one in its state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_car_aux(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    aux: *const InphaseCarAux,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| set_aux::<Car>(core, id, aux)) }
}

impl Stock for Car {
    type CInput = InphaseCarInput;
    type CState = InphaseCarState;
    type CAux = InphaseCarAux;

    unsafe fn read_input(from: &InphaseCarInput) -> Outcome<CarInput> {
        check_reserved(&from.reserved, "the input")?;
        let input = CarInput::default().with_steering(from.steering).with_throttle(from.throttle);
        Ok(input.with_brake(from.brake).with_handbrake(from.handbrake))
    }

    fn write_aux(from: &InphaseCarAux, to: &mut CarAux) {
        (to.power_factor, to.grip_factor) = (from.power_factor, from.grip_factor);
    }

    fn reserved(aux: &InphaseCarAux) -> &[u64] {
        &aux.reserved
    }

    fn describe(state: &CarState, aux: &CarAux) -> InphaseCarState {
        let input = state.input();
        InphaseCarState {
            body: state.body.into(),
            controls: InphaseCarInput {
                steering: input.steering(),
                throttle: input.throttle(),
                brake: input.brake(),
                handbrake: input.handbrake(),
                reserved: [0; 2],
            },
            aux: InphaseCarAux {
                power_factor: aux.power_factor,
                grip_factor: aux.grip_factor,
                reserved: [0; 4],
            },
            speed_mps: state.speed_mps(),
            on_ground: state.is_on_ground(),
            overturned: state.is_overturned(),
        }
    }

    fn describe_cue(cue: CarCue) -> InphaseMovementCue {
        match cue {
            CarCue::Landed { speed_mps, .. } => InphaseMovementLanded.at(speed_mps),
            CarCue::Crashed { speed_mps, other, .. } => {
                InphaseMovementCue { other: id_or_none(other), ..InphaseMovementCrashed.at(speed_mps) }
            }
            CarCue::Righting => InphaseMovementRighting.cue(),
            _ => InphaseMovementNone.cue(),
        }
    }

    fn push(state: &mut CarState, velocity: inphase::Vec3) {
        state.push(velocity);
    }
}
