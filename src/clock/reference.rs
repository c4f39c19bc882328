//! The clock that the counter is calibrated against, and its host's settings.

use crate::error::Error;
use crate::platform::Clocksource;
use crate::source::Source;

/// The clock whose timeline a [`Clock`](crate::Clock) follows: the OS's, a board's timer, or a
/// test's fake.
pub trait Reference {
    /// Nanoseconds since any fixed moment, below 2<sup>63</sup>. It should never decrease.
    fn now_ns(&self) -> u64;

    /// The same, for a reference that can fail. This is what a clock calls.
    #[inline]
    fn try_now_ns(&self) -> Option<u64> {
        Some(self.now_ns())
    }

    /// The step of [`now_ns`](Self::now_ns), for [`Info`](crate::Info).
    fn resolution_ns(&self) -> u64 {
        1
    }

    /// The kernel's current clocksource, which shows whether it trusts the counter.
    fn clocksource(&self) -> Clocksource {
        Clocksource::Unknown
    }

    /// Whether the kernel lists this clocksource among those that it could use.
    fn offers_clocksource(&self, _name: &str) -> bool {
        false
    }

    /// The source that the environment requests.
    ///
    /// # Errors
    /// The environment names no source.
    fn requested_source(&self) -> Result<Source, Error> {
        Ok(Source::Auto)
    }
}
