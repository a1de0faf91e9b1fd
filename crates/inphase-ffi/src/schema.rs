//! What the peers of one game agree on.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr::null;
use std::sync::Mutex;

use inphase::{Kind, OwnerLimits, Schema, WhenOwnerLeaves};

use crate::args::{array, choose, refuse_unused, text, unless_infinite};
use crate::growable::{self, Config};
use crate::handle::{apply, borrow, create, destroy, handle, with};
use crate::hit::InphaseHitShape;
use crate::kinds::Kinds;
use crate::message::{InphaseMessage, MessageHandle};
use crate::model::InphaseModel;
use crate::motion::InphaseVec3;
use crate::movement::aircraft::settings::InphaseAircraftSettings;
use crate::movement::car::settings::InphaseCarSettings;
use crate::movement::character::settings::InphaseCharacterSettings;
use crate::movement::{self, CueReader};
use crate::property::{InphaseProperty, read_properties};
use crate::signal::{InphaseSignal, read_signals};
use crate::status::{InphaseStatus, Outcome, guard};
use crate::view::{InphaseView, InphaseViewSettings, read_view, read_view_settings};

/// A game's name, its kinds of entity and its messages. A server takes a client whose schema is part of its own.
///
/// It is checked and copied when a client or a server is made, and can then be destroyed.
pub struct InphaseSchema(Mutex<Declared>);
handle!(InphaseSchema, Declared, "schema");

pub(crate) struct Declared {
    pub(crate) core: Schema,
    /// For each kind.
    cue_readers: Vec<CueReader>,
}

/// What becomes of an entity when the client that controls it leaves.
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseWhenOwnerLeaves {
    /// It is despawned, even if the server spawned it. Its owner may also despawn it.
    Despawn = 0,
    /// The server slows it to rest along its path.
    CoastToRest = 1,
    /// It goes to the client that controls the fewest entities.
    PassToAnotherClient = 2,
    /// The server runs its model, or keeps its speed and turn until the server's game publishes for it.
    ServerCarriesOn = 3,
    /// What a client spawned is despawned, as is a player spawned for it. The rest goes back to the server.
    Auto = 4,
}

const WHEN_OWNER_LEAVES: [(InphaseWhenOwnerLeaves, WhenOwnerLeaves); 5] = [
    (InphaseWhenOwnerLeaves::Auto, WhenOwnerLeaves::Auto),
    (InphaseWhenOwnerLeaves::Despawn, WhenOwnerLeaves::Despawn),
    (InphaseWhenOwnerLeaves::CoastToRest, WhenOwnerLeaves::CoastToRest),
    (InphaseWhenOwnerLeaves::PassToAnotherClient, WhenOwnerLeaves::PassToAnotherClient),
    (InphaseWhenOwnerLeaves::ServerCarriesOn, WhenOwnerLeaves::ServerCarriesOn),
];

