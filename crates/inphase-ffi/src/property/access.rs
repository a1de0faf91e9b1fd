//! Reading and setting properties, the same way on a client, on a server and in a model's step.

use std::collections::BTreeMap;
use std::ffi::c_void;

use inphase::model::{Model, Step};
use inphase::{Client, EntityId, Error, MAX_PROPERTY_BYTES, Property, RawProperty, Server};

use super::{InphaseProperty, InphaseShape, PropertyHandle};
use crate::args::{self, output, refuse_unused};
use crate::basics::InphaseEntityId;
use crate::status::{Failure, Outcome};
use crate::value::{Codec, Given, Wanted};

pub(crate) trait ReadsProperties {
    fn get(&self, id: EntityId, property: Property<RawProperty>) -> Result<Option<RawProperty>, Error>;
}

pub(crate) trait SetsProperties: ReadsProperties {
    fn set(&mut self, id: EntityId, property: Property<RawProperty>, to: RawProperty) -> Result<(), Error>;
}

impl ReadsProperties for Client {
    fn get(&self, id: EntityId, property: Property<RawProperty>) -> Result<Option<RawProperty>, Error> {
        Ok(self.entity(id).ok_or(Error::UnknownEntity(id))?.property(property))
    }
}

impl ReadsProperties for Server {
    fn get(&self, id: EntityId, property: Property<RawProperty>) -> Result<Option<RawProperty>, Error> {
        Ok(self.entity(id).ok_or(Error::UnknownEntity(id))?.property(property))
    }
}

impl<M: Model> ReadsProperties for Step<'_, M> {
    fn get(&self, id: EntityId, property: Property<RawProperty>) -> Result<Option<RawProperty>, Error> {
        Ok(self.property_of(id, property))
    }
}

impl SetsProperties for Client {
    fn set(&mut self, id: EntityId, property: Property<RawProperty>, to: RawProperty) -> Result<(), Error> {
        self.set_property(id, property, to)
    }
}

impl SetsProperties for Server {
    fn set(&mut self, id: EntityId, property: Property<RawProperty>, to: RawProperty) -> Result<(), Error> {
        self.set_property(id, property, to)
    }
}

/// An array that receives keys or values, and the size of one.
type Column = (*mut c_void, usize);

/// One property of one entity.
pub(crate) struct Access<'a> {
    id: EntityId,
    property: PropertyHandle<'a>,
}

