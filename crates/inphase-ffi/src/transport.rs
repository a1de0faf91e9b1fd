//! What clients and servers share about their transport, which is either the built-in one or the program's own.

use std::ffi::c_void;

use inphase::{LocalTime, Transmit};

use crate::args::give;
use crate::basics::{INPHASE_MAX_MESSAGE_BYTES, InphaseClientId, InphaseLocalTime};
use crate::status::{Failure, Outcome};

/// Longer than any pause between reading the clock and passing its time in.
const MAX_CLOCK_GAP_S: f64 = 60.0;

/// What your own transport is to do with some bytes.
/// cbindgen:rename-all=ScreamingSnakeCase
#[repr(i32)]
#[derive(Clone, Copy, Debug)]
pub enum InphaseTransmitType {
    /// Send them unreliably, or drop them. Never queue them.
    InphaseTransmitDatagram = 1,
    /// Send them whole, reliably and in order with other messages.
    InphaseTransmitMessage = 2,
    /// Deliver the messages before this, then close the connection. The bytes are the reason, and a NUL follows.
    InphaseTransmitClose = 3,
}

/// Describes the bytes that a `poll_transmit` function has put in your buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseTransmit {
    /// What to do with them.
    pub r#type: InphaseTransmitType,
    /// Whom a server sends them to.
    pub client: InphaseClientId,
    /// How many there are.
    pub length: usize,
}

/// Polls only once there is room for any answer, since what is polled cannot be put back.
pub(crate) unsafe fn give_transmit<'a>(
    transmit: *mut InphaseTransmit,
    (buffer, capacity): (*mut c_void, usize),
    poll: impl FnOnce() -> Option<(InphaseClientId, Transmit<'a>)>,
) -> Outcome {
    use InphaseTransmitType::*;
    if buffer.is_null() {
        return Err(Failure::null("buffer"));
    }
    if capacity < INPHASE_MAX_MESSAGE_BYTES {
        return Err(Failure::too_small(INPHASE_MAX_MESSAGE_BYTES, capacity));
    }
    let next = || {
        let (client, transmit) = poll().ok_or_else(Failure::empty)?;
        let (r#type, bytes) = match transmit {
            Transmit::Datagram(bytes) => (InphaseTransmitDatagram, bytes),
            Transmit::Message(bytes) => (InphaseTransmitMessage, bytes),
            Transmit::Close(reason) => {
                let length = reason.floor_char_boundary(capacity - 1);
                unsafe { buffer.cast::<u8>().add(length).write(0) };
                (InphaseTransmitClose, &reason.as_bytes()[..length])
            }
        };
        assert!(bytes.len() <= capacity, "a message is over the limit");
        unsafe { buffer.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(InphaseTransmit { r#type, client, length: bytes.len() })
    };
    unsafe { give(transmit, "transmit", next) }
}

/// A core client or server, alone or inside the built-in transport.
pub(crate) enum Session<Core> {
    Bare(Core),
    #[cfg_attr(not(feature = "quic"), allow(dead_code))]
    BuiltIn(Box<dyn Transport<Core>>),
}

/// The built-in transport, which a build may leave out.
pub(crate) trait Transport<Core>: Send {
    fn core(&mut self) -> &mut Core;

    fn receive(&mut self) -> Outcome;

    fn flush(&mut self);

    /// Until the next beat of a loop at this rate.
    fn wait(&mut self, rate_hz: f64) -> Outcome;

    /// What clients connect to, if this is a server.
    fn address(&self) -> Option<String>;
}

impl<Core> Session<Core> {
    pub(crate) fn core(&mut self) -> &mut Core {
        match self {
            Self::Bare(core) => core,
            Self::BuiltIn(quic) => quic.core(),
        }
    }

    /// Has `update` start a frame or a tick, between receiving and sending.
    pub(crate) fn update(&mut self, now: InphaseLocalTime, update: fn(&mut Core, LocalTime)) -> Outcome {
        let now = self.local_time(now)?;
        match self {
            Self::Bare(core) => update(core, now),
            Self::BuiltIn(quic) => {
                quic.receive()?;
                update(quic.core(), now);
                quic.flush();
            }
        }
        Ok(())
    }

    pub(crate) fn bare(&mut self) -> Outcome<&mut Core> {
        match self {
            Self::Bare(core) => Ok(core),
            Self::BuiltIn(_) => {
                Err(Failure::wrong_state("the built-in transport carries this handle's bytes"))
            }
        }
    }

    pub(crate) fn built_in(&mut self) -> Outcome<&mut dyn Transport<Core>> {
        match self {
            Self::Bare(_) => Err(Failure::wrong_state("this handle was made without the built-in transport")),
            Self::BuiltIn(quic) => Ok(&mut **quic),
        }
    }

    /// The built-in transport stamps packets with its own clock, so a time from another would ruin every view.
    pub(crate) fn local_time(&self, time: InphaseLocalTime) -> Outcome<LocalTime> {
        let time = LocalTime::from_nanos(time);
        if matches!(self, Self::BuiltIn(_)) && time.secs_since(crate::quic::now()).abs() > MAX_CLOCK_GAP_S {
            return Err(Failure::invalid("the built-in transport needs its times from inphase_now"));
        }
        Ok(time)
    }
}
