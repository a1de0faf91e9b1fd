//! Gives each figure its parts, and moves them with its signals.

use std::collections::HashMap;
use std::f32::consts::TAU;

use bevy::light::NotShadowCaster;
use bevy::prelude::*;
use inphase_bevy::{Networked, Pose, Signals, ToBevy};
use inphase_movement::Car;

use super::palette::{GRASS, JACKETS, NAVY, ORANGE, WHITE};
use super::sculpture::Sculpture;
use super::{Paints, aircraft, car, deck, person};
use crate::world::{CAR, FERRY, PERSON, PLANE, ROCKET, TANKER, layout};

/// A display cannot show a propeller's real speed, which would strobe.
const PROPELLER_SLOWING: f32 = 0.12;
/// Two paces.
const STRIDE_M: f32 = 2.6;
const FULL_SWING_MPS: f32 = 4.5;
const CROUCHED_SCALE: f32 = 1.1 / 1.8;
const FALL_S: f32 = 0.35;
/// Backwards, until the pack meets the floor.
const FALLEN_RAD: f32 = 1.4;

/// What an entity looks like.
#[derive(Component, Clone, Copy, PartialEq, Eq, Hash)]
#[require(Visibility, Gait)]
pub enum Figure {
    Person {
        jacket: u8,
    },
    Plane,
    Tanker,
    Ferry,
    Car,
    Rocket,
    /// A kind from another game's recording, whose forward and up are unknown.
    Axes,
}

impl Figure {
    pub fn of(kind: &str, payload: &[u8]) -> Self {
        match kind {
            PERSON => {
                Self::Person { jacket: payload.first().map_or(0, |jacket| jacket % JACKETS.len() as u8) }
            }
            PLANE => Self::Plane,
            TANKER => Self::Tanker,
            FERRY => Self::Ferry,
            CAR => Self::Car,
            ROCKET => Self::Rocket,
            _ => Self::Axes,
        }
    }

    fn parts(self) -> Vec<Part> {
        match self {
            Self::Person { jacket } => person::person(JACKETS[usize::from(jacket)]),
            Self::Plane => aircraft::light_plane(),
            Self::Tanker => aircraft::tanker(),
            Self::Ferry => vec![Part::fixed(&deck::ferry())],
            Self::Car => car::car(),
            Self::Rocket => person::rocket(),
            Self::Axes => {
                let mut axes = Sculpture::default();
                for (axis, colour) in Vec3::AXES.into_iter().zip([ORANGE, GRASS, NAVY]) {
                    axes.rod(Vec3::ZERO, 2.0 * axis, [0.2, 0.03], colour);
                }
                vec![Part::fixed(axes.ellipsoid(Vec3::ZERO, Vec3::splat(0.4), WHITE))]
            }
        }
    }
}

/// Makes a figure translucent. It must be spawned with the [`Figure`].
#[derive(Component, Clone, Copy)]
pub struct Ghost;

pub struct Part {
    mesh: Mesh,
    pivot: Vec3,
    drive: Drive,
}

impl Part {
    pub fn fixed(shape: &Sculpture) -> Self {
        Self::moving(shape, Vec3::ZERO, Drive::Fixed)
    }

    /// `shape` is drawn around `pivot`.
    pub fn moving(shape: &Sculpture, pivot: Vec3, drive: Drive) -> Self {
        Self { mesh: shape.mesh(), pivot, drive }
    }
}

#[derive(Component, Clone, Copy)]
pub enum Drive {
    Fixed,
    /// Turns by `turn` for each unit that the signal is above `rest`.
    Hinge {
        signal: &'static str,
        rest: f32,
        turn: Vec3,
    },
    Propeller,
    Limb {
        swing_rad: f32,
    },
    /// Turns to where its person aims.
    Aim {
        pitches: bool,
    },
    /// Steers, rolls and rides on its spring.
    Wheel {
        index: usize,
        roll_rad: f32,
    },
    /// Reaches from its pivot to that wheel's hub. It is drawn 1 m long.
    Strut {
        index: usize,
    },
}

/// How a person's legs are swinging, and how far it has fallen over.
#[derive(Component, Default)]
pub struct Gait {
    phase_rad: f32,
    vigour: f32,
    fall: f32,
}

/// Each figure's parts, made when it is first seen.
#[derive(Resource, Default)]
pub struct Wardrobe(HashMap<Figure, Vec<(Mesh3d, Transform, Drive)>>);

pub fn choose_figure(
    added: On<Add, Networked>,
    entities: Query<&Networked>,
    mut commands: Commands,
) -> Result {
    let networked = entities.get(added.entity)?;
    commands.entity(added.entity).insert(Figure::of(networked.kind(), networked.payload()));
    Ok(())
}

