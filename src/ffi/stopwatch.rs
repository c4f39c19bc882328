//! Stopwatches from C.

use core::ffi::c_int;

use super::{to_signed_ns, to_status};
use crate::{Error, Stopwatch};

/// Sums laps, by two ordered reads each. All zero is a new one. One thread uses it at a time.
#[repr(C)]
pub struct InstrStopwatch {
    private_rest: [u64; 4],
}

assert_layout!(InstrStopwatch, Stopwatch);

/// Begins a lap, and drops one that is still open. Returns 0, or an error if `stopwatch` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_stopwatch_start(stopwatch: *mut InstrStopwatch) -> c_int {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    let stopwatch = unsafe { stopwatch.cast::<Stopwatch>().as_mut() };
    to_status(stopwatch.map(Stopwatch::start).ok_or(Error::NullPointer))
}

/// Ends the lap, and returns its nanoseconds: 0 if none was open, and -1 if `stopwatch` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_stopwatch_stop(stopwatch: *mut InstrStopwatch) -> i64 {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    let stopwatch = unsafe { stopwatch.cast::<Stopwatch>().as_mut() };
    stopwatch.map_or(-1, |stopwatch| stopwatch.finish_lap() as i64)
}

/// Keeps a lap open until the matching release. Holds that overlap, as in a function that calls itself,
/// make one lap. Returns 0, or an error if `stopwatch` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_stopwatch_hold(stopwatch: *mut InstrStopwatch) -> c_int {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    let stopwatch = unsafe { stopwatch.cast::<Stopwatch>().as_mut() };
    to_status(stopwatch.map(Stopwatch::hold).ok_or(Error::NullPointer))
}

/// Ends a hold. The last ends the lap. Returns 0, or an error if `stopwatch` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_stopwatch_release(stopwatch: *mut InstrStopwatch) -> c_int {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    let stopwatch = unsafe { stopwatch.cast::<Stopwatch>().as_mut() };
    to_status(stopwatch.map(Stopwatch::release).ok_or(Error::NullPointer))
}

unsafe fn query_stopwatch(
    stopwatch: *const InstrStopwatch,
    query: impl FnOnce(&Stopwatch) -> i64,
) -> i64 {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    unsafe { stopwatch.cast::<Stopwatch>().as_ref() }.map_or(-1, query)
}

/// The sum of the finished laps in nanoseconds, or -1 if `stopwatch` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_stopwatch_ns(stopwatch: *const InstrStopwatch) -> i64 {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    unsafe { query_stopwatch(stopwatch, |stopwatch| to_signed_ns(stopwatch.total())) }
}

/// How many laps have finished, or -1 if `stopwatch` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_stopwatch_laps(stopwatch: *const InstrStopwatch) -> i64 {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    unsafe { query_stopwatch(stopwatch, |stopwatch| stopwatch.laps() as i64) }
}

/// How much of that sum may be the stopwatch's own reads, or -1 if `stopwatch` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_stopwatch_error_ns(stopwatch: *const InstrStopwatch) -> i64 {
    // SAFETY: `stopwatch` is null or valid, and no other thread is using it.
    unsafe { query_stopwatch(stopwatch, |stopwatch| to_signed_ns(stopwatch.error())) }
}
