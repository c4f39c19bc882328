//! The clock: from samples to a rate, from the rate to segments, and from segments to reads.

mod calibrate;
mod info;
mod pacing;
mod probe;
mod reader;
mod reference;
mod sample;
mod stamp_conversion;
mod stamps;
mod timeline;

use core::fmt;
use core::time::Duration;

pub use info::Info;
use reader::Reader;
pub use reference::Reference;
#[allow(unused_imports, reason = "only the process's clock uses it")]
pub(crate) use stamps::PROCESS_FAST_PATH;
pub use stamps::Stamp;
#[cfg(feature = "staticlib")]
pub use stamps::{RATE_WINDOW_SHIFT, TAG_BITS};
#[allow(unused_imports, reason = "only the process's clock uses it")]
pub(crate) use timeline::Line;

use crate::atomic::{AtomicU64, Ordering::Relaxed};
use crate::error::Error;
use crate::instant::{ClockHandle, Instant};
use crate::platform::Counter;
use crate::source::{Hardware, Health, Settings, Source};

/// A clock that reads `C` and follows `R`.
///
/// With an OS, `Instant::now` reads a process-wide one. Build your own where there is no OS, or to
/// follow some other clock. It takes about 5 KB, and never allocates, blocks or panics.
///
/// ```
/// use core::{cell::Cell, time::Duration};
/// use instrtime::{Clock, NoCounter, Reference};
///
/// struct BoardTimer(Cell<u64>);
///
/// impl Reference for BoardTimer {
///     fn now_ns(&self) -> u64 {
///         self.0.get() * 100
///     }
/// }
///
/// let clock = Clock::new(NoCounter, BoardTimer(Cell::new(0)));
/// let start = clock.now();
/// clock.reference().0.set(50);
/// assert_eq!(start.elapsed(), Duration::from_micros(5));
/// ```
///
/// With no kernel clocksource to check, [`Source::Auto`] uses it only on an x86 with an
/// invariant TSC and TSC_ADJUST. Elsewhere, request [`Source::Tsc`].
#[repr(C)]
pub struct Clock<C, R> {
    reader: Reader<C, R>,
    /// For `info` alone, so relaxed. 0 until measured.
    counter_step_ticks: AtomicU64,
}

impl<C: Counter, R: Reference> Clock<C, R> {
    /// A clock that has not yet touched `counter` or `reference`.
    pub const fn new(counter: C, reference: R) -> Self {
        Self::for_process(counter, reference, false)
    }

    pub(crate) const fn for_process(counter: C, reference: R, is_for_process: bool) -> Self {
        Self {
            reader: Reader::new(counter, reference, !is_for_process),
            counter_step_ticks: AtomicU64::new(0),
        }
    }

    /// The reference that this clock follows.
    pub const fn reference(&self) -> &R {
        self.reader.reference()
    }

    /// The ordered read: taken after all earlier instructions, and never before a value that any
    /// thread has already read.
    #[inline]
    pub fn now(&self) -> Instant<&Self> {
        self.reader.now().on(self)
    }

    /// The fast read: it does not wait for earlier instructions, so behind cache
    /// misses it can be microseconds early.
    #[inline]
    pub fn now_fast(&self) -> Instant<&Self> {
        self.reader.now_fast().on(self)
    }

    /// A raw reading, for [`convert`](Self::convert).
    #[inline]
    pub fn stamp(&self) -> Stamp {
        (self.reader.stamps().fast_path())
            .try_read(self.reader.counter())
            .unwrap_or_else(|| self.reader.take_stamp_slow())
    }

    /// The time from `start` to `end`, or zero if `start` is later. `None` if the counter has jumped
    /// since either.
    ///
    /// An interval of under 1 ms is one multiplication, by a rate that is verified twice a second. It
    /// does not detect a jump that leaves the stamps under 1 ms apart, or a more recent change of rate.
    #[inline]
    pub fn measure_interval(&self, start: Stamp, end: Stamp) -> Option<Duration> {
        self.measure_interval_with(self.reader.stamps().fast_path(), start, end)
    }

    /// `fast_path` is this clock's. A caller that knows its address saves a load from another cache line.
    #[inline(always)]
    pub(crate) fn measure_interval_with(
        &self,
        fast_path: &stamps::FastPathState,
        start: Stamp,
        end: Stamp,
    ) -> Option<Duration> {
        match fast_path.try_measure_interval(start, end) {
            // The mask removes no bit of an interval under a span, and lets `Duration` skip its division.
            Some(ns) => Some(Duration::new(0, ns & ((1 << 29) - 1))),
            None => (self.reader.measure_interval_slow(start, end)).map(Duration::from_nanos),
        }
    }

