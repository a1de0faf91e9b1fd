//! What a shot can hit of an entity.

use serde::{Deserialize, Serialize};

use crate::motion::{Signal, Vec3};

/// A set of them travels as the bits of a `u16`.
const MAX_HIT_SHAPES: usize = 16;
const MAX_SIZE_M: f64 = 1e6;

/// One part of an entity that [casts](crate::model::Step::cast_ray) can hit, in the entity's own axes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HitShape {
    pub(crate) solid: Solid,
    /// It is there only while each of these signals is, or is not, zero.
    conditions: Vec<(String, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Solid {
    Capsule { ends: [Vec3; 2], radius_m: f64 },
    Cuboid { centre: Vec3, half_size: Vec3 },
}

impl HitShape {
    /// Every point within `radius_m` of `centre`.
    pub fn ball(centre: impl Into<Vec3>, radius_m: f64) -> Self {
        let centre = centre.into();
        Self::capsule(centre, centre, radius_m)
    }

    /// Every point within `radius_m` of the segment between two points.
    pub fn capsule(from: impl Into<Vec3>, to: impl Into<Vec3>, radius_m: f64) -> Self {
        Self { solid: Solid::Capsule { ends: [from.into(), to.into()], radius_m }, conditions: Vec::new() }
    }

    /// A box that reaches `half_size` from its centre along each axis.
    pub fn cuboid(centre: impl Into<Vec3>, half_size: impl Into<Vec3>) -> Self {
        Self {
            solid: Solid::Cuboid { centre: centre.into(), half_size: half_size.into() },
            conditions: Vec::new(),
        }
    }

    /// The shape is there only while this signal of the kind is not zero.
    #[must_use]
    pub fn when(mut self, signal: &str) -> Self {
        self.conditions.push((signal.to_owned(), true));
        self
    }

    /// The shape is there only while this signal of the kind is zero.
    #[must_use]
    pub fn unless(mut self, signal: &str) -> Self {
        self.conditions.push((signal.to_owned(), false));
        self
    }
}

impl Solid {
    /// No point of it is further from the entity's origin.
    pub fn reach_m(self) -> f64 {
        match self {
            Self::Capsule { ends: [from, to], radius_m } => from.length().max(to.length()) + radius_m,
            Self::Cuboid { centre, half_size } => centre.length() + half_size.length(),
        }
    }
}

/// A bit for each shape that is there while the kind's `signals` have these `values`.
pub(crate) fn active_shapes(shapes: &[HitShape], signals: &[Signal], values: &[f64]) -> u16 {
    let holds = |(name, wanted): &(String, bool)| {
        let value = signals.iter().zip(values).find(|(signal, _)| signal.name == *name);
        value.is_some_and(|(_, &value)| value != 0.0) == *wanted
    };
    let active = shapes.iter().enumerate().filter(|(_, shape)| shape.conditions.iter().all(holds));
    active.map(|(index, _)| 1 << index).sum()
}

pub(super) fn validate(shapes: &[HitShape], signals: &[Signal]) -> Result<(), String> {
    if shapes.len() > MAX_HIT_SHAPES {
        return Err(format!("it has {} hit shapes, and the limit is {MAX_HIT_SHAPES}", shapes.len()));
    }
    for shape in shapes {
        let (places, sizes) = match shape.solid {
            Solid::Capsule { ends, radius_m } => (ends, [radius_m; 3]),
            Solid::Cuboid { centre, half_size } => ([centre; 2], half_size.to_array()),
        };
        if !places.iter().all(|place| place.length() <= MAX_SIZE_M)
            || !sizes.iter().all(|&size| size > 0.0 && size <= MAX_SIZE_M)
        {
            return Err(format!("a hit shape must have a size above zero, and be within {MAX_SIZE_M} m"));
        }
        if shape.conditions.len() > signals.len() {
            return Err("a hit shape has more conditions than the kind has signals".to_owned());
        }
        for (name, _) in &shape.conditions {
            if !signals.iter().any(|signal| signal.name == *name && !signal.local) {
                return Err(format!("a hit shape depends on {name:?}, which is no signal that viewers get"));
            }
        }
    }
    Ok(())
}
