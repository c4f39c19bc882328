//! What a thread publishes after each read of the clock, so that a report can include the time that
//! is not in any zone's counters yet.

use core::ptr;

use super::fast_path::ThreadFastPath;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::atomic::{AtomicU64, AtomicUsize, fence};
use crate::profile::{RandomTotals, Zone, ZoneAccumulator};
use crate::work_clock::{Process, TimeSource};

/// A thread that changes its state this often during a reading has no long interval open.
const MAX_ATTEMPTS: u32 = 4;

/// A sequence lock: `sequence` is odd while the owner updates its zones and these fields. A reader never
/// waits for the owner. The fields are relaxed, and the fences around them supply the ordering.
#[derive(Default)]
pub struct Progress {
    sequence: AtomicU64,
    start_ns: AtomicU64,
    certain_ns: AtomicU64,
    previous_weight_ns: AtomicU64,
    stratum_start_ns: AtomicU64,
    last_sampled_zone: AtomicUsize,
    work_ns: AtomicU64,
    overhead_ns: AtomicU64,
    variance: AtomicU64,
    preempted_ns: AtomicU64,
    preemption_count: AtomicU64,
    min_sampling_error_ns: AtomicU64,
}

/// A thread's sums over all its zones.
#[derive(Clone, Copy, Default)]
pub struct ThreadTotals {
    pub overhead_ns: u64,
    pub random_totals: RandomTotals,
    /// The highest of any thread, and not a sum.
    pub min_sampling_error_ns: u64,
}

impl ThreadTotals {
    /// Adds what the sums have gained from `earlier` to `later`.
    pub fn add_difference(&mut self, earlier: &Self, later: &Self) {
        let difference = later
            .random_totals
            .combine(&earlier.random_totals, u64::saturating_sub);
        self.random_totals = self.random_totals.combine(&difference, u64::wrapping_add);
        self.overhead_ns = self
            .overhead_ns
            .wrapping_add(later.overhead_ns.saturating_sub(earlier.overhead_ns));
        self.min_sampling_error_ns = self.min_sampling_error_ns.max(later.min_sampling_error_ns);
    }
}

/// The time that two zones have earned, including what their counters have.
pub struct Reading {
    /// Each zone's address, and its nanoseconds.
    pub earned_ns: [(usize, u64); 2],
    pub work_ns: u64,
    pub totals: ThreadTotals,
}

impl Progress {
    #[inline(always)]
    pub fn begin_update(&self) {
        self.sequence
            .store(self.sequence.load(Relaxed) + 1, Relaxed);
        // Release: a reader that sees any of the update also sees the odd sequence number.
        fence(Release);
    }

    #[inline(always)]
    pub fn end_update(&self, accumulator: &ZoneAccumulator<'_>) {
        let (clock, open) = (&accumulator.clock, accumulator.clock.get_open_interval());
        self.start_ns.store(open.start_ns, Relaxed);
        self.certain_ns.store(open.certain_ns, Relaxed);
        self.work_ns.store(clock.get_work_ns(), Relaxed);
        self.overhead_ns.store(clock.get_overhead_ns(), Relaxed);
        if !clock.last_read_is_unordered {
            let (last_sampled_zone, residual_overhead_ns) = accumulator.get_last_sample();
            let last_sampled_zone = last_sampled_zone.map_or(ptr::null(), ptr::from_ref);
            self.previous_weight_ns.store(
                open.previous_weight_ns.saturating_sub(residual_overhead_ns),
                Relaxed,
            );
            self.stratum_start_ns.store(open.stratum_start_ns, Relaxed);
            self.last_sampled_zone
                .store(last_sampled_zone.expose_provenance(), Relaxed);
            let random_totals = accumulator.get_random_totals();
            self.variance.store(random_totals.variance, Relaxed);
            self.preempted_ns.store(random_totals.preempted_ns, Relaxed);
            self.preemption_count
                .store(random_totals.preemption_count, Relaxed);
            self.min_sampling_error_ns
                .store(clock.get_totals().compute_min_error_ns(), Relaxed);
        }
        // Release publishes the update, and any node that it created.
        self.sequence
            .store(self.sequence.load(Relaxed) + 1, Release);
    }

    /// For any thread.
    pub fn read(&self, fast_path: &ThreadFastPath) -> Reading {
        let (earned_ns, work_ns) = (0..MAX_ATTEMPTS)
            .find_map(|_| self.try_read_open_interval(fast_path))
            .unwrap_or((Default::default(), self.work_ns.load(Relaxed)));
        Reading {
            earned_ns,
            work_ns,
            totals: ThreadTotals {
                overhead_ns: self.overhead_ns.load(Relaxed),
                random_totals: RandomTotals {
                    variance: self.variance.load(Relaxed),
                    preempted_ns: self.preempted_ns.load(Relaxed),
                    preemption_count: self.preemption_count.load(Relaxed),
                },
                min_sampling_error_ns: self.min_sampling_error_ns.load(Relaxed),
            },
        }
    }

    #[inline(never)]
    fn try_read_open_interval(
        &self,
        fast_path: &ThreadFastPath,
    ) -> Option<([(usize, u64); 2], u64)> {
        // Acquire pairs with `end_update`.
        let sequence = Some(self.sequence.load(Acquire)).filter(|sequence| sequence % 2 == 0)?;
        let is_unchanged = || {
            // Acquire pairs with the fence in `begin_update`.
            fence(Acquire);
            (self.sequence.load(Relaxed) == sequence).then_some(())
        };
        let now_ns = Process.read_ordered_ns();
        let timer = fast_path.get_timer_state();
        let last_sampled_zone = self.last_sampled_zone.load(Relaxed);
        is_unchanged()?;
        // Past an expired timer, the current node cannot change without an update.
        let is_certain = now_ns > self.certain_ns.load(Relaxed) && timer.has_expired();
        let open_ns = if is_certain {
            now_ns.saturating_sub(self.start_ns.load(Relaxed))
        } else {
            0
        };
        let top_node = fast_path.get_top_pointer();
        is_unchanged()?;
        let future_ns = self.stratum_start_ns.load(Relaxed).saturating_sub(now_ns);
        let weight_ns = self
            .previous_weight_ns
            .load(Relaxed)
            .saturating_sub(future_ns);
        // SAFETY: each pointer is null or in a node that was published before `sequence`, and is never freed.
        let zones = unsafe {
            [
                top_node.as_ref().map(|node| &node.zone),
                ptr::with_exposed_provenance::<Zone>(last_sampled_zone).as_ref(),
            ]
        };
        let [top_zone, last_zone] = zones
            .map(|zone| zone.map_or((0, 0), |zone| (ptr::from_ref(zone).addr(), zone.get_ns())));
        let shared_ns = if top_zone.0 == last_zone.0 {
            open_ns
        } else {
            0
        };
        let earned_ns = [
            (top_zone.0, top_zone.1 + open_ns),
            (last_zone.0, last_zone.1 + weight_ns + shared_ns),
        ];
        let work_ns = self.work_ns.load(Relaxed) + open_ns;
        is_unchanged().map(|()| (earned_ns, work_ns))
    }
}
