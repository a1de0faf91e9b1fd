//! A match in which properties change four times a second: a soldier who changes hands, a scoreboard, and a late joiner.

use std::collections::BTreeMap;

use inphase::{Authority, EntityId, Kind, Property, Schema, SharedTime, View};
use inphase_lab::{Lab, Link, PeerId};
use inphase_record::{Playback, Recorder};

use crate::scene::{Scratch, circling};

pub const NAME: Property<String> = Property::new("name");
pub const HEALTH: Property<u16> = Property::new("health");
pub const AMMO: Property<BTreeMap<String, u16>> = Property::map("ammo").written_by_authority();
pub const WAYPOINT: Property<(u8, u8)> = Property::new("waypoint").for_controller();
pub const FEED: Property<Vec<String>> = Property::list("feed");

/// It would do harm as markup or as a formula.
pub const PLAYER: &str = "=1+1;<img src=x onerror=alert(1)>";
pub const STEP_S: f64 = 0.25;
const HANDOVER_STEP: u16 = 12;
const LATE_JOIN_STEP: u16 = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    pub health: u16,
    pub ammo: BTreeMap<String, u16>,
    pub feed: Vec<String>,
}

pub struct Skirmish {
    pub lab: Lab,
    pub players: [PeerId; 2],
    pub soldier: EntityId,
    pub board: EntityId,
    /// Without motion or properties.
    pub marker: EntityId,
    /// What each step wrote, and when.
    pub written: Vec<(SharedTime, Values)>,
}

impl Skirmish {
    /// The players' round trips are 150 ms, with loss.
    pub fn new() -> Self {
        let soldier =
            Kind::new("soldier").with_view(View::Buffered).with_property(NAME).with_property(HEALTH);
        let schema = Schema::new("skirmish")
            .with_kind(soldier.with_property(AMMO).with_property(WAYPOINT))
            .with_kind(Kind::new("scoreboard").without_motion().with_property(FEED))
            .with_kind(Kind::new("marker").without_motion());
        let mut lab = Lab::new(schema, 7).unwrap();
        let players = [(); 2].map(|()| lab.connect(Link::from_rtt_ms(150.0).with_loss_percent(3.0)).unwrap());
        lab.run_until_joined().unwrap();
        let (start, owner) = (circling(lab.now_s()), Authority::Owner(lab.client_id(players[0])));
        let server = lab.server_mut();
        let soldier = server.spawn("soldier", start, &[]).unwrap();
        let [board, marker] = ["scoreboard", "marker"].map(|kind| server.spawn_without_motion(kind).unwrap());
        server.set_property(soldier, NAME, PLAYER.to_owned()).unwrap();
        server.set_property(soldier, WAYPOINT, (0x1e, 5)).unwrap();
        server.set_authority(soldier, owner).unwrap();
        let mut skirmish = Self { lab, players, soldier, board, marker, written: Vec::new() };
        skirmish.run_for(1.0);
        skirmish
    }

    /// Plays while the late joiner is recorded, and with `everyone` the server and the players too.
    pub fn record(&mut self, steps: u16, everyone: bool) -> Scratch {
        let scratch = Scratch::new();
        let recorder = Recorder::create(&scratch.file).unwrap().waiting_for_disk();
        if everyone {
            recorder.record_server(self.lab.server_mut());
            recorder.record_client(self.lab.client_mut(self.players[0]), "first");
            recorder.record_client(self.lab.client_mut(self.players[1]), "second");
        }
        self.run_for(STEP_S);
        for step in 0..steps {
            if step == LATE_JOIN_STEP {
                let late = self.lab.connect(Link::from_rtt_ms(40.0)).unwrap();
                recorder.record_client(self.lab.client_mut(late), "late");
            }
            self.step();
        }
        self.run_for(1.0);
        recorder.finish().unwrap();
        scratch
    }

    pub fn step(&mut self) {
        let (step, soldier) = (self.written.len() as u16, self.soldier);
        let mut values = self.written.last().map(|(_, values)| values.clone()).unwrap_or_default();
        values.health = 1000 - step;
        // At the front, in the middle and at the end in turn.
        values.feed.insert(values.feed.len() * usize::from(step % 3) / 2, format!("round {step}"));
        if values.feed.len() > 12 {
            values.feed.remove(usize::from(step % 13));
        }
        // Nothing is on its way when the soldier changes hands, since the server would refuse it.
        if step.abs_diff(HANDOVER_STEP) > 2 {
            values.ammo.insert(format!("slot {}", step % 5), step);
            values.ammo.remove(&format!("slot {}", (step + 2) % 5));
            let owner = self.players[usize::from(step > HANDOVER_STEP)];
            self.lab.client_mut(owner).set_property(soldier, AMMO, &values.ammo).unwrap();
        }
        let next_owner = Authority::Owner(self.lab.client_id(self.players[1]));
        let server = self.lab.server_mut();
        server.set_property(soldier, HEALTH, values.health).unwrap();
        server.set_property(self.board, FEED, &values.feed).unwrap();
        if step == HANDOVER_STEP {
            server.set_authority(soldier, next_owner).unwrap();
        }
        self.written.push((server.now(), values));
        self.run_for(STEP_S);
    }

    pub fn run_for(&mut self, seconds: f64) {
        let soldier = self.soldier;
        self.lab.run_for(seconds, |lab, peer| {
            if peer != PeerId::SERVER {
                let (motion, client) = (circling(lab.now_s()), lab.client_mut(peer));
                while client.poll_event().is_some() {}
                if client.entity(soldier).is_some_and(|soldier| soldier.is_owned()) {
                    client.publish(soldier, motion).unwrap();
                }
            }
        });
    }

    /// What a playback has, this long after a step.
    pub fn played(&self, playback: &mut Playback, step: usize, after_s: f64) -> Values {
        playback.seek(self.written[step].0.secs_since(playback.recording().start()) + after_s).unwrap();
        let [soldier, board] = [self.soldier, self.board].map(|id| playback.entity(id).unwrap());
        assert_eq!(soldier.property(NAME).unwrap(), PLAYER);
        Values {
            health: soldier.property(HEALTH).unwrap(),
            ammo: soldier.property(AMMO).unwrap(),
            feed: board.property(FEED).unwrap(),
        }
    }
}
