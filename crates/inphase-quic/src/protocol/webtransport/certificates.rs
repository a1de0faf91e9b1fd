//! The certificate that browsers are shown.
//!
//! With no authority to ask, a browser accepts a certificate by its digest, if it is ECDSA P-256 and valid for at most
//! 14 days. Each period of the calendar therefore has its own, made when it or the one before is first needed. No
//! timer is involved, so a machine that has slept for a month, or whose date has been set, is right at once.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::sign::CertifiedKey;

use crate::identity::{GENERATED_NAME, cryptography};
use crate::{Error, Fingerprint, Identity};

/// How long each certificate is shown, and so the least time for which a list of digests holds.
const PERIOD: Duration = Duration::from_secs(4 * 24 * 3600);
/// A certificate is valid for this long before and after its period, for players whose date is wrong. The whole is
/// 13 days.
const MARGIN: Duration = Duration::from_secs(108 * 3600);

/// Tells the date.
pub(crate) type Calendar = Box<dyn Fn() -> SystemTime + Send + Sync>;

pub(crate) enum BrowserCertificates {
    FromAuthority(Arc<CertifiedKey>),
    ShortLived { calendar: Calendar, by_period: Mutex<BTreeMap<u32, Arc<CertifiedKey>>> },
}

impl BrowserCertificates {
    pub fn new(identity: &Identity, calendar: Calendar) -> Self {
        if identity.is_from_authority() {
            Self::FromAuthority(identity.certified_key.clone())
        } else {
            Self::ShortLived { calendar, by_period: Mutex::default() }
        }
    }

    pub fn current(&self) -> Result<Arc<CertifiedKey>, Error> {
        self.current_and_next().map(|[current, _]| current)
    }

    /// Of the current certificate and the next, or none if browsers need none.
    pub fn digests(&self) -> Result<Vec<Fingerprint>, Error> {
        if matches!(self, Self::FromAuthority(_)) {
            return Ok(Vec::new());
        }
        Ok(self.current_and_next()?.iter().map(|key| Fingerprint::of(&key.cert[0])).collect())
    }

    fn current_and_next(&self) -> Result<[Arc<CertifiedKey>; 2], Error> {
        let (calendar, by_period) = match self {
            Self::FromAuthority(key) => return Ok([key.clone(), key.clone()]),
            Self::ShortLived { calendar, by_period } => (calendar, by_period),
        };
        let mut by_period = by_period.lock().unwrap_or_else(PoisonError::into_inner);
        let since_1970 = calendar().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let current = (since_1970.as_secs() / PERIOD.as_secs()) as u32;
        // The last is kept too, in case the date is stepped back over the boundary.
        by_period.retain(|period, _| period.abs_diff(current) <= 1);
        let mut of_period = |period| match by_period.get(&period) {
            Some(key) => Ok(Arc::clone(key)),
            None => generate(period).inspect(|key| _ = by_period.insert(period, key.clone())),
        };
        Ok([of_period(current)?, of_period(current + 1)?])
    }
}

impl fmt::Debug for BrowserCertificates {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("BrowserCertificates").finish_non_exhaustive()
    }
}

fn generate(period: u32) -> Result<Arc<CertifiedKey>, Error> {
    let start = rcgen::date_time_ymd(1970, 1, 1) + PERIOD * period;
    let mut params = CertificateParams::new([GENERATED_NAME.to_owned()]).map_err(Error::setup)?;
    params.not_before = start - MARGIN;
    params.not_after = start + PERIOD + MARGIN;
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(Error::setup)?;
    let certificate = params.self_signed(&key).map_err(Error::setup)?;
    CertifiedKey::from_der(vec![certificate.into()], key.into(), &cryptography())
        .map(Arc::new)
        .map_err(Error::setup)
}
