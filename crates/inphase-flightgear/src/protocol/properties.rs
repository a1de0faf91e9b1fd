//! The property list that ends a position message.
//!
//! Each entry starts with a 32-bit word. If its high half is zero, the word is the id and the value follows in whole
//! words. Otherwise the high half is the id, and the low half is the value or the length of a text.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::{Buf, BufMut};

use super::MAX_DATAGRAM_BYTES;
use super::position::PROPERTIES_OFFSET;
use super::table::{CHAT, Type, type_of};
use crate::Error;

const MAX_BYTES: usize = MAX_DATAGRAM_BYTES - PROPERTIES_OFFSET;
const V2_MARK: u32 = 0x1FAC_E002;
const MAX_TEXT_BYTES: usize = 767;

/// How a property list is written. FlightGear reads both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// A word for each id, number and character.
    V1,
    /// Half words and bytes where they will do: the default since FlightGear 2017.2.
    V2,
}

/// The value of a property.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An integer, a boolean, or a word of 31 booleans.
    Int(i32),
    /// A real number.
    Float(f32),
    /// Text, in whatever encoding its sender used.
    Text(Vec<u8>),
}

/// A property list, kept as it travels so that ids which this crate does not know pass through too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Properties(Vec<u8>);

impl Default for Properties {
    fn default() -> Self {
        Self(vec![0; Self::MARK_BYTES])
    }
}

impl Properties {
    /// The word that marks the encoding.
    pub(crate) const MARK_BYTES: usize = 4;

    /// Writes each value under its id. [`Encoding::V2`] rounds and limits the numbers that it sends in 16 bits.
    pub fn encode(encoding: Encoding, entries: &[(u16, Value)]) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        bytes.put_u32(if encoding == Encoding::V2 { V2_MARK } else { 0 });
        entries.iter().try_for_each(|(id, value)| write(&mut bytes, encoding, *id, value))?;
        Self::from_bytes(&bytes).ok_or(Error::TooLong { what: "a property list", max_bytes: MAX_BYTES })
    }

    /// The encoding that the list declares.
    pub fn encoding(&self) -> Encoding {
        if self.0.starts_with(&V2_MARK.to_be_bytes()) { Encoding::V2 } else { Encoding::V1 }
    }

    /// Each id and value. As in FlightGear, the list ends at an id that is unknown or an entry that is cut short.
    pub fn iter(&self) -> impl Iterator<Item = (u16, Value)> {
        self.entries().map(|(id, value, _)| (id, value))
    }

    /// The line of chat, which FlightGear repeats for ten seconds.
    pub fn chat(&self) -> Option<Vec<u8>> {
        self.iter().find_map(|entry| match entry {
            (CHAT, Value::Text(text)) if !text.is_empty() => Some(text),
            _ => None,
        })
    }

    /// A list that holds only a line of chat.
    pub(crate) fn saying(text: &str) -> Result<Self, Error> {
        Self::encode(Encoding::V2, &[(CHAT, Value::Text(text.into()))])
    }

    /// This list, with each real number only `fraction` of the way from its value in `earlier`. All other bytes stay.
    pub(crate) fn blended_from(&self, earlier: &Self, fraction: f64) -> Self {
        let (mut blended, starts) = (self.clone(), earlier.floats().collect::<BTreeMap<_, _>>());
        let blend = |from: f64, to: f64| from + (to - from) * fraction;
        for (id, place) in self.floats() {
            let Some(start) = starts.get(&id) else { continue };
            let (mut from, mut to) = (&earlier.0[start.clone()], &self.0[place.clone()]);
            let mut out = &mut blended.0[place];
            match (from.len(), to.len()) {
                (2, 2) => out.put_i16(blend(from.get_i16().into(), to.get_i16().into()).round() as i16),
                (4, 4) => {
                    let value = blend(from.get_f32().into(), to.get_f32().into());
                    if value.is_finite() {
                        out.put_f32(value as f32);
                    }
                }
                // The sender has changed its encoding.
                _ => {}
            }
        }
        blended
    }

    /// The id of each real number, and where its value is: the second half of its entry, in either encoding.
    fn floats(&self) -> impl Iterator<Item = (u16, Range<usize>)> {
        let floats = self.entries().filter(|(_, value, _)| matches!(value, Value::Float(_)));
        floats.map(|(id, _, Range { start, end })| (id, start.midpoint(end)..end))
    }

    /// As [`iter`](Self::iter), with each entry's place in the list's bytes.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (u16, Value, Range<usize>)> {
        let mut rest = &self.0[Self::MARK_BYTES..];
        let entries = std::iter::from_fn(move || {
            let start = self.0.len() - rest.len();
            let (id, value) = read(&mut rest)?;
            Some((id, value, start..self.0.len() - rest.len()))
        });
        entries.fuse()
    }

    /// From the word that marks the encoding to the end of the datagram.
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (Self::MARK_BYTES..=MAX_BYTES).contains(&bytes.len()).then(|| Self(bytes.to_vec()))
    }
}

