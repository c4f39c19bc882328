//! A simulated CPU and timer, on which the true length of each interval is known.

use core::cell::Cell;

use super::read_cost::{ReadCostCache, TimeSource};
use super::timer::{PendingTimer, SamplingTimer, Schedule, TimerState};
use crate::atomic::{AtomicU32, Ordering::Relaxed};
use crate::clock::Line;

pub const PERIOD_NS: u64 = 1_000_000;
const ARM_COST_NS: u64 = 15_000;
/// The clock moves in steps of this size, as some counters do.
const RESOLUTION_NS: u64 = 10;

pub struct Machine {
    pub now_ns: Cell<u64>,
    pub ordered_read_count: Cell<u64>,
    pub timer_count: Cell<u64>,
    pub cpu: Cell<u32>,
    pub has_timer: Cell<bool>,
    pub loses_timers: Cell<bool>,
    timer_word: &'static AtomicU32,
    deadline_ns: Cell<u64>,
    cost_cache: ReadCostCache,
}

impl Machine {
    pub fn new(seed: u64, has_timer: bool) -> Self {
        Self {
            now_ns: Cell::new(1_000_003 * (seed + 1)),
            ordered_read_count: Cell::new(0),
            timer_count: Cell::new(0),
            cpu: Cell::new(0),
            has_timer: Cell::new(has_timer),
            loses_timers: Cell::new(false),
            timer_word: Box::leak(Box::new(AtomicU32::new(0))),
            deadline_ns: Cell::new(u64::MAX),
            cost_cache: ReadCostCache::new(),
        }
    }

    /// Returns `ns`.
    pub fn advance(&self, ns: u64) -> u64 {
        self.now_ns.set(self.now_ns.get() + ns);
        if self.now_ns.get() >= self.deadline_ns.get() && !self.loses_timers.get() {
            self.timer_word.store(0, Relaxed);
        }
        ns
    }

    fn read_after(&self, cost_ns: u64) -> u64 {
        self.advance(cost_ns);
        self.now_ns.get() / RESOLUTION_NS * RESOLUTION_NS
    }
}

impl TimeSource for Machine {
    fn read_ordered_ns(&self) -> u64 {
        self.ordered_read_count.update(|count| count + 1);
        self.read_after(14 + self.ordered_read_count.get() % 3)
    }

    fn read_unordered_ns(&self, _: &Line) -> u64 {
        self.read_after(8)
    }

    fn fence(&self) {}

    fn get_line(&self) -> Line {
        Line::default()
    }

    fn get_source_generation(&self) -> &'static AtomicU32 {
        static GENERATION: AtomicU32 = AtomicU32::new(0);
        &GENERATION
    }

    fn expect_dense_reads(&self) {}

    fn get_cpu(&self) -> u32 {
        self.cpu.get()
    }

    fn get_cost_cache(&self) -> &ReadCostCache {
        &self.cost_cache
    }
}

impl SamplingTimer for Machine {
    fn get_min_period_ns(&self) -> Option<u64> {
        self.has_timer.get().then_some(PERIOD_NS)
    }

    fn arm(&self, _: u64, schedule: Schedule) -> Option<PendingTimer> {
        self.timer_count.update(|count| count + 1);
        let state = TimerState {
            word: self.timer_word,
            token: self.timer_count.get() as u32,
        };
        state.word.store(state.token, Relaxed);
        self.deadline_ns.set(schedule.deadline_ns + RESOLUTION_NS);
        self.advance(ARM_COST_NS);
        Some(PendingTimer {
            state,
            schedule,
            cpu: Some(self.cpu.get()),
        })
    }
}
