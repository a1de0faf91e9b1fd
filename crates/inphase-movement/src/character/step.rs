//! One tick of a character: posture, then who steers, then the move.

use inphase::{Body, Quat, Vec3};

use super::crowd::{self, Bystander};
use super::floor::{Arrival, Footing};
use super::slide::{Mover, NEGLIGIBLE_M};
use super::{Buttons, Character, CharacterAux, CharacterCue, CharacterInput, CharacterState, CustomMove};
use super::{Steering, Stride};
use crate::collision::{Scene, Surroundings};
use crate::maths::{FORWARD, across, towards, vector_towards, wrapped};

/// A winded character sprints again at this much stamina. Without a margin it would stutter at zero.
const SECOND_WIND: f64 = 0.25;
/// How quickly the body straightens after stepping on or off a tilted deck.
const LEAN_RATE_RAD_PER_S: f64 = 1.5;

struct Step<'a, M: CustomMove> {
    character: &'a Character<M>,
    state: &'a mut CharacterState<M::State>,
    input: CharacterInput,
    pressed: Buttons,
    aux: CharacterAux,
    mover: Mover<'a>,
    cues: Vec<CharacterCue>,
}

impl<M: CustomMove> Character<M> {
    pub(super) fn advance_among(
        &self,
        state: &mut CharacterState<M::State>,
        input: CharacterInput,
        aux: &CharacterAux,
        surroundings: Surroundings<'_>,
        bystanders: &[Bystander],
        dt_s: f64,
    ) -> Vec<CharacterCue> {
        if !dt_s.is_finite() || dt_s <= 0.0 {
            return Vec::new();
        }
        let settings = &self.settings;
        let up = state.find_up(settings.up, surroundings);
        let mover = Mover {
            scene: &Scene::new(surroundings, state.base),
            up,
            radius_m: settings.radius_m,
            height_m: if state.crouched { settings.crouched_height_m } else { settings.height_m },
            step_height_m: settings.step_height_m,
            min_floor_up: libm::cos(settings.max_slope_rad).min(1.0 - 1e-9),
            dt_s,
            crowd: Vec::new(),
        };
        let pressed = input.pressed_since(state.held);
        Step { character: self, state, input, pressed, aux: aux.bounded(), mover, cues: Vec::new() }
            .run(surroundings, bystanders)
    }
}

