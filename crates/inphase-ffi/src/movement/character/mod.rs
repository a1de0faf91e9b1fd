//! The ready-made character.

pub mod settings;

use std::ffi::c_void;
use std::mem::MaybeUninit;

use inphase_movement::{
    Buttons, Character, CharacterAux, CharacterCue, CharacterInput, CharacterState, SeatRequest,
};

use super::cue::{InphaseMovementCue, InphaseMovementCueType::*};
use super::stepped::{Stock, give_state, set_aux, set_input};
use crate::args::{check_reserved, choose};
use crate::basics::{InphaseEntityId, id_or_none};
use crate::client::{self, InphaseClient};
use crate::motion::{InphaseQuat, InphaseVec3};
use crate::server::{self, InphaseServer};
use crate::status::{InphaseStatus, Outcome};

/// What a player asks about seats. Ask once, in the frame in which its key goes down.
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseSeatRequest {
    /// Nothing.
    None = 0,
    /// The free seat whose door is nearest and within reach.
    Nearest = 1,
    /// The seat `seat_number`, in a vehicle within reach or in the one that the character sits in.
    Number = 2,
    /// Out by the door.
    Leave = 3,
}

/// A player's controls. All zeros stands still, at yaw zero. A press between two ticks acts once.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCharacterInput {
    /// Movement to the right of the yaw, from -1 to 1.
    pub right: f64,
    /// Movement along it, from -1 to 1. A diagonal is no faster.
    pub forward: f64,
    /// Faces this far to the left of -z in the state's `control_frame`.
    pub yaw_rad: f64,
    /// Jumps as it goes down.
    pub jump: bool,
    /// Crouches while held, and then until there is room to stand.
    pub crouch: bool,
    /// Sprints while held and stamina lasts.
    pub sprint: bool,
    /// For `INPHASE_SEAT_REQUEST_NUMBER`.
    pub seat_number: u8,
    /// Gets in or out.
    pub seat_request: MaybeUninit<InphaseSeatRequest>,
    /// Zero. Room for later versions.
    pub reserved: [u64; 2],
}

/// Buffs and penalties, each a factor on a character's settings. All start at 1.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCharacterAux {
    /// On walking, sprinting and crouching speed.
    pub speed_factor: f64,
    /// On the height of a jump.
    pub jump_height_factor: f64,
    /// On gravity.
    pub gravity_factor: f64,
    /// On acceleration and friction on the floor: low on ice.
    pub grip_factor: f64,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

/// A character at one tick. On a base, all of it is in the base's frame.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseCharacterState {
    /// The feet.
    pub position: InphaseVec3,
    /// The way the body faces.
    pub rotation: InphaseQuat,
    /// On the floor, the vertical part follows the slope.
    pub velocity: InphaseVec3,
    /// The axes that yaw is measured in. Decks turn them, and a camera should turn with them.
    pub control_frame: InphaseQuat,
    /// The entity that it stands on or sits in, or `INPHASE_NO_ENTITY`.
    pub base: InphaseEntityId,
    /// From 0 to 1.
    pub stamina: f64,
    /// Its buffs and penalties.
    pub aux: InphaseCharacterAux,
    /// The number of its seat in `base`, or -1.
    pub seat: i32,
    /// It stands on a floor.
    pub grounded: bool,
    /// It has its crouched height.
    pub crouched: bool,
}

/// Gives the input of a character that this client predicts or owns. Call it each frame, before the update.
/// `added` is the input of a `model` that extends it, or else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_character_input(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    input: *const InphaseCharacterInput,
    added: *const c_void,
    added_size: usize,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| set_input::<Character>(core, id, input, (added, added_size))) }
}

/// The newest state of a character that this client steps. For its pose, draw the entity's `shown`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_character_state(
    client: *const InphaseClient,
    id: InphaseEntityId,
    state: *mut InphaseCharacterState,
    state_size: usize,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| give_state::<Character>(core, id, state, state_size)) }
}

