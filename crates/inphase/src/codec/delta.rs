//! The layout of one state, as residuals against a baseline that the receiver holds.

use super::bits::{Coder, Malformed};
use super::quantiser::{ACCELERATION_STEP, ANGULAR_ACCELERATION_STEP, Quantiser};
use super::state::{Detail, Flags, MAX_ROUGHNESS, RATE_STEP, Setting, State, each, in_steps};
use super::{predict, time_grid};
use crate::ids::EntityId;

/// Rice orders for the widths of residuals: narrow for coarse spin and for rounded poses, and otherwise wide.
const NARROW: u32 = 1;
const WIDE: u32 = 2;
/// A frame of 60 Hz either way takes about seven bits.
const GRAIN_ORDER: u32 = 3;

#[inline(always)]
pub(crate) fn entity_id(coder: &mut impl Coder, id: EntityId) -> Result<EntityId, Malformed> {
    Ok(EntityId { spawner: coder.golomb(id.spawner, 2)?, serial: coder.golomb(id.serial, 2)? })
}

/// The entity and its kind, which only a state with no baseline spells out.
#[inline(always)]
pub(crate) fn identity(
    coder: &mut impl Coder,
    state: &mut State,
    baseline: Option<&State>,
) -> Result<(), Malformed> {
    (state.entity, state.kind) = match baseline {
        Some(baseline) => (baseline.entity, baseline.kind),
        None => (entity_id(coder, state.entity)?, coder.bits(state.kind.into(), 8)? as u8),
    };
    Ok(())
}

/// Everything but identity and signals. The baseline is about `intervals` send intervals older.
#[inline(always)]
pub(crate) fn motion(
    coder: &mut impl Coder,
    state: &mut State,
    baseline: &State,
    intervals: u16,
    quantiser: &Quantiser,
) -> Result<(), Malformed> {
    description(coder, state, baseline)?;
    let (shifts, flags) = (quantiser.shifts(state), state.flags);
    let (new, old) = (&mut state.numbers, &baseline.numbers);
    new.time_us =
        time(coder, new.time_us, old.time_us, i64::from(intervals) * quantiser.grains_per_interval)?;
    let span_us = new.time_us.wrapping_sub(old.time_us);
    let pose_order = |shift| if shift > 0 { NARROW } else { WIDE };

    new.acceleration = acceleration(coder, new.acceleration, old.acceleration, flags.has_acceleration)?;
    let gain = predict::change(old.acceleration, new.acceleration, ACCELERATION_STEP / RATE_STEP, span_us);
    let predicted = sum(widen(old.velocity), gain);
    new.velocity = narrow(residual(coder, widen(new.velocity), predicted, shifts.velocity, WIDE)?);
    let predicted = sum(old.position, predict::change(old.velocity, new.velocity, RATE_STEP, span_us));
    new.position = residual(coder, new.position, predicted, shifts.position, pose_order(shifts.position))?;

    new.angular_acceleration = acceleration(
        coder,
        new.angular_acceleration,
        old.angular_acceleration,
        flags.has_angular_acceleration,
    )?;
    let ratio = ANGULAR_ACCELERATION_STEP / RATE_STEP;
    let gain = predict::change(old.angular_acceleration, new.angular_acceleration, ratio, span_us);
    let order = if flags.detail == Detail::Coarse { NARROW } else { WIDE };
    new.spin = narrow(residual(coder, widen(new.spin), sum(widen(old.spin), gain), shifts.spin, order)?);
    let attitude = (old.rotation, baseline.flags.omitted_component);
    let predicted = predict::turned(
        attitude,
        [old.spin, new.spin],
        span_us,
        flags.omitted_component,
        quantiser.unit_quaternion,
    );
    let order = pose_order(shifts.rotation);
    new.rotation = narrow(residual(coder, widen(new.rotation), predicted, shifts.rotation, order)?);
    Ok(())
}

#[inline(always)]
pub(crate) fn signals(
    coder: &mut impl Coder,
    state: &mut State,
    baseline: &State,
    quantiser: &Quantiser,
) -> Result<(), Malformed> {
    if quantiser.signals.is_empty() {
        state.signals.clear();
        return Ok(());
    }
    state.signals.resize(quantiser.signals.len(), 0);
    let changed = coder.flag(state.signals != baseline.signals)?;
    for (index, value) in state.signals.iter_mut().enumerate() {
        let old = baseline.signals.get(index).copied().unwrap_or(0);
        let step = if changed { coder.number(value.wrapping_sub(old).into())? } else { 0 };
        *value = old.wrapping_add(step as i32);
    }
    Ok(())
}

