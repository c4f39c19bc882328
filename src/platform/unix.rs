//! The clocks that every Unix has. They go through libc, so that libfaketime can intercept them.
#![allow(unsafe_code)]

use core::ffi::c_int;
use core::mem::MaybeUninit;

use super::{CLOCK, COARSE_CLOCK, errno_location};

const NS_PER_S: u64 = 1_000_000_000;

/// errno is not saved: that would show in a rare read's cost, and it changes only if the clock fails.
#[inline(always)]
fn call_clock_function(
    query: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int,
    clock: libc::clockid_t,
) -> Option<u64> {
    let mut time = MaybeUninit::uninit();
    // SAFETY: `time` is writable, and is read only if the call filled it.
    let time = unsafe { (query(clock, time.as_mut_ptr()) == 0).then(|| time.assume_init()) }?;
    Some(
        (time.tv_sec as u64)
            .wrapping_mul(NS_PER_S)
            .wrapping_add(time.tv_nsec as u64),
    )
}

/// Runs `calls`, and restores errno.
#[inline(always)]
pub fn preserve_errno<T>(calls: impl FnOnce() -> T) -> T {
    // SAFETY: errno is this thread's own, and lasts as long as the thread.
    unsafe {
        let errno = errno_location();
        let (callers_errno, result) = (*errno, calls());
        *errno = callers_errno;
        result
    }
}

#[inline(always)]
pub fn read_monotonic_ns() -> Option<u64> {
    call_clock_function(libc::clock_gettime, CLOCK)
}

#[inline]
pub fn read_coarse_ns() -> Option<u64> {
    call_clock_function(libc::clock_gettime, COARSE_CLOCK)
}

pub fn get_resolution_ns() -> Option<u64> {
    call_clock_function(libc::clock_getres, CLOCK)
}

#[inline]
pub fn read_wall_ns() -> Option<u64> {
    call_clock_function(libc::clock_gettime, libc::CLOCK_REALTIME)
}

#[inline]
pub fn get_thread_id() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}
