//! Characters that are solid to each other.
//!
//! Each is an upright cylinder that blocks the others and never pushes them. A client knows another player only as
//! it was a round trip ago, so any push would be mispredicted, whereas a player who stops at the contact stops in
//! the same place on every peer.

use inphase::model::{Model, Step};
use inphase::{Body, EntityId, Vec3};

use super::CharacterSettings;
use super::slide::{MAX_CONTACTS, Mover, Wall};
use crate::collision::Level;
use crate::maths::across;

/// A gap under this is contact, so that the rounding of another's position moves nobody.
const CONTACT_M: f64 = 0.01;
/// A sprinter who is stopped within a tick overlaps by about this, and is left there.
const TOLERATED_OVERLAP_M: f64 = 0.15;
/// How quickly characters part when one has been spawned in another, or has dropped on its head.
const PARTING_MPS: f64 = 2.0;
/// Nothing walks this fast, so a character that is further off than this can close in a step is no obstacle.
const MAX_CLOSING_MPS: f64 = 120.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub radius_m: f64,
    pub height_m: f64,
}

/// Another character, as the step starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bystander {
    pub entity: EntityId,
    /// In the world.
    body: Body,
    size: Size,
    extrapolated_s: f64,
    /// Decides which way each of two goes from the very same spot.
    is_first: bool,
}

impl Size {
    pub fn of(settings: &CharacterSettings) -> Self {
        Self { radius_m: settings.radius_m, height_m: settings.height_m }
    }
}

/// The solid characters beside the one that is stepped. A base of its own kind is one, whatever its shapes.
pub(super) fn bystanders(
    settings: &CharacterSettings,
    other_kinds: &[(String, Size)],
    level: &Level,
    step: &Step<'_, impl Model>,
) -> Vec<Bystander> {
    let mut found = Vec::new();
    let mut add = |(entity, body): (EntityId, Body), size: Size| {
        let (extrapolated_s, is_first) = (step.extrapolated_s(entity), entity < step.entity());
        found.push(Bystander { entity, body, size, extrapolated_s, is_first });
    };
    for (kind, size) in other_kinds {
        step.bodies(kind).for_each(|other| add(other, *size));
    }
    if (settings.solid || level.bases().next().is_some())
        && let Some(kind) = step.kind_of(step.entity())
    {
        if settings.solid {
            step.bodies(kind).for_each(|other| add(other, Size::of(settings)));
        } else {
            let alike =
                level.bases().filter(|&base| base != step.entity() && step.kind_of(base) == Some(kind));
            let bodies = alike.filter_map(|base| Some((base, step.body(base)?)));
            bodies.for_each(|other| add(other, Size::of(settings)));
        }
    }
    found
}

/// What the nearest bystanders allow of a character at `feet` in `frame`, which wants to go towards `heading`.
pub(super) fn walls(
    bystanders: &[Bystander],
    frame: Body,
    mover: &Mover<'_>,
    feet: Vec3,
    heading: Vec3,
) -> Vec<Wall> {
    let mut near: Vec<_> =
        bystanders.iter().filter_map(|other| other.contact(frame, mover, feet, heading)).collect();
    near.sort_by(|one, other| one.gap_m.total_cmp(&other.gap_m));
    near.iter().take(MAX_CONTACTS).map(|contact| contact.wall(mover.dt_s)).collect()
}

struct Contact {
    /// Level, and away from the other.
    normal: Vec3,
    gap_m: f64,
    /// The other's speed along the normal.
    oncoming_mps: f64,
    /// An estimate may overlap where the real one does not.
    is_estimate: bool,
}

impl Bystander {
    fn contact(&self, frame: Body, mover: &Mover<'_>, feet: Vec3, heading: Vec3) -> Option<Contact> {
        let Body { position, velocity, .. } = self.body.relative_to(frame);
        let above_m = (feet - position).dot(mover.up);
        if above_m >= self.size.height_m || -above_m >= mover.height_m {
            return None;
        }
        let (velocity, reach_m) = (across(velocity, mover.up), self.size.radius_m + mover.radius_m);
        let mut away = across(feet - position, mover.up);
        if velocity.dot(heading) < 0.0 {
            away = stopped_at_contact(away, velocity * self.extrapolated_s, reach_m).unwrap_or(away);
        }
        let gap_m = away.length() - reach_m;
        if away.length() < CONTACT_M {
            let aside = across(if mover.up.x.abs() < 0.5 { Vec3::X } else { Vec3::Z }, mover.up);
            away = if self.is_first { aside } else { -aside };
        }
        let normal = away.normalize_or_zero();
        (gap_m < MAX_CLOSING_MPS * mover.dt_s).then(|| Contact {
            normal,
            gap_m: if gap_m.abs() < CONTACT_M { 0.0 } else { gap_m },
            oncoming_mps: velocity.dot(normal),
            is_estimate: self.extrapolated_s > 0.0,
        })
    }
}

/// An estimate has been `carried` to where the character is `away` from it. If it met the character on the way, the
/// real one stopped there: this is where the character is from that place.
fn stopped_at_contact(away: Vec3, carried: Vec3, reach_m: f64) -> Option<Vec3> {
    let (from_known, direction) = (away + carried, carried.normalize_or_zero());
    let ahead_m = from_known.dot(direction);
    if ahead_m <= 0.0 || from_known.length() < reach_m - TOLERATED_OVERLAP_M {
        return None;
    }
    let half_chord_squared = reach_m * reach_m - across(from_known, direction).length_squared();
    let free_m = (half_chord_squared > 0.0).then(|| ahead_m - half_chord_squared.sqrt())?;
    (free_m < carried.length()).then(|| from_known - direction * free_m)
}

impl Contact {
    fn wall(&self, dt_s: f64) -> Wall {
        // Both move in the same step, so each takes what the other leaves of the gap, or at least half.
        let gap_mps = self.gap_m / dt_s;
        let mut closing_mps = (gap_mps - self.oncoming_mps).max(gap_mps / 2.0).max(0.0);
        if self.gap_m < -TOLERATED_OVERLAP_M && !self.is_estimate {
            closing_mps -= PARTING_MPS;
        }
        Wall { normal: self.normal, speed_mps: -closing_mps }
    }
}
