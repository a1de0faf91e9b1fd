//! The description of a link between a client and the server. A [`Channel`] plays one direction of it.

mod channel;
mod limits;

pub use channel::Channel;

use crate::LinkTrace;

/// Both directions of a link. The default is perfect: no delay and no loss.
///
/// The `with_*` methods set both directions alike; change [`up`](Self::up) or [`down`](Self::down) for one.
///
/// ```
/// use inphase_lab::Link;
///
/// let mut link = Link::from_rtt_ms(150.0).with_jitter_ms(20.0).with_loss_percent(5.0);
/// link.up.duplicate_percent = 1.0;
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Link {
    /// From the client to the server.
    pub up: OneWay,
    /// From the server to the client.
    pub down: OneWay,
}

/// What one direction of a link does to each packet. All effects add up.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OneWay {
    /// The delay that every packet has.
    pub delay_ms: f64,
    /// Each packet is up to this much earlier or later, uniformly, so packets can overtake each other.
    pub jitter_ms: f64,
    /// The chance that a packet is lost, whatever became of the others.
    pub loss_percent: f64,
    /// The chance that a packet starts a burst of losses.
    pub burst_percent: f64,
    /// The mean number of packets that a burst takes.
    pub burst_packets: f64,
    /// The chance that a packet is held back by [`reorder_ms`](Self::reorder_ms).
    pub reorder_percent: f64,
    /// How long a reordered packet is held back.
    pub reorder_ms: f64,
    /// The chance that a packet arrives twice.
    pub duplicate_percent: f64,
    /// The rate of the narrowest hop, or `None` for no limit.
    pub bottleneck_kbit_per_s: Option<f64>,
    /// The longest queue at the bottleneck. A packet that finds it full is lost.
    pub buffer_ms: f64,
    /// The rate of a policer, which queues nothing and drops whatever is past it. `None` for no policer.
    pub policer_kbit_per_s: Option<f64>,
    /// The policer lets this much of its rate through at once, and always one whole packet.
    pub policer_burst_ms: f64,
    /// Loses everything.
    pub blocked: bool,
    /// Loses this many of the next datagrams, counting down.
    pub drop_next: u32,
    recorded: Option<Recorded>,
}

#[derive(Clone, Debug)]
struct Recorded {
    trace: LinkTrace,
    delay_ms: fn(&LinkTrace, f64) -> Option<f64>,
    offset_s: f64,
}

impl OneWay {
    fn skip_s(&mut self, seconds: f64) {
        if let Some(recorded) = &mut self.recorded {
            recorded.offset_s += seconds;
        }
    }
}

impl Link {
    /// A clean link with half of this round trip in each direction.
    pub fn from_rtt_ms(rtt_ms: f64) -> Self {
        Self::default().with_extra_ms(rtt_ms / 2.0)
    }

    /// A link that delays and loses packets as a recording did.
    pub fn recorded(trace: LinkTrace) -> Self {
        let one_way = |delay_ms| OneWay {
            recorded: Some(Recorded { trace: trace.clone(), delay_ms, offset_s: 0.0 }),
            ..OneWay::default()
        };
        Self { up: one_way(LinkTrace::up_ms), down: one_way(LinkTrace::down_ms) }
    }

    /// Adds delay to each direction.
    #[must_use]
    pub fn with_extra_ms(self, extra_ms: f64) -> Self {
        self.each_way(|way| way.delay_ms += extra_ms)
    }

    /// Adds delay to the uplink alone.
    #[must_use]
    pub fn with_asymmetry_ms(mut self, asymmetry_ms: f64) -> Self {
        self.up.delay_ms += asymmetry_ms;
        self
    }

    /// Sets [`OneWay::jitter_ms`].
    #[must_use]
    pub fn with_jitter_ms(self, jitter_ms: f64) -> Self {
        self.each_way(|way| way.jitter_ms = jitter_ms)
    }

    /// Sets [`OneWay::loss_percent`].
    #[must_use]
    pub fn with_loss_percent(self, loss_percent: f64) -> Self {
        self.each_way(|way| way.loss_percent = loss_percent)
    }

    /// Sets [`OneWay::burst_percent`] and [`OneWay::burst_packets`].
    #[must_use]
    pub fn with_burst_loss(self, percent: f64, packets: f64) -> Self {
        self.each_way(|way| (way.burst_percent, way.burst_packets) = (percent, packets))
    }

    /// Sets [`OneWay::reorder_percent`] and [`OneWay::reorder_ms`].
    #[must_use]
    pub fn with_reordering(self, percent: f64, held_ms: f64) -> Self {
        self.each_way(|way| (way.reorder_percent, way.reorder_ms) = (percent, held_ms))
    }

    /// Sets [`OneWay::duplicate_percent`].
    #[must_use]
    pub fn with_duplicate_percent(self, duplicate_percent: f64) -> Self {
        self.each_way(|way| way.duplicate_percent = duplicate_percent)
    }

    /// Sets [`OneWay::bottleneck_kbit_per_s`] and [`OneWay::buffer_ms`].
    #[must_use]
    pub fn with_bottleneck(self, kbit_per_s: f64, buffer_ms: f64) -> Self {
        self.each_way(|way| (way.bottleneck_kbit_per_s, way.buffer_ms) = (Some(kbit_per_s), buffer_ms))
    }

    /// Sets [`OneWay::policer_kbit_per_s`] and [`OneWay::policer_burst_ms`].
    #[must_use]
    pub fn with_policer(self, kbit_per_s: f64, burst_ms: f64) -> Self {
        self.each_way(|way| (way.policer_kbit_per_s, way.policer_burst_ms) = (Some(kbit_per_s), burst_ms))
    }

    /// Reads a recorded trace this much further on. Without a trace, time makes no difference.
    #[must_use]
    pub fn skipping_s(self, seconds: f64) -> Self {
        self.each_way(|way| way.skip_s(seconds))
    }

    fn each_way(mut self, change: impl Fn(&mut OneWay)) -> Self {
        change(&mut self.up);
        change(&mut self.down);
        self
    }
}
