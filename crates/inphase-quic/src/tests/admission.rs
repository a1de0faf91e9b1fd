//! Who gets in, and whom a client accepts as its server.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use inphase::DisconnectCause;
use inphase_lab::Link;
use proptest::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::sign::CertifiedKey;

use super::network::Network;
use crate::protocol::{Close, Event, TokenSlot};
use crate::{Admission, Identity, ServerAddress, ServerOptions, TokenKey};

/// Why a client is turned away for good, if it is.
fn refusal(network: &mut Network, address: &ServerAddress) -> Option<String> {
    let client = network.connect(address, Link::from_rtt_ms(50.0));
    network.run_s(1.0);
    match network.client_events(client).pop() {
        Some(Event::Closed(why)) if why.is_permanent() => {
            let is_handshake = why.reason.starts_with("the secure handshake failed");
            let cause =
                if is_handshake { DisconnectCause::WrongServer } else { DisconnectCause::Unauthorised };
            assert_eq!(why.cause, cause);
            Some(why.reason)
        }
        Some(Event::Opened { .. }) => None,
        other => panic!("neither admitted nor refused: {other:?}"),
    }
}

/// Writes a new authority's certificate to `ca_file`, and returns an identity that it has certified.
pub fn certified_identity(ca_file: &Path, name: &str) -> Identity {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    std::fs::write(ca_file, authority.pem()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let [chain_file, key_file] = ["chain", "key"].map(|extension| ca_file.with_extension(extension));
    std::fs::write(&chain_file, certificate.pem()).unwrap();
    std::fs::write(&key_file, key.serialize_pem()).unwrap();
    Identity::from_pem_files(chain_file, key_file).unwrap()
}

#[test]
fn a_wrong_fingerprint_is_refused_and_both_are_named() {
    let mut network = Network::new(ServerOptions::default());
    let (shown, pinned) = (network.identity.fingerprint(), Identity::generate().unwrap().fingerprint());
    assert_eq!(
        refusal(&mut network, &ServerAddress::pinned("server", pinned)).unwrap(),
        format!("the secure handshake failed: the server's fingerprint is {shown}, not {pinned}")
    );
    assert_eq!(network.server_events(), []);
}

#[test]
fn the_pinned_certificate_is_refused_without_its_key() {
    let mut copy = Identity::generate().unwrap();
    let other_key = Identity::generate().unwrap().certified_key.key.clone();
    copy.certified_key = Arc::new(CertifiedKey::new(copy.certified_key.cert.clone(), other_key));
    let mut network = Network::new(ServerOptions::default().with_identity(copy));
    let address = network.address();
    assert!(refusal(&mut network, &address).unwrap().contains("BadSignature"));
}

#[test]
fn an_authority_vouches_only_for_its_own_certificates_and_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, theirs] = ["ours.pem", "theirs.pem"].map(|name| folder.path().join(name));
    certified_identity(&theirs, "game.test");
    let mut network =
        Network::new(ServerOptions::default().with_identity(certified_identity(&ours, "game.test")));
    let mut refusal =
        |name, ca_file| refusal(&mut network, &ServerAddress::certified("server", name, ca_file).unwrap());
    assert_eq!(refusal("game.test", &ours), None);
    assert!(refusal("other.test", &ours).unwrap().contains("not valid for name"));
    assert!(refusal("game.test", &theirs).unwrap().contains("invalid peer certificate"));
}

#[test]
fn only_the_bearer_of_a_good_token_reaches_the_game() {
    let (key, hour) = (TokenKey::new([1; 32]).unwrap(), Duration::from_secs(3600));
    let mut network = Network::new(ServerOptions::default().with_admission(Admission::Token(key.clone())));
    let address = network.address();
    let forged = address.clone().with_token(&TokenKey::new([2; 32]).unwrap().issue("p1", hour).unwrap());
    assert_eq!(refusal(&mut network, &address).as_deref(), Some("this server needs an admission token"));
    assert_eq!(refusal(&mut network, &forged).as_deref(), Some("the token was signed with another key"));
    assert_eq!(refusal(&mut network, &address.with_token(&key.issue("p1", hour).unwrap())), None);
    let [(id, Event::Opened { .. })] = network.server_events()[..] else { panic!("exactly one is admitted") };
    assert_eq!(network.server.peer(id).unwrap().subject.as_deref(), Some("p1"));
    assert_eq!(network.server.stats().admissions_failed, 2);
}

