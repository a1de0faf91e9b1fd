//! Shows where each entity truly is, as a second client on a clean link finds it at this very instant.

use bevy::prelude::*;
use inphase::EntityId;
use inphase_bevy::{InphaseSystems, Session, ToBevy};
use inphase_quic::{QuicClient, ServerAddress};

use crate::scene::{Cast, Figure, Ghost, Role};
use crate::world::{self, CAR};

#[derive(Resource)]
pub struct Ghosts {
    pub shown: bool,
    witness: QuicClient,
}

impl Ghosts {
    /// How far an entity that is drawn at `position` is from the truth.
    pub fn error_m(&self, id: EntityId, position: inphase::Vec3) -> Option<f64> {
        Some(self.witness.entity(id)?.estimate(self.witness.now()).position.distance(position))
    }
}

pub fn join(app: &mut App, server: &ServerAddress) -> Result {
    let witness = QuicClient::connect(server, world::client("")?)?;
    app.insert_resource(Ghosts { shown: true, witness })
        .add_systems(PreUpdate, haunt.after(InphaseSystems::Advance).before(InphaseSystems::Show));
    Ok(())
}

fn haunt(session: Res<Session>, mut ghosts: ResMut<Ghosts>, mut cast: Cast) {
    let Ghosts { shown, witness } = &mut *ghosts;
    // If this connection ends, so does the player's, which says why.
    witness.receive().ok();
    witness.core_mut().update(session.frame_time());
    while witness.poll_event().is_some() {}
    // Only the present view asks the server for every rate, and for each state at once.
    for id in witness.entities().map(|entity| entity.id()).collect::<Vec<_>>() {
        witness.set_view(id, inphase::View::Present).ok();
    }
    witness.flush();

    let Some(client) = session.client() else { return };
    // The truth about what the player flies is what the player sees. The ghost of what it drives would fill the view.
    let is_steered = |id| {
        client.entity(id).is_some_and(|seen| seen.is_owned() || seen.kind() == CAR && client.controls(id))
    };
    let haunted = witness.entities().filter(|entity| {
        let is_aboard = is_steered(entity.id()) || entity.base().is_some_and(is_steered);
        *shown && client.entity(entity.id()).is_some() && !is_aboard && entity.launcher().is_none()
    });
    cast.show(
        Ghost,
        haunted.map(|entity| Role {
            id: entity.id(),
            figure: Figure::of(entity.kind(), entity.payload()),
            pose: entity.estimate(witness.now()).body().to_bevy(),
            tag: None,
            signal: move |name: &str| entity.signal(name),
        }),
    );
}
