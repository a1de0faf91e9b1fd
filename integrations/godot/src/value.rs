//! Godot's values as bytes that a Rust or C peer can read.
//!
//! Godot's own `var_to_bytes` pads each value to eight bytes or more, and can be made to construct objects.

use godot::prelude::*;
use inphase::{EntityId, Property, RawProperty, ValueType};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::nodes::InphaseEntity;

/// Ends a container that holds itself, and stays under Godot's own limit on recursion.
const MAX_DEPTH: usize = 32;
/// The core's reader, which bounds the stack that a peer's bytes can take.
const POSTCARD: Property<Value> = Property::new("a value");

/// The order is part of the wire format, and is that of [`TYPES`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Value {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(String),
    StringName(String),
    Vector2([f32; 2]),
    Vector2i([i32; 2]),
    Vector3([f32; 3]),
    Vector3i([i32; 3]),
    Quaternion([f32; 4]),
    Color([f32; 4]),
    Transform2D([[f32; 2]; 3]),
    Transform3D([[f32; 3]; 4]),
    Bytes(Vec<u8>),
    Strings(Vec<String>),
    Array(Vec<Value>),
    Dictionary(Vec<(Value, Value)>),
    Int32s(Vec<i32>),
    Int64s(Vec<i64>),
    Float32s(Vec<f32>),
    Float64s(Vec<f64>),
    Vector2s(Vec<[f32; 2]>),
    Vector3s(Vec<[f32; 3]>),
    Node(EntityId),
}

/// The types that a variable can be declared with.
const TYPES: [VariantType; 24] = [
    VariantType::NIL,
    VariantType::BOOL,
    VariantType::INT,
    VariantType::FLOAT,
    VariantType::STRING,
    VariantType::STRING_NAME,
    VariantType::VECTOR2,
    VariantType::VECTOR2I,
    VariantType::VECTOR3,
    VariantType::VECTOR3I,
    VariantType::QUATERNION,
    VariantType::COLOR,
    VariantType::TRANSFORM2D,
    VariantType::TRANSFORM3D,
    VariantType::PACKED_BYTE_ARRAY,
    VariantType::PACKED_STRING_ARRAY,
    VariantType::ARRAY,
    VariantType::DICTIONARY,
    VariantType::PACKED_INT32_ARRAY,
    VariantType::PACKED_INT64_ARRAY,
    VariantType::PACKED_FLOAT32_ARRAY,
    VariantType::PACKED_FLOAT64_ARRAY,
    VariantType::PACKED_VECTOR2_ARRAY,
    VariantType::PACKED_VECTOR3_ARRAY,
];

impl Value {
    pub fn of(variant: &Variant) -> Result<Self, Error> {
        Self::at_depth(variant, 0)
    }

