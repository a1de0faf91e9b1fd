//! One variable of a scene's root, read and written as bytes or as a number.

use std::collections::BTreeMap;

use godot::classes::Engine;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use inphase::Signal;

use crate::error::Error;
use crate::value::{Codec, Value, type_name};

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub codec: Codec,
    /// What the scene is saved with.
    pub initial: Vec<u8>,
}

/// The declared type of each variable that a node has.
pub(crate) struct Declarations(BTreeMap<String, VariantType>);

impl Declarations {
    pub fn of(root: &Gd<Node>) -> Self {
        let mut list: Vec<_> = root.get_property_list().iter_shared().collect();
        // In the editor a node lists only the variables that its script exports.
        if let Some(script) = root.get_script() {
            list.extend(script.get_script_property_list().iter_shared());
        }
        let headings =
            PropertyUsageFlags::CATEGORY | PropertyUsageFlags::GROUP | PropertyUsageFlags::SUBGROUP;
        let variables =
            list.iter().filter(|entry| entry.at("usage").to::<i64>() as u64 & headings.ord() == 0);
        Self(variables.map(|entry| (entry.at("name").to_string(), entry.at("type").to())).collect())
    }

    /// The error is for a configuration warning.
    pub fn codec(&self, name: &str) -> Result<Codec, String> {
        let declared =
            *self.0.get(name).ok_or_else(|| format!("the scene's root has no variable {name:?}"))?;
        Codec::of(declared)
            .ok_or_else(|| format!("{name:?} is of type {}, which cannot be sent", type_name(declared)))
    }
}

impl Variable {
    /// Takes its present value as the initial one.
    pub fn of(root: &Gd<Node>, name: String, codec: Codec) -> Result<Self, Error> {
        let mut variable = Self { name, codec, initial: Vec::new() };
        // The editor only checks a scene, and has no value for a variable that is not exported.
        if !Engine::singleton().is_editor_hint() {
            variable.initial = variable.read(root)?;
        }
        Ok(variable)
    }

    pub fn read(&self, root: &Gd<Node>) -> Result<Vec<u8>, Error> {
        let encode = |value: Value| {
            // A viewer may have the variable before it has the node, and would never learn of that.
            if !value.nodes().is_empty() {
                return Err(Error::invalid("a variable cannot hold a node: store its entity's get_id()"));
            }
            self.codec.encode(&value)
        };
        let bytes = Value::of(&root.get(&self.name)).and_then(encode);
        bytes.map_err(|error| Error::Invalid(format!("{:?}: {error}", self.name)))
    }

    /// Bytes that are not of its type leave it as it is.
    pub fn write(&self, root: &Gd<Node>, bytes: &[u8]) {
        let Some(value) = self.codec.decode(bytes) else { return };
        let mut variant = value.to_variant(&|_| Variant::nil());
        if matches!(self.codec.declared(), VariantType::ARRAY | VariantType::DICTIONARY) {
            // An `Array[int]` takes only another, so the items go into a copy of what it holds.
            let typed = root.get(&self.name).call("duplicate", &[]);
            typed.call("assign", &[variant]);
            variant = typed;
        }
        root.clone().set(&self.name, &variant);
    }

    /// What it travels as beside the pose, if its type can.
    pub fn signal(name: &str, codec: Codec) -> Option<Signal> {
        match codec.declared() {
            VariantType::BOOL => Some(Signal::boolean(name)),
            VariantType::INT => Some(Signal::integer(name)),
            VariantType::FLOAT => Some(Signal::float(name)),
            _ => None,
        }
    }

    /// The value of its [signal](Self::signal).
    pub fn number(&self, bytes: &[u8]) -> f64 {
        match self.codec.decode(bytes) {
            Some(Value::Bool(value)) => value.into(),
            Some(Value::Int(value)) => value as f64,
            Some(Value::Float(value)) => value,
            _ => 0.0,
        }
    }

    pub fn write_number(&self, root: &Gd<Node>, number: f64) {
        let variant = match self.codec.declared() {
            VariantType::BOOL => (number != 0.0).to_variant(),
            VariantType::INT => (number as i64).to_variant(),
            _ => number.to_variant(),
        };
        if root.get(&self.name) != variant {
            root.clone().set(&self.name, &variant);
        }
    }
}
