//! Reading what C passes in, and writing what it gets back. Each `name` is the argument's name in the header.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::time::Duration;

use crate::status::{Failure, Outcome};

pub(crate) unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Outcome<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| Failure::null(name))
}

/// Take this before acting, so that a call which cannot report its result has no effect.
pub(crate) unsafe fn output<'a, T>(pointer: *mut T, name: &str) -> Outcome<&'a mut MaybeUninit<T>> {
    unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() }.ok_or_else(|| Failure::null(name))
}

/// Writes what `make` returns, and runs it only if there is somewhere to write.
pub(crate) unsafe fn give<T>(pointer: *mut T, name: &str, make: impl FnOnce() -> Outcome<T>) -> Outcome {
    unsafe { output(pointer, name) }?.write(make()?);
    Ok(())
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    unsafe { optional_text(pointer, name) }?.ok_or_else(|| Failure::null(name))
}

pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Outcome<Option<&'a str>> {
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.transpose().map_err(|_| Failure::invalid(format_args!("{name} is not UTF-8")))
}

/// An empty array may be null.
pub(crate) fn check_array<T>(pointer: *const T, count: usize, name: &str) -> Outcome {
    match count {
        0 => Ok(()),
        _ if pointer.is_null() => Err(Failure::null(name)),
        // Usually a negative number that was converted to size_t.
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(Failure::invalid(format_args!("{name} cannot have a length of {count}")))
        }
        _ => Ok(()),
    }
}

pub(crate) unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    check_array(pointer, count, name)?;
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(pointer, count) } })
}

pub(crate) unsafe fn bytes<'a, T>(pointer: *const T, length: usize, name: &str) -> Outcome<&'a [u8]> {
    unsafe { array(pointer.cast(), length, name) }
}

/// Copies all of `items` or none. A null buffer with no capacity asks only for the length.
pub(crate) unsafe fn give_array<T: Copy>(
    items: &[T],
    buffer: *mut T,
    capacity: usize,
    length: *mut usize,
) -> Outcome {
    unsafe { output(length, "the length or count") }?.write(items.len());
    match (buffer.is_null(), capacity) {
        (true, 0) => {}
        (true, _) => return Err(Failure::null("the buffer")),
        _ if capacity < items.len() => return Err(Failure::too_small(items.len(), capacity)),
        _ => unsafe { buffer.copy_from_nonoverlapping(items.as_ptr(), items.len()) },
    }
    Ok(())
}

/// Copies all of `text` and a NUL. A NUL within it would make C read a different text, so that is an error.
pub(crate) unsafe fn give_text(text: &str, buffer: *mut c_char, capacity: usize) -> Outcome {
    let text = CString::new(text).map_err(|_| Failure::invalid(format_args!("{text:?} has a NUL in it")))?;
    if buffer.is_null() {
        return Err(Failure::null("buffer"));
    }
    unsafe { give_array(text.as_bytes_with_nul(), buffer.cast(), capacity, &mut 0) }
}

/// C lets an enum hold any number, which Rust does not, so one comes in as `MaybeUninit` and is looked up here.
/// `E` must be `repr(i32)`.
pub(crate) unsafe fn choose<E: Copy, T: Copy>(
    given: MaybeUninit<E>,
    choices: &[(E, T)],
    name: &str,
) -> Outcome<T> {
    const { assert!(size_of::<E>() == size_of::<i32>()) };
    let number = |value: *const E| unsafe { value.cast::<i32>().read() };
    let found = choices.iter().find(|(choice, _)| number(choice) == number(given.as_ptr()));
    let unknown = || Failure::invalid(format_args!("{name} cannot be {}", number(given.as_ptr())));
    found.map(|&(_, meaning)| meaning).ok_or_else(unknown)
}

pub(crate) fn duration(seconds: f64, name: &str) -> Outcome<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| Failure::invalid(format_args!("{name} must be finite and zero or more, not {seconds}")))
}

/// Later versions give meaning to these words, which they can only if every program leaves them at zero.
pub(crate) fn check_reserved(reserved: &[u64], of: &str) -> Outcome {
    let used = || Failure::invalid(format_args!("`reserved` of {of} is not zero: start from all zeros"));
    reserved.iter().all(|&word| word == 0).then_some(()).ok_or_else(used)
}

/// Refuses the first of `settings` that is set, since it would do nothing `when` this is so.
pub(crate) fn refuse_unused(settings: &[(&str, bool)], when: &str) -> Outcome {
    match settings.iter().find(|(_, is_set)| *is_set) {
        Some((name, _)) => Err(Failure::invalid(format_args!("{name} has no effect {when}"))),
        None => Ok(()),
    }
}

/// A limit that C turns off with `INFINITY`.
pub(crate) fn unless_infinite(limit: f64) -> Option<f64> {
    (limit != f64::INFINITY).then_some(limit)
}

/// As much of `text` as fits before a NUL, in whole characters.
pub(crate) fn inline_text<const N: usize>(text: &str) -> [c_char; N] {
    let kept = &text.as_bytes()[..text.floor_char_boundary(N - 1)];
    std::array::from_fn(|index| kept.get(index).map_or(0, |&byte| byte as c_char))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(inline_text::<4>("abé").map(|byte| byte as u8), *b"ab\0\0");
        assert_eq!(inline_text::<4>("abcd").map(|byte| byte as u8), *b"abc\0");
    }
}
