//! Every other reader of outside bytes: files, QUIC's frames and tokens, and FlightGear's packets. The first byte
//! chooses the reader.

#![no_main]

use std::io::sink;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use base64::prelude::*;
use inphase::{Geodetic, LocalTime};
use inphase_flightgear::{Encoding, Message, Position, Properties, Relay, RelayConfig, Value};
use inphase_fuzz::script;
use inphase_fuzz::world::{Reader, World};
use inphase_lab::{LinkTrace, MotionTrace};
use inphase_quic::ServerAddress;
use inphase_quic::fuzzing::{read_frames, verify_token};
use inphase_record::{Playback, Recorder, Recording, Selection};

const READERS: [fn(&[u8]); 6] = [csv, recording, flightgear, address, read_frames, quic_token];

libfuzzer_sys::fuzz_target!(init: inphase_fuzz::write_seeds("formats", seeds()), |input: &[u8]| {
    if let Some((&choice, bytes)) = input.split_first() {
        READERS[usize::from(choice) % READERS.len()](bytes);
    }
});

fn seeds() -> Vec<(u8, Vec<u8>)> {
    let texts = [
        (
            0,
            "t_s,x_m,y_m,z_m,qx,qy,qz,qw,vx_mps,vy_mps,vz_mps,flaps\n0,1,2,3,0,0,0,1,5,0,0,0.5\n0.1,1.5,2,3,0,0,0.6,0.8,5,0,0,1\n",
        ),
        (0, "\u{feff}t_s;up_ms;down_ms\r\n0;20,5;\"31\"\r\n0,1;;40\r\n"),
        (3, "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef@[::1]:4433"),
        (4, "\0\0\0\0\x05token\x01\0\0\0\x02hi\x02\0\0\0\x04bye\n"),
        (5, r#"{"typ":"JWT","alg":"HS256"}|{"sub":"pilot","exp":99999999999,"nbf":1.5,"aud":["game"]}"#),
    ];
    let made = [(1, recorded_session()), (2, formation(Encoding::V1)), (2, formation(Encoding::V2))];
    texts.into_iter().map(|(choice, text)| (choice, text.into())).chain(made).collect()
}

fn as_file(bytes: &[u8], read: impl FnOnce(&Path)) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path());
}

fn csv(bytes: &[u8]) {
    as_file(bytes, |file| {
        if let Ok(trace) = MotionTrace::read(file) {
            let (start_s, end_s) = (trace.start_s(), trace.end_s());
            for t_s in [start_s - 1.0, start_s, start_s.midpoint(end_s), end_s, end_s + 1.0] {
                assert!(
                    trace.position_at(t_s).is_finite() && trace.rotation_at(t_s).is_finite(),
                    "at {t_s} s"
                );
            }
        }
        let Ok(trace) = LinkTrace::read(file) else { return };
        for sent_s in [0.0, 0.3, 1e6] {
            for delay_ms in [trace.up_ms(sent_s), trace.down_ms(sent_s)].into_iter().flatten() {
                assert!(delay_ms.is_finite() && delay_ms >= 0.0, "{delay_ms} ms at {sent_s} s");
            }
        }
    });
}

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
        let (middle_s, mut playback) = (recording.duration_s() / 2.0, Playback::new(recording));
        let _ = playback.seek(middle_s);
        assert!(playback.entities().all(|entity| entity.shown().position.is_finite()));
    });
}

/// Rewritten without compression or checksums, which no mutation would survive.
fn recorded_session() -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (recorder, mut world) = (Recorder::create(&file).unwrap(), World::new(Reader::Server));
    recorder.record_server(&mut world.server.as_mut().unwrap().0);
    recorder.record_client(world.clients[1].as_mut().unwrap(), "player");
    world.record();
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

/// Two simulators take turns to send, and each must be able to read whatever it is sent.
fn flightgear(input: &[u8]) {
    let mut relay = Relay::new(RelayConfig::default()).unwrap();
    for packet in script::read(input) {
        // Only a name for the sender: no socket is opened.
        let from = SocketAddr::from((Ipv4Addr::LOCALHOST, 5001 + u16::from(packet.is_message)));
        let now = LocalTime::from_secs_f64(f64::from(packet.frame) / 10.0);
        for datagram in relay.handle_datagram(from, packet.bytes, now).unwrap_or_default() {
            if let Message::Position(position) = Message::decode(&datagram.bytes).unwrap() {
                std::hint::black_box((position.properties.iter().count(), position.properties.chat()));
            }
        }
        relay.status(now);
    }
}

fn formation(encoding: Encoding) -> Vec<u8> {
    let mut script = script::Writer::default();
    let values =
        [(100, Value::Float(0.5)), (1500, Value::Int(7000)), (10002, Value::Text(b"hello".to_vec()))];
    for frame in 0..10 {
        let is_wing = frame % 2 == 1;
        let callsign = if is_wing { "WING" } else { "LEAD" }.parse().unwrap();
        let mut position = Position::new(callsign, "Aircraft/ufo/Models/ufo.xml".parse().unwrap());
        position.position = Geodetic::new(45.0, -30.0, 1500.0 + f64::from(frame)).to_ecef();
        (position.time_s, position.velocity) = (f64::from(frame) / 10.0, [0.0, 0.0, 10.0]);
        position.properties = Properties::encode(encoding, &values).unwrap();
        script.add(frame, is_wing, &position.encode());
    }
    script.script
}

fn address(bytes: &[u8]) {
    if let Ok(address) = String::from_utf8_lossy(bytes).parse::<ServerAddress>() {
        assert!(address.to_string().parse::<ServerAddress>().is_ok(), "{address}");
    }
}

/// The header and the claims are JSON on either side of a bar. Anything else is taken as a whole token.
fn quic_token(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let encode = |part| BASE64_URL_SAFE_NO_PAD.encode(part);
    let token = text.split_once('|').map(|(header, claims)| [header, claims].map(encode).join("."));
    verify_token(token.as_deref().unwrap_or(&text));
}
