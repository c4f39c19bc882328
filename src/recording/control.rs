//! Starting and stopping recordings, and the lock under which reports read the recorders.

use core::cell::UnsafeCell;

use super::memory::HAS_LOST_CALLS;
use super::registry;
use super::snapshot::{self, Snapshot};
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::atomic::{AtomicBool, AtomicU32};
use crate::platform::runtime;
use crate::work_clock::{Process, TimeSource, ticker};

/// At this period, samples cost about 2% in a virtual machine. It grows to 2 ms within 256 ms.
const MIN_PERIOD_NS: u64 = 1_000_000;

/// Changed under the lock. A zone that sees a change late is only not recorded, so its load is relaxed.
#[cfg_attr(
    feature = "staticlib",
    unsafe(export_name = "instr_private_recording_count")
)]
static RECORDING_COUNT: AtomicU32 = AtomicU32::new(0);

static REPORT_LOCK: ReportLock = ReportLock {
    is_locked: AtomicBool::new(false),
    window: UnsafeCell::new(Window {
        recorded_ns: 0,
        updated_ns: 0,
        has_fork_handler: false,
    }),
};

/// Zones never take it, so its holder may allocate.
struct ReportLock {
    is_locked: AtomicBool,
    window: UnsafeCell<Window>,
}

// SAFETY: `window` is used only while `is_locked` is held.
unsafe impl Sync for ReportLock {}

/// The time that the next report covers.
struct Window {
    recorded_ns: u64,
    updated_ns: u64,
    has_fork_handler: bool,
}

fn with_window<T>(action: impl FnOnce(&mut Window) -> T) -> T {
    // Acquire and release: as any lock.
    while REPORT_LOCK.is_locked.swap(true, Acquire) {
        runtime::sleep_briefly();
    }
    // SAFETY: this thread holds the lock.
    let result = action(unsafe { &mut *REPORT_LOCK.window.get() });
    REPORT_LOCK.is_locked.store(false, Release);
    result
}

impl Window {
    /// Reads every recorder. What they have gained is added to the report if `was_recording`.
    #[inline(never)]
    fn update(&mut self, was_recording: bool) {
        let start_ns = Process.read_ordered_ns();
        registry::get_recorder(None).inspect(|recorder| recorder.flush());
        registry::iterate_recorders()
            .for_each(|recorder| snapshot::read_recorder(recorder, was_recording));
        if was_recording {
            self.recorded_ns += start_ns.saturating_sub(self.updated_ns);
        }
        self.updated_ns = start_ns;
    }

    fn take_snapshot(&mut self, is_taken: bool) -> Snapshot {
        let mut max_thread_ns = self.recorded_ns;
        if is_recording() {
            self.update(true);
            max_thread_ns =
                self.recorded_ns + Process.read_ordered_ns().saturating_sub(self.updated_ns);
        }
        let has_lost_calls = HAS_LOST_CALLS.fetch_and(!is_taken, Relaxed);
        let snapshot = Snapshot::new(
            registry::iterate_recorders(),
            max_thread_ns,
            is_taken,
            has_lost_calls,
        );
        if is_taken {
            self.recorded_ns = 0;
        }
        // The snapshot leaves sampled time that does not fit for the next one of the same recording.
        if is_taken && !is_recording() {
            registry::iterate_recorders().for_each(snapshot::discard_recorded);
        }
        snapshot
    }
}

/// The child keeps its parent's recordings active, and starts with an empty report.
extern "C" fn reset_in_child() {
    registry::forget_other_threads();
    REPORT_LOCK.is_locked.store(false, Release);
    with_window(|window| {
        window.update(false);
        window.recorded_ns = 0;
        registry::iterate_recorders().for_each(snapshot::discard_recorded);
    });
}

#[inline(always)]
pub fn is_recording() -> bool {
    !cfg!(feature = "zones-off") && RECORDING_COUNT.load(Relaxed) != 0
}

pub fn start_recording() {
    // First, so that a child replaces the timers' memory before `reset_in_child` reads it.
    ticker::add_owner(MIN_PERIOD_NS);
    with_window(|window| {
        window.has_fork_handler =
            window.has_fork_handler || runtime::register_fork_handler(reset_in_child);
        registry::prepare_thread_exit();
        if !is_recording() {
            window.update(false);
        }
        // Release: a thread that registers because of this count finds the thread key.
        RECORDING_COUNT.fetch_add(1, Release);
    });
}

/// Does nothing if no recording is active.
pub fn stop_recording() {
    with_window(|window| {
        let recording_count = RECORDING_COUNT.load(Relaxed);
        if recording_count == 1 {
            window.update(true);
            window.recorded_ns += Process.read_ordered_ns().saturating_sub(window.updated_ns);
        }
        if recording_count != 0 {
            RECORDING_COUNT.store(recording_count - 1, Relaxed);
            ticker::remove_owner();
        }
    });
}

/// If `is_taken`, the next snapshot holds only what is recorded after this one.
pub fn take_snapshot(is_taken: bool) -> Snapshot {
    with_window(|window| window.take_snapshot(is_taken))
}
