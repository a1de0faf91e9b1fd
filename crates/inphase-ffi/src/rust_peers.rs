//! Tests that a peer made through the C ABI and a Rust peer with typed handles agree on every type of value,
//! and on the ready-made models.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::fmt::Debug;
use std::mem::{MaybeUninit, zeroed};
use std::ptr::{null, null_mut};

use inphase::{
    Client, ClientEvent, ClientId, EntityId, Kind, LocalTime, Message, Property, Schema, Server, To, Transmit,
};
use inphase_movement::{Aircraft, Car, Character, CharacterSettings, Geometry, Level};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::client::bytes::inphase_client_create;
use crate::client::state::*;
use crate::client::{self, inphase_client_destroy};
use crate::event::InphaseEvent;
use crate::message::{InphaseMessage, InphaseTo};
use crate::property::{InphaseProperty, InphaseShape, InphaseWriter};
use crate::schema::*;
use crate::server::bytes::inphase_server_create;
use crate::server::state::*;
use crate::server::{self, InphaseServer, inphase_server_destroy, inphase_server_poll_event};
use crate::status::{InphaseStatus, inphase_last_error};
use crate::value::InphaseValueType::{self, *};

#[track_caller]
fn ok(status: InphaseStatus) {
    assert_eq!(status, InphaseStatus::InphaseOk, "{:?}", unsafe { CStr::from_ptr(inphase_last_error()) });
}

/// Runs for a second, on a link with no delay.
fn run(server: &mut Server, client: &mut Client, id: ClientId) {
    let start = server.now().as_nanos();
    for now in (1..=100).map(|frame| LocalTime::from_nanos(start + frame * 10_000_000)) {
        client.update(now);
        while let Some(transmit) = client.poll_transmit(now) {
            match transmit {
                Transmit::Datagram(bytes) => server.handle_datagram(id, bytes, now).unwrap(),
                Transmit::Message(bytes) => server.handle_message(id, bytes, now).unwrap(),
                Transmit::Close(reason) => panic!("{reason}"),
            }
        }
        server.update(now);
        while let Some((_, transmit)) = server.poll_transmit(now) {
            match transmit {
                Transmit::Datagram(bytes) => client.handle_datagram(bytes, now).unwrap(),
                Transmit::Message(bytes) => client.handle_message(bytes, now).unwrap(),
                Transmit::Close(reason) => panic!("{reason}"),
            }
        }
    }
}

