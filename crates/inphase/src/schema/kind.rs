//! What all entities of one sort have in common: signals, rates, precision and the server's rules for them.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::handles::{SignalId, SignalKey};
use super::hit_shape::{HitShape, active_shapes};
use super::model_info::ModelInfo;
use super::property::{PropertyDefinition, PropertyId};
use crate::digest::{digest, name_digest};
use crate::error::Error;
use crate::ids::EntityId;
use crate::motion::{Signal, Vec3};
use crate::view::{Predictability, View, ViewSettings};

/// A sort of entity, such as a trainer aircraft or a player on foot. Every setting has a default.
#[derive(Clone, Debug)]
pub struct Kind {
    pub(crate) name: String,
    pub(crate) signals: Vec<Signal>,
    pub(crate) properties: Vec<PropertyDefinition>,
    /// What handles know it and its signals by.
    pub(super) digest: u32,
    pub(super) signal_digests: Vec<u32>,
    pub(crate) has_motion: bool,
    pub(crate) is_for_group: bool,
    /// The server has it and this client's own schema does not.
    pub(crate) is_foreign: bool,
    pub(crate) send_rate_hz: f64,
    pub(crate) precision: PoseError,
    pub(crate) tolerance: PoseError,
    pub(crate) when_owner_leaves: WhenOwnerLeaves,
    pub(crate) owner_limits: OwnerLimits,
    pub(crate) claimable: bool,
    pub(crate) server_only: bool,
    pub(crate) always_relevant: bool,
    pub(crate) model: Option<ModelInfo>,
    /// Where the model's signals are among the kind's.
    pub(crate) model_signals: Range<usize>,
    /// The model's code, which a schema only carries to the session. It never travels.
    pub(crate) model_code: Option<Arc<dyn Any + Send + Sync>>,
    /// A later model has replaced an earlier one, which is a mistake.
    pub(crate) has_two_models: bool,
    pub(crate) simulated_by_viewers: bool,
    pub(crate) predicted_only: bool,
    pub(crate) ownable: bool,
    pub(crate) is_projectile: bool,
    pub(crate) hit_shapes: Vec<HitShape>,
    /// The shapes are its model's, and give way to any of the game's own.
    pub(crate) has_models_hit_shapes: bool,
    pub(crate) view: View,
    pub(crate) view_settings: ViewSettings,
    /// What the model says, for settings that leave it open.
    pub(crate) model_predictability: Predictability,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PoseError {
    pub metres: f64,
    pub degrees: f64,
}

/// What becomes of an entity when the client that controls it leaves, or the client that spawned and released it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WhenOwnerLeaves {
    /// It is despawned, even if the server spawned it. Its owner may also despawn it.
    Despawn,
    /// The server takes it and slows it to rest along its path.
    CoastToRest,
    /// It goes to the client that controls the fewest entities, or coasts to rest if there is none.
    PassToAnotherClient,
    /// The server takes it and runs the kind's model. With no model, it keeps its speed and turn until the
    /// server's game publishes for it.
    ServerCarriesOn,
    /// What a client spawned is despawned, and what the server spawned goes back to it and coasts to rest.
    ///
    /// A player goes with its client: an entity of an unclaimable kind that the server gave it to predict, in the
    /// tick of the spawn.
    #[default]
    Auto,
}

/// What the server accepts from an owner. A state past a limit is refused, and the owner is corrected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OwnerLimits {
    /// Limits both the reported velocity and the distance covered, so it also forbids an owner's teleports.
    pub max_speed_mps: Option<f64>,
    /// Limits the change of velocity, averaged over half a second so that a collision passes.
    pub max_acceleration_mps2: Option<f64>,
    /// How far from its base's origin a rider may be. Its speed is judged on the base, so a base that turns can
    /// carry it this far. With a limit on speed, the default is 500 m.
    pub max_base_distance_m: Option<f64>,
    /// The lowest and highest corner of the box that the entity must stay in.
    pub bounds: Option<(Vec3, Vec3)>,
}

