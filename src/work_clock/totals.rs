//! A work clock's totals over all its runs, and the sampling error.

#[derive(Clone, Copy, Debug)]
pub struct Totals {
    /// The sum of the work, `overhead_ns` and `residual_ns`.
    pub elapsed_ns: u64,
    pub overhead_ns: u64,
    /// The sampled time that is in no sample's weight yet.
    pub residual_ns: u64,
    /// The time in which the clock was not read.
    pub sampled_ns: u64,
    /// The part of `sampled_ns` in which a timer was overdue.
    pub missed_ns: u64,
    pub sample_count: u64,
    pub max_period_ns: u64,
}

impl Totals {
    pub const ZERO: Self = Self {
        elapsed_ns: 0,
        overhead_ns: 0,
        residual_ns: 0,
        sampled_ns: 0,
        missed_ns: 0,
        sample_count: 0,
        max_period_ns: 0,
    };

    pub fn add(&mut self, other: &Self) {
        self.elapsed_ns = self.elapsed_ns.wrapping_add(other.elapsed_ns);
        self.overhead_ns = self.overhead_ns.wrapping_add(other.overhead_ns);
        self.residual_ns = self.residual_ns.wrapping_add(other.residual_ns);
        self.sampled_ns = self.sampled_ns.wrapping_add(other.sampled_ns);
        self.missed_ns = self.missed_ns.wrapping_add(other.missed_ns);
        self.sample_count = self.sample_count.wrapping_add(other.sample_count);
        self.max_period_ns = self.max_period_ns.max(other.max_period_ns);
    }

    /// Returns the error that any sampled sum may have, however few samples it has had.
    pub fn compute_min_error_ns(&self) -> u64 {
        compute_sampling_error_ns(0, self.max_period_ns)
            .min(self.sampled_ns)
            .saturating_add(self.missed_ns)
    }
}

/// Returns a 95% bound: two standard deviations, plus three periods for code that few samples or none
/// have found (the rule of three).
pub fn compute_sampling_error_ns(standard_deviation_ns: u64, period_ns: u64) -> u64 {
    standard_deviation_ns
        .saturating_mul(2)
        .saturating_add(3 * period_ns)
}
