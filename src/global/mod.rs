//! The one clock that a process shares, over the CPU's counter and the OS's clock.

mod bracket;
#[cfg(feature = "std")]
mod fake;
mod stamp;
#[cfg(feature = "std")]
mod std_time;
mod unix_time;

#[cfg(feature = "std")]
pub use fake::{AnyClock, FakeClock};
pub use unix_time::unix_nanos;

use crate::atomic::{AtomicU32, Ordering::Relaxed};
use crate::clock::{Clock, Info, Line, Reference};
use crate::error::Error;
use crate::instant::{ClockHandle, Instant, ProcessClock};
use crate::platform::{Clocksource, Cpu, environment, kernel, os};
use crate::source::Source;

static CLOCK: Clock<Cpu, OsClock> = Clock::for_process(Cpu, OsClock, true);
/// Incremented after each call that may change the source, so that work clocks discard what they have
/// cached about it. Relaxed: it publishes no data.
pub(crate) static SOURCE_GENERATION: AtomicU32 = AtomicU32::new(0);

/// The OS monotonic clock: CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW on macOS, and
/// QueryPerformanceCounter on Windows. Where it fails, `now_ns` gives 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct OsClock;

impl Reference for OsClock {
    #[inline]
    fn now_ns(&self) -> u64 {
        os::read_monotonic_ns().unwrap_or(0)
    }

    #[inline]
    fn try_now_ns(&self) -> Option<u64> {
        os::read_monotonic_ns()
    }

    fn resolution_ns(&self) -> u64 {
        os::get_resolution_ns().unwrap_or(1)
    }

    fn clocksource(&self) -> Clocksource {
        kernel::read_clocksource()
    }

    fn offers_clocksource(&self, name: &str) -> bool {
        kernel::is_clocksource_available(name)
    }

    fn requested_source(&self) -> Result<Source, Error> {
        environment::with_variable(c"INSTR_TIME_SOURCE", Source::from_environment)
    }
}

impl ClockHandle for ProcessClock {
    #[inline]
    fn read(self) -> Instant {
        Instant::now()
    }

    #[inline]
    fn read_fast(self) -> Instant {
        Instant::now_fast()
    }
}

impl Instant {
    /// The ordered read: taken after all earlier instructions, and never before a value that any
    /// thread has already read.
    ///
    /// A process's first read, of any kind but the coarse one, calls `getenv`, so it must not race
    /// with [`set_var`](https://doc.rust-lang.org/std/env/fn.set_var.html). Calling [`init`] early
    /// avoids that. On macOS this clock counts time spent asleep, and std's does not.
    #[inline]
    #[must_use]
    pub fn now() -> Self {
        CLOCK.now().detach()
    }

    /// The fast read. It does not wait for earlier instructions, so behind cache
    /// misses it can be microseconds early. To see where a hot loop's time goes, use a
    /// [`Profile`](crate::Profile).
    #[inline]
    #[must_use]
    pub fn now_fast() -> Self {
        CLOCK.now_fast().detach()
    }

    /// The coarse read, for timeouts: on the same timeline, but behind by up to a kernel tick and
    /// a half.
    #[inline]
    #[must_use]
    pub fn now_coarse() -> Self {
        os::read_coarse_ns().map_or_else(Self::now, |ns| Self::from_nanos(ns as i64))
    }
}

/// Probes and calibrates the process's clock now, so that no later read has to. Optional.
///
/// Call it before a sandbox forbids opening files. Each call probes again, and re-enables a
/// demoted counter.
///
/// ```
/// if let Err(error) = instrtime::init() {
///     eprintln!("warning: {error}");
/// }
/// ```
///
/// # Errors
/// The OS clock cannot be read. Or INSTR_TIME_SOURCE is misspelt or unavailable, and the clock works
/// without it.
pub fn init() -> Result<(), Error> {
    change_source(|| CLOCK.init())
}

/// Reads the kernel's clocksource again, which takes microseconds. A server that forks calls it in each
/// child, since the parent's result may be months old.
pub fn refresh() {
    change_source(|| CLOCK.refresh());
}

/// Switches the process's clock to `source`, which overrides INSTR_TIME_SOURCE and takes up to a
/// millisecond. Earlier instants stay valid, and other threads may be reading.
///
/// ```
/// use instrtime::{Instant, Source};
///
/// let start = Instant::now();
/// instrtime::set_source("system".parse()?)?;
/// assert!(Instant::now() >= start && instrtime::info().effective == Source::System);
/// # Ok::<(), instrtime::Error>(())
/// ```
///
/// # Errors
/// [`Error::NoCounter`] for [`Source::Tsc`] where there is none.
pub fn set_source(source: Source) -> Result<(), Error> {
    change_source(|| CLOCK.set_source(source))
}

fn change_source<T>(change: impl FnOnce() -> T) -> T {
    let result = change();
    SOURCE_GENERATION.fetch_add(1, Relaxed);
    result
}

/// Describes the process's clock, after probing and calibrating if necessary.
///
/// ```
/// let info = instrtime::info();
/// println!("{}: {}", info.effective, info.reason);
/// ```
#[must_use]
pub fn info() -> Info {
    CLOCK.info()
}

/// The ordered read, as a number.
#[inline]
pub(crate) fn now_ns() -> u64 {
    Instant::now().as_nanos() as u64
}

/// Switches to the counter at once. Detecting dense reads would take some hundreds of them.
pub(crate) fn expect_dense_reads() {
    CLOCK.expect_dense_reads();
}

pub(crate) fn load_line() -> Line {
    CLOCK.load_line()
}
