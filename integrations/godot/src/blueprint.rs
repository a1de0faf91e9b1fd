//! A kind of entity, as a scene declares it with its `InphaseEntity`.

use std::collections::BTreeSet;

use godot::prelude::*;
use inphase::{Audience, Kind, OwnerLimits, PropertyDefinition, Shape, Writer};

use crate::body::{Rigid, Spatial};
use crate::error::Error;
use crate::model::{STEP_METHOD, ScriptModel};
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

/// What keeps a scene from being used. The editor shows these too.
pub(crate) fn mistakes(entity: &InphaseEntity, root: &Gd<Node>) -> Vec<String> {
    let (declarations, mut seen, mut mistakes) = (Declarations::of(root), BTreeSet::new(), Vec::new());
    let numbers = [VariantType::BOOL, VariantType::INT, VariantType::FLOAT];
    let (any, numeric, boolean) =
        (None, Some((&numbers[..], "bool, int or float")), Some((&numbers[..1], "bool")));
    for (setting, list, types) in [
        ("Server Properties", &entity.server_properties, any),
        ("Private Properties", &entity.private_properties, any),
        ("Authority Properties", &entity.authority_properties, any),
        ("Pose Properties", &entity.pose_properties, numeric),
        ("Input Properties", &entity.input_properties, any),
        ("Tap Properties", &entity.tap_properties, boolean),
        ("State Properties", &entity.state_properties, any),
    ] {
        for name in names(list) {
            let mistake = match (declarations.codec(&name), types) {
                (Err(mistake), _) => mistake,
                (Ok(codec), Some((types, words))) if !types.contains(&codec.declared()) => {
                    format!("{name:?} must be declared as {words}")
                }
                (Ok(codec), _) if setting == "Input Properties" && codec.declared() == VariantType::NIL => {
                    format!("{name:?} needs a declared type, or a client could put anything in it")
                }
                _ if !seen.insert(name.clone()) => format!("{name:?} is listed twice"),
                _ => continue,
            };
            mistakes.push(format!("{setting}: {mistake}."));
        }
    }

    let has_step_settings = [&entity.input_properties, &entity.tap_properties, &entity.state_properties]
        .iter()
        .any(|list| !list.is_empty());
    let visual = entity.visual_node();
    let is_same_space =
        |visual: &Gd<Node>| has_motion(visual) && visual.is_class("Node3D") == root.is_class("Node3D");
    let checks = [
        (
            entity.predicted && !root.has_method(STEP_METHOD),
            "A predicted scene's root needs a script with `func _inphase_step(delta: float)`.",
        ),
        (
            entity.predicted && Rigid::is(root),
            "A rigid body cannot be predicted, since Godot cannot step it alone. Turn Predicted off to let a player own it.",
        ),
        (!entity.predicted && has_step_settings, "Input, Tap and State Properties need Predicted."),
        (
            !has_motion(root) && (entity.predicted || !entity.pose_properties.is_empty()),
            "Predicted and Pose Properties need a root that is a Node3D or a Node2D.",
        ),
        (
            !entity.visual.is_empty()
                && !visual.is_some_and(|visual| {
                    visual.get_parent().as_ref() == Some(root) && is_same_space(&visual)
                }),
            "Visual must be a child of the scene's root, and a Node3D or a Node2D as that is.",
        ),
        (
            root.get_children().iter_shared().filter(|child| child.is_class("InphaseEntity")).count() > 1,
            "A scene can have only one InphaseEntity.",
        ),
    ];
    mistakes.extend(checks.iter().filter(|(is_wrong, _)| *is_wrong).map(|(_, words)| (*words).to_owned()));
    mistakes
}

pub(crate) fn has_motion(root: &Gd<Node>) -> bool {
    Spatial::of(root, 1.0).is_some()
}

pub(crate) fn names(list: &PackedStringArray) -> impl Iterator<Item = String> {
    list.as_slice().iter().map(GString::to_string)
}
