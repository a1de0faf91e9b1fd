//! A server whose schema has grown still takes the clients of an earlier build.

use inphase::model::CuePolicy;
use inphase::{
    Authority, ClientEvent, DisconnectCause, Error, Kind, Message, Property, Schema, ServerConfig, Signal, To,
};
use inphase_lab::{Peer, PeerId};

use crate::lobby::{Lobby, SEEDS, bad_link, moving, with_grace};
use crate::scene::largest;
use crate::walker::{Keys, WALKER, Walker, ahead};

const HEALTH: Property<u16> = Property::new("health");
const CALLSIGN: Property<String> = Property::new("callsign").written_by_authority();
const PAINT: Property<u32> = Property::new("paint").written_by_authority();
const FUEL: Property<f32> = Property::new("fuel");
const CHAT: Message<String> = Message::new("chat").between_players();
const BUY: Message<u32> = Message::new("buy");
const EMOTE: Message<u8> = Message::new("emote").between_players();

fn old_car() -> Kind {
    let car = Kind::new("car").with_signal(Signal::unit("throttle")).with_signal(Signal::integer("gear"));
    car.with_property(HEALTH).with_property(CALLSIGN).claimable()
}

fn old() -> Schema {
    Schema::new("game")
        .with_kind(old_car())
        .with_kind(Walker::PLAIN.kind())
        .with_message(CHAT)
        .with_message(BUY)
}

/// Everything that the old one has is at another place in its list.
fn new() -> Schema {
    let signals = [Signal::boolean("lights"), Signal::integer("gear"), Signal::unit("throttle").control()];
    let car = signals.into_iter().fold(Kind::new("car"), Kind::with_signal).claimable();
    let car = car.with_property(PAINT).with_property(FUEL).with_property(CALLSIGN).with_property(HEALTH);
    Schema::new("game")
        .with_kind(Kind::new("ferry").with_property(HEALTH))
        .with_kind(Kind::new("robot").with_model(Walker::PLAIN).simulated_by_viewers())
        .with_kind(Kind::new(WALKER).with_signal(Signal::integer("hat")).with_model(Walker::PLAIN))
        .with_kind(car.with_send_rate_hz(12.0).with_precision(0.01, 0.5))
        .with_message(EMOTE)
        .with_message(BUY)
        .with_message(CHAT)
}

fn mixed(seed: u64) -> (Lobby, [PeerId; 2]) {
    let mut lobby = Lobby::of(new(), with_grace(), seed);
    let peers = lobby.join([Peer::on(bad_link()).with_schema(old()), Peer::on(bad_link())]);
    (lobby, peers)
}

#[test]
fn an_older_client_passes_over_what_it_lacks_and_its_handles_are_still_right() {
    for seed in SEEDS {
        let (mut lobby, [older, newer]) = mixed(seed);
        let (car_kind, gear) = (old().kind("car").unwrap(), old().signal("car", "gear").unwrap());
        let [ferry, car] = ["ferry", "car"].map(|kind| lobby.spawn(newer, kind, moving(0.0, 10.0)));
        lobby.server().spawn("robot", moving(0.0, 0.0), &[]).unwrap();
        lobby.client(newer).set_signal(car, "gear", 3.0).unwrap();
        lobby.client(newer).set_signal(car, "lights", 1.0).unwrap();
        lobby.play(2.0);
        assert_eq!(lobby.heard(older, |event| Some(event.clone())), [ClientEvent::Appeared(car)]);

        lobby.server().set_property(car, FUEL, 0.5).unwrap();
        lobby.server().set_property(car, HEALTH, 90).unwrap();
        lobby.server().set_property(ferry, HEALTH, 900).unwrap();
        lobby.client(newer).raise_cue(ferry, b"horn", CuePolicy::EVERYONE).unwrap();
        lobby.client(newer).send(EMOTE, To::Everyone, 1).unwrap();
        lobby.client(newer).send(CHAT, To::Everyone, "hello".to_owned()).unwrap();
        lobby.client(newer).despawn(ferry).unwrap();
        let to = To::Client(lobby.id(newer));
        lobby.client(older).send(CHAT, to, "hi".to_owned()).unwrap();
        lobby.play(2.0);
        let mut heard = lobby.heard(older, |event| match event {
            ClientEvent::PropertyChanged { property, .. } if *property == HEALTH => Some("health".to_owned()),
            ClientEvent::Received(message) if message.id == CHAT.id() => CHAT.read(message),
            other => panic!("{other:?}"),
        });
        heard.sort();
        assert_eq!(heard, ["health", "hello"]);
        let chat = |event: &ClientEvent| {
            if let ClientEvent::Received(message) = event { CHAT.read(message) } else { None }
        };
        assert!(lobby.heard(newer, chat).contains(&"hi".to_owned()));

        let truth = lobby.lab.server().entity(car).unwrap();
        let seen = lobby.lab.client(older).entity(car).unwrap();
        assert_eq!(
            (seen.kind_id(), seen.signal(gear), seen.property(HEALTH)),
            (car_kind, Some(3.0), Some(90))
        );
        assert!(seen.shown().position.distance(truth.estimate(seen.shown().time).position) < 0.1);
        assert_eq!(lobby.lab.traffic_down(older).refused + lobby.lab.traffic_up(older).refused, 0);
    }
}

