//! The trait that a game implements to have its movement predicted, and what its `step` can reach.

use std::any::{Any, type_name};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::combat::{
    self, HitReport, Impact, Launch, Obstacles, Poses, SeenWorld, Shooter, Sweep, TargetPose, Viewpoint,
};
use super::cue_policy::CuePolicy;
use super::tick::Tick;
use crate::ids::EntityId;
use crate::motion::{Body, Motion, Signal, Vec3};
use crate::properties::{EntityProperties, Property};
use crate::schema::{HitShape, Stepping};
use crate::view::Predictability;

/// Outlasts a burst of loss and the gap that a simulated view spans, yet stops a vanished player soon.
pub(super) const GUESS_LIMIT: Duration = Duration::from_millis(500);

/// A value that can be copied into a history and sent exactly. Derive `Clone`, `Serialize` and `Deserialize`.
///
/// Equal values must serialise alike, so use `BTreeMap` rather than `HashMap`.
pub trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// A simulation of one entity that knows nothing of networks. `self` is its configuration.
///
/// [`step`](Self::step) is run again whenever the past is corrected, so it must be pure: whatever it changes
/// lives in `State` or `Aux`, and whatever it causes is raised as a `Cue`. Use `()` for a type you do not need.
///
/// A client that [owns](crate::Authority::Owner) an entity hands over its own `State` and `Aux`, of which the server
/// checks only the motion. So clients can own a kind with a model only if you make it
/// [`ownable`](crate::Kind::ownable).
pub trait Model: Sized + Send + Sync + 'static {
    /// What the player asks for in one step. It comes from a client, so `step` must limit it.
    type Input: Data + Default;
    /// Everything that evolves from step to step.
    type State: Data;
    /// What `step` reads but rarely changes, such as a speed buff. It costs no bytes while it stands still.
    type Aux: Data + Default;
    /// An event raised in `step`, such as a footstep or a shot.
    type Cue: Data;
    /// What the server notes about a step for its controller to see, with the `debug-buffer` feature.
    type Debug: Data;
    /// The part of the game that `step` borrows, such as its collision geometry.
    type World: Any;

    /// The state of an entity that spawns with this motion, or is taken over from an owner without a model.
    fn start(&self, motion: &Motion) -> Self::State;

    /// Advances `state` by [`step.seconds()`](Step::seconds).
    fn step(&self, state: &mut Self::State, input: &Self::Input, step: &mut Step<'_, Self>);

    /// What viewers see of `state`: in the world, or in the frame of the [`base`](Self::base) if there is one.
    fn motion(&self, state: &Self::State) -> Motion;

    /// The entity that this one is riding on.
    fn base(&self, _state: &Self::State) -> Option<EntityId> {
        None
    }

    /// The signals that this model publishes. They are added to the kind that it is bound to.
    fn signals(&self) -> Vec<Signal> {
        Vec::new()
    }

    /// Writes one value for each of [`signals`](Self::signals), in the same order.
    fn signal_values(&self, _state: &Self::State, _aux: &Self::Aux, _values: &mut [f64]) {}

    /// Moves `state` to a motion in the world, for a teleport. The default starts afresh there.
    fn place(&self, state: &mut Self::State, motion: &Motion) {
        *state = self.start(motion);
    }

    /// What shots can hit of the entity, unless its kind has [shapes of its own](crate::Kind::with_hit_shape).
    fn hit_shapes(&self) -> Vec<HitShape> {
        Vec::new()
    }

    /// Applies a [hit](Step::hit) on the server. Its `push` is in the axes of the entity's [`base`](Self::base).
    ///
    /// The default [places](Self::place) an entity that has no base where it is, with the push added to its velocity.
    fn take_hit(&self, state: &mut Self::State, hit: &HitReport) {
        let motion = self.motion(state);
        if hit.push != Vec3::ZERO && self.base(state).is_none() {
            self.place(state, &motion.with_velocity(motion.velocity.unwrap_or_default() + hit.push));
        }
    }

    /// Whether the entity's life is over, as a projectile's is when it hits. The server then despawns it.
    fn is_finished(&self, _state: &Self::State) -> bool {
        false
    }

    /// Whether steps are ticks or the controller's frames.
    fn stepping(&self) -> Stepping {
        Stepping::Fixed
    }

    /// Whether [`View::Auto`](crate::View::Auto) may show viewers the present. By default each entity has to prove
    /// predictable. A kind's [settings](crate::ViewSettings::predictability) can say otherwise.
    fn predictability(&self) -> Predictability {
        Predictability::Measured
    }

    /// What peers know the model by, in 1 to 64 bytes. Peers whose names differ refuse each other.
    ///
    /// The default is the type's name, without its path or parameters. State one, and you can rename the type.
    fn name(&self) -> &str {
        short_name(type_name::<Self>())
    }

    /// Peers whose versions differ refuse each other. Raise it when `step` or its configuration changes.
    fn version(&self) -> u64 {
        0
    }

    /// A number that differs whenever the part of `world` that every peer must share does. A client whose number is
    /// not the server's gets [`ModelFault::WrongWorld`](super::ModelFault::WrongWorld).
    ///
    /// It is called in every frame, so work it out as the world is built. With `None`, the default, nothing is compared.
    fn world_digest(&self, _world: &Self::World) -> Option<u64> {
        None
    }

    /// Whether a prediction that differs from the server's state is worth a replay. By default, always.
    fn should_reconcile(&self, _predicted: &Self::State, _truth: &Self::State) -> bool {
        true
    }

    /// The state to show `fraction` of the way between two steps. By default, the later one.
    ///
    /// Pose and signals are blended without this; implement it to draw other parts of the state smoothly.
    fn interpolate(&self, _from: &Self::State, to: &Self::State, _fraction: f64) -> Self::State {
        to.clone()
    }

    /// One input for a step that two were given for: frames are faster than ticks, or `earlier` came late.
    ///
    /// The default keeps `later`. To make each tap act exactly once, carry taps over from `earlier` here and
    /// clear them in [`held_input`](Self::held_input).
    fn merge_inputs(&self, _earlier: &Self::Input, later: &Self::Input) -> Self::Input {
        later.clone()
    }

    /// What remains of `input` once a step has used it: sticks and held keys, but not taps.
    fn held_input(&self, input: &Self::Input) -> Self::Input {
        input.clone()
    }

    /// The input for a step whose own is missing, `age` after the `last` known one.
    ///
    /// The default holds the last input for half a second, then lets go.
    fn guess_input(&self, last: &Self::Input, age: Duration) -> Self::Input {
        if age <= GUESS_LIMIT { self.held_input(last) } else { Self::Input::default() }
    }

    /// Who gets a cue, and how. By default everyone does, reliably, and its controller plays it at once.
    fn cue_policy(&self, _cue: &Self::Cue) -> CuePolicy {
        CuePolicy::EVERYONE
    }

    /// Whether two cues that differ are one event, such as a landing whose speed a replay has changed.
    fn is_same_cue(&self, _played: &Self::Cue, _raised: &Self::Cue) -> bool {
        false
    }
}

