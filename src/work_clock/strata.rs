//! Stratified sampling.
//!
//! Real time is divided into *strata* of one period, and a timer interrupts the thread at a uniformly
//! random time in each. The thread polls at every transition, so the code that was running at the
//! interrupt is still current when the thread notices it, even if it has been blocked since.
//!
//! A sample's *weight* is the sampled time in its stratum. A stratum whose timer expires outside
//! sampled time, as in a measured interval or between two runs, has no sample, and its time is added to
//! the previous sample's weight. The expected weight of a sample is then one period whatever surrounds
//! it, so the estimator is unbiased. The weights sum to the sampled time, so they need no scaling.
//! A weight is complete, and is returned, at the next sample.
//!
//! An interval that is open at a sample and outlasts its stratum is measured from the stratum's end.

/// The sampled time that has not been attributed yet. All zero is empty.
#[derive(Clone, Copy, Default)]
pub struct Strata {
    /// The current stratum, which may start in the future.
    pub start_ns: u64,
    pub end_ns: u64,
    /// The time before `start_ns`, which belongs to the previous sample.
    pub previous_weight_ns: u64,
    /// The time in the current stratum.
    pub current_weight_ns: u64,
}

impl Strata {
    pub fn add_interval(&mut self, start_ns: u64, length_ns: u64) {
        let earlier_ns = self.start_ns.saturating_sub(start_ns).min(length_ns);
        self.previous_weight_ns += earlier_ns;
        self.current_weight_ns += length_ns - earlier_ns;
    }

    /// Records a sample in the current stratum. Returns the previous sample's weight.
    pub fn record_sample(&mut self) -> u64 {
        core::mem::replace(
            &mut self.previous_weight_ns,
            core::mem::take(&mut self.current_weight_ns),
        )
    }

    pub fn begin_stratum(&mut self, start_ns: u64, end_ns: u64) {
        self.previous_weight_ns += core::mem::take(&mut self.current_weight_ns);
        (self.start_ns, self.end_ns) = (start_ns, end_ns);
    }

    pub const fn get_residual_ns(&self) -> u64 {
        self.previous_weight_ns + self.current_weight_ns
    }

    pub fn take_residual_ns(&mut self) -> u64 {
        core::mem::take(&mut self.previous_weight_ns) + core::mem::take(&mut self.current_weight_ns)
    }
}