impl Kind {
    /// A kind with no signals, sent 30 times a second to 2 mm and 0.05 degrees, and shown in [`View::Auto`].
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            digest: name_digest(&name),
            name,
            signals: Vec::new(),
            properties: Vec::new(),
            signal_digests: Vec::new(),
            has_motion: true,
            is_for_group: false,
            is_foreign: false,
            model_signals: 0..0,
            send_rate_hz: 30.0,
            precision: PoseError { metres: 0.002, degrees: 0.05 },
            tolerance: PoseError::default(),
            when_owner_leaves: WhenOwnerLeaves::default(),
            owner_limits: OwnerLimits::default(),
            claimable: false,
            server_only: false,
            always_relevant: false,
            model: None,
            model_code: None,
            has_two_models: false,
            simulated_by_viewers: false,
            predicted_only: false,
            ownable: false,
            is_projectile: false,
            hit_shapes: Vec::new(),
            has_models_hit_shapes: false,
            view: View::default(),
            view_settings: ViewSettings::default(),
            model_predictability: Predictability::Measured,
        }
    }

    /// Adds a signal. A kind has at most 128.
    #[must_use]
    pub fn with_signal(mut self, signal: Signal) -> Self {
        self.signal_digests.push(digest(&(&self.name, signal.name())));
        self.signals.push(signal);
        self
    }

    /// Adds a [property](crate::Property). A kind has at most 64.
    #[must_use]
    pub fn with_property(mut self, property: impl Into<PropertyDefinition>) -> Self {
        let mut property = property.into();
        property.id = PropertyId::of(&property.name);
        self.properties.push(property);
        self
    }

    /// Makes a kind that is only its properties, such as a scoreboard. It is in range of every client, and lasts
    /// through a change of scene.
    #[must_use]
    pub fn without_motion(self) -> Self {
        Self { has_motion: false, always_relevant: true, view: View::Buffered, ..self }
    }

    /// Hides each entity of this kind from all but its controller until the server
    /// [gives it a group](crate::Server::set_audience), so that one that a client spawns is never seen by mistake.
    #[must_use]
    pub fn for_group(self) -> Self {
        Self { is_for_group: true, ..self }
    }

    /// Sends the first motion published at or after each multiple of `1 / hz`, from 0.1 to 1,000 Hz.
    #[must_use]
    pub fn with_send_rate_hz(self, hz: f64) -> Self {
        Self { send_rate_hz: hz, ..self }
    }

    /// Rounds positions (0.0001 to 10 m) and attitudes (0.001 to 5 degrees) to these steps on the wire.
    #[must_use]
    pub fn with_precision(self, metres: f64, degrees: f64) -> Self {
        Self { precision: PoseError { metres, degrees }, ..self }
    }

    /// Withholds a state while the last one, carried on at constant velocity and spin, is this close to it.
    /// Viewers that do not show it in Present also get poses rounded within this. By default only an entity at
    /// rest is withheld.
    #[must_use]
    pub fn with_tolerance(self, metres: f64, degrees: f64) -> Self {
        Self { tolerance: PoseError { metres, degrees }, ..self }
    }

    /// Chooses how this peer first shows entities of this kind.
    #[must_use]
    pub fn with_view(self, view: View) -> Self {
        Self { view, ..self }
    }

    /// Sets this peer's delay limits, bridging limit, correction rates and snap thresholds for this kind.
    #[must_use]
    pub fn with_view_settings(self, view_settings: ViewSettings) -> Self {
        Self { view_settings, ..self }
    }

    /// Chooses what becomes of an entity when the client that controls it leaves.
    #[must_use]
    pub fn when_owner_leaves(self, when_owner_leaves: WhenOwnerLeaves) -> Self {
        Self { when_owner_leaves, ..self }
    }

    /// Limits what the server accepts from an owner.
    #[must_use]
    pub fn with_owner_limits(self, owner_limits: OwnerLimits) -> Self {
        Self { owner_limits, ..self }
    }

    /// Lets any client take an unmanned entity of this kind, and lets its owner hand it to another client.
    #[must_use]
    pub fn claimable(self) -> Self {
        Self { claimable: true, ..self }
    }

    /// Lets only the server spawn this kind.
    #[must_use]
    pub fn server_only(self) -> Self {
        Self { server_only: true, ..self }
    }

    /// Sends entities of this kind to every client, whatever their range.
    #[must_use]
    pub fn always_relevant(self) -> Self {
        Self { always_relevant: true, ..self }
    }

    /// Lets any viewer have the model's whole state and input, for [`View::Simulated`].
    #[must_use]
    pub fn simulated_by_viewers(self) -> Self {
        Self { simulated_by_viewers: true, ..self }
    }

    /// Lets a client spawn or claim this kind to own it, though it has a model that the server could run. The client
    /// then moves it as it likes, within the [owner's limits](Self::with_owner_limits).
    #[must_use]
    pub fn ownable(self) -> Self {
        Self { ownable: true, ..self }
    }

    /// A client may spawn or claim this kind only to predict it, even on a server that lacks the model's code.
    #[must_use]
    pub fn predicted_only(self) -> Self {
        Self { predicted_only: true, ..self }
    }

    /// Adds a shape that shots can hit, of at most 16. With one, the kind has none of its
    /// [model's](crate::model::Model::hit_shapes). They are numbered from zero.
    #[must_use]
    pub fn with_hit_shape(mut self, shape: HitShape) -> Self {
        if std::mem::take(&mut self.has_models_hit_shapes) {
            self.hit_shapes.clear();
        }
        self.hit_shapes.push(shape);
        self
    }

    /// Makes a kind that steps can [launch](crate::model::Step::launch), and that no client can spawn. It needs a model
    /// with fixed steps.
    #[must_use]
    pub fn projectile(self) -> Self {
        Self { is_projectile: true, server_only: true, ..self }
    }

    /// The name that entities of this kind are spawned by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The signals, in the order declared.
    pub fn signals(&self) -> &[Signal] {
        &self.signals
    }

    /// The properties, in the order declared.
    pub fn properties(&self) -> &[PropertyDefinition] {
        &self.properties
    }

    /// False for a kind [without motion](Self::without_motion).
    pub fn has_motion(&self) -> bool {
        self.has_motion
    }

    pub(crate) fn property_index(&self, id: PropertyId) -> Option<u8> {
        self.properties.iter().position(|property| property.id == id).map(|index| index as u8)
    }

    #[inline]
    pub(crate) fn require_motion(&self) -> Result<(), Error> {
        if self.has_motion { Ok(()) } else { Err(Error::NoMotion(self.name.clone())) }
    }

    pub(super) fn signals_of_model(&self) -> &[Signal] {
        &self.signals[self.model_signals.clone()]
    }

    /// The view settings, with what they leave to the model filled in.
    pub(crate) fn track_settings(&self) -> ViewSettings {
        let mut settings = self.view_settings.clone();
        if settings.predictability == Predictability::Measured {
            settings.predictability = self.model_predictability;
        }
        settings
    }

    /// A bit for each hit shape that is there while the signals have these values.
    pub(crate) fn active_shapes(&self, signals: &[f64]) -> u16 {
        active_shapes(&self.hit_shapes, &self.signals, signals)
    }

    pub(crate) fn send_interval(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.send_rate_hz)
    }

    pub(crate) fn initial_signals(&self) -> Vec<f64> {
        self.signals.iter().map(|signal| signal.range.initial_value()).collect()
    }

    /// Whether an owner may despawn this entity of the kind.
    pub(crate) fn lets_owner_despawn(&self, entity: EntityId) -> bool {
        entity.spawning_client().is_some() || self.when_owner_leaves == WhenOwnerLeaves::Despawn
    }

    pub(crate) fn signal_index(&self, key: SignalKey<'_>) -> Option<usize> {
        match key {
            SignalKey::Name(name) => self.signals.iter().position(|signal| signal.name == name),
            SignalKey::Id(SignalId(handle)) => handle.find_in(&self.signal_digests, |&digest| digest),
        }
    }

    pub(super) fn find_signal(&self, key: SignalKey<'_>) -> Result<usize, Error> {
        self.signal_index(key).ok_or_else(|| match key {
            SignalKey::Name(name) => {
                Error::UnknownSignal { kind: self.name.clone(), signal: name.to_owned() }
            }
            SignalKey::Id(_) => Error::ForeignSignal(self.name.clone()),
        })
    }

    /// The index of the signal, if it can hold `value`.
    pub(crate) fn check_signal(&self, key: SignalKey<'_>, value: f64) -> Result<usize, Error> {
        let index = self.find_signal(key)?;
        let Signal { name, range, .. } = &self.signals[index];
        if !range.contains(value) {
            return Err(Error::SignalOutOfRange { signal: name.clone(), value, expected: range.to_string() });
        }
        Ok(index)
    }
}
