//! A property's definition, in words that do not depend on the core's types.

use std::borrow::Cow;

use inphase::{Audience, PropertyDefinition, Shape, Timing, ValueType, Writer};
use serde::{Deserialize, Serialize};

type Word = Cow<'static, str>;

/// In each of these, the first also stands for any that this release does not know.
const TYPES: [(ValueType, &str); 13] = [
    (ValueType::Other, "other"),
    (ValueType::Bool, "bool"),
    (ValueType::U8, "u8"),
    (ValueType::U16, "u16"),
    (ValueType::U32, "u32"),
    (ValueType::U64, "u64"),
    (ValueType::I8, "i8"),
    (ValueType::I16, "i16"),
    (ValueType::I32, "i32"),
    (ValueType::I64, "i64"),
    (ValueType::F32, "f32"),
    (ValueType::F64, "f64"),
    (ValueType::Text, "text"),
];
const WRITERS: [(Writer, &str); 2] = [(Writer::Server, "server"), (Writer::Authority, "authority")];
const AUDIENCES: [(Audience, &str); 3] =
    [(Audience::Viewers, "viewers"), (Audience::Controller, "controller"), (Audience::Group, "group")];
const TIMINGS: [(Timing, &str); 2] = [(Timing::WithView, "with_view"), (Timing::AtOnce, "at_once")];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PropertyInfo {
    pub name: String,
    pub id: u32,
    shape: Word,
    key_type: Option<Word>,
    value_type: Word,
    writer: Word,
    audience: Word,
    timing: Word,
}

impl PropertyInfo {
    pub fn of(property: &PropertyDefinition) -> Self {
        let shape = match property.shape {
            Shape::Value => "value",
            Shape::List => "list",
            _ => "map",
        };
        Self {
            name: property.name().to_owned(),
            id: property.id().to_bits(),
            shape: shape.into(),
            key_type: property.key_type().map(|key_type| word(&TYPES, key_type)),
            value_type: word(&TYPES, property.value_type),
            writer: word(&WRITERS, property.writer),
            audience: word(&AUDIENCES, property.audience),
            timing: word(&TIMINGS, property.timing),
        }
    }

    pub fn shape(&self) -> Shape {
        match &*self.shape {
            "value" => Shape::Value,
            "list" => Shape::List,
            _ => Shape::Map(meaning(&TYPES, self.key_type.as_deref().unwrap_or_default())),
        }
    }

    pub fn value_type(&self) -> ValueType {
        meaning(&TYPES, &self.value_type)
    }

    pub fn definition(&self) -> PropertyDefinition {
        let mut definition = PropertyDefinition::new(&self.name, self.shape(), self.value_type());
        definition.writer = meaning(&WRITERS, &self.writer);
        definition.audience = meaning(&AUDIENCES, &self.audience);
        definition.timing = meaning(&TIMINGS, &self.timing);
        definition
    }

    /// About how much memory it takes beside its own size.
    pub fn text_bytes(&self) -> usize {
        let words = [&self.shape, &self.value_type, &self.writer, &self.audience, &self.timing];
        self.name.len() + words.into_iter().chain(&self.key_type).map(|word| word.len()).sum::<usize>()
    }
}

fn word<T: PartialEq>(words: &[(T, &'static str)], meaning: T) -> Word {
    words.iter().find(|each| each.0 == meaning).unwrap_or(&words[0]).1.into()
}

fn meaning<T: Copy>(words: &[(T, &str)], word: &str) -> T {
    words.iter().find(|each| each.1 == word).unwrap_or(&words[0]).0
}
