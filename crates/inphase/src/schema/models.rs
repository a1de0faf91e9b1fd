//! Binding a model to a kind, and the rules that go with one.

use std::ops::Range;
use std::sync::Arc;

use super::{Kind, Schema};
use crate::model::{Binding, Code, Model, Physics};
use crate::{Authority, ClientId, View};

/// The frame rate that most games aim for, so that most frames run one tick.
pub(super) const DEFAULT_TICK_RATE_HZ: f64 = 60.0;

impl Schema {
    /// Sets how many fixed steps all models take in a second, from 5 to 500. The default is 60.
    #[must_use]
    pub fn with_tick_rate_hz(self, hz: f64) -> Self {
        Self { tick_rate_hz: hz, ..self }
    }

    /// How many fixed steps all models take in a second.
    pub fn tick_rate_hz(&self) -> f64 {
        self.tick_rate_hz
    }
}

impl Kind {
    /// Moves entities of this kind with `model`, and adds its signals.
    ///
    /// Whichever peer is an entity's authority steps the model, until its game publishes a motion itself.
    #[must_use]
    pub fn with_model<M: Model>(mut self, model: M) -> Self {
        let signals = self.add_signals_of(&model);
        self.model_predictability = model.predictability();
        Self { has_two_models: self.model.is_some(), model: Some(Binding::new(model, signals)), ..self }
    }

    /// As [`with_model`](Self::with_model), with an engine that steps all such entities together.
    ///
    /// Each session makes one engine of each type, so kinds that name the same type share a world. A client's engine
    /// holds only what it controls, unless the kind is also [`simulated_by_viewers`](Self::simulated_by_viewers) and
    /// shown in [`View::Simulated`].
    #[must_use]
    pub fn with_physics<P: Physics>(
        mut self,
        model: P::Model,
        make_engine: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        let signals = self.add_signals_of(&model);
        self.model_predictability = model.predictability();
        Self {
            has_two_models: self.model.is_some(),
            model: Some(Binding::with_physics(model, signals, make_engine)),
            ..self
        }
    }

    /// Lets any viewer have the model's whole state and input, for [`View::Simulated`].
    #[must_use]
    pub fn simulated_by_viewers(self) -> Self {
        Self { simulated_by_viewers: true, ..self }
    }

    /// Keeps the server the authority: a client may spawn or claim this kind only to predict it.
    #[must_use]
    pub fn predicted_only(self) -> Self {
        Self { predicted_only: true, ..self }
    }

    pub(crate) fn code(&self) -> Option<&Arc<Code>> {
        self.model.as_ref()?.code.as_ref()
    }

    /// What a client that claims an entity of this kind becomes.
    pub(crate) fn claim_by(&self, client: ClientId) -> Authority {
        if self.predicted_only { Authority::Predicted(client) } else { Authority::Owner(client) }
    }

    fn add_signals_of(&mut self, model: &impl Model) -> Range<usize> {
        let first = self.signals.len();
        self.signals.extend(model.signals());
        first..self.signals.len()
    }

    pub(super) fn validate_model(&self) -> Result<(), String> {
        match &self.model {
            _ if self.has_two_models => Err("it is given more than one model".to_owned()),
            None if self.simulated_by_viewers || self.predicted_only => {
                Err("simulated_by_viewers and predicted_only need a model".to_owned())
            }
            _ if self.view == View::Simulated && !self.simulated_by_viewers => {
                Err("the simulated view needs simulated_by_viewers".to_owned())
            }
            model => model.as_ref().map_or(Ok(()), Binding::validate),
        }
    }
}
