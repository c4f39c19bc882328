//! Estimates the counter's rate from samples, and derives the next segment. It is pure integer
//! arithmetic.
//!
//! The estimator is a ratio of sums with exponential forgetting: `scale = (window.ns << 32) /
//! window.ticks`, in nanoseconds per tick as 32.32 fixed point. Each interval between samples is added
//! to `window`, and both sums are halved when `window.ns` reaches 2^28, so the shift cannot overflow.
//! Rates from 500 kHz to 20 GHz are accepted.
//!
//! Each interval is first tested against the prediction `ticks * scale >> 32`. An error within the
//! measurement noise extends the window, one within NTP's drift restarts it, and a larger one is a
//! discontinuity. Faults fill a leaky bucket, which demotes the counter when it overflows.
//!
//! A rate is used only once two separate intervals agree on it. One interval could hide a jump, and a
//! rate that is far too high would freeze time for a very long span.

use super::sample::Sample;
use super::timeline::{SCALE_SHIFT, Segment};
use crate::source::Health;

const NS_PER_S: u64 = 1_000_000_000;

/// The maximum duration of a segment. It bounds the error from an undetected fault.
pub const MAX_SPAN_NS: u64 = 1_000_000;
/// The shortest interval that can propose or confirm a rate.
pub const MIN_INTERVAL_NS: u64 = 100_000;
/// Such an interval must also be this many times its own uncertainty.
const MIN_PRECISION: u64 = 8;
/// The window is halved at this length (268 ms), so that the rate follows NTP.
const WINDOW_BITS: u32 = 28;
/// The maximum weight of one interval (4 ms), since a long one can hide a small jump.
const INTERVAL_BITS: u32 = 22;
/// The maximum weight of the first interval (262 us), which has not been verified.
const PROPOSAL_BITS: u32 = 18;

/// The scales of 20 GHz and 500 kHz: a factor of two around the supported counters.
const MIN_SCALE: u64 = (1 << SCALE_SHIFT) / 20;
const MAX_SCALE: u64 = 2000 << SCALE_SHIFT;

/// A sample with a bracket this narrow is not retried.
const NARROW_BRACKET_NS: u64 = 250;
/// A sample with a wider bracket is too imprecise to start a segment.
const MAX_BRACKET_NS: u64 = 50_000;
/// So is one whose bracket is this many times as wide as the adjacent sample's.
const MAX_BRACKET_RATIO: u64 = 3;
/// A counter read this slow is being emulated.
const SLOW_READ_NS: u64 = 500;

/// Errors that keep the rate: QueryPerformanceCounter's resolution, and NTP's usual 61 ppm.
const NOISE_NS: u64 = 100;
const NOISE_DIVISOR: u64 = 16_384;
/// Errors that make a new rate but no discontinuity: adjtime's 500 ppm, in either direction.
const DRIFT_NS: u64 = 1_000;
const DRIFT_DIVISOR: u64 = 1_000;

/// The leaky bucket drains one fault in this time, and holds this many.
const FAULT_DECAY_NS: u64 = NS_PER_S;
const FAULTS_TO_DEMOTE: u64 = 8;

const _: () = {
    // A window shifted into fixed point, and a span's ticks times their scale, fit in 64 bits.
    assert!(WINDOW_BITS + SCALE_SHIFT < u64::BITS);
    assert!(MAX_SPAN_NS.leading_zeros() > SCALE_SHIFT);
    // A span's ticks fit in the half of the counter that readers compare.
    assert!((MAX_SPAN_NS << SCALE_SHIFT) / MIN_SCALE <= u32::MAX as u64);
    // A whole span weighs in full, and no one interval fills the window.
    assert!(MAX_SPAN_NS < 1 << INTERVAL_BITS && INTERVAL_BITS < WINDOW_BITS);
    assert!(MIN_INTERVAL_NS < 1 << PROPOSAL_BITS && PROPOSAL_BITS < INTERVAL_BITS);
    assert!(NARROW_BRACKET_NS < MAX_BRACKET_NS && MAX_BRACKET_NS < MIN_INTERVAL_NS);
    assert!(NOISE_NS < DRIFT_NS && NOISE_DIVISOR > DRIFT_DIVISOR);
};

/// A length of time, as both clocks measured it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Interval {
    pub ticks: u64,
    pub ns: u64,
}

impl Interval {
    /// The same rate, over nanoseconds that fit in `bits`.
    fn scale_down(self, bits: u32) -> Self {
        let excess_bits = (u64::BITS - self.ns.leading_zeros()).saturating_sub(bits);
        Self {
            ticks: self.ticks >> excess_bits,
            ns: self.ns >> excess_bits,
        }
    }

    /// Nanoseconds per tick in fixed point, if a counter can run at that rate.
    pub fn compute_scale(self) -> Option<u64> {
        let Self { ticks, ns } = self.scale_down(WINDOW_BITS);
        let scale = (ns << SCALE_SHIFT).checked_div(ticks)?;
        (MIN_SCALE..=MAX_SCALE).contains(&scale).then_some(scale)
    }
}

