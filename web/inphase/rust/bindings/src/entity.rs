//! A session's calls about one entity, for `entity.ts`. Each takes the two numbers of its id.

use inphase::model::CuePolicy;
use inphase::{Authority, ClientId, Entity, Error, Property, PropertyId, RawProperty, Shape};
use wasm_bindgen::prelude::*;

use crate::failure::{Failure, Result, read, write};
use crate::rows::{self, id};
use crate::session::Session;
use crate::stats;
use crate::track::shared_time;

impl Session {
    fn entity(&self, spawner: u32, serial: u32) -> Option<Entity<'_>> {
        self.client.entity(id(spawner, serial))
    }

    /// The error names it, as the core's for a raw property cannot.
    fn shape_of(&self, spawner: u32, serial: u32, property: &str) -> Result<Shape> {
        let kind = self.entity(spawner, serial).ok_or(Error::NotAuthority(id(spawner, serial)))?.kind();
        let declared = self.client.schema().kinds().iter().filter(|each| each.name() == kind);
        match declared.flat_map(|kind| kind.properties()).find(|each| each.name() == property) {
            Some(definition) => Ok(definition.shape),
            None => Err(Failure::new(
                "UnknownProperty",
                format!("kind {kind:?} has no property named {property:?}"),
            )),
        }
    }
}

#[wasm_bindgen]
impl Session {
    pub fn kind(&self, spawner: u32, serial: u32) -> String {
        self.entity(spawner, serial).map_or("", |entity| entity.kind()).to_owned()
    }

    pub fn payload(&self, spawner: u32, serial: u32) -> Vec<u8> {
        self.entity(spawner, serial).map(|entity| entity.payload().to_vec()).unwrap_or_default()
    }

    /// Only a predicted spawn can be here before the core shows it.
    pub fn authority(&self, spawner: u32, serial: u32) -> String {
        match self.entity(spawner, serial).map(|entity| entity.authority()) {
            Some(Authority::Owner(_)) => "owner",
            Some(Authority::Predicted(_)) | None => "predicted",
            Some(_) => "server",
        }
        .to_owned()
    }

    pub fn controller(&self, spawner: u32, serial: u32) -> Option<u32> {
        let controller =
            self.entity(spawner, serial).map_or(self.client.id(), |entity| entity.authority().client());
        controller.map(ClientId::to_bits)
    }

    #[wasm_bindgen(js_name = isOwned)]
    pub fn is_owned(&self, spawner: u32, serial: u32) -> bool {
        self.entity(spawner, serial).is_some_and(|entity| entity.is_owned())
    }

    #[wasm_bindgen(js_name = isControlled)]
    pub fn is_controlled(&self, spawner: u32, serial: u32) -> bool {
        self.client.controls(id(spawner, serial))
    }

    #[wasm_bindgen(js_name = isControllerQuiet)]
    pub fn is_controller_quiet(&self, spawner: u32, serial: u32) -> bool {
        self.entity(spawner, serial).is_some_and(|entity| entity.is_controller_quiet())
    }

    pub fn base(&self, spawner: u32, serial: u32) -> Option<String> {
        Some(self.entity(spawner, serial)?.base()?.to_string())
    }

    pub fn signal(&self, spawner: u32, serial: u32, name: &str) -> Option<f64> {
        self.entity(spawner, serial)?.signal(name)
    }

    pub fn shown(&self, spawner: u32, serial: u32) -> Option<Vec<f64>> {
        Some(rows::pose(self.body(id(spawner, serial))?).to_vec())
    }

    pub fn estimate(&self, spawner: u32, serial: u32, time_ms: Option<f64>) -> Result<Option<Vec<f64>>> {
        let time = time_ms.map_or(Ok(self.client.now()), shared_time)?;
        Ok(self.entity(spawner, serial).map(|entity| rows::pose(entity.estimate(time).body()).to_vec()))
    }

    pub fn echo(&self, spawner: u32, serial: u32) -> Option<Vec<f64>> {
        Some(rows::pose(self.entity(spawner, serial)?.echo()?.body()).to_vec())
    }

    #[wasm_bindgen(js_name = viewStats)]
    pub fn view_stats(&self, spawner: u32, serial: u32) -> Vec<u8> {
        stats::of_view(self.entity(spawner, serial).map(|entity| entity.stats()).unwrap_or_default())
    }

    /// A list of byte strings in postcard's format: the value, the items, or each key and then its value.
    pub fn property(&self, spawner: u32, serial: u32, name: &str) -> Option<Vec<u8>> {
        let parts = match self.entity(spawner, serial)?.property(Property::raw(PropertyId::of(name)))? {
            RawProperty::Value(value) => vec![value],
            RawProperty::List(items) => items,
            RawProperty::Map(entries) => entries.into_iter().flat_map(|(key, value)| [key, value]).collect(),
        };
        Some(write(&parts))
    }

