//! Browsers: who gets a session, what it carries, how it ends, and the certificate that they are shown.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use inphase::{DisconnectCause, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES};
use inphase_lab::Link;
use proptest::collection::vec;
use proptest::prelude::*;
use quinn_proto::Dir;
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::{CertificateDer, UnixTime};
use wtransport_proto::headers::Headers;

use super::admission::certified_identity;
use super::browser::{STREAM_HEADER, frame, http_frame, request};
use super::network::Network;
use crate::address::Trust;
use crate::identity::cryptography;
use crate::protocol::{Close, ConnectionId, Event};
use crate::{Admission, Origins, ServerAddress, ServerOptions, TokenKey};

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
const LOCAL_PAGE: &str = "http://localhost:5173";

/// Makes this request, shows this token if it is answered, and returns the page's index a second later.
fn visit(network: &mut Network, request: Vec<u8>, token: &str) -> usize {
    let page = network.browse(&network.browser_trust(), request, Link::from_rtt_ms(50.0));
    network.pages[page].browser.send_frame(0, token.as_bytes());
    network.run_s(1.0);
    page
}

fn with_one_page() -> (Network, ConnectionId) {
    let mut network = Network::new(ServerOptions::default());
    visit(&mut network, request("/inphase/1", LOCAL_PAGE), "");
    let [(id, Event::Opened { subject: None })] = network.server_events()[..] else { panic!("not admitted") };
    (network, id)
}

fn heard_close(network: &mut Network) -> Option<Close> {
    network.server_events().into_iter().find_map(|(_, event)| match event {
        Event::Closed(why) => Some(why),
        _ => None,
    })
}

/// By the dates in it, as a verifier reads them.
fn is_valid(certificate: &CertificateDer<'static>, date: SystemTime) -> bool {
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let verifier =
        WebPkiServerVerifier::builder_with_provider(Arc::new(roots), cryptography()).build().unwrap();
    let date = UnixTime::since_unix_epoch(date.duration_since(SystemTime::UNIX_EPOCH).unwrap());
    verifier.verify_server_cert(certificate, &[], &"inphase".try_into().unwrap(), &[], date).is_ok()
}

#[test]
fn only_a_page_from_an_allowed_origin_gets_a_session() {
    let named = Origins::new(["https://game.example"]).unwrap();
    for (origins, origin, status) in [
        (Origins::default(), LOCAL_PAGE, Some(200)),
        (Origins::default(), "https://game.example", Some(403)),
        (Origins::default(), "null", Some(403)),
        (named.clone(), "https://game.example", Some(200)),
        (named, LOCAL_PAGE, Some(403)),
        (Origins::none(), LOCAL_PAGE, None),
    ] {
        let mut network = Network::new(ServerOptions::default().with_origins(origins));
        visit(&mut network, request("/inphase/1?room=3", origin), "");
        network.run_s(3.0);
        let is_admitted = status == Some(200);
        assert_eq!(network.pages[0].browser.status(), status, "{origin}");
        assert_eq!(network.server_events().len(), usize::from(is_admitted));
        assert_eq!(network.server.stats().admissions_failed, u64::from(!is_admitted));
        let document = network.discovery.document(Some(origin)).unwrap();
        assert!(document.ends_with(&format!("\"origin_allowed\":{is_admitted}}}")), "{document}");
    }
}

#[test]
fn a_token_sent_ahead_of_the_request_does_not_pass_the_check_of_origin() {
    let mut network = Network::new(ServerOptions::default());
    visit(&mut network, Vec::new(), "");
    let browser = &mut network.pages[0].browser;
    browser.open_stream(Dir::Uni, &[&STREAM_HEADER[..], &frame(0, b"")].concat());
    network.run_s(0.5);
    let browser = &mut network.pages[0].browser;
    let mut stream = browser.quic.send_stream(browser.request_stream.unwrap());
    stream.write(&request("/inphase/1", "https://game.example")).unwrap();
    network.run_s(0.5);
    assert_eq!((network.pages[0].browser.status(), network.server_events()), (Some(403), vec![]));
}

#[test]
fn any_other_request_is_not_found() {
    let get: Headers =
        [(":method", "GET"), (":scheme", "https"), (":path", "/inphase/1")].into_iter().collect();
    for request in
        [request("/", LOCAL_PAGE), request("/inphase/2", LOCAL_PAGE), http_frame(&get.generate_frame())]
    {
        let mut network = Network::new(ServerOptions::default());
        visit(&mut network, request, "");
        assert_eq!((network.pages[0].browser.status(), network.server_events()), (Some(404), vec![]));
    }
}

