//! Checks the numbers that an experiment is given.

use std::ops::RangeInclusive;

use crate::Error;

/// Each is a name, a value and its range.
pub(super) fn check_settings<const N: usize>(
    settings: [(&str, f64, RangeInclusive<f64>); N],
) -> Result<(), Error> {
    match settings.into_iter().find(|(_, value, range)| !range.contains(value)) {
        Some((name, value, range)) => {
            Err(Error::Run(format!("{name} must be from {} to {}, not {value}", range.start(), range.end())))
        }
        None => Ok(()),
    }
}