fn read(bytes: &mut &[u8]) -> Option<(u16, Value)> {
    let (high, low) = (bytes.try_get_u16().ok()?, bytes.try_get_u16().ok()?);
    if high == 0 { Some((low, read_long(bytes, low)?)) } else { Some((high, read_short(bytes, high, low)?)) }
}

fn read_long(bytes: &mut &[u8], id: u16) -> Option<Value> {
    let word = bytes.try_get_u32().ok()?;
    Some(match type_of(id)? {
        Type::Int | Type::ShortInt => Value::Int(word as i32),
        Type::Float | Type::ScaledFloat(_) => Value::Float(f32::from_bits(word)),
        Type::Text => {
            let length = Some(word as usize).filter(|length| *length <= MAX_TEXT_BYTES)?;
            let words = bytes.split_off(..4 * length.next_multiple_of(4))?;
            Value::Text(words.chunks(4).take(length).map(|character| character[3]).collect())
        }
    })
}

fn read_short(bytes: &mut &[u8], id: u16, half: u16) -> Option<Value> {
    Some(match type_of(id)? {
        Type::Int | Type::ShortInt => Value::Int((half as i16).into()),
        Type::Float => Value::Float((half as i16).into()),
        Type::ScaledFloat(scale) => Value::Float(f32::from(half as i16) / scale),
        Type::Text => Value::Text(bytes.split_off(..usize::from(half))?.to_vec()),
    })
}

fn write(bytes: &mut Vec<u8>, encoding: Encoding, id: u16, value: &Value) -> Result<(), Error> {
    let short =
        |number: f32| u32::from(id) << 16 | u32::from(number.round().clamp(-32767.0, 32767.0) as i16 as u16);
    let long = |word: u32| u64::from(id) << 32 | u64::from(word);
    match (type_of(id), value, encoding) {
        (Some(Type::ShortInt), Value::Int(number), Encoding::V2) => bytes.put_u32(short(*number as f32)),
        (Some(Type::ShortInt | Type::Int), Value::Int(number), _) => bytes.put_u64(long(*number as u32)),
        (Some(Type::ScaledFloat(scale)), Value::Float(number), Encoding::V2) => {
            bytes.put_u32(short(number * scale));
        }
        (Some(Type::ScaledFloat(_) | Type::Float), Value::Float(number), _) => {
            bytes.put_u64(long(number.to_bits()));
        }
        (Some(Type::Text), Value::Text(text), _) if text.len() > MAX_TEXT_BYTES => {
            return Err(Error::TooLong { what: "a property's text", max_bytes: MAX_TEXT_BYTES });
        }
        (Some(Type::Text), Value::Text(text), Encoding::V2) if !text.is_empty() => {
            bytes.put_u32(short(text.len() as f32));
            bytes.extend_from_slice(text);
        }
        (Some(Type::Text), Value::Text(text), _) => {
            bytes.put_u64(long(text.len() as u32));
            text.iter().for_each(|character| bytes.put_u32((*character).into()));
            bytes.put_bytes(0, 4 * (text.len().next_multiple_of(4) - text.len()));
        }
        _ => return Err(Error::NoSuchProperty(id)),
    }
    Ok(())
}