#[test]
fn of_two_handshakes_that_race_to_one_server_only_the_first_is_admitted() {
    let (mut network, token) = (Network::new(ServerOptions::default()), TokenSlot::new("").unwrap());
    for rtt_ms in [60.0, 50.0] {
        network.connect_with(&network.address(), token.clone(), Link::from_rtt_ms(rtt_ms));
    }
    network.run_s(1.0);
    assert_eq!(network.close_reason(0), Some(TokenSlot::taken().reason));
    assert_eq!(network.client_events(1), [Event::Opened { subject: None }]);
    assert_eq!(network.server_events().len(), 1);
}

#[test]
fn a_connection_that_is_never_admitted_is_dropped_after_five_seconds() {
    let mut network = Network::new(ServerOptions::default());
    network.connect(&network.address(), Link::from_rtt_ms(50.0));
    network.step();
    network.clients[0].link.up.blocked = true;
    network.run_s(4.9);
    assert!(!network.server.all_closed());
    network.run_s(2.0);
    assert_eq!((network.server.stats().admissions_failed, network.server_events()), (1, vec![]));
}

#[test]
fn a_client_gives_up_on_a_server_that_does_not_answer() {
    let mut network = Network::new(ServerOptions::default());
    let address = network.address().with_connect_timeout(Duration::from_secs(3));
    network.connect(&address, Link::default().with_loss_percent(100.0));
    network.run_s(2.9);
    assert_eq!(network.close_reason(0), None);
    network.run_s(0.2);
    let why = Close::new(DisconnectCause::TimedOut, "no answer from 127.0.0.1:1");
    assert_eq!(network.client_events(0), [Event::Closed(why)]);
}

#[test]
fn a_crowd_must_prove_its_addresses_and_all_get_in() {
    let mut network = Network::new(ServerOptions::default());
    for _ in 0..150 {
        network.connect(&network.address(), Link::from_rtt_ms(50.0).with_jitter_ms(20.0));
    }
    network.run_s(5.0);
    assert_eq!(
        network.server_events().iter().filter(|(_, event)| matches!(event, Event::Opened { .. })).count(),
        150
    );
    assert!(network.server.stats().handshakes_retried >= 100, "{:?}", network.server.stats());
}

#[test]
fn a_proof_of_address_lasts_fifteen_seconds_of_the_endpoints_own_time() {
    for (wait_s, is_admitted) in [(6.0, true), (17.0, false)] {
        let mut network = Network::new(ServerOptions::default());
        let address = network.address().with_connect_timeout(Duration::from_secs(60));
        // The last finds too many pending, so it is asked for proof. Then nobody is heard for a while.
        let last = 16;
        (0..=last).for_each(|_| _ = network.connect(&address, Link::from_rtt_ms(50.0)));
        network.run_s(0.04);
        assert_eq!(network.server.stats().handshakes_retried, 1);
        network.clients.iter_mut().for_each(|host| host.link.up.blocked = true);
        network.run_s(wait_s);
        network.clients[last].link.up.blocked = false;
        network.run_s(25.0);
        assert_eq!(network.server_events().len(), usize::from(is_admitted), "after {wait_s} s");
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn noise_gets_no_more_bytes_back_and_leaves_a_client_connected(
        packets in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..1400), 30),
    ) {
        let (mut network, _) = Network::with_one_client();
        let before = network.server.stats().bytes_sent;
        for packet in &packets {
            network.server.handle_packet(network.now, network.clients[0].address, None, packet);
        }
        network.step();
        prop_assert!(network.server.stats().bytes_sent - before <= packets.concat().len() as u64);
        network.run_s(1.0);
        prop_assert_eq!((network.client_events(0), network.server_events()), (vec![], vec![]));
    }
}
