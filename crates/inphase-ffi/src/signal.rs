//! Declaring the values that travel with a pose.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use inphase::Signal;

use crate::args::{array, check_reserved, choose, duration, text};
use crate::status::{Failure, Outcome};

/// What a signal holds. Every value is passed as a `double`.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseSignalType {
    /// Any finite number, sent as a `float`.
    InphaseSignalFloat = 0,
    /// From 0 to 1, in 4,096 steps.
    InphaseSignalUnit = 1,
    /// From `min` to `max`, in 4,096 steps.
    InphaseSignalBounded = 2,
    /// Degrees, which blend the shorter way round.
    InphaseSignalAngleDeg = 3,
    /// Radians, which blend the shorter way round.
    InphaseSignalAngleRad = 4,
    /// A whole number that fits 32 bits, and steps instead of blending.
    InphaseSignalInteger = 5,
    /// 0 or 1.
    InphaseSignalBoolean = 6,
    /// Seconds that run on with the instant shown, such as the time into an animation.
    InphaseSignalTimer = 7,
}

/// A named value that is shown at the instant of the pose: a control surface, RPM, a lamp. Start from all zeros.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InphaseSignal {
    /// What it is read and written by.
    pub name: *const c_char,
    /// What it holds.
    pub r#type: MaybeUninit<InphaseSignalType>,
    /// It stays on the peer that writes it.
    pub local: bool,
    /// It is one of the pilot's controls: eased on the owner, and sent to the server between poses too.
    pub control: bool,
    /// The lowest value of a bounded signal.
    pub min: f64,
    /// The highest value of a bounded signal.
    pub max: f64,
    /// The time constant of a control. Zero is read as 50 ms.
    pub smoothing_s: f64,
    /// Zero. Room for later versions.
    pub reserved: [u64; 4],
}

pub(crate) unsafe fn read_signals(signals: *const InphaseSignal, count: usize) -> Outcome<Vec<Signal>> {
    unsafe { array(signals, count, "signals")?.iter().map(|signal| signal.read()).collect() }
}

impl InphaseSignal {
    unsafe fn read(&self) -> Outcome<Signal> {
        use InphaseSignalType::*;
        let name = unsafe { text(self.name, "a signal's name") }?;
        check_reserved(&self.reserved, "a signal")?;
        let bounded = Signal::bounded(name, self.min, self.max);
        let types = [
            (InphaseSignalFloat, &Signal::float(name)),
            (InphaseSignalUnit, &Signal::unit(name)),
            (InphaseSignalBounded, &bounded),
            (InphaseSignalAngleDeg, &Signal::angle_deg(name)),
            (InphaseSignalAngleRad, &Signal::angle_rad(name)),
            (InphaseSignalInteger, &Signal::integer(name)),
            (InphaseSignalBoolean, &Signal::boolean(name)),
            (InphaseSignalTimer, &Signal::timer(name)),
        ];
        let signal = unsafe { choose(self.r#type, &types, "a signal's type") }?.clone();
        let misplaced =
            |fields, owner| Failure::invalid(format_args!("signal {name:?} has {fields} but is not {owner}"));
        if (self.min != 0.0 || self.max != 0.0) && signal != bounded {
            return Err(misplaced("min or max", "INPHASE_SIGNAL_BOUNDED"));
        }
        let signal = if self.local { signal.local() } else { signal };
        match (self.control, self.smoothing_s == 0.0) {
            (false, true) => Ok(signal),
            (false, false) => Err(misplaced("smoothing_s", "a control")),
            (true, true) => Ok(signal.control()),
            (true, false) => Ok(signal.control_smoothed_over(duration(self.smoothing_s, "smoothing_s")?)),
        }
    }
}
