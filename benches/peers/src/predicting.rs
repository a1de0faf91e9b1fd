//! An inphase client that predicts one player, whom the server nudges on every tick.
//!
//! The session is run once to record what the client receives. A second client, which is the one metered, is then
//! given that recording, so that the server's work is not in the way.

use anyhow::{Result, ensure};
use inphase::model::{Model, Step};
use inphase::{Client, ClientConfig, EntityId, Kind, Motion, Schema, Server, ServerConfig};
use workload::{Links, Outgoing, Packet, Puck, REPLAY_FRAMES, Replayer, Stick, TICK_HZ, TICK_S};

use crate::ours::{receive, run_frame, time, transmit};

const WARM_UP_FRAMES: usize = 5 * TICK_HZ;

struct Sliding;

impl Model for Sliding {
    type Input = Stick;
    type State = Puck;
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, motion: &Motion) -> Puck {
        Puck { position: motion.position.to_array(), ..Puck::default() }
    }

    fn step(&self, puck: &mut Puck, stick: &Stick, _: &mut Step<'_, Self>) {
        puck.step(*stick);
    }

    fn motion(&self, puck: &Puck) -> Motion {
        Motion::at(puck.position).with_velocity(puck.velocity)
    }
}

struct Player {
    client: Client,
    puck: Option<EntityId>,
    outgoing: Outgoing,
}

pub struct Predicting {
    player: Player,
    /// What arrives before each frame.
    recording: Vec<Vec<Packet>>,
}

fn schema() -> Schema {
    Schema::new("peers").with_tick_rate_hz(TICK_HZ as f64).with_kind(Kind::new("puck").with_model(Sliding))
}

impl Player {
    fn new() -> Result<Self> {
        let client = Client::new(schema(), ClientConfig::default())?;
        Ok(Self { client, puck: None, outgoing: Outgoing::default() })
    }

    fn run_frame(&mut self, frame: usize, arrivals: &[Packet]) -> Result<()> {
        match self.puck {
            Some(puck) => self.client.set_input::<Sliding>(puck, Stick::at(frame))?,
            None if self.client.is_joined() => {
                self.puck = Some(self.client.spawn_predicted("puck", Motion::at([0.0; 3]), &[])?);
            }
            None => {}
        }
        self.outgoing.clear();
        run_frame(&mut self.client, 0, frame, arrivals, &mut self.outgoing)
    }
}

impl Predicting {
    pub fn new(depth: usize) -> Result<Self> {
        let (mut player, recording) = (Player::new()?, record((depth as f64 + 0.5) * TICK_S * 1000.0)?);
        (0..WARM_UP_FRAMES).try_for_each(|frame| player.run_frame(frame, &recording[frame]))?;
        Ok(Self { player, recording })
    }
}

fn record(round_trip_ms: f64) -> Result<Vec<Vec<Packet>>> {
    let (mut player, mut outgoing) = (Player::new()?, Outgoing::default());
    let [mut up, mut down] = [(); 2].map(|()| Links::new(1, (round_trip_ms, round_trip_ms)));
    let mut server = Server::new(schema(), ServerConfig::default())?;
    let client_ids = [server.accept(time(0))?];
    let run_tick = |tick: usize| {
        let now_s = tick as f64 * TICK_S;
        receive(&mut server, &client_ids, &up.arrivals(0, now_s))?;
        if let Some(puck) = player.puck.filter(|&puck| server.entity(puck).is_some()) {
            server.edit::<Sliding>(puck, |puck, ()| puck.position[0] += 0.01)?;
        }
        server.update(time(tick));
        transmit(&mut server, &client_ids, tick, &mut outgoing)?;
        down.carry(&mut outgoing, now_s);
        let arrivals = down.arrivals(0, now_s);
        player.run_frame(tick, &arrivals)?;
        up.carry(&mut player.outgoing, now_s);
        Ok(arrivals)
    };
    (0..WARM_UP_FRAMES + REPLAY_FRAMES).map(run_tick).collect()
}

impl Replayer for Predicting {
    fn play(&mut self) -> Result<u64> {
        let before = self.player.client.prediction_stats();
        for (frame, arrivals) in self.recording.iter().enumerate().skip(WARM_UP_FRAMES) {
            self.player.run_frame(frame, arrivals)?;
        }
        let after = self.player.client.prediction_stats();
        let corrections = (after.corrections - before.corrections) as usize;
        ensure!(
            corrections > REPLAY_FRAMES * 9 / 10,
            "only {corrections} of {REPLAY_FRAMES} frames replayed"
        );
        Ok(after.replayed_steps - before.replayed_steps)
    }
}
