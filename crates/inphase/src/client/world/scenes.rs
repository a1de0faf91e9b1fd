//! The scene that the server wants, and the game's word that it has loaded one.

use crate::cause::{Disconnect, DisconnectCause};
use crate::error::Error;
use crate::scene::Scene;

#[derive(Debug, Default)]
pub(in crate::client) struct Scenes {
    /// The server's, with its number.
    pub wanted: Option<(u32, Scene)>,
    /// The last that the game has been asked for. The server may have moved on, in an event that is still queued.
    pub polled: Option<Scene>,
}

#[derive(Debug, PartialEq)]
pub(in crate::client) enum Loaded {
    /// The server's scene, which has this number.
    Wanted(u32),
    /// The game is about to hear of another.
    Superseded,
    OtherVersion(Disconnect),
}

impl Scenes {
    pub fn judge(&self, loaded: &Scene) -> Result<Loaded, Error> {
        let wrong = |wanted: &str| Error::WrongScene { loaded: loaded.name().into(), wanted: wanted.into() };
        let (number, wanted) = self.wanted.as_ref().ok_or_else(|| wrong(""))?;
        if wanted == loaded {
            Ok(Loaded::Wanted(*number))
        } else if self
            .polled
            .as_ref()
            .is_some_and(|polled| polled != wanted && polled.name() == loaded.name())
        {
            Ok(Loaded::Superseded)
        } else if wanted.name() == loaded.name() {
            let (name, theirs, ours) = (wanted.name(), wanted.version(), loaded.version());
            let why = format!("scene {name:?} is version {theirs} on the server and {ours} on the client");
            Ok(Loaded::OtherVersion(Disconnect::new(DisconnectCause::WrongScene, why)))
        } else {
            Err(wrong(wanted.name()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scene_is_judged_by_what_the_game_has_been_told() {
        let [first, second] = [1, 2].map(|version| Scene::new("dunes").with_version(version));
        let mut scenes = Scenes { wanted: Some((7, second.clone())), polled: Some(first.clone()) };
        assert_eq!(scenes.judge(&first), Ok(Loaded::Superseded));
        scenes.polled = Some(second.clone());
        assert!(matches!(scenes.judge(&first), Ok(Loaded::OtherVersion(_))));
        assert_eq!(scenes.judge(&second), Ok(Loaded::Wanted(7)));
        assert!(matches!(scenes.judge(&Scene::new("docks")), Err(Error::WrongScene { .. })));
    }
}
