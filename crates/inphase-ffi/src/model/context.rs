//! The core's `Step` without its model's type, so that one set of C functions serves a model and an extension.

use inphase::model::{Impact, Model, Step};
use inphase::{Body, EntityId, Motion, Vec3};
use inphase_movement::Level;

use crate::property::access::ReadsProperties;
use crate::status::{Failure, Outcome};

/// A model whose step calls C.
pub(super) trait CallsC: Model<World = Level> {
    /// The core's limit, less what the encoding adds.
    const MAX_CUE_BYTES: usize;

    fn cue(bytes: Vec<u8>) -> Self::Cue;
}

/// Each method is `Step`'s of that name.
pub(super) trait Context: ReadsProperties {
    fn raise(&mut self, cue: &[u8]) -> Outcome;
    fn body(&self, entity: EntityId) -> Option<Body>;
    fn mark_teleport(&mut self);
    fn cast_ball(&mut self, offset: Vec3, displacement: Vec3, radius_m: f64) -> Option<Impact>;
    fn blast(&mut self, centre: Vec3, radius_m: f64) -> Vec<Impact>;
    fn muzzle(&mut self, offset: Vec3) -> Option<Vec3>;
    fn hit(&mut self, impact: &Impact, damage: f64, push: Vec3);
    fn launch(&mut self, kind: &str, motion: Motion) -> Option<EntityId>;
}

impl<M: CallsC> Context for Step<'_, M> {
    fn raise(&mut self, cue: &[u8]) -> Outcome {
        if cue.len() > M::MAX_CUE_BYTES {
            return Err(Failure::too_large("a cue", M::MAX_CUE_BYTES));
        }
        self.raise(M::cue(cue.to_vec()));
        Ok(())
    }

    fn body(&self, entity: EntityId) -> Option<Body> {
        self.body(entity)
    }

    fn mark_teleport(&mut self) {
        self.mark_teleport();
    }

    fn cast_ball(&mut self, offset: Vec3, displacement: Vec3, radius_m: f64) -> Option<Impact> {
        self.cast_ball(offset, displacement, radius_m)
    }

    fn blast(&mut self, centre: Vec3, radius_m: f64) -> Vec<Impact> {
        self.blast(centre, radius_m)
    }

    fn muzzle(&mut self, offset: Vec3) -> Option<Vec3> {
        self.muzzle(offset)
    }

    fn hit(&mut self, impact: &Impact, damage: f64, push: Vec3) {
        self.hit(impact, damage, push);
    }

    fn launch(&mut self, kind: &str, motion: Motion) -> Option<EntityId> {
        self.launch(kind, motion)
    }
}
