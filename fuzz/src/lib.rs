//! What the fuzz targets share: a small game, a format for lists of packets, and the writing of seeds.

pub mod game;
pub mod script;
pub mod world;

use std::path::Path;

/// Puts real traffic or files where `cargo fuzz` looks for the corpus. Made afresh on each run, they never go stale.
pub fn write_seeds(target: &str, seeds: impl IntoIterator<Item = (u8, Vec<u8>)>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    std::fs::create_dir_all(&folder).unwrap();
    for (index, (choice, bytes)) in seeds.into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{index}")), [&[choice], &bytes[..]].concat()).unwrap();
    }
}
