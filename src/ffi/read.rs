//! Reading the clock from C.

use core::ffi::c_int;

use super::to_status;
use crate::{Error, Instant};

/// The ordered read, in nanoseconds on the OS monotonic clock's timeline. It is taken after all
/// earlier instructions, and is never less than a value that any thread has already read.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_now() -> i64 {
    Instant::now().as_nanos()
}

/// The fast read. It does not wait for earlier instructions, so behind cache misses
/// it can be microseconds early.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_now_fast() -> i64 {
    Instant::now_fast().as_nanos()
}

/// The coarse read: on the same timeline, but behind by up to a kernel tick and a half.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_now_coarse() -> i64 {
    Instant::now_coarse().as_nanos()
}

/// Nanoseconds since 1970, at the cost of the fast read, and within a microsecond of the wall clock.
/// It follows a step of that clock within a millisecond, so it can go back.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_unix_ns() -> i64 {
    crate::unix_nanos()
}

/// Any reading, in nanoseconds since 1970 by the wall clock's current offset.
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_to_unix_ns(ns: i64) -> i64 {
    Instant::from_nanos(ns).as_unix_nanos()
}

/// A moment or an interval.
#[cfg(not(after_postgres_header))]
#[derive(Clone, Copy)]
#[repr(C)]
pub struct InstrTime {
    /// Always nanoseconds, whichever source produced them.
    ticks: i64,
}

/// INSTR_TIME_SET_CURRENT as a function. Returns 0, or an error if `time` is null.
#[cfg(not(after_postgres_header))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_time_set_current(time: *mut InstrTime) -> c_int {
    if time.is_null() {
        return to_status(Err(Error::NullPointer));
    }
    // SAFETY: a pointer that is not null is writable. What it holds may be uninitialised.
    unsafe {
        time.write(InstrTime {
            ticks: Instant::now().as_nanos(),
        })
    };
    0
}

/// INSTR_TIME_SUBTRACT as a function. Returns 0, or an error if `time` is null.
#[cfg(not(after_postgres_header))]
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_subtract(time: Option<&mut InstrTime>, earlier: InstrTime) -> c_int {
    let subtract = |time: &mut InstrTime| time.ticks = time.ticks.wrapping_sub(earlier.ticks);
    to_status(time.map(subtract).ok_or(Error::NullPointer))
}

/// INSTR_TIME_GET_NANOSEC as a function.
#[cfg(not(after_postgres_header))]
#[unsafe(no_mangle)]
pub extern "C" fn instr_time_get_nanosec(time: InstrTime) -> i64 {
    time.ticks
}
