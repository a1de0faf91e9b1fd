//! How well two pilots who fly one path in line agree on the gap between them.

use inphase::Vec3;
use serde::Serialize;

use crate::score::scored_part;
use crate::{MotionTrace, percentile};

/// Where each pilot of a pair was drawn on the other's screen, at one true time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FormationFrame {
    t_s: f64,
    leader_seen: Vec3,
    wingman_seen: Vec3,
}

impl FormationFrame {
    /// `t_s` is on the axis of the leader's motion.
    pub fn new(t_s: f64, leader_seen: Vec3, wingman_seen: Vec3) -> Self {
        Self { t_s, leader_seen, wingman_seen }
    }
}

/// How well two pilots agree, over the frames that a [`Score`](crate::Score) would cover.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FormationScore {
    /// The difference between the gaps that the two see at one true time, at the 95th percentile.
    pub disagreement_p95_cm: f64,
    /// The largest disagreement.
    pub disagreement_max_cm: f64,
    /// How far the gaps that they see are from the true one, at the 95th percentile. A link whose
    /// directions differ puts the clocks apart, which shows here although the pilots agree.
    pub gap_error_p95_cm: f64,
    /// How much that error changes from one frame to the next, at the 99th percentile.
    pub shake_p99_cm: f64,
    /// The median distance between the two.
    pub true_gap_m: f64,
    /// The median gap on the leader's screen, along the true one. It is negative if the wingman seems to be in front.
    pub leader_sees_m: f64,
    /// The same, on the wingman's screen.
    pub wingman_sees_m: f64,
}

/// From the wingman to the leader, in one frame.
struct Gap {
    actual: Vec3,
    /// The gap as the leader and the wingman see it, less the actual one.
    errors: [Vec3; 2],
}

impl FormationScore {
    /// Scores consecutive frames of a leader who flies `motion`, and a wingman who flies it `trail_s` later.
    /// `None` if fewer than two frames are left to score.
    pub fn of(motion: &MotionTrace, trail_s: f64, frames: &[FormationFrame]) -> Option<Self> {
        let gap = |frame: &FormationFrame| {
            let [leader, wingman] = [frame.t_s, frame.t_s - trail_s].map(|t_s| motion.position_at(t_s));
            Gap {
                actual: leader - wingman,
                errors: [wingman - frame.wingman_seen, frame.leader_seen - leader],
            }
        };
        let gaps: Vec<_> = scored_part(motion, frames, |frame| frame.t_s).iter().map(gap).collect();
        let disagreements_cm = || gaps.iter().map(|gap| gap.errors[0].distance(gap.errors[1]) * 100.0);
        let errors_m = gaps.iter().flat_map(|gap| gap.errors.map(Vec3::length));
        let shakes_m =
            gaps.windows(2).flat_map(|two| [0, 1].map(|i| two[0].errors[i].distance(two[1].errors[i])));
        let seen_m = |pilot: usize| {
            gaps.iter().map(move |gap| (gap.actual + gap.errors[pilot]).dot(gap.actual.normalize_or_zero()))
        };
        Some(Self {
            disagreement_p95_cm: percentile(disagreements_cm(), 95.0)?,
            disagreement_max_cm: percentile(disagreements_cm(), 100.0)?,
            gap_error_p95_cm: percentile(errors_m, 95.0)? * 100.0,
            shake_p99_cm: percentile(shakes_m, 99.0)? * 100.0,
            true_gap_m: percentile(gaps.iter().map(|gap| gap.actual.length()), 50.0)?,
            leader_sees_m: percentile(seen_m(0), 50.0)?,
            wingman_sees_m: percentile(seen_m(1), 50.0)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use inphase::Motion;

    use super::*;

    #[test]
    fn pilots_who_see_each_other_late_both_seem_to_lead() {
        let motion = MotionTrace::record(20.0, 10, |t_s| Motion::at(Vec3::X * (100.0 * t_s)));
        let frame =
            |t_s| FormationFrame::new(t_s, motion.position_at(t_s - 0.3), motion.position_at(t_s - 0.4));
        let frames: Vec<_> = (0..200).map(|index| frame(f64::from(index) / 10.0)).collect();
        let score = FormationScore::of(&motion, 0.1, &frames).unwrap();
        let figures =
            [score.true_gap_m, score.leader_sees_m, score.wingman_sees_m, score.disagreement_p95_cm];
        assert_eq!(figures.map(f64::round), [10.0, 40.0, -20.0, 6000.0]);
    }
}
