//! The ticker: it permits [`Profile`](crate::Profile)s with dense switches to sample, and so to stop
//! reading the clock. A recording permits that too, for as long as it is active.
//!
//! Sampling uses no signal and no thread. Only Linux has the timer that it needs: elsewhere a start
//! succeeds, and profiles go on reading the clock. [`set_sampling`] states what it costs a process.
//!
//! Starts are counted, so each part of a program can have its own. The period is a minimum: a shorter
//! one grows to 2 ms as a profile gets older.

use core::time::Duration;

use super::timer::PERIOD_RANGE_NS;
use crate::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use crate::error::Error;
use crate::platform::timer;

// Relaxed throughout: a thread that sees a change late arms one timer more or less.

/// The number of owners, above the shortest period in nanoseconds that one of them has requested.
static STATE: AtomicU64 = AtomicU64::new(0);
const ONE_OWNER: u64 = 1 << 32;
/// The owners that have no handle. Counting them keeps an unmatched [`stop`] from ending a [`Ticker`].
static START_COUNT: AtomicUsize = AtomicUsize::new(0);
static IS_SAMPLING_DISABLED: AtomicBool = AtomicBool::new(false);

/// Keeps the ticker running until it is dropped. See [the module](self).
///
/// ```
/// use core::time::Duration;
///
/// let _ticker = instrtime::Ticker::start(Duration::from_millis(1))?;
/// // Profiles with dense switches, in any thread, are sampled from here on.
/// # Ok::<(), instrtime::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the ticker stops when this is dropped"]
pub struct Ticker(());

impl Ticker {
    /// Permits samples that are on average at least `period` apart. One millisecond suits most
    /// programs. The shortest period that is requested holds until the last owner stops.
    ///
    /// # Errors
    /// [`Error::BadPeriod`] outside 10 µs to 1 s.
    pub fn start(period: Duration) -> Result<Self, Error> {
        let period_ns = u64::try_from(period.as_nanos()).ok();
        add_owner(
            period_ns
                .filter(|ns| PERIOD_RANGE_NS.contains(ns))
                .ok_or(Error::BadPeriod)?,
        );
        Ok(Self(()))
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        remove_owner();
    }
}

/// [`Ticker::start`] with no handle. Each start that succeeds needs one [`stop`].
///
/// # Errors
/// [`Error::BadPeriod`] outside 10 µs to 1 s.
pub fn start(period: Duration) -> Result<(), Error> {
    core::mem::forget(Ticker::start(period)?);
    START_COUNT.fetch_add(1, Relaxed);
    Ok(())
}

/// Undoes one [`start`]. After the last, profiles read the clock again. It never blocks.
pub fn stop() {
    if START_COUNT
        .try_update(Relaxed, Relaxed, |count| count.checked_sub(1))
        .is_ok()
    {
        remove_owner();
    }
}

/// Permits or forbids sampling in the whole process. It is permitted by default.
///
/// While it is forbidden, nothing creates a sampling timer, and recordings and profiles read the
/// clock. Forbid it under a seccomp filter that kills the caller of `io_setup`, `io_submit`,
/// `timerfd_create` or `timerfd_settime`. Forbid it too if the process must exit quickly: once a timer
/// has been created, Linux delays `exit` and `exec` by some tens of milliseconds.
///
/// ```
/// instrtime::set_sampling(false);
/// ```
pub fn set_sampling(is_enabled: bool) {
    IS_SAMPLING_DISABLED.store(!is_enabled, Relaxed);
    if !is_enabled {
        timer::expire_all();
    }
}

pub(crate) fn add_owner(period_ns: u64) {
    timer::prepare();
    STATE.update(Relaxed, Relaxed, |state| {
        let (owner_count, previous_ns) = (state / ONE_OWNER, state % ONE_OWNER);
        let min_period_ns = if owner_count == 0 {
            period_ns
        } else {
            period_ns.min(previous_ns)
        };
        (owner_count + 1).wrapping_mul(ONE_OWNER) | min_period_ns
    });
}

pub(crate) fn remove_owner() {
    if STATE.fetch_sub(ONE_OWNER, Relaxed) / ONE_OWNER == 1 {
        timer::expire_all();
    }
}

pub(super) fn get_min_period_ns() -> Option<u64> {
    let state = STATE.load(Relaxed);
    (state >= ONE_OWNER && !IS_SAMPLING_DISABLED.load(Relaxed)).then_some(state % ONE_OWNER)
}
