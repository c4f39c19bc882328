//! A work clock for a host that does its own accounting, and supplies its own timer.
//!
//! A host subtracts readings, so it cannot add a weight to an earlier sample. Each sample therefore
//! gets the previous sample's weight, which has the same expected value.
#![allow(unsafe_code)]

use core::cell::Cell;
use core::mem::{replace, take};

use super::clock::{Interval, Mode, WorkClock};
use super::process::Process;
use super::read_cost::{FIXED_POINT_SCALE, MAX_READ_COST, ReadCosts, TimeSource};
use super::site::Site;
use super::timer::{PERIOD_RANGE_NS, PendingTimer, SamplingTimer, Schedule, TimerState};
use crate::Error;
use crate::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// The empty calls in one measurement, after one that warms the caches.
const EMPTY_CALL_COUNT: u32 = 4;

/// The latest costs of any host's empty call, or 0. Relaxed: it publishes no other data.
static CACHED_HOST_COSTS: AtomicU64 = AtomicU64::new(0);

/// One thread's timer, which all its clocks share.
#[repr(C)]
pub struct HostTimer {
    /// Incremented when the timer is armed and when it expires, so it is odd while it is pending.
    /// Relaxed: the signal handler runs on the thread that polls it.
    state: AtomicU32,
    /// Gives `set` the header's offset where `u64` is aligned to 4 bytes.
    _padding: u32,
    schedule: Cell<Schedule>,
    pub(crate) set: Option<extern "C" fn(delay_ns: i64) -> bool>,
    pub(crate) period_ns: i64,
}

impl HostTimer {
    /// Async-signal-safe.
    pub fn mark_expired(&self) {
        self.state
            .update(Relaxed, Relaxed, |state| state.wrapping_add(state % 2));
    }
}

impl SamplingTimer for Option<&'static HostTimer> {
    fn get_min_period_ns(&self) -> Option<u64> {
        self.map(|timer| timer.period_ns as u64)
    }

    fn arm(&self, now_ns: u64, schedule: Schedule) -> Option<PendingTimer> {
        let timer = (*self)?;
        let describe = |token| PendingTimer {
            state: TimerState {
                word: &timer.state,
                token,
            },
            schedule: timer.schedule.get(),
            cpu: None,
        };
        let pending = describe(timer.state.load(Relaxed) | 1);
        if pending.is_pending(now_ns) {
            return Some(pending);
        }
        timer.mark_expired();
        timer.schedule.set(schedule);
        let pending = describe(timer.state.fetch_add(1, Relaxed).wrapping_add(1));
        if timer
            .set
            .is_some_and(|set| set(schedule.deadline_ns.saturating_sub(now_ns) as i64))
        {
            return Some(pending);
        }
        timer.mark_expired();
        None
    }
}

/// All zero is a stopped clock. Functions that may run `empty_call` take a pointer, since that call
/// reads the same clock. For each of them, `this` must be valid, and used only by the calling thread.
#[repr(C)]
pub struct HostedClock {
    pub clock: WorkClock,
    pub empty_call: Option<extern "C" fn()>,
    timer: Option<&'static HostTimer>,
    /// While the host's costs are measured: the mode of the intervals, and their number so far.
    measured_mode: Mode,
    measured_interval_count: u32,
    /// The timer's pending expiration interrupted the host's timing code.
    is_sample_overhead: bool,
}

impl HostedClock {
    pub unsafe fn start(this: *mut Self, timer: Option<&'static HostTimer>) -> Result<(), Error> {
        if timer
            .get_min_period_ns()
            .is_some_and(|ns| !PERIOD_RANGE_NS.contains(&ns))
        {
            return Err(Error::BadPeriod);
        }
        // SAFETY: `this` is valid and unshared, and no reference lasts through `measure_host_costs`.
        unsafe {
            if (*this).clock.get_mode() != Mode::Stopped {
                return Ok(());
            }
            if (*this).empty_call.is_some() {
                (*this).clock.caller_costs = ReadCosts::from_bits(CACHED_HOST_COSTS.load(Relaxed));
                if (*this).clock.caller_costs.fenced == 0 {
                    (0..4).for_each(|_| Self::measure_host_costs(this));
                }
            }
            let hosted = &mut *this;
            if replace(&mut hosted.timer, timer).map(core::ptr::from_ref)
                != timer.map(core::ptr::from_ref)
            {
                hosted.clock.stop_sampling();
            }
            hosted.clock.start(false, &Process, &timer);
        }
        Ok(())
    }

    pub fn stop(&mut self) -> u64 {
        if self.clock.get_mode() != Mode::Stopped {
            let interval = self.clock.stop(&Site::new(), &Process);
            add_sample(&mut self.clock, interval, &mut self.is_sample_overhead);
        }
        self.clock.get_work_ns()
    }

