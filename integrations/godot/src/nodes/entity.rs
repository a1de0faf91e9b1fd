//! The node that makes a scene a kind of entity.

use std::rc::{Rc, Weak};

use godot::classes::Engine;
use godot::global::Error as Code;
use godot::prelude::*;
use inphase::{EntityId, View, WhenOwnerLeaves};

use super::{InphaseSession, player, review_warnings, warnings};
use crate::blueprint;
use crate::error::Error;
use crate::game::{Replica, Signals, player_number};
use crate::mistakes::mistakes;
use crate::peer::Status;
use crate::value::{Codec, Value};

/// Makes its scene one that an `InphaseSession` can spawn. Add it as a child of the scene's root.
///
/// The root's position and rotation are sent by the peer that moves it, and set on every other. A rigid body is
/// simulated on that peer, and is kinematic elsewhere. A root that is neither a `Node3D` nor a `Node2D` has only
/// properties. The settings are read from the saved scene when the session starts.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub(crate) struct InphaseEntity {
    /// What peers know the scene by. If empty, it is the name of the scene's file, without `.tscn`.
    #[export]
    pub kind: StringName,
    /// Lets a client spawn it, wherever it likes. The client then controls it.
    #[export]
    pub spawnable_by_clients: bool,
    /// Lets any player take it with `request_control` while no other has it, and hand it on.
    #[export]
    pub claimable: bool,
    /// What becomes of it when its player leaves. Auto frees what that player spawned, and a predicted character that
    /// was spawned for it. The server takes anything else.
    #[export]
    pub when_controller_leaves: WhenControllerLeaves,

    /// Which instant is shown of one that another peer moves. Buffered is a little late and exact. Present is predicted,
    /// for vehicles side by side. Auto shows the present once the motion has proved fast and predictable.
    #[export_group(name = "Motion")]
    #[export]
    pub view: EntityView,
    /// A child of the root that holds what is drawn. After a handover it eases to the body, so that nobody sees a jump.
    #[export]
    pub visual: NodePath,
    /// How often its pose is sent.
    #[export(range = (1.0, 120.0, suffix = "Hz"))]
    #[init(val = 30.0)]
    pub send_rate: f64,
    /// The server puts back an owner that moves it faster than this, or teleports it. With 0 there is no limit.
    #[export(range = (0.0, 1000.0, or_greater, suffix = "m/s"))]
    pub max_speed: f64,

    /// Variables of the root that the server sets and everyone gets, such as health.
    #[export_group(name = "Properties")]
    #[export]
    pub server_properties: PackedStringArray,
    /// Variables that the server sets and only the controlling player gets, such as an inventory.
    #[export]
    pub private_properties: PackedStringArray,
    /// Variables that are set where `is_authority` is true, such as headlights. They pass from owner to owner.
    #[export]
    pub authority_properties: PackedStringArray,
    /// Variables that change with the motion and travel with the pose, such as a steering angle. Each is a `bool`, an
    /// `int` of 32 bits, or a `float`, which is blended.
    #[export]
    pub pose_properties: PackedStringArray,

    /// The server moves it by calling the root's `_inphase_step(delta)` on its player's input. That player's peer does
    /// so too, ahead of the server. It calls the root's `_inphase_input()` first, if there is one.
    #[export_group(name = "Prediction")]
    #[export]
    pub predicted: bool,
    /// Variables that hold what the player is asking for, such as a direction. Each needs a declared type.
    #[export]
    pub input_properties: PackedStringArray,
    /// Inputs of type `bool` that act in exactly one step each time that they are set, such as a jump.
    #[export]
    pub tap_properties: PackedStringArray,
    /// Every variable that the step changes, such as stamina. The transform, a character body's `velocity` and contacts,
    /// and the `pose_properties` are included already.
    #[export]
    pub state_properties: PackedStringArray,

    id: Option<EntityId>,
    replica: Weak<Replica>,
    session: Option<Gd<InphaseSession>>,
    base: Base<Node>,
}

#[derive(GodotConvert, Var, Export, Clone, Copy, Debug, Default)]
#[godot(via = i64)]
pub(crate) enum EntityView {
    #[default]
    Auto,
    Buffered,
    Present,
    Spectator,
}

impl From<EntityView> for View {
    fn from(view: EntityView) -> Self {
        match view {
            EntityView::Auto => Self::Auto,
            EntityView::Buffered => Self::Buffered,
            EntityView::Present => Self::Present,
            EntityView::Spectator => Self::Spectator,
        }
    }
}

#[derive(GodotConvert, Var, Export, Clone, Copy, Debug, Default)]
#[godot(via = i64)]
pub(crate) enum WhenControllerLeaves {
    #[default]
    Auto,
    Despawn,
    Keep,
}

impl From<WhenControllerLeaves> for WhenOwnerLeaves {
    fn from(choice: WhenControllerLeaves) -> Self {
        match choice {
            WhenControllerLeaves::Auto => Self::Auto,
            WhenControllerLeaves::Despawn => Self::Despawn,
            // A server in Godot publishes for it at once. One with no game has to stop it somehow.
            WhenControllerLeaves::Keep => Self::CoastToRest,
        }
    }
}

#[godot_api]
impl INode for InphaseEntity {
    fn ready(&mut self) {
        if self.id.is_none() && !Engine::singleton().is_editor_hint() {
            godot_warn!(
                "inphase: {} is on this peer alone: pass its scene to InphaseSession.spawn",
                self.base().get_path()
            );
        }
    }

    fn on_set(&mut self, _: StringName, _: Variant) -> bool {
        review_warnings(&self.base());
        false
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        self.get_warnings()
    }
}