#[test]
fn an_older_owner_keeps_and_hands_on_the_signal_and_the_property_that_it_does_not_know() {
    for seed in SEEDS {
        let (mut lobby, [older, newer]) = mixed(seed);
        let (gear, older_id, newer_id) =
            (old().signal("car", "gear").unwrap(), lobby.id(older), lobby.id(newer));
        let car = lobby.spawn(newer, "car", moving(0.0, 10.0));
        lobby.client(newer).set_signal(car, "lights", 1.0).unwrap();
        lobby.client(newer).set_property(car, PAINT, 0xff_8800).unwrap();
        lobby.play(1.0);
        lobby.client(newer).hand_over(car, older_id).unwrap();
        lobby.play(2.0);
        lobby.client(older).set_signal(car, gear, 4.0).unwrap();
        lobby.client(older).set_property(car, CALLSIGN, "Veteran".to_owned()).unwrap();
        let own = lobby.client(older).spawn(old().kind("car").unwrap(), moving(5.0, 0.0), &[]).unwrap();
        lobby.client(older).release_authority(own).unwrap();
        lobby.play(1.0);
        let older = lobby.rejoin(older);
        lobby.client(older).hand_over(car, newer_id).unwrap();
        lobby.play(2.0);

        let client = lobby.client(newer);
        let seen = client.entity(car).unwrap();
        assert!(seen.is_owned());
        assert_eq!(["lights", "gear"].map(|name| seen.signal(name)), [Some(1.0), Some(4.0)]);
        assert_eq!(
            (seen.property(PAINT), seen.property(CALLSIGN)),
            (Some(0xff_8800), Some("Veteran".into()))
        );
        assert_eq!(
            client.entity(own).map(|own| (own.kind(), own.signal("lights"))),
            Some(("car", Some(0.0)))
        );
    }
}

#[test]
fn an_older_client_predicts_a_model_whose_signals_have_moved() {
    for seed in SEEDS {
        let (mut lobby, [older, newer]) = mixed(seed);
        let walker = lobby.client(older).spawn_predicted(WALKER, moving(0.0, 0.0), &[]).unwrap();
        lobby.play(3.0);
        lobby.server().set_signal(walker, "hat", 9.0).unwrap();
        let before = lobby.client(older).prediction_stats().corrections;
        lobby.client(older).set_input::<Walker>(walker, Keys { taps: 2, ..ahead(0.0) }).unwrap();
        lobby.play(3.0);
        assert_eq!(lobby.client(older).prediction_stats().corrections, before);
        let taps = old().signal(WALKER, "taps").unwrap();
        assert_eq!(
            [older, newer].map(|peer| lobby.client(peer).entity(walker).unwrap().signal(taps)),
            [Some(2.0); 2]
        );
        assert_eq!(lobby.client(newer).entity(walker).unwrap().signal("hat"), Some(9.0));
    }
}

