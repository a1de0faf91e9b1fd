//! A tug and a glider with different owners, joined by a rope: does the network strain it?

use inphase::model::Sandbox;
use inphase::{Body, Client, EntityId, Kind, Motion, Quat, Schema, Vec3, View};
use inphase_movement::{
    Aircraft, AircraftAux, AircraftInput, AircraftState, Autopilot, FORWARD, Level, Rope, Tether,
};
use serde::Serialize;

use super::Watcher;
use crate::{Error, Lab, Link};

const TICK_RATE_HZ: f64 = 60.0;
/// The pair flies straight for this long, unscored, so that taking up the rope is not the peak.
const SETTLING_S: f64 = 15.0;
const SCORED_S: f64 = 120.0;
const SPEED_MPS: f64 = 35.0;
const START_HEIGHT_M: f64 = 500.0;
const CLIMB_MPS: f64 = 1.5;
/// The tug holds each for an equal share of the flight.
const BANKS_DEG: [f64; 8] = [20.0, 0.0, -25.0, 25.0, 25.0, -15.0, -30.0, 0.0];
/// How hard the glider's pilot steers for the tug's wake, by its distance and by the speed of drifting from it.
const WAKE_GAIN_PER_S2: f64 = 0.08;
const DRIFT_GAIN_PER_S: f64 = 0.45;
/// Well under the tow's speed, so that the glider's autopilot never dives to gain any.
const GLIDER_MIN_SPEED_MPS: f64 = 25.0;
const GRAVITY_MPS2: f64 = 9.81;

/// Two minutes of climbing turns on [`Rope::AEROTOW`], flown by two clients with the ready-made [`Aircraft`].
#[derive(Clone, Debug)]
pub struct Tow {
    links: [Link; 2],
    seed: u64,
    watcher: Watcher,
}

/// The strain on the rope, at whichever end feels more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TowScore {
    /// The greatest tension, over the greatest in the same flight with no network.
    pub peak_tension_ratio: f64,
    /// The greatest tension.
    pub peak_tension_n: f64,
    /// The greatest tension with no network.
    pub offline_peak_tension_n: f64,
}

impl Tow {
    /// Prepares a flight. The first link is the tug's, and the seed decides the clocks and every packet's fate.
    pub fn new(links: [Link; 2], seed: u64) -> Self {
        Self { links, seed, watcher: Watcher::default() }
    }

    /// Shows the lab to `watcher` before each run.
    #[must_use]
    pub fn with_watcher(self, watcher: Watcher) -> Self {
        Self { watcher, ..self }
    }

    /// Flies with both pilots using this view. `progress` is told the share that is done.
    ///
    /// In [`View::Present`] the rope is a [`Tether`]. In any other, each end pulls towards the pose that it
    /// shows, as it must in a game that only interpolates.
    pub fn run(&self, view: View, mut progress: impl FnMut(f64)) -> Result<TowScore, Error> {
        let kinds =
            ENDS.map(|end| Kind::new(end.kind()).with_model(end.aircraft()).ownable().with_view(view));
        let schema = Schema::new("tow").with_tick_rate_hz(TICK_RATE_HZ);
        let mut lab = Lab::new(kinds.into_iter().fold(schema, Schema::with_kind), self.seed)?;
        lab.server_mut().set_world(Level::default());
        let peers = [lab.connect(self.links[0].clone())?, lab.connect(self.links[1].clone())?];
        self.watcher.show(&mut lab, &["tug pilot", "glider pilot"]);
        lab.run_until_joined()?;

        peers.iter().for_each(|&peer| lab.update(peer));
        let (start, start_s) = (lab.client(peers[0]).now(), lab.now_s());
        let mut spawn = |end: End| {
            let client = lab.client_mut(peers[end as usize]);
            client.set_world(Level::default());
            client.spawn(end.kind(), end.start(client.now().secs_since(start)), &[])
        };
        let entities = [spawn(End::Tug)?, spawn(End::Glider)?];

        let mut peaks_n = [None::<f64>; 2];
        while let Some(peer) = lab.next_frame(start_s + SETTLING_S + SCORED_S) {
            lab.update(peer);
            let (end, client) = (if peer == peers[0] { End::Tug } else { End::Glider }, lab.client_mut(peer));
            let t_s = client.now().secs_since(start);
            if let Some(tension_n) = end.fly_frame(client, entities, t_s)?.filter(|_| t_s >= SETTLING_S) {
                let peak_n = peaks_n[end as usize].get_or_insert(tension_n);
                *peak_n = peak_n.max(tension_n);
            }
            progress(t_s / (SETTLING_S + SCORED_S));
        }
        let [Some(tug_n), Some(glider_n)] = peaks_n else {
            return Err(Error::Run("the pilots never saw each other".into()));
        };
        let (peak_tension_n, offline_peak_tension_n) = (tug_n.max(glider_n), offline_peak_tension_n());
        let peak_tension_ratio = peak_tension_n / offline_peak_tension_n;
        Ok(TowScore { peak_tension_ratio, peak_tension_n, offline_peak_tension_n })
    }
}

