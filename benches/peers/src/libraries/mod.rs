//! The libraries that are measured, each behind [`Library`].

#[cfg(feature = "peers")]
mod ecs;
mod inphase;
#[cfg(feature = "peers")]
mod lightyear;
#[cfg(feature = "peers")]
mod replicon;

use ::inphase::View;
use anyhow::Result;
use serde::Serialize;

use crate::session::Library;
use crate::traffic::Pose;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Contender {
    /// inphase, with buffered views.
    Inphase,
    /// inphase, with present views.
    InphasePresent,
    #[cfg(feature = "peers")]
    Lightyear,
    #[cfg(feature = "peers")]
    Replicon,
}

impl Contender {
    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Inphase | Self::InphasePresent)
    }

    /// A server with an entity at each of `poses`, and clients that have begun to connect.
    pub fn start(self, clients: usize, poses: &[Pose]) -> Result<Box<dyn Library>> {
        Ok(match self {
            Self::Inphase => Box::new(inphase::Inphase::new(clients, poses, View::Buffered)?),
            Self::InphasePresent => Box::new(inphase::Inphase::new(clients, poses, View::Present)?),
            #[cfg(feature = "peers")]
            Self::Lightyear => Box::new(lightyear::Lightyear::new(clients, poses)),
            #[cfg(feature = "peers")]
            Self::Replicon => Box::new(replicon::Replicon::new(clients, poses)),
        })
    }
}
