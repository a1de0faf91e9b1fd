//! An entity as a motion CSV and a connection as a link CSV, which the lab replays.

mod properties;

use std::collections::BTreeMap;
use std::io::Write;

use inphase::{Body, ClientId, EntityId, SharedTime};

use crate::format::{Packet, PeerIndex, STEADY_FOR_S, State, Table, Topic};
use crate::recording::{History, Window};
use crate::{Error, Recording, Selection};

const MOTION_COLUMNS: [&str; 14] = [
    "t_s", "x_m", "y_m", "z_m", "qx", "qy", "qz", "qw", "vx_mps", "vy_mps", "vz_mps", "wx_radps", "wy_radps",
    "wz_radps",
];
/// A state that was followed by silence because it still held is repeated this often, as its author published it.
const STEADY_SPACING_S: f64 = 1.0 / 30.0;

impl Recording {
    /// Writes an entity's states as a motion CSV, with `t_s` counting from the start of the selection.
    ///
    /// Unless a peer is selected, they are the server's, or else those of the first client that knew the entity.
    pub fn export_motion(
        &self,
        entity: EntityId,
        selection: &Selection,
        out: impl Write,
    ) -> Result<(), Error> {
        let (id, window) = (entity.to_bits(), selection.window(self)?);
        let history = self.history_to_export(entity, selection.peer(self)?)?;
        if !history.kind.has_motion {
            let kind = &history.kind.name;
            return Err(Error::NotRecorded(format!(
                "entity {entity} is a {kind:?}, which has no motion: export its properties instead"
            )));
        }
        let mut states = BTreeMap::new();
        for chunk in self.chunks_for(window) {
            self.read(chunk, |topic, message| {
                if topic == Topic::States {
                    let table = Table::<State>::decode(message)?;
                    let is_wanted = (table.id, table.peer) == (id, history.peer);
                    for (row, state) in table.rows.iter().enumerate().filter(|_| is_wanted) {
                        states.insert(state.time, (*state, table.signals_of(row).collect()));
                    }
                }
                Some(())
            })?;
        }
        let rows = || motion_rows(&states, history).filter(|(time, ..)| window.contains(*time));
        if rows().nth(1).is_none() {
            return Err(Error::NotRecorded(format!(
                "entity {entity} has fewer than two states in that time"
            )));
        }
        write_motion(out, history, window, rows()).map_err(Error::write)
    }

    /// Writes a client's connection as a link CSV, with `t_s` counting from the start of the selection.
    ///
    /// Unless a peer is selected, the client's own account is taken if there is one: a server knows only round trips,
    /// and gives each direction half.
    pub fn export_link(&self, client: ClientId, selection: &Selection, out: impl Write) -> Result<(), Error> {
        let (id, window) = (client.to_bits(), selection.window(self)?);
        let recorded = self.roster().clients.contains(&id);
        let peer = selection.peer(self)?.or_else(|| self.roster().best_link_peer(id)).filter(|_| recorded);
        let peer = peer.ok_or_else(|| {
            Error::not_recorded(
                format_args!("client {client}"),
                self.clients().map(|client| client.to_string()),
            )
        })?;
        let packets = self.packets(peer, id, window)?;
        let first_us = [Topic::Up, Topic::Down].map(|wanted| {
            packets.iter().find_map(|(topic, packet)| packet.transit_us.filter(|_| *topic == wanted))
        });
        let [Some(up_us), Some(down_us)] = first_us else {
            return Err(Error::NotRecorded(format!("client {client} exchanged no datagrams in that time")));
        };
        write_link(out, window, [up_us, down_us], &packets).map_err(Error::write)
    }

    fn history_to_export(&self, entity: EntityId, peer: Option<PeerIndex>) -> Result<History<'_>, Error> {
        let roster = self.roster();
        roster.history_for(entity.to_bits(), peer).ok_or_else(|| {
            let known = roster.entities().filter(|each| roster.history_for(each.entity, peer).is_some());
            let names =
                known.map(|each| format!("{} ({:?})", EntityId::from_bits(each.entity), each.kind.name));
            Error::not_recorded(format_args!("entity {entity}"), names)
        })
    }

    /// One peer's rows of one connection, in both directions, in the order sent.
    pub(crate) fn packets(
        &self,
        peer: PeerIndex,
        client: u32,
        window: Window,
    ) -> Result<Vec<(Topic, Packet)>, Error> {
        let mut packets = Vec::new();
        for chunk in self.chunks_for(window) {
            self.read(chunk, |topic, message| {
                if matches!(topic, Topic::Up | Topic::Down) {
                    let table = Table::<Packet>::decode(message)?;
                    let is_wanted = (table.peer, table.id) == (peer, client.into());
                    let rows =
                        table.rows.into_iter().filter(|packet| is_wanted && window.contains(packet.sent));
                    packets.extend(rows.map(|packet| (topic, packet)));
                }
                Some(())
            })?;
        }
        packets.sort_by_key(|(_, packet)| packet.sent);
        Ok(packets)
    }
}

