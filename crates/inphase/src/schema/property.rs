//! What a schema says of one of a kind's properties.

use serde::{Deserialize, Serialize};

use super::value_type::ValueType;
use crate::digest::name_digest;

/// Says which property an event is about. Compare it with a [`Property`](crate::Property).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PropertyId(u32);

impl PropertyId {
    /// The id of the property with this name, in any kind.
    pub const fn of(name: &str) -> Self {
        Self(name_digest(name))
    }

    /// The id as a plain number.
    pub const fn to_bits(self) -> u32 {
        self.0
    }
}

/// Whether a property is one value, or entries that travel apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shape {
    /// One value.
    Value,
    /// Values under keys of this type.
    Map(ValueType),
    /// Values in order. Each has an `i64` for a key, by which they are sorted.
    List,
}

/// Who may set a property.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Writer {
    /// The server, whoever moves the entity.
    #[default]
    Server,
    /// The client that owns the entity, or the server while none does.
    Authority,
}

/// Which of an entity's viewers are sent a property. An owner always has what it may write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Audience {
    /// All of them.
    #[default]
    Viewers,
    /// The client that owns or predicts the entity.
    Controller,
    /// The members of the group that the server [gives it](crate::Server::set_property_audience). Until then, nobody.
    Group,
}

/// When a viewer's game sees a property change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Timing {
    /// When its view of the entity reaches the time of the change, so that nobody falls before the shot lands.
    #[default]
    WithView,
    /// As soon as it arrives.
    AtOnce,
}

/// A property as a schema declares it. A Rust game makes one from a [`Property`](crate::Property).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PropertyDefinition {
    pub(crate) name: String,
    /// Whether it is one value, a map or a list.
    pub shape: Shape,
    /// The type of its value, or of each entry's.
    pub value_type: ValueType,
    /// Who may set it.
    pub writer: Writer,
    /// Who is sent it.
    pub audience: Audience,
    /// When they see a change.
    pub timing: Timing,
    #[serde(skip)]
    pub(super) id: PropertyId,
    /// The server has it and this client's own schema does not.
    #[serde(skip)]
    pub(crate) is_foreign: bool,
}

impl PropertyDefinition {
    /// A property that the server writes, and all viewers see in step with their view.
    pub fn new(name: impl Into<String>, shape: Shape, value_type: ValueType) -> Self {
        let (name, (writer, audience, timing)) = (name.into(), Default::default());
        Self {
            id: PropertyId::of(&name),
            name,
            shape,
            value_type,
            writer,
            audience,
            timing,
            is_foreign: false,
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What events know it by.
    pub fn id(&self) -> PropertyId {
        self.id
    }

    /// The type of its entries' keys, or `None` if it is one value.
    pub fn key_type(&self) -> Option<ValueType> {
        match self.shape {
            Shape::Value => None,
            Shape::Map(key_type) => Some(key_type),
            Shape::List => Some(ValueType::I64),
        }
    }

    pub(crate) fn fits_key(&self, key: &[u8]) -> bool {
        self.key_type().map_or(key.is_empty(), |key_type| key_type.fits(key))
    }
}
