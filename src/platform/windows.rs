//! Windows: QueryPerformanceCounter.
#![allow(unsafe_code)]

use core::num::NonZeroU64;

use crate::atomic::AtomicU64;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn QueryPerformanceCounter(count: *mut u64) -> i32;
    fn QueryPerformanceFrequency(hz: *mut u64) -> i32;
    fn GetSystemTimePreciseAsFileTime(time: *mut u64);
    safe fn GetTickCount64() -> u64;
    safe fn GetCurrentThreadId() -> u32;
}

const NS_PER_S: u64 = 1_000_000_000;
/// The performance counter's rate on nearly every machine since Windows 10.
const USUAL_HZ: u64 = 10_000_000;

#[inline]
fn get_counter_hz() -> Option<NonZeroU64> {
    // Relaxed: the rate is fixed at boot, so racing threads store the same value.
    static HZ: AtomicU64 = AtomicU64::new(0);
    let mut hz = HZ.load(Relaxed);
    // SAFETY: `hz` is writable.
    if hz == 0 && unsafe { QueryPerformanceFrequency(&raw mut hz) } != 0 {
        HZ.store(hz, Relaxed);
    }
    NonZeroU64::new(hz)
}

#[inline]
pub fn read_monotonic_ns() -> Option<u64> {
    let mut count = 0;
    // SAFETY: `count` is writable.
    if unsafe { QueryPerformanceCounter(&raw mut count) } == 0 {
        return None;
    }
    Some(match get_counter_hz()? {
        hz if hz.get() == USUAL_HZ => count * (NS_PER_S / USUAL_HZ),
        hz => count / hz * NS_PER_S + count % hz * NS_PER_S / hz,
    })
}

/// Windows' tick count has another origin, so it only indicates when to read the counter again.
#[inline]
pub fn read_coarse_ns() -> Option<u64> {
    static TICK: AtomicU64 = AtomicU64::new(u64::MAX);
    static NS: AtomicU64 = AtomicU64::new(0);
    let tick = GetTickCount64();
    // Acquire and release: a thread that loads the current TICK also loads its NS.
    if TICK.load(Acquire) != tick {
        NS.fetch_max(read_monotonic_ns()?, Relaxed);
        TICK.store(tick, Release);
    }
    Some(NS.load(Relaxed))
}

pub fn get_resolution_ns() -> Option<u64> {
    Some(NS_PER_S / get_counter_hz()?)
}

pub fn read_wall_ns() -> Option<u64> {
    /// A FILETIME counts 100 ns from 1601.
    const UNIX_EPOCH: u64 = 116_444_736_000_000_000;
    let mut time = 0;
    // SAFETY: `time` is writable, and has a FILETIME's layout.
    unsafe { GetSystemTimePreciseAsFileTime(&raw mut time) };
    Some(time.wrapping_sub(UNIX_EPOCH).wrapping_mul(100))
}

#[inline]
pub fn get_thread_id() -> usize {
    GetCurrentThreadId() as usize
}