fn offline_peak_tension_n() -> f64 {
    let (entities, sky) = ([1, 2].map(EntityId::from_bits), Level::default());
    let mut flights = ENDS.map(|end| Sandbox::new(end.aircraft(), end.start(0.0), TICK_RATE_HZ));
    let mut peak_n = 0.0_f64;
    for tick in 0..((SETTLING_S + SCORED_S) * TICK_RATE_HZ) as u32 {
        let (t_s, bodies) = (f64::from(tick) / TICK_RATE_HZ, flights.each_ref().map(|it| it.state().body));
        for (end, flight) in ENDS.into_iter().zip(&mut flights) {
            let (tether, other) = (end.tether(entities), bodies[end.other() as usize]);
            flight.edit(|_, aux| aux.tether = Some(tether));
            flight.set_body(tether.other, end.other().kind(), other);
            flight.step(&end.input(flight.state(), flight.aux(), other, t_s), &sky);
            if t_s >= SETTLING_S {
                peak_n = peak_n.max(flight.state().rope_pull_n().length());
            }
        }
    }
    peak_n
}

/// An end of the rope. As a number, it is the index in every pair.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Tug,
    Glider,
}

const ENDS: [End; 2] = [End::Tug, End::Glider];

impl End {
    fn other(self) -> Self {
        [Self::Glider, Self::Tug][self as usize]
    }

    fn kind(self) -> &'static str {
        ["tug", "glider"][self as usize]
    }

    fn aircraft(self) -> Aircraft {
        [Aircraft::default, Aircraft::glider][self as usize]()
    }

    fn hook(self) -> Vec3 {
        self.aircraft().settings().tow_hook
    }

    fn tether(self, entities: [EntityId; 2]) -> Tether {
        Tether::new(Rope::AEROTOW, self.hook(), entities[self.other() as usize], self.other().hook())
    }

    /// In line, with the rope just taut.
    fn start(self, t_s: f64) -> Motion {
        let behind_m = if self == Self::Glider { separation_m() } else { 0.0 };
        let position = Vec3::Y * START_HEIGHT_M + FORWARD * (SPEED_MPS * t_s - behind_m);
        self.aircraft().in_flight(position, 0.0, SPEED_MPS, 0.0)
    }

    /// One frame of this end's client. Returns the tension, once it sees the other end.
    fn fly_frame(self, client: &mut Client, entities: [EntityId; 2], t_s: f64) -> Result<Option<f64>, Error> {
        while client.poll_event().is_some() {}
        let (id, tether) = (entities[self as usize], self.tether(entities));
        let Some((own, other)) = client.entity(id).zip(client.entity(tether.other)) else { return Ok(None) };
        let (view, own, other) = (other.view(), own.shown().body(), other.shown().body());
        if view != View::Present {
            let force = tether.pull(own, other);
            client
                .edit::<Aircraft>(id, move |_, aux| (aux.force_n, aux.force_point) = (force, tether.hook))?;
        } else if client.aux::<Aircraft>(id)?.tether.is_none() {
            client.edit::<Aircraft>(id, move |_, aux| aux.tether = Some(tether))?;
        }
        let (state, aux) = (client.state::<Aircraft>(id)?, client.aux::<Aircraft>(id)?);
        let (input, tension_n) =
            (self.input(state, aux, other, t_s), (state.rope_pull_n() + aux.force_n).length());
        client.set_input::<Aircraft>(id, input)?;
        Ok(Some(tension_n))
    }

    fn input(self, state: &AircraftState, aux: &AircraftAux, other: Body, t_s: f64) -> AircraftInput {
        let autopilot = if self == Self::Tug { flight_plan(t_s) } else { follow(state.body, other) };
        autopilot.fly(&self.aircraft(), state, aux, AircraftInput::default().with_gear_up(true))
    }
}

fn separation_m() -> f64 {
    Rope::AEROTOW.length_m() + (End::Glider.hook() - End::Tug.hook()).dot(FORWARD)
}

fn flight_plan(t_s: f64) -> Autopilot {
    let leg = (t_s - SETTLING_S) / SCORED_S * BANKS_DEG.len() as f64;
    let bank_deg = BANKS_DEG.get(leg as usize).filter(|_| leg >= 0.0).unwrap_or(&0.0);
    Autopilot::new(SPEED_MPS, START_HEIGHT_M + CLIMB_MPS * t_s, bank_deg.to_radians())
}

/// Steers for where the tug was a rope's length ago.
fn follow(glider: Body, tug: Body) -> Autopilot {
    let (lag_s, turn_rad_per_s) = (separation_m() / SPEED_MPS, tug.spin.y);
    let velocity_before =
        |ago_s: f64| Quat::from_scaled_axis(Vec3::Y * (-turn_rad_per_s * ago_s)) * tug.velocity;
    let (wake, wake_velocity) = (tug.position - velocity_before(lag_s / 2.0) * lag_s, velocity_before(lag_s));
    let correction =
        (wake - glider.position) * WAKE_GAIN_PER_S2 + (wake_velocity - glider.velocity) * DRIFT_GAIN_PER_S;
    let right = wake_velocity.cross(Vec3::Y).normalize_or_zero();
    let rightward_mps2 = correction.dot(right) - turn_rad_per_s * SPEED_MPS;
    Autopilot::new(GLIDER_MIN_SPEED_MPS, tug.position.y, rightward_mps2.atan2(GRAVITY_MPS2))
}
