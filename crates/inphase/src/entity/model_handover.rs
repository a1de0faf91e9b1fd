//! A model's state as the hidden state of a handover, so that any authority can go on from any other.

use super::handover::{carried, motion_of};
use crate::ids::EntityId;
use crate::model::{History, ModelCode, Moment, TickClock};
use crate::motion::{Body, Motion, Snapshot};
use crate::protocol::{decode, encode};
use crate::time::SharedTime;

/// A hidden state this close to the last motion that viewers got is taken as it is.
const AGREES_WITHIN_S: f64 = 0.1;
const AGREES_WITHIN_M: f64 = 0.5;
const AGREES_WITHIN_MPS: f64 = 2.0;

/// The last motion that the session knows, which the server has checked against its limits.
pub(crate) struct LastKnown<'a> {
    /// Relative to `base`.
    pub snapshot: Snapshot,
    pub base: Option<EntityId>,
    /// The instant to go on from.
    pub time: SharedTime,
    /// Takes a body from the frame of `base` into the world, unless the base is unknown.
    pub to_world: &'a dyn Fn(Body, SharedTime) -> Option<Body>,
    /// The entity has been put there, so no hidden state agrees, however near.
    pub is_overruled: bool,
}

/// The history's entry at `moment`, or nothing if that is too large.
pub(crate) fn hidden_state_of(history: &History, moment: Moment) -> Option<Vec<u8>> {
    history.authoritative(history.index_at(moment)).map(|state| encode(&state))
}

/// Goes on exactly from a hidden state, if it is one of this model's.
pub(crate) fn resume_model(code: &ModelCode, hidden: &[u8], wants_debug: bool) -> Option<History> {
    code.resume(&decode(hidden).ok()?, wants_debug)
}

/// Goes on from a hidden state that may be absent, stale or false. Where it differs, `last` wins.
pub(crate) fn take_over_model(
    code: &ModelCode,
    hidden: &[u8],
    last: &LastKnown<'_>,
    clock: &TickClock,
    wants_debug: bool,
) -> History {
    let moment = clock.moment_at(last.time).floor(code.resolution());
    let motion = || last.motion_at(if clock.is_paused() { last.time } else { clock.time_of(moment) });
    let Some(mut history) = resume_model(code, hidden, wants_debug) else {
        return code.start(&motion(), moment, wants_debug);
    };
    if last.is_overruled || !last.agrees_with(&history, clock) {
        history.restart(moment);
        history.entries.place(0, &motion());
    }
    history
}

impl LastKnown<'_> {
    /// In the world.
    fn motion_at(&self, time: SharedTime) -> Motion {
        let snapshot = carried(&self.snapshot, time);
        match self.base.and_then(|_| (self.to_world)(snapshot.reference_point(), time)) {
            Some(body) => body.into(),
            None => motion_of(&snapshot),
        }
    }

    /// Comparisons are written so that NaN fails them.
    fn agrees_with(&self, history: &History, clock: &TickClock) -> bool {
        let (motion, base) = history.entries.motion(0);
        let known = carried(&self.snapshot, self.time).reference_point();
        let behind_s = clock.seconds(clock.moment_at(self.time) - history.current());
        base == self.base
            && behind_s.abs() <= AGREES_WITHIN_S
            && Body::from(motion).after(behind_s).position.distance(known.position) <= AGREES_WITHIN_M
            && motion.velocity.is_none_or(|velocity| velocity.distance(known.velocity) <= AGREES_WITHIN_MPS)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::counter::{Counter, code};
    use crate::model::{Stepping, Tick};
    use crate::motion::Vec3;

    proptest! {
        #[test]
        fn a_state_crosses_the_wire_bit_for_bit(bits in prop::collection::vec(any::<u64>(), 0..200), aux: String, tick: i32) {
            let code = code(Stepping::Fixed);
            let mut sent = code.start(&Motion::at(Vec3::ZERO), Tick::new(tick.into()).into(), false);
            let cargo = bits.iter().copied().map(f64::from_bits).collect();
            let entries = sent.typed_mut::<Counter>().unwrap();
            entries.edit(0, |count, kept| (count.cargo, *kept) = (cargo, aux.clone())).unwrap();
            let received = resume_model(&code, &hidden_state_of(&sent, sent.current()).unwrap(), false).unwrap();
            prop_assert_eq!((received.current(), received.entries.digest(0)), (sent.current(), sent.entries.digest(0)));
            let entry = &received.typed::<Counter>().unwrap().entries[0];
            prop_assert_eq!(entry.state.cargo.iter().map(|value| value.to_bits()).collect::<Vec<_>>(), bits);
            prop_assert_eq!(&*entry.aux, &aux);
        }
    }
}