pub fn to_ns(ticks: u64, scale: u64) -> u64 {
    u64::try_from((u128::from(ticks) * u128::from(scale)) >> SCALE_SHIFT).unwrap_or(u64::MAX)
}

fn to_ticks(ns: u64, scale: u64) -> u64 {
    (ns << SCALE_SHIFT).checked_div(scale).unwrap_or(0)
}

/// Returns the uncertainty in ticks of an interval between brackets of these widths.
fn compute_uncertainty_ticks(first_width: u64, second_width: u64) -> u64 {
    first_width.midpoint(second_width).saturating_add(1)
}

/// What is known of the counter's rate. All zero is the state before the first sample.
///
/// It is published as plain words, so every field must be made of `u64`s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Calibration {
    /// How many samples in a row have been consistent. The third confirms a rate.
    consistent_samples: u64,
    last: Sample,
    /// The sum of the recent intervals that agreed, ending at `last`. Empty while there is no rate.
    window: Interval,
    /// The width of the bracket that the window starts at.
    window_width_ticks: u64,
    /// The latest confirmed scale, which a restart keeps.
    measured_scale: u64,
    /// When the bucket of faults will be empty.
    faults_expire_at_ns: u64,
    pub recalibrations: u64,
    pub discontinuities: u64,
}

/// The result of one sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// A segment that starts at the sample, if the rate is confirmed.
    pub segment: Option<Segment>,
    pub health: Health,
}

impl Outcome {
    const NOTHING: Self = Self {
        segment: None,
        health: Health::Good,
    };
}

impl Calibration {
    pub const WORDS: usize = size_of::<Self>() / size_of::<u64>();

    pub fn observe(&mut self, sample: Sample) -> Outcome {
        if self.consistent_samples == 0 {
            return self.restart(sample);
        }
        let last = self.last;
        if sample.ns < last.ns {
            // The reference went back, which is no fault of the counter's.
            self.faults_expire_at_ns = 0;
            return self.restart(sample);
        }
        // A counter that went back shows as an enormous interval, and one that wrapped as itself.
        let interval = Interval {
            ticks: sample.counter.wrapping_sub(last.counter),
            ns: sample.ns.saturating_sub(last.ns),
        };
        match self.window.compute_scale() {
            None => self.propose_rate(last, sample, interval),
            Some(scale) => self.check_rate(scale, last, sample, interval),
        }
    }

    fn propose_rate(&mut self, last: Sample, sample: Sample, interval: Interval) -> Outcome {
        if interval.ns < MIN_INTERVAL_NS {
            return Outcome::NOTHING;
        }
        let Some(scale) = interval.compute_scale() else {
            return self.record_discontinuity(sample);
        };
        if let Some(outcome) = self.reject_brackets(scale, last, sample) {
            return outcome;
        }
        if is_precise(last, sample, interval) {
            self.window = interval.scale_down(PROPOSAL_BITS);
            self.window_width_ticks = last.width_ticks;
            self.accept(sample);
        }
        Outcome::NOTHING
    }

    fn check_rate(
        &mut self,
        scale: u64,
        last: Sample,
        sample: Sample,
        interval: Interval,
    ) -> Outcome {
        if let Some(outcome) = self.reject_brackets(scale, last, sample) {
            return outcome;
        }
        let error_ns = to_ns(interval.ticks, scale).abs_diff(interval.ns);
        let excess_ns =
            error_ns.saturating_sub(self.compute_noise_ns(scale, last, sample, interval.ns));
        if excess_ns > DRIFT_NS + interval.ns / DRIFT_DIVISOR {
            return self.record_discontinuity(sample);
        }
        if excess_ns > 0 {
            return self.restart(sample);
        }
        let can_confirm = interval.ns >= MIN_INTERVAL_NS && is_precise(last, sample, interval);
        if self.consistent_samples >= 3 || can_confirm {
            self.extend_window(sample, interval.scale_down(INTERVAL_BITS))
        } else {
            Outcome::NOTHING
        }
    }

    /// Restarts the calibration if either end of an interval was interrupted in every attempt.
    fn reject_brackets(&mut self, scale: u64, last: Sample, sample: Sample) -> Option<Outcome> {
        // One tick is the least that a slow counter can show.
        let compute_width_ns = |sample: Sample| to_ns(sample.width_ticks.saturating_add(1), scale);
        let (earlier_ns, later_ns) = (compute_width_ns(last), compute_width_ns(sample));
        if later_ns > MAX_BRACKET_NS {
            self.restart(sample);
            return Some(self.record_fault(sample, Health::Erratic));
        }
        let usual_ns = earlier_ns.min(later_ns).max(NARROW_BRACKET_NS);
        (earlier_ns.max(later_ns) > MAX_BRACKET_RATIO * usual_ns).then(|| self.restart(sample))
    }

