//! Sums laps, by ordered reads.

use core::fmt;
use core::time::Duration;

use crate::global::now_ns;
use crate::work_clock::{FIXED_POINT_SCALE, Process, TimeSource};

/// Sums the laps between its starts and stops.
///
/// Each end of a lap is an ordered read, so a lap holds all of its own work and none of its
/// neighbours'. Where two reads a lap cost too much, use a [`Profile`](crate::Profile).
///
/// ```
/// use instrtime::Stopwatch;
///
/// let mut parsing = Stopwatch::new();
/// for line in ["1", "22", "333"] {
///     let _lap = parsing.lap();
///     std::hint::black_box(line.parse::<u32>().is_ok());
/// }
/// assert_eq!(parsing.laps(), 3);
/// println!("{:?}, with an error of at most {:?}", parsing.total(), parsing.error());
/// ```
#[derive(Clone, Default)]
#[repr(C)]
pub struct Stopwatch {
    total_ns: u64,
    laps: u64,
    lap_start_ns: u64,
    in_lap: bool,
    /// Only from C: a [`Lap`] borrows its stopwatch, so two cannot overlap.
    holds: u32,
}

impl Stopwatch {
    /// A stopwatch at zero.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            total_ns: 0,
            laps: 0,
            lap_start_ns: 0,
            in_lap: false,
            holds: 0,
        }
    }

    /// Begins a lap. One that is still open is dropped.
    #[inline]
    pub fn start(&mut self) {
        self.in_lap = true;
        self.lap_start_ns = now_ns();
    }

    /// Ends the lap. With none open, it does nothing.
    #[inline]
    pub fn stop(&mut self) {
        self.finish_lap();
    }

    /// Begins a lap that ends when the guard is dropped.
    #[inline]
    pub fn lap(&mut self) -> Lap<'_> {
        self.start();
        Lap(self)
    }

    /// The sum of the finished laps.
    #[inline]
    #[must_use]
    pub const fn total(&self) -> Duration {
        Duration::from_nanos(self.total_ns)
    }

    /// How many laps have finished.
    #[inline]
    #[must_use]
    pub const fn laps(&self) -> u64 {
        self.laps
    }

    /// How much of [`total`](Self::total) may be the stopwatch's own reads: two for each lap.
    #[must_use]
    pub fn error(&self) -> Duration {
        Duration::from_nanos(self.laps.saturating_mul(
            2 * u64::from(Process.get_read_costs().unfenced).div_ceil(FIXED_POINT_SCALE),
        ))
    }

    #[cfg(feature = "staticlib")]
    #[inline]
    pub(crate) fn hold(&mut self) {
        self.holds = self.holds.saturating_add(1);
        if self.holds == 1 {
            self.start();
        }
    }

    #[cfg(feature = "staticlib")]
    #[inline]
    pub(crate) fn release(&mut self) {
        if self.holds == 1 {
            self.stop();
        }
        self.holds = self.holds.saturating_sub(1);
    }

    /// Returns the lap's nanoseconds.
    #[inline]
    pub(crate) fn finish_lap(&mut self) -> u64 {
        if !self.in_lap {
            return 0;
        }
        let lap_ns = now_ns().saturating_sub(self.lap_start_ns);
        self.in_lap = false;
        self.total_ns = self.total_ns.wrapping_add(lap_ns);
        self.laps = self.laps.wrapping_add(1);
        lap_ns
    }
}

impl fmt::Debug for Stopwatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stopwatch")
            .field("total", &self.total())
            .field("laps", &self.laps)
            .finish()
    }
}

/// An open lap, from [`Stopwatch::lap`]. Dropping it ends the lap.
#[derive(Debug)]
#[must_use = "the lap ends when this is dropped"]
pub struct Lap<'a>(&'a mut Stopwatch);

impl Drop for Lap<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.stop();
    }
}
