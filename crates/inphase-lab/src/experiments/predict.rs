//! An erratic player predicts the ready-made character round the obstacle course.

use std::f64::consts::TAU;

use inphase::model::PredictionStats;
use inphase::{EntityId, Kind, Schema, Vec3};
use inphase_movement::{Character, CharacterInput, Dodge};
use serde::Serialize;

use super::settings::check_settings;
use super::{Course, ErraticPlayer, Watcher};
use crate::runs::MAX_LENGTH_S;
use crate::{Error, Frames, Lab, Link, LinkTraffic, Peer, PeerId};

type Player = Character<Dodge>;

const KIND: &str = "player";
/// Long enough to land from a shove and come to rest, on top of the time that news takes to travel.
const SETTLING_S: f64 = 4.0;
/// A shove throws the player this fast sideways, and this fast upwards.
const SHOVE_MPS: (f64, f64) = (5.0, 3.0);

/// A run of an [`ErraticPlayer`] round the [`Course`], predicted by its client and moved by the server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predict {
    /// The player's link.
    pub link: Link,
    /// How long the player plays, from 1 s to a day. The default is a minute.
    pub seconds: f64,
    /// The server knocks the player back at each multiple of this, which is at least 0.1 s.
    pub shove_every_s: Option<f64>,
    /// The player's frames in a second, from 1 to 1,000. Ticks are at 60 Hz.
    pub fps: f64,
    /// Decides the clocks, the player's whims and every packet's fate.
    pub seed: u64,
    /// Is shown the lab before each run.
    pub watcher: Watcher,
}

impl Default for Predict {
    fn default() -> Self {
        Self {
            link: Link::default(),
            seconds: 60.0,
            shove_every_s: None,
            fps: 60.0,
            seed: 1,
            watcher: Watcher::default(),
        }
    }
}

/// What came of a [`Predict`] run. Counts start at the spawn, with no warm-up left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PredictScore {
    /// Ticks that the server ran while the player played.
    pub ticks: i64,
    /// Times that the server knocked the player back.
    pub shoves: u64,
    /// Replays after a wrong prediction.
    pub corrections: u64,
    /// Inputs that reached the server after their tick.
    pub late_inputs: u64,
    /// Times that the player was shown to jump.
    pub snaps: u64,
    /// From where the player is shown to where the server has it, once it has let go and come to rest.
    pub final_error_m: f64,
    /// How far the client's simulation ran ahead of the server's, in true time, as a mean over frames.
    pub lead_ms: f64,
    /// The payload that the client sent, in datagrams and messages.
    pub up_bytes_per_s: f64,
    /// The payload that it was sent.
    pub down_bytes_per_s: f64,
}

impl Predict {
    /// Plays the run. `progress` is told the share that is done.
    pub fn run(&self, mut progress: impl FnMut(f64)) -> Result<PredictScore, Error> {
        self.validate()?;
        let mut game = Game::start(self)?;
        let (first_tick, first_bytes) = (game.lab.server().tick(), game.bytes());
        let mut shoves = 0;
        // The allowance keeps rounding from losing a shove at the very end.
        let shove_times =
            self.shove_every_s.into_iter().flat_map(|every_s| (1..).map(move |n| f64::from(n) * every_s));
        for t_s in shove_times.take_while(|t_s| *t_s <= self.seconds + 1e-9) {
            game.play_until(t_s, |t_s| progress(t_s / self.seconds))?;
            shoves += u64::from(game.shove());
        }
        game.play_until(self.seconds, |t_s| progress(t_s / self.seconds))?;
        let ticks = game.lab.server().tick().number() - first_tick.number();
        let [up_bytes_per_s, down_bytes_per_s] =
            [0, 1].map(|way| (game.bytes()[way] - first_bytes[way]) / self.seconds);
        let final_error_m = game.settle()?;
        let PredictionStats { corrections, late_inputs, snaps, .. } =
            game.lab.client(game.peer).prediction_stats();
        let lead_ms = 1000.0 * game.lead_sum_s / f64::from(game.frames.max(1));
        Ok(PredictScore {
            ticks,
            shoves,
            corrections,
            late_inputs,
            snaps,
            final_error_m,
            lead_ms,
            up_bytes_per_s,
            down_bytes_per_s,
        })
    }