/// A type's name without its path or parameters.
pub(super) fn short_name(type_name: &str) -> &str {
    let path = type_name.split('<').next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or(path)
}

/// The context of one call to [`Model::step`].
pub struct Step<'a, M: Model> {
    pub(crate) entity: EntityId,
    pub(crate) tick: Tick,
    pub(crate) seconds: f64,
    pub(crate) input_age: Option<Duration>,
    pub(crate) world: &'a M::World,
    pub(crate) surroundings: &'a dyn Surroundings,
    pub(crate) aux: &'a mut Arc<M::Aux>,
    pub(crate) effects: &'a mut Effects<M>,
    pub(crate) viewpoint: &'a Viewpoint<'a>,
    /// The entity's own pose as the move starts. Few steps ask for it.
    pub(crate) own_pose: &'a dyn Fn() -> TargetPose,
    pub(crate) shooter: &'a mut Shooter,
}

impl<'a, M: Model> Step<'a, M> {
    /// The entity being stepped.
    pub fn entity(&self) -> EntityId {
        self.entity
    }

    /// The tick that this step ends at, or ends within.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The length of this step. Slowing the world makes steps rarer, not shorter.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// `None` if the input is the player's own for this step. If it is [a guess](Model::guess_input), the time
    /// since the last real one.
    pub fn input_age(&self) -> Option<Duration> {
        self.input_age
    }

