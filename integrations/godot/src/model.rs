//! The core's `Model`, with a step that a script runs on the entity's own node.
//!
//! Each step loads a state into the node, calls the script, and reads the next state back.

use std::cell::RefCell;
use std::rc::Rc;

use godot::prelude::*;
use inphase::model::{Model, Step};
use inphase::{EntityId, Motion, Signal, Vec3};
use serde::{Deserialize, Serialize};

use crate::body::{Character, Contacts, Pose, Spatial};
use crate::error::Error;
use crate::value::Value;
use crate::variable::Variable;

pub(crate) const STEP_METHOD: &str = "_inphase_step";
pub(crate) const INPUT_METHOD: &str = "_inphase_input";

/// Godot's arithmetic differs in its last bits between platforms. A difference within these is not worth a replay.
const TOLERANCE_M: f64 = 1e-3;
const TOLERANCE_MPS: f64 = 1e-2;
const TOLERANCE_RAD: f64 = 1e-3;
const VARIABLE_TOLERANCE: f64 = 1e-4;

/// The bytes of several variables, in their declared order. Any that is missing has its initial value.
pub(crate) type Values = Vec<Vec<u8>>;

#[derive(Clone, Debug)]
pub(crate) struct ScriptModel {
    pub inputs: Vec<Variable>,
    /// How many of the inputs, at the end, are taps.
    pub taps: usize,
    pub state: Vec<Variable>,
    /// How many of the state's variables, at the start, viewers get with the pose.
    pub signals: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub pose: Pose,
    /// `None` unless the node is a character body.
    pub velocity: Option<Vec3>,
    pub contacts: Contacts,
    pub values: Values,
}

/// The node that a model steps.
pub(crate) struct Stepped {
    pub spatial: Spatial,
    pub character: Option<Character>,
    /// What the script has raised, while it is in a step.
    pub cues: RefCell<Option<Vec<Vec<u8>>>>,
    /// Why a step's result could not be kept.
    pub fault: RefCell<Option<Error>>,
}

/// Finds the node of an entity, if that is in the tree.
pub(crate) struct Nodes(pub Box<dyn Fn(EntityId) -> Option<Rc<Stepped>>>);

impl ScriptModel {
    /// Reads the input from its variables, and clears the taps among them.
    pub fn take_input(&self, root: &Gd<Node>) -> Result<Values, Error> {
        let input = self.inputs.iter().map(|variable| variable.read(root)).collect();
        for tap in &self.inputs[self.first_tap()..] {
            tap.write_number(root, 0.0);
        }
        input
    }

    pub fn reset_input(&self, root: &Gd<Node>) {
        for variable in &self.inputs {
            variable.write(root, &variable.initial);
        }
    }

    pub fn write_state(&self, root: &Gd<Node>, values: &Values) {
        for (index, variable) in self.state.iter().enumerate() {
            variable.write(root, values.get(index).unwrap_or(&variable.initial));
        }
    }

    pub fn read_state(&self, root: &Gd<Node>) -> Result<Values, Error> {
        self.state.iter().map(|variable| variable.read(root)).collect()
    }

    fn first_tap(&self) -> usize {
        self.inputs.len() - self.taps
    }

    /// A client can send anything, so what is not a finite value of the variable's type is left out.
    fn write_input(&self, root: &Gd<Node>, input: &Values) {
        for (index, variable) in self.inputs.iter().enumerate() {
            let is_sound =
                |bytes: &&Vec<u8>| variable.codec.decode(bytes).is_some_and(|value| value.is_finite());
            variable.write(root, input.get(index).filter(is_sound).unwrap_or(&variable.initial));
        }
    }
}

impl Model for ScriptModel {
    type Input = Values;
    type State = State;
    type Aux = ();
    type Cue = Vec<u8>;
    type Debug = ();
    type World = Nodes;

    fn start(&self, motion: &Motion) -> State {
        let values = self.state.iter().map(|variable| variable.initial.clone()).collect();
        State { pose: motion.into(), velocity: motion.velocity, contacts: Contacts::default(), values }
    }

