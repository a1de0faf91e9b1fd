//! Typed messages that wait for the entities that they name to appear. Later ones wait behind them, to keep the order.

use std::collections::VecDeque;

use crate::client::output::Output;
use crate::client::replicas::Replicas;
use crate::link::message_cost;
use crate::messages::Envelope;
use crate::schema::Schema;
use crate::time::LocalTime;

/// Longer than any view's delay. An entity that has still not appeared cannot be drawn, as when its base is hidden.
const MAX_WAIT_S: f64 = 15.0;
/// Past this, the oldest stops waiting.
const MAX_HELD_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(in crate::client) struct HeldMessages {
    messages: VecDeque<(Envelope, LocalTime)>,
    bytes: usize,
}

impl HeldMessages {
    pub fn receive(
        &mut self,
        envelope: Envelope,
        now: LocalTime,
        replicas: &Replicas,
        schema: &Schema,
        out: &mut Output,
    ) {
        let definition = envelope.definition(schema);
        // A datagram can overtake the appearance of an entity that it names.
        let is_early = !definition.reliable && envelope.names.iter().any(|name| !replicas.contains_key(name));
        if !definition.is_foreign && !is_early {
            self.bytes += message_cost(envelope.size());
            self.messages.push_back((envelope, now));
            self.release(now, replicas, schema, out);
        }
    }

    pub fn release(&mut self, now: LocalTime, replicas: &Replicas, schema: &Schema, out: &mut Output) {
        while let Some((envelope, arrived)) = self.messages.front()
            && (envelope
                .names
                .iter()
                .all(|name| replicas.get(name).is_none_or(|replica| replica.shown.is_some()))
                || now.secs_since(*arrived).abs() > MAX_WAIT_S
                || self.bytes > MAX_HELD_BYTES)
            && let Some((envelope, _)) = self.messages.pop_front()
        {
            self.bytes -= message_cost(envelope.size());
            let is_reliable = envelope.definition(schema).reliable;
            out.emit_message(envelope.open(schema), is_reliable);
        }
    }
}