/// A sort of entity, such as a trainer aircraft or a player on foot.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InphaseKindConfig {
    /// Set by `inphase_kind_config_init`.
    pub size: usize,
    /// The values that travel with its pose, of at most 128.
    pub signals: *const InphaseSignal,
    /// How many `signals` there are.
    pub signal_count: usize,
    /// A model that moves it, or NULL if you publish its motion. Beside a ready-made one, it extends that.
    pub model: *const InphaseModel,
    /// The limits and rates of its view, or NULL for the defaults.
    pub view_settings: *const InphaseViewSettings,
    /// How this peer first shows it. Default: auto.
    pub view: MaybeUninit<InphaseView>,
    /// Default: auto.
    pub when_owner_leaves: MaybeUninit<InphaseWhenOwnerLeaves>,
    /// Any client may take an unmanned one, and its owner may hand it over.
    pub claimable: bool,
    /// Only the server may spawn one.
    pub server_only: bool,
    /// It is sent to every client, whatever the range.
    pub always_relevant: bool,
    /// A client may only predict one, never own it. This needs a model.
    pub predicted_only: bool,
    /// Any viewer may have its model's state and input, for the simulated view.
    pub simulated_by_viewers: bool,
    /// An owner must keep it between `bounds_min` and `bounds_max`.
    pub has_bounds: bool,
    /// Default 30.
    pub send_rate_hz: f64,
    /// Positions are rounded to this on the wire. Default 0.002.
    pub precision_m: f64,
    /// Attitudes are rounded to this on the wire. Default 0.05.
    pub precision_deg: f64,
    /// A state is withheld while the last one, carried on in a straight line, is this close. Default 0.
    pub tolerance_m: f64,
    /// The same for attitude. Default 0.
    pub tolerance_deg: f64,
    /// An owner that goes faster is corrected. Default `INFINITY`.
    pub max_speed_mps: f64,
    /// An owner that accelerates harder is corrected. Default `INFINITY`.
    pub max_acceleration_mps2: f64,
    /// An owner that rides further from its base's origin is corrected. Default `INFINITY`.
    pub max_base_distance_m: f64,
    /// The lowest corner of the bounds.
    pub bounds_min: InphaseVec3,
    /// The highest corner of the bounds.
    pub bounds_max: InphaseVec3,
    /// Its game state, of at most 64 properties.
    pub properties: *const InphaseProperty,
    /// How many `properties` there are.
    pub property_count: usize,
    /// A client may spawn or claim one to own it, though it has a model that the server could run.
    pub ownable: bool,
    /// It is only its properties, as a scoreboard is: in range of every client, and kept through a change of scene.
    pub without_motion: bool,
    /// Each is hidden from all but its controller until `inphase_server_set_audience` gives it a group.
    pub for_group: bool,
    /// The ready-made character moves it, or NULL.
    pub character: *const InphaseCharacterSettings,
    /// The ready-made aircraft moves it, or NULL.
    pub aircraft: *const InphaseAircraftSettings,
    /// The ready-made car moves it, or NULL.
    pub car: *const InphaseCarSettings,
    /// What shots can hit of it, of at most 16 shapes. With none, a ready-made model has its own.
    pub hit_shapes: *const InphaseHitShape,
    /// How many `hit_shapes` there are.
    pub hit_shape_count: usize,
    /// Steps can launch one, and no client can spawn one. It needs a `model` with fixed steps.
    pub projectile: bool,
}

/// Makes a schema with no kinds. Put a version in the name to keep apart builds whose messages differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_schema_create(
    name: *const c_char,
    schema: *mut *mut InphaseSchema,
) -> InphaseStatus {
    unsafe {
        create(schema, || Ok(Declared { core: Schema::new(text(name, "name")?), cue_readers: Vec::new() }))
    }
}

/// Frees a schema. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_schema_destroy(schema: *mut InphaseSchema) {
    unsafe { destroy(schema) }
}

/// Fills in the defaults. Pass `sizeof *config`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_kind_config_init(
    config: *mut InphaseKindConfig,
    size: usize,
) -> InphaseStatus {
    guard(|| unsafe { growable::init(config, size) })
}

/// Adds a kind, of at most 256. `config` may be NULL for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_schema_add_kind(
    schema: *mut InphaseSchema,
    name: *const c_char,
    config: *const InphaseKindConfig,
) -> InphaseStatus {
    unsafe {
        with(schema, |schema| {
            let (kind, cue_reader) = growable::read(config)?.to_kind(text(name, "name")?)?;
            schema.core = schema.core.clone().with_kind(kind);
            schema.cue_readers.push(cue_reader);
            Ok(())
        })
    }
}

/// Adds a type of message, of at most 256.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_schema_add_message(
    schema: *mut InphaseSchema,
    message: *const InphaseMessage,
) -> InphaseStatus {
    unsafe {
        with(schema, |schema| {
            schema.core = schema.core.clone().with_message(MessageHandle::read(message)?.definition());
            Ok(())
        })
    }
}

/// Sets how many fixed steps all models take in a second, from 5 to 500. The default is 60.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_schema_set_tick_rate(
    schema: *mut InphaseSchema,
    rate_hz: f64,
) -> InphaseStatus {
    unsafe { apply(schema, |schema| schema.core = schema.core.clone().with_tick_rate_hz(rate_hz)) }
}

pub(crate) unsafe fn read_schema(schema: *const InphaseSchema) -> Outcome<(Schema, Kinds)> {
    unsafe {
        borrow(schema, |schema| Ok((schema.core.clone(), Kinds::new(&schema.core, &schema.cue_readers)?)))
    }
}