fn c_property(name: &'static CStr, r#type: InphaseValueType, shape: InphaseShape) -> InphaseProperty {
    let (r#type, shape) = (MaybeUninit::new(r#type), MaybeUninit::new(shape));
    InphaseProperty { name: name.as_ptr(), r#type, shape, ..unsafe { zeroed() } }
}

unsafe fn c_schema(properties: &[InphaseProperty]) -> *mut InphaseSchema {
    let (properties, property_count) = (properties.as_ptr(), properties.len());
    let kind = InphaseKindConfig { properties, property_count, without_motion: true, ..Default::default() };
    let mut schema = null_mut();
    unsafe {
        ok(inphase_schema_create(c"game".as_ptr(), &mut schema));
        ok(inphase_schema_add_kind(schema, c"board".as_ptr(), &kind));
    }
    schema
}

/// A Rust server and a C client each write a value, and the client reads a map and a list of it.
unsafe fn check_c_client<T>(r#type: InphaseValueType, in_rust: &T, in_c: &[u8])
where
    T: Serialize + DeserializeOwned + Clone + PartialEq + Debug,
{
    let (down, up) = (Property::<T>::new("down"), Property::<T>::new("up").written_by_authority());
    let (map, list) = (Property::<BTreeMap<i16, T>>::map("map"), Property::<Vec<T>>::list("list"));
    let kind = Kind::new("board").without_motion().with_property(down).with_property(up);
    let schema = Schema::new("game").with_kind(kind.with_property(map).with_property(list));
    let mut server = Server::new(schema, Default::default()).unwrap();
    let peer = server.accept(LocalTime::ZERO).unwrap();

    let declared @ [c_down, c_up, c_map, c_list] = &[
        c_property(c"down", r#type, InphaseShape::Value),
        InphaseProperty {
            writer: MaybeUninit::new(InphaseWriter::InphaseWrittenByAuthority),
            ..c_property(c"up", r#type, InphaseShape::Value)
        },
        InphaseProperty {
            key_type: MaybeUninit::new(InphaseTypeI16),
            ..c_property(c"map", r#type, InphaseShape::Map)
        },
        c_property(c"list", r#type, InphaseShape::List),
    ];
    let (mut client, mut id, size) = (null_mut(), 0, in_c.len());
    unsafe {
        let schema = c_schema(declared);
        ok(inphase_client_create(schema, null(), &mut client));
        inphase_schema_destroy(schema);
        let play = |server: &mut Server| {
            ok(client::with_core(client, |core| {
                run(server, core, peer);
                Ok(())
            }));
        };
        play(&mut server);
        ok(client::owned::inphase_client_spawn_without_motion(client, c"board".as_ptr(), &mut id));
        ok(inphase_client_set_property(client, id, c_up, in_c.as_ptr().cast(), size));
        play(&mut server);
        let entity = EntityId::from_bits(id);
        assert_eq!(server.entity(entity).unwrap().property(up).as_ref(), Some(in_rust));

        server.set_property(entity, down, in_rust).unwrap();
        server.set_entry(entity, map, &-300, Some(in_rust)).unwrap();
        server.set_property(entity, list, vec![in_rust.clone(); 2]).unwrap();
        play(&mut server);
        let (mut read, mut count, key) = (vec![0xaa_u8; 4 * size], 0, -300_i16);
        let first = read.as_mut_ptr();
        let slot = |place: usize| first.add(place * size).cast::<c_void>();
        ok(inphase_client_property(client, id, c_down, slot(0), size, null_mut()));
        ok(inphase_client_entry(client, id, c_map, (&raw const key).cast(), 2, slot(1), size, null_mut()));
        ok(inphase_client_entries(client, id, c_list, null_mut(), 0, slot(2), size, 2, &mut count));
        assert_eq!((read, count), (in_c.repeat(4), 2));
        inphase_client_destroy(client);
    }
}

/// A C server and a Rust client each send a value, and the server sets a list of it.
unsafe fn check_c_server<T>(r#type: InphaseValueType, in_rust: &T, in_c: &[u8])
where
    T: Serialize + DeserializeOwned + Clone + PartialEq + Debug,
{
    let (list, note) = (Property::<Vec<T>>::list("list"), Message::<T>::new("note"));
    let schema = Schema::new("game").with_kind(Kind::new("board").without_motion().with_property(list));
    let mut client = Client::new(schema.with_message(note), Default::default()).unwrap();

    let c_list = c_property(c"list", r#type, InphaseShape::List);
    let (mut server, mut peer, mut id, size) = (null_mut::<InphaseServer>(), 0, 0, in_c.len());
    unsafe {
        let c_note = InphaseMessage { name: c"note".as_ptr(), r#type: MaybeUninit::new(r#type), ..zeroed() };
        let schema = c_schema(&[c_list]);
        ok(inphase_schema_add_message(schema, &c_note));
        ok(inphase_server_create(schema, null(), &mut server));
        inphase_schema_destroy(schema);
        ok(server::bytes::inphase_server_accept(server, 0, &mut peer));
        let play = |client: &mut Client| {
            ok(server::with_core(server, |core| {
                run(core, client, ClientId::from_bits(peer));
                Ok(())
            }));
        };
        play(&mut client);
        let (twice, everyone) = (in_c.repeat(2), MaybeUninit::new(InphaseTo::Everyone));
        ok(server::moving::inphase_server_spawn_without_motion(server, c"board".as_ptr(), &mut id));
        ok(inphase_server_set_entries(server, id, &c_list, null(), 0, twice.as_ptr().cast(), size, 2));
        ok(inphase_server_send(server, &c_note, everyone, 0, in_c.as_ptr().cast(), size, &id, 1));
        client.send(note, To::Server, in_rust).unwrap();
        play(&mut client);

        let seen = client.entity(EntityId::from_bits(id)).unwrap().property(list);
        assert_eq!(seen, Some(vec![in_rust.clone(); 2]));
        let heard = std::iter::from_fn(|| client.poll_event()).find_map(|event| match event {
            ClientEvent::Received(message) => note.read(&message),
            _ => None,
        });
        assert_eq!(heard.as_ref(), Some(in_rust));
        let (mut event, mut read) = (MaybeUninit::uninit(), vec![0xaa_u8; size]);
        while inphase_server_event_value(server, &c_note, read.as_mut_ptr().cast(), size, null_mut())
            == InphaseStatus::InphaseEmpty
        {
            ok(inphase_server_poll_event(server, event.as_mut_ptr(), size_of::<InphaseEvent>()));
        }
        assert_eq!(read, in_c);
        inphase_server_destroy(server);
    }
}

fn check<T>(r#type: InphaseValueType, in_rust: T, in_c: &[u8])
where
    T: Serialize + DeserializeOwned + Clone + PartialEq + Debug,
{
    unsafe {
        check_c_client(r#type, &in_rust, in_c);
        check_c_server(r#type, &in_rust, in_c);
    }
}

#[test]
fn c_and_rust_agree_on_numbers() {
    macro_rules! check_each {
        ($($type:ident $value:expr),*) => { $(check($type, $value, &$value.to_ne_bytes());)* };
    }
    check_each!(InphaseTypeU8 200_u8, InphaseTypeU16 300_u16, InphaseTypeU32 u32::MAX, InphaseTypeU64 u64::MAX);
    check_each!(InphaseTypeI8 i8::MIN, InphaseTypeI16 i16::MIN, InphaseTypeI32 70_000_i32, InphaseTypeI64 i64::MIN);
    check_each!(InphaseTypeF32 0.1_f32, InphaseTypeF64 f64::MIN);
}

#[test]
fn c_and_rust_agree_on_booleans_text_and_ids() {
    check(InphaseTypeBool, true, &[1]);
    check(InphaseTypeText, "café".to_owned(), c"café".to_bytes_with_nul());
    check(InphaseTypeText, String::new(), &[0]);
    check(InphaseTypeU32, ClientId::from_bits(300), &300_u32.to_ne_bytes());
    check(InphaseTypeEntity, EntityId::from_bits(300 << 32 | 7), &(300_u64 << 32 | 7).to_ne_bytes());
}

#[test]
fn a_rust_struct_is_its_postcard_bytes_in_c() {
    check(InphaseTypeBytes, (7_u8, 300_u16, "hi".to_owned()), &[7, 0xac, 0x02, 2, b'h', b'i']);
}

#[test]
fn a_c_client_predicts_a_rust_servers_ready_made_character_exactly() {
    use crate::movement::aircraft::settings::InphaseAircraftSettings;
    use crate::movement::car::settings::InphaseCarSettings;
    use crate::movement::character::settings::InphaseCharacterSettings;
    use crate::movement::character::*;
    use crate::movement::level::*;
    use crate::movement::shapes::*;

    let (centre, size) = (inphase::Vec3::new(0.0, -0.5, 0.0), inphase::Vec3::new(100.0, 1.0, 100.0));
    let (mut settings, mut floor) = (CharacterSettings::default(), Geometry::new());
    settings.walk_speed_mps = 3.0;
    floor.add_box(centre, inphase::Quat::IDENTITY, size).unwrap();
    let schema = Schema::new("game")
        .with_kind(Kind::new("car").with_model(Car::default()))
        .with_kind(Kind::new("plane").with_model(Aircraft::default()))
        .with_kind(Kind::new("player").with_model(Character::new(settings).unwrap()));
    let mut server = Server::new(schema, Default::default()).unwrap();
    server.set_world(Level::new(floor));
    let peer = server.accept(LocalTime::ZERO).unwrap();

    let character = InphaseCharacterSettings { walk_speed_mps: 3.0, ..Default::default() };
    let (aircraft, car) = (InphaseAircraftSettings::default(), InphaseCarSettings::default());
    // In another order than the server's, so that a kind's number must be this peer's own.
    let kinds = [
        (c"player", InphaseKindConfig { character: &character, ..Default::default() }),
        (c"plane", InphaseKindConfig { aircraft: &aircraft, ..Default::default() }),
        (c"car", InphaseKindConfig { car: &car, ..Default::default() }),
    ];
    let (mut schema, mut client, mut shapes, mut level, mut id) =
        (null_mut(), null_mut(), null_mut(), null_mut(), 0);
    unsafe {
        ok(inphase_schema_create(c"game".as_ptr(), &mut schema));
        for (name, kind) in &kinds {
            ok(inphase_schema_add_kind(schema, name.as_ptr(), kind));
        }
        ok(inphase_client_create(schema, null(), &mut client));
        ok(inphase_shapes_create(null(), &mut shapes));
        ok(inphase_shapes_add_box(shapes, &centre.into(), null(), &size.into()));
        ok(inphase_level_create(shapes, &mut level));
        ok(inphase_client_set_level(client, level));
        let play = |server: &mut Server| {
            ok(client::with_core(client, |core| {
                run(server, core, peer);
                Ok(())
            }));
        };
        play(&mut server);
        let spawn = crate::model::sessions::inphase_client_spawn_predicted;
        ok(spawn(client, c"player".as_ptr(), &Default::default(), null(), 0, &mut id));
        for forward in [1.0, 0.0] {
            let input = InphaseCharacterInput { forward, yaw_rad: 0.7, ..zeroed() };
            ok(inphase_client_set_character_input(client, id, &input, null(), 0));
            play(&mut server);
        }
        let (mut predicted, mut entity) = (zeroed(), zeroed());
        ok(inphase_client_character_state(client, id, &mut predicted, size_of_val(&predicted)));
        ok(client::entities::inphase_client_entity(client, id, &mut entity, size_of_val(&entity)));
        let truth = server.state::<Character>(EntityId::from_bits(id)).unwrap().position;
        assert_eq!((predicted.position, entity.kind_id), (truth.into(), 0));
        assert!((truth.length() - 3.0).abs() < 0.3, "{truth:?}");
        ok(client::with_core(client, |core| {
            assert_eq!(core.prediction_stats().corrections, 0);
            Ok(())
        }));
        inphase_client_destroy(client);
        inphase_level_destroy(level);
        inphase_shapes_destroy(shapes);
        inphase_schema_destroy(schema);
    }
}
