//! The type of a property or a message, as far as peers can compare it and tools can show it.

use std::fmt;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Serialize};

/// The outermost type of a value, which travels in [postcard](https://postcard.jamesmunns.com/wire-format)'s format.
/// A struct of one unnamed field counts as that field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ValueType {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Text,
    /// Anything else, which only the game can read.
    Other,
}

/// Evaluates `$body` with `$type` as the Rust type, or `$other` for [`ValueType::Other`].
macro_rules! with_type {
    ($value:expr, $type:ident => $body:expr, $other:expr) => {
        with_type!($value, $type, $body, $other, Bool: bool, U8: u8, U16: u16, U32: u32, U64: u64, I8: i8, I16: i16,
            I32: i32, I64: i64, F32: f32, F64: f64, Text: String)
    };
    ($value:expr, $type:ident, $body:expr, $other:expr, $($variant:ident: $rust:ty),*) => {
        match $value {
            $(ValueType::$variant => {
                type $type = $rust;
                $body
            })*
            ValueType::Other => $other,
        }
    };
}

impl ValueType {
    /// That of a Rust type.
    pub fn of<T: DeserializeOwned>() -> Self {
        T::deserialize(Probe).err().map_or(Self::Other, |Found(found)| found)
    }

    /// A value of this type as text for people. Bytes that only the game can read are shown in hexadecimal.
    pub fn display(self, bytes: &[u8]) -> String {
        let shown =
            with_type!(self, T => postcard::from_bytes::<T>(bytes).ok().map(|value| value.to_string()), None);
        shown.unwrap_or_else(|| bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// The length of the value that `bytes` start with, if they hold one and the type is not `Other`.
    pub(crate) fn length_in(self, bytes: &[u8]) -> Option<usize> {
        let rest =
            with_type!(self, T => postcard::take_from_bytes::<T>(bytes).ok().map(|(_, rest)| rest), None);
        Some(bytes.len() - rest?.len())
    }

    pub(crate) fn fits(self, bytes: &[u8]) -> bool {
        // A number of 16 bits is written afresh for viewers, so a padded one would reach them as another key.
        let is_padded = matches!(self, Self::U16 | Self::I16) && matches!(bytes, [_, .., 0]);
        self == Self::Other || self.length_in(bytes) == Some(bytes.len()) && !is_padded
    }
}

/// A deserialiser that has no data. It fails at once, with the type that it was asked for.
struct Probe;

#[derive(Debug, thiserror::Error)]
#[error("{0:?}")]
struct Found(ValueType);

impl de::Error for Found {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(ValueType::Other)
    }
}

macro_rules! finds {
    ($($method:ident: $variant:ident),*) => {
        $(fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
            Err(Found(ValueType::$variant))
        })*
    };
}

impl<'de> de::Deserializer<'de> for Probe {
    type Error = Found;

    finds!(deserialize_u8: U8, deserialize_u16: U16, deserialize_u32: U32, deserialize_u64: U64);
    finds!(deserialize_i8: I8, deserialize_i16: I16, deserialize_i32: I32, deserialize_i64: I64);
    finds!(deserialize_f32: F32, deserialize_f64: F64, deserialize_str: Text, deserialize_string: Text);
    finds!(deserialize_bool: Bool, deserialize_any: Other);

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_newtype_struct(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    serde::forward_to_deserialize_any! {
        i128 u128 char bytes byte_buf option unit unit_struct seq tuple tuple_struct map struct enum identifier
        ignored_any
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::{ClientId, EntityId};

    #[test]
    fn plain_types_are_known_through_a_newtype() {
        let found = [ValueType::of::<u16>(), ValueType::of::<String>(), ValueType::of::<ClientId>()];
        assert_eq!(found, [ValueType::U16, ValueType::Text, ValueType::U32]);
        assert_eq!([ValueType::of::<EntityId>(), ValueType::of::<Option<u8>>()], [ValueType::Other; 2]);
    }

    #[test]
    fn bytes_fit_only_if_they_are_one_whole_value() {
        let fits = [&[0xac, 0x02][..], &[0xac], &[1, 1], &[0xff, 0xff, 0x7f], &[0x80, 0]]
            .map(|bytes| ValueType::U16.fits(bytes));
        assert_eq!(fits, [true, false, false, false, false]);
        assert_eq!(
            [ValueType::U16, ValueType::Other].map(|each| each.display(&[0xac, 0x02])),
            ["300", "ac02"]
        );
    }
}
