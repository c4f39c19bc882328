//! Stamps of the process's clock.

use core::time::Duration;

use super::CLOCK;
use crate::clock::{PROCESS_FAST_PATH, Stamp};
use crate::instant::Instant;
use crate::platform::Cpu;

impl Stamp {
    /// The CPU's raw counter, at any rate of reads. Where that is not in use, the OS clock.
    #[inline]
    #[must_use]
    pub fn now() -> Self {
        PROCESS_FAST_PATH
            .try_read(&Cpu)
            .unwrap_or_else(|| CLOCK.stamp())
    }

    /// The moment at which it was taken, or `None` if the counter has jumped since.
    ///
    /// A process's first conversion may take a few hundred microseconds, to calibrate.
    #[must_use]
    pub fn to_instant(self) -> Option<Instant> {
        CLOCK.convert(self).map(Instant::detach)
    }

    /// The same in nanoseconds since 1970, by the wall clock's current offset.
    #[must_use]
    pub fn to_unix_nanos(self) -> Option<i64> {
        self.to_instant().map(Instant::as_unix_nanos)
    }

    /// The time from `earlier` to this stamp, or zero if `earlier` is later. `None` if either cannot
    /// be converted.
    ///
    /// An interval of under 1 ms is one multiplication, by a rate that is verified twice a second. It
    /// does not detect a jump that leaves the stamps under 1 ms apart, or a more recent change of rate.
    #[inline]
    #[must_use]
    pub fn duration_since(self, earlier: Self) -> Option<Duration> {
        CLOCK.measure_interval_with(&PROCESS_FAST_PATH, earlier, self)
    }

    /// The time from this stamp to now, as [`duration_since`](Self::duration_since) gives it.
    ///
    /// ```
    /// let start = instrtime::Stamp::now();
    /// if let Some(latency) = start.elapsed() {
    ///     println!("the request took {latency:?}");
    /// }
    /// ```
    #[inline]
    #[must_use]
    pub fn elapsed(self) -> Option<Duration> {
        Self::now().duration_since(self)
    }
}
