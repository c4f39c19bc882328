//! A copy of a zone's counters, and the one formula for its error bound.

use crate::work_clock::{FIXED_POINT_SCALE, compute_sampling_error_ns};

/// Variances are sums of squares in this unit, in which a 2 ms period wraps after 2,000 years.
const VARIANCE_UNIT_NS: u64 = 4_096;
/// A longer time is squared as this one, so that the square fits.
const MAX_SQUARED_NS: u64 = 1 << 40;
/// A read stalls the pipeline and disturbs branch prediction. In a regular expression engine and in
/// bytecode interpreters, that added up to twice the read's own cost to an interval.
const MAX_DISTURBANCE_IN_READS: u64 = 3;
/// A time is an upper bound if the cost of its reads is more than this fraction of it.
const UPPER_BOUND_DIVISOR: u64 = 8;
/// What an enter/exit pair that reads no clock can add to the code around it, such as by spilling registers.
const CALL_DISTURBANCE_NS: u64 = 2;
/// Fewer preemptions than this are taken for isolated stalls.
const MIN_OVERLOAD_PREEMPTIONS: u64 = 8;

pub fn square(ns: u64) -> u64 {
    ns.min(MAX_SQUARED_NS).div_ceil(VARIANCE_UNIT_NS).pow(2)
}

#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub ns: u64,
    pub call_count: u64,
    pub read_count: u64,
    /// The sum of the [`square`]s of the times that went to this zone at random.
    pub sampling_variance: u64,
    /// The sum of the [`square`]s of the errors in its mean.
    pub calibration_variance: u64,
    /// Some of its intervals may not have been measured.
    pub is_estimated: bool,
}

#[allow(dead_code, reason = "only recordings use all of it")]
impl Statistics {
    /// Applies `combine` to each pair of counters.
    #[inline(never)]
    pub fn combine(&self, other: &Self, combine: &dyn Fn(u64, u64) -> u64) -> Self {
        Self {
            ns: combine(self.ns, other.ns),
            call_count: combine(self.call_count, other.call_count),
            read_count: combine(self.read_count, other.read_count),
            sampling_variance: combine(self.sampling_variance, other.sampling_variance),
            calibration_variance: combine(self.calibration_variance, other.calibration_variance),
            is_estimated: self.is_estimated || other.is_estimated,
        }
    }

    pub fn add(&mut self, other: &Self) {
        *self = self.combine(other, &u64::wrapping_add);
    }

    /// Returns the share of these counters that corresponds to `ns`.
    pub fn scale_to(&self, ns: u64) -> Self {
        Self {
            ns,
            ..self.combine(self, &|counter, _| scale(counter, ns, self.ns))
        }
    }

    /// `read_cost` is in fixed-point nanoseconds.
    fn compute_reads_ns(&self, read_cost: u32) -> u64 {
        let cost = u128::from(self.read_count) * u128::from(read_cost);
        cost.div_ceil(FIXED_POINT_SCALE.into())
            .try_into()
            .unwrap_or(u64::MAX)
    }

    pub fn is_upper_bound(&self, read_cost: u32) -> bool {
        self.is_estimated && self.compute_reads_ns(read_cost) > self.ns / UPPER_BOUND_DIVISOR
    }
}

/// A time as views show it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub ns: u64,
    /// A 95% bound on the distance from what the code takes when it is not timed.
    pub error_ns: u64,
    pub is_upper_bound: bool,
}

/// Sums over all zones of the times that were assigned at random.
#[derive(Clone, Copy, Default)]
pub struct RandomTotals {
    /// The sum of `sampling_variance` over all zones, the unzoned time and the overhead.
    pub variance: u64,
    /// The intervals in hot zones that look like preemptions.
    pub preempted_ns: u64,
    pub preemption_count: u64,
}

impl RandomTotals {
    pub const ZERO: Self = Self {
        variance: 0,
        preempted_ns: 0,
        preemption_count: 0,
    };

