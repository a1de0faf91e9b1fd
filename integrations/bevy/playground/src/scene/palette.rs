//! The playground's colours.

use bevy::color::Color;

pub const WHITE: Color = Color::srgb(0.93, 0.93, 0.9);
pub const ORANGE: Color = Color::srgb(0.95, 0.38, 0.1);
pub const YELLOW: Color = Color::srgb(0.96, 0.76, 0.16);
pub const RED: Color = Color::srgb(0.85, 0.16, 0.25);
pub const FLAME: Color = Color::srgb(1.0, 0.88, 0.4);
pub const TEAL: Color = Color::srgb(0.1, 0.52, 0.58);
pub const NAVY: Color = Color::srgb(0.13, 0.2, 0.34);
pub const STEEL: Color = Color::srgb(0.58, 0.63, 0.69);
pub const GLASS: Color = Color::srgb(0.1, 0.22, 0.33);
pub const RUBBER: Color = Color::srgb(0.1, 0.1, 0.12);
pub const TARMAC: Color = Color::srgb(0.33, 0.36, 0.4);
pub const RUNWAY: Color = Color::srgb(0.24, 0.26, 0.3);
pub const CONCRETE: Color = Color::srgb(0.74, 0.73, 0.69);
pub const WOOD: Color = Color::srgb(0.72, 0.52, 0.3);
pub const SEA: Color = Color::srgb(0.07, 0.36, 0.52);
pub const SHALLOWS: Color = Color::srgb(0.16, 0.58, 0.64);
pub const SAND: Color = Color::srgb(0.84, 0.77, 0.56);
pub const GRASS: Color = Color::srgb(0.38, 0.55, 0.25);
pub const FOREST: Color = Color::srgb(0.18, 0.38, 0.22);
pub const ROCK: Color = Color::srgb(0.47, 0.45, 0.43);
pub const HAZE: Color = Color::srgb(0.76, 0.85, 0.93);
pub const ZENITH: Color = Color::srgb(0.2, 0.44, 0.82);
pub const GHOST: Color = Color::srgba(0.3, 1.0, 0.75, 0.4);

/// A person's payload is an index into these. The first is the bots'.
pub const JACKETS: [Color; 5] =
    [YELLOW, ORANGE, RED, Color::srgb(0.2, 0.45, 0.95), Color::srgb(0.6, 0.3, 0.85)];
