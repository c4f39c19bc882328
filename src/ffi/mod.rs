//! The C interface. It holds no logic, and its doc comments become the header's.
#![allow(unsafe_code)]
// The header states each function's contract once: pointers are null or valid.
#![allow(clippy::missing_safety_doc)]

use core::ffi::{c_char, c_int};
use core::time::Duration;

use crate::Error;

/// Asserts that a C struct has room for the Rust type that it stands for, and that each pair of fields has
/// the same offset.
macro_rules! assert_layout {
    ($c_type:ty, $rust_type:ty $(; $($c_field:ident = $($rust_field:ident).+),+)?) => {
        const _: () = {
            assert!(size_of::<$c_type>() >= size_of::<$rust_type>());
            assert!(align_of::<$c_type>() >= align_of::<$rust_type>());
            $($(assert!(core::mem::offset_of!($c_type, $c_field) == core::mem::offset_of!($rust_type, $($rust_field).+));)+)?
        };
    };
}

mod buffer;
mod constants;
mod control;
mod profile;
mod read;
mod recording;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")
))]
mod shadow_stack;
mod stamp;
mod stopwatch;
mod work_clock;

fn to_status(result: Result<(), Error>) -> c_int {
    result.map_or_else(|error| error as c_int, |()| 0)
}

fn to_signed_ns(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(i64::MAX)
}

/// Describes a status that a function here returned. The string is static and never null.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_strerror(status: c_int) -> *const c_char {
    match Error::from_code(status) {
        Some(error) => error.c_message(),
        None if status == 0 => c"success",
        None => c"not a status of instrtime",
    }
    .as_ptr()
}

/// The version of the library that is running; INSTR_TIME_VERSION is that of the header.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Required, but never called: the archive's audit fails if any path leads here.
#[cfg(all(panic = "abort", not(test)))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: abort has no preconditions.
    unsafe { libc::abort() }
}
