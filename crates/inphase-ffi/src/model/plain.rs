//! A C struct as the bytes that a session stores and sends, and as memory that a callback can safely be given.

use std::ffi::c_void;
use std::mem::MaybeUninit;

/// Room for a struct of up to `N` bytes, aligned for any vector type that it may hold.
#[repr(C, align(64))]
struct Aligned<const N: usize>([MaybeUninit<u8>; N]);

impl<const N: usize> Aligned<N> {
    fn new() -> Self {
        Self([MaybeUninit::uninit(); N])
    }

    /// Exactly `size` bytes. A peer can send any number, and a callback reads the whole struct regardless.
    fn load(&mut self, bytes: &[u8], size: usize) -> &mut [u8] {
        let (room, known) = (&mut self.0[..size], bytes.len().min(size));
        room[..known].write_copy_of_slice(&bytes[..known]);
        room[known..].fill(MaybeUninit::new(0));
        unsafe { room.assume_init_mut() }
    }
}

/// Has `read` look at the struct.
pub(super) fn inspect<const N: usize, T>(
    bytes: &[u8],
    size: usize,
    read: impl FnOnce(*const c_void) -> T,
) -> T {
    read(Aligned::<N>::new().load(bytes, size).as_ptr().cast())
}

/// Has `write` change the struct, which then has its proper size.
pub(super) fn modify<const N: usize>(bytes: &mut Vec<u8>, size: usize, write: impl FnOnce(*mut c_void)) {
    let mut room = Aligned::<N>::new();
    let copy = room.load(bytes, size);
    write(copy.as_mut_ptr().cast());
    (*copy).clone_into(bytes);
}

/// Drops the zeros that reading puts back, so that each value has one form and all zeros is the empty default.
pub(super) fn trim(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callback_gets_a_whole_struct_whatever_length_a_peer_sent() {
        let whole =
            |bytes: &[u8]| inspect::<8, _>(bytes, 4, |at| unsafe { at.cast::<u32>().read() }.to_ne_bytes());
        assert_eq!([whole(&[]), whole(&[1]), whole(&[2; 100])], [[0; 4], [1, 0, 0, 0], [2; 4]]);
    }
}
