//! A recording's messages, decoded.

use std::sync::mpsc::sync_channel;

use crate::format::{Bandwidth, Events, Frame, Packet, State, Table, Topic, Updates};
use crate::recording::{Chunk, Window};
use crate::{Error, Recording};

/// Enough that neither thread often waits for the other.
const CHUNKS_AHEAD: usize = 4;

pub(super) enum Item {
    Events(Events),
    States(Table<State>),
    Frames(Table<Frame>),
    /// With [`Topic::Up`] or [`Topic::Down`].
    Packets(Topic, Table<Packet>),
    Bandwidth(Table<Bandwidth>),
    Properties(Updates),
}

/// Gives `take` all that can concern a window, in the file's order. Decoding, about half the work, has its own thread.
pub(super) fn read_all(
    recording: &Recording,
    window: Window,
    mut take: impl FnMut(Item),
    mut progress: impl FnMut(f64),
) -> Result<(), Error> {
    let count = recording.chunks_for(window).count();
    std::thread::scope(|scope| {
        let (sender, decoded) = sync_channel(CHUNKS_AHEAD);
        scope.spawn(move || {
            recording.chunks_for(window).try_for_each(|chunk| sender.send(read(recording, chunk)).ok())
        });
        for (index, items) in decoded.into_iter().enumerate() {
            items?.into_iter().for_each(&mut take);
            progress((index + 1) as f64 / count as f64);
        }
        Ok(())
    })
}

fn read(recording: &Recording, chunk: &Chunk) -> Result<Vec<Item>, Error> {
    let mut items = Vec::new();
    recording.read(chunk, |topic, message| {
        items.push(match topic {
            Topic::Events => Item::Events(rmp_serde::from_slice(message).ok()?),
            Topic::States => Item::States(Table::decode(message)?),
            Topic::Frames => Item::Frames(Table::decode(message)?),
            Topic::Up | Topic::Down => Item::Packets(topic, Table::decode(message)?),
            Topic::Bandwidth => Item::Bandwidth(Table::decode(message)?),
            Topic::Properties => Item::Properties(Updates::decode(message)?),
        });
        Some(())
    })?;
    Ok(items)
}
