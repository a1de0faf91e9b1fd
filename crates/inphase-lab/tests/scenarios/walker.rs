//! The model that most prediction scenarios play: small enough that every figure can be worked out by hand.

use std::time::Duration;

use inphase::model::{CuePolicy, Model, Step, Stepping};
use inphase::{Kind, Motion, Signal, Vec3, View};
use serde::{Deserialize, Serialize};

pub const WALKER: &str = "walker";
/// A gate stands across the x axis here, and reaches a metre to each side of it.
pub const GATE_X_M: f64 = 30.0;
pub const TOP_SPEED_MPS: f64 = 10.0;

pub struct Walker {
    pub stepping: Stepping,
    /// A prediction this close is not worth a replay.
    pub tolerance_m: Option<f64>,
    pub tap_policy: CuePolicy,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Keys {
    /// The velocity asked for along x and y, in metres a second.
    pub stick: [i8; 2],
    pub taps: u8,
    /// Teleports two metres along z.
    pub blinks: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    pub position: Vec3,
    pub velocity: Vec3,
    pub taps: u32,
    pub steps: u32,
    pub longest_step_s: f64,
    pub oldest_guess: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gear {
    /// Added to the velocity along x.
    pub tailwind_mps: f64,
    pub gates_passed: u32,
    pub luggage: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sound {
    Tap,
    Gate { y_m: f64 },
}

impl Walker {
    pub const PLAIN: Self =
        Self { stepping: Stepping::Fixed, tolerance_m: None, tap_policy: CuePolicy::EVERYONE };

    pub fn kind(self) -> Kind {
        Kind::new(WALKER).with_model(self).with_view(View::Buffered)
    }
}

impl Model for Walker {
    type Input = Keys;
    type State = Walk;
    type Aux = Gear;
    type Cue = Sound;
    type Debug = u32;
    type World = ();

    fn start(&self, motion: &Motion) -> Walk {
        Walk { position: motion.position, ..Walk::default() }
    }

    fn step(&self, walk: &mut Walk, keys: &Keys, step: &mut Step<Self>) {
        let (before, [x, y]) = (walk.position, keys.stick.map(f64::from));
        walk.velocity =
            Vec3::new(x, y, 0.0).clamp_length_max(TOP_SPEED_MPS) + Vec3::X * step.aux().tailwind_mps;
        walk.position += walk.velocity * step.seconds();
        if before.x < GATE_X_M && walk.position.x >= GATE_X_M && walk.position.y.abs() < 1.0 {
            step.raise(Sound::Gate { y_m: walk.position.y });
            step.aux_mut().gates_passed += 1;
        }
        if keys.blinks {
            walk.position.z += 2.0;
            step.mark_teleport();
        }
        (0..keys.taps).for_each(|_| step.raise(Sound::Tap));
        walk.taps += u32::from(keys.taps);
        walk.steps += 1;
        walk.longest_step_s = walk.longest_step_s.max(step.seconds());
        walk.oldest_guess = walk.oldest_guess.max(step.input_age().unwrap_or_default());
        step.debug(|| walk.steps);
    }

    fn motion(&self, walk: &Walk) -> Motion {
        Motion::at(walk.position).with_velocity(walk.velocity)
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::integer("taps"), Signal::bounded("tailwind", -10.0, 10.0)]
    }

    fn signal_values(&self, walk: &Walk, gear: &Gear, values: &mut [f64]) {
        values.copy_from_slice(&[walk.taps.into(), gear.tailwind_mps]);
    }

    fn stepping(&self) -> Stepping {
        self.stepping
    }

    fn should_reconcile(&self, predicted: &Walk, truth: &Walk) -> bool {
        self.tolerance_m.is_none_or(|tolerance_m| predicted.position.distance(truth.position) > tolerance_m)
    }

    fn interpolate(&self, from: &Walk, to: &Walk, fraction: f64) -> Walk {
        Walk { position: from.position.lerp(to.position, fraction), ..to.clone() }
    }

    fn merge_inputs(&self, earlier: &Keys, later: &Keys) -> Keys {
        Keys {
            taps: earlier.taps.saturating_add(later.taps),
            blinks: earlier.blinks || later.blinks,
            ..*later
        }
    }

    fn held_input(&self, keys: &Keys) -> Keys {
        Keys { stick: keys.stick, ..Keys::default() }
    }

    fn cue_policy(&self, sound: &Sound) -> CuePolicy {
        if *sound == Sound::Tap { self.tap_policy } else { CuePolicy::EVERYONE }
    }

    fn is_same_cue(&self, played: &Sound, raised: &Sound) -> bool {
        std::mem::discriminant(played) == std::mem::discriminant(raised)
    }
}

pub fn still(_: f64) -> Keys {
    Keys::default()
}

/// Along x at top speed.
pub fn ahead(_: f64) -> Keys {
    Keys { stick: [TOP_SPEED_MPS as i8, 0], ..Keys::default() }
}

/// A stick that moves in every frame, so that no guess is right.
pub fn restless(t_s: f64) -> Keys {
    Keys { stick: [3.0, 47.0].map(|rate| (7.0 * (rate * t_s).sin()) as i8), ..Keys::default() }
}
