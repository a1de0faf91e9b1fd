//! Passing the controls between the pilot and a passenger or the bot co-pilot.

use bevy::prelude::*;
use inphase::{ClientEvent, ClientId};
use inphase_bevy::{ClientNews, Controlled, Networked, Pose, ToInphase};

use super::Player;
use crate::scene::Subject;
use crate::ui::Notice;
use crate::world::PLANE;

pub fn swap(
    (keys, mut notice): (Res<ButtonInput<KeyCode>>, ResMut<Notice>),
    mut news: MessageReader<ClientNews>,
    subject: Single<(&Networked, Has<Controlled>), With<Subject>>,
    mut asker: Local<Option<ClientId>>,
    mut player: Player,
) -> Result {
    for ClientNews(event) in news.read() {
        match *event {
            ClientEvent::AuthorityRequested { client: by, .. } => {
                *asker = Some(by);
                notice.say(format!("Player {by} asks for the controls. H hands them over."));
            }
            ClientEvent::AuthorityGained { .. } => notice.say("You have the controls."),
            ClientEvent::AuthorityLost { .. } => *asker = None,
            _ => {}
        }
    }
    let (plane, is_pilot) = *subject;
    if plane.kind() != PLANE || !keys.just_pressed(KeyCode::KeyH) {
        return Ok(());
    }
    let crew = player.tanker().and_then(|(tanker, _)| tanker.authority().client());
    if !is_pilot {
        player.client().request_authority(plane.id())?;
        notice.say("You have asked for the controls.");
    } else if let Some(successor) = asker.or(crew) {
        player.client().hand_over(plane.id(), successor)?;
        notice.say("You have handed over the controls. H asks for them back.");
    }
    Ok(())
}

/// A passenger controls nothing, so the Auto view has to be told what is near.
pub fn keep_viewpoint(
    subject: Single<(&Pose, Has<Controlled>), With<Subject>>,
    mut player: Player,
) -> Result {
    let (pose, is_controlled) = *subject;
    Ok(player.client().set_viewpoint((!is_controlled).then(|| pose.position.to_inphase()))?)
}
