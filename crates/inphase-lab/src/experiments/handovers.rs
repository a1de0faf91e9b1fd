//! A turning aircraft passes among the server and two pilots: does anyone see it jump?

use inphase::{Authority, EntityId, Kind, Schema, Shown, View, WhenOwnerLeaves};
use inphase_movement::{Aircraft, Autopilot, Level};
use serde::Serialize;

use super::Watcher;
use crate::{Error, Frames, Lab, Link, PeerId};

const KIND: &str = "aircraft";
const SPEED_MPS: f64 = 60.0;
const HEIGHT_M: f64 = 500.0;
const BANK_RAD: f64 = 0.5;
const FRAME_S: f64 = 1.0 / 60.0;
/// Clocks lock and delays adapt in this time, which is not scored.
const WARM_UP_S: f64 = 5.0;
/// The shortest ends while views are still easing from the last handover, and the longest well after.
const TENURE_S: std::ops::Range<f64> = 0.5..4.0;
/// A handover takes a round trip or two, or 3 s when an owner does not answer.
const PATIENCE_S: f64 = 30.0;

/// Passes the ready-made aircraft, turning at 60 m/s, among the server and two pilots in every order and by
/// every call. Two more clients watch, one buffered and one in the present.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Handovers {
    /// The link of the first pilot and the first bystander, and that of the other two.
    pub links: [Link; 2],
    /// How many times the aircraft changes hands.
    pub count: u32,
    /// Decides the clocks, the tenures and every packet's fate.
    pub seed: u64,
    /// Is shown the lab before each run.
    pub watcher: Watcher,
}

/// What the pilots and bystanders saw, at 60 frames a second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HandoverScore {
    /// The handovers completed.
    pub handovers: u32,
    /// The frames in which anyone saw the aircraft stand, go backwards or vanish.
    pub backward_steps: u32,
    /// The ticks in which two peers each took itself for the authority.
    pub ticks_with_two_authorities: u32,
    /// The largest change from one frame's step to the next that anyone saw. The turn itself makes 0.15 cm.
    pub jolt_max_cm: f64,
    /// How far it ends from a twin that was never handed over.
    pub drift_m: f64,
}

impl Default for Handovers {
    fn default() -> Self {
        Self { links: Default::default(), count: 50, seed: 1, watcher: Watcher::default() }
    }
}

impl Handovers {
    /// Flies until the last handover has settled. `progress` is told the share that is done.
    pub fn run(&self, mut progress: impl FnMut(f64)) -> Result<HandoverScore, Error> {
        let (mut flight, mut random) = (Flight::new(self)?, fastrand::Rng::with_seed(self.seed));
        for number in 0..self.count {
            let heir = flight.begin_handover(number)?;
            let give_up_s = flight.lab.now_s() + PATIENCE_S;
            while !flight.is_authority(heir) {
                if flight.lab.now_s() > give_up_s {
                    return Err(Error::Run(format!(
                        "handover {} did not complete over this link",
                        number + 1
                    )));
                }
                flight.fly(FRAME_S);
            }
            flight.score.handovers += 1;
            flight.fly(TENURE_S.start + (TENURE_S.end - TENURE_S.start) * random.f64());
            progress(f64::from(number + 1) / f64::from(self.count));
        }
        flight.fly(TENURE_S.end);
        Ok(HandoverScore { drift_m: flight.drift_m(), ..flight.score })
    }
}

struct Flight {
    lab: Lab,
    aircraft: EntityId,
    twin: EntityId,
    /// The two pilots, then the two bystanders, each with the last two poses that it showed.
    viewers: Vec<(PeerId, [Option<Shown>; 2])>,
    had_two_authorities: bool,
    score: HandoverScore,
}

impl Flight {
    fn new(plan: &Handovers) -> Result<Self, Error> {
        let kind = Kind::new(KIND)
            .with_model(Aircraft::default())
            .ownable()
            .claimable()
            .when_owner_leaves(WhenOwnerLeaves::ServerCarriesOn);
        let mut lab = Lab::new(Schema::new("handovers").with_kind(kind), plan.seed)?;
        lab.set_frames(PeerId::SERVER, Frames::PerSecond(1.0 / FRAME_S));
        lab.server_mut().set_world(Level::default());
        let mut viewers = Vec::new();
        for link in plan.links.iter().cycle().take(4) {
            let peer = lab.connect(link.clone())?;
            lab.client_mut(peer).set_world(Level::default());
            viewers.push((peer, [None; 2]));
        }
        plan.watcher.show(&mut lab, &["first pilot", "second pilot", "buffered viewer", "present viewer"]);
        lab.run_until_joined()?;
        let (aircraft, twin) = (launch(&mut lab)?, launch(&mut lab)?);
        lab.idle(WARM_UP_S / 2.0);
        lab.client_mut(viewers[2].0).set_view(aircraft, View::Buffered)?;
        lab.client_mut(viewers[3].0).set_view(aircraft, View::Present)?;
        lab.idle(WARM_UP_S / 2.0);
        Ok(Self { lab, aircraft, twin, viewers, had_two_authorities: false, score: HandoverScore::default() })
    }

