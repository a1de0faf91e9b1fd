//! Erratic players shoot at each other on the obstacle course, and what each saw is compared with the server's verdict.

mod screen;
mod weapons;

use std::collections::BTreeMap;

use inphase::model::{Cue, Extended, ExtendedCue, ModelEvent};
use inphase::{Authority, ClientEvent, EntityId, Kind, Motion, Schema, ServerEvent, Vec3};
use serde::Serialize;

use self::screen::Screen;
use self::weapons::{Fire, Fired, ROCKET, ROCKET_MPS, Rocket, Soldier, Weapons};
use super::settings::check_settings;
use super::{Course, ErraticPlayer, Watcher};
use crate::runs::MAX_LENGTH_S;
use crate::{Error, Frames, Lab, Link, Peer, PeerId};

const SOLDIER: &str = "soldier";
const MAX_PLAYERS: usize = 32;
const SHOT_INTERVAL_S: f64 = 0.1;
/// One pull of the trigger in this many is a rocket.
const PULLS_PER_ROCKET: u32 = 4;
/// The aim is off by up to this along each axis, so that many shots graze and many just miss.
const SCATTER_M: f64 = 0.6;
/// The last rocket lands, and its news arrives, within this.
const SETTLING_S: f64 = 6.0;

/// A fight between [`ErraticPlayer`]s, each of whom aims at the nearest other as its own screen shows that.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Combat {
    /// Each player's link.
    pub link: Link,
    /// From 2 to 32. The default is 4.
    pub players: usize,
    /// How long they fight, from 1 s to a day. The default is two minutes.
    pub seconds: f64,
    /// Each player's frames in a second, from 1 to 1,000. Ticks are at 60 Hz.
    pub fps: f64,
    /// Decides the clocks, the players' whims and aim, and every packet's fate.
    pub seed: u64,
    /// Is shown the lab before each run.
    pub watcher: Watcher,
}

impl Default for Combat {
    fn default() -> Self {
        Self {
            link: Link::default(),
            players: 4,
            seconds: 120.0,
            fps: 60.0,
            seed: 1,
            watcher: Watcher::default(),
        }
    }
}

/// What came of a [`Combat`] run. Counts start as the players gain control, with no warm-up left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CombatScore {
    /// Pulls of a rifle's trigger.
    pub shots_fired: usize,
    /// Those with a soldier under the crosshair, in the frame that the player was looking at.
    pub shots_seen_to_hit: usize,
    /// Of those, the ones that the server found to hit that soldier.
    pub shots_confirmed: usize,
    /// Shots that the server found to hit a soldier who was not under the crosshair.
    pub shots_wrongly_confirmed: usize,
    /// Pulls of a launcher's trigger.
    pub rockets_fired: usize,
    /// Those that burst on a soldier on their shooter's screen.
    pub rockets_seen_to_hit: usize,
    /// Of those, the ones that the server found to hit that soldier.
    pub rockets_confirmed: usize,
    /// Rockets that the server found to hit a soldier whom their shooter saw them miss.
    pub rockets_wrongly_confirmed: usize,
    /// Replays after a wrong prediction, of all players.
    pub corrections: u64,
    /// The payload that each player sent, in datagrams and messages.
    pub up_bytes_per_s: f64,
}

impl Combat {
    /// Plays the run. `progress` is told the share that is done.
    pub fn run(&self, mut progress: impl FnMut(f64)) -> Result<CombatScore, Error> {
        self.validate()?;
        let mut fight = Fight::start(self)?;
        let (start_s, first_bytes) = (fight.lab.now_s(), fight.bytes_up());
        while let Some(peer) = fight.lab.next_frame(start_s + self.seconds) {
            fight.frame(peer, true)?;
            progress((fight.lab.now_s() - start_s) / self.seconds);
        }
        let up_bytes_per_s = (fight.bytes_up() - first_bytes) / self.seconds / self.players as f64;
        while let Some(peer) = fight.lab.next_frame(start_s + self.seconds + SETTLING_S) {
            fight.frame(peer, false)?;
        }
        let ([shots_fired, shots_seen_to_hit, shots_confirmed, shots_wrongly_confirmed], rockets) =
            (fight.count(false), fight.count(true));
        let [rockets_fired, rockets_seen_to_hit, rockets_confirmed, rockets_wrongly_confirmed] = rockets;
        let clients = fight.players.iter().map(|player| fight.lab.client(player.peer));
        Ok(CombatScore {
            shots_fired,
            shots_seen_to_hit,
            shots_confirmed,
            shots_wrongly_confirmed,
            rockets_fired,
            rockets_seen_to_hit,
            rockets_confirmed,
            rockets_wrongly_confirmed,
            corrections: clients.map(|client| client.prediction_stats().corrections).sum(),
            up_bytes_per_s,
        })
    }

