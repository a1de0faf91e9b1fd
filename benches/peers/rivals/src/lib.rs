//! lightyear, bevy_replicon and ggrs, each set up as cheaply as its documentation allows.

mod ecs;
mod ggrs;
mod lightyear;
mod replicon;

pub use self::ggrs::Ggrs;
pub use self::lightyear::Lightyear;
pub use self::replicon::Replicon;