/// Replaces the aux of a character that this client owns. For one that it predicts, the server's next word undoes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_character_aux(
    client: *mut InphaseClient,
    id: InphaseEntityId,
    aux: *const InphaseCharacterAux,
) -> InphaseStatus {
    unsafe { client::with_core(client, |core| set_aux::<Character>(core, id, aux)) }
}

/// Gives the input of a character that no client controls, as a bot does.
/// `added` is the input of a `model` that extends it, or else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_character_input(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    input: *const InphaseCharacterInput,
    added: *const c_void,
    added_size: usize,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| set_input::<Character>(core, id, input, (added, added_size))) }
}

/// The state of a character that the server steps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_character_state(
    server: *const InphaseServer,
    id: InphaseEntityId,
    state: *mut InphaseCharacterState,
    state_size: usize,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| give_state::<Character>(core, id, state, state_size)) }
}

/// Replaces the aux of a character that the server steps. Start from the one in its state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_character_aux(
    server: *mut InphaseServer,
    id: InphaseEntityId,
    aux: *const InphaseCharacterAux,
) -> InphaseStatus {
    unsafe { server::with_core(server, |core| set_aux::<Character>(core, id, aux)) }
}

impl Stock for Character {
    type CInput = InphaseCharacterInput;
    type CState = InphaseCharacterState;
    type CAux = InphaseCharacterAux;

    unsafe fn read_input(from: &InphaseCharacterInput) -> Outcome<CharacterInput> {
        check_reserved(&from.reserved, "the input")?;
        let requests = [
            (InphaseSeatRequest::None, None),
            (InphaseSeatRequest::Nearest, Some(SeatRequest::Nearest)),
            (InphaseSeatRequest::Number, Some(SeatRequest::Number(from.seat_number))),
            (InphaseSeatRequest::Leave, Some(SeatRequest::Leave)),
        ];
        let request = unsafe { choose(from.seat_request, &requests, "seat_request") }?;
        let input = CharacterInput::default()
            .with_stick(from.right, from.forward)
            .with_yaw_rad(from.yaw_rad)
            .with_buttons(Buttons::JUMP, from.jump)
            .with_buttons(Buttons::CROUCH, from.crouch)
            .with_buttons(Buttons::SPRINT, from.sprint);
        Ok(request.map_or(input, |request| input.with_seat(request)))
    }

    fn write_aux(from: &InphaseCharacterAux, to: &mut CharacterAux) {
        (to.speed_factor, to.jump_height_factor) = (from.speed_factor, from.jump_height_factor);
        (to.gravity_factor, to.grip_factor) = (from.gravity_factor, from.grip_factor);
    }

    fn reserved(aux: &InphaseCharacterAux) -> &[u64] {
        &aux.reserved
    }

    fn describe(state: &CharacterState, aux: &CharacterAux) -> InphaseCharacterState {
        let CharacterAux { speed_factor, jump_height_factor, gravity_factor, grip_factor, .. } = *aux;
        InphaseCharacterState {
            position: state.position.into(),
            rotation: state.rotation().into(),
            velocity: state.velocity.into(),
            control_frame: state.control_frame().into(),
            base: id_or_none(state.base()),
            stamina: state.stamina,
            aux: InphaseCharacterAux {
                speed_factor,
                jump_height_factor,
                gravity_factor,
                grip_factor,
                reserved: [0; 4],
            },
            seat: state.seat().map_or(-1, |seat| seat.number.into()),
            grounded: state.is_grounded(),
            crouched: state.is_crouched(),
        }
    }

    fn describe_cue(cue: CharacterCue) -> InphaseMovementCue {
        match cue {
            CharacterCue::Jumped => InphaseMovementJumped.cue(),
            CharacterCue::Landed { speed_mps, .. } => InphaseMovementLanded.at(speed_mps),
            CharacterCue::SatDown(seat) => InphaseMovementSatDown.of_seat(seat),
            CharacterCue::StoodUp(seat) => InphaseMovementStoodUp.of_seat(seat),
            CharacterCue::SeatRefused => InphaseMovementSeatRefused.cue(),
            _ => InphaseMovementNone.cue(),
        }
    }

    fn push(state: &mut CharacterState, velocity: inphase::Vec3) {
        state.push(velocity);
    }
}