#[godot_api]
impl InphaseEntity {
    /// This peer's player now controls it. For a node that is spawned so, it follows `_ready`.
    #[signal]
    fn control_gained();
    /// This peer's player no longer controls it.
    #[signal]
    fn control_lost();
    /// The server has refused `request_control`.
    #[signal]
    fn control_refused(reason: GString);
    /// Another player has asked for what this one controls. To agree, call `hand_over`.
    #[signal]
    fn control_requested(player: i64);
    /// It has passed to another player, or to `InphaseSession.SERVER`.
    #[signal]
    fn controller_changed(player: i64);
    /// Another peer has changed one of the server's, the private or the authority's properties.
    #[signal]
    fn property_changed(property: StringName);
    /// Play this cue. Each comes once on every peer, however often its step is replayed.
    #[signal]
    fn cue_raised(cue: StringName, value: Variant);
    /// A cue that this peer predicted did not happen on the server.
    #[signal]
    fn cue_cancelled(cue: StringName, value: Variant);
    /// This peer's prediction was `distance` metres out, and has been replayed.
    #[signal]
    fn corrected(distance: f64);

    /// Whether this peer's player controls it, so that its script should read the keyboard.
    #[func]
    fn is_controlled(&self) -> bool {
        self.status().is_some_and(Status::is_controlled)
    }

    /// Whether this peer has the last word on its motion: its player owns it, or it is the server and no player does.
    #[func]
    fn is_authority(&self) -> bool {
        self.status().is_some_and(|status| status.is_authority)
    }

    /// The id of the player that controls it, or `InphaseSession.SERVER`.
    #[func]
    fn get_controller(&self) -> i64 {
        player_number(self.status().and_then(|status| status.controller))
    }

    /// Its id, which is the same on every peer, for `InphaseSession.find_node`. It is -1 until it is spawned.
    #[func]
    fn get_id(&self) -> i64 {
        self.id.map_or(-1, |id| id.to_bits() as i64)
    }

    /// The session that spawned it, or null.
    #[func]
    fn get_session(&self) -> Option<Gd<InphaseSession>> {
        self.session.clone().filter(Gd::is_instance_valid)
    }

    /// The velocity that it is shown with: a `Vector3`, or a `Vector2` in pixels a second.
    #[func]
    fn get_velocity(&self) -> Variant {
        self.replica.upgrade().map(|replica| replica.velocity()).unwrap_or_default()
    }

    /// Asks the server for it, if it is `claimable`. `control_gained` or `control_refused` follows.
    #[func]
    fn request_control(&self) -> Code {
        self.act(Replica::request_control)
    }

    /// Gives it to a player, or by default to the server, at the end of the physics tick. A server or a host can give
    /// away anything, and a client what it controls.
    #[func]
    fn hand_over(&self, #[opt(default = 0)] to: i64) -> Code {
        self.act(|replica| replica.hand_over(player(to)?))
    }

    /// Moves it to a global position or transform, and nobody is shown a pose in between. A server or a host can do this
    /// to anything, and what it does not move itself then stops. A client can do it to what it owns.
    #[func]
    fn teleport(&self, to: Variant) -> Code {
        self.act(|replica| replica.teleport(&to))
    }

    /// Has every peer emit `cue_raised` when it shows this instant. Call it on the server, on the owner, or in
    /// `_inphase_step`. Outside a step this peer emits it at once, so the node can be freed next. The name and `value`
    /// may take 250 bytes between them.
    #[func(gd_self)]
    fn raise_cue(this: Gd<Self>, cue: StringName, value: Variant) -> Code {
        let mut signals = Signals::default();
        let code = this.bind().act(|replica| {
            let parts = vec![Value::StringName(cue.to_string()), Value::of(&value)?];
            signals =
                replica.raise_cue(Codec::ANY.encode(&Value::Array(parts))?, &[cue.to_variant(), value])?;
            Ok(())
        });
        signals.emit(|| true);
        code
    }

    /// The configuration warnings that the editor shows for this node.
    #[func]
    fn get_warnings(&self) -> PackedStringArray {
        let (parent, owner) = (self.base().get_parent(), self.base().get_owner());
        let Some(root) = parent.filter(|parent| owner.is_none_or(|owner| owner == *parent)) else {
            return warnings(["An InphaseEntity must be a child of its scene's root.".to_owned()]);
        };
        let mut texts = mistakes(self, &root);
        if self.claimable && !self.predicted && self.visual.is_empty() && blueprint::has_motion(&root) {
            texts.push(
                "Set Visual, or a player who takes this over while it moves will see it jump.".to_owned(),
            );
        }
        warnings(texts)
    }
}

impl InphaseEntity {
    /// That of a scene's root.
    pub fn of(root: &Gd<Node>) -> Option<Gd<Self>> {
        root.get_children().iter_shared().find_map(|child| child.try_cast().ok())
    }

    pub fn id(&self) -> Option<EntityId> {
        self.id
    }

    pub fn visual_node(&self) -> Option<Gd<Node>> {
        self.base().get_node_or_null(&self.visual)
    }

    pub fn attach(&mut self, replica: &Rc<Replica>, session: Gd<InphaseSession>) {
        self.id = Some(replica.id);
        self.replica = Rc::downgrade(replica);
        self.session = Some(session);
    }

    fn status(&self) -> Option<Status> {
        Some(self.replica.upgrade()?.status.get())
    }

    fn act(&self, action: impl FnOnce(&Replica) -> Result<(), Error>) -> Code {
        let outcome = self.replica.upgrade().ok_or(Error::NotSpawned).and_then(|replica| action(&replica));
        match (self.get_session(), outcome) {
            (Some(session), outcome) => session.bind().check(outcome),
            (None, Ok(())) => Code::OK,
            (None, Err(error)) => {
                godot_error!("inphase: {error}");
                error.code()
            }
        }
    }
}
