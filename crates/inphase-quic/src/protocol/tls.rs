//! TLS 1.3 for both sides, and verification of a server by its certificate's fingerprint.

use std::sync::Arc;

use quinn_proto::crypto::rustls::{HandshakeData, QuicClientConfig, QuicServerConfig};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{DigitallySignedStruct, SignatureScheme};
use wtransport_proto::WEBTRANSPORT_ALPN;

use super::BrowserCertificates;
use crate::address::Trust;
use crate::identity::cryptography;
use crate::{Discovery, Error, Fingerprint, Identity};

/// Names the framing on the streams. The session protocol inside has a version of its own.
const APPLICATION_PROTOCOL: &[u8] = b"inphase/1";

pub(super) fn server(identity: &Identity, discovery: &Discovery) -> Result<Arc<QuicServerConfig>, Error> {
    let certificates =
        ByProtocol { native: identity.certified_key.clone(), browsers: discovery.certificates.clone() };
    let mut config = rustls::ServerConfig::builder_with_provider(cryptography())
        .with_protocol_versions(&[&TLS13])
        .map_err(Error::setup)?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(certificates));
    config.alpn_protocols = vec![APPLICATION_PROTOCOL.to_vec()];
    if !discovery.origins.is_empty() {
        config.alpn_protocols.push(WEBTRANSPORT_ALPN.to_vec());
    }
    // Clients never resume a TLS session.
    config.send_tls13_tickets = 0;
    QuicServerConfig::try_from(config).map(Arc::new).map_err(Error::setup)
}

pub(super) fn client(trust: &Trust) -> Result<Arc<QuicClientConfig>, Error> {
    QuicClientConfig::try_from(client_config(trust)?).map(Arc::new).map_err(Error::setup)
}

pub(crate) fn client_config(trust: &Trust) -> Result<rustls::ClientConfig, Error> {
    let provider = cryptography();
    let algorithms = provider.signature_verification_algorithms;
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&TLS13])
        .map_err(Error::setup)?;
    let builder = match trust {
        &Trust::Pinned(fingerprint) => {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Pin { fingerprint, algorithms }))
        }
        Trust::Authorities { roots, .. } => builder.with_root_certificates(roots.clone()),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![APPLICATION_PROTOCOL.to_vec()];
    Ok(config)
}

/// Whether a connection speaks HTTP/3, once the client's hello has been read.
pub(super) fn is_browser(quic: &quinn_proto::Connection) -> Option<bool> {
    let data = quic.crypto_session().handshake_data()?.downcast::<HandshakeData>().ok()?;
    Some(data.protocol.is_some_and(|protocol| protocol == WEBTRANSPORT_ALPN))
}

/// Native clients pin the server's identity, which lasts too long for a browser to pin.
#[derive(Debug)]
struct ByProtocol {
    native: Arc<CertifiedKey>,
    browsers: Arc<BrowserCertificates>,
}

impl ResolvesServerCert for ByProtocol {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let offers = |protocol: &[u8]| hello.alpn().into_iter().flatten().any(|offered| offered == protocol);
        if offers(APPLICATION_PROTOCOL) || !offers(WEBTRANSPORT_ALPN) {
            return Some(self.native.clone());
        }
        self.browsers
            .current()
            .inspect_err(|problem| tracing::warn!(%problem, "no certificate for a browser"))
            .ok()
    }
}

/// Accepts exactly one certificate, from a server that proves that it holds the certificate's key.
#[derive(Debug)]
struct Pin {
    fingerprint: Fingerprint,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let (shown, pinned) = (Fingerprint::of(certificate), self.fingerprint);
        if shown != pinned {
            return Err(rustls::Error::General(format!("the server's fingerprint is {shown}, not {pinned}")));
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
