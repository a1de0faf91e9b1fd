//! The people who have joined: their names, their bodies and their chat.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;

use inphase::{
    Authority, Body, ClientId, EntityId, Error, LocalTime, Motion, Received, Server, ServerEvent, To,
    TokenBucket, Vec3,
};
use inphase_movement::Aircraft;

use crate::bots::{body, on_circuit, towards};
use crate::island::SEA_LEVEL_M;
use crate::schema::{HIDDEN, Mode, NAME, PLAY, RENAME, SAID, SAY};

pub const MAX_NAME_CHARS: usize = 20;
pub const MAX_LINE_CHARS: usize = 200;
/// A player this far out has lost sight of the island.
const MAX_RANGE_M: f64 = 4000.0;
/// A plane that is slower than this has crashed or landed.
const MIN_FLYING_MPS: f64 = 8.0;

#[derive(Default)]
pub struct Players(BTreeMap<ClientId, Player>);

struct Player {
    name: String,
    /// The lowest number that nobody else has. It picks a colour, and a place to start.
    seat: u16,
    body: Option<(EntityId, Mode)>,
    /// Waits for `respawns`, so that the last one asked for is never lost.
    wish: Option<Mode>,
    is_hidden: bool,
    respawns: TokenBucket,
    lines: TokenBucket,
}

impl Players {
    pub fn handle(&mut self, server: &mut Server, event: ServerEvent, now: LocalTime) -> Result<(), Error> {
        match event {
            ServerEvent::Left { client, .. } => {
                if let Some(player) = self.0.remove(&client) {
                    player.despawn(server)?;
                }
            }
            ServerEvent::Received(message) => {
                if let Some(client) = message.from {
                    self.enrol(server, client).hear(server, client, &message, now)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives a new body to each player who has asked for one, or has come to grief.
    pub fn respawn(&mut self, server: &mut Server, tanker: Body, now: LocalTime) -> Result<(), Error> {
        for (&client, player) in &mut self.0 {
            if let Some((id, mode)) = player.body
                && body(server, id).is_ok_and(|body| is_lost(body, mode))
            {
                player.wish.get_or_insert(mode);
            }
            if let Some(mode) = player.wish.take_if(|_| player.respawns.try_spend(1.0, now)) {
                player.despawn(server)?;
                let id = server.spawn(mode.kind(), start(mode, player.seat, tanker), &[player.seat as u8])?;
                server.set_property(id, NAME, player.name.clone())?;
                server.set_authority(id, Authority::Predicted(client))?;
                player.body = Some((id, mode));
            }
        }
        Ok(())
    }

    /// Keeps the planes of hidden tabs in formation, so that a player can look at one tab's from another.
    pub fn fly_hidden(&self, server: &mut Server, tanker: Body) -> Result<(), Error> {
        for player in self.0.values() {
            let (Some(id), Some((_, Mode::Fly))) = (player.living_body(server), player.body) else {
                continue;
            };
            let own = body(server, id)?;
            let autopilot = player.is_hidden.then(|| towards(own, station(player.seat, tanker)));
            if server.aux::<Aircraft>(id)?.autopilot != autopilot {
                server.edit::<Aircraft>(id, move |_, aux| aux.autopilot = autopilot)?;
            }
        }
        Ok(())
    }

    /// A client becomes a player with its first message. A page's second one, for the ghosts, sends none.
    fn enrol(&mut self, server: &Server, client: ClientId) -> &mut Player {
        let taken: BTreeSet<_> = self.0.values().map(|player| player.seat).collect();
        self.0.entry(client).or_insert_with(|| {
            let seat = (0..u16::MAX).find(|seat| !taken.contains(seat)).unwrap_or_default();
            let greeting = String::from_utf8_lossy(server.greeting(client).unwrap_or_default());
            let name = one_line(&greeting, MAX_NAME_CHARS).unwrap_or_else(|| format!("Player {}", seat + 1));
            let (respawns, lines) = (TokenBucket::new(4.0, 4.0), TokenBucket::new(1.0, 5.0));
            Player { name, seat, body: None, wish: None, is_hidden: false, respawns, lines }
        })
    }
}

impl Player {
    /// A body goes with its player, perhaps before the game has heard that the player has left.
    fn living_body(&self, server: &Server) -> Option<EntityId> {
        self.body.map(|(id, _)| id).filter(|&id| server.entity(id).is_some())
    }

    fn despawn(&self, server: &mut Server) -> Result<(), Error> {
        self.living_body(server).map_or(Ok(()), |id| server.despawn(id))
    }

    fn hear(
        &mut self,
        server: &mut Server,
        client: ClientId,
        message: &Received,
        now: LocalTime,
    ) -> Result<(), Error> {
        self.wish = PLAY.read(message).or(self.wish);
        self.is_hidden = HIDDEN.read(message).unwrap_or(self.is_hidden);
        if let Some(name) = RENAME.read(message).and_then(|name| one_line(&name, MAX_NAME_CHARS)) {
            self.name = name;
            if let Some(id) = self.living_body(server) {
                server.set_property(id, NAME, self.name.clone())?;
            }
        }
        if let Some(line) = SAY.read(message).and_then(|line| one_line(&line, MAX_LINE_CHARS)) {
            if self.lines.try_spend(1.0, now) {
                server.send(SAID, To::Everyone, (self.name.clone(), line))?;
            } else if server.clients().any(|present| present == client) {
                let notice =
                    (String::new(), "That line was not sent: wait a second between lines.".to_owned());
                server.send(SAID, To::Client(client), notice)?;
            }
        }
        Ok(())
    }
}

/// `None` if nothing is left of it.
fn one_line(text: &str, max_chars: usize) -> Option<String> {
    let line: String = text.trim().chars().filter(|letter| !letter.is_control()).take(max_chars).collect();
    Some(line).filter(|line| !line.trim().is_empty())
}

fn is_lost(body: Body, mode: Mode) -> bool {
    body.position.y < SEA_LEVEL_M - 1.0
        || body.position.length() > MAX_RANGE_M
        || (mode == Mode::Fly && body.velocity.length() < MIN_FLYING_MPS)
}

fn start(mode: Mode, seat: u16, tanker: Body) -> Motion {
    match mode {
        Mode::Walk => Motion::at([2.0 * f64::from(seat % 8) - 2.0, 0.1, 20.0]),
        Mode::Drive => on_circuit(f64::from(seat) * -0.06 % TAU),
        Mode::Fly => station(seat, tanker).into(),
    }
}

/// A player's place in the formation. `src/play/pilot.ts` flies to the same one.
fn station(seat: u16, tanker: Body) -> Body {
    let (side, row) = (if seat.is_multiple_of(2) { 1.0 } else { -1.0 }, f64::from(seat % 8 / 2));
    tanker.at_offset(Vec3::new(side * (11.0 + 13.0 * row), -3.0 * side, 37.0 + 5.0 * side + 10.0 * row))
}
