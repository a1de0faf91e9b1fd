//! A model's code with its types erased, and how it is bound to a kind.

use std::any::{TypeId, type_name};
use std::ops::Range;
use std::sync::Arc;

use super::definition::Model;
use super::entries::{AnyEntries, Entries};
use super::history::{AuthoritativeState, History};
use super::physics::{AnyEngine, Engine, Physics};
use super::tick::{Moment, SUBTICK, TICK};
use super::worlds::StepWorlds;
use crate::motion::{Motion, Vec3};
use crate::schema::{Kind, ModelInfo, Stepping};

type MakeEntries = Arc<dyn Fn(&Motion, bool) -> Box<dyn AnyEntries> + Send + Sync>;
type DigestWorld = Arc<dyn Fn(StepWorlds) -> Option<u64> + Send + Sync>;
type MakeEngine = Arc<dyn Fn() -> Box<dyn AnyEngine> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct ModelCode {
    pub type_id: TypeId,
    pub type_name: &'static str,
    pub cue_type: TypeId,
    pub stepping: Stepping,
    /// False if `Input` is `()`, so that there is nothing to send or guess.
    pub takes_input: bool,
    pub world: TypeId,
    pub world_name: &'static str,
    /// Where the model's signals are among the kind's.
    pub signals: Range<usize>,
    pub engine: Option<(TypeId, MakeEngine)>,
    digest_world: DigestWorld,
    make_entries: MakeEntries,
}

impl Kind {
    /// Moves entities of this kind with `model`, and adds its signals.
    ///
    /// Whichever peer is an entity's authority steps the model, until its game publishes a motion itself.
    #[must_use]
    pub fn with_model<M: Model>(self, model: M) -> Self {
        bind(self, model, None)
    }

    /// As [`with_model`](Self::with_model), with an engine that steps all such entities together.
    ///
    /// Each session makes one engine of each type, so kinds that name the same type share a world. A client's engine
    /// holds only what it controls, unless the kind is also [`simulated_by_viewers`](Self::simulated_by_viewers) and
    /// shown in [`View::Simulated`](crate::View::Simulated).
    #[must_use]
    pub fn with_physics<P: Physics>(
        self,
        model: P::Model,
        make_engine: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        let make: MakeEngine = Arc::new(move || Box::new(Engine::new(make_engine())));
        bind(self, model, Some((TypeId::of::<P>(), make)))
    }

    /// Whether this peer has bound a model of type `M` to the kind.
    pub fn has_model<M: Model>(&self) -> bool {
        let code = self.model_code.as_ref().and_then(|code| code.downcast_ref::<ModelCode>());
        code.is_some_and(|code| code.type_id == TypeId::of::<M>())
    }
}

fn bind<M: Model>(kind: Kind, model: M, engine: Option<(TypeId, MakeEngine)>) -> Kind {
    let first_signal = kind.signals.len();
    let mut kind = model.signals().into_iter().fold(kind, Kind::with_signal);
    let model = Arc::new(model);
    kind.model_predictability = model.predictability();
    kind.model_signals = first_signal..kind.signals.len();
    if kind.hit_shapes.is_empty() {
        (kind.hit_shapes, kind.has_models_hit_shapes) = (model.hit_shapes(), true);
    }
    kind.has_two_models = kind.model.is_some();
    kind.model = Some(ModelInfo {
        name: model.name().to_owned(),
        version: model.version(),
        stepping: model.stepping(),
        has_physics: engine.is_some(),
        sizes: sizes(&mut Entries::new(model.clone(), &Motion::at(Vec3::ZERO), false)),
    });
    kind.model_code = Some(Arc::new(ModelCode {
        type_id: TypeId::of::<M>(),
        type_name: type_name::<M>(),
        cue_type: TypeId::of::<M::Cue>(),
        stepping: model.stepping(),
        takes_input: size_of::<M::Input>() > 0,
        world: TypeId::of::<M::World>(),
        world_name: type_name::<M::World>(),
        signals: kind.model_signals.clone(),
        engine,
        digest_world: {
            let model = model.clone();
            Arc::new(move |worlds| model.world_digest(worlds.get()?))
        },
        make_entries: Arc::new(move |motion, debug| Box::new(Entries::new(model.clone(), motion, debug))),
    }));
    kind
}

fn sizes(entries: &mut dyn AnyEntries) -> Option<[usize; 3]> {
    let entry = entries.encode(0)?;
    entries.load(0, &entry)?;
    Some([entry.input.len(), entry.state.len(), entry.aux?.len()])
}

impl ModelCode {
    /// A kind taken from a newer server may have the model's signals at another place.
    pub fn of(kind: &Kind) -> Option<Arc<Self>> {
        let code: &Self = kind.model_code.as_ref()?.downcast_ref()?;
        Some(Arc::new(Self { signals: kind.model_signals.clone(), ..code.clone() }))
    }

    /// `None` also while the session lacks the model's world.
    pub fn world_digest(&self, worlds: StepWorlds) -> Option<u64> {
        (self.digest_world)(worlds)
    }

    pub fn is_fixed(&self) -> bool {
        self.stepping == Stepping::Fixed
    }

    /// Every move ends on a multiple of this.
    pub fn resolution(&self) -> i64 {
        if self.is_fixed() { TICK } else { SUBTICK }
    }

    pub fn start(&self, motion: &Motion, moment: Moment, wants_debug: bool) -> History {
        History::new((self.make_entries)(motion, wants_debug), moment.floor(self.resolution()))
    }

    /// `None` if the state is malformed.
    pub fn resume(&self, state: &AuthoritativeState, wants_debug: bool) -> Option<History> {
        let entries = (self.make_entries)(&Motion::at(Vec3::ZERO), wants_debug);
        History::resume(entries, state).filter(|_| state.mark.end == state.mark.end.floor(self.resolution()))
    }
}
