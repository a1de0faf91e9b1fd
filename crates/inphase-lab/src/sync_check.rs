//! Finds what would make a model's replays diverge, with no network.

use std::collections::VecDeque;

use inphase::model::{Data, Model, Sandbox, Tick};
use serde::Serialize;
use serde_json::Value;

/// How many ticks each replay covers: about a round trip, so that what is hidden has time to show.
const DEPTH: usize = 8;
/// Stands in for the field when the bytes differ and the JSON does not.
const UNNAMED: &str = "the order of a map or the sign of a zero";

/// The first difference between a run of a model and a replay of it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("at tick {tick}, {field} was {original} but is {replayed} in a replay")]
#[non_exhaustive]
pub struct Desync {
    /// The tick whose result differs.
    pub tick: Tick,
    /// The path of the field, from `state`, `aux` or `cues`: `state.velocity.x`, say.
    pub field: String,
    /// Its value in the first run, as JSON.
    pub original: String,
    /// Its value in the replay.
    pub replayed: String,
}

/// What came of one tick.
#[derive(Serialize)]
#[serde(bound = "")]
struct Outcome<M: Model> {
    state: M::State,
    aux: M::Aux,
    cues: Vec<M::Cue>,
}

/// Steps `sandbox` through `inputs`, and after every tick replays the last few as a correction would.
///
/// A replay starts from a state that has been through its serialised form. So the check finds state kept in the
/// model, the world or a global, fields that serde skips, and unseeded randomness.
///
/// # Panics
///
/// If `State`, `Aux` or a cue cannot be serialised and read back, which a session would refuse too.
pub fn sync_check<M: Model>(
    mut sandbox: Sandbox<M>,
    inputs: impl IntoIterator<Item = M::Input>,
    world: &M::World,
) -> Result<(), Desync> {
    let mut recent = VecDeque::new();
    for input in inputs {
        let before = sandbox.clone();
        let outcome = step(&mut sandbox, &input, world);
        recent.push_back((before, sent(&input), outcome));
        if recent.len() > DEPTH {
            recent.pop_front();
        }
        let mut replay = recent[0].0.clone();
        replay.edit(|state, aux| (*state, *aux) = (sent(state), sent(aux)));
        for (_, input, original) in &recent {
            let replayed = step(&mut replay, input, world);
            if bytes(original) != bytes(&replayed) {
                return Err(describe(replay.tick(), original, &replayed));
            }
        }
    }
    Ok(())
}

fn step<M: Model>(sandbox: &mut Sandbox<M>, input: &M::Input, world: &M::World) -> Outcome<M> {
    let cues = sandbox.step(input, world);
    Outcome { state: sandbox.state().clone(), aux: sandbox.aux().clone(), cues }
}

fn bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("a model's types must serialise")
}

/// The value as another peer gets it.
fn sent<T: Data>(value: &T) -> T {
    postcard::from_bytes(&bytes(value)).expect("a model's types must read back")
}

/// Names a difference in the state before one in the cues, which is more likely its effect.
fn describe<M: Model>(tick: Tick, original: &Outcome<M>, replayed: &Outcome<M>) -> Desync {
    let [left, right] = [original, replayed].map(|outcome| serde_json::to_value(outcome).unwrap_or_default());
    let within = |part: &str| {
        first_difference(&left[part], &right[part])
            .map(|(path, left, right)| (format!("{part}{path}"), left, right))
    };
    let found = ["state", "aux", "cues"].into_iter().find_map(within);
    let (field, original, replayed) = found.unwrap_or((UNNAMED.to_owned(), &left, &right));
    Desync { tick, field, original: original.to_string(), replayed: replayed.to_string() }
}

/// Fields are tried in the order of their names.
fn first_difference<'a>(left: &'a Value, right: &'a Value) -> Option<(String, &'a Value, &'a Value)> {
    let within = |name: String, left, right| {
        first_difference(left, right).map(|(path, left, right)| (name + &path, left, right))
    };
    let inner = match (left, right) {
        (Value::Object(left), Value::Object(right)) => {
            left.iter().find_map(|(name, left)| within(format!(".{name}"), left, right.get(name)?))
        }
        (Value::Array(left), Value::Array(right)) => (0..)
            .zip(left.iter().zip(right))
            .find_map(|(index, (left, right))| within(format!("[{index}]"), left, right)),
        _ => None,
    };
    inner.or_else(|| (left != right).then(|| (String::new(), left, right)))
}