    /// The largest error that measurement alone explains.
    fn compute_noise_ns(&self, scale: u64, last: Sample, sample: Sample, elapsed_ns: u64) -> u64 {
        let brackets_ns = to_ns(
            compute_uncertainty_ticks(last.width_ticks, sample.width_ticks),
            scale,
        );
        let window_uncertainty_ticks =
            compute_uncertainty_ticks(self.window_width_ticks, last.width_ticks);
        let rate_precision = (self.window.ticks / window_uncertainty_ticks.max(1)).max(1);
        (elapsed_ns / rate_precision)
            .saturating_add(brackets_ns)
            .saturating_add(NOISE_NS + elapsed_ns / NOISE_DIVISOR)
    }

    fn extend_window(&mut self, sample: Sample, interval: Interval) -> Outcome {
        self.window = Interval {
            ticks: self.window.ticks.saturating_add(interval.ticks),
            ns: self.window.ns.saturating_add(interval.ns),
        }
        .scale_down(WINDOW_BITS);
        let Some(scale) = self.window.compute_scale() else {
            return self.record_discontinuity(sample);
        };
        self.accept(sample);
        self.measured_scale = scale;
        self.recalibrations = self.recalibrations.wrapping_add(1);
        // A short window gives an imprecise rate, so the span is limited to twice its length.
        let span = to_ticks(MAX_SPAN_NS.min(2 * self.window.ns), scale);
        let segment = Some(Segment {
            base: sample.counter,
            span,
            ns: sample.ns,
            scale,
        });
        // Less one tick, which a slow counter may take between any two reads.
        if to_ns(sample.cost_ticks.saturating_sub(1), scale) > SLOW_READ_NS {
            return Outcome {
                segment,
                ..self.record_fault(sample, Health::Slow)
            };
        }
        Outcome {
            segment,
            health: Health::Good,
        }
    }

    fn accept(&mut self, sample: Sample) {
        self.last = sample;
        self.consistent_samples = self.consistent_samples.saturating_add(1);
    }

    fn restart(&mut self, sample: Sample) -> Outcome {
        (self.consistent_samples, self.window) = (0, Interval::default());
        self.accept(sample);
        Outcome::NOTHING
    }

    fn record_discontinuity(&mut self, sample: Sample) -> Outcome {
        self.discontinuities = self.discontinuities.wrapping_add(1);
        self.restart(sample);
        self.record_fault(sample, Health::Erratic)
    }

    /// For a counter that was seen to step back since the last sample.
    pub fn record_step_back(&mut self, sample: Sample) -> Health {
        self.record_fault(sample, Health::Erratic).health
    }

    /// Records a fault, and reports `health` if the bucket overflows.
    fn record_fault(&mut self, sample: Sample, health: Health) -> Outcome {
        let remaining_ns = self.faults_expire_at_ns.saturating_sub(sample.ns);
        if remaining_ns > (FAULTS_TO_DEMOTE - 2) * FAULT_DECAY_NS {
            // Empties the bucket, in case the program requests the counter again.
            self.faults_expire_at_ns = 0;
            return Outcome {
                segment: None,
                health,
            };
        }
        self.faults_expire_at_ns = sample.ns.saturating_add(remaining_ns + FAULT_DECAY_NS);
        Outcome::NOTHING
    }

    /// Returns the width of a sample's bracket, if a rate is known.
    pub fn compute_width_ns(&self, sample: Sample) -> Option<u64> {
        (self.measured_scale != 0).then(|| to_ns(sample.width_ticks, self.measured_scale))
    }

    /// Returns the bracket width at which [`Sample::take`] stops retrying.
    pub fn get_narrow_ticks(&self) -> u64 {
        to_ticks(NARROW_BRACKET_NS, self.window.compute_scale().unwrap_or(0))
    }

    /// Nanoseconds per tick in fixed point, or 0 before that is first confirmed.
    pub const fn measured_scale(&self) -> u64 {
        self.measured_scale
    }

    /// The counter's rate, or 0 before it is first confirmed.
    pub fn compute_measured_hz(&self) -> u64 {
        to_ticks(NS_PER_S, self.measured_scale)
    }

    #[allow(unsafe_code)]
    pub fn to_words(self) -> [u64; Self::WORDS] {
        // SAFETY: the struct is nothing but `u64`s, so it has no padding.
        unsafe { core::mem::transmute(self) }
    }

    #[allow(unsafe_code)]
    pub fn from_words(words: [u64; Self::WORDS]) -> Self {
        // SAFETY: the struct is nothing but `u64`s, so any bits are valid.
        unsafe { core::mem::transmute(words) }
    }
}

fn is_precise(first: Sample, second: Sample, interval: Interval) -> bool {
    interval.ticks / MIN_PRECISION
        >= compute_uncertainty_ticks(first.width_ticks, second.width_ticks)
}

#[cfg(test)]
mod tests;
