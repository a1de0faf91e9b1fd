//! A model for tests.

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::code::ModelCode;
use super::definition::{Model, Step};
use crate::motion::Motion;
use crate::schema::{Kind, Stepping};

/// Counts the taps in its input, and the time that it has been stepped for.
pub(crate) struct Counter(pub Stepping);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Count {
    pub taps: u32,
    pub seconds: f64,
    pub cargo: Vec<f64>,
}

impl Model for Counter {
    type Input = u8;
    type State = Count;
    type Aux = String;
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, _: &Motion) -> Count {
        Count::default()
    }

    fn step(&self, count: &mut Count, taps: &u8, step: &mut Step<Self>) {
        count.taps = count.taps.wrapping_add((*taps).into());
        count.seconds += step.seconds();
    }

    fn motion(&self, count: &Count) -> Motion {
        Motion::at([count.taps.into(), count.seconds, 0.0])
    }

    fn stepping(&self) -> Stepping {
        self.0
    }

    fn merge_inputs(&self, earlier: &u8, later: &u8) -> u8 {
        earlier.saturating_add(*later)
    }

    fn held_input(&self, _: &u8) -> u8 {
        0
    }
}

pub(crate) fn code(stepping: Stepping) -> Arc<ModelCode> {
    ModelCode::of(&Kind::new("counter").with_model(Counter(stepping))).unwrap()
}

pub(crate) fn any_stepping() -> impl Strategy<Value = Stepping> {
    prop_oneof![Just(Stepping::Fixed), Just(Stepping::Variable { max_step: Duration::from_millis(7) })]
}
