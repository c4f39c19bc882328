//! A host with no C environment.

use core::ffi::CStr;

pub fn with_variable<T>(_name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    read(b"")
}
