//! What the server and the page agree on. `src/schema.ts` is the page's copy.

use inphase::{Kind, Message, Property, Schema};
use inphase_movement::{Aircraft, Car, Character};
use serde::{Deserialize, Serialize};

pub const TANKER: &str = "tanker";
pub const CAROUSEL: &str = "carousel";

pub const NAME: Property<String> = Property::new("name");
/// A player asks for a new body.
pub const PLAY: Message<Mode> = Message::new("play");
/// Whether the player's tab is hidden, and so gives no input.
pub const HIDDEN: Message<bool> = Message::new("hidden");
pub const RENAME: Message<String> = Message::new("rename");
pub const SAY: Message<String> = Message::new("say");
/// A name and a line. Only the server can tell everyone, so nobody speaks under a name that is not over their head.
pub const SAID: Message<(String, String)> = Message::new("said");

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    Walk,
    Drive,
    Fly,
}

impl Mode {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Walk => "person",
            Self::Drive => "car",
            Self::Fly => "plane",
        }
    }
}

/// The server steps everything, and each player predicts its own body. A payload is one byte, which picks a colour.
pub fn schema() -> Schema {
    let named = |kind| Kind::new(kind).server_only().with_property(NAME);
    Schema::new("inphase web playground")
        .with_kind(named(Mode::Walk.kind()).with_model(Character::default()))
        .with_kind(named(Mode::Drive.kind()).with_model(Car::default()))
        .with_kind(named(Mode::Fly.kind()).with_model(Aircraft::default()))
        .with_kind(named(TANKER).with_model(Aircraft::default()))
        .with_kind(Kind::new(CAROUSEL).server_only())
        .with_message(PLAY)
        .with_message(HIDDEN)
        .with_message(RENAME)
        .with_message(SAY)
        .with_message(SAID)
}