    /// Applies `combine` to each pair of sums.
    pub fn combine(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            variance: combine(self.variance, other.variance),
            preempted_ns: combine(self.preempted_ns, other.preempted_ns),
            preemption_count: combine(self.preemption_count, other.preemption_count),
        }
    }

    pub fn add_variance(&mut self, variance: u64) {
        self.variance = self.variance.wrapping_add(variance);
    }

    pub fn add_preemption(&mut self, ns: u64) {
        self.preempted_ns = self.preempted_ns.wrapping_add(ns);
        self.preemption_count = self.preemption_count.wrapping_add(1);
    }

    /// Under overload, a zone that no preemption happened to hit lacks its share of them. That is the rule
    /// of three again, with the mean preemption for the period.
    fn compute_min_preemption_error_ns(&self) -> u64 {
        match self.preemption_count {
            ..MIN_OVERLOAD_PREEMPTIONS => 0,
            count => compute_sampling_error_ns(0, (self.preempted_ns / count).min(MAX_SQUARED_NS)),
        }
    }
}

/// What the bound of any zone depends on, apart from the zone's own counters.
#[derive(Clone, Copy, Default)]
pub struct ErrorModel {
    pub random_totals: RandomTotals,
    /// The error of any sampled sum, however few samples it has had. 0 if nothing was sampled.
    pub min_sampling_error_ns: u64,
    /// In fixed-point nanoseconds.
    pub read_cost: u32,
}

impl ErrorModel {
    /// `statistics.call_count` must include the calls that the zone makes.
    #[inline(never)]
    pub fn estimate(&self, statistics: &Statistics) -> Estimate {
        let reads_ns = statistics.compute_reads_ns(self.read_cost);
        let mut error_ns = reads_ns
            .saturating_mul(MAX_DISTURBANCE_IN_READS)
            .min(statistics.ns)
            .max(reads_ns);
        if statistics.is_estimated {
            // The binomial variance n p (1 - p), with each of the n samples weighted.
            let own_variance = statistics.sampling_variance;
            let variance = match self.random_totals.variance.checked_sub(own_variance) {
                Some(other_variance) => {
                    scale(own_variance, other_variance, self.random_totals.variance)
                }
                // The zone also holds other profiles' samples.
                None => own_variance,
            };
            let deviation_ns = variance
                .saturating_add(statistics.calibration_variance)
                .isqrt()
                * VARIANCE_UNIT_NS;
            let calls_ns = statistics
                .call_count
                .saturating_mul(CALL_DISTURBANCE_NS)
                .min(statistics.ns);
            error_ns = [
                compute_sampling_error_ns(deviation_ns, 0),
                self.min_sampling_error_ns
                    .max(self.random_totals.compute_min_preemption_error_ns()),
                calls_ns,
            ]
            .into_iter()
            .fold(error_ns, u64::saturating_add);
        }
        Estimate {
            ns: statistics.ns,
            error_ns,
            is_upper_bound: statistics.is_upper_bound(self.read_cost),
        }
    }
}

/// Returns the bound for a host that knows only the size of a sum: the same binomial variance, with
/// `part_ns / period_ns` samples.
#[cfg(feature = "staticlib")]
pub fn compute_share_error_ns(part_ns: u64, whole_ns: u64, period_ns: u64) -> u64 {
    let weighted_ns = scale(part_ns, whole_ns.saturating_sub(part_ns), whole_ns.max(1));
    compute_sampling_error_ns(weighted_ns.isqrt() * period_ns.isqrt(), period_ns)
}

/// Returns `value * part / whole`, and at most `value`. 32-bit C runtimes cannot divide 128 bits.
#[inline(never)]
pub fn scale(value: u64, part: u64, whole: u64) -> u64 {
    if part >= whole {
        return value;
    }
    let excess_bits = (u64::BITS - whole.leading_zeros()).saturating_sub(32);
    let fraction = ((part >> excess_bits) << 32).checked_div(whole >> excess_bits);
    ((u128::from(value) * u128::from(fraction.unwrap_or(0))) >> 32) as u64
}

#[test]
fn scale_does_not_overflow() {
    for bits in [4, 31, 32, 33, 62] {
        assert_eq!(scale(1 << 60, 3 << (bits - 2), 1 << bits), 3 << 58);
    }
    assert_eq!((scale(7, 9, 2), scale(7, 0, 0), scale(7, 0, 2)), (7, 7, 0));
}
