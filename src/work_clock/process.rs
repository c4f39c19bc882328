//! The process's clock and sampling timer, as a work clock uses them.

use super::read_cost::{ReadCostCache, TimeSource};
use super::ticker;
use super::timer::{PendingTimer, SamplingTimer, Schedule, TimerState};
use crate::atomic::AtomicU32;
use crate::clock::Line;
use crate::global;
use crate::instant::Instant;
use crate::platform::{Counter, Cpu, fence_later_instructions, timer};

pub struct Process;

impl TimeSource for Process {
    #[inline(always)]
    fn read_ordered_ns(&self) -> u64 {
        global::now_ns()
    }

    #[inline(always)]
    fn read_unordered_ns(&self, line: &Line) -> u64 {
        match line.exists() {
            true => line.compute_ns_at(Cpu.read()),
            false => Instant::now_fast().as_nanos() as u64,
        }
    }

    #[inline(always)]
    fn fence(&self) {
        fence_later_instructions();
    }

    fn get_line(&self) -> Line {
        global::load_line()
    }

    #[inline(always)]
    fn get_source_generation(&self) -> &'static AtomicU32 {
        &global::SOURCE_GENERATION
    }

    fn expect_dense_reads(&self) {
        global::expect_dense_reads();
    }

    fn get_cpu(&self) -> u32 {
        timer::get_cpu()
    }

    fn get_cost_cache(&self) -> &ReadCostCache {
        static CACHE: ReadCostCache = ReadCostCache::new();
        &CACHE
    }
}

impl SamplingTimer for Process {
    fn get_min_period_ns(&self) -> Option<u64> {
        ticker::get_min_period_ns()
    }

    fn arm(&self, now_ns: u64, schedule: Schedule) -> Option<PendingTimer> {
        let cpu = timer::get_cpu();
        let (word, token) = timer::arm(schedule.deadline_ns.saturating_sub(now_ns), cpu)?;
        Some(PendingTimer {
            state: TimerState { word, token },
            schedule,
            cpu: Some(cpu),
        })
    }
}
