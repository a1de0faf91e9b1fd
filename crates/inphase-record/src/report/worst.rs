//! The largest jumps so far, one for each incident.

use inphase::SharedTime;

use crate::format::PeerIndex;

/// Nobody asks about less.
const MIN_SIZE_M: f64 = 0.01;
/// Jumps this close in time, of one entity or on one peer, have one cause.
const INCIDENT_S: f64 = 1.0;
/// A large revision is still being blended in this long after its largest jump.
const BLEND_S: f64 = 2.5;
/// More than the page shows, so that a second cause can take the place of the first one's repeats.
const MAX_REVISIONS: usize = 12;

/// Long frames and teleports dwarf other jumps and are seldom the puzzle, so only the largest of each is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum JumpKind {
    Revision,
    LongFrame,
    Teleport,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Jump {
    pub time: SharedTime,
    pub peer: PeerIndex,
    pub entity: u64,
    pub size_m: f64,
    pub kind: JumpKind,
}

/// The largest first, for each kind.
#[derive(Default)]
pub(super) struct Worst([Vec<Jump>; 3]);

impl Worst {
    /// Whether a jump of this size is worth classifying and offering.
    #[inline]
    pub fn could_take(&self, size_m: f64) -> bool {
        size_m
            >= self.0[JumpKind::Revision as usize]
                .get(MAX_REVISIONS - 1)
                .map_or(MIN_SIZE_M, |least| least.size_m)
    }

    pub fn offer(&mut self, jump: Jump) {
        let kept = &mut self.0[jump.kind as usize];
        if !kept.iter().any(|other| other.size_m >= jump.size_m && other.is_one_incident_with(&jump)) {
            kept.retain(|other| !other.is_one_incident_with(&jump));
            kept.insert(kept.partition_point(|other| other.size_m >= jump.size_m), jump);
            kept.truncate(if jump.kind == JumpKind::Revision { MAX_REVISIONS } else { 1 });
        }
    }

    pub fn includes(&self, entity: u64, peer: PeerIndex) -> bool {
        self.0.iter().flatten().any(|jump| (jump.entity, jump.peer) == (entity, peer))
    }

    pub fn into_jumps(self) -> Vec<Jump> {
        self.0.concat()
    }
}

impl Jump {
    fn is_one_incident_with(&self, other: &Self) -> bool {
        let apart_s = self.time.secs_since(other.time).abs();
        match (self.peer == other.peer, self.entity == other.entity) {
            (true, true) => apart_s < BLEND_S,
            (false, false) => false,
            _ => apart_s < INCIDENT_S,
        }
    }
}