    /// Makes the next call of the round, and returns who is to end up with the aircraft.
    fn begin_handover(&mut self, number: u32) -> Result<PeerId, Error> {
        let (lab, id, [a, b]) = (&mut self.lab, self.aircraft, [self.viewers[0].0, self.viewers[1].0]);
        let (client_a, client_b) = (lab.client_id(a), lab.client_id(b));
        Ok(match number % 6 {
            0 => lab.client_mut(a).request_authority(id).map(|()| a),
            1 => lab.client_mut(a).hand_over(id, client_b).map(|()| b),
            2 => lab.client_mut(b).release_authority(id).map(|()| PeerId::SERVER),
            3 => lab.server_mut().set_authority(id, Authority::Owner(client_b)).map(|()| b),
            4 => lab.server_mut().set_authority(id, Authority::Owner(client_a)).map(|()| a),
            _ => lab.server_mut().set_authority(id, Authority::Server).map(|()| PeerId::SERVER),
        }?)
    }

    fn fly(&mut self, seconds: f64) {
        let until_s = self.lab.now_s() + seconds;
        while let Some(peer) = self.lab.next_frame(until_s) {
            self.lab.update(peer);
            let candidates = [PeerId::SERVER, self.viewers[0].0, self.viewers[1].0];
            self.had_two_authorities |=
                candidates.into_iter().filter(|&peer| self.is_authority(peer)).count() > 1;
            if peer == PeerId::SERVER {
                while self.lab.server_mut().poll_event().is_some() {}
                self.score.ticks_with_two_authorities +=
                    u32::from(std::mem::take(&mut self.had_two_authorities));
            } else {
                while self.lab.client_mut(peer).poll_event().is_some() {}
                self.score_frame(peer);
            }
        }
    }

    /// By the peer's own account.
    fn is_authority(&self, peer: PeerId) -> bool {
        if peer == PeerId::SERVER {
            self.lab
                .server()
                .entity(self.aircraft)
                .is_some_and(|entity| entity.authority() == Authority::Server)
        } else {
            self.lab.client(peer).entity(self.aircraft).is_some_and(|entity| entity.is_owned())
        }
    }

    fn score_frame(&mut self, peer: PeerId) {
        let Some((_, seen)) = self.viewers.iter_mut().find(|(viewer, _)| *viewer == peer) else { return };
        let ([before, last], shown) = (*seen, self.lab.shown(peer, self.aircraft));
        *seen = [last, shown];
        let Some(last) = last else { return };
        let step = shown.map(|shown| shown.position - last.position);
        self.score.backward_steps += u32::from(step.is_none_or(|step| step.dot(last.velocity) <= 0.0));
        if let Some((step, before)) = step.zip(before) {
            let jolt_cm = step.distance(last.position - before.position) * 100.0;
            self.score.jolt_max_cm = self.score.jolt_max_cm.max(jolt_cm);
        }
    }

    fn drift_m(&self) -> f64 {
        let server = self.lab.server();
        let position = |id| server.entity(id).map(|entity| entity.estimate(server.now()).position);
        position(self.aircraft).zip(position(self.twin)).map_or(f64::INFINITY, |(a, b)| a.distance(b))
    }
}

/// The autopilot's settings are hidden state, so an heir that did not get them would fly off the turn.
fn launch(lab: &mut Lab) -> Result<EntityId, Error> {
    let start = Aircraft::default().in_flight([0.0, HEIGHT_M, 0.0], 0.0, SPEED_MPS, BANK_RAD);
    let id = lab.server_mut().spawn(KIND, start, &[])?;
    let autopilot = Autopilot::new(SPEED_MPS, HEIGHT_M, BANK_RAD);
    lab.server_mut().edit::<Aircraft>(id, |_, aux| aux.autopilot = Some(autopilot))?;
    Ok(id)
}
