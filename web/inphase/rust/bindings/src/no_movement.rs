//! What stands for `movement` in the smaller build, which is loaded only for a schema with no models.

use inphase::model::Cue;
use inphase::{Client, EntityId, Kind};

use crate::failure::{Failure, Result};

#[derive(Default)]
pub(crate) struct Models {}

fn no_model<T>() -> Result<T> {
    Err(Failure::new("NoModel", "no kind in the schema has a model"))
}

impl Models {
    pub fn bind(&mut self, _: Kind, _: &str) -> Result<Kind> {
        no_model()
    }

    pub fn start(&mut self, _: &mut Client) {}

    pub fn add(&mut self, _: &mut Client, _: EntityId, _: &str) {}

    pub fn remove(&mut self, _: &mut Client, _: EntityId) {}

    pub fn let_go(&mut self, _: &mut Client) {}

    pub fn read_cue(&self, _: &Cue) -> Option<(&'static str, String)> {
        None
    }

    pub fn set_level(&mut self, _: &mut Client, _: &str) -> Result<u64> {
        no_model()
    }

    pub fn set_input(&mut self, _: &mut Client, _: EntityId, _: &str, _: &str) -> Result {
        no_model()
    }

    pub fn state(&self, _: &Client, _: EntityId, _: &str) -> Result<String> {
        no_model()
    }

    pub fn wheels(&self, _: &Client, _: EntityId) -> Result<Vec<f64>> {
        no_model()
    }
}
