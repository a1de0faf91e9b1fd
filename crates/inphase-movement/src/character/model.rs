//! The character as a session sees it.

use std::time::Duration;

use inphase::model::{CuePolicy, HitReport, Model, Step, Stepping};
use inphase::{EntityId, HitShape, Motion, Predictability, Quat, Signal, Vec3};

use super::root_motion::CLIP_SIGNALS;
use super::step::Others;
use super::{Character, CharacterAux, CharacterCue, CharacterInput, CharacterState, Clip, CustomMove};
use super::{CharacterSettings, crowd, seating};
use crate::collision::{Level, Surroundings};
use crate::maths::{FORWARD, levelled};
use crate::seat::SEAT_SIGNAL;
use crate::version::Fingerprint;

/// Outlasts a burst of loss, yet stops a vanished player within a few metres.
const GUESS_LIMIT: Duration = Duration::from_millis(500);
/// Raise it whenever the bytes of an input or a state change.
const ENCODING: u64 = 2;

impl<M: CustomMove> Character<M> {
    /// Steps the character from inside a model of your own. To add to a character, an
    /// [`Extension`](inphase::model::Extension) takes less.
    ///
    /// `step` is that model's, and gives the step's length and where the bases are. The cues are returned for it to
    /// raise. [`Model::step`] does this and no more.
    #[must_use = "the cues are not raised"]
    pub fn advance(
        &self,
        state: &mut CharacterState<M::State>,
        input: CharacterInput,
        aux: &CharacterAux,
        level: &Level,
        step: &Step<'_, impl Model>,
    ) -> Vec<CharacterCue> {
        let level = &*level.among(step);
        let bystanders = crowd::bystanders(&self.settings, &self.solid_kinds, level, step);
        // With no pose, the shapes that the level has for these are left out.
        let is_character =
            |entity| entity == step.entity() || bystanders.iter().any(|other| other.entity == entity);
        let poses = |entity| if is_character(entity) { None } else { step.body(entity) };
        self.advance_among(
            state,
            input,
            aux,
            Surroundings { level, poses: &poses },
            Others {
                bystanders: &bystanders,
                extrapolated_s: &|entity| step.extrapolated_s(entity),
                rival: &|seat| seating::rival(seat, step),
            },
            step.seconds(),
        )
    }
}

impl<M: CustomMove> Model for Character<M> {
    type Input = CharacterInput;
    type State = CharacterState<M::State>;
    type Aux = CharacterAux;
    type Cue = CharacterCue;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> Self::State {
        let mut state = CharacterState::new(motion.position, levelled(Quat::IDENTITY, self.settings.up));
        self.place(&mut state, motion);
        state
    }

    /// Keeps stamina, the custom move's timers and the control frame.
    fn place(&self, state: &mut Self::State, motion: &Motion) {
        state.place(motion.position, None);
        state.stop_clip();
        state.velocity = motion.velocity.unwrap_or_default();
        (state.frame, state.lean) = (levelled(state.frame, self.settings.up), Vec3::ZERO);
        let forward = state.frame.inverse() * (motion.rotation * FORWARD);
        state.yaw_rad = libm::atan2(-forward.x, -forward.z);
    }

    fn step(&self, state: &mut Self::State, input: &CharacterInput, step: &mut Step<'_, Self>) {
        let was_ordered = state.order.is_some();
        for cue in self.advance(state, *input, step.aux(), step.world(), step) {
            // The game may seat a character from any distance.
            if was_ordered && matches!(cue, CharacterCue::SatDown(_)) {
                step.mark_teleport();
            }
            step.raise(cue);
        }
    }

    fn motion(&self, state: &Self::State) -> Motion {
        Motion::new(state.position, state.rotation()).with_velocity(state.velocity)
    }

    fn base(&self, state: &Self::State) -> Option<EntityId> {
        state.base
    }

    fn signals(&self) -> Vec<Signal> {
        let [clip, clip_time] = CLIP_SIGNALS;
        vec![
            Signal::boolean("grounded"),
            Signal::boolean("crouched"),
            Signal::unit("stamina").local(),
            Signal::integer(clip),
            Signal::timer(clip_time),
            Signal::integer(SEAT_SIGNAL),
        ]
    }

    fn signal_values(&self, state: &Self::State, _: &CharacterAux, values: &mut [f64]) {
        let (clip, time_s) =
            state.playback.map_or((0.0, 0.0), |(id, time_s)| (f64::from(id.0) + 1.0, time_s));
        let stamina = state.stamina.clamp(0.0, 1.0);
        let seat = state.seat().map_or(0.0, |seat| f64::from(seat.number) + 1.0);
        values.copy_from_slice(&[state.grounded.into(), state.crouched.into(), stamina, clip, time_s, seat]);
    }

    fn hit_shapes(&self) -> Vec<HitShape> {
        let CharacterSettings { radius_m, height_m, crouched_height_m, .. } = self.settings;
        let body =
            |height_m: f64| HitShape::capsule(Vec3::Y * radius_m, Vec3::Y * (height_m - radius_m), radius_m);
        vec![body(height_m).unless("crouched"), body(crouched_height_m).when("crouched")]
    }

    /// Nothing pushes a character out of its seat.
    fn take_hit(&self, state: &mut Self::State, hit: &HitReport) {
        if hit.push != Vec3::ZERO && state.seat().is_none() {
            state.push(hit.push);
        }
    }

    fn stepping(&self) -> Stepping {
        self.stepping
    }

    fn predictability(&self) -> Predictability {
        Predictability::Erratic
    }

    fn should_reconcile(&self, predicted: &Self::State, truth: &Self::State) -> bool {
        !self.tolerance.is_some_and(|tolerance| tolerance.allows(predicted, truth))
    }

    fn name(&self) -> &str {
        "Character"
    }

    fn world_digest(&self, level: &Level) -> Option<u64> {
        level.fixed_digest()
    }

    fn version(&self) -> u64 {
        let own = Fingerprint::new().word(ENCODING).word(self.settings.version()).word(self.custom.version());
        let own = self.solid_kinds.iter().fold(own, |print, (kind, size)| {
            kind.bytes()
                .map(u64::from)
                .fold(print, Fingerprint::word)
                .numbers(&[size.radius_m, size.height_m])
        });
        self.clips.iter().map(Clip::version).fold(own, Fingerprint::word).finish()
    }

    fn merge_inputs(&self, earlier: &CharacterInput, later: &CharacterInput) -> CharacterInput {
        earlier.followed_by(*later)
    }

    fn held_input(&self, input: &CharacterInput) -> CharacterInput {
        input.without_taps()
    }

    fn guess_input(&self, last: &CharacterInput, age: Duration) -> CharacterInput {
        if age <= GUESS_LIMIT { last.without_taps() } else { last.released() }
    }

    fn cue_policy(&self, cue: &CharacterCue) -> CuePolicy {
        match cue {
            // A sound that is resent would come after the feet have moved on.
            CharacterCue::Jumped | CharacterCue::Landed { .. } => CuePolicy::EVERYONE.unreliable(),
            CharacterCue::SeatRefused => CuePolicy::EVERYONE.without_viewers(),
            _ => CuePolicy::EVERYONE,
        }
    }

    fn is_same_cue(&self, played: &CharacterCue, raised: &CharacterCue) -> bool {
        matches!((played, raised), (CharacterCue::Landed { .. }, CharacterCue::Landed { .. }))
    }
}
