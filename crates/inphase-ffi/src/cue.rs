//! Who gets a cue, and how.

use inphase::model::CuePolicy;

use crate::status::{Failure, Outcome};

/// Who gets a cue, and how: any of the `INPHASE_CUE_` flags, each of which takes something away.
pub type InphaseCuePolicy = u32;

/// Everyone gets the cue, reliably, and a client that steps the entity plays it at once.
pub const INPHASE_CUE_EVERYONE: InphaseCuePolicy = 0;
/// The client that controls the entity does not get it.
pub const INPHASE_CUE_WITHOUT_CONTROLLER: InphaseCuePolicy = 1;
/// Other clients do not get it.
pub const INPHASE_CUE_WITHOUT_VIEWERS: InphaseCuePolicy = 2;
/// The server's game does not get it.
pub const INPHASE_CUE_WITHOUT_SERVER: InphaseCuePolicy = 4;
/// It waits for the server's word: for what cannot be taken back, such as a death.
pub const INPHASE_CUE_UNPREDICTED: InphaseCuePolicy = 8;
/// It may be lost on the way to viewers: for what is frequent and soon forgotten, such as a footstep.
pub const INPHASE_CUE_UNRELIABLE: InphaseCuePolicy = 16;
const ALL_FLAGS: InphaseCuePolicy = 31;

pub(crate) fn read_policy(flags: InphaseCuePolicy) -> Outcome<CuePolicy> {
    let unknown = || Failure::invalid(format_args!("the policy {flags} has an unknown flag"));
    (flags & !ALL_FLAGS == 0).then(|| known_policy(flags)).ok_or_else(unknown)
}

/// Ignores unknown flags, for a callback, whose answer cannot be refused.
pub(crate) fn known_policy(flags: InphaseCuePolicy) -> CuePolicy {
    let mut policy = CuePolicy::EVERYONE;
    policy.controller = flags & INPHASE_CUE_WITHOUT_CONTROLLER == 0;
    policy.viewers = flags & INPHASE_CUE_WITHOUT_VIEWERS == 0;
    policy.server = flags & INPHASE_CUE_WITHOUT_SERVER == 0;
    policy.predicted = flags & INPHASE_CUE_UNPREDICTED == 0;
    policy.reliable = flags & INPHASE_CUE_UNRELIABLE == 0;
    policy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_flag_takes_away_what_it_names() {
        let all = CuePolicy::EVERYONE;
        for (flag, policy) in [
            (INPHASE_CUE_EVERYONE, all),
            (INPHASE_CUE_WITHOUT_CONTROLLER, all.without_controller()),
            (INPHASE_CUE_WITHOUT_VIEWERS, all.without_viewers()),
            (INPHASE_CUE_WITHOUT_SERVER, all.without_server()),
            (INPHASE_CUE_UNPREDICTED, all.unpredicted()),
            (INPHASE_CUE_UNRELIABLE, all.unreliable()),
        ] {
            assert_eq!(read_policy(flag).unwrap(), policy);
        }
    }
}
