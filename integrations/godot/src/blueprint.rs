//! A kind of entity, as a scene declares it with its `InphaseEntity`.

use godot::prelude::*;
use inphase::{Audience, Kind, OwnerLimits, PropertyDefinition, Shape, Writer};

use crate::body::Spatial;
use crate::error::Error;
use crate::mistakes::mistakes;
use crate::model::ScriptModel;
use crate::nodes::InphaseEntity;
use crate::variable::{Declarations, Variable};

pub(crate) struct Blueprint {
    pub scene: Gd<PackedScene>,
    pub kind: Kind,
    /// In the order of the kind's properties.
    pub properties: Vec<Variable>,
    /// What travels with the pose.
    pub signals: Vec<Variable>,
    pub model: Option<ScriptModel>,
    pub is_spawnable_by_clients: bool,
}

impl Blueprint {
    /// Makes one instance of the scene, outside the tree, to read it.
    pub fn of(scene: Gd<PackedScene>) -> Result<Self, Error> {
        let path = scene.get_path();
        let root = scene
            .instantiate()
            .ok_or_else(|| Error::Invalid(format!("{path}: it cannot be instantiated")))?;
        let blueprint = Self::read(scene, &root);
        root.free();
        blueprint.map_err(|error| Error::Invalid(format!("{path}: {error}")))
    }

    fn read(scene: Gd<PackedScene>, root: &Gd<Node>) -> Result<Self, Error> {
        let entity =
            InphaseEntity::of(root).ok_or_else(|| Error::invalid("its root has no InphaseEntity"))?;
        let entity = entity.bind();
        if let Some(mistake) = mistakes(&entity, root).into_iter().next() {
            return Err(Error::Invalid(mistake));
        }
        let declarations = Declarations::of(root);
        let variables = |list: &PackedStringArray| -> Result<Vec<_>, Error> {
            let variable = |name: String| {
                let codec = declarations.codec(&name).map_err(Error::Invalid)?;
                Variable::of(root, name, codec)
            };
            names(list).map(variable).collect()
        };

        let (mut kind, mut properties) = (rules(&entity, root), Vec::new());
        for (list, writer, audience) in [
            (&entity.server_properties, Writer::Server, Audience::Viewers),
            (&entity.private_properties, Writer::Server, Audience::Controller),
            (&entity.authority_properties, Writer::Authority, Audience::Viewers),
        ] {
            for variable in variables(list)? {
                let mut definition =
                    PropertyDefinition::new(&variable.name, Shape::Value, variable.codec.value_type());
                definition.writer = writer;
                definition.audience = audience;
                kind = kind.with_property(definition);
                properties.push(variable);
            }
        }

        let (signals, mut model) = (variables(&entity.pose_properties)?, None);
        if entity.predicted {
            let script = ScriptModel {
                inputs: [variables(&entity.input_properties)?, variables(&entity.tap_properties)?].concat(),
                taps: entity.tap_properties.len(),
                state: [signals.clone(), variables(&entity.state_properties)?].concat(),
                signals: signals.len(),
            };
            kind = kind.with_model(script.clone()).predicted_only();
            model = Some(script);
        } else {
            let declared =
                signals.iter().filter_map(|variable| Variable::signal(&variable.name, variable.codec));
            kind = declared.fold(kind, Kind::with_signal);
        }
        let is_spawnable_by_clients = entity.spawnable_by_clients;
        Ok(Self { scene, kind, properties, signals, model, is_spawnable_by_clients })
    }
}

/// The kind's name: the one given, or else that of the scene's file.
pub(crate) fn kind_name(entity: &InphaseEntity, root: &Gd<Node>) -> String {
    if entity.kind.is_empty() {
        root.get_scene_file_path().get_file().get_basename().to_string()
    } else {
        entity.kind.to_string()
    }
}

fn rules(entity: &InphaseEntity, root: &Gd<Node>) -> Kind {
    let mut limits = OwnerLimits::default();
    limits.max_speed_mps = (entity.max_speed > 0.0).then_some(entity.max_speed);
    let mut kind = Kind::new(kind_name(entity, root))
        .with_send_rate_hz(entity.send_rate)
        .with_view(entity.view.into())
        .when_owner_leaves(entity.when_controller_leaves.into())
        .with_owner_limits(limits);
    if !has_motion(root) {
        kind = kind.without_motion();
    }
    if !entity.spawnable_by_clients {
        kind = kind.server_only();
    }
    if entity.claimable {
        kind = kind.claimable();
    }
    kind
}

pub(crate) fn has_motion(root: &Gd<Node>) -> bool {
    Spatial::of(root, 1.0).is_some()
}

pub(crate) fn names(list: &PackedStringArray) -> impl Iterator<Item = String> {
    list.as_slice().iter().map(GString::to_string)
}
