//! What keeps a scene from being used. The editor shows each as a warning, and a session refuses to start.

use std::collections::BTreeSet;

use godot::prelude::*;

use crate::blueprint::{has_motion, names};
use crate::body::{Character, Rigid};
use crate::model::{INPUT_METHOD, STEP_METHOD};
use crate::nodes::InphaseEntity;
use crate::variable::Declarations;

pub(crate) fn mistakes(entity: &InphaseEntity, root: &Gd<Node>) -> Vec<String> {
    [in_lists(entity, root), in_settings(entity, root)].concat()
}

fn in_lists(entity: &InphaseEntity, root: &Gd<Node>) -> Vec<String> {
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
                _ if is_motion(root, &name) => {
                    format!("remove {name:?}, since the root's motion is always sent")
                }
                _ if name.contains([':', '/', '.']) => {
                    format!("{name:?} is a path: list a variable of the root, and give that a setter")
                }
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

    mistakes
}

fn in_settings(entity: &InphaseEntity, root: &Gd<Node>) -> Vec<String> {
    let has_step_settings = [&entity.input_properties, &entity.tap_properties, &entity.state_properties]
        .iter()
        .any(|list| !list.is_empty());
    let visual = entity.visual_node();
    let is_same_space =
        |visual: &Gd<Node>| has_motion(visual) && visual.is_class("Node3D") == root.is_class("Node3D");
    let checks = [
        (
            entity.predicted && (!root.has_method(STEP_METHOD) || has_wrong_arguments(root, STEP_METHOD, 1)),
            "A predicted scene's root needs a script with `func _inphase_step(delta: float)`.",
        ),
        (
            entity.predicted && Rigid::is(root),
            "A rigid body cannot be predicted, since Godot cannot step it alone. Turn Predicted off to let a player own it.",
        ),
        (
            entity.predicted && has_wrong_arguments(root, INPUT_METHOD, 0),
            "`_inphase_input` takes no arguments.",
        ),
        (!entity.predicted && has_step_settings, "Input, Tap and State Properties need Predicted."),
        (
            !entity.predicted && (root.has_method(STEP_METHOD) || root.has_method(INPUT_METHOD)),
            "Turn Predicted on, or `_inphase_step` and `_inphase_input` will never be called.",
        ),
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
    checks.iter().filter(|(is_wrong, _)| *is_wrong).map(|(_, words)| (*words).to_owned()).collect()
}

/// Whether the addon already carries this property. A second copy would arrive at another time, and undo the first.
fn is_motion(root: &Gd<Node>, name: &str) -> bool {
    match name.strip_prefix("global_").unwrap_or(name) {
        "transform" | "position" | "rotation" | "rotation_degrees" => has_motion(root),
        "basis" | "quaternion" => root.is_class("Node3D"),
        _ => match name {
            "velocity" => Character::is(root),
            "linear_velocity" | "angular_velocity" => Rigid::is(root),
            _ => false,
        },
    }
}

/// Whether the root has this method, but it cannot be called with `count` arguments.
fn has_wrong_arguments(root: &Gd<Node>, method: &str, count: usize) -> bool {
    let found = root.get_method_list().iter_shared().find(|entry| entry.at("name").to_string() == method);
    found.is_some_and(|entry| {
        let [all, optional] = ["args", "default_args"].map(|key| entry.at(key).to::<AnyArray>().len());
        count > all || count + optional < all
    })
}