impl Config for InphaseKindConfig {
    const INIT: &str = "inphase_kind_config_init";
}

impl Default for InphaseKindConfig {
    fn default() -> Self {
        Self {
            size: size_of::<Self>(),
            signals: null(),
            signal_count: 0,
            model: null(),
            view_settings: null(),
            view: MaybeUninit::new(InphaseView::Auto),
            when_owner_leaves: MaybeUninit::new(InphaseWhenOwnerLeaves::Auto),
            claimable: false,
            server_only: false,
            always_relevant: false,
            predicted_only: false,
            simulated_by_viewers: false,
            has_bounds: false,
            send_rate_hz: 30.0,
            precision_m: 0.002,
            precision_deg: 0.05,
            tolerance_m: 0.0,
            tolerance_deg: 0.0,
            max_speed_mps: f64::INFINITY,
            max_acceleration_mps2: f64::INFINITY,
            max_base_distance_m: f64::INFINITY,
            bounds_min: InphaseVec3::default(),
            bounds_max: InphaseVec3::default(),
            properties: null(),
            property_count: 0,
            ownable: false,
            without_motion: false,
            for_group: false,
            character: null(),
            aircraft: null(),
            car: null(),
            hit_shapes: null(),
            hit_shape_count: 0,
            projectile: false,
        }
    }
}

impl InphaseKindConfig {
    unsafe fn to_kind(self, name: &str) -> Outcome<(Kind, CueReader)> {
        let is_unused = |corner| !self.has_bounds && corner != InphaseVec3::default();
        let corners =
            [("bounds_min", is_unused(self.bounds_min)), ("bounds_max", is_unused(self.bounds_max))];
        refuse_unused(&corners, "without has_bounds")?;
        let mut limits = OwnerLimits::default();
        limits.max_speed_mps = unless_infinite(self.max_speed_mps);
        limits.max_acceleration_mps2 = unless_infinite(self.max_acceleration_mps2);
        limits.max_base_distance_m = unless_infinite(self.max_base_distance_m);
        limits.bounds = self.has_bounds.then(|| (self.bounds_min.into(), self.bounds_max.into()));
        let mut kind = Kind::new(name)
            .with_send_rate_hz(self.send_rate_hz)
            .with_precision(self.precision_m, self.precision_deg)
            .with_tolerance(self.tolerance_m, self.tolerance_deg)
            .with_owner_limits(limits)
            .with_view(unsafe { read_view(self.view) }?)
            .with_view_settings(unsafe { read_view_settings(self.view_settings) }?)
            .when_owner_leaves(unsafe {
                choose(self.when_owner_leaves, &WHEN_OWNER_LEAVES, "when_owner_leaves")
            }?);
        kind = unsafe { read_signals(self.signals, self.signal_count) }?
            .into_iter()
            .fold(kind, Kind::with_signal);
        kind = unsafe { read_properties(self.properties, self.property_count) }?
            .into_iter()
            .fold(kind, Kind::with_property);
        let (mut kind, cue_reader) = unsafe { movement::bind(kind, &self) }?;
        for shape in unsafe { array(self.hit_shapes, self.hit_shape_count, "hit_shapes") }? {
            kind = kind.with_hit_shape(unsafe { shape.read() }?);
        }
        let switches = [
            (self.claimable, Kind::claimable as fn(Kind) -> Kind),
            (self.server_only, Kind::server_only),
            (self.always_relevant, Kind::always_relevant),
            (self.predicted_only, Kind::predicted_only),
            (self.ownable, Kind::ownable),
            (self.without_motion, Kind::without_motion),
            (self.projectile, Kind::projectile),
            (self.for_group, Kind::for_group),
            (self.simulated_by_viewers, Kind::simulated_by_viewers),
        ];
        let kind =
            switches.into_iter().filter(|(is_on, _)| *is_on).fold(kind, |kind, (_, switch)| switch(kind));
        Ok((kind, cue_reader))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_kind_is_the_cores_so_that_c_and_rust_peers_agree() {
        let (kind, _) = unsafe { InphaseKindConfig::default().to_kind("plane") }.unwrap();
        assert_eq!(format!("{kind:?}"), format!("{:?}", Kind::new("plane")));
    }
}
