//! The entities whose authoritative states this client has asked for, and the newest state of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::client::output::Output;
use crate::ids::EntityId;
use crate::model::{AuthoritativeState, ModelCode, Moment};
use crate::protocol::ToServer;
use crate::time::SharedTime;

/// The server sends a state each second. After this long, it has lost sight of the request.
const ASK_AGAIN_S: f64 = 3.0;

#[derive(Default)]
pub(crate) struct Subscriptions(BTreeMap<EntityId, Subscription>);

struct Subscription {
    code: Arc<ModelCode>,
    /// The newest state, until an update uses it.
    unused: Option<AuthoritativeState>,
    newest: Moment,
    /// The newest `Aux` received, and the moment of the state that carried it.
    aux: Option<(Moment, Vec<u8>)>,
    /// When it was last asked for or heard of.
    last_contact: SharedTime,
}

impl Subscriptions {
    pub fn contains(&self, entity: EntityId) -> bool {
        self.0.contains_key(&entity)
    }

    /// Until its first state, the server may not yet know the entity, and so drops its moves.
    pub(super) fn has_answered(&self, entity: EntityId) -> bool {
        self.0.get(&entity).is_some_and(|subscription| subscription.aux.is_some())
    }

    pub fn add(&mut self, entity: EntityId, code: &Arc<ModelCode>, out: &mut Output) {
        self.0.entry(entity).or_insert_with(|| {
            out.send(ToServer::Subscribe(entity));
            Subscription {
                code: code.clone(),
                unused: None,
                newest: Moment::MIN,
                aux: None,
                last_contact: out.now,
            }
        });
    }

    pub(super) fn remove(&mut self, entity: EntityId, out: &mut Output) {
        if self.0.remove(&entity).is_some() {
            out.send(ToServer::Unsubscribe(entity));
        }
    }

    pub fn receive(&mut self, entity: EntityId, mut state: AuthoritativeState, arrived: SharedTime) {
        let moment = state.mark.end;
        let Some(subscription) =
            self.0.get_mut(&entity).filter(|each| moment == moment.floor(each.code.resolution()))
        else {
            return;
        };
        // A large `Aux` comes only once, in a message that later states can overtake.
        if let Some(aux) = state.entry.aux.take()
            && subscription.aux.as_ref().is_none_or(|(known, _)| *known <= moment)
        {
            subscription.aux = Some((moment, aux));
        }
        if let Some((_, aux)) = subscription.aux.as_ref().filter(|_| moment >= subscription.newest) {
            state.entry.aux = Some(aux.clone());
            (subscription.unused, subscription.newest, subscription.last_contact) =
                (Some(state), moment, arrived);
        }
    }

    pub(super) fn take_states(&mut self) -> Vec<(EntityId, Arc<ModelCode>, AuthoritativeState)> {
        let take = |(&entity, each): (&EntityId, &mut Subscription)| {
            each.unused.take().map(|state| (entity, each.code.clone(), state))
        };
        self.0.iter_mut().filter_map(take).collect()
    }

    pub(super) fn renew_silent(&mut self, now: SharedTime, out: &mut Output) {
        for (&entity, subscription) in &mut self.0 {
            if now.secs_since(subscription.last_contact).abs() > ASK_AGAIN_S && out.bytes_waiting() == 0 {
                subscription.last_contact = now;
                out.send(ToServer::Subscribe(entity));
            }
        }
    }
}
