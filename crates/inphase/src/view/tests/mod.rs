//! A lone track, fed over a seeded link in virtual time.

mod corrections;
mod delay;
mod prediction;
mod states;

use crate::{Body, Motion, Quat, SharedTime, Shown, Track, TrackStats, Vec3, View};

fn at(seconds: f64) -> SharedTime {
    SharedTime::from_secs_f64(seconds)
}

/// Uniform numbers from -1 to 1, by SplitMix64.
struct Noise(u64);

impl Noise {
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}

fn straight(speed_mps: f64) -> impl Fn(f64) -> Motion + Copy {
    move |seconds| Motion::at(Vec3::X * (speed_mps * seconds)).with_velocity(Vec3::X * speed_mps)
}

/// A level turn at 60 m/s and 0.3 rad/s.
fn turning(seconds: f64) -> Motion {
    let rotation = Quat::from_scaled_axis(Vec3::Z * (0.3 * seconds));
    let (position, velocity) = (rotation * Vec3::Y * -200.0, rotation * Vec3::X * 60.0);
    Body { position, rotation, velocity, spin: Vec3::Z * 0.3 }.into()
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    now_s: f64,
    shown: Shown,
    stats: TrackStats,
}

impl Frame {
    fn error_m(&self, truth: impl Fn(f64) -> Motion) -> f64 {
        self.shown.position.distance(truth(self.shown.time.as_secs_f64()).position)
    }
}

/// A sender, a link and a viewer. Change any field between calls of `run`.
struct Rig {
    track: Track,
    now_s: f64,
    send_interval_s: f64,
    /// The least and the greatest length of a frame.
    frame_s: (f64, f64),
    transit_s: f64,
    jitter_s: f64,
    loss: f64,
    /// Nothing arrives before this time; what was due comes all at once.
    blocked_until_s: f64,
    sender_clock_s: f64,
    viewer_clock_s: f64,
    next_send_s: f64,
    in_flight: Vec<(f64, SharedTime, Motion)>,
    noise: Noise,
}

impl Rig {
    fn new(view: View) -> Self {
        Self {
            track: Track::new(view),
            now_s: 0.0,
            send_interval_s: 0.05,
            frame_s: (1.0 / 60.0, 1.0 / 60.0),
            transit_s: 0.08,
            jitter_s: 0.005,
            loss: 0.0,
            blocked_until_s: 0.0,
            sender_clock_s: 0.0,
            viewer_clock_s: 0.0,
            next_send_s: 0.0,
            in_flight: Vec::new(),
            noise: Noise(1),
        }
    }

    fn run(&mut self, seconds: f64, truth: impl Fn(f64) -> Motion) -> Vec<Frame> {
        let (end_s, mut frames) = (self.now_s + seconds, Vec::new());
        while self.now_s < end_s {
            self.now_s += self.frame_s.0 + (self.frame_s.1 - self.frame_s.0) * self.noise.next().abs();
            self.send(&truth);
            self.deliver();
            let shown = self.track.sample(at(self.now_s + self.viewer_clock_s));
            frames.extend(shown.map(|shown| Frame { now_s: self.now_s, shown, stats: self.track.stats() }));
        }
        frames
    }

    fn send(&mut self, truth: impl Fn(f64) -> Motion) {
        while self.next_send_s <= self.now_s {
            let sent_s = self.next_send_s;
            let due_s = sent_s + (self.transit_s + self.jitter_s * self.noise.next()).max(0.0);
            if self.noise.next().abs() >= self.loss {
                self.in_flight.push((
                    due_s.max(self.blocked_until_s),
                    at(sent_s + self.sender_clock_s),
                    truth(sent_s),
                ));
            }
            self.next_send_s += self.send_interval_s;
        }
    }

    fn deliver(&mut self) {
        self.in_flight.sort_by(|a, b| a.0.total_cmp(&b.0));
        let due = self.in_flight.partition_point(|packet| packet.0 <= self.now_s);
        for (due_s, time, motion) in self.in_flight.drain(..due) {
            self.track.push(time, motion, at(due_s + self.viewer_clock_s)).unwrap();
        }
    }
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().max_by(f64::total_cmp).expect("there should be something to measure")
}

fn worst_error_m(frames: &[Frame], truth: impl Fn(f64) -> Motion) -> f64 {
    largest(frames.iter().map(|frame| frame.error_m(&truth)))
}

fn speeds_mps(frames: &[Frame]) -> impl Iterator<Item = f64> {
    frames
        .windows(2)
        .map(|pair| pair[0].shown.position.distance(pair[1].shown.position) / (pair[1].now_s - pair[0].now_s))
}

/// The largest change of step from one even frame to the next.
fn jolt_m(frames: &[Frame]) -> f64 {
    let step = |from: &Frame, to: &Frame| to.shown.position - from.shown.position;
    largest(frames.windows(3).map(|three| step(&three[0], &three[1]).distance(step(&three[1], &three[2]))))
}

fn runs_forwards(frames: &[Frame]) -> bool {
    frames.windows(2).all(|pair| pair[1].shown.time > pair[0].shown.time)
}

fn last(frames: &[Frame]) -> Frame {
    *frames.last().expect("the entity should be visible")
}

macro_rules! assert_below {
    ($value:expr, $limit:expr) => {{
        let (value, limit): (f64, f64) = ($value, $limit);
        assert!(value < limit, "{} is {value}, not below {limit}", stringify!($value));
    }};
}
use assert_below;