    fn at_depth(variant: &Variant, depth: usize) -> Result<Self, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::Invalid(format!("a value may be nested at most {MAX_DEPTH} deep")));
        }
        let inner = |item: Variant| Self::at_depth(&item, depth + 1);
        Ok(match variant.get_type() {
            VariantType::NIL => Self::Nil,
            VariantType::BOOL => Self::Bool(variant.to()),
            VariantType::INT => Self::Int(variant.to()),
            VariantType::FLOAT => Self::Float(variant.to()),
            VariantType::STRING => Self::String(variant.to_string()),
            VariantType::STRING_NAME => Self::StringName(variant.to_string()),
            VariantType::VECTOR2 => Self::Vector2(variant.to::<Vector2>().to_array()),
            VariantType::VECTOR2I => Self::Vector2i(variant.to::<Vector2i>().to_array()),
            VariantType::VECTOR3 => Self::Vector3(variant.to::<Vector3>().to_array()),
            VariantType::VECTOR3I => Self::Vector3i(variant.to::<Vector3i>().to_array()),
            VariantType::QUATERNION => {
                let Quaternion { x, y, z, w } = variant.to();
                Self::Quaternion([x, y, z, w])
            }
            VariantType::COLOR => {
                let Color { r, g, b, a } = variant.to();
                Self::Color([r, g, b, a])
            }
            VariantType::TRANSFORM2D => {
                let Transform2D { a, b, origin } = variant.to();
                Self::Transform2D([a, b, origin].map(|column| column.to_array()))
            }
            VariantType::TRANSFORM3D => {
                let Transform3D { basis, origin } = variant.to();
                let [a, b, c] = basis.to_cols();
                Self::Transform3D([a, b, c, origin].map(|column| column.to_array()))
            }
            VariantType::PACKED_BYTE_ARRAY => Self::Bytes(variant.to::<PackedByteArray>().to_vec()),
            VariantType::PACKED_STRING_ARRAY => Self::Strings(
                variant.to::<PackedStringArray>().as_slice().iter().map(GString::to_string).collect(),
            ),
            VariantType::ARRAY => {
                Self::Array(variant.to::<AnyArray>().iter_shared().map(inner).collect::<Result<_, _>>()?)
            }
            VariantType::DICTIONARY => {
                let dictionary = variant.to::<AnyDictionary>();
                let entries = dictionary.iter_shared().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
                Self::Dictionary(entries.collect::<Result<_, Error>>()?)
            }
            VariantType::PACKED_INT32_ARRAY => Self::Int32s(variant.to::<PackedInt32Array>().to_vec()),
            VariantType::PACKED_INT64_ARRAY => Self::Int64s(variant.to::<PackedInt64Array>().to_vec()),
            VariantType::PACKED_FLOAT32_ARRAY => Self::Float32s(variant.to::<PackedFloat32Array>().to_vec()),
            VariantType::PACKED_FLOAT64_ARRAY => Self::Float64s(variant.to::<PackedFloat64Array>().to_vec()),
            VariantType::PACKED_VECTOR2_ARRAY => Self::Vector2s(
                variant.to::<PackedVector2Array>().as_slice().iter().map(Vector2::to_array).collect(),
            ),
            VariantType::PACKED_VECTOR3_ARRAY => Self::Vector3s(
                variant.to::<PackedVector3Array>().as_slice().iter().map(Vector3::to_array).collect(),
            ),
            VariantType::OBJECT if !variant.booleanize() => Self::Nil,
            VariantType::OBJECT => {
                let entity = variant.try_to().ok().and_then(|root| InphaseEntity::of(&root));
                let id = entity.and_then(|entity| entity.bind().id());
                Self::Node(
                    id.ok_or_else(|| Error::invalid("the only objects that can be sent are spawned nodes"))?,
                )
            }
            other => return Err(Error::Invalid(format!("a {} cannot be sent", type_name(other)))),
        })
    }

    /// `find` gives the node of an entity, or null.
    pub fn to_variant(&self, find: &dyn Fn(EntityId) -> Variant) -> Variant {
        match self {
            Self::Nil => Variant::nil(),
            Self::Bool(value) => value.to_variant(),
            Self::Int(value) => value.to_variant(),
            Self::Float(value) => value.to_variant(),
            Self::String(text) => text.to_variant(),
            Self::StringName(text) => StringName::from(text).to_variant(),
            Self::Vector2(vector) => Vector2::from_array(*vector).to_variant(),
            Self::Vector2i(vector) => Vector2i::from_array(*vector).to_variant(),
            Self::Vector3(vector) => Vector3::from_array(*vector).to_variant(),
            Self::Vector3i(vector) => Vector3i::from_array(*vector).to_variant(),
            &Self::Quaternion([x, y, z, w]) => Quaternion { x, y, z, w }.to_variant(),
            &Self::Color([r, g, b, a]) => Color { r, g, b, a }.to_variant(),
            Self::Transform2D(columns) => {
                let [a, b, origin] = columns.map(Vector2::from_array);
                Transform2D { a, b, origin }.to_variant()
            }
            Self::Transform3D(columns) => {
                let [a, b, c, origin] = columns.map(Vector3::from_array);
                Transform3D::from_cols(a, b, c, origin).to_variant()
            }
            Self::Bytes(bytes) => PackedByteArray::from(&bytes[..]).to_variant(),
            Self::Strings(texts) => {
                texts.iter().map(GString::from).collect::<PackedStringArray>().to_variant()
            }
            Self::Array(items) => {
                items.iter().map(|item| item.to_variant(find)).collect::<VarArray>().to_variant()
            }
            Self::Dictionary(entries) => {
                let mut dictionary = VarDictionary::new();
                for (key, value) in entries {
                    dictionary.set(&key.to_variant(find), &value.to_variant(find));
                }
                dictionary.to_variant()
            }
            Self::Int32s(items) => PackedInt32Array::from(&items[..]).to_variant(),
            Self::Int64s(items) => PackedInt64Array::from(&items[..]).to_variant(),
            Self::Float32s(items) => PackedFloat32Array::from(&items[..]).to_variant(),
            Self::Float64s(items) => PackedFloat64Array::from(&items[..]).to_variant(),
            Self::Vector2s(items) => {
                items.iter().copied().map(Vector2::from_array).collect::<PackedVector2Array>().to_variant()
            }
            Self::Vector3s(items) => {
                items.iter().copied().map(Vector3::from_array).collect::<PackedVector3Array>().to_variant()
            }
            Self::Node(id) => find(*id),
        }
    }

    /// The entities that it holds.
    pub fn nodes(&self) -> Vec<EntityId> {
        let mut nodes = Vec::new();
        self.visit(0, &mut |value, _| {
            if let Self::Node(id) = value {
                nodes.push(*id);
            }
        });
        nodes
    }

    pub fn is_finite(&self) -> bool {
        let mut is_finite = true;
        self.visit(0, &mut |value, _| is_finite &= value.floats().iter().all(|float| float.is_finite()));
        is_finite
    }

    /// Whether they differ by no more than rounding could explain. An `Array` or a `Dictionary` must be equal.
    pub fn is_near(&self, other: &Self, tolerance: f64) -> bool {
        let (own, others) = (self.floats(), other.floats());
        let is_same_shape =
            std::mem::discriminant(self) == std::mem::discriminant(other) && own.len() == others.len();
        let are_near = own.iter().zip(&others).all(|(own, other)| (own - other).abs() <= tolerance);
        self == other || is_same_shape && !own.is_empty() && are_near
    }

    fn floats(&self) -> Vec<f64> {
        let floats: &[f32] = match self {
            Self::Float(value) => return vec![*value],
            Self::Float64s(floats) => return floats.clone(),
            Self::Float32s(floats) => floats,
            Self::Vector2s(vectors) => vectors.as_flattened(),
            Self::Vector3s(vectors) => vectors.as_flattened(),
            Self::Vector2(floats) => floats,
            Self::Vector3(floats) => floats,
            Self::Quaternion(floats) | Self::Color(floats) => floats,
            Self::Transform2D(columns) => columns.as_flattened(),
            Self::Transform3D(columns) => columns.as_flattened(),
            _ => &[],
        };
        floats.iter().map(|&float| float.into()).collect()
    }

    fn visit(&self, depth: usize, visitor: &mut dyn FnMut(&Self, usize)) {
        visitor(self, depth);
        match self {
            Self::Array(items) => items.iter().for_each(|item| item.visit(depth + 1, visitor)),
            Self::Dictionary(entries) => {
                for (key, value) in entries {
                    key.visit(depth + 1, visitor);
                    value.visit(depth + 1, visitor);
                }
            }
            _ => {}
        }
    }
}

