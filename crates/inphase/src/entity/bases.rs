//! The rule for riding: no loops, and no chain of bases that is too long.

use crate::error::Error;
use crate::ids::EntityId;
use crate::limits::MAX_BASE_DEPTH;

/// Checks that `rider` may ride on `base`. `base_of` gives an entity's own base, or `None` if it is unknown.
pub(crate) fn check_base(
    rider: EntityId,
    base: EntityId,
    base_of: impl Fn(EntityId) -> Option<Option<EntityId>>,
) -> Result<(), Error> {
    let mut link = base;
    for _ in 0..MAX_BASE_DEPTH {
        match base_of(link).ok_or(Error::UnknownEntity(link))? {
            _ if link == rider => break,
            Some(next) => link = next,
            None => return Ok(()),
        }
    }
    Err(Error::InvalidBase { rider, base })
}
