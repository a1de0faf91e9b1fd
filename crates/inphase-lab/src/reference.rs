//! Established ways to show a remote vehicle, rebuilt from their published descriptions for comparison.
//!
//! Each has an easier job than a real client: exact clocks, unrounded states and a relay that adds no delay.

use inphase::{Body, Quat, Vec3};

use crate::{Channel, Link, MotionTrace, ShownFrame};

/// Dead reckoning gives up after this long.
const MAX_RECKONING_S: f64 = 3.0;
/// A jump is blended out in about 100 ms.
const DIS_BLEND_PER_S: f64 = 30.0;
const FIXED_BUFFER_S: f64 = 0.1;
/// Prop Flight Core's description gives its rule but no constants, so these are ours.
const PLAYOUT_BLEND_PER_S: f64 = 10.0;
const PLAYOUT_MARGIN_S: (f64, f64) = (0.05, 0.5);
const PLAYOUT_EASING_S: f64 = 1.0;
const PLAYOUT_COAST_S: f64 = 0.25;
const PLAYOUT_FADE_S: f64 = 0.5;
const JITTER_GAIN: f64 = 0.1;
/// The fastest transit is forgotten at 2 ms a second, so that a slower route is noticed.
const TRANSIT_CREEP: f64 = 0.002;
/// Times in a file are rounded, so a row this much before a send time counts as on it.
const ROW_TOLERANCE_S: f64 = 1e-4;
/// An unrounded state with its header.
const PACKET_BYTES: usize = 64;

/// A method to compare a view with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reference {
    /// Constant velocity and spin from the newest packet, with no blending, as FlightGear's real-time mode.
    StraightLine,
    /// IEEE 1278.1 dead reckoning with the sender's acceleration, and jumps blended out in 100 ms.
    Dis,
    /// A rebuild of Prop Flight Core's rule: Hermite playout at the fastest transit plus 1.5 intervals
    /// plus 3 jitters.
    PropFlightCore,
    /// Linear interpolation 100 ms behind the fastest transit, holding still when the buffer runs dry.
    FixedBuffer,
}

#[derive(Clone, Copy)]
struct Packet {
    t_s: f64,
    arrives_s: f64,
    body: Body,
    acceleration: Vec3,
}

/// The packets that will reach a viewer, in order of arrival.
pub(crate) struct Stream {
    packets: Vec<Packet>,
    interval_s: f64,
}

impl Stream {
    /// Sends the first row at or after each multiple of the interval up one link and down another.
    pub fn send(motion: &MotionTrace, rate_hz: f64, owner: &Link, viewer: &Link, seed: u64) -> Self {
        let (mut up, mut down) = (Channel::new(seed), Channel::new(!seed));
        let (mut packets, mut sent_slot, start_s) = (Vec::new(), f64::MIN, motion.start_s());
        let mut previous: Option<Packet> = None;
        for row in motion.rows() {
            let packet = packet_of(row.t_s, &row.motion, previous);
            previous = Some(packet);
            let slot = ((row.t_s - start_s.floor() + ROW_TOLERANCE_S) * rate_hz).floor();
            if std::mem::replace(&mut sent_slot, slot) < slot {
                let at_server_s = up.carry(&owner.up, row.t_s - start_s, PACKET_BYTES);
                let at_viewer_s = at_server_s.and_then(|at_s| down.carry(&viewer.down, at_s, PACKET_BYTES));
                packets.extend(at_viewer_s.map(|at_s| Packet { arrives_s: start_s + at_s, ..packet }));
            }
        }
        packets.sort_by(|a, b| a.arrives_s.total_cmp(&b.arrives_s));
        Self { packets, interval_s: 1.0 / rate_hz }
    }
}

/// Rates that the row lacks come from backward differences, as a sender could compute them.
fn packet_of(t_s: f64, motion: &inphase::Motion, previous: Option<Packet>) -> Packet {
    let rate =
        |change: &dyn Fn(&Body) -> Vec3| previous.map_or(Vec3::ZERO, |p| change(&p.body) / (t_s - p.t_s));
    let velocity = motion.velocity.unwrap_or_else(|| rate(&|before| motion.position - before.position));
    let spin = motion.spin.unwrap_or_else(|| rate(&|before| before.rotation.turn_to(motion.rotation)));
    let body = Body { position: motion.position, rotation: motion.rotation, velocity, spin };
    Packet { t_s, arrives_s: t_s, body, acceleration: rate(&|before| velocity - before.velocity) }
}

/// What a viewer has received so far.
#[derive(Default)]
struct Received {
    by_time: Vec<Packet>,
    fastest_s: Option<f64>,
    jitter_s: f64,
}

impl Received {
    fn push(&mut self, packet: Packet, interval_s: f64) {
        let transit_s = packet.arrives_s - packet.t_s;
        let fastest_s = self.fastest_s.map_or(transit_s, |s| transit_s.min(s + TRANSIT_CREEP * interval_s));
        self.jitter_s += JITTER_GAIN * (transit_s - fastest_s - self.jitter_s);
        self.fastest_s = Some(fastest_s);
        self.by_time.insert(self.by_time.partition_point(|known| known.t_s < packet.t_s), packet);
    }

