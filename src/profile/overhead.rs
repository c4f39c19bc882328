//! Turns the samples that interrupt a recording's own code into overhead.
//!
//! Such samples are rare and each weighs a whole period, so subtracting them directly would make the
//! totals of a short report noisy. This is a ratio estimator: they give the mean cost of a transition,
//! and that cost times the number of transitions is taken out of the following weights.

use super::statistics::scale;
use crate::work_clock::{FIXED_POINT_SCALE, WorkClock};

/// Both sums are halved at this many samples, so that the mean follows a change of workload.
const MAX_SAMPLE_COUNT: u32 = 512;
/// Limits the cost of a transition to this fraction of an ordered read, which is about twice what it takes
/// in an empty loop. An interrupt during a branch misprediction is delivered some instructions later, so
/// without a limit a misprediction at the end of a zone would count as overhead.
const TRANSITIONS_PER_READ: u64 = 8;

/// All zero is one with no samples.
pub struct OverheadEstimator {
    sample_count: u32,
    overhead_weight_ns: u64,
    transition_count: u64,
    /// The clock's count of skipped reads at the last sample.
    counted_transitions: u64,
    /// Estimated overhead that no weight has been reduced by yet.
    pub residual_ns: u64,
}

impl OverheadEstimator {
    pub const fn new() -> Self {
        Self {
            sample_count: 0,
            overhead_weight_ns: 0,
            transition_count: 0,
            counted_transitions: 0,
            residual_ns: 0,
        }
    }

    /// `overhead_weight_ns` is 0 for a sample of the program's code.
    pub fn record_sample(&mut self, overhead_weight_ns: u64) {
        self.overhead_weight_ns += overhead_weight_ns;
        self.sample_count += 1;
        if self.sample_count == MAX_SAMPLE_COUNT {
            self.sample_count /= 2;
            self.overhead_weight_ns /= 2;
            self.transition_count /= 2;
        }
    }

    /// Returns the part of `weight_ns` that is overhead.
    pub fn take_overhead_ns(&mut self, weight_ns: u64, clock: &WorkClock) -> u64 {
        let skipped_read_count = clock.get_skipped_read_count();
        let new_count = skipped_read_count.wrapping_sub(core::mem::replace(
            &mut self.counted_transitions,
            skipped_read_count,
        ));
        self.transition_count += new_count;
        let max_ns = new_count.saturating_mul(clock.get_read_cost().into())
            / (FIXED_POINT_SCALE * TRANSITIONS_PER_READ);
        self.residual_ns += scale(
            self.overhead_weight_ns,
            new_count,
            self.transition_count.max(1),
        )
        .min(max_ns);
        let overhead_ns = self.residual_ns.min(weight_ns);
        self.residual_ns -= overhead_ns;
        overhead_ns
    }
}
