//! A recording: opened, exported and played.

#![no_main]

use std::io::sink;

use inphase_fuzz::world::{Reader, World};
use inphase_fuzz::{as_file, write_seeds};
use inphase_record::{Playback, Recorder, Recording, Selection};

libfuzzer_sys::fuzz_target!(init: write_seeds("recording", [6, 9, 23].map(recorded_session)), |input: &[u8]| {
    recording(input)
});

fn recording(bytes: &[u8]) {
    as_file(bytes, |file| {
        let Ok(recording) = Recording::open(file) else { return };
        let all = Selection::default();
        for (entity, _) in recording.entities().take(3) {
            let _ = recording.export_motion(entity, &all, sink());
        }
        for client in recording.clients().take(2) {
            let _ = recording.export_link(client, &all, sink());
        }
        let _ = recording.export_properties(None, &all, sink());
        let (middle_s, mut playback) = (recording.duration_s() / 2.0, Playback::new(recording));
        let _ = playback.seek(middle_s);
        assert!(playback.entities().all(|entity| entity.shown().position.is_finite()));
    });
}

/// Rewritten without compression or checksums, which no mutation would survive.
fn recorded_session(frames: u32) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (recorder, mut world) = (Recorder::create(&file).unwrap(), World::new(Reader::Server));
    recorder.record_server(&mut world.server.as_mut().unwrap().0);
    recorder.record_client(world.clients[1].as_mut().unwrap(), "player");
    world.record(frames);
    recorder.finish().unwrap();

    let original = std::fs::read(&file).unwrap();
    let options = mcap::WriteOptions::new().compression(None).calculate_chunk_crcs(false);
    let mut plain = options.create(std::io::Cursor::new(Vec::new())).unwrap();
    for record in mcap::read::LinearReader::new(&original).unwrap() {
        if let mcap::records::Record::Metadata(metadata) = record.unwrap() {
            plain.write_metadata(&metadata).unwrap();
        }
    }
    mcap::MessageStream::new(&original).unwrap().for_each(|message| plain.write(&message.unwrap()).unwrap());
    plain.finish().unwrap();
    plain.into_inner().into_inner()
}
