//! The layout of what a state says besides its motion: whose it is, its time, and the parts that seldom change.

use super::bits::{Coder, Malformed};
use super::state::{Flags, Form, Part, Setting, State};
use super::time_grid;
use crate::ids::EntityId;

/// A frame of 60 Hz either way takes seven bits.
const GRAIN_ORDER: u32 = 4;

#[inline(always)]
pub(crate) fn entity_id(coder: &mut impl Coder, id: EntityId) -> Result<EntityId, Malformed> {
    Ok(EntityId { spawner: coder.golomb(id.spawner, 2)?, serial: coder.golomb(id.serial, 2)? })
}

/// The entity and its kind, which only a state with no baseline spells out.
pub(crate) fn identity(coder: &mut impl Coder, state: &mut State) -> Result<(), Malformed> {
    state.entity = entity_id(coder, state.entity)?;
    state.kind = coder.bits(state.kind.into(), 8)? as u8;
    Ok(())
}

/// Whether a state that has its baseline's setting needs no [`layout`]: it has the same flags, in the forms that the two
/// travel in, and comes when expected.
#[inline(always)]
pub(crate) fn is_expected(state: &State, flags: &Flags, baseline_flags: &Flags, expected_grain: i64) -> bool {
    flags == baseline_flags && state.numbers.time_us == time_grid::start_us(expected_grain)
}

/// Makes the state one that [`is_expected`].
#[inline(always)]
pub(crate) fn assume_expected(state: &mut State, baseline: &State, expected_grain: i64) {
    (state.flags, state.setting) = (baseline.flags, baseline.setting);
    state.numbers.time_us = time_grid::start_us(expected_grain);
}

/// The state's description and time.
pub(crate) fn layout(
    coder: &mut impl Coder,
    state: &mut State,
    baseline: &State,
    expected_grain: i64,
) -> Result<(), Malformed> {
    if coder.flag(state.flags != baseline.flags || state.setting != baseline.setting)? {
        changes(coder, state, baseline)?;
    } else {
        (state.flags, state.setting) = (baseline.flags, baseline.setting);
    }
    let (new_us, old_us) = (state.numbers.time_us, baseline.numbers.time_us);
    let late = (time_grid::containing(new_us) - expected_grain) as i16;
    state.numbers.time_us =
        match coder.flag(new_us == time_grid::start_us(expected_grain + i64::from(late)))? {
            true => time_grid::start_us(expected_grain + i64::from(coder.signed(late.into(), GRAIN_ORDER)?)),
            false => old_us.wrapping_add(coder.number(new_us.wrapping_sub(old_us))?),
        };
    Ok(())
}

/// Each group of fields is spelt out only if it has changed.
fn changes(coder: &mut impl Coder, state: &mut State, baseline: &State) -> Result<(), Malformed> {
    let (new, old) = (state.flags, baseline.flags);
    let flags = &mut state.flags;
    *flags = old;
    if coder.flag(new.omitted_component != old.omitted_component)? {
        flags.omitted_component = coder.bits(new.omitted_component.into(), 2)? as u8;
    }
    let general = |flags: Flags| {
        (flags.form, flags.steady, flags.frame_grains, flags.rate_is_derived, flags.has_acceleration)
    };
    if coder.flag(general(new) != general(old))? {
        (flags.form, flags.steady) =
            (Form::ALL[coder.bits(new.form as u64, 2)? as usize], coder.flag(new.steady)?);
        flags.frame_grains = coder.golomb(new.frame_grains.into(), 0)? as u8;
        for part in Part::BOTH {
            flags.rate_is_derived[part] = coder.flag(new.rate_is_derived[part])?;
            flags.has_acceleration[part] =
                flags.form >= Form::Fine && coder.flag(new.has_acceleration[part])?;
        }
    }
    for part in Part::BOTH {
        let hints = |flags: Flags| (flags.omits_rate[part], flags.curves[part], flags.usual_width[part]);
        if coder.flag(hints(new) != hints(old))? {
            let omits_rate = coder.flag(new.omits_rate[part])?;
            (flags.omits_rate[part], flags.curves[part]) =
                (omits_rate, omits_rate && coder.flag(new.curves[part])?);
            flags.usual_width[part] =
                if omits_rate { coder.bits(new.usual_width[part].into(), 3)? as u8 } else { 0 };
        }
        let (new, old) = (new.roughness[part], old.roughness[part]);
        flags.roughness[part] = if coder.flag(new != old)? { coder.bits(new.into(), 3)? as u8 } else { old };
    }
    let has_changed = coder.flag(state.setting != baseline.setting)?;
    state.setting = if has_changed { setting(coder, state.setting)? } else { baseline.setting };
    Ok(())
}

fn setting(coder: &mut impl Coder, setting: Setting) -> Result<Setting, Malformed> {
    Ok(Setting {
        epoch: coder.golomb(setting.epoch, 0)?,
        teleports: coder.bits(setting.teleports.into(), 8)? as u8,
        base: match coder.flag(setting.base.is_some())? {
            true => Some(entity_id(coder, setting.base.unwrap_or(State::BLANK.entity))?),
            false => None,
        },
        centre_of_gravity: coder.triple(setting.centre_of_gravity, 0)?,
        time_scale: coder.number(setting.time_scale.into())? as i32,
    })
}