pub(crate) fn type_name(of: VariantType) -> GString {
    godot::global::type_string(of.ord().into())
}

/// Writes values of one type. If that is declared they go without their tag, so that an `int` is an `i64` to Rust.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Codec {
    tag: Option<u8>,
}

impl Codec {
    /// For a value of any type.
    pub const ANY: Self = Self { tag: None };

    /// `None` if the type cannot be sent. Godot declares an untyped variable as `NIL`.
    pub fn of(declared: VariantType) -> Option<Self> {
        let index = TYPES.iter().position(|&each| each == declared)?;
        Some(Self { tag: (declared != VariantType::NIL).then_some(index as u8) })
    }

    pub fn declared(self) -> VariantType {
        TYPES[usize::from(self.tag.unwrap_or(0))]
    }

    pub fn value_type(self) -> ValueType {
        match self.declared() {
            VariantType::BOOL => ValueType::Bool,
            VariantType::INT => ValueType::I64,
            VariantType::FLOAT => ValueType::F64,
            VariantType::STRING | VariantType::STRING_NAME => ValueType::Text,
            _ => ValueType::Other,
        }
    }

    pub fn encode(self, value: &Value) -> Result<Vec<u8>, Error> {
        match (POSTCARD.to_raw(value)?, self.tag) {
            (RawProperty::Value(bytes), None) => Ok(bytes),
            (RawProperty::Value(bytes), Some(tag)) if bytes[0] == tag => Ok(bytes[1..].to_vec()),
            _ => Err(Error::invalid("the value is not of the type that the scene declares")),
        }
    }