    /// The game's world.
    pub fn world(&self) -> &'a M::World {
        self.world
    }

    /// Where another entity is in the world as this step begins, unsmoothed.
    ///
    /// It is exact for an entity that this peer also steps, and the best estimate for any other.
    pub fn body(&self, entity: EntityId) -> Option<Body> {
        self.surroundings.body(entity)
    }

    /// The [`body`](Self::body) of every other entity of a kind, in the order of their ids.
    pub fn bodies(&self, kind: &str) -> impl Iterator<Item = (EntityId, Body)> + use<'a, M> {
        let (surroundings, own) = (self.surroundings, self.entity);
        let others = surroundings.entities(kind).into_iter().filter(move |&entity| entity != own);
        others.filter_map(move |entity| Some((entity, surroundings.body(entity)?)))
    }

    /// The name of an entity's kind, if this peer knows the entity.
    pub fn kind_of(&self, entity: EntityId) -> Option<&'a str> {
        self.surroundings.kind_of(entity)
    }

    /// How far this peer has carried another entity's [`body`](Self::body) past the newest that it knows of it. An
    /// estimate passes through whatever stopped the entity in that time. Zero where it is exact.
    pub fn extrapolated_s(&self, entity: EntityId) -> f64 {
        self.surroundings.extrapolated_s(entity)
    }

    /// Every other entity that rides on `base`, in the order of their ids.
    ///
    /// Unlike a body, this is the newest that is known, so it counts the steps already run in this tick. Of two entities
    /// that want one place, the second to be stepped finds the first there.
    pub fn riders(&self, base: EntityId) -> impl Iterator<Item = EntityId> + use<M> {
        let own = self.entity;
        self.surroundings.riders(base).into_iter().filter(move |&rider| rider != own)
    }

    /// The newest known value of an entity's signal, as for [`riders`](Self::riders). `None` if this peer does not know
    /// the entity, or its kind sends viewers no such signal.
    pub fn signal(&self, entity: EntityId, name: &str) -> Option<f64> {
        self.surroundings.signal(entity, name)
    }

    /// The newest known value of a property of the entity being stepped.
    ///
    /// A client learns of a change half a round trip late, and is corrected once for the steps between. It reads `None`
    /// for a property that is not sent to it, so let a step depend only on those that are.
    pub fn property<T>(&self, property: Property<T>) -> Option<T> {
        self.property_of(self.entity, property)
    }

    /// As [`property`](Self::property), of any entity: whether a door is locked, say.
    pub fn property_of<T>(&self, entity: EntityId, property: Property<T>) -> Option<T> {
        property.read(self.surroundings.properties(entity)?)
    }

    /// The entity's `Aux`.
    pub fn aux(&self) -> &M::Aux {
        self.aux
    }

    /// Changes `Aux` from this step on, predictively. Each call may copy it, so call this only to write.
    pub fn aux_mut(&mut self) -> &mut M::Aux {
        Arc::make_mut(self.aux)
    }

    /// Raises a cue. It plays once, however often this step is replayed.
    pub fn raise(&mut self, cue: M::Cue) {
        self.effects.cues.push(cue);
    }

    /// Says that this step jumped, so that nobody is shown a pose in between.
    pub fn mark_teleport(&mut self) {
        self.effects.teleported = true;
    }

    /// Notes something about this step. `note` runs only on a server built with the `debug-buffer` feature.
    pub fn debug(&mut self, note: impl FnOnce() -> M::Debug) {
        if cfg!(feature = "debug-buffer") && self.effects.wants_debug {
            self.effects.debug = Some(note());
        }
    }
}