#[test]
fn an_older_client_sees_and_moves_a_rider_on_a_base_of_a_kind_that_it_lacks() {
    for seed in SEEDS {
        let (mut lobby, [older, newer]) = mixed(seed);
        let [ferry, car] = ["ferry", "car"].map(|kind| lobby.spawn(newer, kind, moving(0.0, 10.0)));
        lobby.board(newer, car, ferry, 3.0);
        lobby.play(3.0);
        let id = lobby.id(older);
        for is_owner in [false, true] {
            let mut errors_m = Vec::new();
            lobby.run(3.0, |lobby, peer| {
                if peer == older {
                    let (rider, now) =
                        (lobby.lab.client(older).entity(car).unwrap(), lobby.lab.client(older).now());
                    let base = lobby.lab.server().entity(ferry).unwrap().estimate(now);
                    errors_m.push(rider.estimate(now).position.x - base.position.x - 3.0);
                }
            });
            assert!(largest(errors_m) < 0.2);
            assert_eq!((lobby.seen(older), lobby.client(older).controls(car)), (vec![car], is_owner));
            lobby.server().set_authority(car, Authority::Owner(id)).unwrap();
        }
        assert_eq!(lobby.server().entity(car).unwrap().base(), Some(ferry));
        let given = lobby.server().set_authority(ferry, Authority::Owner(id));
        assert!(matches!(given, Err(Error::KindUnknownToClient { .. })));
    }
}

#[test]
fn a_client_with_no_models_takes_another_tick_rate() {
    let mut lobby = Lobby::of(new().with_tick_rate_hz(30.0), ServerConfig::default(), 1);
    let older = lobby
        .lab
        .connect(Peer::on(bad_link()).with_schema(Schema::new("game").with_kind(old_car())))
        .unwrap();
    lobby.client(older).set_world(7_u8);
    lobby.play(2.0);
    assert!(lobby.client(older).is_joined());
    assert_eq!(lobby.client(older).world_mut(), Some(&mut 7_u8));
}

#[test]
fn each_real_conflict_is_refused_by_name() {
    let with = |kind: Kind| Schema::new("game").with_kind(kind);
    let car = || Kind::new("car");
    let conflicts = [
        (Schema::new("other game").with_kind(car()), r#"the name is "game" on the server and "other game""#),
        (old().with_tick_rate_hz(30.0), "the tick rate is 60.0 on the server and 30.0"),
        (with(Kind::new("blimp")), r#"the client has a kind "blimp""#),
        (with(car().without_motion()), r#"in kind "car", having motion"#),
        (with(car().with_signal(Signal::unit("horn"))), r#"in kind "car", the client has a signal "horn""#),
        (with(car().with_signal(Signal::float("gear"))), r#"in kind "car", in signal "gear", the range"#),
        (with(car().with_property(Property::<f32>::new("health"))), r#"in property "health""#),
        (with(car().with_property(HEALTH.written_by_authority())), r#"in property "health""#),
        (with(car().with_model(Walker::PLAIN)), r#"the model is "none" on the server and "Walker""#),
        (with(car()).with_message(Message::<u8>::new("buy")), r#"in message "buy", the type"#),
        (with(car()).with_message(Message::<u8>::new("sell")), r#"the client has a message "sell""#),
    ];
    let mut lobby = Lobby::of(new(), ServerConfig::default(), 1);
    for (schema, wanted) in conflicts {
        let [peer] = lobby.join([Peer::on(bad_link()).with_schema(schema)]);
        let (cause, reason) = lobby.disconnection(peer).unwrap();
        assert!(cause == DisconnectCause::WrongSchema && reason.contains(wanted), "{cause:?}: {reason}");
        assert_eq!(lobby.story(lobby.id(peer)), ["refused: WrongSchema"]);
    }
}