    /// Takes what [`property`](Self::property) gives.
    #[wasm_bindgen(js_name = setProperty)]
    pub fn set_property(&mut self, spawner: u32, serial: u32, name: &str, parts: Option<Vec<u8>>) -> Result {
        let (shape, property) = (self.shape_of(spawner, serial, name)?, Property::raw(PropertyId::of(name)));
        let Some(parts) = parts else {
            return Ok(self.client.clear_property(id(spawner, serial), property)?);
        };
        let parts: Vec<Vec<u8>> = read(&parts);
        let raw = match shape {
            Shape::List => RawProperty::List(parts),
            Shape::Map(_) => {
                let mut parts = parts.into_iter();
                RawProperty::Map(std::iter::from_fn(|| parts.next().zip(parts.next())).collect())
            }
            _ => RawProperty::Value(parts.concat()),
        };
        Ok(self.client.set_property(id(spawner, serial), property, raw)?)
    }

    pub fn publish(&mut self, spawner: u32, serial: u32, motion: &[f64]) -> Result {
        Ok(self.client.publish(id(spawner, serial), rows::motion(motion))?)
    }

    #[wasm_bindgen(js_name = publishOn)]
    pub fn publish_on(
        &mut self,
        spawner: u32,
        serial: u32,
        base_spawner: u32,
        base_serial: u32,
        motion: &[f64],
    ) -> Result {
        Ok(self.client.publish_on(
            id(spawner, serial),
            id(base_spawner, base_serial),
            rows::motion(motion),
        )?)
    }

    pub fn teleport(&mut self, spawner: u32, serial: u32, motion: &[f64]) -> Result {
        Ok(self.client.teleport(id(spawner, serial), rows::motion(motion))?)
    }

    #[wasm_bindgen(js_name = setSignal)]
    pub fn set_signal(&mut self, spawner: u32, serial: u32, name: &str, value: f64) -> Result {
        Ok(self.client.set_signal(id(spawner, serial), name, value)?)
    }

    #[wasm_bindgen(js_name = raiseCue)]
    pub fn raise_cue(&mut self, spawner: u32, serial: u32, bytes: &[u8], is_unreliable: bool) -> Result {
        let policy = if is_unreliable { CuePolicy::EVERYONE.unreliable() } else { CuePolicy::EVERYONE };
        Ok(self.client.raise_cue(id(spawner, serial), bytes, policy)?)
    }

    pub fn despawn(&mut self, spawner: u32, serial: u32) -> Result {
        Ok(self.client.despawn(id(spawner, serial))?)
    }

    #[wasm_bindgen(js_name = requestAuthority)]
    pub fn request_authority(&mut self, spawner: u32, serial: u32) -> Result {
        Ok(self.client.request_authority(id(spawner, serial))?)
    }

    pub fn release(&mut self, spawner: u32, serial: u32) -> Result {
        Ok(self.client.release_authority(id(spawner, serial))?)
    }

    #[wasm_bindgen(js_name = handOver)]
    pub fn hand_over(&mut self, spawner: u32, serial: u32, client: u32) -> Result {
        Ok(self.client.hand_over(id(spawner, serial), ClientId::from_bits(client))?)
    }

    #[wasm_bindgen(js_name = setHiddenState)]
    pub fn set_hidden_state(&mut self, spawner: u32, serial: u32, bytes: &[u8]) -> Result {
        Ok(self.client.set_hidden_state(id(spawner, serial), bytes)?)
    }

    #[wasm_bindgen(js_name = setView)]
    pub fn set_view(&mut self, spawner: u32, serial: u32, view: &[u8]) -> Result {
        Ok(self.client.set_view(id(spawner, serial), read(view))?)
    }

    #[wasm_bindgen(js_name = setViewGroup)]
    pub fn set_view_group(&mut self, spawner: u32, serial: u32, group: Option<u32>) -> Result {
        Ok(self.client.set_group(id(spawner, serial), group)?)
    }

    #[wasm_bindgen(js_name = setEcho)]
    pub fn set_echo(&mut self, spawner: u32, serial: u32, view: &[u8]) -> Result {
        Ok(self.client.set_echo(id(spawner, serial), read(view))?)
    }

    #[wasm_bindgen(js_name = setInput)]
    pub fn set_input(&mut self, spawner: u32, serial: u32, model: &str, input: &str) -> Result {
        self.models.set_input(&mut self.client, id(spawner, serial), model, input)
    }

    #[wasm_bindgen(js_name = modelState)]
    pub fn model_state(&self, spawner: u32, serial: u32, model: &str) -> Result<String> {
        self.models.state(&self.client, id(spawner, serial), model)
    }

    /// For each wheel of a car, a pose whose spin is the wheel's.
    pub fn wheels(&self, spawner: u32, serial: u32) -> Result<Vec<f64>> {
        self.models.wheels(&self.client, id(spawner, serial))
    }
}