pub fn dress(
    added: On<Add, Figure>,
    figures: Query<(&Figure, Has<Ghost>)>,
    (mut wardrobe, mut meshes, paints): (ResMut<Wardrobe>, ResMut<Assets<Mesh>>, Res<Paints>),
    mut commands: Commands,
) -> Result {
    let (&figure, is_ghost) = figures.get(added.entity)?;
    let outfit =
        |part: Part| (Mesh3d(meshes.add(part.mesh)), Transform::from_translation(part.pivot), part.drive);
    for part in wardrobe.0.entry(figure).or_insert_with(|| figure.parts().into_iter().map(outfit).collect()) {
        let mut part = commands.spawn((part.clone(), paints.solid.clone(), ChildOf(added.entity)));
        if is_ghost {
            part.insert((paints.ghost.clone(), NotShadowCaster));
        }
    }
    Ok(())
}

pub fn stride(time: Res<Time>, mut people: Query<(&Figure, &Pose, &Signals, &mut Gait, &mut Transform)>) {
    let ferry = people.iter().find(|(figure, ..)| **figure == Figure::Ferry).map(|(_, pose, ..)| *pose);
    for (figure, pose, signals, mut gait, mut transform) in &mut people {
        let Figure::Person { .. } = figure else { continue };
        let is_underfoot =
            |ferry: &Pose| (ferry.position - pose.position).abs().max_element() < layout::FERRY.size.x / 2.0;
        let floor_velocity = ferry.filter(is_underfoot).unwrap_or_default().velocity;
        let speed_mps = (pose.velocity - floor_velocity).xz().length() as f32;
        let is_on = |signal| signals.get(signal).is_some_and(|value| value > 0.5);
        let speed_mps = if is_on("occupied_seat") { 0.0 } else { speed_mps };
        if is_on("grounded") {
            gait.phase_rad = (gait.phase_rad + TAU * speed_mps * time.delta_secs() / STRIDE_M) % TAU;
        }
        gait.vigour.smooth_nudge(&(speed_mps / FULL_SWING_MPS).min(1.3), 15.0, time.delta_secs());
        let height = if is_on("crouched") { CROUCHED_SCALE } else { 1.0 };
        transform.scale.y.smooth_nudge(&height, 20.0, time.delta_secs());
        gait.fall = if is_on("down") { (gait.fall + time.delta_secs() / FALL_S).min(1.0) } else { 0.0 };
        transform.rotate_local_x(FALLEN_RAD * gait.fall * gait.fall);
    }
}

/// Whether the person with these signals is at the wheel of a car.
pub fn is_driving(signals: &Signals) -> bool {
    signals.get("occupied_seat") == Some(f64::from(Car::DRIVER) + 1.0)
}

pub fn move_parts(
    time: Res<Time>,
    figures: Query<(&Signals, &Gait)>,
    parts: Query<(&mut Drive, &ChildOf, &mut Transform)>,
    car: Local<Car>,
) {
    for (mut drive, child_of, mut transform) in parts {
        let Ok((signals, gait)) = figures.get(child_of.parent()) else { continue };
        let read = |signal| signals.get(signal).map(|value| value as f32);
        transform.rotation = match *drive {
            Drive::Fixed => continue,
            Drive::Hinge { signal, rest, turn } => {
                Quat::from_scaled_axis(turn * (read(signal).unwrap_or(rest) - rest))
            }
            Drive::Propeller => {
                let turns = read("rpm").unwrap_or_default() / 60.0 * PROPELLER_SLOWING * time.delta_secs();
                (transform.rotation * Quat::from_rotation_z(-TAU * turns)).normalize()
            }
            Drive::Limb { swing_rad } => {
                Quat::from_rotation_x(swing_rad * gait.vigour * gait.phase_rad.sin())
            }
            Drive::Strut { index } => {
                let hub = car.shown_wheels(|name| signals.get(name))[index].position;
                let way = hub.to_bevy().as_vec3() - transform.translation;
                transform.scale.z = way.length();
                Quat::from_rotation_arc(Vec3::NEG_Z, way.normalize())
            }
            Drive::Aim { pitches } => {
                let [twist_rad, pitch_rad] =
                    ["aim_twist_rad", "aim_pitch_rad"].map(|name| read(name).unwrap_or_default());
                Quat::from_euler(EulerRot::YXZ, twist_rad, if pitches { pitch_rad } else { 0.0 }, 0.0)
            }
            Drive::Wheel { index, ref mut roll_rad } => {
                let wheel = car.shown_wheels(|name| signals.get(name))[index];
                *roll_rad = (*roll_rad + wheel.spin_rad_per_s as f32 * time.delta_secs()) % TAU;
                transform.translation = wheel.position.to_bevy().as_vec3();
                wheel.rotation.to_bevy().as_quat() * Quat::from_rotation_x(-*roll_rad)
            }
        };
    }
}
