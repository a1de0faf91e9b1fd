//! How a test describes a peer: its link, its clock and its frames.

use inphase::{ClientConfig, Schema};

use crate::{Clock, Error, Link};

/// Keeps virtual time moving whatever rate is asked for.
const MIN_FRAME_S: f64 = 1e-4;

/// The server or one client of a [`Lab`](crate::Lab).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub(super) usize);

impl PeerId {
    /// The server.
    pub const SERVER: Self = Self(0);
}

/// When a peer runs its game loop.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Frames {
    /// Never. A server is then updated when it asks to be, as a dedicated one is.
    None,
    /// At each multiple of one over this rate in true time, so that peers with one rate share their instants.
    PerSecond(f64),
    /// Each frame takes a random time between these two, in milliseconds.
    UnevenMs(f64, f64),
}

impl Frames {
    /// With no frames a test's closure is never called, so only [`Frames::None`] may mean that.
    pub(super) fn validate(self) -> Result<(), Error> {
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        let requirement = match self {
            Self::PerSecond(fps) if !is_positive(fps) => "a finite rate above zero",
            Self::UnevenMs(shortest, longest)
                if !(is_positive(longest) && (0.0..=longest).contains(&shortest)) =>
            {
                "a shortest time of zero or more, and then a finite longest time above zero"
            }
            _ => return Ok(()),
        };
        Err(Error::Run(format!("frames need {requirement}, not {self:?}")))
    }

    pub(super) fn next_after(self, now_s: f64, random: &mut fastrand::Rng) -> Option<f64> {
        let next_s = match self {
            Self::None => return None,
            Self::PerSecond(fps) => {
                let fps = fps.min(1.0 / MIN_FRAME_S);
                // The allowance keeps rounding from giving the same frame twice.
                ((now_s * fps + 1e-6).floor() + 1.0) / fps
            }
            Self::UnevenMs(shortest, longest) => {
                now_s + ((shortest + (longest - shortest) * random.f64()) / 1000.0).max(MIN_FRAME_S)
            }
        };
        next_s.is_finite().then_some(next_s)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ClockChoice {
    Drifting,
    Exact,
    Given(Clock),
}

/// A client to add to a [`Lab`](crate::Lab). Unless told otherwise it draws 60 frames a second, on a
/// [drifting](Clock::drifting) clock. A [`Link`] converts into one.
#[derive(Clone, Debug)]
pub struct Peer {
    pub(super) link: Link,
    pub(super) clock: ClockChoice,
    pub(super) frames: Frames,
    pub(super) config: ClientConfig,
    pub(super) schema: Option<Schema>,
    pub(super) subject: Option<String>,
    pub(super) reads_once_a_frame: bool,
}

impl Peer {
    /// A client on this link to the server.
    pub fn on(link: Link) -> Self {
        Self {
            link,
            clock: ClockChoice::Drifting,
            frames: Frames::PerSecond(60.0),
            config: ClientConfig::default(),
            schema: None,
            subject: None,
            reads_once_a_frame: false,
        }
    }

    /// Sets when its frames come.
    #[must_use]
    pub fn with_frames(self, frames: Frames) -> Self {
        Self { frames, ..self }
    }

    /// Gives it this clock to synchronise.
    #[must_use]
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock: ClockChoice::Given(clock), ..self }
    }

    /// Gives it a copy of the server's clock as an outside time source, so its shared time has no error.
    #[must_use]
    pub fn with_exact_clock(self) -> Self {
        Self { clock: ClockChoice::Exact, ..self }
    }

    /// Sets its configuration.
    #[must_use]
    pub fn with_config(self, config: ClientConfig) -> Self {
        Self { config, ..self }
    }

    /// Gives it a schema other than the lab's: with other views, say.
    #[must_use]
    pub fn with_schema(self, schema: Schema) -> Self {
        Self { schema: Some(schema), ..self }
    }

    /// Has the transport tell the server who it is, as a token's subject does.
    #[must_use]
    pub fn with_subject(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// Makes it read and send only in its frames. Packets still carry their true arrival times.
    #[must_use]
    pub fn reading_once_a_frame(self) -> Self {
        Self { reads_once_a_frame: true, ..self }
    }
}

impl From<Link> for Peer {
    fn from(link: Link) -> Self {
        Self::on(link)
    }
}
