//! Decides whether sampling is cheaper than reading the clock.
//!
//! Sampling starts after a *trial* in which reads were dense enough. It continues under a token
//! bucket, which skipped reads fill and each timer drains. The unit is one read.

use core::num::NonZeroU64;

/// Arming a timer and taking its interrupt costs about 20 us in a virtual machine, and a read 13 ns.
const READS_PER_SAMPLE: u32 = 1_536;
/// The bucket's capacity. It bounds the number of samples after reads have become sparse.
const MAX_BALANCE: u32 = 12 * READS_PER_SAMPLE;
const MIN_TRIAL_READS: u32 = 4_096;
/// Each consecutive failure to arm a timer doubles the trial, up to this many times.
const MAX_FAILURE_COUNT: u32 = 14;

/// All zero is a budget that does not allow sampling.
pub struct Budget {
    /// 0 while the clock does not sample.
    balance: u32,
    failure_count: u32,
    trial_read_count: u64,
    /// The trial's start, moved later by the part of each pause that exceeds `period_ns`: a pause costs
    /// one timer, however long it is.
    trial_start_ns: u64,
    period_ns: Option<NonZeroU64>,
}

impl Budget {
    #[inline(always)]
    pub const fn allows_sampling(&self) -> bool {
        self.balance != 0
    }

    /// Also ends any sampling.
    pub fn start_trial(&mut self, now_ns: u64) {
        (self.balance, self.trial_read_count, self.trial_start_ns) = (0, 0, now_ns);
    }

    pub fn record_pause(&mut self, pause_ns: u64) {
        if let Some(period_ns) = self.period_ns {
            self.trial_start_ns = self
                .trial_start_ns
                .wrapping_add(pause_ns.saturating_sub(period_ns.get()));
        }
    }

    /// Counts reads in advance. A negative `read_count` cancels some that will not be made.
    pub fn record_reads(&mut self, read_count: i32) {
        self.trial_read_count = self
            .trial_read_count
            .saturating_add_signed(read_count.into());
    }

    /// Ends the trial if it has had enough reads. `period_ns` is `None` if there is no timer.
    pub fn evaluate_trial(&mut self, now_ns: u64, period_ns: Option<u64>) {
        let read_count = self.trial_read_count;
        self.period_ns = period_ns.and_then(NonZeroU64::new);
        if read_count < u64::from(MIN_TRIAL_READS) << self.failure_count {
            return;
        }
        let trial_ns = now_ns.wrapping_sub(self.trial_start_ns);
        self.start_trial(now_ns);
        if trial_ns.saturating_mul(READS_PER_SAMPLE.into())
            < read_count.saturating_mul(period_ns.unwrap_or(0))
        {
            self.balance = MAX_BALANCE;
        }
    }

    /// Only while the clock samples.
    pub fn record_skipped_reads(&mut self, read_count: u32) {
        self.balance = self.balance.saturating_add(read_count).min(MAX_BALANCE);
    }

    /// Returns whether the balance allows another timer.
    pub fn charge_timer(&mut self) -> bool {
        self.balance = self.balance.saturating_sub(READS_PER_SAMPLE);
        self.allows_sampling()
    }

    pub fn record_timer_result(&mut self, is_armed: bool) {
        self.failure_count = if is_armed {
            0
        } else {
            (self.failure_count + 1).min(MAX_FAILURE_COUNT)
        };
    }
}