    fn step(&self, state: &mut State, input: &Values, step: &mut Step<'_, Self>) {
        // A client is given control before it can show the entity. Until it can, the entity stands, and is corrected.
        let Some(stepped) = (step.world().0)(step.entity()) else { return };
        if stepped.character.as_ref().is_some_and(|character| !character.is_in_space()) {
            state.velocity = Some(Vec3::ZERO);
            return;
        }
        let mut root = stepped.spatial.node();
        // The game keeps its own input in these between ticks, as when it adds up the mouse's movement.
        let own_input: Vec<_> = self.inputs.iter().map(|variable| root.get(&variable.name)).collect();
        self.write_input(&root, input);
        self.write_state(&root, &state.values);
        if let Some(character) = &stepped.character {
            character.restore(state.pose, state.contacts, step.seconds());
            character.set_velocity(state.velocity.unwrap_or_default());
        } else {
            stepped.spatial.place(state.pose);
        }

        stepped.cues.replace(Some(Vec::new()));
        root.call(STEP_METHOD, &[step.seconds().to_variant()]);
        stepped.cues.take().into_iter().flatten().for_each(|cue| step.raise(cue));

        state.pose = stepped.spatial.pose();
        state.velocity = stepped.character.as_ref().map(Character::velocity);
        state.contacts = stepped.character.as_ref().map(Character::contacts).unwrap_or_default();
        match self.read_state(&root) {
            Ok(values) => state.values = values,
            Err(error) => *stepped.fault.borrow_mut() = Some(error),
        }
        for (variable, value) in self.inputs.iter().zip(&own_input) {
            root.set(&variable.name, value);
        }
    }

    fn motion(&self, state: &State) -> Motion {
        let mut motion = Motion::from(state.pose);
        motion.velocity = state.velocity;
        motion
    }

    fn signals(&self) -> Vec<Signal> {
        let variables = self.state[..self.signals].iter();
        variables.filter_map(|variable| Variable::signal(&variable.name, variable.codec)).collect()
    }

    fn signal_values(&self, state: &State, (): &(), values: &mut [f64]) {
        for ((value, variable), bytes) in
            values.iter_mut().zip(&self.state[..self.signals]).zip(&state.values)
        {
            *value = variable.number(bytes);
        }
    }

    fn place(&self, state: &mut State, motion: &Motion) {
        *state = State { values: std::mem::take(&mut state.values), ..self.start(motion) };
    }

    fn name(&self) -> &str {
        "GDScript"
    }

    /// Peers whose variables differ would misread each other's.
    fn version(&self) -> u64 {
        let describe = |variables: &[Variable]| -> Vec<_> {
            variables.iter().map(|each| format!("{} {}", each.name, each.codec.declared().ord())).collect()
        };
        let layout =
            format!("{};{};{}", describe(&self.inputs).join(","), self.taps, describe(&self.state).join(","));
        inphase::PropertyId::of(&layout).to_bits().into()
    }

    fn should_reconcile(&self, predicted: &State, truth: &State) -> bool {
        let touching = |Contacts { floor, ceiling, wall }| (floor, ceiling, wall.is_some());
        let value = |state: &State, index: usize| -> Option<Value> {
            self.state[index].codec.decode(state.values.get(index)?)
        };
        let is_near = |index| {
            let pair = value(predicted, index).zip(value(truth, index));
            pair.is_some_and(|(predicted, truth)| predicted.is_near(&truth, VARIABLE_TOLERANCE))
        };
        predicted.pose.position.distance(truth.pose.position) > TOLERANCE_M
            || predicted.pose.rotation.angle_between(truth.pose.rotation) > TOLERANCE_RAD
            || predicted.velocity.unwrap_or_default().distance(truth.velocity.unwrap_or_default())
                > TOLERANCE_MPS
            || touching(predicted.contacts) != touching(truth.contacts)
            || !(0..self.state.len()).all(is_near)
    }

    fn merge_inputs(&self, earlier: &Values, later: &Values) -> Values {
        let mut merged = later.clone();
        for (tap, earlier) in merged.iter_mut().zip(earlier).take(self.inputs.len()).skip(self.first_tap()) {
            if earlier == &[1] {
                tap.clone_from(earlier);
            }
        }
        merged
    }

    fn held_input(&self, input: &Values) -> Values {
        let mut held = input.clone();
        for tap in held.iter_mut().skip(self.first_tap()) {
            *tap = vec![0];
        }
        held
    }
}
