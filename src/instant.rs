//! The int64 value and its arithmetic.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::{Add, AddAssign, Sub, SubAssign};
use core::time::Duration;

/// A moment: nanoseconds on the OS monotonic clock's timeline, whichever source produced it.
///
/// It works like `std::time::Instant`, except that nothing panics: the operators saturate.
///
/// ```
/// use core::time::Duration;
/// use instrtime::Instant;
///
/// let start = Instant::now();
/// let deadline = start + Duration::from_secs(5);
/// assert_eq!(deadline - start, Duration::from_secs(5));
/// println!("that took {:?}", start.elapsed());
/// ```
///
/// A plain `Instant` is 8 bytes, and belongs to the process's clock. One that another clock gave
/// carries that clock as `C`, so that [`elapsed`](Self::elapsed) cannot read the wrong one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instant<C = ProcessClock> {
    ns: i64,
    clock: C,
}

/// The clock of a plain [`Instant`]: the one that the whole process shares.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessClock;

/// A handle on a clock, which its instants can carry. Code that takes any can be given a fake.
///
/// ```
/// use instrtime::{ClockHandle, ProcessClock};
///
/// fn time(clock: impl ClockHandle, work: impl FnOnce()) -> core::time::Duration {
///     let start = clock.read();
///     work();
///     start.elapsed()
/// }
/// time(ProcessClock, || println!("on the real clock"));
/// ```
pub trait ClockHandle: Copy {
    /// The ordered read.
    fn read(self) -> Instant<Self>;

    /// The fast read, where the clock has one.
    #[inline]
    fn read_fast(self) -> Instant<Self> {
        self.read()
    }
}

impl Instant {
    /// The timeline's origin, which can stand for "not yet". It is also the default.
    pub const ZERO: Self = Self::from_nanos(0);

    /// The moment that [`as_nanos`](Self::as_nanos) gives `ns` for, as does C's `instr_time`.
    #[inline]
    #[must_use]
    pub const fn from_nanos(ns: i64) -> Self {
        Self {
            ns,
            clock: ProcessClock,
        }
    }
}

impl<C: Copy> Instant<C> {
    /// Nanoseconds since the timeline's origin, which the processes of one time namespace share.
    #[inline]
    #[must_use]
    pub const fn as_nanos(self) -> i64 {
        self.ns
    }

    /// The same moment, as one of `clock`'s.
    #[inline]
    #[must_use]
    pub const fn on<D>(self, clock: D) -> Instant<D> {
        Instant { ns: self.ns, clock }
    }

    /// The same moment as a plain `Instant`, whose `elapsed` reads the process's clock.
    #[inline]
    #[must_use]
    pub const fn detach(self) -> Instant {
        self.on(ProcessClock)
    }

    /// The time from `earlier` to this moment, or zero if `earlier` is later.
    #[inline]
    #[must_use]
    pub fn duration_since<D>(&self, earlier: Instant<D>) -> Duration {
        self.saturating_duration_since(earlier)
    }

    /// The time from `earlier` to this moment, or `None` if `earlier` is later.
    #[inline]
    #[must_use]
    pub fn checked_duration_since<D>(&self, earlier: Instant<D>) -> Option<Duration> {
        (self.ns >= earlier.ns).then(|| Duration::from_nanos(self.ns.abs_diff(earlier.ns)))
    }

    /// The same as [`duration_since`](Self::duration_since).
    #[inline]
    #[must_use]
    pub fn saturating_duration_since<D>(&self, earlier: Instant<D>) -> Duration {
        self.checked_duration_since(earlier).unwrap_or_default()
    }

    /// The moment `duration` later, or `None` if that overflows.
    #[inline]
    #[must_use]
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        let ns = self
            .ns
            .checked_add_unsigned(duration.as_nanos().try_into().ok()?)?;
        Some(Self { ns, ..*self })
    }

    /// The moment `duration` earlier, or `None` if that overflows.
    #[inline]
    #[must_use]
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        let ns = self
            .ns
            .checked_sub_unsigned(duration.as_nanos().try_into().ok()?)?;
        Some(Self { ns, ..*self })
    }
}

impl<C: ClockHandle> Instant<C> {
    /// The time since this moment, by its own clock's ordered read.
    #[inline]
    #[must_use]
    pub fn elapsed(&self) -> Duration {
        self.clock.read().duration_since(*self)
    }

    /// The same by the fast read, which may leave out cache misses that are still in flight.
    #[inline]
    #[must_use]
    pub fn elapsed_fast(&self) -> Duration {
        self.clock.read_fast().duration_since(*self)
    }
}

impl Default for Instant {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<C> fmt::Debug for Instant<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Instant").field(&self.ns).finish()
    }
}

impl<C> PartialEq for Instant<C> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.ns == other.ns
    }
}

impl<C> Eq for Instant<C> {}

impl<C> PartialOrd for Instant<C> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<C> Ord for Instant<C> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.ns.cmp(&other.ns)
    }
}

impl<C> Hash for Instant<C> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ns.hash(state);
    }
}

impl<C: Copy> Add<Duration> for Instant<C> {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        self.checked_add(duration).unwrap_or(Self {
            ns: i64::MAX,
            ..self
        })
    }
}

impl<C: Copy> Sub<Duration> for Instant<C> {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        self.checked_sub(duration).unwrap_or(Self {
            ns: i64::MIN,
            ..self
        })
    }
}

impl<C: Copy> AddAssign<Duration> for Instant<C> {
    #[inline]
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl<C: Copy> SubAssign<Duration> for Instant<C> {
    #[inline]
    fn sub_assign(&mut self, duration: Duration) {
        *self = *self - duration;
    }
}

impl<C: Copy, D> Sub<Instant<D>> for Instant<C> {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Instant<D>) -> Duration {
        self.duration_since(earlier)
    }
}
