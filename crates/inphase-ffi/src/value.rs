//! The values of properties and messages, between C's own types and the postcard format in which they travel.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use inphase::{EntityId, ValueType};
use serde::{Deserialize, Serialize};

use self::InphaseValueType::*;
use crate::args::{self, choose, give_array};
use crate::status::{Failure, Outcome};

/// The type of a property, a key or a message. A value is passed as a pointer to the C type named here, and its size.
///
/// Where one is read, `length` may be NULL. Bytes that are not exactly `capacity` long are then `INPHASE_EMPTY`, so
/// that a peer cannot give you half a struct.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InphaseValueType {
    /// Any bytes, which travel as they are. A Rust peer reads them as any other type, in postcard's format.
    InphaseTypeBytes = 0,
    /// `bool`
    InphaseTypeBool = 1,
    /// `uint8_t`
    InphaseTypeU8 = 2,
    /// `uint16_t`
    InphaseTypeU16 = 3,
    /// `uint32_t`, or `InphaseClientId`
    InphaseTypeU32 = 4,
    /// `uint64_t`
    InphaseTypeU64 = 5,
    /// `int8_t`
    InphaseTypeI8 = 6,
    /// `int16_t`
    InphaseTypeI16 = 7,
    /// `int32_t`
    InphaseTypeI32 = 8,
    /// `int64_t`
    InphaseTypeI64 = 9,
    /// `float`
    InphaseTypeF32 = 10,
    /// `double`
    InphaseTypeF64 = 11,
    /// UTF-8 that ends in a NUL, which sizes and lengths include.
    InphaseTypeText = 12,
    /// `InphaseEntityId`
    InphaseTypeEntity = 13,
}

/// Each type, and what a schema calls it.
const TYPES: [(InphaseValueType, ValueType); 14] = [
    (InphaseTypeBytes, ValueType::Other),
    (InphaseTypeBool, ValueType::Bool),
    (InphaseTypeU8, ValueType::U8),
    (InphaseTypeU16, ValueType::U16),
    (InphaseTypeU32, ValueType::U32),
    (InphaseTypeU64, ValueType::U64),
    (InphaseTypeI8, ValueType::I8),
    (InphaseTypeI16, ValueType::I16),
    (InphaseTypeI32, ValueType::I32),
    (InphaseTypeI64, ValueType::I64),
    (InphaseTypeF32, ValueType::F32),
    (InphaseTypeF64, ValueType::F64),
    (InphaseTypeText, ValueType::Text),
    (InphaseTypeEntity, ValueType::Other),
];

/// A value, or the first of an array of them, and the size of one.
pub(crate) type Given = (*const c_void, usize);
/// The `buffer`, `capacity` and `length` that receive a value.
pub(crate) type Wanted = (*mut c_void, usize, *mut usize);

/// Converts the values of one property or message.
#[derive(Clone, Copy)]
pub(crate) struct Codec<'a> {
    pub r#type: InphaseValueType,
    pub in_schema: ValueType,
    /// "value" or "key", and whose: for errors.
    role: &'static str,
    owner: &'a str,
}

/// Matches a type. In the first arm, `$number` is the Rust type of any number.
macro_rules! match_type {
    ($type:expr, $number:ident => $body:expr, $($other:pat => $result:expr),* $(,)?) => {
        match_type!(@ $type, $number, $body, [InphaseTypeU8 u8, InphaseTypeU16 u16, InphaseTypeU32 u32,
            InphaseTypeU64 u64, InphaseTypeI8 i8, InphaseTypeI16 i16, InphaseTypeI32 i32, InphaseTypeI64 i64,
            InphaseTypeF32 f32, InphaseTypeF64 f64], $($other => $result),*)
    };
    (@ $type:expr, $number:ident, $body:expr, [$($variant:ident $rust:ty),*], $($other:pat => $result:expr),*) => {
        match $type {
            $($variant => {
                type $number = $rust;
                $body
            })*
            $($other => $result),*
        }
    };
}

