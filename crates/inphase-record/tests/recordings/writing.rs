//! Disks that are slow or full, and files that are in the way.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use inphase::{Kind, LocalTime, Motion, Schema, Server, ServerConfig, Vec3};
use inphase_record::{Error, Playback, Recorder, Recording};

use crate::scene::{PLANE, Scene, Scratch, circling};
use crate::skirmish::{FEED, Skirmish};

struct Disk {
    file: File,
    room_bytes: usize,
    /// Nothing is written while this has a sender.
    gate: Receiver<()>,
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.gate.recv().unwrap_err();
        if self.room_bytes == 0 {
            return Err(ErrorKind::StorageFull.into());
        }
        let count = self.file.write(&bytes[..bytes.len().min(self.room_bytes)])?;
        self.room_bytes -= count;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn recorder(scratch: &Scratch, room_bytes: usize, gate: Receiver<()>) -> Recorder {
    Recorder::new(Disk { file: File::create(&scratch.file).unwrap(), room_bytes, gate }).unwrap()
}

fn wait_for_writer(scratch: &Scratch) {
    let has_caught_up = |_: &u32| {
        std::thread::sleep(Duration::from_millis(20));
        Recording::open(&scratch.file).is_ok_and(|so_far| so_far.duration_s() > 10.0)
    };
    (0..6000).find(has_caught_up).expect("the writer carries on once the disk does");
}

#[test]
fn a_full_disk_is_reported_while_play_goes_on() {
    let (mut scene, scratch) = (Scene::new(), Scratch::new());
    let recorder = recorder(&scratch, 20_000, channel().1).waiting_for_disk();
    recorder.record_client(scene.lab.client_mut(scene.viewer), "viewer");
    scene.run_until(60.0);

    let shown = scene.lab.shown(scene.viewer, scene.plane).unwrap();
    assert!(shown.position.distance(circling(60.0).position) < 0.1);
    assert!(matches!(recorder.error(), Some(Error::Write(cause)) if cause.kind() == ErrorKind::StorageFull));
    assert!(recorder.finish().is_err());
    assert!((1.0..20.0).contains(&scratch.open().duration_s()));
}

#[test]
fn a_stuck_disk_holds_up_no_tick_and_loses_no_entity() {
    let (mut scene, scratch, (stuck, gate)) = (Scene::new(), Scratch::new(), channel());
    let recorder = recorder(&scratch, usize::MAX, gate);
    recorder.record_server(scene.lab.server_mut());
    scene.run_until(30.0);
    let late = scene.lab.server_mut().spawn(PLANE, Motion::at(Vec3::X), &[]).unwrap();
    scene.run_until(31.0);
    drop(stuck);
    wait_for_writer(&scratch);
    scene.run_until(36.0);
    recorder.finish().unwrap();

    let mut playback = Playback::new(scratch.open());
    assert!(playback.recording().warnings()[0].contains("The disk fell behind"));
    playback.seek(33.5).unwrap();
    assert!(playback.entity(late).is_some());
}

#[test]
fn properties_that_changed_while_the_disk_was_stuck_are_right_after_it() {
    let (mut skirmish, scratch, (stuck, gate)) = (Skirmish::new(), Scratch::new(), channel());
    let recorder = recorder(&scratch, usize::MAX, gate);
    recorder.record_server(skirmish.lab.server_mut());
    (0..200).for_each(|_| skirmish.step());
    let late = skirmish.lab.server_mut().spawn_without_motion("scoreboard").unwrap();
    skirmish.lab.server_mut().set_property(late, FEED, vec!["first".to_owned()]).unwrap();
    skirmish.run_for(1.0);
    drop(stuck);
    wait_for_writer(&scratch);
    skirmish.run_for(3.0);
    recorder.finish().unwrap();

    let mut playback = Playback::new(scratch.open());
    assert!(playback.recording().warnings()[0].contains("The disk fell behind"));
    assert_eq!(skirmish.played(&mut playback, 199, 2.0), skirmish.written[199].1);
    assert_eq!(playback.entity(late).unwrap().property(FEED).unwrap(), ["first"]);
}

#[test]
fn recording_changes_nothing_in_the_session() {
    let play = |scene: &mut Scene| {
        scene.kick_puck();
        scene.cut_off_viewer(3.0, 3.5);
        scene.run_until(4.0);
    };
    let (mut plain, mut recorded) = (Scene::new(), Scene::new());
    play(&mut plain);
    recorded.record(play);
    let outcome = |Scene { lab, viewer, plane, puck, .. }: Scene| {
        (lab.shown(viewer, plane), lab.shown(viewer, puck), lab.traffic_down(viewer).datagram_bytes)
    };
    assert_eq!(outcome(plain), outcome(recorded));
}

#[test]
fn a_client_whose_clock_steps_does_not_stretch_the_recording() {
    let mut scene = Scene::new();
    let scratch = scene.record_viewer(|scene| {
        scene.run_until(4.0);
        scene.lab.step_clock(scene.viewer, 3600.0);
        scene.run_until(12.0);
    });
    assert!((scratch.open().duration_s() - 10.0).abs() < 0.2);
}

#[test]
fn a_server_whose_clock_is_set_while_it_is_empty_starts_the_recording_there() {
    for start_s in [0.0, 9000.0] {
        let (scratch, schema) = (Scratch::new(), Schema::new("game").with_kind(Kind::new(PLANE)));
        let mut server = Server::new(schema, ServerConfig::default()).unwrap();
        let recorder = Recorder::create(&scratch.file).unwrap().waiting_for_disk();
        recorder.record_server(&mut server);
        let run = |server: &mut Server, from_s: f64| {
            (0..=150)
                .for_each(|tick| server.update(LocalTime::from_secs_f64(from_s + f64::from(tick) / 60.0)));
        };
        run(&mut server, 5000.0);
        server.update(LocalTime::from_secs_f64(start_s));
        server.spawn(PLANE, Motion::at(Vec3::X), &[]).unwrap();
        run(&mut server, start_s);
        recorder.finish().unwrap();
        assert!((scratch.open().duration_s() - 2.5).abs() < 0.01);
    }
}

#[test]
fn a_file_that_is_no_recording_is_left_alone() {
    let notes = Scratch::holding(b"t_s,x_m\n");
    assert!(Recorder::create(&notes.file).unwrap_err().to_string().contains("is not a recording"));
    assert_eq!(std::fs::read(&notes.file).unwrap(), b"t_s,x_m\n");
}

#[test]
fn every_earlier_recording_is_kept_and_one_in_progress_is_not_shared() {
    let scratch = Scene::new().record(|scene| scene.run_until(3.0));
    let (first, notes) = (std::fs::read(&scratch.file).unwrap(), scratch.file.with_extension("2"));
    std::fs::write(&notes, "notes").unwrap();

    let second = Recorder::create(&scratch.file).unwrap();
    assert_eq!(second.earlier_file().unwrap(), scratch.file.with_extension("1"));
    assert!(Recorder::create(&scratch.file).unwrap_err().to_string().contains("another recorder is writing"));
    second.finish().unwrap();

    let third = Recorder::create(&scratch.file).unwrap();
    assert_eq!(third.earlier_file().unwrap(), scratch.file.with_extension("3"));
    assert_eq!(third.earlier_file().unwrap().metadata().unwrap().len(), second.bytes_written());
    assert_eq!(std::fs::read(second.earlier_file().unwrap()).unwrap(), first);
    assert_eq!(std::fs::read(notes).unwrap(), b"notes");
}

#[test]
fn another_programs_mcap_file_is_left_alone() {
    let mut writer = mcap::Writer::new(io::Cursor::new(Vec::new())).unwrap();
    writer.write_metadata(&mcap::records::Metadata { name: "rosbag2".into(), metadata: [].into() }).unwrap();
    writer.finish().unwrap();
    let bag = writer.into_inner().into_inner();
    for bytes in [&bag[..], &bag[..12]] {
        let theirs = Scratch::holding(bytes);
        assert!(matches!(Recorder::create(&theirs.file), Err(Error::Format { .. })));
        assert_eq!(std::fs::read(&theirs.file).unwrap(), bytes);
    }
}

#[test]
fn a_recording_outlives_its_handle_and_ends_with_its_session() {
    let (mut scene, scratch) = (Scene::new(), Scratch::new());
    Recorder::create(&scratch.file).unwrap().waiting_for_disk().record_server(scene.lab.server_mut());
    scene.run_until(scene.lab.now_s() + 3.0);
    drop(scene);
    let recording = scratch.open();
    assert!((recording.duration_s() - 3.0).abs() < 0.1 && recording.warnings().is_empty());
}
