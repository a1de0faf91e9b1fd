//! Files that are old, new, cut short, damaged or something else.

use inphase::{Authority, EntityId};
use inphase_record::{Error, Playback, Recording, Selection};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::scene::{PLANE, Scene, Scratch, VIEWER, seeded};

/// Six seconds of the scene, written by the first release. Never write it again: it stands for users' files.
pub const FIRST_VERSION: &[u8] = include_bytes!("../version-1.mcap");
const FIRST_PLANE: EntityId = EntityId::from_bits(1 << 32);

/// Reads every row that there is.
fn play_through(recording: Recording) -> Result<(), Error> {
    for client in recording.clients() {
        recording.export_link(client, &Selection::default(), std::io::sink())?;
    }
    let mut playback = Playback::new(recording);
    (0..7).try_for_each(|second| playback.seek(second.into()))
}

#[test]
fn a_first_version_file_still_plays() {
    let scratch = Scratch::holding(FIRST_VERSION);
    let recording = scratch.open();
    assert_eq!(recording.game(), "<b>game</b>");
    assert_eq!(recording.peers().collect::<Vec<_>>(), ["server", "pilot", VIEWER]);
    assert_eq!(recording.entities().map(|(_, kind)| kind).collect::<Vec<_>>(), [PLANE, "puck"]);
    assert!(recording.warnings().is_empty() && (recording.duration_s() - 6.0).abs() < 0.05);
    let mut playback = Playback::new(recording);
    playback.seek(2.0).unwrap();
    let position = playback.entity(FIRST_PLANE).unwrap().shown().position;
    assert!(position.distance([-36.966, 33.669, 0.0].into()) < 0.002);
}

#[test]
fn a_finished_file_is_ordinary_indexed_mcap() {
    let scratch = Scene::new().record(|scene| scene.run_until(5.0));
    let bytes = std::fs::read(&scratch.file).unwrap();
    let summary = mcap::Summary::read(&bytes).unwrap().unwrap();
    let messages = mcap::MessageStream::new(&bytes).unwrap().collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!(summary.stats.unwrap().message_count, messages.len() as u64);
    assert!(summary.chunk_indexes.len() >= 3 && messages.is_sorted_by_key(|message| message.log_time));
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let version_at = FIRST_VERSION.windows(14).position(|key| key == b"format_version").unwrap() + 18;
    let mut later = FIRST_VERSION.to_vec();
    later[version_at] = b'2';
    for (bytes, cause) in [
        (&b""[..], "not a recording"),
        (b"t_s,x_m,y_m,z_m\n", "not a recording"),
        (&FIRST_VERSION[..200], "holds no tick"),
        (&later, "its format version is \"2\", and this release reads version 1"),
    ] {
        let message = Recording::open(&Scratch::holding(bytes).file).unwrap_err().to_string();
        assert!(message.contains("scratch: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn damage_in_the_middle_costs_only_its_own_second() {
    let chunk = &mcap::Summary::read(FIRST_VERSION).unwrap().unwrap().chunk_indexes[3];
    let (start, end) =
        (chunk.chunk_start_offset as usize, (chunk.chunk_start_offset + chunk.chunk_length) as usize);
    // Its data, each byte of its length, and the length of the record after it.
    for at in [start + 500, end + 1, end + 2].into_iter().chain(start + 1..start + 9) {
        let mut bytes = FIRST_VERSION.to_vec();
        bytes[at] ^= 0x10;
        let scratch = Scratch::holding(&bytes);
        let recording = scratch.open();
        assert_eq!(recording.warnings(), ["Damaged parts of the file were left out: 1."], "at {at}");
        assert!(recording.duration_s() > 5.9);
        play_through(recording).unwrap();
    }
}

#[test]
fn an_entity_that_appeared_in_a_damaged_second_still_has_its_motion() {
    let mut bytes = FIRST_VERSION.to_vec();
    let chunks = mcap::Summary::read(&bytes).unwrap().unwrap().chunk_indexes;
    bytes[chunks[1].chunk_start_offset as usize + 500] ^= 1;
    let scratches = [FIRST_VERSION, &bytes].map(Scratch::holding);
    let [mut whole, mut damaged] = scratches.each_ref().map(|scratch| Playback::new(scratch.open()));
    whole.seek(3.0).unwrap();
    damaged.seek(3.0 + whole.recording().start().secs_since(damaged.recording().start())).unwrap();
    let [whole, damaged] = [&whole, &damaged].map(|playback| playback.entity(FIRST_PLANE).unwrap());
    assert_eq!(damaged.kind(), "unknown");
    assert!(damaged.shown().position.distance(whole.shown().position) < 0.001);
    assert_eq!(damaged.signal("signal_2"), whole.signal("x_m"));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_file_opens_up_to_wherever_it_is_cut(cut: Index, zeros in prop::sample::select(&[0, 4096][..])) {
        let chunks = mcap::Summary::read(FIRST_VERSION).unwrap().unwrap().chunk_indexes;
        let end_of = |chunk: &mcap::records::ChunkIndex| (chunk.chunk_start_offset + chunk.chunk_length) as usize;
        let (first, last) = (end_of(&chunks[1]), end_of(&chunks[chunks.len() - 1]));
        let cut = first + cut.index(last - first);
        let scratch = Scratch::holding(&[&FIRST_VERSION[..cut], &vec![0; zeros]].concat());
        let recording = scratch.open();
        let whole_s = chunks[1..].iter().filter(|chunk| end_of(chunk) <= cut).count() as f64;
        prop_assert!(recording.duration_s() >= whole_s && recording.warnings()[0].contains("cut off"));
        play_through(recording).unwrap();
    }

    #[test]
    fn a_changed_byte_never_yields_a_wrong_pose(at: Index, byte: u8) {
        let mut bytes = FIRST_VERSION.to_vec();
        *at.get_mut(&mut bytes) = byte;
        let scratch = Scratch::holding(&bytes);
        if let Ok(recording) = Recording::open(&scratch.file) {
            let mut playback = Playback::new(recording);
            for tenth in 0..48 {
                playback.seek(f64::from(tenth) / 10.0).unwrap();
                let plane = playback.entity(FIRST_PLANE).filter(|plane| plane.authority() != Authority::Server);
                prop_assert!(plane.is_none_or(|plane| (plane.shown().position.length() - 50.0).abs() < 10.0));
            }
        }
    }
}
