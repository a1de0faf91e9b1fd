//! Properties, and entities without motion, in playback and in exports.

use std::collections::BTreeMap;

use inphase::model::CuePolicy;
use inphase::{Audience, EntityId, Group, Property, RawProperty, Shape, SharedTime, ValueType, Vec3, Writer};
use inphase_record::{Playback, Recorder, Recording, Selection};

use crate::scene::Scratch;
use crate::skirmish::{AMMO, FEED, HEALTH, NAME, PLAYER, STEP_S, Skirmish, Values, WAYPOINT};

/// Twenty steps of the skirmish with every peer, as first written. Never write it again: it stands for users' files.
pub const STORED: &[u8] = include_bytes!("../properties.mcap");
/// A frame and a clock's error. An owner's change takes 75 ms to reach the server.
const TOLERANCE_S: f64 = 0.03;

fn export(recording: &Recording, entity: Option<EntityId>, selection: &Selection) -> Vec<Vec<String>> {
    let mut text = Vec::new();
    recording.export_properties(entity, selection, &mut text).unwrap();
    csv::Reader::from_reader(&text[..]).deserialize().map(Result::unwrap).collect()
}

/// Makes an export's changes one after another.
fn replay(rows: &[Vec<String>]) -> Values {
    let mut values = Values::default();
    for row in rows {
        let [key, change, value] = [4, 5, 6].map(|column| row[column].trim_matches('\'').to_owned());
        match (row[3].as_str(), change.as_str()) {
            ("health", _) => values.health = value.parse().unwrap(),
            ("ammo", "removed") => drop(values.ammo.remove(&key).unwrap()),
            ("ammo", _) => {
                assert_eq!(values.ammo.insert(key, value.parse().unwrap()).is_some(), change == "changed");
            }
            ("feed", "removed") => drop(values.feed.remove(key.parse().unwrap())),
            ("feed", "changed") => values.feed[key.parse::<usize>().unwrap()] = value,
            ("feed", _) => values.feed.insert(key.parse().unwrap(), value),
            _ => {}
        }
    }
    values
}

#[test]
fn each_change_is_played_from_the_instant_it_was_made_in_any_order_of_seeks() {
    let mut skirmish = Skirmish::new();
    let scratch = skirmish.record(120, true);
    let mut playback = Playback::new(scratch.open());
    for step in (0..120).chain((0..120).map(|index| index * 67 % 120)) {
        for after_s in [TOLERANCE_S, STEP_S - TOLERANCE_S] {
            assert_eq!(
                skirmish.played(&mut playback, step, after_s),
                skirmish.written[step].1,
                "step {step}"
            );
        }
        let soldier = playback.entity(skirmish.soldier).unwrap();
        assert_eq!(soldier.property(WAYPOINT), Some((0x1e, 5)));
        let slot = "slot 1".to_owned();
        assert_eq!(soldier.entry(AMMO, &slot), skirmish.written[step].1.ammo.get(&slot).copied());
        assert_eq!(playback.entities().count(), 3);
    }
    playback.seek(0.1).unwrap();
    let soldier = playback.entity(skirmish.soldier).unwrap();
    assert_eq!((soldier.property(HEALTH), soldier.property(AMMO)), (None, Some(BTreeMap::new())));
    assert_eq!(soldier.property(FEED), None);
}

#[test]
fn a_late_joiners_recording_has_all_that_it_was_sent_and_no_more() {
    let mut skirmish = Skirmish::new();
    let scratch = skirmish.record(60, false);
    let mut playback = Playback::new(scratch.open());
    for step in (12..60).rev() {
        assert_eq!(skirmish.played(&mut playback, step, 0.2).health, skirmish.written[step].1.health);
        assert_eq!(skirmish.played(&mut playback, step, 0.2).feed, skirmish.written[step].1.feed);
        assert_eq!(playback.entity(skirmish.soldier).unwrap().property(WAYPOINT), None);
    }
    assert_eq!(skirmish.played(&mut playback, 59, 1.0), skirmish.written[59].1);
}

#[test]
fn an_entity_without_motion_is_played_until_it_goes_and_has_no_path() {
    let (mut skirmish, scratch) = (Skirmish::new(), Scratch::new());
    let recorder = Recorder::create(&scratch.file).unwrap().waiting_for_disk();
    recorder.record_server(skirmish.lab.server_mut());
    skirmish.run_for(20.0);
    skirmish.lab.server_mut().despawn(skirmish.marker).unwrap();
    skirmish.run_for(2.0);
    recorder.finish().unwrap();

    let mut playback = Playback::new(scratch.open());
    for (time_s, exists) in [(19.9, true), (20.1, false), (11.0, true), (0.0, true)] {
        playback.seek(time_s).unwrap();
        let marker =
            playback.entity(skirmish.marker).map(|marker| (marker.has_motion(), marker.shown().position));
        assert_eq!(marker, exists.then_some((false, Vec3::ZERO)), "at {time_s} s");
    }
    let refusal = playback.recording().export_motion(skirmish.board, &Selection::default(), Vec::new());
    assert!(refusal.unwrap_err().to_string().contains("has no motion"));
}

#[test]
fn a_clients_recording_has_an_entity_that_lasted_less_than_a_frame() {
    let (mut skirmish, scratch) = (Skirmish::new(), Scratch::new());
    let recorder = Recorder::create(&scratch.file).unwrap().waiting_for_disk();
    recorder.record_client(skirmish.lab.client_mut(skirmish.players[1]), "second");
    skirmish.run_for(1.0);
    let server = skirmish.lab.server_mut();
    let flash = server.spawn_without_motion("marker").unwrap();
    server.raise_cue(flash, b"bang", CuePolicy::EVERYONE).unwrap();
    server.despawn(flash).unwrap();
    skirmish.run_for(2.0);
    recorder.finish().unwrap();

    let mut playback = Playback::new(scratch.open());
    assert!(playback.recording().entities().any(|entity| entity == (flash, "marker")));
    playback.seek(2.5).unwrap();
    assert!(playback.entity(flash).is_none());
}

