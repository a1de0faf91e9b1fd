//! A model as a schema holds it: a fingerprint that peers compare, and the code, which never travels.

use std::any::{TypeId, type_name};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::frames::{AnyFrames, Frames};
use super::history::{History, Truth};
use super::limits::{MAX_INPUT_BYTES, MAX_STATE_BYTES};
use super::physics::{AnyEngine, Engine};
use super::tick::{GRAIN, Moment, TICK};
use super::{Model, Physics, Stepping};
use crate::{Motion, Vec3};

/// Bounds the steps that one move can cost the server.
const MIN_SUB_STEP: Duration = Duration::from_millis(1);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Binding {
    fingerprint: Fingerprint,
    /// Absent on a server that took its schema from a client.
    #[serde(skip)]
    pub code: Option<Arc<Code>>,
}

/// Enough to tell apart different models, and most changes to one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    name: String,
    version: u64,
    stepping: Stepping,
    has_physics: bool,
    /// Of the first `Input`, `State` and `Aux`, or `None` if they do not survive serialising.
    sizes: Option<[usize; 3]>,
}

type MakeFrames = Box<dyn Fn(&Motion, bool) -> Box<dyn AnyFrames> + Send + Sync>;
type MakeEngine = Box<dyn Fn() -> Box<dyn AnyEngine> + Send + Sync>;

pub(crate) struct Code {
    pub stepping: Stepping,
    /// False if `Input` is `()`, so that there is nothing to send or guess.
    pub takes_input: bool,
    pub world: TypeId,
    pub world_name: &'static str,
    /// Where the model's signals are among the kind's.
    pub signals: Range<usize>,
    pub engine: Option<(TypeId, MakeEngine)>,
    make_frames: MakeFrames,
}

impl Binding {
    pub fn new<M: Model>(model: M, signals: Range<usize>) -> Self {
        Self::with_engine(model, signals, None)
    }

    pub fn with_physics<P: Physics>(
        model: P::Model,
        signals: Range<usize>,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        let make: MakeEngine = Box::new(move || Box::new(Engine::new(make())));
        Self::with_engine(model, signals, Some((TypeId::of::<P>(), make)))
    }

    fn with_engine<M: Model>(model: M, signals: Range<usize>, engine: Option<(TypeId, MakeEngine)>) -> Self {
        let model = Arc::new(model);
        let fingerprint = Fingerprint {
            name: bare_name(type_name::<M>()).to_owned(),
            version: model.version(),
            stepping: model.stepping(),
            has_physics: engine.is_some(),
            sizes: sizes(&mut Frames::new(model.clone(), &Motion::at(Vec3::ZERO), false)),
        };
        let code = Code {
            stepping: model.stepping(),
            takes_input: size_of::<M::Input>() > 0,
            world: TypeId::of::<M::World>(),
            world_name: type_name::<M::World>(),
            signals,
            engine,
            make_frames: Box::new(move |motion, debug| Box::new(Frames::new(model.clone(), motion, debug))),
        };
        Self { fingerprint, code: Some(Arc::new(code)) }
    }

    pub fn name(&self) -> &str {
        &self.fingerprint.name
    }

    pub fn validate(&self) -> Result<(), String> {
        let Fingerprint { stepping, has_physics, sizes, .. } = self.fingerprint;
        match stepping {
            _ if sizes.is_none() => Err(format!(
                "the model's Input must serialise to at most {MAX_INPUT_BYTES} bytes and its State and Aux to \
                 {MAX_STATE_BYTES}, with no flattened, untagged or sometimes skipped fields"
            )),
            Stepping::Variable { .. } if has_physics => Err("a model with physics needs fixed steps".into()),
            Stepping::Variable { max_step } if max_step < MIN_SUB_STEP => {
                Err(format!("the model's max_step must be at least {MIN_SUB_STEP:?}"))
            }
            _ => Ok(()),
        }
    }
}

impl PartialEq for Binding {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl fmt::Debug for Binding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fingerprint.fmt(formatter)
    }
}

impl Code {
    pub fn is_fixed(&self) -> bool {
        self.stepping == Stepping::Fixed
    }

    /// Every move ends on a multiple of this.
    pub fn grain(&self) -> i64 {
        if self.is_fixed() { TICK } else { GRAIN }
    }

    pub fn start(&self, motion: &Motion, moment: Moment, wants_debug: bool) -> History {
        History::new((self.make_frames)(motion, wants_debug), moment.floor(self.grain()))
    }

    /// `None` if the truth is malformed.
    pub fn resume(&self, truth: &Truth, wants_debug: bool) -> Option<History> {
        let frames = (self.make_frames)(&Motion::at(Vec3::ZERO), wants_debug);
        History::from_truth(frames, truth).filter(|_| truth.mark.end == truth.mark.end.floor(self.grain()))
    }
}

/// Without its path or parameters, which differ between builds that share a model.
fn bare_name(full: &str) -> &str {
    let path = full.split('<').next().unwrap_or(full);
    path.rsplit("::").next().unwrap_or(path)
}

fn sizes(frames: &mut dyn AnyFrames) -> Option<[usize; 3]> {
    let frame = frames.encode(0)?;
    frames.load(0, &frame)?;
    Some([frame.input.len(), frame.state.len(), frame.aux?.len()])
}
