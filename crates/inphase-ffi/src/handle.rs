//! Opaque handles. Each is behind a lock that is only ever tried, so that a second call at once, or any call after
//! a panic, is an error instead of undefined behaviour.

use std::sync::{Mutex, TryLockError};

use crate::args::{output, required};
use crate::status::InphaseStatus::{InphaseErrorBusy, InphaseErrorInternal};
use crate::status::{Failure, InphaseStatus, Outcome, guard};

pub(crate) trait Handle: Sync + Sized {
    type Contents;
    /// The name of the argument that passes it.
    const NAME: &str;

    fn new(contents: Self::Contents) -> Self;

    fn mutex(&self) -> &Mutex<Self::Contents>;
}

/// Makes a handle of a struct whose one field is a `Mutex`, or an `Arc` of one.
macro_rules! handle {
    ($handle:ty, $contents:ty, $name:literal) => {
        impl $crate::handle::Handle for $handle {
            type Contents = $contents;
            const NAME: &str = $name;

            fn new(contents: $contents) -> Self {
                Self(std::sync::Mutex::new(contents).into())
            }

            fn mutex(&self) -> &std::sync::Mutex<$contents> {
                &self.0
            }
        }
    };
}
pub(crate) use handle;

/// On failure the handle is null, so that it can be destroyed all the same.
pub(crate) unsafe fn create<H: Handle>(
    handle: *mut *mut H,
    make: impl FnOnce() -> Outcome<H::Contents>,
) -> InphaseStatus {
    guard(|| {
        let handle = unsafe { output(handle, H::NAME) }?.write(std::ptr::null_mut());
        *handle = Box::into_raw(Box::new(H::new(make()?)));
        Ok(())
    })
}

/// Runs the body of an exported function on a handle's contents.
pub(crate) unsafe fn with<H: Handle>(
    handle: *const H,
    body: impl FnOnce(&mut H::Contents) -> Outcome,
) -> InphaseStatus {
    guard(|| unsafe { borrow(handle, body) })
}

/// As [`with`], for a body that cannot fail.
pub(crate) unsafe fn apply<H: Handle>(
    handle: *const H,
    body: impl FnOnce(&mut H::Contents),
) -> InphaseStatus {
    unsafe {
        with(handle, |contents| {
            body(contents);
            Ok(())
        })
    }
}

pub(crate) unsafe fn borrow<H: Handle, T>(
    handle: *const H,
    body: impl FnOnce(&mut H::Contents) -> Outcome<T>,
) -> Outcome<T> {
    enter::<H, T>(unsafe { required(handle, H::NAME) }?.mutex(), body)
}

/// As [`borrow`], for contents that another handle shares.
pub(crate) fn enter<H: Handle, T>(
    mutex: &Mutex<H::Contents>,
    body: impl FnOnce(&mut H::Contents) -> Outcome<T>,
) -> Outcome<T> {
    match mutex.try_lock() {
        Ok(mut contents) => body(&mut contents),
        Err(TryLockError::WouldBlock) => Err(busy::<H>()),
        Err(TryLockError::Poisoned(_)) => {
            Err(Failure::new(InphaseErrorInternal, format_args!("an earlier bug has broken the {}", H::NAME)))
        }
    }
}

/// A handle that is in a call is left alone: a leak is the lesser harm.
pub(crate) unsafe fn destroy<H: Handle>(handle: *mut H) {
    guard(|| {
        let Some(mutex) = unsafe { handle.as_ref() }.map(H::mutex) else { return Ok(()) };
        if matches!(mutex.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(busy::<H>());
        }
        drop(unsafe { Box::from_raw(handle) });
        Ok(())
    });
}

fn busy<H: Handle>() -> Failure {
    let problem =
        format_args!("the {} is in another call: on another thread, or around this callback", H::NAME);
    Failure::new(InphaseErrorBusy, problem)
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;
    use crate::status::InphaseStatus::InphaseOk;
    use crate::status::inphase_last_error;

    struct Counter(Mutex<u32>);
    handle!(Counter, u32, "counter");

    #[test]
    fn a_panic_becomes_an_error_and_the_handle_can_then_only_be_destroyed() {
        let mut counter: *mut Counter = std::ptr::null_mut();
        unsafe {
            assert_eq!(create(&raw mut counter, || Ok(7)), InphaseOk);
            assert_eq!(with(counter, |count| panic!("at {count}")), InphaseErrorInternal);
            assert_eq!(CStr::from_ptr(inphase_last_error()), c"a bug in inphase: at 7");
            assert_eq!(with(counter, |_| Ok(())), InphaseErrorInternal);
            destroy(counter);
        }
    }
}
