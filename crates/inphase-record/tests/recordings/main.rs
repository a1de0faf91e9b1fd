//! Sessions in the lab, recorded and read back.

mod exporting;
mod files;
mod playing;
mod properties;
#[cfg(feature = "report")]
mod reporting;
mod scene;
mod skirmish;
mod writing;