type MotionRow<'a> = (SharedTime, Body, &'a [f64]);

fn motion_rows<'a>(
    states: &'a BTreeMap<SharedTime, (State, Vec<f64>)>,
    history: History<'a>,
) -> impl Iterator<Item = MotionRow<'a>> {
    let next_times = states.keys().skip(1).map(Some).chain([None]);
    states.values().zip(next_times).flat_map(move |((state, signals), next)| {
        let gap_s = next.map_or(STEADY_FOR_S, |next| next.secs_since(state.time)).min(STEADY_FOR_S);
        let count = if state.steady { (gap_s / STEADY_SPACING_S).round().max(1.0) } else { 1.0 };
        (0..count as u32)
            .map(move |index| gap_s * f64::from(index) / count)
            .take_while(move |&after_s| after_s == 0.0 || !history.has_gone_at(state.time.plus_secs(after_s)))
            .map(|after_s| (state.time.plus_secs(after_s), state.body.after(after_s), signals.as_slice()))
    })
}

fn write_motion<'a>(
    out: impl Write,
    history: History<'_>,
    window: Window,
    rows: impl Iterator<Item = MotionRow<'a>>,
) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let mut headings = MOTION_COLUMNS.map(String::from).to_vec();
    for signal in &history.kind.signals {
        headings.push(heading(&signal.name, &headings));
    }
    writer.write_record(headings)?;
    for (time, Body { position, rotation, velocity, spin }, signals) in rows {
        let signals: Vec<_> = signals.iter().map(|&value| shortest(value)).collect();
        let t_s = time.secs_since(window.from);
        writer.serialize((
            t_s,
            position.to_array(),
            rotation.to_array(),
            velocity.to_array(),
            spin.to_array(),
            signals,
        ))?;
    }
    Ok(writer.flush()?)
}

/// A signal's name, changed if a spreadsheet would run it as a formula or the lab would take it for another column.
fn heading(name: &str, taken: &[String]) -> String {
    // A spreadsheet may split cells at any of these, whatever the quotes. A terminal obeys control characters.
    let mut heading = name.trim().replace(|letter: char| letter.is_control() || ";|".contains(letter), "_");
    while heading.is_empty()
        || heading.starts_with(['=', '+', '-', '@'])
        || taken.iter().any(|other| other.eq_ignore_ascii_case(&heading))
    {
        heading.insert_str(0, "signal_");
    }
    heading
}

/// A real signal is stored as an `f32`, whose further digits mean nothing.
fn shortest(value: f64) -> String {
    if f64::from(value as f32) == value { (value as f32).to_string() } else { value.to_string() }
}

/// A row for each datagram, in which the other direction stays as it was.
fn write_link(
    out: impl Write,
    window: Window,
    mut transit_us: [u32; 2],
    packets: &[(Topic, Packet)],
) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(["t_s", "up_ms", "down_ms"])?;
    let mut lost = [false; 2];
    for (index, at_once) in packets.chunk_by(|a, b| a.1.sent == b.1.sent).enumerate() {
        for (topic, packet) in at_once {
            let direction = usize::from(*topic == Topic::Down);
            transit_us[direction] = packet.transit_us.unwrap_or(transit_us[direction]);
            lost[direction] = packet.lost;
        }
        // The first row stands from zero, so that the lab does not shift or wrap a link that starts late.
        let t_s = if index == 0 { 0.0 } else { at_once[0].1.sent.secs_since(window.from) };
        let [up_ms, down_ms] = [0, 1].map(|each| (!lost[each]).then(|| f64::from(transit_us[each]) / 1000.0));
        writer.serialize((t_s, up_ms, down_ms))?;
    }
    Ok(writer.flush()?)
}
