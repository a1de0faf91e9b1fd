//! Declaring properties. As in Rust, the declaration is also the handle that each call takes its types from.

pub(crate) mod access;

use std::ffi::c_char;
use std::mem::MaybeUninit;

use inphase::{Audience, Property, PropertyDefinition, PropertyId, RawProperty, Shape, Timing, Writer};

use crate::args::{array, check_reserved, choose, refuse_unused, required, text};
use crate::status::{Failure, Outcome};
use crate::value::{Codec, InphaseValueType};

/// Whether a property is one value, or entries of which only those that change travel.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InphaseShape {
    /// One value. It reads as `INPHASE_EMPTY` until it is first set.
    Value = 0,
    /// Values under keys of `key_type`.
    Map = 1,
    /// Values in order. The key of each is its place, as a `size_t`.
    List = 2,
}

/// Who may set a property.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseWriter {
    /// The server, whoever moves the entity.
    InphaseWrittenByServer = 0,
    /// The client that owns the entity, or the server while none does.
    InphaseWrittenByAuthority = 1,
}

/// Which of an entity's viewers are sent a property. An owner always has what it may write.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseAudience {
    /// All of them.
    InphaseForViewers = 0,
    /// The client that owns or predicts the entity.
    InphaseForController = 1,
    /// The group given to `inphase_server_set_property_audience`. Until then, nobody.
    InphaseForGroup = 2,
}

/// When a viewer's game sees a property change.
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseTiming {
    /// When its view of the entity reaches the time of the change.
    WithView = 0,
    /// As soon as it arrives.
    AtOnce = 1,
}

/// A typed value on entities, such as health or an inventory. Start from all zeros, make it a constant, and give it
/// both to each kind that has it and to the calls that set and read it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InphaseProperty {
    /// What peers and events know it by.
    pub name: *const c_char,
    /// The type of its value, or of each entry's.
    pub r#type: MaybeUninit<InphaseValueType>,
    /// One value, a map or a list.
    pub shape: MaybeUninit<InphaseShape>,
    /// The type of a map's keys.
    pub key_type: MaybeUninit<InphaseValueType>,
    /// Who may set it.
    pub writer: MaybeUninit<InphaseWriter>,
    /// Who is sent it.
    pub audience: MaybeUninit<InphaseAudience>,
    /// When they see a change.
    pub timing: MaybeUninit<InphaseTiming>,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

/// What a call needs of an [`InphaseProperty`].
pub(crate) struct PropertyHandle<'a> {
    name: &'a str,
    shape: InphaseShape,
    keys: Codec<'a>,
    values: Codec<'a>,
}

impl PropertyHandle<'_> {
    pub(crate) unsafe fn read(property: *const InphaseProperty) -> Outcome<Self> {
        use InphaseShape::*;
        unsafe {
            let property = required(property, "property")?;
            let name = text(property.name, "a property's name")?;
            check_reserved(&property.reserved, "a property")?;
            Ok(Self {
                name,
                shape: choose(property.shape, &[Value, Map, List].map(|shape| (shape, shape)), "shape")?,
                keys: Codec::new(property.key_type, "key", name)?,
                values: Codec::new(property.r#type, "value", name)?,
            })
        }
    }

    pub(crate) fn raw(&self) -> Property<RawProperty> {
        Property::raw(PropertyId::of(self.name))
    }

    /// The core has only the name's hash, and its remedy is for Rust.
    pub(crate) fn explain(&self, error: inphase::Error) -> Failure {
        match error {
            inphase::Error::UnknownProperty { kind, .. } => Failure::not_found(format_args!(
                "kind {kind:?} has no property named {:?}: add it to the kind's `properties`",
                self.name
            )),
            other => other.into(),
        }
    }
}

pub(crate) unsafe fn read_properties(
    properties: *const InphaseProperty,
    count: usize,
) -> Outcome<Vec<PropertyDefinition>> {
    unsafe { array(properties, count, "properties")?.iter().map(|property| property.definition()).collect() }
}

impl InphaseProperty {
    unsafe fn definition(&self) -> Outcome<PropertyDefinition> {
        let PropertyHandle { name, shape, keys, values } = unsafe { PropertyHandle::read(self) }?;
        if shape != InphaseShape::Map {
            let has_key_type = keys.r#type != InphaseValueType::InphaseTypeBytes;
            refuse_unused(&[("key_type", has_key_type)], &format!("on {name:?}, which is not a map"))?;
        }
        let shape = match shape {
            InphaseShape::Value => Shape::Value,
            InphaseShape::Map => Shape::Map(keys.in_schema),
            InphaseShape::List => Shape::List,
        };
        let writers = [
            (InphaseWriter::InphaseWrittenByServer, Writer::Server),
            (InphaseWriter::InphaseWrittenByAuthority, Writer::Authority),
        ];
        let audiences = [
            (InphaseAudience::InphaseForViewers, Audience::Viewers),
            (InphaseAudience::InphaseForController, Audience::Controller),
            (InphaseAudience::InphaseForGroup, Audience::Group),
        ];
        let timings = [(InphaseTiming::WithView, Timing::WithView), (InphaseTiming::AtOnce, Timing::AtOnce)];
        let mut definition = PropertyDefinition::new(name, shape, values.in_schema);
        definition.writer = unsafe { choose(self.writer, &writers, "writer") }?;
        definition.audience = unsafe { choose(self.audience, &audiences, "audience") }?;
        definition.timing = unsafe { choose(self.timing, &timings, "timing") }?;
        Ok(definition)
    }
}
