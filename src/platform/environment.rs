//! The C runtime's environment.
#![allow(unsafe_code)]

use core::ffi::CStr;

/// Calls `read` with a variable's value, which is empty if it is not set.
pub fn with_variable<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: getenv returns null or a C string, which lasts until the environment changes.
    // A program must not change it while another thread may read it.
    read(unsafe {
        let value = libc::getenv(name.as_ptr());
        if value.is_null() {
            b""
        } else {
            CStr::from_ptr(value).to_bytes()
        }
    })
}