    /// `None` unless the bytes are one value of this type.
    pub fn decode(self, bytes: &[u8]) -> Option<Value> {
        let value = POSTCARD.decode(RawProperty::Value([self.tag.as_slice(), bytes].concat()))?;
        let mut deepest = 0;
        value.visit(0, &mut |_, depth| deepest = deepest.max(depth));
        (deepest <= MAX_DEPTH).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![
            Just(Value::Nil),
            any::<i64>().prop_map(Value::Int),
            any::<String>().prop_map(Value::String),
            any::<[f32; 3]>().prop_map(Value::Vector3),
            any::<u64>().prop_map(|bits| Value::Node(EntityId::from_bits(bits))),
        ];
        leaves.prop_recursive(3, 16, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array),
                prop::collection::vec((inner.clone(), inner), 0..4).prop_map(Value::Dictionary),
            ]
        })
    }

    proptest! {
        #[test]
        fn a_value_reads_back_as_it_was_written(value in values()) {
            prop_assert_eq!(Codec::ANY.decode(&Codec::ANY.encode(&value).unwrap()), Some(value));
        }

        #[test]
        fn any_bytes_read_as_the_declared_type_or_not_at_all(
            declared in prop::sample::select(&TYPES[..]),
            bytes in prop::collection::vec(0..26u8, 0..13),
        ) {
            let codec = Codec::of(declared).unwrap();
            prop_assert!(codec.decode(&bytes).is_none_or(|value| codec.encode(&value).is_ok()));
        }
    }

    #[test]
    fn a_declared_vector_is_three_floats_to_rust() {
        let bytes =
            Codec::of(VariantType::VECTOR3).unwrap().encode(&Value::Vector3([1.0, 2.0, 3.0])).unwrap();
        assert_eq!(Property::<[f32; 3]>::new("at").decode(RawProperty::Value(bytes)), Some([1.0, 2.0, 3.0]));
    }

    #[test]
    fn a_packed_array_is_checked_and_compared_item_by_item() {
        let floats = |items: &[f32]| Value::Float32s(items.to_vec());
        assert!(!floats(&[1.0, f32::NAN]).is_finite());
        assert!(floats(&[1.0, 2.0]).is_near(&floats(&[1.0, 2.001]), 0.01));
        assert!(!floats(&[1.0, 2.0]).is_near(&floats(&[1.0]), 0.01));
    }

    #[test]
    fn nesting_past_the_limit_is_not_read() {
        let nested = |depth| Codec::ANY.decode(&[[16, 1].repeat(depth), vec![0]].concat());
        assert!(nested(MAX_DEPTH).is_some());
        assert_eq!([nested(MAX_DEPTH + 1), nested(30_000)], [None, None]);
    }
}
