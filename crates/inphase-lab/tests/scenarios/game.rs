//! The set-up that prediction scenarios share: a player and a viewer, and a record of all that each was shown.

use inphase::model::{ModelEvent, PredictionStats};
use inphase::model::{ModelFault, SnapCause};
use inphase::{ClientEvent, EntityId, Kind, Motion, Schema, ServerEvent, Shown, Vec3};
use inphase_lab::{Lab, Peer, PeerId};

use crate::scene::largest;
use crate::walker::{Keys, WALKER, Walk, Walker};

pub struct Game {
    pub lab: Lab,
    pub player: PeerId,
    pub viewer: PeerId,
    /// What the player controls.
    pub entity: EntityId,
    /// With the true time of each. The server's model events are here too.
    pub events: Vec<(PeerId, f64, ClientEvent)>,
    drawn: Vec<(PeerId, EntityId, Drawn)>,
}

/// One entity in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    pub t_s: f64,
    pub shown: Shown,
}

impl Game {
    /// The player predicts a plain walker, which starts at the origin.
    pub fn walking(peer: impl Into<Peer>) -> Self {
        Self::new([Walker::PLAIN.kind()], peer)
    }

    /// As [`walking`](Self::walking), with these kinds.
    pub fn new(kinds: impl IntoIterator<Item = Kind>, peer: impl Into<Peer>) -> Self {
        Self::start(lab_of(kinds), peer, |lab, player| {
            lab.client_mut(player).spawn_predicted(WALKER, Motion::at(Vec3::ZERO), &[]).unwrap()
        })
    }

    /// Joins two like clients, then has `spawn` make the player's entity.
    pub fn start(
        mut lab: Lab,
        peer: impl Into<Peer>,
        spawn: impl FnOnce(&mut Lab, PeerId) -> EntityId,
    ) -> Self {
        let peer = peer.into();
        let (player, viewer) = (lab.connect(peer.clone()).unwrap(), lab.connect(peer).unwrap());
        lab.run_until_joined().unwrap();
        lab.update(player);
        let entity = spawn(&mut lab, player);
        Self { lab, player, viewer, entity, events: Vec::new(), drawn: Vec::new() }
    }

    /// Gives the walker `keys`, a function of true time, in each of the player's frames.
    pub fn play(&mut self, seconds: f64, mut keys: impl FnMut(f64) -> Keys) {
        let Self { player, entity, .. } = *self;
        self.run(seconds, |lab, peer| {
            if peer == player {
                let keys = keys(lab.now_s());
                lab.client_mut(player).set_input::<Walker>(entity, keys).unwrap();
            }
        });
    }

    /// Calls `before_update` in each frame of each client.
    pub fn run(&mut self, seconds: f64, mut before_update: impl FnMut(&mut Lab, PeerId)) {
        let until_s = self.lab.now_s() + seconds;
        while let Some(peer) = self.lab.next_frame(until_s) {
            before_update(&mut self.lab, peer);
            self.lab.update(peer);
            self.record(peer);
        }
    }

    fn record(&mut self, peer: PeerId) {
        let t_s = self.lab.now_s();
        while let Some(event) = self.lab.server_mut().poll_event() {
            if let ServerEvent::Model(event) = event {
                self.events.push((PeerId::SERVER, t_s, ClientEvent::Model(event)));
            }
        }
        if peer != PeerId::SERVER {
            let client = self.lab.client_mut(peer);
            self.events.extend(std::iter::from_fn(|| client.poll_event()).map(|event| (peer, t_s, event)));
            self.drawn
                .extend(client.entities().map(|each| (peer, each.id(), Drawn { t_s, shown: each.shown() })));
        }
    }

    /// Starts the record afresh.
    pub fn forget(&mut self) {
        self.events.clear();
        self.drawn.clear();
    }

    pub fn drawn(&self, by: PeerId, entity: EntityId) -> Vec<Drawn> {
        self.drawn.iter().filter(|each| (each.0, each.1) == (by, entity)).map(|each| each.2).collect()
    }

    /// Those that the server has reported.
    pub fn faults_of(&self, of: EntityId) -> Vec<ModelFault> {
        let fault = |(_, event): (_, &ModelEvent)| match *event {
            ModelEvent::Fault { entity, fault, .. } if entity == of => Some(fault),
            _ => None,
        };
        self.model_events(PeerId::SERVER).filter_map(fault).collect()
    }

    /// Those of the player's own entity.
    pub fn snaps(&self) -> Vec<SnapCause> {
        let cause = |(_, event): (_, &ModelEvent)| match *event {
            ModelEvent::Snapped { entity, cause, .. } if entity == self.entity => Some(cause),
            _ => None,
        };
        self.model_events(self.player).filter_map(cause).collect()
    }

    pub fn model_events(&self, of: PeerId) -> impl Iterator<Item = (f64, &ModelEvent)> {
        self.events.iter().filter_map(move |(peer, t_s, event)| match event {
            ClientEvent::Model(event) if *peer == of => Some((*t_s, event)),
            _ => None,
        })
    }

    pub fn count(&self, of: PeerId, wanted: &ClientEvent) -> usize {
        self.events.iter().filter(|(peer, _, event)| *peer == of && event == wanted).count()
    }

    pub fn count_gone(&self, of: PeerId, wanted: EntityId) -> usize {
        let is_wanted =
            |event: &ClientEvent| matches!(event, ClientEvent::Gone { entity, .. } if *entity == wanted);
        self.events.iter().filter(|(peer, _, event)| *peer == of && is_wanted(event)).count()
    }

    pub fn stats(&mut self) -> PredictionStats {
        self.lab.client(self.player).prediction_stats()
    }

    pub fn truth(&mut self) -> Walk {
        self.lab.server().state::<Walker>(self.entity).unwrap().clone()
    }

    pub fn predicted(&mut self) -> Walk {
        self.lab.client(self.player).state::<Walker>(self.entity).unwrap().clone()
    }

    pub fn shove(&mut self, by: impl Into<Vec3>) {
        self.lab.server_mut().edit::<Walker>(self.entity, |walk, _| walk.position += by.into()).unwrap();
    }

    /// From where the player is shown to where the server has it.
    pub fn error_m(&mut self) -> f64 {
        self.lab.shown(self.player, self.entity).unwrap().position.distance(self.truth().position)
    }

    /// How far the player's simulation is ahead of the server's, in ticks.
    pub fn lead_ticks(&mut self) -> i64 {
        self.stats().tick.number() - self.lab.server().tick().number()
    }
}

pub fn lab_of(kinds: impl IntoIterator<Item = Kind>) -> Lab {
    Lab::new(kinds.into_iter().fold(Schema::new("prediction"), Schema::with_kind), 1).unwrap()
}

/// The velocity seen from each frame to the next.
pub fn velocities(drawn: &[Drawn]) -> Vec<Vec3> {
    let between = |two: &[Drawn]| (two[1].shown.position - two[0].shown.position) / (two[1].t_s - two[0].t_s);
    drawn.windows(2).map(between).collect()
}

/// The most by which a frame's step differs from the one before, at even frames.
pub fn jolt_m(drawn: &[Drawn]) -> f64 {
    let at = |frame: &Drawn| frame.shown.position;
    largest(
        drawn.windows(3).map(|three| (at(&three[2]) - at(&three[1])).distance(at(&three[1]) - at(&three[0]))),
    )
}