    /// Returns whether a sampled interval continues, with no need for a read. The C header does the same.
    pub fn try_skip_read(&mut self) -> bool {
        let is_pending = self
            .clock
            .get_timer_state()
            .is_some_and(|state| !state.has_expired());
        self.clock.countdown -= i32::from(is_pending);
        is_pending && self.clock.countdown > 0
    }

    pub fn exclude_sample(&mut self) {
        self.is_sample_overhead = self
            .clock
            .get_timer_state()
            .is_some_and(|state| state.has_expired());
    }

    /// Counts `read_count` skipped reads, and makes the next read check the timer's deadline.
    pub fn record_skipped_reads(&mut self, read_count: u32) {
        if self.clock.get_mode() == Mode::Sampled {
            self.clock.countdown = self.clock.countdown.saturating_sub_unsigned(read_count);
        }
    }

    #[inline(always)]
    pub unsafe fn read(this: *mut Self, site: &Site) -> u64 {
        // SAFETY: `this` is valid and unshared, and no reference lasts through `measure_host_costs`.
        unsafe {
            let hosted = &mut *this;
            if !hosted.try_skip_read() && hosted.clock.get_mode() != Mode::Stopped {
                hosted
                    .clock
                    .read(site, &Process, &hosted.timer, |clock, interval| {
                        add_sample(clock, interval, &mut hosted.is_sample_overhead);
                        hosted.measured_interval_count =
                            hosted.measured_interval_count.wrapping_add(1);
                        hosted.measured_mode == Mode::Measured
                    });
            }
            if take(&mut hosted.clock.has_new_costs) && !hosted.clock.is_sampling() {
                Self::measure_host_costs(this);
                (*this).clock.measure_overhead(&Process);
            }
            (*this).clock.get_work_ns()
        }
    }

    /// Finds what the host's own code adds to an interval, which can be as much as a short interval's work.
    #[inline(never)]
    unsafe fn measure_host_costs(this: *mut Self) {
        // SAFETY: `this` is valid and unshared, and no reference lasts through `empty_call`.
        unsafe {
            let Some(empty_call) = (*this)
                .empty_call
                .filter(|_| (*this).measured_mode == Mode::Stopped)
            else {
                return;
            };
            let mut clock = replace(&mut (*this).clock, WorkClock::new());
            let measure_mean_interval = |mode: Mode| {
                ((*this).clock, (*this).measured_mode) =
                    (WorkClock::new_for_cost_measurement(mode, &Process), mode);
                empty_call();
                let work_before_ns = (*this).clock.get_work_ns();
                (*this).measured_interval_count = 0;
                (0..EMPTY_CALL_COUNT).for_each(|_| empty_call());
                let work = ((*this).clock.get_work_ns() - work_before_ns)
                    .saturating_mul(FIXED_POINT_SCALE);
                work / u64::from((*this).measured_interval_count.max(1))
            };
            let [unfenced, fenced] = [Mode::Measured, Mode::Calibrating].map(measure_mean_interval);
            let (previous, read_costs) = (clock.caller_costs, Process.get_read_costs());
            clock.caller_costs = ReadCosts {
                unfenced: average_host_cost(previous.unfenced, unfenced, read_costs.unfenced),
                fenced: average_host_cost(previous.fenced, fenced, read_costs.fenced),
            };
            CACHED_HOST_COSTS.store(clock.caller_costs.to_bits(), Relaxed);
            ((*this).clock, (*this).measured_mode) = (clock, Mode::Stopped);
        }
    }
}

#[inline(always)]
fn add_sample(clock: &mut WorkClock, interval: Interval, is_overhead: &mut bool) {
    if interval.is_sampled {
        clock.add_weight(interval.previous_weight_ns.unwrap_or(0), take(is_overhead));
    }
}

/// Averages into `previous` what an empty interval of `length` took beyond `read_cost`.
fn average_host_cost(previous: u32, length: u64, read_cost: u32) -> u32 {
    let excess = length
        .saturating_sub(read_cost.into())
        .clamp(1, MAX_READ_COST) as u32;
    // Real work partly overlaps with the host's code, so not all of the excess adds to an interval.
    let excess = excess - excess / 8;
    // An interrupt can only lengthen a measurement, so each increase is limited.
    let add_margin = |cost: u32| 2 * cost + 4 * FIXED_POINT_SCALE as u32;
    match previous == 0 || previous > add_margin(excess) + read_cost {
        true => excess,
        false => (7 * previous + excess.min(add_margin(previous))).div_ceil(8),
    }
}
