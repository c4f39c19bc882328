//! Whether a read on one core can be earlier than one that another core has finished.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use instrtime::Instant;

#[derive(Default)]
pub struct CoreOrder {
    pub cores: usize,
    /// Threads that could not be pinned to a core.
    pub unpinned_count: usize,
    /// Reads that immediately followed another thread's.
    pub alternation_count: u64,
    pub step_back_count: u64,
    pub max_step_back_ns: u64,
}

impl CoreOrder {
    pub fn measure(duration: Duration) -> Self {
        let latest = AtomicI64::new(i64::MIN);
        let cores = affinity::list_cores();
        std::thread::scope(|scope| {
            let latest = &latest;
            let start = |core| scope.spawn(move || Self::observe_core(core, latest, duration));
            let threads: Vec<_> = cores.into_iter().map(start).collect();
            threads
                .into_iter()
                .filter_map(|thread| thread.join().ok())
                .fold(Self::default(), Self::merge)
        })
    }

    fn observe_core(core: usize, latest: &AtomicI64, duration: Duration) -> Self {
        let unpinned_count = usize::from(!affinity::pin_to_core(core));
        let (mut order, mut own) = (
            Self {
                cores: 1,
                unpinned_count,
                ..Self::default()
            },
            i64::MIN,
        );
        let start = std::time::Instant::now();
        while start.elapsed() < duration {
            // Acquire and release make the other thread's read happen before this one.
            let previous_ns = latest.load(Ordering::Acquire);
            let now = Instant::now().as_nanos();
            latest.fetch_max(now, Ordering::Release);
            order.alternation_count += u64::from(previous_ns > own);
            if now < previous_ns {
                order.step_back_count += 1;
                order.max_step_back_ns = order.max_step_back_ns.max(previous_ns.abs_diff(now));
            }
            own = now.max(previous_ns);
        }
        order
    }

    fn merge(self, other: Self) -> Self {
        Self {
            cores: self.cores + other.cores,
            unpinned_count: self.unpinned_count + other.unpinned_count,
            alternation_count: self.alternation_count + other.alternation_count,
            step_back_count: self.step_back_count + other.step_back_count,
            max_step_back_ns: self.max_step_back_ns.max(other.max_step_back_ns),
        }
    }

    /// `None` if no two cores ever alternated.
    pub fn is_ordered(&self) -> Option<bool> {
        (self.step_back_count > 0 || (self.cores > 1 && self.alternation_count > 0))
            .then_some(self.step_back_count == 0)
    }
}

fn list_core_indexes() -> Vec<usize> {
    (0..std::thread::available_parallelism().map_or(1, usize::from)).collect()
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod affinity {
    pub fn list_cores() -> Vec<usize> {
        // SAFETY: an empty set is all zero, its size is given, and each index is within it.
        unsafe {
            let mut allowed = std::mem::zeroed();
            if libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed) != 0 {
                return super::list_core_indexes();
            }
            (0..8 * size_of_val(&allowed))
                .filter(|&core| libc::CPU_ISSET(core, &allowed))
                .collect()
        }
    }

    pub fn pin_to_core(core: usize) -> bool {
        // SAFETY: an empty set is all zero, its size is given, and `core` is checked against that size.
        unsafe {
            let mut only = std::mem::zeroed();
            if core >= 8 * size_of_val(&only) {
                return false;
            }
            libc::CPU_SET(core, &mut only);
            libc::sched_setaffinity(0, size_of_val(&only), &only) == 0
        }
    }
}

/// Other systems rely on the scheduler to distribute one busy thread for each core.
#[cfg(not(target_os = "linux"))]
mod affinity {
    pub fn list_cores() -> Vec<usize> {
        super::list_core_indexes()
    }

    pub fn pin_to_core(_core: usize) -> bool {
        false
    }
}