    fn validate(&self) -> Result<(), Error> {
        check_settings([
            ("seconds", self.seconds, 1.0..=MAX_LENGTH_S),
            ("shove_every_s", self.shove_every_s.unwrap_or(1.0), 0.1..=MAX_LENGTH_S),
            ("fps", self.fps, 1.0..=1000.0),
        ])
    }
}

struct Game {
    lab: Lab,
    peer: PeerId,
    entity: EntityId,
    player: ErraticPlayer,
    random: fastrand::Rng,
    start_s: f64,
    lead_sum_s: f64,
    frames: u32,
}

impl Game {
    fn start(run: &Predict) -> Result<Self, Error> {
        let Course { level, character, start } = Course::default();
        let schema = Schema::new("lab").with_kind(Kind::new(KIND).with_model(character));
        let mut lab = Lab::new(schema, run.seed)?;
        let peer = lab.connect(Peer::on(run.link.clone()).with_frames(Frames::PerSecond(run.fps)))?;
        lab.server_mut().set_world(level.clone());
        lab.client_mut(peer).set_world(level);
        run.watcher.show(&mut lab, &["player"]);
        lab.run_until_joined()?;
        lab.update(peer);
        let entity = lab.client_mut(peer).spawn_predicted(KIND, start, &[])?;
        let (player, random) = (ErraticPlayer::new(run.seed), fastrand::Rng::with_seed(!run.seed));
        Ok(Self { start_s: lab.now_s(), lab, peer, entity, player, random, lead_sum_s: 0.0, frames: 0 })
    }

    /// Times are from the spawn.
    fn play_until(&mut self, until_s: f64, mut on_frame: impl FnMut(f64)) -> Result<(), Error> {
        while self.lab.next_frame(self.start_s + until_s).is_some() {
            let (t_s, client) = (self.lab.now_s() - self.start_s, self.lab.client_mut(self.peer));
            let input = self.player.input(t_s, client.state::<Player>(self.entity)?.position);
            client.set_input::<Player>(self.entity, input)?;
            let tick_s = 1.0 / client.schema().tick_rate_hz();
            self.lab.update(self.peer);
            if let Some(shown) = self.lab.shown(self.peer, self.entity) {
                // The display blends between the last two ticks, so it is one behind the simulation.
                self.lead_sum_s += self.lab.true_s(shown.time) + tick_s - self.lab.now_s();
                self.frames += 1;
            }
            on_frame(t_s);
        }
        Ok(())
    }

    /// Returns false if the server has yet to hear of the spawn.
    fn shove(&mut self) -> bool {
        let (sin, cos) = (TAU * self.random.f64()).sin_cos();
        let push = Vec3::new(SHOVE_MPS.0 * cos, SHOVE_MPS.1, SHOVE_MPS.0 * sin);
        self.lab.server_mut().edit::<Player>(self.entity, |state, _| state.push(push)).is_ok()
    }

    /// Lets go of the controls, and returns the error at rest.
    fn settle(&mut self) -> Result<f64, Error> {
        let client = self.lab.client_mut(self.peer);
        client.set_input::<Player>(self.entity, CharacterInput::default())?;
        let round_trip_s = client.stats().clock.round_trip.as_secs_f64();
        self.lab.idle(SETTLING_S + 2.0 * round_trip_s);
        let shown =
            self.lab.shown(self.peer, self.entity).ok_or(inphase::Error::UnknownEntity(self.entity))?;
        Ok(shown.position.distance(self.lab.server().state::<Player>(self.entity)?.position))
    }

    /// Up, then down.
    fn bytes(&self) -> [f64; 2] {
        let payload = |traffic: LinkTraffic| (traffic.datagram_bytes + traffic.message_bytes) as f64;
        [self.lab.traffic_up(self.peer), self.lab.traffic_down(self.peer)].map(payload)
    }
}
