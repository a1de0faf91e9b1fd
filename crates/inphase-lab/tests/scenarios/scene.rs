//! The set-up that most scenarios share: an owner moves one entity, and a viewer watches it.

use inphase::{EntityId, Kind, Motion, Schema, Shown, TrackStats, Vec3, View};
use inphase_lab::{Lab, Link, Peer, PeerId};

pub const KIND: &str = "vehicle";

pub struct Scene {
    pub lab: Lab,
    pub owner: PeerId,
    pub viewer: PeerId,
    pub entity: EntityId,
}

/// One frame of the viewer in which the entity was visible.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    /// The frame's true time.
    pub t_s: f64,
    /// The true time of the instant depicted.
    pub shown_t_s: f64,
    pub shown: Shown,
    pub stats: TrackStats,
}

impl Seen {
    pub fn by(viewer: PeerId, entity: EntityId, lab: &mut Lab) -> Option<Self> {
        let (shown, stats) =
            lab.client(viewer).entity(entity).map(|entity| (entity.shown(), entity.stats()))?;
        Some(Self { t_s: lab.now_s(), shown_t_s: lab.true_s(shown.time), shown, stats })
    }

    pub fn delay_s(&self) -> f64 {
        self.t_s - self.shown_t_s
    }

    /// The distance from where the path was at the instant depicted.
    pub fn error_m(&self, path: impl Fn(f64) -> Motion) -> f64 {
        self.shown.position.distance(path(self.shown_t_s).position)
    }
}

impl Scene {
    /// Two like clients. The entity is spawned on `path` as soon as they have joined.
    pub fn new(kind: Kind, peer: impl Into<Peer>, path: impl Fn(f64) -> Motion) -> Self {
        let peer = peer.into();
        Self::in_lab(lab(kind), peer.clone(), peer, path)
    }

    pub fn in_lab(mut lab: Lab, owner: Peer, viewer: Peer, path: impl Fn(f64) -> Motion) -> Self {
        let (owner, viewer) = (lab.connect(owner).unwrap(), lab.connect(viewer).unwrap());
        lab.run_until_joined().unwrap();
        lab.update(owner);
        let start = path(lab.now_s());
        let entity = lab.client_mut(owner).spawn(KIND, start, &[]).unwrap();
        Self { lab, owner, viewer, entity }
    }

    /// Publishes `path`, a function of true time, in each of the owner's frames, and returns the viewer's.
    pub fn fly(&mut self, seconds: f64, path: impl Fn(f64) -> Motion) -> Vec<Seen> {
        let Self { owner, entity, .. } = *self;
        self.play(seconds, |lab| {
            let motion = path(lab.now_s());
            lab.client_mut(owner).publish(entity, motion).unwrap();
        })
    }

    /// Calls `owner_frame` in each of the owner's frames, and returns the viewer's.
    pub fn play(&mut self, seconds: f64, mut owner_frame: impl FnMut(&mut Lab)) -> Vec<Seen> {
        let mut seen = Vec::new();
        self.lab.run_for(seconds, |lab, peer| {
            if peer == self.owner {
                owner_frame(lab);
            } else if peer == self.viewer {
                seen.extend(Seen::by(peer, self.entity, lab));
            }
        });
        seen
    }
}

pub fn kind(view: View) -> Kind {
    Kind::new(KIND).with_view(view).always_relevant()
}

pub fn lab(kind: Kind) -> Lab {
    Lab::new(Schema::new("scenarios").with_kind(kind), 1).unwrap()
}

/// A link with a little jitter: 5% of the round trip either way.
pub fn link(rtt_ms: f64) -> Link {
    Link::from_rtt_ms(rtt_ms).with_jitter_ms(rtt_ms / 20.0)
}

/// A client on [`link`] whose shared time has no error.
pub fn exact(rtt_ms: f64) -> Peer {
    Peer::on(link(rtt_ms)).with_exact_clock()
}

/// Along x at a constant speed.
pub fn straight(speed_mps: f64) -> impl Fn(f64) -> Motion + Copy {
    move |t_s| Motion::at(Vec3::X * (speed_mps * t_s)).with_velocity(Vec3::X * speed_mps)
}

/// Round a circle of 100 m at 30 m/s.
pub fn circle(t_s: f64) -> Motion {
    let (sin, cos) = (0.3 * t_s).sin_cos();
    Motion::at([100.0 * cos, 100.0 * sin, 0.0]).with_velocity([-30.0 * sin, 30.0 * cos, 0.0])
}

/// The largest of some values, of which there must be at least one. A NaN is the largest.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).expect("nothing was seen")
}

/// The largest share by which the speed from one frame to the next differs from the true one.
pub fn speed_error(seen: &[Seen], speed_mps: f64) -> f64 {
    let speed =
        |two: &[Seen]| two[1].shown.position.distance(two[0].shown.position) / (two[1].t_s - two[0].t_s);
    largest(seen.windows(2).map(|two| speed(two) / speed_mps - 1.0))
}
