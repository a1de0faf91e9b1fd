//! The libraries that are measured, each behind [`Library`].

use anyhow::Result;
use inphase::View;
use serde::Serialize;
use workload::{Library, Pose};

use crate::ours::Inphase;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Contender {
    /// inphase, with buffered views.
    Inphase,
    /// inphase, with present views.
    InphasePresent,
    #[cfg(feature = "rivals")]
    Lightyear,
    #[cfg(feature = "rivals")]
    Replicon,
}

impl Contender {
    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Inphase | Self::InphasePresent)
    }

    /// A server with an entity at each of `poses`, and clients that have begun to connect.
    pub fn start(self, clients: usize, poses: &[Pose]) -> Result<Box<dyn Library>> {
        Ok(match self {
            Self::Inphase => Box::new(Inphase::new(clients, poses, View::Buffered)?),
            Self::InphasePresent => Box::new(Inphase::new(clients, poses, View::Present)?),
            #[cfg(feature = "rivals")]
            Self::Lightyear => Box::new(rivals::Lightyear::new(clients, poses)),
            #[cfg(feature = "rivals")]
            Self::Replicon => Box::new(rivals::Replicon::new(clients, poses)),
        })
    }
}
