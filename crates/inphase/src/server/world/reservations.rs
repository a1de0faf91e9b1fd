//! Gives a client the entities that were kept for it while it was away or loading.

use super::authority;
use super::change::Change;
use super::record::Source;
use super::state::World;
use crate::ids::{Authority, ClientId};

/// It runs in an update, because the game's filter must be asked about each entity's bases.
pub(super) fn give_due(world: &mut World) {
    if !std::mem::take(&mut world.has_reservations_due) {
        return;
    }
    for index in world.entities.select(|record| record.kept_for().is_some()) {
        let record = world.entities.record(index);
        let Some((client, to)) = record.kept_for().zip(record.custody.reserved) else { continue };
        // A player that is back with a build that lacks the kind may yet come back with the right one.
        let knows_kind =
            world.roster.get(client).is_ok_and(|player| player.knows_kinds[usize::from(record.kind)]);
        if knows_kind && !authority::must_wait(world, index, to) {
            world.changes.push(Change::BasesNeeded { index, client });
            authority::pass_back(world, index, to);
        }
    }
}

/// A player is back with a new id.
pub(super) fn rename_client(world: &mut World, from: ClientId, to: ClientId) {
    for record in world.entities.records.iter_mut().flatten() {
        let awaited = match &mut record.source {
            Source::Owner { transfer: Some(transfer), .. } => Some(&mut transfer.to),
            _ => None,
        };
        let custody = &mut record.custody;
        let heirs = [custody.reserved.as_mut(), awaited].map(|authority| match authority {
            Some(Authority::Owner(client) | Authority::Predicted(client)) => Some(client),
            _ => None,
        });
        let others = [&mut custody.keeper, &mut custody.spawned_for, &mut custody.requested_by];
        let clients = heirs.into_iter().chain(others.map(Option::as_mut)).flatten();
        clients.filter(|client| **client == from).for_each(|client| *client = to);
    }
}
