//! Gives each part of a vehicle to the player who sits at its controls.

use std::collections::BTreeMap;

use inphase::{Authority, EntityId, Error, Server};

use super::{SeatId, seat_of};

/// The authority that a seat gives its player over a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// The server steps the part's model on the player's input.
    Predicted,
    /// The player owns the part.
    Owned,
}

/// Which seat controls which entity, on the server: the driver's the hull, the gunner's the turret.
#[derive(Clone, Debug, Default)]
pub struct SeatControls {
    parts: BTreeMap<EntityId, Binding>,
}

#[derive(Clone, Debug)]
struct Binding {
    seat: SeatId,
    control: Control,
    /// What the seat last called for.
    granted: Authority,
}

impl SeatControls {
    /// Has `part` controlled from `seat`, in place of any other. It is forgotten when the part is despawned.
    pub fn bind(&mut self, seat: SeatId, part: EntityId, control: Control) {
        let granted = self.parts.get(&part).map_or(Authority::Server, |binding| binding.granted);
        self.parts.insert(part, Binding { seat, control, granted });
    }

    /// Call it after each update. When a player sits, it gets the seat's parts. When it leaves, or a bot sits, the
    /// server has them. One that is away keeps them. In between, the game may set any authority that it likes.
    ///
    /// A player that has no room for another entity, or whose build lacks the part's kind, sits as a passenger. The error is
    /// the first of any other that `set_authority` gave. The other parts are still dealt with, and that one is not tried
    /// again until its seat changes hands.
    pub fn update(&mut self, server: &mut Server) -> Result<(), Error> {
        self.parts.retain(|&part, _| server.entity(part).is_some());
        let mut players = BTreeMap::new();
        for entity in server.entities() {
            if let Some(seat) = seat_of(entity.base(), |name| entity.signal(name)) {
                players.entry(seat).or_insert(entity.authority().client().or(entity.reserved_for()));
            }
        }
        let mut outcome = Ok(());
        for (&part, binding) in &mut self.parts {
            let wanted = match (players.get(&binding.seat).copied().flatten(), binding.control) {
                (Some(player), Control::Predicted) => Authority::Predicted(player),
                (Some(player), Control::Owned) => Authority::Owner(player),
                (None, _) => Authority::Server,
            };
            let is_at_home = server.entity(part).is_some_and(|part| !part.is_mirror());
            if std::mem::replace(&mut binding.granted, wanted) != wanted && is_at_home {
                outcome = outcome.and(match server.set_authority(part, wanted) {
                    Err(Error::Limit { .. } | Error::KindUnknownToClient { .. }) => {
                        server.set_authority(part, Authority::Server)
                    }
                    other => other,
                });
            }
        }
        outcome
    }
}