    /// The packets either side of an instant; one packet twice outside the buffer.
    fn around(&self, at_s: f64) -> Option<(&Packet, &Packet)> {
        let after = self.by_time.partition_point(|packet| packet.t_s <= at_s);
        let before = self.by_time.get(after.saturating_sub(1))?;
        Some((before, self.by_time.get(after).unwrap_or(before)))
    }
}

impl Reference {
    /// Every method, in the order of a report.
    pub const ALL: &[Self] = &[Self::StraightLine, Self::Dis, Self::PropFlightCore, Self::FixedBuffer];

    /// A name for reports, in snake case.
    pub fn name(self) -> &'static str {
        match self {
            Self::StraightLine => "straight_line",
            Self::Dis => "dis",
            Self::PropFlightCore => "pfc_rebuild",
            Self::FixedBuffer => "fixed_100ms",
        }
    }

    /// What the method shows at each of these frame times.
    pub(crate) fn show(
        self,
        stream: &Stream,
        times_s: impl Iterator<Item = f64>,
        fps: f64,
    ) -> Vec<ShownFrame> {
        let (mut arriving, mut received) = (stream.packets.iter().peekable(), Received::default());
        let (mut offset, mut turn, mut delay_s) = (Vec3::ZERO, Vec3::ZERO, None::<f64>);
        let keep = (-self.blend_per_s() / fps).exp();
        let frame_at = |t_s: f64| {
            let pose = |received: &Received| self.pose(received, t_s - delay_s?);
            let before = pose(&received);
            while let Some(packet) = arriving.next_if(|packet| packet.arrives_s <= t_s) {
                received.push(*packet, stream.interval_s);
            }
            if let Some((before, after)) = before.zip(pose(&received)) {
                offset += before.0 - after.0;
                turn += after.1.turn_to(before.1);
            }
            (offset, turn) = (offset * keep, turn * keep);
            let target_s = self.target_delay_s(&received, stream.interval_s)?;
            let eased_s = delay_s
                .map_or(target_s, |s| target_s + (s - target_s) * (-1.0 / fps / PLAYOUT_EASING_S).exp());
            delay_s = Some(eased_s);
            let (position, rotation) = self.pose(&received, t_s - eased_s)?;
            Some(ShownFrame::new(t_s, t_s - eased_s, position + offset, rotation.turned_by(turn)))
        };
        times_s.filter_map(frame_at).collect()
    }

    fn blend_per_s(self) -> f64 {
        match self {
            Self::Dis => DIS_BLEND_PER_S,
            Self::PropFlightCore => PLAYOUT_BLEND_PER_S,
            Self::StraightLine | Self::FixedBuffer => f64::INFINITY,
        }
    }

    fn target_delay_s(self, received: &Received, interval_s: f64) -> Option<f64> {
        let fastest_s = received.fastest_s?;
        let margin_s =
            (1.5 * interval_s + 3.0 * received.jitter_s).clamp(PLAYOUT_MARGIN_S.0, PLAYOUT_MARGIN_S.1);
        Some(match self {
            Self::StraightLine | Self::Dis => 0.0,
            Self::PropFlightCore => fastest_s + margin_s,
            Self::FixedBuffer => fastest_s + FIXED_BUFFER_S,
        })
    }

    fn pose(self, received: &Received, at_s: f64) -> Option<(Vec3, Quat)> {
        let (from, to) = received.around(at_s)?;
        let (ahead_s, span_s, a, b) = (at_s - from.t_s, to.t_s - from.t_s, from.body, to.body);
        let s = if span_s > 0.0 { ahead_s / span_s } else { 0.0 };
        let between = a.rotation.turned_by(a.rotation.turn_to(b.rotation) * s);
        let reckoned_s = ahead_s.min(MAX_RECKONING_S);
        let line = a.after(reckoned_s);
        Some(match self {
            Self::StraightLine => (line.position, line.rotation),
            Self::Dis => (line.position + from.acceleration * (reckoned_s * reckoned_s / 2.0), line.rotation),
            Self::FixedBuffer => (a.position.lerp(b.position, s), between),
            Self::PropFlightCore if span_s > 0.0 => {
                let bulge = (a.velocity * (1.0 - s) - b.velocity * s) * (span_s * s * (1.0 - s));
                (a.position.lerp(b.position, (3.0 - 2.0 * s) * s * s) + bulge, between)
            }
            Self::PropFlightCore => {
                let faded = 1.0 - (-(ahead_s - PLAYOUT_COAST_S).max(0.0) / PLAYOUT_FADE_S).exp();
                (
                    a.position + a.velocity * (ahead_s.min(PLAYOUT_COAST_S) + PLAYOUT_FADE_S * faded),
                    a.rotation,
                )
            }
        })
    }
}
