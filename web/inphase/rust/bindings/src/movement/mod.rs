//! The ready-made models and their level, for `movement.ts`.

mod aircraft;
mod car;
mod character;
mod level;

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use inphase::model::{Cue, Model};
use inphase::{Client, EntityId, Error, Kind};
use inphase_movement::{Car, InvalidSetting, Level};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::level::{DeclaredLevel, Fittings};
use crate::failure::{Failure, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum DeclaredModel {
    Aircraft(aircraft::Declared),
    Car(Box<car::Declared>),
    Character(character::Declared),
}

/// A model whose input, state and cues JavaScript can give and read.
trait Scripted: Model + Clone {
    const TYPE: &str;
    type Controls: DeserializeOwned;

    fn input(controls: Self::Controls) -> Result<Self::Input>;
    fn describe(&self, state: &Self::State, aux: &Self::Aux) -> Value;
    fn describe_cue(cue: Self::Cue) -> Option<Value>;
}

/// Sets the input of a player who has let go.
type LetGo = Box<dyn FnOnce(&mut Client) -> std::result::Result<(), Error>>;

/// [`Scripted`], with its types erased.
trait AnyModel: Any {
    fn type_name(&self) -> &'static str;
    fn set_input(self: Rc<Self>, client: &mut Client, id: EntityId, input: &str) -> Result<LetGo>;
    fn state(&self, client: &Client, id: EntityId) -> Result<Value>;
    fn read_cue(&self, cue: &Cue) -> Option<Value>;
}

impl<M: Scripted> AnyModel for M {
    fn type_name(&self) -> &'static str {
        M::TYPE
    }

    fn set_input(self: Rc<Self>, client: &mut Client, id: EntityId, input: &str) -> Result<LetGo> {
        let input = M::input(from_json(input, "the input")?)?;
        client.set_input::<M>(id, input.clone())?;
        // It is what the server would guess if this client fell silent.
        Ok(Box::new(move |client| client.set_input::<M>(id, self.guess_input(&input, Duration::MAX))))
    }

    fn state(&self, client: &Client, id: EntityId) -> Result<Value> {
        Ok(self.describe(client.state::<M>(id)?, client.aux::<M>(id)?))
    }

    fn read_cue(&self, cue: &Cue) -> Option<Value> {
        M::describe_cue(cue.of_model::<M>()?)
    }
}

impl From<InvalidSetting> for Failure {
    fn from(problem: InvalidSetting) -> Self {
        Self::config(problem)
    }
}

/// `what` names the argument for the error. The caller never saw the JSON, so a place in it would not help.
fn from_json<T: DeserializeOwned>(json: &str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|problem| {
        let problem = problem.to_string();
        let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(problem, _)| problem);
        Failure::config(format!("in {what}: {problem}"))
    })
}

#[derive(Default)]
pub(crate) struct Models {
    by_kind: BTreeMap<String, Rc<dyn AnyModel>>,
    /// With no entity's shapes or seats.
    level: Level,
    fittings: BTreeMap<String, Fittings>,
    kinds: BTreeMap<EntityId, String>,
    held: BTreeMap<EntityId, LetGo>,
}

impl Models {
    pub fn bind(&mut self, kind: Kind, model: &str) -> Result<Kind> {
        Ok(match from_json(model, "a model's settings")? {
            DeclaredModel::Aircraft(declared) => self.keep(kind, declared.build()?),
            DeclaredModel::Car(declared) => self.keep(kind, declared.build()?),
            DeclaredModel::Character(declared) => self.keep(kind, declared.build()?),
        })
    }

    /// For a new client, which has no entities yet.
    pub fn start(&mut self, client: &mut Client) {
        self.kinds.clear();
        self.held.clear();
        client.set_world(self.level.clone());
    }

    /// Returns its digest.
    pub fn set_level(&mut self, client: &mut Client, json: &str) -> Result<u64> {
        let declared: DeclaredLevel = from_json(json, "the level")?;
        (self.level, self.fittings) = declared.build(client.schema(), |kind| self.car(kind))?;
        client.set_world(self.level.clone());
        for (id, kind) in std::mem::take(&mut self.kinds) {
            self.add(client, id, &kind);
        }
        Ok(self.level.digest())
    }

    /// Gives an entity the shapes and seats of its kind.
    pub fn add(&mut self, client: &mut Client, id: EntityId, kind: &str) {
        self.kinds.insert(id, kind.to_owned());
        if let (Some(fittings), Some(level)) = (self.fittings.get(kind), client.world_mut()) {
            fittings.fit(level, id);
        }
    }

    pub fn remove(&mut self, client: &mut Client, id: EntityId) {
        self.kinds.remove(&id);
        self.held.remove(&id);
        if let Some(level) = client.world_mut::<Level>() {
            level.remove_base(id);
        }
    }

    pub fn set_input(&mut self, client: &mut Client, id: EntityId, model: &str, input: &str) -> Result {
        let let_go = self.model(id, model)?.clone().set_input(client, id, input)?;
        self.held.insert(id, let_go);
        Ok(())
    }

    pub fn let_go(&mut self, client: &mut Client) {
        for let_go in std::mem::take(&mut self.held).into_values() {
            // It fails only for an entity that this client no longer controls.
            _ = let_go(client);
        }
    }

    pub fn state(&self, client: &Client, id: EntityId, model: &str) -> Result<String> {
        Ok(self.model(id, model)?.state(client, id)?.to_string())
    }

    pub fn wheels(&self, client: &Client, id: EntityId) -> Result<Vec<f64>> {
        let car: &dyn Any = &**self.model(id, Car::TYPE)?;
        let signal = |name: &str| client.entity(id)?.signal(name);
        Ok(car.downcast_ref().map(|car| car::wheel_rows(car, signal)).unwrap_or_default())
    }

    pub fn read_cue(&self, cue: &Cue) -> Option<(&'static str, String)> {
        let model = self.by_kind.get(self.kinds.get(&cue.entity)?)?;
        Some((model.type_name(), model.read_cue(cue)?.to_string()))
    }

    fn keep<M: Scripted>(&mut self, kind: Kind, model: M) -> Kind {
        self.by_kind.insert(kind.name().to_owned(), Rc::new(model.clone()));
        kind.with_model(model)
    }

    fn car(&self, kind: &str) -> Option<&Car> {
        (&**self.by_kind.get(kind)? as &dyn Any).downcast_ref()
    }

    fn model(&self, id: EntityId, type_name: &str) -> Result<&Rc<dyn AnyModel>> {
        let kind = self.kinds.get(&id).ok_or(Error::UnknownEntity(id))?;
        let model = self.by_kind.get(kind).filter(|model| model.type_name() == type_name);
        model.ok_or_else(|| {
            Failure::new("WrongModel", format!("the model of kind {kind:?} is no {type_name}"))
        })
    }
}
