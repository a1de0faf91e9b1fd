//! The layout of one state, as residuals against a baseline that the receiver holds.

use super::bits::{Coder, Malformed, fold_sign, unfold_sign};
use super::grid::{ACCELERATION_STEP, ANGULAR_ACCELERATION_STEP, Grid, RATE_STEP};
use super::reckon;
use super::state::{COARSE_SHIFT, Detail, Flags, Setting, State, coarse_steps};
use crate::ids::EntityId;

/// Golomb orders for the widths of residuals. Poses are predicted from both rates, so theirs are narrower.
const POSE_ORDER: u32 = 1;
const RATE_ORDER: u32 = 2;

pub(super) fn entity_id(coder: &mut impl Coder, id: EntityId) -> Result<EntityId, Malformed> {
    Ok(EntityId { spawner: coder.golomb(id.spawner, 2)?, serial: coder.golomb(id.serial, 2)? })
}

/// The entity and its kind, which only a state with no baseline spells out.
pub(super) fn identity(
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

/// Everything but identity and signals. The baseline was sent `distance` transmissions earlier.
pub(super) fn motion(
    coder: &mut impl Coder,
    state: &mut State,
    baseline: &State,
    distance: u32,
    grid: &Grid,
) -> Result<(), Malformed> {
    if coder.flag(state.flags != baseline.flags || state.setting != baseline.setting)? {
        state.flags = flags(coder, state.flags)?;
        let changed = coder.flag(state.setting != baseline.setting)?;
        state.setting = if changed { setting(coder, state.setting)? } else { baseline.setting };
    } else {
        (state.flags, state.setting) = (baseline.flags, baseline.setting);
    }
    let (new, old) = (&mut state.numbers, &baseline.numbers);
    let span_us = span(coder, new.time_us.wrapping_sub(old.time_us), distance, grid.send_interval_us)?;
    new.time_us = old.time_us.wrapping_add(span_us);

    let detail = state.flags.detail;
    new.acceleration = acceleration(coder, new.acceleration, old.acceleration, state.flags.has_acceleration)?;
    let gain = reckon::change(old.acceleration, new.acceleration, ACCELERATION_STEP / RATE_STEP, span_us);
    new.velocity = rate(coder, new.velocity, sum(widen(old.velocity), gain), detail)?;
    let travel = reckon::change(old.velocity, new.velocity, RATE_STEP, span_us);
    new.position = residual(coder, new.position, sum(old.position, travel), POSE_ORDER)?;

    let present = state.flags.has_angular_acceleration;
    new.angular_acceleration =
        acceleration(coder, new.angular_acceleration, old.angular_acceleration, present)?;
    let ratio = ANGULAR_ACCELERATION_STEP / RATE_STEP;
    let gain = reckon::change(old.angular_acceleration, new.angular_acceleration, ratio, span_us);
    new.spin = rate(coder, new.spin, sum(widen(old.spin), gain), detail)?;
    let attitude = (old.rotation, baseline.flags.omitted_component);
    let turned = reckon::turned(
        attitude,
        [old.spin, new.spin],
        span_us,
        state.flags.omitted_component,
        grid.unit_quaternion,
    );
    new.rotation = narrow(residual(coder, widen(new.rotation), turned, POSE_ORDER)?);
    Ok(())
}

pub(super) fn signals(
    coder: &mut impl Coder,
    state: &mut State,
    baseline: &State,
    grid: &Grid,
) -> Result<(), Malformed> {
    state.signals.resize(grid.signals.len(), 0);
    let changed = !state.signals.is_empty() && coder.flag(state.signals != baseline.signals)?;
    for (index, value) in state.signals.iter_mut().enumerate() {
        let old = baseline.signals.get(index).copied().unwrap_or(0);
        let step = if changed { coder.number(value.wrapping_sub(old).into())? } else { 0 };
        *value = old.wrapping_add(step as i32);
    }
    Ok(())
}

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

/// The time since the baseline, as whole send intervals and a remainder. Regular states take two bits.
fn span(coder: &mut impl Coder, span_us: i64, distance: u32, interval_us: i64) -> Result<i64, Malformed> {
    let intervals = (span_us.saturating_add(interval_us / 2) / interval_us).clamp(0, 1024);
    let skipped = unfold_sign(coder.golomb(fold_sign(i64::from(distance) - intervals) as u32, 0)?.into());
    let whole_us = (i64::from(distance) - skipped) * interval_us;
    Ok(whole_us.wrapping_add(coder.number(span_us.wrapping_sub(whole_us))?))
}

fn acceleration(
    coder: &mut impl Coder,
    new: [i32; 3],
    old: [i32; 3],
    present: bool,
) -> Result<[i32; 3], Malformed> {
    if present { residual(coder, widen(new), widen(old), RATE_ORDER).map(narrow) } else { Ok([0; 3]) }
}

fn rate(
    coder: &mut impl Coder,
    new: [i32; 3],
    predicted: [i64; 3],
    detail: Detail,
) -> Result<[i32; 3], Malformed> {
    let rate = match detail {
        Detail::Fine => residual(coder, widen(new), predicted, RATE_ORDER)?,
        Detail::Coarse => {
            residual(coder, widen(new).map(coarse_steps), predicted.map(coarse_steps), RATE_ORDER)?
                .map(|steps| steps << COARSE_SHIFT)
        }
    };
    Ok(narrow(rate))
}

#[inline]
fn residual(
    coder: &mut impl Coder,
    actual: [i64; 3],
    predicted: [i64; 3],
    order: u32,
) -> Result<[i64; 3], Malformed> {
    let missed = std::array::from_fn(|axis| actual[axis].wrapping_sub(predicted[axis]));
    Ok(sum(predicted, coder.triple(missed, order)?))
}

fn sum(a: [i64; 3], b: [i64; 3]) -> [i64; 3] {
    std::array::from_fn(|axis| a[axis].wrapping_add(b[axis]))
}

fn widen(steps: [i32; 3]) -> [i64; 3] {
    steps.map(i64::from)
}

fn narrow(steps: [i64; 3]) -> [i32; 3] {
    steps.map(|steps| steps as i32)
}
