//! How good a view was: its delay, its error against the instant it claims to show, and its roughness.

use serde::Serialize;

use crate::{MotionTrace, ShownFrame};

/// A view needs a few seconds to learn its link and its entity.
const WARM_UP_S: f64 = 5.0;
/// The last second is left out, since a view may look past the end of the recording.
const TAIL_S: f64 = 1.0;
/// Clocks settle for longer than views do.
const CLOCK_WARM_UP_S: f64 = 15.0;

/// A frame that depicts an instant this near its own is at the present.
const PRESENT_WITHIN_S: f64 = 0.001;

/// The figures of one view of one motion. Smaller is better in all but `present_percent` and `frames`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The mean distance in time between a frame and the instant it depicts.
    pub delay_ms: f64,
    /// The share of frames that depict their own instant, to within a millisecond.
    pub present_percent: f64,
    /// The distance from the true position at the depicted instant, at the 95th percentile.
    pub error_p95_cm: f64,
    /// The same, at the 99th percentile.
    pub error_p99_cm: f64,
    /// The angle from the true attitude at the depicted instant, at the 95th percentile.
    pub angle_p95_deg: f64,
    /// The change of velocity between frames that the true motion lacks, as a distance for each frame.
    /// Snaps, corrections and changes of playback speed all count. At the 99th percentile.
    pub jolt_p99_cm: f64,
    /// The largest jolt.
    pub jolt_max_cm: f64,
    /// The largest jolt of attitude.
    pub twitch_max_deg: f64,
    /// The change over a second of the error along the track, at the 95th percentile, from 15 s on.
    /// A slewing clock shows here. `None` for a shorter run.
    pub surge_p95_cm_per_s: Option<f64>,
    /// How many frames were scored.
    pub frames: usize,
}

impl Score {
    /// Scores evenly spaced frames, from 5 s after the motion's start to 1 s before its end; a motion
    /// under 10 s loses its first half and last tenth. `None` if fewer than three frames remain.
    pub fn of(motion: &MotionTrace, frames: &[ShownFrame]) -> Option<Self> {
        let frames = scored_part(motion, frames, |frame| frame.t_s);
        let frame_s = percentile(frames.windows(2).map(|pair| pair[1].t_s - pair[0].t_s), 50.0)?;
        let errors_cm =
            || frames.iter().map(|f| f.position.distance(motion.position_at(f.shown_t_s)) * 100.0);
        let angles = frames.iter().map(|f| f.rotation.angle_between(motion.rotation_at(f.shown_t_s)));
        // A gap in which the entity was not visible is no jolt.
        let triples = || frames.windows(3).filter(|three| three[2].t_s - three[0].t_s < 2.5 * frame_s);
        let jolts_cm = || triples().map(|three| jolt_m(motion, three, frame_s) * 100.0);
        let at_present = frames.iter().filter(|f| (f.t_s - f.shown_t_s).abs() < PRESENT_WITHIN_S).count();
        Some(Self {
            delay_ms: frames.iter().map(|f| (f.t_s - f.shown_t_s).abs()).sum::<f64>() / frames.len() as f64
                * 1e3,
            present_percent: 100.0 * at_present as f64 / frames.len() as f64,
            error_p95_cm: percentile(errors_cm(), 95.0)?,
            error_p99_cm: percentile(errors_cm(), 99.0)?,
            angle_p95_deg: percentile(angles, 95.0)?.to_degrees(),
            jolt_p99_cm: percentile(jolts_cm(), 99.0)?,
            jolt_max_cm: percentile(jolts_cm(), 100.0)?,
            twitch_max_deg: percentile(triples().map(|three| twitch_rad(motion, three)), 100.0)?.to_degrees(),
            surge_p95_cm_per_s: percentile(surges_mps(motion, frames, frame_s), 95.0).map(|mps| mps * 100.0),
            frames: frames.len(),
        })
    }
}

/// The value that this percentage of the values are under, interpolating between ranks. `None` if there are none.
pub fn percentile(values: impl IntoIterator<Item = f64>, percent: f64) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = sorted.len().checked_sub(1)? as f64 * (percent / 100.0).clamp(0.0, 1.0);
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    Some(below + (above - below) * rank.fract())
}

