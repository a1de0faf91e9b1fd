//! Armed characters on open ground, for the tests of shots and projectiles.

use inphase::model::{Extended, Extension, HitReport, Model, ModelEvent, Step};
use inphase::{
    Authority, ClientEvent, EntityId, HitShape, Kind, Motion, Quat, Schema, Server, ServerConfig,
    ServerEvent, Signal, Vec3,
};
use inphase_lab::{Lab, Link, PeerId};
use inphase_movement::{Car, Character, CharacterInput, CharacterState, Geometry, Level};
use serde::{Deserialize, Serialize};

pub const EYE: Vec3 = Vec3::new(0.0, 1.5, 0.0);
pub const CHEST: Vec3 = Vec3::new(0.0, 1.0, 0.0);
pub const ROCKET_MPS: f64 = 30.0;

pub type Soldier = Extended<Arms>;

pub struct Arms;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Trigger {
    #[default]
    Released,
    Rifle(Vec3),
    Rocket(Vec3),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kit {
    pub wounds: u32,
    pub is_jammed: bool,
}

impl Extension for Arms {
    type Base = Character;
    type Input = Trigger;
    type State = Kit;
    /// A shot has hit this entity.
    type Cue = EntityId;

    fn step(&self, _: &mut CharacterState, kit: &mut Kit, trigger: &Trigger, step: &mut Step<'_, Soldier>) {
        match *trigger {
            Trigger::Rifle(aim) if !kit.is_jammed => {
                if let Some(impact) = step.cast_ray(EYE, aim.normalize_or_zero() * 200.0)
                    && let Some(entity) = impact.entity
                {
                    step.hit(&impact, 1.0, Vec3::ZERO);
                    step.raise_added(entity);
                }
            }
            Trigger::Rocket(aim) if !kit.is_jammed => {
                step.launch("rocket", Motion::at(EYE).with_velocity(aim.normalize_or_zero() * ROCKET_MPS));
            }
            _ => {}
        }
    }

    fn take_hit(&self, kit: &mut Kit, hit: &HitReport) {
        kit.wounds += hit.damage as u32;
    }

    fn signals(&self) -> Vec<Signal> {
        vec![Signal::integer("wounds")]
    }

    fn signal_values(&self, kit: &Kit, values: &mut [f64]) {
        values[0] = kit.wounds.into();
    }

    fn merge_inputs(&self, earlier: &Trigger, later: &Trigger) -> Trigger {
        if matches!(later, Trigger::Released) { *earlier } else { *later }
    }

    fn held_input(&self, _: &Trigger) -> Trigger {
        Trigger::Released
    }
}

/// It flies straight for 6 s, and throws upwards whatever is within a metre of where it bursts.
pub struct Rocket;

impl Model for Rocket {
    type Input = ();
    /// Its position, its velocity, and the seconds that it has left.
    type State = (Vec3, Vec3, f64);
    type Aux = ();
    type Cue = EntityId;
    type Debug = ();
    type World = Level;

    fn start(&self, motion: &Motion) -> Self::State {
        (motion.position, motion.velocity.unwrap_or_default(), 6.0)
    }

    fn step(&self, (position, velocity, left_s): &mut Self::State, (): &(), step: &mut Step<'_, Self>) {
        let way = *velocity * step.seconds();
        let impact = step.cast_ball(Vec3::ZERO, way, 0.1);
        *position += way.clamp_length_max(impact.map_or(f64::MAX, |impact| impact.distance_m));
        *left_s = if impact.is_some() { 0.0 } else { *left_s - step.seconds() };
        if impact.is_some() {
            for reached in step.blast(*position, 1.0) {
                step.hit(&reached, 10.0, Vec3::Y * 5.0);
                step.raise(reached.entity.unwrap());
            }
        }
    }

    fn motion(&self, &(position, velocity, _): &Self::State) -> Motion {
        Motion::at(position).with_velocity(velocity)
    }

    fn is_finished(&self, state: &Self::State) -> bool {
        state.2 <= 0.0
    }
}

pub fn bad_link() -> Link {
    Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0)
}

/// Flat ground, with boxes that are each a centre and a size.
pub fn level(boxes: &[([f64; 3], [f64; 3])]) -> Level {
    let mut geometry = Geometry::new();
    for &(centre, size) in [([0.0, -0.5, 0.0], [2000.0, 1.0, 2000.0])].iter().chain(boxes) {
        geometry.add_box(centre, Quat::IDENTITY, size).unwrap();
    }
    let (mut level, mut door) = (Level::new(geometry), Geometry::new());
    door.add_box([0.0, 1.5, 0.0], Quat::IDENTITY, [3.0, 3.0, 0.1]).unwrap();
    level.set_kind_shapes("door", door);
    level.set_kind_seats("car", Car::default().seats()).unwrap();
    level
}

pub struct Range {
    pub lab: Lab,
    pub hits: Vec<HitReport>,
    pub events: Vec<(PeerId, ClientEvent)>,
}

impl Range {
    pub fn new(seed: u64) -> Self {
        Self::with(Character::default(), ServerConfig::default(), seed)
    }

