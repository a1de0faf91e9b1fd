//! Levels and sandboxes that the tests share.

use inphase::model::{Model, Sandbox};
use inphase::{Body, Motion, Quat, Vec3};
use inphase_movement::*;

pub const TICK_RATE_HZ: f64 = 60.0;

pub struct Rig<M: Model<World = Level>> {
    pub sandbox: Sandbox<M>,
    pub level: Level,
    pub cues: Vec<M::Cue>,
}

impl<M: Model<World = Level>> Rig<M> {
    pub fn new(model: M, motion: Motion, geometry: Geometry) -> Self {
        Self {
            sandbox: Sandbox::new(model, motion, TICK_RATE_HZ),
            level: Level::new(geometry),
            cues: Vec::new(),
        }
    }

    pub fn tick(&mut self, input: M::Input) {
        self.cues.extend(self.sandbox.step(&input, &self.level));
    }

    pub fn run(&mut self, seconds: f64, input: M::Input) {
        (0..ticks(seconds)).for_each(|_| self.tick(input.clone()));
    }

    pub fn state(&self) -> &M::State {
        self.sandbox.state()
    }

    pub fn position(&self) -> Vec3 {
        self.sandbox.motion().position
    }

    pub fn signal(&self, name: &str) -> Option<f64> {
        let (model, signals) = (self.sandbox.model(), self.sandbox.model().signals());
        let mut values = vec![0.0; signals.len()];
        model.signal_values(self.state(), self.sandbox.aux(), &mut values);
        Some(values[signals.iter().position(|signal| signal.name() == name)?])
    }
}

impl Rig<Aircraft> {
    pub fn gauges(&self) -> Gauges {
        self.sandbox.model().gauges(self.state(), self.sandbox.aux())
    }

    pub fn engage(&mut self, autopilot: Option<Autopilot>) {
        self.sandbox.edit(|_, aux| aux.autopilot = autopilot);
    }
}

impl Rig<Car> {
    pub fn body(&self) -> Body {
        self.state().body
    }

    pub fn tilt_deg(&self) -> f64 {
        libm::acos((self.body().rotation * Vec3::Y).y.clamp(-1.0, 1.0)).to_degrees()
    }

    /// Between the way that it points and the way that it goes.
    pub fn slip_deg(&self) -> f64 {
        let velocity = self.body().body_velocity();
        libm::atan2(velocity.x.abs(), -velocity.z).to_degrees()
    }

    /// Runs, and returns the most that `measure` read.
    pub fn most(&mut self, seconds: f64, input: CarInput, measure: impl Fn(&Self) -> f64) -> f64 {
        (0..ticks(seconds)).fold(f64::MIN, |most, _| {
            self.tick(input);
            most.max(measure(self))
        })
    }
}

/// A default car on the ground at `ground`, rolling towards -z.
pub fn rolling(ground: [f64; 3], speed_mps: f64, geometry: Geometry) -> Rig<Car> {
    let motion = Car::default().parked(ground, 0.0).with_velocity(FORWARD * speed_mps);
    Rig::new(Car::default(), motion, geometry)
}

pub fn pedal(throttle: f64) -> CarInput {
    CarInput::default().with_throttle(throttle)
}

pub fn ticks(seconds: f64) -> usize {
    (seconds * TICK_RATE_HZ).round() as usize
}

/// A floor whose top is at y = 0, with blocks on it, each given by two opposite corners.
pub fn floor_with(blocks: &[([f64; 3], [f64; 3])]) -> Geometry {
    let mut geometry = Geometry::new();
    for &(min, max) in [([-5e3, -1.0, -5e3], [5e3, 0.0, 5e3])].iter().chain(blocks) {
        let (min, max) = (Vec3::from(min), Vec3::from(max));
        geometry.add_box(min.lerp(max, 0.5), Quat::IDENTITY, max - min).unwrap();
    }
    geometry
}

/// A floor, and a slope that rises from z = -2 towards -z.
pub fn floor_with_slope(degrees: f64) -> Geometry {
    let tilt = Quat::from_scaled_axis(Vec3::X * degrees.to_radians());
    let mut geometry = floor_with(&[]);
    let centre = Vec3::new(0.0, 0.0, -2.0) + tilt * Vec3::new(0.0, -0.5, -20.0);
    geometry.add_box(centre, tilt, [40.0, 1.0, 40.0]).unwrap();
    geometry
}

/// A character that has landed at `position`.
pub fn standing<M: CustomMove>(
    character: Character<M>,
    position: [f64; 3],
    geometry: Geometry,
) -> Rig<Character<M>> {
    let mut rig = Rig::new(character, Motion::at(position), geometry);
    rig.run(0.5, still());
    rig.cues.clear();
    rig
}

pub fn walker(geometry: Geometry) -> Rig<Character> {
    standing(Character::default(), [0.0; 3], geometry)
}

pub fn still() -> CharacterInput {
    CharacterInput::default()
}

/// Towards -z.
pub fn ahead() -> CharacterInput {
    still().with_stick(0.0, 1.0)
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}