    fn validate(&self) -> Result<(), Error> {
        check_settings([
            ("players", self.players as f64, 2.0..=MAX_PLAYERS as f64),
            ("seconds", self.seconds, 1.0..=MAX_LENGTH_S),
            ("fps", self.fps, 1.0..=1000.0),
        ])
    }
}

struct Player {
    peer: PeerId,
    soldier: EntityId,
    legs: ErraticPlayer,
    next_pull_s: f64,
    seen: Verdicts,
}

/// Whom each pull of a trigger hit, by its number, as one peer has it.
#[derive(Default)]
struct Verdicts {
    hits: BTreeMap<u32, EntityId>,
    rockets: BTreeMap<EntityId, u32>,
}

struct Fight {
    lab: Lab,
    course: Course,
    players: Vec<Player>,
    random: fastrand::Rng,
    /// By number, whether each pull was a rocket.
    pulls: Vec<bool>,
    judged: Verdicts,
}

impl Fight {
    fn start(run: &Combat) -> Result<Self, Error> {
        let course = Course::default();
        let soldier = Extended::new(course.character.clone(), Weapons(course.character.clone()));
        let schema = Schema::new("lab")
            .with_kind(Kind::new(SOLDIER).with_model(soldier))
            .with_kind(Kind::new(ROCKET).with_model(Rocket).projectile());
        let mut lab = Lab::new(schema, run.seed)?;
        lab.server_mut().set_world(course.level.clone());
        for _ in 0..run.players {
            let peer = lab.connect(Peer::on(run.link.clone()).with_frames(Frames::PerSecond(run.fps)))?;
            lab.client_mut(peer).set_world(course.level.clone());
        }
        let names: Vec<_> = (1..=run.players).map(|number| format!("player {number}")).collect();
        run.watcher.show(&mut lab, &names.iter().map(String::as_str).collect::<Vec<_>>());
        lab.run_until_joined()?;
        let (mut players, mut random) = (Vec::new(), fastrand::Rng::with_seed(!run.seed));
        for peer in lab.peers() {
            let (client, server) = (lab.client_id(peer), lab.server_mut());
            let place = Vec3::new(-12.0 + 24.0 * random.f64(), 0.0, 22.0 + 2.0 * random.f64());
            let soldier = server.spawn(SOLDIER, Motion::at(place), &[])?;
            server.set_authority(soldier, Authority::Predicted(client))?;
            let legs = ErraticPlayer::new(random.u64(..));
            players.push(Player { peer, soldier, legs, next_pull_s: 0.0, seen: Verdicts::default() });
        }
        Ok(Self { lab, course, players, random, pulls: Vec::new(), judged: Verdicts::default() })
    }

