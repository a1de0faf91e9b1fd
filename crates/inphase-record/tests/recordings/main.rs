//! Sessions in the lab, recorded and read back.

mod exporting;
mod files;
mod playing;
mod scene;
mod writing;