impl<M: CustomMove> Step<'_, M> {
    fn run(mut self, surroundings: Surroundings<'_>, bystanders: &[Bystander]) -> Vec<CharacterCue> {
        let dt_s = self.mover.dt_s;
        if !self.state.grounded {
            // It may have been spawned or placed inside something.
            self.state.position = self.mover.settle(self.state.position, 0.0);
        }
        self.crouch_or_stand();
        let steering = self.choose_steering();
        if !bystanders.is_empty() {
            self.meet(bystanders, steering, surroundings);
        }
        let arrival = self.travel(steering);
        self.take_footing(&arrival);
        let state = self.state;
        (state.position, state.velocity) = (self.mover.settle(arrival.position, dt_s), arrival.velocity);
        state.follow_footing(arrival.footing, &self.mover, surroundings);
        state.lean = vector_towards(state.lean, Vec3::ZERO, LEAN_RATE_RAD_PER_S * dt_s);
        state.held = self.input.buttons();
        self.cues
    }

    fn crouch_or_stand(&mut self) {
        let settings = &self.character.settings;
        let rise_m = settings.height_m - settings.crouched_height_m;
        let cramped = || self.mover.headroom_m(self.state.position, rise_m) < rise_m - NEGLIGIBLE_M;
        self.state.crouched =
            self.input.buttons().contains(Buttons::CROUCH) || (self.state.crouched && cramped());
        self.mover.height_m =
            if self.state.crouched { settings.crouched_height_m } else { settings.height_m };
    }

    /// A clip that cannot be interrupted comes first, then a custom move, a jump, a clip and the stick.
    fn choose_steering(&mut self) -> Steering {
        let pace_mps = self.pace_mps();
        let locked = self.end_finished_clip(pace_mps);
        let custom = self.steer_custom_move(locked, pace_mps);
        let free = !locked && custom == Steering::Player;
        if self.wants_jump() && free && self.may_jump() {
            self.interrupt_clip(pace_mps);
            self.jump(pace_mps);
        } else if free {
            self.start_requested_clip(pace_mps);
        } else if !locked {
            self.interrupt_clip(pace_mps);
        }
        self.steer_by_clip().unwrap_or_else(|| {
            self.turn_to_yaw();
            if custom == Steering::Player {
                Steering::Horizontal(self.steer_by_stick(pace_mps))
            } else {
                custom
            }
        })
    }

    /// The speed with the stick fully forward. Spends or recovers stamina.
    fn pace_mps(&mut self) -> f64 {
        let (settings, state) = (&self.character.settings, &mut *self.state);
        let running = self.input.stick() != Vec3::ZERO && !state.crouched && state.clip().is_none();
        let sprinting = self.input.buttons().contains(Buttons::SPRINT) && running && !state.winded;
        // A jump keeps a sprint's speed, so it keeps its cost: otherwise hopping would sprint for free.
        let walk_mps = settings.walk_speed_mps * self.aux.speed_factor;
        let air_mps = if state.grounded { 0.0 } else { across(state.velocity, self.mover.up).length() };
        let spends = sprinting || (state.sprinted && air_mps > walk_mps + NEGLIGIBLE_M);
        let duration_s = if spends { -settings.sprint_duration_s } else { settings.recovery_duration_s };
        state.stamina = (state.stamina + self.mover.dt_s / duration_s).clamp(0.0, 1.0);
        state.sprinted = spends;
        state.winded = state.stamina == 0.0 || (state.winded && state.stamina < SECOND_WIND);
        self.aux.speed_factor
            * match (state.crouched, sprinting) {
                (true, _) => settings.crouch_speed_mps,
                (false, true) => settings.sprint_speed_mps,
                (false, false) => settings.walk_speed_mps,
            }
    }

    fn steer_custom_move(&mut self, busy: bool, pace_mps: f64) -> Steering {
        let facing = self.state.facing(self.input.yaw_rad());
        let mut stride = Stride {
            dt_s: self.mover.dt_s,
            held: self.input.buttons(),
            pressed: self.pressed,
            wish: facing * self.input.stick(),
            forward: facing * FORWARD,
            up: self.mover.up,
            position: self.state.position,
            grounded: self.state.grounded,
            base: self.state.base,
            busy,
            pace_mps,
            velocity: self.state.velocity,
            stamina: self.state.stamina,
            mover: &self.mover,
            cues: &mut self.cues,
        };
        let steering = self.character.custom.steer(&mut self.state.custom, &mut stride);
        if (stride.velocity - self.state.velocity).dot(self.mover.up) > NEGLIGIBLE_M {
            self.state.leave_floor();
        }
        (self.state.velocity, self.state.stamina) = (stride.velocity, stride.stamina.clamp(0.0, 1.0));
        steering
    }

    fn wants_jump(&mut self) -> bool {
        let pressed = self.pressed.contains(Buttons::JUMP);
        let left_s = (self.state.jump_wanted_s - self.mover.dt_s).max(0.0);
        self.state.jump_wanted_s = if pressed { self.character.settings.jump_grace_s } else { left_s };
        pressed || left_s > 0.0
    }

    fn may_jump(&self) -> bool {
        self.state.grounded || self.state.jump_allowed_s > 0.0
    }

    fn jump(&mut self, pace_mps: f64) {
        let settings = &self.character.settings;
        let speed_mps =
            (2.0 * settings.gravity_mps2 * settings.jump_height_m * self.aux.jump_height_factor).sqrt();
        // The floor gets its tick of friction first, or a chain of jumps would keep any speed for ever.
        self.state.velocity = self.steer_by_stick(pace_mps) + self.mover.up * speed_mps;
        self.state.jump_wanted_s = 0.0;
        self.state.leave_floor();
        self.cues.push(CharacterCue::Jumped);
    }

    /// Returns whether a clip is playing that the player cannot interrupt.
    fn end_finished_clip(&mut self, pace_mps: f64) -> bool {
        let Some((id, time_s)) = self.state.clip() else { return false };
        match self.character.clip(id) {
            Some(clip) if !clip.is_over(time_s) => time_s < clip.interruptible_after_s,
            _ => {
                self.leave_clip(CharacterCue::ClipFinished(id), pace_mps);
                false
            }
        }
    }

    fn interrupt_clip(&mut self, pace_mps: f64) {
        if let Some((id, _)) = self.state.clip() {
            self.leave_clip(CharacterCue::ClipInterrupted(id), pace_mps);
        }
    }

    /// The clip's speed does not outlast it, or a player could keep that speed by jumping.
    fn leave_clip(&mut self, cue: CharacterCue, pace_mps: f64) {
        self.state.stop_clip();
        self.state.velocity = self.state.velocity.clamp_length_max(pace_mps);
        self.cues.push(cue);
    }

    fn start_requested_clip(&mut self, pace_mps: f64) {
        if let Some(id) = self.input.clip()
            && let Some(clip) = self.character.clip(id)
            && !clip.scripted
            && self.state.grounded
            && self.state.stamina >= clip.stamina_cost
        {
            self.interrupt_clip(pace_mps);
            self.state.stamina -= clip.stamina_cost;
            self.state.play_clip(id);
        }
    }

    fn steer_by_clip(&mut self) -> Option<Steering> {
        let (id, time_s) = self.state.clip()?;
        let (clip, dt_s) = (self.character.clip(id)?, self.mover.dt_s);
        let (displacement, turn_rad) = clip.change(time_s, time_s + dt_s);
        let velocity = self.state.facing(self.state.yaw_rad) * displacement / dt_s;
        self.state.frame = (self.state.frame * Quat::from_scaled_axis(Vec3::Y * turn_rad)).normalize();
        self.state.playback = Some((id, time_s + dt_s));
        Some(if clip.flies { Steering::Flying(velocity) } else { Steering::Horizontal(velocity) })
    }

    fn turn_to_yaw(&mut self) {
        let target_rad = self.input.yaw_rad();
        let limit_rad = self.character.settings.turn_rate_rad_per_s * self.mover.dt_s;
        self.state.yaw_rad = target_rad + towards(wrapped(self.state.yaw_rad - target_rad), 0.0, limit_rad);
    }

    fn steer_by_stick(&self, pace_mps: f64) -> Vec3 {
        let (settings, dt_s) = (&self.character.settings, self.mover.dt_s);
        let wish = self.state.facing(self.input.yaw_rad()) * self.input.stick();
        let velocity = across(self.state.velocity, self.mover.up);
        if self.state.grounded {
            let rate_mps2 =
                if wish == Vec3::ZERO { settings.friction_mps2 } else { settings.acceleration_mps2 };
            vector_towards(velocity, wish * pace_mps, rate_mps2 * self.aux.grip_factor * dt_s)
        } else {
            // Steering keeps the speed that the character came with, and adds none past its pace.
            (velocity + wish * (settings.air_control_mps2 * dt_s))
                .clamp_length_max(velocity.length().max(pace_mps))
        }
    }

    fn meet(&mut self, bystanders: &[Bystander], steering: Steering, surroundings: Surroundings<'_>) {
        let heading = match steering {
            Steering::Flying(velocity) | Steering::Horizontal(velocity) => velocity,
            Steering::Player => self.state.velocity,
        };
        if let Some(frame) = self.state.base.map_or(Some(Body::default()), |base| surroundings.pose(base)) {
            self.mover.crowd = crowd::walls(bystanders, frame, &self.mover, self.state.position, heading);
        }
    }

    fn travel(&self, steering: Steering) -> Arrival {
        let (mover, state, settings) = (&self.mover, &*self.state, &self.character.settings);
        let horizontal = match steering {
            Steering::Flying(velocity) => return mover.fall(state.position, velocity),
            Steering::Horizontal(velocity) => across(velocity, mover.up),
            Steering::Player => across(state.velocity, mover.up),
        };
        if state.grounded {
            return mover.walk(state.position, horizontal);
        }
        // Half of gravity before the move and half after, so that a jump is as high at any tick rate.
        let with_half_gravity = |velocity: Vec3| {
            let room_mps = (velocity.dot(mover.up) + settings.max_fall_speed_mps).max(0.0);
            velocity
                - mover.up
                    * (settings.gravity_mps2 * self.aux.gravity_factor * mover.dt_s / 2.0).min(room_mps)
        };
        let velocity = with_half_gravity(horizontal + mover.up * state.velocity.dot(mover.up));
        let mut arrival = mover.fall(state.position, velocity);
        if arrival.footing == Footing::Air {
            arrival.velocity = with_half_gravity(arrival.velocity);
        }
        arrival
    }

    fn take_footing(&mut self, arrival: &Arrival) {
        let state = &mut *self.state;
        let grounded = matches!(arrival.footing, Footing::Floor { .. });
        if grounded && !state.grounded {
            let speed_mps = (arrival.velocity - state.velocity).dot(self.mover.up).max(0.0);
            self.cues.push(CharacterCue::Landed { speed_mps });
        }
        state.grounded = grounded;
        state.jump_allowed_s = match arrival.footing {
            Footing::Air => (state.jump_allowed_s - self.mover.dt_s).max(0.0),
            Footing::Wedged | Footing::Floor { .. } => {
                self.character.settings.jump_grace_s.max(f64::MIN_POSITIVE)
            }
        };
    }
}
