//! The part of a recording to export or inspect.

use inphase::SharedTime;

use super::Recording;
use crate::Error;
use crate::format::PeerIndex;

/// A part of a recording. The default is all of it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Where to start, in seconds from the recording's start.
    pub from_s: Option<f64>,
    /// Where to stop.
    pub to_s: Option<f64>,
    /// The one of [`Recording::peers`] whose account to take.
    pub peer: Option<String>,
}

/// A span of shared time, with both its ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub from: SharedTime,
    pub to: SharedTime,
}

impl Window {
    pub fn contains(self, time: SharedTime) -> bool {
        self.from <= time && time <= self.to
    }
}

impl Selection {
    pub(crate) fn window(&self, recording: &Recording) -> Result<Window, Error> {
        let duration_s = recording.duration_s();
        let (from_s, to_s) = (self.from_s.unwrap_or(0.0), self.to_s.unwrap_or(duration_s));
        if !((0.0..duration_s).contains(&from_s) && from_s < to_s) {
            return Err(Error::NotRecorded(format!(
                "there is nothing from {from_s} s to {to_s} s in a recording of {duration_s:.1} s"
            )));
        }
        let [from, to] = [from_s, to_s.min(duration_s)].map(|seconds| recording.start().plus_secs(seconds));
        Ok(Window { from, to })
    }

    pub(crate) fn peer(&self, recording: &Recording) -> Result<Option<PeerIndex>, Error> {
        let Some(name) = &self.peer else { return Ok(None) };
        let found = recording.roster().peers.iter().find(|(_, peer)| peer.name == *name);
        found.map(|(&index, _)| Some(index)).ok_or_else(|| {
            let peers = recording.peers().map(|name| format!("{name:?}"));
            Error::not_recorded(format_args!("peer {name:?}"), peers)
        })
    }
}