#[test]
fn a_page_needs_a_good_token_like_anyone_else() {
    let key = TokenKey::new([1; 32]).unwrap();
    let mut network = Network::new(ServerOptions::default().with_admission(Admission::Token(key.clone())));
    visit(&mut network, request("/inphase/1", LOCAL_PAGE), "");
    assert_eq!(
        network.pages[0].browser.take_frames(),
        [(3, b"\x08this server needs an admission token".to_vec())]
    );
    visit(&mut network, request("/inphase/1", LOCAL_PAGE), &key.issue("p1", HOUR).unwrap());
    let [(id, Event::Opened { .. })] = network.server_events()[..] else { panic!("exactly one is admitted") };
    let peer = network.server.peer(id).unwrap();
    assert_eq!((peer.subject.as_deref(), peer.is_browser), (Some("p1"), true));
}

#[test]
fn a_page_that_shows_no_token_is_told_after_five_seconds_and_then_forgotten() {
    let mut network = Network::new(ServerOptions::default());
    network.browse(&network.browser_trust(), request("/inphase/1", LOCAL_PAGE), Link::from_rtt_ms(50.0));
    network.run_s(4.9);
    assert_eq!(network.pages[0].browser.closed(), None);
    network.run_s(0.3);
    assert_eq!(network.pages[0].browser.closed(), Some((11, "not admitted in time".into())));
    network.run_s(3.0);
    assert!(network.pages[0].browser.quic.is_closed());
    assert_eq!((network.server.stats().admissions_failed, network.server_events()), (1, vec![]));
}

#[test]
fn the_longest_datagram_and_messages_travel_both_ways() {
    let (mut network, id) = with_one_page();
    let (datagram, message) = (vec![7; MAX_DATAGRAM_BYTES], vec![9; MAX_MESSAGE_BYTES]);
    network.pages[0].browser.send_datagram(&datagram);
    network.server.send_datagram(network.now, id, datagram.clone().into());
    network.run_s(0.1);
    network.pages[0].link = Link::from_rtt_ms(50.0).with_loss_percent(5.0);
    for message in [&message[..], b"hit"] {
        network.pages[0].browser.send_frame(1, message);
        network.server.send_message(network.now, id, message);
    }
    network.run_s(5.0);
    assert_eq!(network.pages[0].browser.take_datagrams(), [&datagram]);
    assert_eq!(network.pages[0].browser.take_frames(), [(1, message.clone()), (1, b"hit".to_vec())]);
    let events = network.server_events();
    let [
        (_, Event::Datagram { bytes: first, .. }),
        (_, Event::Message { bytes: second, .. }),
        (_, Event::Message { bytes: third, .. }),
    ] = &events[..]
    else {
        panic!("{} events", events.len())
    };
    assert!(*first == datagram && *second == message && *third == b"hit"[..]);
}

#[test]
fn a_page_has_the_same_limit_on_datagrams_and_those_of_no_session_are_dropped() {
    let (mut network, _) = with_one_page();
    for stray in [&b""[..], b"\x01x", b"\xff"] {
        network.pages[0].browser.quic.datagrams().send(stray.into(), false).unwrap();
    }
    network.run_s(1.0);
    assert_eq!(network.server_events(), []);
    let mut taken = 0;
    for _ in 0..1000 {
        (0..10).for_each(|_| network.pages[0].browser.send_datagram(b"x"));
        network.step();
        taken += network.server_events().len();
    }
    assert!((2300..=2500).contains(&taken), "{taken} of 10,000 in a second");
}

#[test]
fn a_server_that_stops_gives_a_page_its_last_messages_and_then_the_reason() {
    let (mut network, id) = with_one_page();
    network.server.send_message(network.now, id, b"final score");
    network.server.close_all(network.now, &Close::new(DisconnectCause::ShuttingDown, "bye"));
    network.run_s(0.1);
    let browser = &mut network.pages[0].browser;
    assert_eq!(browser.take_frames(), [(1, b"final score".to_vec()), (3, b"\x0abye".to_vec())]);
    browser.close(10, "");
    network.run_s(0.1);
    assert!(network.server.all_closed() && network.pages[0].browser.quic.is_closed());
}

#[test]
fn a_page_that_leaves_by_its_last_frame_has_its_session_ended() {
    let (mut network, _) = with_one_page();
    network.pages[0].browser.send_frame(3, b"\x01done");
    network.run_s(0.1);
    assert_eq!(heard_close(&mut network), Some(Close::new(DisconnectCause::Left, "done")));
    assert_eq!(network.pages[0].browser.closed(), Some((1, "done".into())));
}

#[test]
fn a_closed_page_has_left_even_if_its_streams_are_reset_before_its_reason_comes() {
    let (mut network, id) = with_one_page();
    let browser = &mut network.pages[0].browser;
    browser.quic.send_stream(browser.message_stream.unwrap()).reset(0u32.into()).unwrap();
    network.run_s(0.3);
    network.server.send_message(network.now, id, b"still there?");
    // Only the server may say that it kicked someone.
    network.pages[0].browser.close(2, "closed\nforged");
    network.run_s(0.1);
    assert_eq!(heard_close(&mut network), Some(Close::new(DisconnectCause::Left, "closed forged")));
}