#[test]
fn an_entity_that_comes_back_into_sight_keeps_no_old_entry() {
    let (mut skirmish, scratch) = (Skirmish::new(), Scratch::new());
    let (recorder, board) = (Recorder::create(&scratch.file).unwrap().waiting_for_disk(), skirmish.board);
    recorder.record_client(skirmish.lab.client_mut(skirmish.players[1]), "second");
    skirmish.run_for(1.0);
    for (feed, audience) in [(&["a", "b"][..], None), (&["a", "b"], Some(Group(1))), (&["b"], None)] {
        let (server, feed): (_, Vec<_>) =
            (skirmish.lab.server_mut(), feed.iter().map(|&item| item.into()).collect());
        server.set_property(board, FEED, feed).unwrap();
        server.set_audience(board, audience).unwrap();
        skirmish.run_for(1.5);
    }
    recorder.finish().unwrap();

    let mut playback = Playback::new(scratch.open());
    let feeds = [2.2, 3.7, 5.2].map(|time_s| {
        playback.seek(time_s).unwrap();
        playback.entity(board).map(|board| board.property(FEED).unwrap().concat())
    });
    assert_eq!(feeds, [Some("ab".into()), None, Some("b".into())]);
    let rows = export(playback.recording(), Some(board), &Selection::default());
    assert_eq!(
        rows.iter().map(|row| row[4..].join(" ")).collect::<Vec<_>>(),
        ["0 added 'a'", "1 added 'b'", "0 added 'b'"]
    );
}

#[test]
fn values_are_right_again_within_five_seconds_of_damage() {
    let mut skirmish = Skirmish::new();
    let mut bytes = std::fs::read(&skirmish.record(60, true).file).unwrap();
    let chunk = &mcap::Summary::read(&bytes).unwrap().unwrap().chunk_indexes[5];
    let damage_ends = SharedTime::from_nanos(chunk.message_end_time as i64);
    bytes[chunk.chunk_start_offset as usize + 500] ^= 1;
    let scratch = Scratch::holding(&bytes);
    let mut playback = Playback::new(scratch.open());
    let wrong = (0..60).filter(|&step| skirmish.played(&mut playback, step, 0.1) != skirmish.written[step].1);
    let wrong_s: Vec<_> = wrong.map(|step| skirmish.written[step].0.secs_since(damage_ends)).collect();
    assert!(wrong_s.len() > 4 && wrong_s.iter().all(|time_s| (-1.2..5.0).contains(time_s)), "{wrong_s:?}");
}

#[test]
fn an_export_of_any_peer_and_time_adds_up_to_the_values_that_were_written() {
    let mut skirmish = Skirmish::new();
    let scratch = skirmish.record(80, true);
    let (recording, mut selection) = (scratch.open(), Selection::default());
    for peer in ["server", "first", "second", "late"] {
        selection.peer = Some(peer.into());
        assert_eq!(replay(&export(&recording, None, &selection)), skirmish.written[79].1, "{peer}");
    }

    let after = |step: usize| Some(skirmish.written[step].0.secs_since(recording.start()) + 0.1);
    (selection.peer, selection.from_s, selection.to_s) = (None, after(50), after(70));
    let rows = export(&recording, None, &selection);
    let (initial, changes) = rows.split_at(rows.partition_point(|row| row[5] == "initial"));
    assert_eq!([replay(initial), replay(&rows)], [50, 70].map(|step| skirmish.written[step].1.clone()));
    let times_s = changes.iter().filter(|row| row[3] == "health").map(|row| row[0].parse::<f64>().unwrap());
    assert_eq!(
        times_s.map(|t_s| ((t_s + 0.1) / STEP_S).round() as u32).collect::<Vec<_>>(),
        Vec::from_iter(1..=20)
    );
    assert!(changes.iter().all(|row| row[3] != "name"));
}

#[test]
fn a_stored_file_is_read_without_the_games_types() {
    let scratch = Scratch::holding(STORED);
    let mut playback = Playback::new(scratch.open());
    assert!(playback.recording().properties().eq(["ammo", "feed", "health", "name", "waypoint"]));
    playback.seek(1.1).unwrap();
    let soldier = playback.entities().find(|entity| entity.kind() == "soldier").unwrap();
    let [name, health, ammo, waypoint] = &soldier.properties().collect::<Vec<_>>()[..] else {
        panic!("not four")
    };
    assert_eq!((name, soldier.property(NAME).unwrap().as_str()), (&NAME.into(), PLAYER));
    assert_eq!((ammo.shape, ammo.writer), (Shape::Map(ValueType::Text), Writer::Authority));
    assert_eq!(waypoint.audience, Audience::Controller);
    let Some(RawProperty::Value(bytes)) = soldier.property(Property::raw(health.id())) else {
        panic!("no value")
    };
    assert_eq!(health.value_type.display(&bytes), "997");

    let rows = export(playback.recording(), Some(soldier.id()), &Selection::default());
    let initial: Vec<_> = rows.iter().filter(|row| row[5] == "initial").map(|row| row[6].as_str()).collect();
    assert_eq!(
        std::collections::BTreeSet::from_iter(initial),
        [r"'=1+1\x3b<img src=x onerror=alert(1)>'", "0x1e05"].into()
    );
}
