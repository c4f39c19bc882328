//! The real clock as a work clock uses it, and the cost of reading it.

use crate::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use crate::clock::Line;

/// Means and read costs are in fixed point: this many units make a nanosecond.
pub const FIXED_POINT_SCALE: u64 = 256;
/// A read that seems to cost more than 100 us was interrupted.
pub const MAX_READ_COST: u64 = 100_000 * FIXED_POINT_SCALE;

/// The length of an empty interval, in fixed-point nanoseconds. Zero until it has been measured.
#[derive(Clone, Copy, Default)]
pub struct ReadCosts {
    pub unfenced: u32,
    /// During calibration.
    pub fenced: u32,
}

impl ReadCosts {
    pub const fn from_bits(bits: u64) -> Self {
        Self {
            unfenced: bits as u32,
            fenced: (bits >> 32) as u32,
        }
    }

    pub const fn to_bits(self) -> u64 {
        (self.fenced as u64) << 32 | self.unfenced as u64
    }
}

/// The latest costs that any work clock has measured, so that a new one need not measure them.
///
/// Relaxed: a race pairs a generation with the previous source's costs until the next calibration.
pub struct ReadCostCache {
    costs: AtomicU64,
    source_generation: AtomicU32,
}

impl ReadCostCache {
    pub const fn new() -> Self {
        Self {
            costs: AtomicU64::new(0),
            source_generation: AtomicU32::new(0),
        }
    }
}

pub trait TimeSource {
    /// Reads the time after all earlier instructions.
    fn read_ordered_ns(&self) -> u64;
    /// Reads the time without waiting for earlier instructions, through `line` if that exists.
    fn read_unordered_ns(&self, line: &Line) -> u64;
    /// Keeps later instructions from overlapping with earlier ones.
    fn fence(&self);
    fn get_line(&self) -> Line;
    /// Returns a counter that changes whenever the source may have.
    fn get_source_generation(&self) -> &'static AtomicU32;
    fn expect_dense_reads(&self);
    fn get_cpu(&self) -> u32;
    fn get_cost_cache(&self) -> &ReadCostCache;

    fn get_read_costs(&self) -> ReadCosts {
        let cache = self.get_cost_cache();
        let is_current =
            cache.source_generation.load(Relaxed) == self.get_source_generation().load(Relaxed);
        match cache.costs.load(Relaxed) {
            bits if bits != 0 && is_current => ReadCosts::from_bits(bits),
            _ => (0..4).fold(ReadCosts::default(), |costs, _| {
                self.measure_read_costs(costs)
            }),
        }
    }

    /// Times a few empty intervals, and averages the results into `previous`.
    #[inline(never)]
    fn measure_read_costs(&self, previous: ReadCosts) -> ReadCosts {
        let generation = self.get_source_generation().load(Relaxed);
        let costs = ReadCosts {
            unfenced: measure_cost(previous.unfenced, || self.read_ordered_ns()),
            fenced: measure_cost(previous.fenced, || {
                self.fence();
                let now_ns = self.read_ordered_ns();
                self.fence();
                now_ns
            }),
        };
        self.get_cost_cache().costs.store(costs.to_bits(), Relaxed);
        self.get_cost_cache()
            .source_generation
            .store(generation, Relaxed);
        costs
    }
}

fn measure_cost(previous: u32, read: impl Fn() -> u64) -> u32 {
    const INTERVAL_COUNT: u64 = 8;
    let start_ns = call_out_of_line(&read);
    let end_ns = (0..INTERVAL_COUNT).fold(0, |_, _| call_out_of_line(&read));
    let cost = end_ns
        .saturating_sub(start_ns)
        .saturating_mul(FIXED_POINT_SCALE / INTERVAL_COUNT);
    let cost = cost.clamp(1, MAX_READ_COST) as u32;
    // An interrupt can only lengthen a measurement, so the result falls at once and rises slowly.
    if previous == 0 || cost < previous - previous / 8 {
        return cost;
    }
    (3 * previous + cost.min(previous + previous / 4 + FIXED_POINT_SCALE as u32)) / 4
}

/// Every real interval also has a return and a call between its reads.
#[inline(never)]
fn call_out_of_line(read: &impl Fn() -> u64) -> u64 {
    read()
}
