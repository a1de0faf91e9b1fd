//! The one error of this crate: a setting or shape that cannot work.

/// A setting or shape was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} must be {requirement}")]
pub struct InvalidSetting {
    name: &'static str,
    requirement: &'static str,
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    requirement: &'static str,
) -> Result<(), InvalidSetting> {
    holds.then_some(()).ok_or(InvalidSetting { name, requirement })
}

/// Refuses the first of the named fields that is outside a range. NaN is outside every range.
macro_rules! require_each {
    ($settings:expr, positive: $($field:ident),+) => {
        $crate::error::require_each!($settings, 1e-9..=1e9, "above zero and at most 1e9": $($field),+)
    };
    ($settings:expr, not_negative: $($field:ident),+) => {
        $crate::error::require_each!($settings, 0.0..=1e9, "from zero to 1e9": $($field),+)
    };
    ($settings:expr, $range:expr, $requirement:literal: $($field:ident),+) => {
        $($crate::error::require(($range).contains(&$settings.$field), stringify!($field), $requirement)?;)+
    };
}

pub(crate) use require_each;