impl Access<'_> {
    /// For a call on one value.
    pub(crate) unsafe fn to_value(id: InphaseEntityId, property: *const InphaseProperty) -> Outcome<Self> {
        unsafe { Self::new(id, property, true, "is a map or a list: use the calls for entries") }
    }

    /// For a call on a map or a list.
    pub(crate) unsafe fn to_entries(id: InphaseEntityId, property: *const InphaseProperty) -> Outcome<Self> {
        unsafe { Self::new(id, property, false, "is one value, so it has no entries") }
    }

    unsafe fn new(
        id: InphaseEntityId,
        property: *const InphaseProperty,
        wants_value: bool,
        otherwise: &str,
    ) -> Outcome<Self> {
        let property = unsafe { PropertyHandle::read(property) }?;
        if wants_value != (property.shape == InphaseShape::Value) {
            return Err(Failure::invalid(format_args!("property {:?} {otherwise}", property.name)));
        }
        Ok(Self { id: EntityId::from_bits(id), property })
    }

    pub(crate) unsafe fn give_value(
        &self,
        peer: &(impl ReadsProperties + ?Sized),
        wanted: Wanted,
    ) -> Outcome {
        let value = match peer.get(self.id, self.property.raw())? {
            Some(RawProperty::Value(value)) => Some(value),
            _ => None,
        };
        unsafe { self.property.values.give(value.as_deref(), wanted) }
    }

    /// As [`give_value`](Self::give_value) for each of `ids`, into an array. An entity that has no value keeps its element.
    pub(crate) unsafe fn give_values(
        &self,
        peer: &(impl ReadsProperties + ?Sized),
        ids: &[InphaseEntityId],
        (first, size): Column,
        found: *mut bool,
    ) -> Outcome {
        let codec = self.property.values;
        codec.check_size(size)?;
        if first.is_null() && !ids.is_empty() {
            return Err(Failure::null("values"));
        }
        for (place, &id) in ids.iter().enumerate() {
            let is_written = match peer.get(EntityId::from_bits(id), self.property.raw()) {
                // A peer chooses its value, and one that is too long must not hide the others.
                Ok(Some(RawProperty::Value(value))) => unsafe {
                    give_column(codec, &[value], (first.byte_add(place * size), size), 1).is_ok()
                },
                _ => false,
            };
            if !found.is_null() {
                unsafe { found.add(place).write(is_written) };
            }
        }
        Ok(())
    }

    pub(crate) unsafe fn give_entry(
        &self,
        peer: &(impl ReadsProperties + ?Sized),
        key: Given,
        wanted: Wanted,
    ) -> Outcome {
        let value = if self.is_map() {
            self.map(peer)?.remove(&unsafe { self.property.keys.encode(key) }?)
        } else {
            self.list(peer)?.into_iter().nth(unsafe { self.place(key) }?)
        };
        unsafe { self.property.values.give(value.as_deref(), wanted) }
    }

    /// Writes as many entries as fit, and counts them all. If one cannot be written, the count is zero.
    pub(crate) unsafe fn give_entries(
        &self,
        peer: &(impl ReadsProperties + ?Sized),
        (keys, values): (Column, Column),
        capacity: usize,
        count: *mut usize,
    ) -> Outcome {
        let count = unsafe { output(count, "count") }?.write(0);
        let (all_keys, all_values) = if self.is_map() {
            self.map(peer)?.into_iter().unzip()
        } else {
            refuse_unused(&[("keys", !keys.0.is_null())], "on a list")?;
            (Vec::new(), self.list(peer)?)
        };
        unsafe { give_column(self.property.keys, &all_keys, keys, capacity) }?;
        unsafe { give_column(self.property.values, &all_values, values, capacity) }?;
        let total = all_values.len();
        *count = total;
        let asks_for_count = keys.0.is_null() && values.0.is_null();
        if total <= capacity || asks_for_count { Ok(()) } else { Err(Failure::too_small(total, capacity)) }
    }

    pub(crate) unsafe fn set_value(&self, peer: &mut impl SetsProperties, value: Given) -> Outcome {
        self.set(peer, RawProperty::Value(unsafe { self.property.values.encode(value) }?))
    }

    /// `None` removes the entry.
    pub(crate) unsafe fn set_entry(
        &self,
        peer: &mut impl SetsProperties,
        key: Given,
        value: Option<Given>,
    ) -> Outcome {
        let value = value.map(|value| unsafe { self.property.values.encode(value) }).transpose()?;
        if self.is_map() {
            let (mut map, key) = (self.map(peer)?, unsafe { self.property.keys.encode(key) }?);
            match value {
                Some(value) => map.insert(key, value),
                None => map.remove(&key),
            };
            return self.set(peer, RawProperty::Map(map));
        }
        let (mut list, place) = (self.list(peer)?, unsafe { self.place(key) }?);
        match value {
            Some(value) if place < list.len() => list[place] = value,
            Some(value) if place == list.len() => list.push(value),
            None if place < list.len() => drop(list.remove(place)),
            _ => {
                let (name, length) = (self.property.name, list.len());
                return Err(Failure::not_found(format_args!(
                    "list {name:?} has no place {place}: its length is {length}"
                )));
            }
        }
        self.set(peer, RawProperty::List(list))
    }

    pub(crate) unsafe fn set_entries(
        &self,
        peer: &mut impl SetsProperties,
        (keys, values): (Given, Given),
        count: usize,
    ) -> Outcome {
        // Each entry counts for some bytes, so this refuses a count that was negative before any is read.
        if count > MAX_PROPERTY_BYTES {
            return Err(Failure::too_large("an entity's properties", MAX_PROPERTY_BYTES));
        }
        let values = unsafe { encode_column(self.property.values, values, count, "values") }?;
        if self.is_map() {
            let keys = unsafe { encode_column(self.property.keys, keys, count, "keys") }?;
            return self.set(peer, RawProperty::Map(keys.into_iter().zip(values).collect()));
        }
        refuse_unused(&[("keys", !keys.0.is_null())], "on a list")?;
        self.set(peer, RawProperty::List(values))
    }

    fn is_map(&self) -> bool {
        self.property.shape == InphaseShape::Map
    }

    fn map(&self, peer: &(impl ReadsProperties + ?Sized)) -> Outcome<BTreeMap<Vec<u8>, Vec<u8>>> {
        match peer.get(self.id, self.property.raw())? {
            Some(RawProperty::Map(map)) => Ok(map),
            _ => Ok(BTreeMap::new()),
        }
    }

    fn list(&self, peer: &(impl ReadsProperties + ?Sized)) -> Outcome<Vec<Vec<u8>>> {
        match peer.get(self.id, self.property.raw())? {
            Some(RawProperty::List(list)) => Ok(list),
            _ => Ok(Vec::new()),
        }
    }

    unsafe fn place(&self, (key, size): Given) -> Outcome<usize> {
        let name = self.property.name;
        let wrong_size = |_| Failure::invalid(format_args!("a key of list {name:?} must be a size_t"));
        unsafe { args::bytes(key, size, "key") }?.try_into().map(usize::from_ne_bytes).map_err(wrong_size)
    }

    fn set(&self, peer: &mut impl SetsProperties, to: RawProperty) -> Outcome {
        peer.set(self.id, self.property.raw(), to).map_err(|error| self.property.explain(error))
    }
}

unsafe fn encode_column(
    codec: Codec,
    (first, size): Given,
    count: usize,
    name: &str,
) -> Outcome<Vec<Vec<u8>>> {
    let all = unsafe { args::bytes(first, size.saturating_mul(count), name) }?;
    (0..count).map(|place| unsafe { codec.encode((all[place * size..].as_ptr().cast(), size)) }).collect()
}

/// Text and bytes are padded with zeros. A null array is one that the caller does not want.
unsafe fn give_column(codec: Codec, items: &[Vec<u8>], (first, size): Column, capacity: usize) -> Outcome {
    if first.is_null() {
        return Ok(());
    }
    codec.check_size(size)?;
    for (place, item) in items.iter().take(capacity).enumerate() {
        let item = codec.decode(item)?;
        if item.len() > size {
            return Err(Failure::too_large(
                &format!("an entry has {} bytes, and an element of the array", item.len()),
                size,
            ));
        }
        unsafe {
            let slot = first.cast::<u8>().add(place * size);
            slot.copy_from_nonoverlapping(item.as_ptr(), item.len());
            slot.add(item.len()).write_bytes(0, size - item.len());
        }
    }
    Ok(())
}
