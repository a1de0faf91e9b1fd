use inphase::{Geodetic, Quat, Vec3};
use proptest::prelude::*;

use super::{FOOT_M, decode, recorded};
use crate::{Callsign, Encoding, Error, Message, Properties, Value};

#[test]
fn recorded_datagrams_agree_with_their_senders_state() {
    for (datagram, [latitude, longitude, feet, heading, pitch, roll, north, east, down]) in recorded() {
        let (position, place) = (decode(&datagram), Geodetic::new(latitude, longitude, feet * FOOT_M));
        let (body, level) = (position.body(), place.north_east_down());
        let attitude =
            Quat::from_heading_pitch_roll(heading.to_radians(), pitch.to_radians(), roll.to_radians());
        // FlightGear turns degrees into radians in single precision, which moves it by 4.3 cm.
        assert!(body.position.distance(place.to_ecef()) < 0.045);
        assert!(body.rotation.angle_between(level * attitude).to_degrees() < 1e-4);
        // The ufo misreports its own speeds.
        if position.model_path.as_bytes() == b"Aircraft/c172p/Models/c172p.xml" {
            assert!(body.velocity.distance(level * Vec3::new(north, east, down) * FOOT_M) < 1e-4);
        }
        assert_eq!(
            (position.callsign.as_bytes(), position.range_nm, position.lag_s),
            (&b"TEST1"[..], 100, 0.1)
        );
    }
}

#[test]
fn recorded_datagrams_are_rebuilt_byte_for_byte_from_their_values() {
    for (datagram, _) in recorded() {
        let mut position = decode(&datagram);
        let entries: Vec<_> = position.properties.iter().collect();
        position.properties = Properties::encode(position.properties.encoding(), &entries).unwrap();
        assert_eq!(hex::encode(position.encode()), hex::encode(&datagram));
    }
}

#[test]
fn both_encodings_give_the_livery_the_gear_and_the_chat() {
    for (index, encoding, chat) in [(3, Encoding::V2, "hello v2!"), (5, Encoding::V1, "hello v1!")] {
        let properties = decode(&recorded()[index].0).properties;
        let entries: Vec<_> = properties.iter().collect();
        assert_eq!((properties.encoding(), properties.chat()), (encoding, Some(chat.into())));
        assert!(entries.contains(&(1101, Value::Text(b"4X-CHV_HD_livery".into()))));
        assert!(entries.contains(&(201, Value::Float(1.0))));
    }
}

#[test]
fn an_unknown_id_ends_the_list_and_still_travels() {
    let mut bytes = Properties::saying("hi").unwrap().as_bytes().to_vec();
    bytes.extend([0x7f, 0x7f, 0, 1, 0, 10, 0, 2]);
    let mut position = decode(&recorded()[0].0);
    position.properties = Properties::from_bytes(&bytes).unwrap();
    assert_eq!(position.properties.iter().count(), 1);
    assert!(position.encode().ends_with(&bytes));
}

#[test]
fn each_fault_in_a_datagram_is_named() {
    let good = recorded().swap_remove(0).0;
    let with = |offset: usize, bytes: &[u8]| [&good[..offset], bytes, &good[offset + bytes.len()..]].concat();
    for (datagram, fault) in [
        (good[..31].to_vec(), "32 to 1,200 bytes"),
        (vec![0; 1201], "32 to 1,200 bytes"),
        (with(0, b"SFGF"), "FGFS"),
        (with(7, &[2]), "version"),
        (good[..300].to_vec(), "its length"),
        (with(12, &231_u32.to_be_bytes())[..231].to_vec(), "cut short"),
        (with(24, &[0]), "no callsign"),
        (with(128, &f64::INFINITY.to_be_bytes()), "its time"),
        (with(152, &f64::NAN.to_be_bytes()), "its position"),
        (with(184, &1e30_f32.to_be_bytes()), "its motion"),
    ] {
        let error = Message::decode(&datagram).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn what_cannot_be_encoded_is_refused() {
    let encode = |id, value| Properties::encode(Encoding::V1, &[(id, value)]);
    assert_eq!(encode(7, Value::Int(1)), Err(Error::NoSuchProperty(7)));
    assert_eq!(encode(100, Value::Int(1)), Err(Error::NoSuchProperty(100)));
    assert!(matches!(encode(10002, Value::Text(vec![b'a'; 300])), Err(Error::TooLong { .. })));
    assert_eq!(
        "LEADER12".parse::<Callsign>().unwrap_err().to_string(),
        "a callsign can have at most 7 bytes"
    );
}

#[test]
fn a_callsign_prints_as_one_harmless_word() {
    assert_eq!("#a@\n\u{1b} b".parse::<Callsign>().unwrap().to_string(), "%23a%40%0A%1B%20b");
}

fn entry() -> impl Strategy<Value = (u16, Value)> {
    prop_oneof![
        (-32767..=32767).prop_map(|number| (10500, Value::Int(number))),
        any::<i32>().prop_map(|number| (10300, Value::Int(number))),
        (-1e9..1e9_f32).prop_map(|number| (10200, Value::Float(number))),
        (-32767..=32767_i16).prop_map(|steps| (300, Value::Float(f32::from(steps) / 10.0))),
        prop::collection::vec(any::<u8>(), 0..20).prop_map(|text| (10100, Value::Text(text))),
    ]
}

proptest! {
    #[test]
    fn any_list_survives_either_encoding(entries in prop::collection::vec(entry(), 0..10)) {
        for encoding in [Encoding::V1, Encoding::V2] {
            let properties = Properties::encode(encoding, &entries).unwrap();
            prop_assert_eq!(&properties.iter().collect::<Vec<_>>(), &entries);
        }
    }

    #[test]
    fn a_damaged_datagram_is_refused_or_read_consistently(
        which in 0..6_usize,
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..12),
    ) {
        let mut datagram = recorded().swap_remove(which).0;
        damage.iter().for_each(|(at, byte)| *at.get_mut(&mut datagram) = *byte);
        if let Ok(Message::Position(position)) = Message::decode(&datagram) {
            prop_assert!(position.properties.iter().count() <= datagram.len() / 4);
            prop_assert_eq!(decode(&position.encode()), *position);
        }
    }
}

#[test]
fn blending_changes_only_finite_real_numbers_that_both_lists_have() {
    let list = |entries: &[(u16, Value)]| Properties::encode(Encoding::V2, entries).unwrap();
    let (text, float) =
        (|text: &str| (10002, Value::Text(text.into())), |id, value| (id, Value::Float(value)));
    let from = list(&[text("a"), float(300, -10.0), float(10200, 0.0), float(10201, f32::NAN)]);
    let to = |first, second| {
        list(&[text("longer"), float(100, 1.0), float(300, first), float(10200, second), float(10201, 5.0)])
    };
    assert_eq!(to(30.0, 8.0).blended_from(&from, 0.25), to(0.0, 2.0));
}
