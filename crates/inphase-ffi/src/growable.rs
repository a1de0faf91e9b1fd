//! Structs that may gain fields at their end, so that a program and the library can be of different ages.
//!
//! A new field must start at or past the struct's former size, never in its padding.

use std::marker::PhantomData;

use crate::args::output;
use crate::status::{Failure, Outcome};

/// Larger than a pointer, whose size is the usual mistake.
const MIN_SIZE: usize = 16;
/// Far larger than any struct will become, and smaller than most garbage.
const MAX_SIZE: usize = 4096;

/// A `repr(C)` struct whose first field is its size.
pub(crate) trait Config: Copy + Default {
    /// The function that fills it with defaults.
    const INIT: &str;
}

/// A size that ends within a field would leave half a pointer.
fn is_plausible<T>(size: usize) -> bool {
    (MIN_SIZE..=MAX_SIZE).contains(&size) && size.is_multiple_of(align_of::<T>())
}

pub(crate) unsafe fn init<T: Config>(config: *mut T, size: usize) -> Outcome {
    unsafe { init_to(T::default(), config, size) }
}

pub(crate) unsafe fn init_to<T: Config>(value: T, config: *mut T, size: usize) -> Outcome {
    unsafe {
        fill(config, size, "the struct to fill", || Ok(value))?;
        config.cast::<usize>().write(size);
    }
    Ok(())
}

/// Null stands for the defaults, and so does any field that the program is too old to know.
pub(crate) unsafe fn read<T: Config>(config: *const T) -> Outcome<T> {
    let mut value = T::default();
    let Some(&size) = (unsafe { config.cast::<usize>().as_ref() }) else { return Ok(value) };
    if !is_plausible::<T>(size) {
        return Err(Failure::invalid(format_args!(
            "a struct's size field is {size}: call {} first",
            T::INIT
        )));
    }
    let (source, known) = (config.cast::<u8>(), size.min(size_of::<T>()));
    if (known..size).any(|offset| unsafe { source.add(offset).read() } != 0) {
        let problem = format_args!("a setting is too new for this library, or {} was not called", T::INIT);
        return Err(Failure::invalid(problem));
    }
    unsafe { source.copy_to_nonoverlapping((&raw mut value).cast(), known) };
    Ok(value)
}

/// Writes what `make` returns, and runs it only if there is somewhere to write.
pub(crate) unsafe fn fill<T>(
    target: *mut T,
    size: usize,
    name: &str,
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome {
    let slots = Slots::new(target, size, name)?;
    unsafe { slots.write(0, &make()?) };
    Ok(())
}

/// Writes as many items as fit, and counts them all. A null array with no capacity asks only for the count.
pub(crate) unsafe fn fill_array<T>(
    items: impl Iterator<Item = T>,
    (target, size, capacity): (*mut T, usize, usize),
    count: *mut usize,
) -> Outcome {
    let count = unsafe { output(count, "count") }?;
    if target.is_null() && capacity == 0 {
        count.write(items.count());
        return Ok(());
    }
    let (slots, mut total) = (Slots::new(target, size, "the array")?, 0);
    for item in items {
        if total < capacity {
            unsafe { slots.write(total, &item) };
        }
        total += 1;
    }
    count.write(total);
    if total <= capacity { Ok(()) } else { Err(Failure::too_small(total, capacity)) }
}

/// The caller's memory for one or more `T`, at the size that the caller knows.
struct Slots<T> {
    first: *mut u8,
    size: usize,
    of: PhantomData<T>,
}

impl<T> Slots<T> {
    fn new(first: *mut T, size: usize, name: &str) -> Outcome<Self> {
        if first.is_null() {
            return Err(Failure::null(name));
        }
        if !is_plausible::<T>(size) {
            return Err(Failure::invalid(format_args!(
                "the size for {name} is {size}: pass the struct's sizeof"
            )));
        }
        Ok(Self { first: first.cast(), size, of: PhantomData })
    }

    /// Fields that the library is too old to know become zero.
    unsafe fn write(&self, index: usize, value: &T) {
        let known = self.size.min(size_of::<T>());
        unsafe {
            let slot = self.first.add(index * self.size);
            slot.copy_from_nonoverlapping((&raw const *value).cast(), known);
            slot.add(known).write_bytes(0, self.size - known);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(C)]
    #[derive(Clone, Copy)]
    struct Sample([usize; 6]);

    impl Default for Sample {
        fn default() -> Self {
            Self([size_of::<Self>(), 1, 2, 3, 4, 5])
        }
    }

    impl Config for Sample {
        const INIT: &str = "init";
    }

    const WORD: usize = size_of::<usize>();

    #[test]
    fn an_older_program_is_not_overrun_and_gets_defaults_for_what_it_lacks() {
        let mut memory = [9_usize; 6];
        unsafe { init(memory.as_mut_ptr().cast::<Sample>(), 4 * WORD) }.unwrap();
        assert_eq!(memory, [4 * WORD, 1, 2, 3, 9, 9]);
        memory[1] = 7;
        assert_eq!(unsafe { read(memory.as_ptr().cast::<Sample>()) }.unwrap().0[1..], [7, 2, 3, 4, 5]);
    }

    #[test]
    fn a_newer_program_works_until_it_sets_what_the_library_lacks() {
        let mut memory = [9_usize; 7];
        unsafe { init(memory.as_mut_ptr().cast::<Sample>(), 7 * WORD) }.unwrap();
        assert!(unsafe { read(memory.as_ptr().cast::<Sample>()) }.is_ok());
        memory[6] = 1;
        assert!(unsafe { read(memory.as_ptr().cast::<Sample>()) }.is_err());
    }
}