impl<'a> Codec<'a> {
    pub(crate) unsafe fn new(
        given: MaybeUninit<InphaseValueType>,
        role: &'static str,
        owner: &'a str,
    ) -> Outcome<Self> {
        let (r#type, in_schema) = unsafe { choose(given, &TYPES.map(|pair| (pair.0, pair)), "a type") }?;
        Ok(Self { r#type, in_schema, role, owner })
    }

    /// A number read into a larger variable would leave part of it unset, so the size must be exact.
    pub(crate) fn check_size(self, size: usize) -> Outcome {
        let Self { role, owner, .. } = self;
        let exact = match_type!(self.r#type,
            Number => size_of::<Number>(),
            InphaseTypeBool => size_of::<bool>(),
            InphaseTypeEntity => size_of::<u64>(),
            InphaseTypeBytes | InphaseTypeText => size,
        );
        if size != exact {
            return Err(Failure::invalid(format_args!(
                "a {role} of {owner:?} has a size of {exact}, not {size}: pass the type that it is declared with"
            )));
        }
        Ok(())
    }

    pub(crate) unsafe fn encode(self, (pointer, size): Given) -> Outcome<Vec<u8>> {
        let Self { role, owner, .. } = self;
        self.check_size(size)?;
        let bytes = unsafe { args::bytes(pointer, size, role) }?;
        Ok(match_type!(self.r#type,
            Number => to_wire(Number::from_ne_bytes(exactly(bytes))),
            InphaseTypeBool => to_wire(bytes[0] != 0),
            InphaseTypeEntity => to_wire(EntityId::from_bits(u64::from_ne_bytes(exactly(bytes)))),
            InphaseTypeBytes => bytes.to_vec(),
            InphaseTypeText => {
                let problem = |problem| Failure::invalid(format_args!("a {role} of {owner:?} {problem}"));
                // One byte at a time, since what follows the NUL may never have been set.
                let end = bytes.iter().position(|&byte| byte == 0);
                let end = end.ok_or_else(|| problem("has no NUL within its size: pass strlen + 1"))?;
                to_wire(str::from_utf8(&bytes[..end]).map_err(|_| problem("is not UTF-8"))?)
            },
        ))
    }

    /// The value as C lays it out. A peer's bytes that are not of this type are no value, as in Rust.
    pub(crate) fn decode(self, wire: &[u8]) -> Outcome<Vec<u8>> {
        Ok(match_type!(self.r#type,
            Number => from_wire::<Number>(wire)?.to_ne_bytes().to_vec(),
            InphaseTypeBool => vec![u8::from(from_wire::<bool>(wire)?)],
            InphaseTypeEntity => from_wire::<EntityId>(wire)?.to_bits().to_ne_bytes().to_vec(),
            InphaseTypeBytes => wire.to_vec(),
            InphaseTypeText => [from_wire::<&str>(wire)?.as_bytes(), &[0]].concat(),
        ))
    }

    /// Copies a value out, or is empty if there is none. A wrong size is an error either way, so that it shows early.
    pub(crate) unsafe fn give(self, wire: Option<&[u8]>, (buffer, capacity, length): Wanted) -> Outcome {
        let asks_for_length = buffer.is_null() && capacity == 0;
        if !asks_for_length {
            self.check_size(capacity)?;
        }
        let value = self.decode(wire.ok_or_else(Failure::empty)?)?;
        if length.is_null() && self.r#type == InphaseTypeBytes && value.len() != capacity {
            return Err(Failure::empty());
        }
        unsafe { give_array(&value, buffer.cast(), capacity, length.as_mut().unwrap_or(&mut 0)) }
    }

    /// The entity that a value is, if its type says so.
    pub(crate) fn entity_in(self, wire: &[u8]) -> Option<EntityId> {
        from_wire(wire).ok().filter(|_| self.r#type == InphaseTypeEntity)
    }
}

fn exactly<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.try_into().expect("the size is checked")
}

fn to_wire(value: impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&value).expect("postcard writes any number, text or id")
}

fn from_wire<'a, T: Deserialize<'a>>(wire: &'a [u8]) -> Outcome<T> {
    match postcard::take_from_bytes(wire) {
        Ok((value, [])) => Ok(value),
        _ => Err(Failure::empty()),
    }
}
