//! Lists any serialisable value as paths and texts, so that a model's states can be compared by name.

use std::fmt::{self, Display};

use serde::Serialize;
use serde::ser;

/// More than a state of the largest size has in practice. The rest are left out.
const MAX_FIELDS: usize = 4096;

/// A path, and the value there.
pub(crate) type Field = (String, String);

/// Adds each number, text and variant in `value` to `fields`, under a path that starts with `root`.
pub(crate) fn list_fields(root: &str, value: &impl Serialize, fields: &mut Vec<Field>) {
    // After an error, what was listed up to it is still of use.
    let _ = value.serialize(Node { path: root.to_owned(), fields, children: 0 });
}

struct Node<'a> {
    path: String,
    fields: &'a mut Vec<Field>,
    children: usize,
}

impl Node<'_> {
    fn leaf(&mut self, value: impl Display) -> fmt::Result {
        self.fields.push((self.path.clone(), value.to_string()));
        if self.fields.len() < MAX_FIELDS { Ok(()) } else { Err(fmt::Error) }
    }

    fn child(&mut self, name: impl Display, value: &(impl Serialize + ?Sized)) -> fmt::Result {
        self.children += 1;
        if self.children > MAX_FIELDS {
            return Err(fmt::Error);
        }
        let path = if self.path.is_empty() { name.to_string() } else { format!("{}.{name}", self.path) };
        value.serialize(Node { path, fields: self.fields, children: 0 })
    }

    fn variant(mut self, name: &str) -> Result<Self, fmt::Error> {
        self.leaf(name).map(|()| self)
    }
}

macro_rules! leaves {
    ($($method:ident: $type:ty),*) => {
        $(fn $method(mut self, value: $type) -> fmt::Result {
            self.leaf(format_args!("{value:?}"))
        })*
    };
}

impl ser::Serializer for Node<'_> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves!(serialize_bool: bool, serialize_char: char, serialize_str: &str, serialize_bytes: &[u8]);
    leaves!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128);
    leaves!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_u128: u128);
    leaves!(serialize_f32: f32, serialize_f64: f64);

    fn serialize_none(mut self) -> fmt::Result {
        self.leaf("None")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> fmt::Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> fmt::Result {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> fmt::Result {
        Ok(())
    }

    fn serialize_unit_variant(mut self, _: &str, _: u32, variant: &str) -> fmt::Result {
        self.leaf(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> fmt::Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> fmt::Result {
        self.variant(variant)?.child(0, value)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Self, fmt::Error> {
        self.variant(variant)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, fmt::Error> {
        Ok(self)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Self, fmt::Error> {
        self.variant(variant)
    }
}

/// Each method lists one child, under its key if it has one and otherwise under its position.
macro_rules! children {
    ($trait:ident: $($method:ident($($key:ident)?)),*) => {
        impl ser::$trait for Node<'_> {
            type Ok = ();
            type Error = fmt::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> fmt::Result {
                let name = [$($key.to_owned(),)? self.children.to_string()];
                self.child(&name[0], value)
            })*

            fn end(self) -> fmt::Result {
                Ok(())
            }
        }
    };
}

children!(SerializeSeq: serialize_element());
children!(SerializeTuple: serialize_element());
children!(SerializeTupleStruct: serialize_field());
children!(SerializeTupleVariant: serialize_field());
children!(SerializeMap: serialize_key(), serialize_value());
children!(SerializeStruct: serialize_field(key));
children!(SerializeStructVariant: serialize_field(key));

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_value_is_cut_short() {
        let mut fields = Vec::new();
        list_fields("state", &vec![0u8; 100_000], &mut fields);
        assert_eq!(fields.len(), MAX_FIELDS);
    }
}
