//! What a work clock needs in order to sample: one interrupt of its thread, at a chosen time.

use core::ops::RangeInclusive;

use crate::atomic::{AtomicU32, Ordering::Relaxed};

/// The minimum periods that can be requested.
pub const PERIOD_RANGE_NS: RangeInclusive<u64> = 10_000..=1_000_000_000;
/// A shorter period grows to this one, at which samples cost about 1% in a virtual machine.
pub const MAX_GROWN_PERIOD_NS: u64 = 2_000_000;
/// The period is this fraction of the elapsed time, so that a short run has enough samples too.
const PERIODS_PER_RUN: u64 = 128;
/// A timer that has not expired this long after its deadline is considered lost.
const TIMEOUT_NS: u64 = 5_000_000;

/// Returns the sampling period: `elapsed_ns / 128`, at most 2 ms and at least `min_period_ns`.
pub fn compute_period_ns(elapsed_ns: u64, min_period_ns: u64) -> u64 {
    (elapsed_ns / PERIODS_PER_RUN)
        .min(MAX_GROWN_PERIOD_NS)
        .max(min_period_ns)
}

pub trait SamplingTimer {
    /// Returns `None` while sampling is not permitted.
    fn get_min_period_ns(&self) -> Option<u64>;

    /// Arms a timer for `schedule`. A timer that several clocks share may keep its earlier schedule.
    fn arm(&self, now_ns: u64, schedule: Schedule) -> Option<PendingTimer>;
}

/// A stratum, and the time of its sample.
#[derive(Clone, Copy, Default)]
pub struct Schedule {
    pub start_ns: u64,
    pub deadline_ns: u64,
    pub end_ns: u64,
}

/// A word that holds `token` until a timer expires. This is all that a fast path polls.
#[derive(Clone, Copy)]
pub struct TimerState {
    pub word: &'static AtomicU32,
    pub token: u32,
}

impl TimerState {
    /// Sends every poll to the slow path.
    pub const EXPIRED: Self = {
        static ZERO: AtomicU32 = AtomicU32::new(0);
        Self {
            word: &ZERO,
            token: 1,
        }
    };

    #[inline(always)]
    pub fn has_expired(&self) -> bool {
        // Relaxed: the word publishes no data.
        self.word.load(Relaxed) != self.token
    }
}

#[derive(Clone, Copy)]
pub struct PendingTimer {
    pub state: TimerState,
    pub schedule: Schedule,
    /// The CPU that it will interrupt, or `None` if it interrupts the thread on any CPU.
    pub cpu: Option<u32>,
}

impl PendingTimer {
    pub fn is_overdue(&self, now_ns: u64) -> bool {
        now_ns.saturating_sub(self.schedule.deadline_ns) > TIMEOUT_NS
    }

    pub fn is_pending(&self, now_ns: u64) -> bool {
        !self.state.has_expired() && !self.is_overdue(now_ns)
    }
}