    pub fn with(character: Character, config: ServerConfig, seed: u64) -> Self {
        let schema = Schema::new("range")
            .with_kind(Kind::new("soldier").with_model(Extended::new(character, Arms)).ownable())
            .with_kind(Kind::new("rocket").with_model(Rocket).projectile())
            .with_kind(Kind::new("car").with_model(Car::default()))
            .with_kind(Kind::new("door"))
            .with_kind(Kind::new("drone").with_hit_shape(HitShape::ball(CHEST, 0.3)));
        let mut server = Server::new(schema.clone(), config).unwrap();
        server.set_world(level(&[]));
        Self { lab: Lab::with_server(server, schema, seed), hits: Vec::new(), events: Vec::new() }
    }

    pub fn join(&mut self, link: Link) -> PeerId {
        let peer = self.lab.connect(link).unwrap();
        self.lab.client_mut(peer).set_world(level(&[]));
        self.lab.run_until_joined().unwrap();
        peer
    }

    pub fn enlist(&mut self, link: Link, place: [f64; 3]) -> (PeerId, EntityId) {
        let peer = self.join(link);
        let (client, server) = (self.lab.client_id(peer), self.lab.server_mut());
        let soldier = server.spawn("soldier", Motion::at(place), &[]).unwrap();
        server.set_authority(soldier, Authority::Predicted(client)).unwrap();
        self.play(2.0, |_, _| {});
        (peer, soldier)
    }

    /// `frame` follows each peer's update.
    pub fn play(&mut self, seconds: f64, mut frame: impl FnMut(&mut Lab, PeerId)) {
        self.lab.run_for(seconds, |lab, peer| {
            if lab.peers().any(|client| client == peer) {
                self.events.extend(
                    std::iter::from_fn(|| lab.client_mut(peer).poll_event()).map(|event| (peer, event)),
                );
            }
            while let Some(event) = lab.server_mut().poll_event() {
                if let ServerEvent::Model(ModelEvent::Hit(hit)) = event {
                    self.hits.push(hit);
                }
            }
            frame(lab, peer);
        });
    }

    /// The shooter fires `count` times, `interval_s` apart, by what `trigger` makes of the way from its eye to the
    /// target's chest and of the target's velocity, as both are drawn. Then all is given time to land.
    pub fn volley(
        &mut self,
        (peer, shooter): (PeerId, EntityId),
        target: EntityId,
        (count, interval_s): (usize, f64),
        trigger: fn(Vec3, Vec3) -> Trigger,
        mut frame: impl FnMut(&mut Lab, PeerId),
    ) {
        let (mut left, mut next_s) = (count, 0.0);
        self.play(count as f64 * (interval_s + 0.02) + 3.0, |lab, whose| {
            frame(lab, whose);
            if whose == peer && left > 0 && lab.now_s() >= next_s {
                (left, next_s) = (left - 1, lab.now_s() + interval_s);
                let (me, other) = (lab.shown(peer, shooter).unwrap(), lab.shown(peer, target).unwrap());
                let base =
                    lab.client(peer).entity(shooter).unwrap().base().and_then(|base| lab.shown(peer, base));
                let into_base = base.map_or(Quat::IDENTITY, |base| base.rotation.inverse());
                let way = into_base * (other.position + CHEST - me.position) - EYE;
                let input = (CharacterInput::default(), trigger(way, other.velocity));
                lab.client_mut(peer).set_input::<Soldier>(shooter, input).unwrap();
            }
        });
    }

    pub fn hits_on(&self, target: EntityId) -> usize {
        self.hits.iter().filter(|hit| hit.target == target).count()
    }

    pub fn count_events(&self, peer: PeerId, is_counted: impl Fn(&ClientEvent) -> bool) -> usize {
        self.events.iter().filter(|(whose, event)| *whose == peer && is_counted(event)).count()
    }
}

pub fn rifle(way: Vec3, _: Vec3) -> Trigger {
    Trigger::Rifle(way)
}

/// Led so that it meets a target that keeps its velocity.
pub fn led_rocket(way: Vec3, velocity: Vec3) -> Trigger {
    Trigger::Rocket((0..8).fold(way, |aim, _| way + velocity * (aim.length() / ROCKET_MPS)))
}

/// Runs a player's soldier round a circle, too fast to be hit where it was a tenth of a second ago.
pub fn circle((peer, soldier): (PeerId, EntityId), rad_per_s: f64) -> impl FnMut(&mut Lab, PeerId) {
    move |lab, whose| {
        if whose == peer {
            let keys = CharacterInput::default().with_stick(0.0, 1.0).with_yaw_rad(lab.now_s() * rad_per_s);
            lab.client_mut(peer).set_input::<Soldier>(soldier, (keys, Trigger::Released)).unwrap();
        }
    }
}

/// Moves one of the server's entities along x at 10 m/s, 20 m down range.
pub fn crossing(entity: EntityId, start_s: f64) -> impl FnMut(&mut Lab, PeerId) {
    move |lab, _| {
        let x = 10.0 * (lab.true_s(lab.server().now()) - start_s) - 60.0;
        lab.server_mut().publish(entity, Motion::at([x, 0.0, -20.0]).with_velocity(Vec3::X * 10.0)).unwrap();
    }
}