    /// The moment at which this clock gave `stamp`, or `None` if the counter has jumped since.
    pub fn convert(&self, stamp: Stamp) -> Option<Instant<&Self>> {
        let ns = self.reader.convert(stamp)?;
        Some(Instant::from_nanos(ns as i64).on(self))
    }

    /// The fast read, unless it would go to the reference: then `other`, an equivalent reading of another
    /// clock, is taken in its place and counts toward the density of reads.
    #[inline]
    #[allow(
        dead_code,
        reason = "only the process's clock uses it, and that needs an OS"
    )]
    pub(crate) fn now_fast_or(&self, other: impl FnOnce() -> Option<u64>) -> Result<Instant, u64> {
        self.reader.now_fast_or(other)
    }

    #[allow(dead_code, reason = "only the process's clock uses it")]
    pub(crate) fn expect_dense_reads(&self) {
        self.reader.expect_dense_reads();
    }

    #[allow(dead_code, reason = "only the process's clock uses it")]
    pub(crate) fn load_line(&self) -> Line {
        self.reader.load_line()
    }

    /// Probes and calibrates now, so that no later read has to. Optional.
    ///
    /// Each call probes again, and re-enables a demoted counter. A source chosen with
    /// [`set_source`](Self::set_source) stays.
    ///
    /// # Errors
    /// The reference cannot be read. Or the environment's request is misspelt or unavailable, and
    /// the clock works without it.
    pub fn init(&self) -> Result<(), Error> {
        self.reader.add_final_checkpoint();
        let probe_results = self.reader.probe_results();
        let probed = probe_results.probe(self.reader.counter(), self.reference());
        self.reader
            .change_settings(|old| match old.requested_by_call {
                true => Settings {
                    requested: old.requested,
                    requested_by_call: true,
                    ..probed
                },
                false => probed,
            });
        self.reader.wait_for_calibration();
        self.reference().try_now_ns().ok_or(Error::NoOsClock)?;
        probe_results.load_environment_error().map_or(Ok(()), Err)
    }

    /// Reads the kernel's clocksource again, and re-enables a demoted counter.
    ///
    /// It takes microseconds, and does not calibrate. A server that forks calls it in each child,
    /// since the parent's result may be months old.
    pub fn refresh(&self) {
        if self.reader.has_probed() {
            self.reader.add_final_checkpoint();
            let clocksource_status = self
                .reader
                .probe_results()
                .query_kernel(C::CLOCKSOURCE, self.reference());
            self.reader.change_settings(|old| Settings {
                clocksource_status,
                health: Health::Good,
                ..old
            });
        }
    }

    /// Switches the source, which takes up to a millisecond. Earlier values stay valid, and other
    /// threads may be reading. A demoted counter is re-enabled.
    ///
    /// # Errors
    /// [`Error::NoCounter`] for [`Source::Tsc`] where there is none.
    pub fn set_source(&self, requested: Source) -> Result<(), Error> {
        let hardware = self.reader.load_settings().hardware;
        if requested == Source::Tsc && hardware == Hardware::NoCounter {
            return Err(Error::NoCounter);
        }
        self.reader.add_final_checkpoint();
        let health = Health::Good;
        self.reader.change_settings(|old| Settings {
            requested,
            requested_by_call: true,
            health,
            ..old
        });
        self.reader.wait_for_calibration();
        Ok(())
    }

    /// Describes the clock, after probing and calibrating if necessary.
    pub fn info(&self) -> Info {
        self.reader.wait_for_calibration();
        let (settings, calibration) = (self.reader.load_settings(), self.reader.load_calibration());
        let mut info = Info::new(settings, self.reader.probe_results(), &calibration, || {
            if self.counter_step_ticks.load(Relaxed) == 0 {
                let step = sample::measure_step_ticks(self.reader.counter(), settings.fence);
                self.counter_step_ticks.store(step, Relaxed);
            }
            self.counter_step_ticks.load(Relaxed)
        });
        let rate = (info.effective == Source::Tsc).then(|| self.reader.counter().ask_rate());
        if let (Some(facts), Some(Some(rate))) = (&mut info.counter, rate) {
            (facts.advertised_hz, facts.advertised_by) = rate;
        }
        info
    }
}

impl<C: Counter, R: Reference> ClockHandle for &Clock<C, R> {
    #[inline]
    fn read(self) -> Instant<Self> {
        self.now()
    }

    #[inline]
    fn read_fast(self) -> Instant<Self> {
        self.now_fast()
    }
}

impl<C, R> fmt::Debug for Clock<C, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clock").finish_non_exhaustive()
    }
}
