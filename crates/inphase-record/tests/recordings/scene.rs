//! A pilot who flies a circle, a viewer who pushes a puck, and a server between them.

use std::path::PathBuf;

use inphase::model::{Model, Step};
use inphase::{EntityId, Kind, Motion, Quat, Schema, Signal, Vec3, View};
use inphase_lab::{Lab, Link, PeerId};
use inphase_record::{Recorder, Recording};
use proptest::test_runner::{Config, RngSeed};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

/// Names that would do harm as markup or as a formula.
pub const PLANE: &str = "</script><img src=x onerror=alert(1)>";
pub const FLAP: &str = "=flap";
pub const VIEWER: &str = "<a href='x'>viewer</a>";

pub struct Scene {
    pub lab: Lab,
    pub pilot: PeerId,
    pub viewer: PeerId,
    pub plane: EntityId,
    pub puck: EntityId,
    /// The plane's motion at a true time.
    pub flight: fn(f64) -> Motion,
}

/// A file that lasts as long as this does.
pub struct Scratch {
    pub file: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { file: folder.path().join("scratch"), _folder: folder }
    }

    pub fn holding(bytes: &[u8]) -> Self {
        let scratch = Self::new();
        std::fs::write(&scratch.file, bytes).unwrap();
        scratch
    }

    pub fn open(&self) -> Recording {
        Recording::open(&self.file).unwrap()
    }
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), ..Config::default() }
}

/// 100 m across, at 30 m/s.
pub fn circling(t_s: f64) -> Motion {
    let turn = Quat::from_scaled_axis(Vec3::Z * (0.6 * t_s));
    Motion::new(turn * (Vec3::X * 50.0), turn).with_body_velocity(Vec3::Y * 30.0).with_spin(Vec3::Z * 0.6)
}

impl Scene {
    /// Two seconds into a session in which the pilot's round trip is 40 ms and the viewer's is 100 ms.
    pub fn new() -> Self {
        let signals = [Signal::float(FLAP), Signal::integer("x_m")];
        let plane = signals.into_iter().fold(Kind::new(PLANE), Kind::with_signal).with_view(View::Present);
        let schema =
            Schema::new("<b>game</b>").with_kind(plane).with_kind(Kind::new("puck").with_model(Puck));
        let mut lab = Lab::new(schema, 7).unwrap();
        let [pilot, viewer] = [40.0, 100.0].map(|rtt_ms| lab.connect(Link::from_rtt_ms(rtt_ms)).unwrap());
        lab.run_until_joined().unwrap();
        let start = circling(lab.now_s());
        let plane = lab.client_mut(pilot).spawn(PLANE, start, b"livery").unwrap();
        let puck = lab.client_mut(viewer).spawn_predicted("puck", Motion::at(Vec3::ZERO), &[]).unwrap();
        let mut scene = Self { lab, pilot, viewer, plane, puck, flight: circling };
        scene.run_until(2.0);
        scene
    }

    pub fn run_until(&mut self, until_s: f64) {
        let Self { pilot, plane, flight, .. } = *self;
        self.lab.run_until(until_s, |lab, peer| {
            let t_s = lab.now_s();
            let client = lab.client_mut(pilot);
            if peer == pilot && client.entity(plane).is_some_and(|plane| plane.is_owned()) {
                client.set_signal(plane, FLAP, flight(t_s).position.x / 50.0).unwrap();
                client.set_signal(plane, "x_m", 16_777_217.0).unwrap();
                client.publish(plane, flight(t_s)).unwrap();
            }
        });
    }

    /// Records all three peers while `play` runs.
    pub fn record(&mut self, play: impl FnOnce(&mut Self)) -> Scratch {
        self.record_with(|scene, recorder| {
            recorder.record_server(scene.lab.server_mut());
            recorder.record_client(scene.lab.client_mut(scene.pilot), "pilot");
            recorder.record_client(scene.lab.client_mut(scene.viewer), VIEWER);
            play(scene);
        })
    }

    /// Records the viewer alone while `play` runs.
    pub fn record_viewer(&mut self, play: impl FnOnce(&mut Self)) -> Scratch {
        self.record_with(|scene, recorder| {
            recorder.record_client(scene.lab.client_mut(scene.viewer), VIEWER);
            play(scene);
        })
    }

    pub fn record_with(&mut self, play: impl FnOnce(&mut Self, &Recorder)) -> Scratch {
        let scratch = Scratch::new();
        let recorder = Recorder::create(&scratch.file).unwrap().waiting_for_disk();
        play(self, &recorder);
        recorder.finish().unwrap();
        scratch
    }

    /// Loses all that is sent to the viewer between two true times.
    pub fn cut_off_viewer(&mut self, from_s: f64, to_s: f64) {
        for (t_s, blocked) in [(from_s, true), (to_s, false)] {
            self.run_until(t_s);
            self.lab.link_mut(self.viewer).down.blocked = blocked;
        }
    }

    /// Changes the puck's speed on the server, which its client cannot foresee.
    pub fn kick_puck(&mut self) {
        self.lab.server_mut().edit::<Puck>(self.puck, |state, _| state.speed_mps += 3.0).unwrap();
    }

    /// The true time of an instant of a recording.
    pub fn true_s(&self, recording: &Recording, time_s: f64) -> f64 {
        self.lab.true_s(recording.start().plus_secs(time_s))
    }
}

pub struct Puck;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sliding {
    x_m: f64,
    speed_mps: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    surface: String,
}

impl Model for Puck {
    type Input = ();
    type State = Sliding;
    type Aux = ();
    type Cue = ();
    type Debug = Remark;
    type World = ();

    fn start(&self, motion: &Motion) -> Sliding {
        Sliding { x_m: motion.position.x, speed_mps: 0.0 }
    }

    fn step(&self, state: &mut Sliding, _: &(), step: &mut Step<'_, Self>) {
        state.x_m += state.speed_mps * step.seconds();
        if state.speed_mps > 0.0 {
            step.debug(|| Remark { surface: "<i>ice</i>".into() });
        }
    }

    fn motion(&self, state: &Sliding) -> Motion {
        Motion::at(Vec3::X * state.x_m).with_velocity(Vec3::X * state.speed_mps)
    }
}
