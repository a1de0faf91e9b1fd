//! People to shoot at, whom the server runs from side to side.

use bevy::math::DVec3;
use inphase::{EntityId, Error, Motion, Server};
use inphase_bevy::{ToBevy, ToInphase};
use inphase_movement::CharacterInput;

use super::sick_bay::SickBay;
use crate::world::arms::Hands;
use crate::world::{PERSON, Person, layout};

/// From the post to each end of a run.
const RUN_M: f64 = 3.0;
/// The share of a full stick for each target. The nearest is the easiest.
const PACES: [f64; 2] = [0.3, 1.0];

pub struct Range(Vec<Target>);

struct Target {
    id: EntityId,
    post: DVec3,
    pace: f64,
    side: f64,
}

impl Range {
    pub fn set_up(server: &mut Server, sick_bay: &mut SickBay) -> Result<Self, Error> {
        let mut targets = Vec::new();
        for (post, pace) in layout::TARGET_POSTS.into_iter().zip(PACES) {
            let id = server.spawn(PERSON, Motion::at(post.to_inphase()), &[0])?;
            sick_bay.admit(server, id, format!("Target {}", targets.len() + 1), post)?;
            targets.push(Target { id, post, pace, side: 1.0 });
        }
        Ok(Self(targets))
    }

    pub fn tend(&mut self, server: &mut Server) -> Result<(), Error> {
        for target in &mut self.0 {
            let person = server.entity(target.id).ok_or(Error::UnknownEntity(target.id))?;
            let end = target.post + DVec3::X * RUN_M * target.side;
            let way = (end - person.estimate(server.now()).position.to_bevy()).with_y(0.0);
            if way.length() < 0.5 {
                target.side = -target.side;
            }
            let keys = CharacterInput::default().with_stick(0.0, target.pace);
            server.set_input::<Person>(
                target.id,
                (keys.with_yaw_rad(f64::atan2(-way.x, -way.z)), Hands::default()),
            )?;
        }
        Ok(())
    }
}
