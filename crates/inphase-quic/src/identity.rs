//! A server's certificate and private key, and the fingerprint that clients know it by.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use ring::{digest, hkdf};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::{Error, secret_file};

/// The name in a generated certificate. A pinning client does not look at it.
pub(crate) const GENERATED_NAME: &str = "inphase";

/// What a server proves itself with.
#[derive(Clone)]
pub struct Identity {
    pub(crate) certified_key: Arc<CertifiedKey>,
    /// Derived from the private key, so a restarted server recognises its predecessor's connections.
    pub(crate) restart_secret: hkdf::Prk,
    fingerprint: Fingerprint,
}

impl Identity {
    /// A new self-signed certificate, which lasts as long as this value.
    pub fn generate() -> Result<Self, Error> {
        let generated = self_signed()?;
        Self::new(vec![generated.cert.der().clone()], generated.signing_key.into())
    }

    /// The identity kept in `path`, which is generated on first use. Its fingerprint survives restarts.
    ///
    /// The file holds the certificate and the private key as PEM, and only its owner can read it.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if !path.exists() {
            let generated = self_signed()?;
            secret_file::create(path, &(generated.cert.pem() + &generated.signing_key.serialize_pem()))?;
        }
        Self::from_pem_files(path, path)
    }

    /// A certificate chain, the server's own first, and its private key.
    pub fn from_pem_files(chain: impl AsRef<Path>, private_key: impl AsRef<Path>) -> Result<Self, Error> {
        let (chain_path, key_path) = (chain.as_ref(), private_key.as_ref());
        let chain = read_certificates(chain_path)?;
        let key_text = secret_file::read_text(key_path)?;
        let key = PrivateKeyDer::from_pem_slice(key_text.as_bytes()).map_err(|problem| match problem {
            pem::Error::NoItemsFound => Error::file(key_path, "holds no unencrypted PEM private key"),
            problem => Error::file(key_path, problem),
        })?;
        Self::new(chain, key).map_err(|problem| {
            Error::file(key_path, format!("is no usable key for {}: {problem}", chain_path.display()))
        })
    }

    /// What clients pin.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// Whether someone else signed the certificate, so that a browser may be able to verify it.
    pub(crate) fn is_from_authority(&self) -> bool {
        webpki::EndEntityCert::try_from(&self.certified_key.cert[0])
            .is_ok_and(|certificate| certificate.issuer() != certificate.subject())
    }

    /// `chain` is never empty.
    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self, Error> {
        let fingerprint = Fingerprint::of(&chain[0]);
        let restart_secret = hkdf::Salt::new(hkdf::HKDF_SHA256, b"inphase restart").extract(key.secret_der());
        let certified_key = CertifiedKey::from_der(chain, key, &cryptography()).map_err(Error::setup)?;
        Ok(Self { certified_key: Arc::new(certified_key), restart_secret, fingerprint })
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Identity").field("fingerprint", &self.fingerprint).finish_non_exhaustive()
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with only a C compiler")]
pub(crate) fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn self_signed() -> Result<rcgen::CertifiedKey<rcgen::KeyPair>, Error> {
    rcgen::generate_simple_self_signed([GENERATED_NAME.to_owned()]).map_err(Error::setup)
}

/// Returns at least one certificate.
pub(crate) fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let certificates = CertificateDer::pem_slice_iter(secret_file::read_text(path)?.as_bytes())
        .collect::<Result<Vec<_>, _>>()
        .map_err(|problem| Error::file(path, problem))?;
    if certificates.is_empty() {
        return Err(Error::file(path, "holds no PEM certificate"));
    }
    Ok(certificates)
}

/// The SHA-256 digest of a server's certificate, written as 64 hexadecimal digits.
///
/// Parsing also takes the capitals and colons that `openssl x509 -fingerprint -sha256` prints.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; digest::SHA256_OUTPUT_LEN]);

impl Fingerprint {
    pub(crate) fn of(certificate: &[u8]) -> Self {
        let mut bytes = [0; digest::SHA256_OUTPUT_LEN];
        bytes.copy_from_slice(digest::digest(&digest::SHA256, certificate).as_ref());
        Self(bytes)
    }
}

impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        hex::FromHex::from_hex(text.trim().replace(':', ""))
            .map(Self)
            .map_err(|_| Error::address(text, "a fingerprint is 64 hexadecimal digits"))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_kept_identity_has_the_same_fingerprint_and_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("identity.pem");
        let first = Identity::load_or_create(&path).unwrap();
        assert_eq!(Identity::load_or_create(&path).unwrap().fingerprint(), first.fingerprint());
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o077, 0);
    }

    #[test]
    fn a_file_that_is_no_identity_is_reported_and_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "notes").unwrap();
        let error = Identity::load_or_create(&file).unwrap_err();
        assert!(error.to_string().ends_with("holds no PEM certificate"), "{error}");
        assert_eq!(fs::read_to_string(&file).unwrap(), "notes");
    }

    #[test]
    fn pem_files_are_read_with_byte_order_marks_and_in_utf_16() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("identity.pem");
        let fingerprint = Identity::load_or_create(&path).unwrap().fingerprint();
        let marked = fs::read_to_string(&path).unwrap().replace("-----BEGIN", "\u{feff}-----BEGIN");
        for bytes in [marked.clone().into_bytes(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect()]
        {
            fs::write(&path, bytes).unwrap();
            assert_eq!(Identity::load_or_create(&path).unwrap().fingerprint(), fingerprint);
        }
    }

    #[test]
    fn another_certificates_key_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, theirs] = ["ours.pem", "theirs.pem"].map(|name| folder.path().join(name));
        Identity::load_or_create(&ours).unwrap();
        Identity::load_or_create(&theirs).unwrap();
        let error = Identity::from_pem_files(&ours, &theirs).unwrap_err();
        assert!(error.to_string().contains("theirs.pem: is no usable key for"), "{error}");
    }

    proptest! {
        #[test]
        fn a_fingerprint_reads_back_in_either_notation(bytes: [u8; 32]) {
            let fingerprint = Fingerprint(bytes);
            let openssl = bytes.map(|byte| format!("{byte:02X}")).join(":");
            prop_assert_eq!(fingerprint.to_string().parse::<Fingerprint>().unwrap(), fingerprint);
            prop_assert_eq!(openssl.parse::<Fingerprint>().unwrap(), fingerprint);
            prop_assert!(openssl[3..].parse::<Fingerprint>().is_err());
        }
    }
}