#[test]
fn a_session_that_ends_with_no_code_is_a_lost_connection() {
    let (mut network, _) = with_one_page();
    let browser = &mut network.pages[0].browser;
    browser.quic.send_stream(browser.request_stream.unwrap()).finish().unwrap();
    network.run_s(0.1);
    assert_eq!(heard_close(&mut network).unwrap().cause, DisconnectCause::ConnectionLost);
}

#[test]
fn a_page_that_breaks_the_protocol_is_told_how() {
    for reason in [
        "received an unexpected frame",
        "the page opened a second stream",
        "received a stream of an unknown session",
        "received a second request",
        "the other side ended its message stream",
    ] {
        let (mut network, _) = with_one_page();
        let browser = &mut network.pages[0].browser;
        let (requests, messages) = (browser.request_stream.unwrap(), browser.message_stream.unwrap());
        match reason {
            "received an unexpected frame" => browser.send_frame(9, b""),
            "the page opened a second stream" => _ = browser.open_stream(Dir::Uni, &STREAM_HEADER),
            "received a stream of an unknown session" => _ = browser.open_stream(Dir::Uni, &[0x40, 0x54, 4]),
            "received a second request" => {
                _ = browser.quic.send_stream(requests).write(&request("/", LOCAL_PAGE))
            }
            _ => browser.quic.send_stream(messages).finish().unwrap(),
        }
        network.run_s(2.5);
        assert_eq!(heard_close(&mut network), Some(Close::new(DisconnectCause::ProtocolError, reason)));
        assert_eq!(network.pages[0].browser.closed(), Some((13, reason.into())));
    }
}

#[test]
fn for_four_weeks_each_certificate_is_announced_four_days_ahead_and_nobody_is_cut_off() {
    let (mut network, first) = with_one_page();
    let native = network.open(Link::from_rtt_ms(50.0));
    let (mut announced, mut shown) = (Vec::new(), Vec::new());
    for day in 0..29 {
        *network.date.lock().unwrap() += DAY;
        let date = *network.date.lock().unwrap();
        announced.push(network.discovery.digests().unwrap());
        let page = visit(&mut network, request("/inphase/1", LOCAL_PAGE), "");
        assert!(matches!(network.server_events()[..], [(_, Event::Opened { .. })]));
        let certificate = network.pages.remove(page).browser.certificate();
        let digest = crate::Fingerprint::of(&certificate);
        assert!(announced.iter().rev().take(5).all(|digests| digests.contains(&digest)), "day {day}");
        assert!(is_valid(&certificate, date - 4 * DAY) && is_valid(&certificate, date + 4 * DAY));
        if !shown.contains(&digest) {
            let valid_days =
                (0..30).filter(|&day| is_valid(&certificate, date - 15 * DAY + day * DAY)).count();
            assert_eq!(valid_days, 13);
            shown.push(digest);
        }
    }
    assert_eq!(shown.len(), 8);
    assert!(network.server.peer(first).is_some() && !network.server.peer(native).unwrap().is_browser);
}

#[test]
fn after_a_year_asleep_or_a_date_set_back_the_certificate_is_valid_at_once() {
    let mut network = Network::new(ServerOptions::default());
    let start = *network.date.lock().unwrap();
    for date in [start, start + 365 * DAY, start - 365 * DAY] {
        *network.date.lock().unwrap() = date;
        let page = visit(&mut network, request("/inphase/1", LOCAL_PAGE), "");
        assert!(is_valid(&network.pages[page].browser.certificate(), date));
    }
}

#[test]
fn with_a_certificate_from_an_authority_a_page_needs_no_digest() {
    let folder = tempfile::tempdir().unwrap();
    let ca_file = folder.path().join("ca.pem");
    let mut network =
        Network::new(ServerOptions::default().with_identity(certified_identity(&ca_file, "game.test")));
    let trust: Trust = ServerAddress::certified("server", "game.test", &ca_file).unwrap().trust;
    network.browse(&trust, request("/inphase/1", LOCAL_PAGE), Link::from_rtt_ms(50.0));
    network.run_s(1.0);
    assert_eq!(network.pages[0].browser.status(), Some(200));
    assert_eq!(network.discovery.document(None).unwrap(), r#"{"digests":[],"origin_allowed":true}"#);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn noise_on_a_browsers_streams_admits_nobody_and_disturbs_nobody(
        noise in vec(vec(prop_oneof![0..5u8, Just(0x40), Just(0x54), any::<u8>()], 0..60), 3),
    ) {
        let (mut network, _) = with_one_page();
        let page = visit(&mut network, noise[0].clone(), "");
        let browser = &mut network.pages[page].browser;
        if !browser.quic.is_closed() {
            noise[1..].iter().for_each(|bytes| _ = browser.open_stream(Dir::Uni, bytes));
        }
        network.run_s(7.0);
        prop_assert_eq!((network.server_events(), network.server.stats().admissions_failed), (vec![], 1));
    }
}
