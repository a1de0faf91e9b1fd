//! Sessions in the lab, recorded and read back.

mod exporting;
mod files;
mod playing;
#[cfg(feature = "report")]
mod reporting;
mod scene;
mod writing;