/// The parts that seldom change, in one bit if none has.
#[inline(always)]
fn description(coder: &mut impl Coder, state: &mut State, baseline: &State) -> Result<(), Malformed> {
    let differing = [
        state.flags != baseline.flags,
        state.setting != baseline.setting,
        state.roughness != baseline.roughness,
    ];
    if !coder.flag(differing != [false; 3])? {
        (state.flags, state.setting, state.roughness) =
            (baseline.flags, baseline.setting, baseline.roughness);
        return Ok(());
    }
    state.flags = if coder.flag(differing[0])? { flags(coder, state.flags)? } else { baseline.flags };
    state.setting = if coder.flag(differing[1])? { setting(coder, state.setting)? } else { baseline.setting };
    let rougher = coder.flag(differing[2])?;
    for (new, old) in state.roughness.iter_mut().zip(baseline.roughness) {
        let step = if rougher { coder.signed(i32::from(*new) - i32::from(old), 0)? } else { 0 };
        *new = old.wrapping_add(step as u8);
        if *new > MAX_ROUGHNESS {
            return Err(Malformed("a rate is too rough"));
        }
    }
    Ok(())
}

#[inline(always)]
fn flags(coder: &mut impl Coder, flags: Flags) -> Result<Flags, Malformed> {
    Ok(Flags {
        steady: coder.flag(flags.steady)?,
        detail: if coder.flag(flags.detail == Detail::Fine)? { Detail::Fine } else { Detail::Coarse },
        has_acceleration: coder.flag(flags.has_acceleration)?,
        has_angular_acceleration: coder.flag(flags.has_angular_acceleration)?,
        velocity_is_derived: coder.flag(flags.velocity_is_derived)?,
        spin_is_derived: coder.flag(flags.spin_is_derived)?,
        omitted_component: coder.bits(flags.omitted_component.into(), 2)? as u8,
    })
}

#[inline(always)]
fn setting(coder: &mut impl Coder, setting: Setting) -> Result<Setting, Malformed> {
    Ok(Setting {
        epoch: coder.golomb(setting.epoch, 0)?,
        teleports: coder.bits(setting.teleports.into(), 8)? as u8,
        base: match coder.flag(setting.base.is_some())? {
            true => Some(entity_id(coder, setting.base.unwrap_or(State::BLANK.entity))?),
            false => None,
        },
        centre_of_gravity: coder.triple(setting.centre_of_gravity, WIDE)?,
        time_scale: coder.number(setting.time_scale.into())? as i32,
    })
}

/// One bit if the time is the expected number of grains after the baseline's.
#[inline(always)]
fn time(coder: &mut impl Coder, new_us: i64, old_us: i64, expected_grains: i64) -> Result<i64, Malformed> {
    let expected = time_grid::containing(old_us) + expected_grains;
    if coder.flag(new_us == time_grid::start_us(expected))? {
        return Ok(time_grid::start_us(expected));
    }
    let late = (time_grid::containing(new_us) - expected) as i16;
    Ok(match coder.flag(new_us == time_grid::start_us(expected + i64::from(late)))? {
        true => time_grid::start_us(expected + i64::from(coder.signed(late.into(), GRAIN_ORDER)?)),
        false => old_us.wrapping_add(coder.number(new_us.wrapping_sub(old_us))?),
    })
}

#[inline(always)]
fn acceleration(
    coder: &mut impl Coder,
    new: [i32; 3],
    old: [i32; 3],
    present: bool,
) -> Result<[i32; 3], Malformed> {
    if present { residual(coder, widen(new), widen(old), 0, WIDE).map(narrow) } else { Ok([0; 3]) }
}

/// `actual` is a multiple of `2^shift`.
#[inline(always)]
fn residual(
    coder: &mut impl Coder,
    actual: [i64; 3],
    predicted: [i64; 3],
    shift: u32,
    order: u32,
) -> Result<[i64; 3], Malformed> {
    if shift == 0 {
        return Ok(sum(
            predicted,
            coder.triple(each(|axis| actual[axis].wrapping_sub(predicted[axis])), order)?,
        ));
    }
    let predicted = each(|axis| in_steps(predicted[axis], shift));
    let missed = coder.triple(each(|axis| (actual[axis] >> shift).wrapping_sub(predicted[axis])), order)?;
    Ok(each(|axis| predicted[axis].wrapping_add(missed[axis]) << shift))
}

fn sum(a: [i64; 3], b: [i64; 3]) -> [i64; 3] {
    each(|axis| a[axis].wrapping_add(b[axis]))
}

fn widen(steps: [i32; 3]) -> [i64; 3] {
    each(|axis| steps[axis].into())
}

fn narrow(steps: [i64; 3]) -> [i32; 3] {
    each(|axis| steps[axis] as i32)
}
