//! Text output to a C buffer.

use core::ffi::{c_char, c_int};

use crate::profile::Output;

/// Writes what `write` produces as `snprintf` would. Returns its length, or -1 if `buffer` is null and
/// `size` is not 0.
///
/// # Safety
/// `buffer` is null, or has `size` writable bytes.
#[inline(never)]
pub unsafe fn format_to_buffer(
    buffer: *mut c_char,
    size: usize,
    write: &mut dyn FnMut(Output<'_>),
) -> c_int {
    if buffer.is_null() && size != 0 {
        return -1;
    }
    let store = |index: usize, byte: u8| {
        if index < size {
            // SAFETY: `buffer` has `size` writable bytes.
            unsafe { buffer.add(index).write(byte as c_char) };
        }
    };
    let mut length = 0_usize;
    write(&mut |bytes| {
        for &byte in bytes {
            store(length, byte);
            length = length.saturating_add(1);
        }
    });
    store(length.min(size.wrapping_sub(1)), 0);
    length.try_into().unwrap_or(c_int::MAX)
}
