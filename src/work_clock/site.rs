//! The mean length of the intervals that end at one point in a program.

use super::read_cost::FIXED_POINT_SCALE;
use crate::atomic::{AtomicI32, AtomicU16, AtomicU32, Ordering::Relaxed};

/// A longer interval is a stall. It is always measured, and is no part of a mean.
pub const STALL_NS: u64 = 256;
/// A mean is short if it is below this, which is too short to hide a cache miss.
const MAX_SHORT_MEAN: u32 = 128 * FIXED_POINT_SCALE as u32;
/// A site is only measured for this many intervals, so that a short run needs no calibration.
const UNCALIBRATED_INTERVALS: u16 = 32;
/// A mean is used from the minimum on. From the maximum on it is an exponential moving average.
const MIN_OBSERVATIONS: u16 = 16;
const MAX_OBSERVATIONS: u16 = 48;

const _: () = assert!(STALL_NS * FIXED_POINT_SCALE == 1 << u16::BITS);

/// Times are in fixed-point nanoseconds. All zero is a site with no observations.
///
/// Relaxed throughout: threads that share a site may overwrite each other's observations, which only
/// slows the convergence of the mean.
#[repr(C)]
pub struct Site {
    /// The mean, but at least 1, if it is short. Otherwise 0.
    pub(crate) short_mean: AtomicU32,
    /// Noise can make it negative.
    mean: AtomicI32,
    /// The fraction of intervals that stall, times `STALL_NS`: the least that they add to the mean.
    stall_mean: AtomicU16,
    /// Counts the uncalibrated intervals, and then the observations.
    interval_count: AtomicU16,
}

impl Site {
    pub const fn new() -> Self {
        Self {
            short_mean: AtomicU32::new(0),
            mean: AtomicI32::new(0),
            stall_mean: AtomicU16::new(0),
            interval_count: AtomicU16::new(0),
        }
    }

    pub fn reset(&self) {
        self.interval_count.store(0, Relaxed);
        self.short_mean.store(0, Relaxed);
    }

    /// Returns `None` for a site that stalls so often that its mean is not representative.
    #[inline(always)]
    pub fn get_mean(&self) -> Option<u32> {
        self.get_mean_below(u16::MAX.into())
    }

    #[inline(always)]
    pub fn get_short_mean(&self) -> Option<u32> {
        Some(self.short_mean.load(Relaxed)).filter(|&mean| mean != 0)
    }

    #[inline(always)]
    fn get_mean_below(&self, limit: u32) -> Option<u32> {
        let mean = self.mean.load(Relaxed).max(0) as u32;
        let stall_mean = u32::from(self.stall_mean.load(Relaxed));
        (!self.needs_observations() && mean + 2 * stall_mean < limit).then_some(mean)
    }

    /// Counts an interval outside calibration. Returns true once, when the site becomes due for it.
    #[inline]
    pub fn count_uncalibrated_interval(&self) -> bool {
        let count = self.interval_count.load(Relaxed).wrapping_add(1);
        if count <= UNCALIBRATED_INTERVALS {
            self.interval_count.store(count, Relaxed);
        }
        count == UNCALIBRATED_INTERVALS
    }

    #[inline(always)]
    pub fn needs_observations(&self) -> bool {
        self.interval_count.load(Relaxed) < UNCALIBRATED_INTERVALS + MIN_OBSERVATIONS
    }

    /// `work` is `None` for a stall. Returns its distance from the previous mean.
    pub fn record_observation(&self, work: Option<i32>) -> u32 {
        let previous_count = self
            .interval_count
            .load(Relaxed)
            .saturating_sub(UNCALIBRATED_INTERVALS);
        let observation_count = (previous_count + 1).min(MAX_OBSERVATIONS);
        let average = |mean: i32, value: i32| mean + (value - mean) / i32::from(observation_count);
        let stall = if work.is_none() { u16::MAX } else { 0 };
        let stall_mean = average(self.stall_mean.load(Relaxed).into(), stall.into());
        self.stall_mean.store(stall_mean as u16, Relaxed);
        self.interval_count
            .store(UNCALIBRATED_INTERVALS + observation_count, Relaxed);
        let mean = self.mean.load(Relaxed);
        let work = work.unwrap_or(mean);
        self.mean.store(average(mean, work), Relaxed);
        let short_mean = self
            .get_mean_below(MAX_SHORT_MEAN)
            .map_or(0, |mean| mean.max(1));
        self.short_mean.store(short_mean, Relaxed);
        if observation_count == 1 {
            0
        } else {
            work.abs_diff(mean)
        }
    }
}