/// The items, in order of time, that are past the warm-up and before the tail.
pub(crate) fn scored_part<'a, T>(motion: &MotionTrace, items: &'a [T], t_s: impl Fn(&T) -> f64) -> &'a [T] {
    let length_s = motion.end_s() - motion.start_s();
    let first_s = motion.start_s() + WARM_UP_S.min(length_s / 2.0);
    let last_s = motion.end_s() - TAIL_S.min(length_s / 10.0);
    let items = &items[items.partition_point(|item| t_s(item) < first_s)..];
    &items[..items.partition_point(|item| t_s(item) <= last_s)]
}

fn jolt_m(motion: &MotionTrace, three: &[ShownFrame], frame_s: f64) -> f64 {
    let truth = [-frame_s, 0.0, frame_s].map(|offset_s| motion.position_at(three[1].shown_t_s + offset_s));
    let [a, b, c] = [0, 1, 2].map(|index| three[index].position - truth[index]);
    (c - b).distance(b - a)
}

fn twitch_rad(motion: &MotionTrace, three: &[ShownFrame]) -> f64 {
    let extra_turn = |from: &ShownFrame, to: &ShownFrame| {
        let true_turn = motion.rotation_at(from.shown_t_s).turn_to(motion.rotation_at(to.shown_t_s));
        from.rotation.turn_to(to.rotation) - true_turn
    };
    extra_turn(&three[0], &three[1]).distance(extra_turn(&three[1], &three[2]))
}

fn surges_mps(motion: &MotionTrace, frames: &[ShownFrame], frame_s: f64) -> impl Iterator<Item = f64> {
    let settled = &frames[frames.partition_point(|frame| frame.t_s < motion.start_s() + CLOCK_WARM_UP_S)..];
    let ahead_m =
        |f: &ShownFrame| (f.position - motion.position_at(f.shown_t_s)).dot(motion.direction_at(f.shown_t_s));
    let a_second_later = settled.iter().skip((1.0 / frame_s).round().max(1.0) as usize);
    settled.iter().zip(a_second_later).map(move |(a, b)| (ahead_m(b) - ahead_m(a)).abs() / (b.t_s - a.t_s))
}

#[cfg(test)]
mod tests {
    use inphase::Vec3;

    use super::*;

    fn frames(motion: &MotionTrace, delay_s: f64) -> Vec<ShownFrame> {
        let frame = |t_s: f64| {
            let at_s = t_s - delay_s;
            ShownFrame::new(t_s, at_s, motion.position_at(at_s), motion.rotation_at(at_s))
        };
        (0..1200).map(|index| frame(f64::from(index) / 60.0)).collect()
    }

    #[test]
    fn a_perfect_late_view_scores_only_its_delay() {
        let motion = MotionTrace::built_in_flight(20.0);
        let score = Score::of(&motion, &frames(&motion, 0.125)).unwrap();
        assert!((score.delay_ms - 125.0).abs() < 1e-6);
        assert!(score.error_p99_cm + score.jolt_max_cm + score.twitch_max_deg < 1e-6, "{score:?}");
        assert_eq!(score.frames, 14 * 60 + 1);
    }

    #[test]
    fn a_snap_is_a_jolt_and_a_creep_is_a_surge() {
        let motion = MotionTrace::built_in_flight(20.0);
        let mut frames = frames(&motion, 0.0);
        frames[600..].iter_mut().for_each(|frame| frame.position += Vec3::Y * 0.5);
        let score = Score::of(&motion, &frames).unwrap();
        assert!((score.jolt_max_cm - 50.0).abs() < 1e-6 && (score.error_p95_cm - 50.0).abs() < 1e-6);

        for frame in &mut frames {
            frame.position = motion.position_at(frame.t_s * 1.001);
        }
        assert!((Score::of(&motion, &frames).unwrap().surge_p95_cm_per_s.unwrap() - 20.0).abs() < 0.1);
    }

    #[test]
    fn percentiles_interpolate() {
        assert_eq!(percentile([4.0, 1.0, 2.0], 75.0), Some(3.0));
        assert_eq!(percentile([], 50.0), None);
    }
}
