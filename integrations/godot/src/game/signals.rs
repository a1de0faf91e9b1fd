//! Godot's signals, held until every node is up to date, so that a handler sees one whole tick.

use godot::prelude::*;
use inphase::ClientId;

#[derive(Default)]
pub(crate) struct Signals(Vec<(Gd<Object>, &'static str, Vec<Variant>)>);

impl Signals {
    pub fn push<T: Inherits<Object>>(&mut self, source: &Gd<T>, signal: &'static str, arguments: &[Variant]) {
        if source.is_instance_valid() {
            self.0.push((source.clone().upcast(), signal, arguments.to_vec()));
        }
    }

    pub fn append(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    /// Stops if a handler has made `goes_on` false.
    pub fn emit(self, goes_on: impl Fn() -> bool) {
        for (mut source, signal, arguments) in self.0.into_iter().take_while(|_| goes_on()) {
            if source.is_instance_valid() {
                source.emit_signal(signal, &arguments);
            }
        }
    }
}

/// A player's id in GDScript, where 0 is the server. No client has that id.
pub(crate) fn player_number(player: Option<ClientId>) -> i64 {
    player.map_or(0, |player| player.to_bits().into())
}