    fn frame(&mut self, peer: PeerId, may_fire: bool) -> Result<(), Error> {
        let Some(index) = self.players.iter().position(|player| player.peer == peer) else { return Ok(()) };
        let (now_s, soldier) = (self.lab.now_s(), self.players[index].soldier);
        if let Some(shown) = self.lab.shown(peer, soldier).filter(|_| self.lab.client(peer).controls(soldier))
        {
            let fire = if may_fire && now_s >= self.players[index].next_pull_s {
                self.pull_trigger(index)
            } else {
                None
            };
            let keys = self.players[index].legs.input(now_s, shown.position);
            self.lab.client_mut(peer).set_input::<Soldier>(soldier, (keys, fire))?;
        }
        self.lab.update(peer);
        while let Some(event) = self.lab.client_mut(peer).poll_event() {
            // A cue that the client did not predict is the server's word, and not what the player saw.
            if let ClientEvent::Model(ModelEvent::Cue(cue)) = event
                && cue.prediction.is_some()
            {
                self.players[index].seen.note(&cue, false);
            }
        }
        while let Some(event) = self.lab.server_mut().poll_event() {
            if let ServerEvent::Model(ModelEvent::Cue(cue)) = event {
                self.judged.note(&cue, true);
            }
        }
        Ok(())
    }

    /// Aims at the nearest soldier in the last frame, and leads it for a rocket.
    fn pull_trigger(&mut self, index: usize) -> Option<Fire> {
        let Player { peer, soldier: me, next_pull_s, seen, .. } = &mut self.players[index];
        let (client, character) = (self.lab.client(*peer), &self.course.character);
        let screen = Screen { client, me: *me, level: &self.course.level, settings: character.settings() };
        let eye =
            client.entity(*me)?.shown().position + character.eye(&client.shown_state::<Soldier>(*me).ok()?.0);
        let range_m = |position: Vec3| position.distance(eye);
        let target = screen
            .others()
            .min_by(|a, b| range_m(a.shown().position).total_cmp(&range_m(b.shown().position)))?;

        let (number, is_rocket) = (self.pulls.len() as u32, self.random.u32(..PULLS_PER_ROCKET) == 0);
        let shown = target.shown();
        let lead =
            if is_rocket { shown.velocity * (range_m(shown.position) / ROCKET_MPS) } else { Vec3::ZERO };
        let scatter = Vec3::from([(); 3].map(|()| SCATTER_M * (2.0 * self.random.f64() - 1.0)));
        let chest = shown.position + Vec3::Y * (screen.height_m(target) / 2.0);
        let direction = (chest + lead + scatter - eye).normalize_or_zero().to_f32();
        if !is_rocket {
            seen.hits.extend(screen.first_hit(eye, Vec3::from_f32(direction)).map(|hit| (number, hit)));
        }
        *next_pull_s = self.lab.now_s() + SHOT_INTERVAL_S;
        self.pulls.push(is_rocket);
        Some(Fire { number, is_rocket, direction })
    }

    /// Fired, seen to hit, confirmed, and wrongly confirmed.
    fn count(&self, rockets: bool) -> [usize; 4] {
        let mut counts = [0; 4];
        for (number, _) in (0..).zip(&self.pulls).filter(|(_, is_rocket)| **is_rocket == rockets) {
            let seen = self.players.iter().find_map(|player| player.seen.hits.get(&number));
            let judged = self.judged.hits.get(&number);
            let outcomes =
                [true, seen.is_some(), seen.is_some() && judged == seen, judged.is_some() && judged != seen];
            counts.iter_mut().zip(outcomes).for_each(|(count, holds)| *count += usize::from(holds));
        }
        counts
    }

    fn bytes_up(&self) -> f64 {
        let traffic = self.players.iter().map(|player| self.lab.traffic_up(player.peer));
        traffic.map(|traffic| (traffic.datagram_bytes + traffic.message_bytes) as f64).sum()
    }
}

impl Verdicts {
    /// A player's own verdict on a shot comes from its screen instead.
    fn note(&mut self, cue: &Cue, counts_shots: bool) {
        if let Some(&number) = self.rockets.get(&cue.entity) {
            self.hits.extend(cue.of_model::<Rocket>().map(|hit| (number, hit)));
            return;
        }
        match cue.of_model::<Soldier>() {
            Some(ExtendedCue::Added(Fired::Shot { number, hit: Some(hit) })) if counts_shots => {
                self.hits.insert(number, hit);
            }
            Some(ExtendedCue::Added(Fired::Rocket { number, rocket: Some(rocket) })) => {
                self.rockets.insert(rocket, number);
            }
            _ => {}
        }
    }
}
