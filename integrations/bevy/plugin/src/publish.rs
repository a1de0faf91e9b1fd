//! Sending the poses and signals of the entities that the game moves itself.

use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::prelude::*;
use inphase::{Body, Motion};

use crate::messages::{report, report_unless_overtaken};
use crate::mistakes::Mistakes;
use crate::session::on_side;
use crate::stamp::GameClocks;
use crate::{Controlled, Networked, Pose, Refused, Replicate, Session, Signals, ToInphase, WorldOrigin};

/// While this entity is [`Controlled`], the game writes its `Transform` and the plugin sends that. At other times
/// the plugin writes it, and on gaining control puts it where the last authority left off.
///
/// A predicted entity is moved by its model, so the plugin always writes that. An entity with a parent is [`Refused`],
/// and is not sent. On a kind without motion it does nothing.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[require(Transform)]
#[non_exhaustive]
pub struct Publish {
    /// Keep this up to date if your physics knows it. With `None` it is worked out from successive poses.
    pub velocity: Option<Vec3>,
    /// The angular velocity in the world's axes, likewise.
    pub spin: Option<Vec3>,
    /// A [`Networked`] entity with motion that this one rides on, so that viewers draw it on that as they show it. The
    /// `Transform` and the rates stay in the world's axes. Any other entity is [`Refused`], and this one is sent with
    /// no base.
    pub base: Option<Entity>,
    pub(crate) in_fixed_steps: bool,
}

impl Publish {
    /// For a `Transform` that is written in `FixedUpdate` and not interpolated: it is stamped with its step's time.
    pub fn from_fixed_update() -> Self {
        Self { in_fixed_steps: true, ..Self::default() }
    }

    pub(crate) fn motion(self, transform: &Transform, origin: WorldOrigin) -> Motion {
        let position = origin.to_world(transform.translation);
        let mut motion = Motion::new(position.to_inphase(), transform.rotation.as_dquat().to_inphase());
        motion.velocity = self.velocity.map(|velocity| velocity.as_dvec3().to_inphase());
        motion.spin = self.spin.map(|spin| spin.as_dvec3().to_inphase());
        motion
    }
}

/// Insert this in the frame in which a published entity jumps, so that nobody is shown a pose in between. With
/// [`Publish::from_fixed_update`], it stays until the next fixed step.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Teleport;

fn relative_to(mut motion: Motion, base: Body) -> Motion {
    let body = Body::from(motion).relative_to(base);
    (motion.position, motion.rotation) = (body.position, body.rotation);
    (motion.velocity, motion.spin) =
        (motion.velocity.and(Some(body.velocity)), motion.spin.and(Some(body.spin)));
    motion
}

pub(crate) fn set_signals(
    mut session: ResMut<Session>,
    entities: Query<(Entity, &Networked, &mut Signals, Has<Controlled>)>,
    mut refusals: MessageWriter<Refused>,
) {
    for (entity, &Networked { id, .. }, mut signals, is_controlled) in entities {
        let report = if is_controlled { report_unless_overtaken } else { report };
        for (name, value) in std::mem::take(&mut signals.unsent) {
            report(
                &mut refusals,
                entity,
                on_side!(session.side_for(id), peer => peer.set_signal(id, &name, value)),
            );
        }
    }
}

/// A base that is about to join the session, or has just been despawned from it, is no mistake.
type NoBase = (Or<(Without<Networked>, Without<Pose>)>, Without<Replicate>);

pub(crate) fn report_mistakes(
    entities: Query<(Entity, &Publish, Has<ChildOf>), With<Networked>>,
    outsiders: Query<(), NoBase>,
    mut mistakes: Mistakes,
) {
    mistakes.report(entities.iter().filter_map(|(entity, publish, has_parent)| {
        if has_parent {
            Some((entity, "an entity with Publish must have no parent: use Publish::base"))
        } else {
            outsiders
                .contains(publish.base?)
                .then_some((entity, "Publish::base must be a Networked entity with motion"))
        }
    }));
}

type Published<'a> = (Entity, &'a Networked, &'a Transform, &'a Publish, Has<Teleport>);
type Moved = (With<Controlled>, With<Pose>, Without<ChildOf>);

pub(crate) fn publish(
    mut commands: Commands,
    (mut session, origin): (ResMut<Session>, Res<WorldOrigin>),
    clocks: GameClocks,
    mut fixed_time_published: Local<Duration>,
    entities: Query<Published, Moved>,
    bases: Query<(&Networked, &Transform, &Pose)>,
    mut refusals: MessageWriter<Refused>,
) {
    let (now, time_scale, fixed_time) = (session.frame_time(), clocks.time_scale(), clocks.fixed.elapsed());
    let has_stepped = std::mem::replace(&mut *fixed_time_published, fixed_time) != fixed_time;
    for (entity, networked @ &Networked { id, .. }, transform, publish, teleports) in entities {
        // The last step's instant has had its pose, so a teleport too waits for the next.
        if clocks.waits_for_steps(publish) && !has_stepped {
            continue;
        }
        if teleports {
            commands.entity(entity).remove::<Teleport>();
        }
        if networked.is_predicted() {
            continue;
        }
        let time = now.plus_secs(-clocks.age_after_update_s(publish));
        let motion = publish.motion(transform, *origin).with_time_scale(time_scale);
        let outcome = if teleports {
            on_side!(session.side_for(id), peer => peer.teleport_at(id, time, motion))
        } else if let Some(Ok((base, drawn, pose))) = publish.base.map(|base| bases.get(base)) {
            // The game has placed the rider against the base as it is drawn, which may be newer than its pose.
            let motion = relative_to(motion, origin.pose_of(drawn, pose).to_inphase());
            on_side!(session.side_for(id), peer => peer.publish_on_at(id, base.id, time, motion))
        } else {
            on_side!(session.side_for(id), peer => peer.publish_at(id, time, motion))
        };
        report_unless_overtaken(&mut refusals, entity, outcome);
    }
}
