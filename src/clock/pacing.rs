//! Estimates whether reads are frequent enough to amortize the samples that the counter needs.
//!
//! A sample costs several reads of the reference, and its segment lasts a millisecond, so infrequent
//! reads are served from the reference alone. They store nothing, to avoid contention for a cache line.
//! The rate is estimated from a few probes: reads that are selected by a hash of their value.

use super::calibrate::MIN_INTERVAL_NS;
use crate::atomic::{AtomicU64, Ordering::Relaxed};

/// One read in 128 is a probe, which is too few to affect the 99th percentile.
const PROBE_BITS: u32 = 7;
/// The rate is estimated over at most this many probes.
const MAX_PROBES: u64 = 8;
/// Reads are dense if their gaps are under this many times the cost of a read of the reference,
/// within these limits.
const GAP_IN_READS: u64 = 64;
const MIN_GAP_NS: u64 = 3_000;
const MAX_GAP_NS: u64 = 250_000;

/// Hashes the square, since a clock's low bits may never change, and reads may be evenly spaced.
#[inline(always)]
pub fn is_probe(ns: u64) -> bool {
    ns.wrapping_mul(ns).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - PROBE_BITS) == 0
}

/// Relaxed and racy: these are hints, and a wrong one only costs or delays a sample. Differences
/// wrap, so that a reference that has gone back causes no delay.
#[repr(align(64))]
pub struct Pacing {
    probe_count: AtomicU64,
    first_probe_ns: AtomicU64,
    last_sample_ns: AtomicU64,
    dense_gap_ns: AtomicU64,
}

impl Pacing {
    pub const fn new() -> Self {
        Self {
            probe_count: AtomicU64::new(0),
            first_probe_ns: AtomicU64::new(0),
            last_sample_ns: AtomicU64::new(0),
            dense_gap_ns: AtomicU64::new(0),
        }
    }

    /// Until a sample has measured the reference's cost, it is assumed to be high, so that one is taken.
    #[inline(always)]
    fn get_dense_gap_ns(&self) -> u64 {
        match self.dense_gap_ns.load(Relaxed) {
            0 => MAX_GAP_NS,
            gap_ns => gap_ns,
        }
    }

    /// Returns whether it is time for a sample.
    #[inline(always)]
    pub fn record_probe(&self, now_ns: u64) -> bool {
        let probe_count = (self.probe_count.load(Relaxed) + 1).min(MAX_PROBES);
        let window_ns = now_ns.wrapping_sub(self.first_probe_ns.load(Relaxed));
        // Fewer probes must be much closer together, which limits false positives.
        let allowed_ns = |probe_count: u64| {
            (self.get_dense_gap_ns() << PROBE_BITS) * probe_count.pow(3) / MAX_PROBES.pow(2)
        };
        if window_ns > allowed_ns(MAX_PROBES) {
            self.restart(now_ns, 0);
            return false;
        }
        self.probe_count.store(probe_count, Relaxed);
        probe_count > 1 && window_ns <= allowed_ns(probe_count) && self.can_sample(now_ns)
    }

    /// Whether to follow a segment with another, based on the first read after its end. Periodic reads
    /// could always pass this test, so a probe forces a new estimate.
    pub fn stays_dense(&self, now_ns: u64, gap_ns: u64) -> bool {
        gap_ns <= self.get_dense_gap_ns() && !is_probe(now_ns)
    }

    /// A sample sooner than this could not add to a calibration.
    #[inline]
    pub fn can_sample(&self, now_ns: u64) -> bool {
        now_ns.wrapping_sub(self.last_sample_ns.load(Relaxed)) >= MIN_INTERVAL_NS
    }

    pub fn record_sample(&self, sample_ns: u64, read_cost_ns: u64, calibrating: bool) {
        self.last_sample_ns.store(sample_ns, Relaxed);
        // Reads were just dense, so one more probe is enough for a calibration's next sample.
        self.restart(sample_ns, if calibrating { MAX_PROBES } else { 0 });
        self.dense_gap_ns.store(
            read_cost_ns
                .saturating_mul(GAP_IN_READS)
                .clamp(MIN_GAP_NS, MAX_GAP_NS),
            Relaxed,
        );
    }

    #[inline]
    pub fn restart(&self, now_ns: u64, probe_count: u64) {
        self.probe_count.store(probe_count, Relaxed);
        self.first_probe_ns.store(now_ns, Relaxed);
    }

    /// A recent reading of the reference.
    pub fn get_latest_ns(&self) -> u64 {
        self.first_probe_ns.load(Relaxed)
    }
}
