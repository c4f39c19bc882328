//! Times calls one at a time, with gaps between them.

use std::hint::black_box;
use std::time::Duration;

use instrtime::{Counter, Cpu, Fence};

use crate::harness::compute_quantile;

/// Longer gaps are slept through, as a program would. Shorter ones are spun.
const MAX_SPIN_NS: u64 = 1_000_000;
/// A call that took this much longer than the median was interrupted.
const INTERRUPTED_NS: f64 = 20_000.0;

/// Returns the nanoseconds of each call, with the harness's own.
pub fn time_single_calls(
    timer: &quanta::Clock,
    call: &dyn Fn() -> u64,
    gap_ns: u64,
    call_count: u64,
) -> Vec<f64> {
    // The loop calls nothing of quanta's, which would keep that case's code in the cache.
    let ns_per_tick = timer.delta_as_nanos(0, 1 << 30) as f64 / f64::from(1 << 30);
    let gap_ticks = (gap_ns as f64 / ns_per_tick) as u64;
    let time_call = |_| {
        if gap_ns > MAX_SPIN_NS {
            std::thread::sleep(Duration::from_nanos(gap_ns));
        } else {
            let start = Cpu.read();
            while Cpu.read() - start < gap_ticks {}
        }
        let start = Cpu.read_ordered(Fence::Lfence);
        // Keeps the call from starting before the first read.
        Cpu.read_ordered(Fence::Lfence);
        black_box(call());
        (Cpu.read_ordered(Fence::Lfence) - start) as f64 * ns_per_tick
    };
    (0..call_count).map(time_call).collect()
}

/// Returns the mean of the times up to `limit_ns`. A median would show only the counter's step.
pub fn compute_mean_up_to(times_ns: &[f64], limit_ns: f64) -> f64 {
    let kept_ns = times_ns.iter().filter(|&&ns| ns <= limit_ns);
    kept_ns.clone().sum::<f64>() / kept_ns.count() as f64
}

pub fn compute_uninterrupted_mean(times_ns: &[f64]) -> f64 {
    compute_mean_up_to(times_ns, compute_quantile(times_ns, 0.5) + INTERRUPTED_NS)
}
