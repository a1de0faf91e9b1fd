//! What one peer has been sent of one entity, what it has acknowledged, and so how the next state is coded.
//!
//! A history counts back from the last state sent. Entities that have fared alike then have equal histories, and a
//! sender works out the next step once for a whole run of them.

use super::acks::Fate;
use super::address::{Baseline, Basis, PacketTime};
use super::baselines::{STATES_HELD, keeps_depth};
use super::encoding::References;
use super::state_log::Summary;
use crate::codec::state::Form;
use crate::codec::trend::MAX_DEPTH;

/// A chain ends when its baseline has grown this much older: acknowledgements have stopped, so packets may have too.
const MAX_EXTRA_AGE: u8 = 2;
/// After this many more transmissions, the peer may have forgotten a baseline or the states before it.
const BASELINE_LASTS: u16 = STATES_HELD as u16 - 1 - MAX_DEPTH as u16;
/// Any longer step leaves every earlier state too old to use. The acknowledgements bound the steps in flight.
const MAX_STEP: u32 = STATES_HELD as u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct History {
    /// The low bits of the number of the baseline's packet.
    packet: u32,
    time: PacketTime,
    /// Transmissions whose fate is not yet known.
    unsettled: u16,
    /// The sum of their steps.
    unsettled_steps: u16,
    /// How many of them were of the slot's last entity.
    stale: u16,
    /// How many states the baseline is before the last one sent.
    age: u8,
    /// Transmissions since the baseline that were given up for lost, and yet may have arrived.
    lost: u8,
    /// How many states just before the baseline the peer holds too.
    depth: u8,
    /// How old the baseline's own baseline was.
    age_before: u8,
    baseline_form: Form,
    sent_form: Form,
    has_baseline: bool,
    baseline_is_in_chain: bool,
    /// The last transmission was lost, so the peer lacks even the state that was sent.
    pub is_behind: bool,
}

/// One state, as it was sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Transmission {
    /// How many states it is past the one sent before.
    step: u8,
    age: u8,
    form: Form,
    is_in_chain: bool,
    uses_previous: bool,
    /// The peer keeps the states before it.
    has_depth: bool,
}

/// How a log's newest state is to be sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub form: Form,
    pub references: Option<References>,
    pub basis: Basis,
    pub baseline_time: Option<PacketTime>,
    pub transmission: Transmission,
}

impl History {
    /// Gives the slot to an entity whose newest state the peer gets in a reliable message.
    pub fn reopened(self) -> Self {
        let Self { unsettled, unsettled_steps, .. } = self;
        Self { unsettled, unsettled_steps, stale: unsettled, sent_form: Form::Exact, ..Self::default() }
    }

    /// For a state that is `step` past the last one sent. The leanest form that is `wanted` needs a baseline and every
    /// state since. `horizon` is the first packet that is not settled.
    pub fn plan(&self, newest: &Summary, step: u32, wanted: Form, may_chain: bool, horizon: u32) -> Plan {
        let (step, with_rates) = (step.min(MAX_STEP) as u8, wanted.max(Form::Coarse));
        let (age, follows) = (self.age.saturating_add(step), step == 1 && !self.is_behind);
        let is_held = self.has_baseline
            && self.unsettled + u16::from(self.lost) < BASELINE_LASTS
            && age <= newest.earlier;
        // Whichever of the states since the baseline the peer lacks, it then has a recent one to work out the rates from.
        let is_unbroken =
            follows && u16::from(age) == self.unsettled + u16::from(self.lost) + 1 && age <= newest.continued;
        let form = if is_held && is_unbroken { wanted } else { with_rates };
        let mut transmission = Transmission {
            step,
            form,
            has_depth: keeps_depth(form, newest.is_steady),
            ..Transmission::default()
        };
        if !is_held {
            let basis = Basis { baseline: Baseline::None, ..Basis::default() };
            return Plan { form, references: None, basis, baseline_time: None, transmission };
        }
        let is_in_chain = may_chain
            && follows
            && self.sent_form == form
            && age <= newest.regular
            && age <= self.age_before + MAX_EXTRA_AGE;
        let is_chained = is_in_chain && age > 1;
        let uses_previous = is_chained && !newest.starts_chain;
        (transmission.age, transmission.is_in_chain, transmission.uses_previous) =
            (age, is_in_chain, uses_previous);
        let needs_depth = form == Form::Pose && newest.omits_a_rate;
        let depth = if needs_depth { self.depth.min(newest.earlier - age) } else { 0 };
        let basis = Basis {
            baseline: if self.lost > 0 {
                Baseline::Back(horizon.wrapping_sub(self.packet))
            } else {
                Baseline::Newest
            },
            missing_depth: if needs_depth { MAX_DEPTH - depth } else { 0 },
            toggles_chain: is_in_chain != self.baseline_is_in_chain,
        };
        let references = Some(References { age, baseline_form: self.baseline_form, depth, is_chained });
        Plan { form, references, basis, baseline_time: Some(self.time), transmission }
    }

    pub fn after_sending(self, Transmission { step, form, .. }: Transmission) -> Self {
        Self {
            unsettled: self.unsettled + 1,
            unsettled_steps: self.unsettled_steps + u16::from(step),
            age: self.age.saturating_add(step),
            sent_form: form,
            is_behind: false,
            ..self
        }
    }

    /// Transmissions are settled in the order sent.
    pub fn after_settling(
        mut self,
        sent: Transmission,
        (packet, time): (u32, PacketTime),
        fate: Fate,
    ) -> Self {
        self.unsettled -= 1;
        self.unsettled_steps -= u16::from(sent.step);
        if self.stale > 0 {
            return Self { stale: self.stale - 1, ..self };
        }
        let follows = self.has_baseline && self.lost == 0 && sent.step == 1;
        // Without the previous state, the peer could not decode one that used it.
        if fate == Fate::Lost || (sent.uses_previous && !follows) {
            return Self { lost: self.lost.saturating_add(1), is_behind: self.unsettled == 0, ..self };
        }
        Self {
            packet,
            time,
            age: self.unsettled_steps.try_into().unwrap_or(u8::MAX),
            lost: 0,
            depth: if follows && sent.has_depth { MAX_DEPTH.min(self.depth + 1) } else { 0 },
            age_before: sent.age,
            baseline_form: sent.form,
            has_baseline: true,
            baseline_is_in_chain: sent.is_in_chain,
            ..self
        }
    }
}
