//! Memory is counted for the whole process, so this test has one to itself.

use std::alloc::System;

use cap::Cap;
use inphase::{Kind, LocalTime, Motion, Property, Schema, Server, ServerConfig};
use inphase_record::{Playback, Recorder, Recording};

#[global_allocator]
static MEMORY: Cap<System> = Cap::new(System, usize::MAX);

const TICKS: u32 = 3000;
const SPAWNS_PER_TICK: u32 = 10;
const ENTITIES: usize = (TICKS * SPAWNS_PER_TICK) as usize;

const FIRED_AT: Property<u32> = Property::new("fired_at");
/// All its values together are more than the memory allowed.
const BRIEFING: Property<Vec<u8>> = Property::new("briefing");

fn payload(tick: u32) -> Vec<u8> {
    tick.to_le_bytes().repeat(50)
}

#[test]
fn short_lived_entities_take_little_memory_to_open_play_and_inspect() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let schema = Schema::new("game")
        .with_kind(Kind::new("shell").with_property(FIRED_AT))
        .with_kind(Kind::new("match").without_motion().with_property(BRIEFING));
    let mut server = Server::new(schema, ServerConfig::default()).unwrap();
    let recorder = Recorder::create(&file).unwrap().waiting_for_disk();
    recorder.record_server(&mut server);
    let (mut shells, mut game) = (Vec::new(), None);
    for tick in 0..TICKS {
        server.update(LocalTime::from_secs_f64(f64::from(tick) / 10.0));
        shells.drain(..).for_each(|shell| server.despawn(shell).unwrap());
        let mut spawn =
            || server.spawn("shell", Motion::at([tick.into(), 0.0, 0.0]), &payload(tick)).unwrap();
        shells.extend((0..SPAWNS_PER_TICK).map(|_| spawn()));
        shells.iter().for_each(|&shell| server.set_property(shell, FIRED_AT, tick).unwrap());
        let game = *game.get_or_insert_with(|| server.spawn_without_motion("match").unwrap());
        server.set_property(game, BRIEFING, payload(tick).repeat(20)).unwrap();
        // A spawn is in the recording by the next update.
        server.update(LocalTime::from_secs_f64(f64::from(tick) / 10.0 + 0.01));
        while server.poll_event().is_some() {}
    }
    server.update(LocalTime::from_secs_f64(f64::from(TICKS) / 10.0));
    recorder.finish().unwrap();
    drop(server);

    let before = MEMORY.allocated();
    MEMORY.set_limit(before + 200 * ENTITIES + (4 << 20)).unwrap();
    let recording = Recording::open(&file).unwrap();
    assert_eq!(recording.entities().count(), ENTITIES + 1);
    assert!(MEMORY.allocated() - before < 85 * ENTITIES, "{} bytes", MEMORY.allocated() - before);

    #[cfg(feature = "report")]
    {
        let report = inphase_record::Report::of(&recording, &Default::default(), |_| {}).unwrap();
        assert!(format!("{report:?}").contains(&format!("jumped most, of {ENTITIES}.")));
    }

    let mut playback = Playback::new(recording);
    for tick in [2000, 2001, 70] {
        playback.seek(f64::from(tick) / 10.0 + 0.05).unwrap();
        let shells = playback.entities().filter(|entity| entity.has_motion());
        let shells: Vec<_> =
            shells.map(|shell| (shell.payload().to_vec(), shell.property(FIRED_AT))).collect();
        assert_eq!(shells, vec![(payload(tick), Some(tick)); SPAWNS_PER_TICK as usize]);
        assert_eq!(
            playback.entity(game.unwrap()).unwrap().property(BRIEFING),
            Some(payload(tick).repeat(20))
        );
    }
}
