//! A game's list of kinds.

use super::handles::{Handle, KindId, KindKey, SignalId};
use super::kind::Kind;
use super::message::{MessageDefinition, MessageId};
use crate::error::Error;

/// The frame rate that most games aim for, so that most frames run one tick.
const DEFAULT_TICK_RATE_HZ: f64 = 60.0;

/// A game's name, its kinds of entity and its messages.
///
/// A server takes a client whose schema is part of its own: it may have further kinds, signals, properties and
/// messages, and its rates, precision and rules are the ones used. Views are each peer's own choice.
#[derive(Clone, Debug)]
pub struct Schema {
    name: String,
    pub(super) kinds: Vec<Kind>,
    pub(super) messages: Vec<MessageDefinition>,
    tick_rate_hz: f64,
}

impl Schema {
    /// An empty schema. Put a version in the name to keep apart builds whose game messages differ.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            kinds: Vec::new(),
            messages: Vec::new(),
            tick_rate_hz: DEFAULT_TICK_RATE_HZ,
        }
    }

    /// Adds a kind. A schema has at most 256.
    #[must_use]
    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.kinds.push(kind);
        self
    }

    /// Adds a type of [message](crate::Message). A schema has at most 256.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<MessageDefinition>) -> Self {
        let mut message = message.into();
        message.id = MessageId::of(&message.name);
        self.messages.push(message);
        self
    }

    /// Sets how many fixed steps all models take in a second, from 5 to 500. The default is 60.
    #[must_use]
    pub fn with_tick_rate_hz(self, hz: f64) -> Self {
        Self { tick_rate_hz: hz, ..self }
    }

    /// How many fixed steps all models take in a second.
    pub fn tick_rate_hz(&self) -> f64 {
        self.tick_rate_hz
    }

    /// The game's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kinds, in the order added.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// The types of message, in the order added.
    pub fn messages(&self) -> &[MessageDefinition] {
        &self.messages
    }

    /// A handle for the kind with this name. Calls that take one need not search for the name.
    pub fn kind(&self, name: &str) -> Result<KindId, Error> {
        self.kind_index(name.into()).map(|index| self.kind_id(index))
    }

    /// A handle for one of a kind's signals. A misspelt name is an error here, where reading by name gives `None`.
    pub fn signal<'a>(&self, kind: impl Into<KindKey<'a>>, name: &str) -> Result<SignalId, Error> {
        let kind = &self.kinds[usize::from(self.kind_index(kind.into())?)];
        let index = kind.find_signal(name.into())?;
        Ok(SignalId(Handle { index: index as u8, digest: kind.signal_digests[index] }))
    }

    pub(crate) fn kind_id(&self, index: u8) -> KindId {
        KindId(Handle { index, digest: self.kinds[usize::from(index)].digest })
    }

    pub(crate) fn message_index(&self, id: MessageId) -> Option<u8> {
        self.messages.iter().position(|message| message.id == id).map(|index| index as u8)
    }

    pub(crate) fn kind_index(&self, key: KindKey<'_>) -> Result<u8, Error> {
        match key {
            KindKey::Name(name) => match self.kinds.iter().position(|kind| kind.name == name) {
                Some(index) => Ok(index as u8),
                None => Err(Error::UnknownKind(name.to_owned())),
            },
            KindKey::Id(KindId(handle)) => handle
                .find_in(&self.kinds, |kind| kind.digest)
                .map(|index| index as u8)
                .ok_or(Error::ForeignKind),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::motion::Signal;

    fn schema(kinds: [&str; 2]) -> Schema {
        let kind =
            |name| Kind::new(name).with_signal(Signal::unit("throttle")).with_signal(Signal::unit("gear"));
        kinds.map(kind).into_iter().fold(Schema::new("game"), Schema::with_kind)
    }

    #[test]
    fn a_handle_serves_any_schema_that_has_its_kind() {
        let plane = schema(["car", "plane"]).kind("plane").unwrap();
        assert_eq!(schema(["car", "plane"]).kind_index(plane.into()), Ok(1));
        assert_eq!(schema(["plane", "car"]).kind_index(plane.into()), Ok(0));
        assert_eq!(schema(["plane", "car"]).kind("plane"), Ok(plane));
        assert_eq!(schema(["car", "boat"]).kind_index(plane.into()), Err(Error::ForeignKind));
    }

    #[test]
    fn a_signal_s_handle_serves_only_its_own_kind() {
        let schema = schema(["car", "plane"]);
        let gear = schema.signal("plane", "gear").unwrap();
        assert_eq!(schema.kinds[1].check_signal(gear.into(), 1.0), Ok(1));
        assert_eq!(schema.kinds[0].check_signal(gear.into(), 1.0), Err(Error::ForeignSignal("car".into())));
    }

    #[test]
    fn a_misspelt_name_gives_no_handle() {
        assert!(matches!(schema(["car", "plane"]).signal("plane", "gaer"), Err(Error::UnknownSignal { .. })));
        assert!(matches!(schema(["car", "plane"]).signal("plain", "gear"), Err(Error::UnknownKind(_))));
    }
}
