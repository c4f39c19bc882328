//! Unix time: the monotonic timeline plus an offset, which is measured again every millisecond.

use super::CLOCK;
use super::bracket::measure_bracket;
use crate::atomic::{AtomicU64, Ordering::Relaxed};
use crate::instant::Instant;
use crate::platform::os;

/// How long an offset is cached, and so how soon a step of the wall clock is followed.
const CACHE_LIFETIME_NS: u64 = 1_000_000;
/// A bracket this narrow is not retried.
const NARROW_NS: u64 = 400;

/// Relaxed and racy: any recent measurement is valid, and a stale one lasts for `CACHE_LIFETIME_NS` at most.
/// The offset is stored first, and is 0 until then.
#[repr(align(64))]
struct Offset {
    ns: AtomicU64,
    measured_at_ns: AtomicU64,
}

static OFFSET: Offset = Offset {
    ns: AtomicU64::new(0),
    measured_at_ns: AtomicU64::new(0),
};

impl Offset {
    #[inline(always)]
    fn get_if_fresh_at(&self, moment: Instant) -> Option<u64> {
        let age_ns = (moment.as_nanos() as u64).wrapping_sub(self.measured_at_ns.load(Relaxed));
        Some(self.ns.load(Relaxed)).filter(|&ns| age_ns < CACHE_LIFETIME_NS && ns != 0)
    }

    #[inline(always)]
    fn get_at(&self, now: Instant) -> u64 {
        self.get_if_fresh_at(now)
            .unwrap_or_else(|| self.measure(now))
    }

    #[cold]
    #[inline(never)]
    fn measure(&self, now: Instant) -> u64 {
        let cached_ns = self.ns.load(Relaxed);
        let Some(wall) = measure_bracket(NARROW_NS, os::read_wall_ns) else {
            return cached_ns;
        };
        let ns = wall.reading.wrapping_sub(wall.middle_ns);
        // The old offset is kept while it is within the error, so that conversions are repeatable.
        let is_within_error =
            (ns.wrapping_sub(cached_ns) as i64).unsigned_abs() <= wall.width_ns / 2 + NARROW_NS / 4;
        let ns = if is_within_error { cached_ns } else { ns };
        self.ns.store(ns, Relaxed);
        self.measured_at_ns.store(now.as_nanos() as u64, Relaxed);
        ns
    }
}

impl Instant {
    /// This moment in nanoseconds since 1970, by the wall clock's current offset.
    ///
    /// It follows a step of the wall clock within a millisecond, so it can go back. Take intervals
    /// from the instants themselves.
    ///
    /// ```
    /// let start = instrtime::Instant::now();
    /// println!("began at {} s", start.as_unix_nanos() / 1_000_000_000);
    /// ```
    #[inline]
    #[must_use]
    pub fn as_unix_nanos(self) -> i64 {
        let offset_ns = OFFSET.get_at(Self::now_fast());
        self.as_nanos().saturating_add(offset_ns as i64)
    }
}

/// Nanoseconds since 1970, at the cost of [`Instant::now_fast`], and within a microsecond of the
/// wall clock. It follows a step of that clock within a millisecond, so it can go back.
///
/// ```
/// println!("[{}] started", instrtime::unix_nanos());
/// ```
#[inline]
#[must_use]
pub fn unix_nanos() -> i64 {
    // A read that would go to the OS anyway reads the wall clock directly.
    match CLOCK.now_fast_or(os::read_wall_ns) {
        Ok(now) => now.as_nanos().wrapping_add(OFFSET.get_at(now) as i64),
        Err(wall_ns) => wall_ns as i64,
    }
}
