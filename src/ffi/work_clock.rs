//! The work clock from C, for a host that does its own accounting.

use core::ffi::c_int;

use super::to_status;
use crate::Error;
use crate::clock::Line;
use crate::profile::compute_share_error_ns;
use crate::work_clock::hosted::{HostTimer, HostedClock};
use crate::work_clock::{MAX_GROWN_PERIOD_NS, PERIOD_RANGE_NS, Site, Totals};

/// A point in a program at which a work clock is read. It holds the mean time of the code that precedes
/// it. All zero is a new one.
#[repr(C)]
pub struct InstrSite {
    private_short_mean: u32,
    private_rest: [u32; 2],
}

/// A host's timer, which lets work clocks sample. It belongs to one thread, and must outlast its
/// clocks. Zero it, and fill in `set` and `period_ns`.
#[repr(C, align(8))]
pub struct InstrAlarm {
    private_rest: [u64; 4],
    /// Arranges for one signal after the delay, whose handler calls instr_alarm_ring on this thread.
    /// It replaces any earlier request, and returns false if it cannot.
    set: Option<extern "C" fn(delay_ns: i64) -> bool>,
    /// The minimum mean time between signals, from 10 us to 1 s.
    period_ns: i64,
}

/// A clock that advances by the time that one thread's own code takes, and excludes the time that timing
/// takes. All zero is a new one.
#[repr(C, align(8))]
pub struct InstrWorkClock {
    private_timer_word: *const u32,
    private_generation_word: *const u32,
    private_timer_token: u32,
    private_source_generation: u32,
    private_work_ns: u64,
    private_work_fixed_point: u64,
    private_overhead_fixed_point: u64,
    private_last_read_ns: u64,
    private_line: InstrPrivateLine,
    private_countdown: i32,
    private_last_read_is_unordered: bool,
    private_rest: [u64; 34],
}

#[repr(C)]
pub struct InstrPrivateLine {
    scale: u64,
    base: u64,
    ns: u64,
}

/// Where a work clock's time has gone, over all its runs and up to its last read.
#[repr(C)]
pub struct InstrWorkTotals {
    /// The real time of that read, as instr_time_now gives it.
    read_at_ns: i64,
    elapsed_ns: i64,
    /// What the clock left out.
    overhead_ns: i64,
    /// The time for which it was sampled. It moved by that much only on average, so scale differences
    /// of its readings to add up to the elapsed time less the overhead.
    sampled_ns: i64,
    /// The part of that time for which the alarm was late, and which may have gone to any site.
    missed_ns: i64,
    /// The longest mean time between samples so far.
    max_period_ns: i64,
}

assert_layout!(InstrSite, Site; private_short_mean = short_mean);
assert_layout!(InstrAlarm, HostTimer; set = set, period_ns = period_ns);
assert_layout!(InstrPrivateLine, Line; scale = scale, base = base, ns = ns);
assert_layout!(InstrWorkClock, HostedClock;
    private_timer_word = clock.timer_word, private_generation_word = clock.generation_word,
    private_timer_token = clock.timer_token, private_source_generation = clock.source_generation,
    private_work_ns = clock.work_ns, private_work_fixed_point = clock.work_fixed_point,
    private_overhead_fixed_point = clock.overhead_fixed_point, private_last_read_ns = clock.last_read_ns,
    private_line = clock.line, private_countdown = clock.countdown,
    private_last_read_is_unordered = clock.last_read_is_unordered);

unsafe fn as_hosted<'a>(clock: *mut InstrWorkClock) -> Option<&'a mut HostedClock> {
    // SAFETY: it is null or a clock that one thread uses, and all zero is a valid one.
    unsafe { clock.cast::<HostedClock>().as_mut() }
}

/// Lets the clock leave out the host's own code around a read, as it does the read. `call` runs that
/// code once on this clock, around no work, with one or two reads whose results it discards. The
/// clock calls it from within instr_work_start and instr_work_read. Null undoes this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_set_empty_call(
    clock: *mut InstrWorkClock,
    call: Option<extern "C" fn()>,
) {
    // SAFETY: `clock` is null or valid, and only this thread uses it.
    if let Some(hosted) = unsafe { as_hosted(clock) } {
        hosted.empty_call = call;
    }
}

/// Begins a run, unless one is under way. With an alarm, the clock samples once reads are dense; with
/// null, it never does. Returns 0, or an error for a null clock or a bad period.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_start(
    clock: *mut InstrWorkClock,
    alarm: *mut InstrAlarm,
) -> c_int {
    to_status(match clock.is_null() {
        true => Err(Error::NullPointer),
        // SAFETY: `clock` is valid and unshared, and `alarm` is null or outlasts its clocks.
        false => unsafe { HostedClock::start(clock.cast(), alarm.cast::<HostTimer>().as_ref()) },
    })
}

