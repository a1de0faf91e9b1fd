//! Shows one aircraft to one FlightGear: each datagram is restamped on the viewer's clock, and its `lag` is steered.
//!
//! Stamps run a little ahead of the viewer, so that it interpolates. FlightGear does not smooth what it extrapolates,
//! and version 2020.3 frees old samples only while it interpolates.

use std::net::SocketAddr;

use inphase::{LocalTime, SharedTime, Shown, Vec3};

use crate::Position;
use crate::simulator::Simulator;
use crate::steering::Steering;

/// Within FlightGear's own default range for close formation, 3 nm, an aircraft gets precedence.
pub(crate) const NEAR_M: f64 = 5556.0;
/// The mean wait for the next frame, at 60 frames a second.
pub(crate) const HALF_FRAME_S: f64 = 1.0 / 120.0;
/// FlightGear removes an aircraft 10 to 11 s after its last datagram.
pub(crate) const REMOVED_AFTER_S: f64 = 12.0;
/// FlightGear ignores a stamp older than its newest, unless it is over 10 s older: then it empties its buffer.
const EMPTYING_AGE_S: f64 = 11.0;
const DIFFERENCE_S: f64 = 0.01;

/// A datagram to send.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Datagram {
    /// Where it goes.
    pub to: SocketAddr,
    /// What it says.
    pub bytes: Vec<u8>,
}

/// When a datagram reaches its viewer, and which instant it depicts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delivery {
    pub to: SocketAddr,
    /// When an immediate answer to it would be back.
    pub answered: LocalTime,
    /// How long it will typically wait to be read, as the newest.
    pub wait_s: f64,
    /// From its arrival to the instant that it depicts.
    pub lead_s: f64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Feed {
    pub steering: Steering,
    last_stamp_s: Option<f64>,
}

impl Feed {
    /// Restamps `position`, whose motion is for the instant that `delivery` gives, and adds it to `out`.
    pub fn send(
        &mut self,
        position: &mut Position,
        viewer: &Simulator,
        delivery: Delivery,
        out: &mut Vec<Datagram>,
    ) {
        let Delivery { to, answered, wait_s, lead_s } = delivery;
        let stamp_s = viewer.clock.stamp_s(answered) + lead_s;
        let anchor_s = self.steering.anchor_s(viewer, viewer.clock.typical_stamp_s(answered), wait_s);
        let last_s = self.last_stamp_s.replace(stamp_s);
        let clock_went_back = last_s.is_some_and(|last_s| stamp_s < last_s - lead_s);
        for time_s in clock_went_back.then_some(stamp_s - EMPTYING_AGE_S).into_iter().chain([stamp_s]) {
            (position.time_s, position.lag_s) = (time_s, time_s - anchor_s);
            // What is predicted from wild states can be wilder than any of them.
            if position.check_ranges().is_ok() {
                out.push(Datagram { to, bytes: position.encode() });
            }
        }
    }
}

/// The acceleration at `time` along the path that `estimate` gives.
pub(crate) fn acceleration(time: SharedTime, estimate: impl Fn(SharedTime) -> Option<Shown>) -> Vec3 {
    let ends = estimate(time).zip(estimate(time.plus_secs(DIFFERENCE_S)));
    ends.map_or(Vec3::ZERO, |(from, to)| (to.velocity - from.velocity) / DIFFERENCE_S)
}
