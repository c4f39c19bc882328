//! A clock for tests, and a handle that is either that or the real one.

use core::time::Duration;
use std::boxed::Box;
use std::sync::{Mutex, PoisonError};
use std::vec::Vec;

use crate::instant::{ClockHandle, Instant};

/// A clock that changes only through `advance` and `rewind`. Its copies share one time, across threads too.
///
/// ```
/// use core::time::Duration;
///
/// let clock = instrtime::FakeClock::new();
/// let start = clock.now();
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(start.elapsed(), Duration::from_secs(60));
/// ```
///
/// So that it and its instants can be `Copy`, each new one leaks a few bytes.
#[derive(Clone, Copy, Debug)]
pub struct FakeClock(&'static Mutex<Instant>);

impl FakeClock {
    /// A clock at zero.
    #[must_use]
    pub fn new() -> Self {
        /// Keeps them reachable, so that leak checkers do not report them.
        static ALL: Mutex<Vec<FakeClock>> = Mutex::new(Vec::new());
        let clock = Self(Box::leak(Box::default()));
        ALL.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(clock);
        clock
    }

    /// The time that it has been moved to.
    #[must_use]
    pub fn now(&self) -> Instant<Self> {
        self.update(|now| now).on(*self)
    }

    /// Moves it forward.
    pub fn advance(&self, duration: Duration) {
        self.update(|now| now + duration);
    }

    /// Moves it back, which no real clock does.
    pub fn rewind(&self, duration: Duration) {
        self.update(|now| now - duration);
    }

    fn update(&self, change: impl FnOnce(Instant) -> Instant) -> Instant {
        let mut now = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *now = change(*now);
        *now
    }
}

impl Default for FakeClock {
    fn default() -> Self {
        Self::new()
    }
}

impl ClockHandle for FakeClock {
    fn read(self) -> Instant<Self> {
        self.now()
    }
}

/// The process's clock by default, or a [`FakeClock`]: for a struct that tests give a fake to,
/// without a type parameter.
///
/// ```
/// use core::time::Duration;
/// use instrtime::{AnyClock, FakeClock, Instant};
///
/// struct Session {
///     opened: Instant<AnyClock>,
/// }
///
/// let in_production = Session { opened: AnyClock::default().now() };
/// let fake = FakeClock::new();
/// let in_test = Session { opened: AnyClock::from(fake).now() };
/// fake.advance(Duration::from_secs(3600));
/// assert!(in_test.opened.elapsed() > in_production.opened.elapsed());
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct AnyClock(Option<FakeClock>);

impl AnyClock {
    /// The ordered read.
    #[inline]
    #[must_use]
    pub fn now(&self) -> Instant<Self> {
        self.0
            .map_or_else(Instant::now, |fake| fake.now().detach())
            .on(*self)
    }

    /// The fast read.
    #[inline]
    #[must_use]
    pub fn now_fast(&self) -> Instant<Self> {
        self.0
            .map_or_else(Instant::now_fast, |fake| fake.now().detach())
            .on(*self)
    }
}

impl From<FakeClock> for AnyClock {
    fn from(fake: FakeClock) -> Self {
        Self(Some(fake))
    }
}

impl ClockHandle for AnyClock {
    #[inline]
    fn read(self) -> Instant<Self> {
        self.now()
    }

    #[inline]
    fn read_fast(self) -> Instant<Self> {
        self.now_fast()
    }
}
