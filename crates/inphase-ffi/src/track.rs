//! A track alone, for a program with its own netcode.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Mutex;

use inphase::{SharedTime, Track};

use crate::args::{array, give, text};
use crate::basics::InphaseSharedTime;
use crate::growable::fill;
use crate::handle::{apply, create, destroy, handle, with};
use crate::motion::{InphaseMotion, InphaseShown, read_motion};
use crate::signal::{InphaseSignal, read_signals};
use crate::status::{Failure, InphaseStatus};
use crate::view::{InphaseView, InphaseViewSettings, InphaseViewStats, read_view, read_view_settings};

/// One remote entity's timestamped states in, and its pose for each frame out. It works with any netcode.
pub struct InphaseTrack(Mutex<Track>);
handle!(InphaseTrack, Track, "track");

/// Makes an empty track. `settings` may be NULL for the defaults, and `signals` if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_create(
    view: MaybeUninit<InphaseView>,
    settings: *const InphaseViewSettings,
    signals: *const InphaseSignal,
    signal_count: usize,
    track: *mut *mut InphaseTrack,
) -> InphaseStatus {
    unsafe {
        create(track, || {
            let (settings, signals) = (read_view_settings(settings)?, read_signals(signals, signal_count)?);
            Ok(Track::with_settings(read_view(view)?, &settings, &signals)?)
        })
    }
}

/// Frees a track. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_destroy(track: *mut InphaseTrack) {
    unsafe { destroy(track) }
}

/// Adds the state that was true at `time` on the sender's clock, and `arrived` on the viewer's. States may come
/// late, twice or out of order. The present view needs the two clocks to agree; the others do not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_push(
    track: *mut InphaseTrack,
    time: InphaseSharedTime,
    motion: *const InphaseMotion,
    arrived: InphaseSharedTime,
) -> InphaseStatus {
    let [time, arrived] = [time, arrived].map(SharedTime::from_nanos);
    unsafe { with(track, |track| track.push(time, read_motion(motion)?, arrived).map_err(Failure::invalid)) }
}

/// As `inphase_track_push`, with a value for each signal and the sender's count of teleports.
/// Nothing is shown between two states whose counts differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_push_with(
    track: *mut InphaseTrack,
    time: InphaseSharedTime,
    motion: *const InphaseMotion,
    values: *const f64,
    value_count: usize,
    teleports: u8,
    arrived: InphaseSharedTime,
) -> InphaseStatus {
    let [time, arrived] = [time, arrived].map(SharedTime::from_nanos);
    unsafe {
        with(track, |track| {
            let (motion, values) = (read_motion(motion)?, array(values, value_count, "values")?);
            Ok(track.push_with(time, motion, values, teleports, arrived)?)
        })
    }
}

/// Says that the newest state, carried on at constant velocity and spin, still holds at `valid_through`.
/// Without this, a sender that withholds unchanged states looks like a bad link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_confirm(
    track: *mut InphaseTrack,
    valid_through: InphaseSharedTime,
) -> InphaseStatus {
    unsafe { apply(track, |track| track.confirm(SharedTime::from_nanos(valid_through))) }
}

/// The pose to draw in the frame at `now`. Call it once a frame. It is `INPHASE_EMPTY` until the view reaches
/// the first state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_sample(
    track: *mut InphaseTrack,
    now: InphaseSharedTime,
    shown: *mut InphaseShown,
) -> InphaseStatus {
    let sample = |track: &mut Track| track.sample(SharedTime::from_nanos(now)).ok_or_else(Failure::empty);
    unsafe { with(track, |track| give(shown, "shown", || Ok(sample(track)?.into()))) }
}

/// The motion at any instant, without smoothing: for physics, such as a rope. It is `INPHASE_EMPTY` with no states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_estimate(
    track: *const InphaseTrack,
    time: InphaseSharedTime,
    shown: *mut InphaseShown,
) -> InphaseStatus {
    let estimate = |track: &Track| track.estimate(SharedTime::from_nanos(time)).ok_or_else(Failure::empty);
    unsafe { with(track, |track| give(shown, "shown", || Ok(estimate(track)?.into()))) }
}

/// A signal's value at the instant last sampled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_signal(
    track: *const InphaseTrack,
    name: *const c_char,
    value: *mut f64,
) -> InphaseStatus {
    unsafe {
        with(track, |track| {
            let name = text(name, "name")?;
            let unknown = || Failure::not_found(format_args!("the track has no signal named {name:?}"));
            give(value, "value", || track.signal(name).ok_or_else(unknown))
        })
    }
}

/// Changes the view. The instant shown eases to the new one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_set_view(
    track: *mut InphaseTrack,
    view: MaybeUninit<InphaseView>,
) -> InphaseStatus {
    unsafe { with(track, |track| read_view(view).map(|view| track.set_view(view))) }
}

/// Tells the auto view how far the entity is from the viewer. Until then it is taken to be far away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_set_range_m(track: *mut InphaseTrack, range_m: f64) -> InphaseStatus {
    unsafe { apply(track, |track| track.set_range_m(range_m)) }
}

/// Statistics as of the last sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_track_stats(
    track: *const InphaseTrack,
    stats: *mut InphaseViewStats,
    stats_size: usize,
) -> InphaseStatus {
    unsafe { with(track, |track| fill(stats, stats_size, "stats", || Ok(track.stats().into()))) }
}