/// Shots. An `offset` is from the entity's own position as its player saw it, or else as the step starts. Offsets and
/// directions are in the axes of the entity's [base](Model::base), or of the world if it has none.
impl<M: Model> Step<'_, M> {
    /// The first thing that a ray meets: the level, or another entity's [hit shapes](HitShape) as the player saw them.
    ///
    /// It passes through the entity that fired, that entity's bases and its riders.
    pub fn cast_ray(&mut self, offset: Vec3, displacement: Vec3) -> Option<Impact>
    where
        M::World: Obstacles,
    {
        self.cast_ball(offset, displacement, 0.0)
    }

    /// As [`cast_ray`](Self::cast_ray), for a ball.
    pub fn cast_ball(&mut self, offset: Vec3, displacement: Vec3, radius_m: f64) -> Option<Impact>
    where
        M::World: Obstacles,
    {
        if !(offset.length() + displacement.length() + radius_m).is_finite() || radius_m < 0.0 {
            return None;
        }
        let (level, mut seen) = (self.world, self.seen_world());
        let frame = seen.frame()?;
        let [from, true_from] = seen.muzzle(frame, offset)?;
        let sweep = Sweep { from, displacement: frame.rotation * displacement, radius_m };
        combat::cast(&mut seen, level, sweep, true_from)
    }

    /// Every other entity that has a hit shape within `radius_m` of a point in the world, with none of the level in
    /// between. The nearest comes first. A projectile's blast reaches whoever fired it too.
    pub fn blast(&mut self, centre: Vec3, radius_m: f64) -> Vec<Impact>
    where
        M::World: Obstacles,
    {
        if !(centre.length() + radius_m).is_finite() {
            return Vec::new();
        }
        let level = self.world;
        combat::blast(&mut self.seen_world(), level, centre, radius_m)
    }

    /// Where in the world a cast from `offset` starts, for a tracer. `None` while the entity's base is unknown.
    pub fn muzzle(&mut self, offset: Vec3) -> Option<Vec3> {
        let seen = self.seen_world();
        Some(seen.muzzle(seen.frame()?, offset)?[0])
    }

    /// Strikes the entity of an impact, if it has one. `push` is added to its velocity, in the world's axes.
    ///
    /// Only the server's step counts. It calls the target's [`take_hit`](Model::take_hit), and tells its game with
    /// [`ModelEvent::Hit`](super::ModelEvent::Hit). To show the shooter a hit at once, raise a cue too.
    pub fn hit(&mut self, impact: &Impact, damage: f64, push: Vec3) {
        let Some(target) = impact.entity else { return };
        let (by, projectile) = match self.shooter.launcher {
            Some(launcher) => (launcher, Some(self.entity)),
            None => (self.entity, None),
        };
        let Impact { shape, point, .. } = *impact;
        self.shooter.hits.push(HitReport { target, by, projectile, shape, point, damage, push });
        self.shooter.is_active = true;
    }

    /// Launches an entity of a [projectile](crate::Kind::projectile) kind as this step ends, and returns its id. The
    /// position of `motion` is an offset. Its velocity is added to that of the base.
    ///
    /// However often the step is replayed there is one projectile, with the same id on every peer. Its own casts go on
    /// seeing the world as this entity's player does. `None` while the entity's base is unknown.
    pub fn launch(&mut self, kind: &str, motion: Motion) -> Option<EntityId> {
        let seen = self.seen_world();
        let frame = seen.frame()?;
        let [position, _] = seen.muzzle(frame, motion.position)?;
        let carried = frame.velocity + frame.spin.cross(position - frame.position);
        let launched = Motion::new(position, frame.rotation * motion.rotation)
            .with_velocity(carried + frame.rotation * motion.velocity.unwrap_or_default())
            .with_spin(frame.rotation * motion.spin.unwrap_or_default());
        let Shooter { launched_before, launches, .. } = self.shooter;
        let entity = self.entity.projectile(launched_before.wrapping_add(launches.len() as u32));
        let muzzle = frame.rotation * motion.position;
        launches.push(Launch { entity, kind: kind.to_owned(), motion: launched, muzzle });
        Some(entity)
    }

    /// For a projectile, the entity that fired it.
    pub fn launcher(&self) -> Option<EntityId> {
        self.shooter.launcher
    }

    fn seen_world(&mut self) -> SeenWorld<'_> {
        SeenWorld::new(*self.viewpoint, self.entity, (self.own_pose)(), self.shooter)
    }
}

/// The [`body`](Step::body) of every entity but the one being stepped.
impl<M: Model> Poses for Step<'_, M> {
    fn pose(&self, entity: EntityId) -> Option<Body> {
        if entity == self.entity { None } else { self.body(entity) }
    }

    fn entities(&self, kind: &str) -> Vec<EntityId> {
        self.surroundings.entities(kind)
    }
}

/// The other entities, as they are when a step begins.
pub(crate) trait Surroundings {
    fn body(&self, entity: EntityId) -> Option<Body>;

    /// In the order of their ids, so that every peer meets them in the same order.
    fn entities(&self, kind: &str) -> Vec<EntityId>;

    fn kind_of(&self, entity: EntityId) -> Option<&str>;

    fn extrapolated_s(&self, entity: EntityId) -> f64;

    /// In the order of their ids.
    fn riders(&self, base: EntityId) -> Vec<EntityId>;

    fn signal(&self, entity: EntityId, name: &str) -> Option<f64>;

    fn properties(&self, entity: EntityId) -> Option<EntityProperties<'_>>;
}

/// What steps have caused outside their state.
pub(crate) struct Effects<M: Model> {
    pub cues: Vec<M::Cue>,
    pub teleported: bool,
    pub wants_debug: bool,
    pub debug: Option<M::Debug>,
}

impl<M: Model> Effects<M> {
    pub fn new(wants_debug: bool) -> Self {
        Self { cues: Vec::new(), teleported: false, wants_debug, debug: None }
    }
}

impl TargetPose {
    pub(crate) fn of<M: Model>(model: &M, state: &M::State) -> Self {
        let Motion { position, rotation, velocity, spin, .. } = model.motion(state);
        let (velocity, spin) = (velocity.unwrap_or_default(), spin.unwrap_or_default());
        Self { body: Body { position, rotation, velocity, spin }, base: model.base(state), shapes: 0 }
    }
}
