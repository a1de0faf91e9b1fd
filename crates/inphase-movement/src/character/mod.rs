//! A capsule that walks, jumps, crouches, sprints, rides and sits.

mod crowd;
mod custom;
mod floor;
mod input;
mod model;
mod riding;
mod root_motion;
mod seating;
mod settings;
mod slide;
mod state;
mod step;
mod tolerance;

pub use custom::{CustomMove, Dodge, DodgeState, Steering, Stride};
use inphase::Vec3;
use inphase::model::Stepping;
pub use input::{Buttons, CharacterInput};
pub use root_motion::{Clip, ClipId, shown_clip};
pub use settings::CharacterSettings;
pub use state::{CharacterAux, CharacterCue, CharacterState};

use self::crowd::Size;
use self::tolerance::Tolerance;
use crate::error::{InvalidSetting, require};

/// An input names a clip in one byte, and keeps zero for none.
const MAX_CLIPS: usize = u8::MAX as usize;

/// A kind of character: its settings, its clips and its custom move. It is an [`inphase::model::Model`] whose world
/// is a [`Level`](crate::Level). Peers that build it differently refuse each other.
#[derive(Clone, Debug)]
pub struct Character<M = ()> {
    settings: CharacterSettings,
    clips: Vec<Clip>,
    custom: M,
    stepping: Stepping,
    /// Other kinds that it bumps into.
    solid_kinds: Vec<(String, Size)>,
    /// `None` asks for the same bits.
    tolerance: Option<Tolerance>,
}

impl Character {
    /// A character with no clips and no custom move.
    pub fn new(settings: CharacterSettings) -> Result<Self, InvalidSetting> {
        settings.validate()?;
        let settings = CharacterSettings { up: settings.up.normalize_or_zero(), ..settings };
        Ok(Self { settings, ..Self::default() })
    }

    /// Adds a custom move, or several as nested pairs.
    pub fn with_move<M: CustomMove>(self, custom: M) -> Character<M> {
        let Self { settings, clips, stepping, solid_kinds, tolerance, custom: () } = self;
        Character { settings, clips, custom, stepping, solid_kinds, tolerance }
    }
}

impl Default for Character {
    fn default() -> Self {
        Self {
            settings: CharacterSettings::default(),
            clips: Vec::new(),
            custom: (),
            stepping: Stepping::Fixed,
            solid_kinds: Vec::new(),
            tolerance: None,
        }
    }
}

impl<M: CustomMove> Character<M> {
    /// Chooses between a step for each tick, which is the default, and a move for each of the player's frames.
    #[must_use]
    pub fn with_stepping(self, stepping: Stepping) -> Self {
        Self { stepping, ..self }
    }

    /// Makes it bump into the characters of another kind, which are built with `settings`. For those of its own kind,
    /// set [`solid`](CharacterSettings::solid).
    pub fn blocked_by(mut self, kind: &str, settings: &CharacterSettings) -> Result<Self, InvalidSetting> {
        settings.validate()?;
        self.solid_kinds.push((kind.to_owned(), Size::of(settings)));
        Ok(self)
    }

    /// Lets a prediction stand while it is this near the server's position and velocity, and the same in all else:
    /// for collision that differs a little between peers. By default any difference is replayed.
    ///
    /// It changes no step, so peers need not agree on it.
    pub fn with_error_tolerance(self, position_m: f64, velocity_mps: f64) -> Result<Self, InvalidSetting> {
        Ok(Self { tolerance: Some(Tolerance::new(position_m, velocity_mps)?), ..self })
    }

    /// Adds a root-motion clip, of at most 255.
    pub fn add_clip(&mut self, clip: Clip) -> Result<ClipId, InvalidSetting> {
        clip.validate()?;
        require(self.clips.len() < MAX_CLIPS, "a character's number of clips", "at most 255")?;
        self.clips.push(clip);
        Ok(ClipId((self.clips.len() - 1) as u8))
    }

    /// The settings.
    pub fn settings(&self) -> &CharacterSettings {
        &self.settings
    }

    /// From the feet to the eyes, crouched or not, in the axes of the character's base.
    pub fn eye(&self, state: &CharacterState<M::State>) -> Vec3 {
        let height_m =
            if state.is_crouched() { self.settings.crouched_height_m } else { self.settings.height_m };
        state.control_frame() * Vec3::Y * (height_m - self.settings.radius_m / 2.0)
    }

    fn clip(&self, id: ClipId) -> Option<&Clip> {
        self.clips.get(usize::from(id.0))
    }
}
