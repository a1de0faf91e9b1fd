//! What the fuzz targets share: a small game, a format for lists of packets, and the writing of seeds.

pub mod formation;
pub mod game;
pub mod script;
pub mod world;

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use inphase::fuzzing::Decoders;

use crate::world::{RECORDED_FRAMES, Reader, World};

pub static DECODERS: LazyLock<Decoders> = LazyLock::new(|| Decoders::new(game::schema()));

/// Puts real traffic or files where `cargo fuzz` looks for the corpus. Made afresh on each run, they never go stale.
pub fn write_seeds(target: &str, seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let folder = corpus().join(target);
    std::fs::create_dir_all(&folder).unwrap();
    for (index, bytes) in seeds.into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{index}")), bytes).unwrap();
    }
}

/// The messages, or else the datagrams, that `reader` is sent in an honest session.
pub fn honest_packets(reader: Reader, messages: bool) -> Vec<Vec<u8>> {
    let script = World::new(reader).record(RECORDED_FRAMES);
    script::read(&script)
        .filter(|packet| packet.is_message == messages)
        .map(|packet| packet.bytes.to_vec())
        .collect()
}

/// One file is written over for every input, since making a new one takes longer than reading it.
pub fn as_file(bytes: &[u8], read: impl FnOnce(&Path)) {
    static INPUT: LazyLock<(File, PathBuf)> = LazyLock::new(|| {
        let path = corpus().join(format!("input-{}", std::process::id()));
        (File::create(&path).unwrap(), path)
    });
    let (mut file, path) = (&INPUT.0, &INPUT.1);
    file.rewind().unwrap();
    file.write_all(bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
    read(path);
}

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus")
}
