//! Finds the entity ids anywhere in a value, with a serialiser that writes nothing.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Serialize, ser};

use crate::ids::EntityId;

/// In order, and each once.
pub(super) fn named_entities(value: &impl Serialize) -> Vec<EntityId> {
    let mut search = Search::default();
    // A value that cannot be serialised is refused when it is encoded.
    let _ = value.serialize(&mut search);
    search.found.into_iter().collect()
}

#[derive(Default)]
struct Search {
    found: BTreeSet<EntityId>,
    /// The fields so far, while inside an id.
    fields: Option<Vec<u32>>,
}

/// Each method passes over a value that holds no other.
macro_rules! ignores {
    ($($method:ident($($type:ty),*)),*) => {
        $(fn $method(self, $(_: $type),*) -> fmt::Result {
            Ok(())
        })*
    };
}

/// Each method starts a value whose parts follow.
macro_rules! enters {
    ($($method:ident($($type:ty),*)),*) => {
        $(fn $method(self, $(_: $type),*) -> Result<Self, fmt::Error> {
            Ok(self)
        })*
    };
}

/// Each method searches the value that is its last argument.
macro_rules! searches {
    ($receiver:ty: $($method:ident($($type:ty),*)),*) => {
        $(fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $type,)* value: &T) -> fmt::Result {
            let search: &mut Search = self;
            value.serialize(search)
        })*
    };
}

impl ser::Serializer for &mut Search {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    ignores!(serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]));
    ignores!(
        serialize_i8(i8),
        serialize_i16(i16),
        serialize_i32(i32),
        serialize_i64(i64),
        serialize_i128(i128)
    );
    ignores!(serialize_u8(u8), serialize_u16(u16), serialize_u64(u64), serialize_u128(u128));
    ignores!(serialize_f32(f32), serialize_f64(f64), serialize_none(), serialize_unit());
    ignores!(serialize_unit_struct(&str), serialize_unit_variant(&str, u32, &str));
    enters!(serialize_seq(Option<usize>), serialize_map(Option<usize>), serialize_tuple(usize));
    enters!(serialize_tuple_struct(&str, usize), serialize_tuple_variant(&str, u32, &str, usize));
    enters!(serialize_struct_variant(&str, u32, &str, usize));
    searches!(Self: serialize_some(), serialize_newtype_struct(&str), serialize_newtype_variant(&str, u32, &str));

    fn serialize_struct(self, name: &str, _: usize) -> Result<Self, fmt::Error> {
        self.fields = (name == "EntityId").then(Vec::new);
        Ok(self)
    }

    fn serialize_u32(self, number: u32) -> fmt::Result {
        let Some(fields) = &mut self.fields else { return Ok(()) };
        fields.push(number);
        if let [spawner, serial] = fields[..] {
            self.found.insert(EntityId { spawner, serial });
            self.fields = None;
        }
        Ok(())
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compound {
    ($trait:ident: $($methods:tt)*) => {
        impl ser::$trait for &mut Search {
            type Ok = ();
            type Error = fmt::Error;

            searches!(&mut Self: $($methods)*);
            ignores!(end());
        }
    };
}

compound!(SerializeSeq: serialize_element());
compound!(SerializeTuple: serialize_element());
compound!(SerializeTupleStruct: serialize_field());
compound!(SerializeTupleVariant: serialize_field());
compound!(SerializeMap: serialize_key(), serialize_value());
compound!(SerializeStruct: serialize_field(&str));
compound!(SerializeStructVariant: serialize_field(&str));

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Serialize)]
    enum Order {
        Attack { count: u32, targets: BTreeMap<EntityId, Option<EntityId>> },
    }

    #[test]
    fn ids_are_found_at_any_depth_and_other_numbers_are_not() {
        let [a, b, c] = [1 << 32 | 2, 3, 4].map(EntityId::from_bits);
        let order = Order::Attack { count: 7, targets: [(a, Some(b)), (b, None)].into() };
        assert_eq!(named_entities(&(8u32, 9u32, order, [c], 10u32, 11u32)), [b, c, a]);
    }
}