/// Ends the interval that precedes `site`, and returns the clock's nanoseconds, which never go back.
/// A stopped clock does not advance. Neither pointer may be null. For a site with a short mean, the macro of this name
/// does it inline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_read(clock: *mut InstrWorkClock, site: *mut InstrSite) -> i64 {
    // SAFETY: `clock` is valid and unshared, `site` is valid, and all zero is a valid state of each.
    unsafe { HostedClock::read(clock.cast(), &*site.cast()) as i64 }
}

/// Whether a read can be left out, because it would return what the last one did. That is so for most
/// reads while the clock samples. The macro of this name does it inline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_skip(clock: *mut InstrWorkClock) -> bool {
    // SAFETY: `clock` is null or valid, and only this thread uses it.
    unsafe { as_hosted(clock) }.is_some_and(|hosted| hosted.try_skip_read())
}

/// For a host that knows by its own means when reads can be left out: counts that many, which the clock
/// weighs against the cost of its samples. Call it about once in a thousand, and then read the clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_add_skips(clock: *mut InstrWorkClock, skip_count: u32) {
    // SAFETY: `clock` is null or valid, and only this thread uses it.
    if let Some(hosted) = unsafe { as_hosted(clock) } {
        hosted.record_skipped_reads(skip_count);
    }
}

/// If the alarm has expired since the last read, the next read counts that sample as overhead. Call it when
/// the signal interrupted the host's own timing code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_exclude_sample(clock: *mut InstrWorkClock) {
    // SAFETY: `clock` is null or valid, and only this thread uses it.
    if let Some(hosted) = unsafe { as_hosted(clock) } {
        hosted.exclude_sample();
    }
}

/// Ends the run, and returns the clock's nanoseconds, or -1 if it is null. An alarm that is pending is
/// left for the next run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_stop(clock: *mut InstrWorkClock) -> i64 {
    // SAFETY: `clock` is null or valid, and only this thread uses it.
    unsafe { as_hosted(clock) }.map_or(-1, |hosted| hosted.stop() as i64)
}

/// All zero if `clock` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_work_get_totals(clock: *const InstrWorkClock) -> InstrWorkTotals {
    // SAFETY: it is null or a clock.
    let clock = unsafe { clock.cast::<HostedClock>().as_ref() }.map(|hosted| &hosted.clock);
    let totals = clock.map_or(Totals::ZERO, |clock| clock.get_totals());
    InstrWorkTotals {
        read_at_ns: clock.map_or(0, |clock| clock.last_read_ns) as i64,
        elapsed_ns: totals.elapsed_ns as i64,
        overhead_ns: totals.overhead_ns as i64,
        sampled_ns: totals.sampled_ns as i64,
        missed_ns: totals.missed_ns as i64,
        max_period_ns: totals.max_period_ns as i64,
    }
}

/// A 95% bound on a sum of `ns` that was sampled with an alarm of that period, or -1 for a negative sum
/// or a bad period.
#[unsafe(no_mangle)]
pub extern "C" fn instr_work_error_ns(ns: i64, period_ns: i64) -> i64 {
    match (u64::try_from(ns), period_ns as u64) {
        (Ok(ns), period_ns) if PERIOD_RANGE_NS.contains(&period_ns) => {
            compute_share_error_ns(ns, u64::MAX, period_ns.max(MAX_GROWN_PERIOD_NS)) as i64
        }
        _ => -1,
    }
}

/// A tighter bound, on a part of `whole_ns` that was sampled at periods of up to `max_period_ns`, and then
/// scaled. Returns -1 if an argument is negative, or the period is over 1 s.
#[unsafe(no_mangle)]
pub extern "C" fn instr_work_share_error_ns(
    part_ns: i64,
    whole_ns: i64,
    max_period_ns: i64,
) -> i64 {
    match part_ns | whole_ns >= 0 && max_period_ns as u64 <= *PERIOD_RANGE_NS.end() {
        true => {
            compute_share_error_ns(part_ns as u64, whole_ns as u64, max_period_ns as u64) as i64
        }
        false => -1,
    }
}

/// For the host's signal handler. A host that has dropped a request calls it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_alarm_ring(alarm: *mut InstrAlarm) {
    // SAFETY: it is null or an alarm.
    if let Some(alarm) = unsafe { alarm.cast::<HostTimer>().as_ref() } {
        alarm.mark_expired();
    }
}
