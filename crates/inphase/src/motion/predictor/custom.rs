//! A game's own predictor, in place of the fitted one.

use std::sync::Arc;

use crate::motion::{Body, Motion};

/// Carries a state forward, for entities whose future a game knows better than their past tells: a train on its
/// rails, a shell in flight, a satellite in orbit.
///
/// Any closure with the arguments of [`predict`](Self::predict) is one.
pub trait Predictor: Send + Sync {
    /// The motion of the centre of gravity `seconds` after `newest`, which gives that point in shared time.
    ///
    /// `newest` always has a velocity and a spin. `signals` are its signals, in the order declared. A result that is
    /// not finite is replaced by a straight line.
    fn predict(&self, newest: &Motion, signals: &[f64], seconds: f64) -> Body;
}

impl<F: Fn(&Motion, &[f64], f64) -> Body + Send + Sync> Predictor for F {
    fn predict(&self, newest: &Motion, signals: &[f64], seconds: f64) -> Body {
        self(newest, signals, seconds)
    }
}

/// A [`Predictor`] that the entities of a kind share. Clones are equal to each other.
#[derive(Clone)]
pub struct CustomPredictor(pub(crate) Arc<dyn Predictor>);

impl CustomPredictor {
    /// Wraps a predictor for [`ViewSettings::predictor`](crate::ViewSettings::predictor).
    pub fn new(predictor: impl Predictor + 'static) -> Self {
        Self(Arc::new(predictor))
    }
}

impl PartialEq for CustomPredictor {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for CustomPredictor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("CustomPredictor")
    }
}
