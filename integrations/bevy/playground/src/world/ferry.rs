//! The platform that shuttles between the deck and the lookout.

use inphase::Motion;
use inphase::model::{Model, Step};
use inphase_bevy::ToInphase;

use super::layout::FERRY_STOPS;

const WAIT_S: f64 = 4.0;
const CROSSING_S: f64 = 6.0;
const LEG_S: f64 = WAIT_S + CROSSING_S;

/// It is a model so that a client knows exactly where it will be, and steps aboard with no correction.
pub struct Ferry;

impl Model for Ferry {
    type Input = ();
    /// Seconds into the round trip.
    type State = f64;
    type Aux = ();
    type Cue = ();
    type Debug = ();
    type World = ();

    fn start(&self, _: &Motion) -> f64 {
        0.0
    }

    fn step(&self, elapsed_s: &mut f64, (): &(), step: &mut Step<'_, Self>) {
        *elapsed_s = (*elapsed_s + step.seconds()) % (2.0 * LEG_S);
    }

    fn motion(&self, elapsed_s: &f64) -> Motion {
        let [deck, lookout] = FERRY_STOPS;
        let (from, to) = if *elapsed_s < LEG_S { (deck, lookout) } else { (lookout, deck) };
        let share = ((elapsed_s % LEG_S - WAIT_S) / CROSSING_S).max(0.0);
        let (eased, rate) = (share * share * (3.0 - 2.0 * share), 6.0 * share * (1.0 - share) / CROSSING_S);
        Motion::at(from.lerp(to, eased).to_inphase()).with_velocity(((to - from) * rate).to_inphase())
    }
}
