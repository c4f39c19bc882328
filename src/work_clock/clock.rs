//! The work clock's state machine.

use core::mem::{replace, take};

use super::budget::Budget;
use super::random::Random;
use super::read_cost::{FIXED_POINT_SCALE, ReadCosts, TimeSource};
use super::site::{STALL_NS, Site};
use super::strata::Strata;
use super::timer::{PendingTimer, SamplingTimer, Schedule, TimerState, compute_period_ns};
use super::totals::Totals;
use crate::atomic::{AtomicU32, Ordering::Relaxed};
use crate::clock::Line;
use crate::platform::ORPHANED_TIMER;

/// The observations in a calibration window, and the intervals before them that only warm the caches
/// and the branch predictor.
const WINDOW_OBSERVATIONS: u16 = 24;
const WARM_UP_INTERVALS: u16 = 4;
/// A window is extended for sites that have no mean yet, up to this many intervals in all.
const MAX_WINDOW_INTERVALS: u16 = 228;
/// The mean number of reads between windows. It grows fourfold after each, up to the maximum.
const MIN_WINDOW_GAP: u32 = 256;
const MAX_WINDOW_GAP: u32 = 8_192;
/// An interval, or a time between runs, of this length is a pause.
const PAUSE_NS: u64 = 50_000;
/// More reads than this between two pauses are a burst.
const BURST_READS: u32 = 48;
/// A clock's first strata are 1/16, 1/8, 1/4 and 1/2 of a period, so that a short run has a sample.
const SHORT_STRATA: u32 = 4;
/// A sampled thread reads the clock once in this many calls of a zone, in case its timer is lost.
pub const CALLS_PER_CHECK: u32 = 1_024;

/// How the length of the open interval will be found. [The module](super) describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Mode {
    Stopped = 0,
    Measured,
    Calibrating,
    Estimated,
    Sampled,
}

/// The result of a read, for the site that it names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    /// The work that was measured or estimated.
    pub ns: u64,
    pub is_sampled: bool,
    /// Set if a sample found this interval: the weight of the *previous* sample. The caller must pass
    /// it to [`WorkClock::add_weight`].
    pub previous_weight_ns: Option<u64>,
    /// How far this one observation may have moved the total of the site's estimates.
    pub calibration_error_ns: u64,
}

/// What another thread needs in order to account for the open interval.
#[allow(dead_code, reason = "only recordings use it")]
#[derive(Clone, Copy)]
pub struct OpenInterval {
    /// The interval's site has earned all the time since `start_ns`, provided that `certain_ns` has
    /// passed and no timer is pending.
    pub start_ns: u64,
    pub certain_ns: u64,
    /// The previous sample's weight is this much at `stratum_start_ns`, and grows until then.
    pub previous_weight_ns: u64,
    pub stratum_start_ns: u64,
}

/// All zero is a stopped clock. The C header's inline functions use the `pub(crate)` fields.
#[repr(C)]
pub struct WorkClock {
    /// In [`Mode::Sampled`], the timer's state. Otherwise `None`.
    pub(crate) timer_word: Option<&'static AtomicU32>,
    /// The counter that must equal `source_generation` for `line` to be used, or `None` if the header
    /// must not make an unordered read.
    pub(crate) generation_word: Option<&'static AtomicU32>,
    pub(crate) timer_token: u32,
    pub(crate) source_generation: u32,
    /// The work is `work_ns + work_fixed_point / FIXED_POINT_SCALE`. Each ordered read moves whole
    /// nanoseconds out of the fixed-point fields, which would wrap after 834 days.
    pub(crate) work_ns: u64,
    pub(crate) work_fixed_point: u64,
    /// Recent overhead. Estimates are taken out of it, so that the work never exceeds the real time.
    pub(crate) overhead_fixed_point: u64,
    pub(crate) last_read_ns: u64,
    /// A stale line makes an unordered read look like a stall, which is then measured.
    pub(crate) line: Line,
    /// Reads until the next calibration window or, in [`Mode::Sampled`], skips until the next check.
    pub(crate) countdown: i32,
    pub(crate) last_read_is_unordered: bool,

    mode: Mode,
    /// Time has been spent on something other than work since the last read.
    has_unmeasured_overhead: bool,
    pub(super) has_new_costs: bool,
    /// The intervals that the open window has had, and the count at which it closes, which is 0 if
    /// there is none.
    window_interval_count: u16,
    window_length: u16,
    window_gap: u32,
    countdown_at_pause: i32,
    pub(super) read_costs: ReadCosts,
    /// What the caller's own code adds to each interval, if that is known.
    pub(super) caller_costs: ReadCosts,

    budget: Budget,
    strata: Strata,
    /// Valid if `has_timer`.
    timer: core::mem::MaybeUninit<PendingTimer>,
    has_timer: bool,
    stratum_count: u32,
    skipped_read_count: u64,
    random: Random,
    /// Lacks `elapsed_ns`, `residual_ns` and the recent overhead.
    totals: Totals,
}

impl WorkClock {
    #[allow(unsafe_code)]
    pub const fn new() -> Self {
        // SAFETY: every field is an integer, a bool, an optional reference, a `MaybeUninit`, or `Mode`,
        // for which 0 is `Stopped`.
        unsafe { core::mem::zeroed() }
    }

    /// Returns a running clock whose next intervals are all in `mode`, and have no cost subtracted.
    #[cfg(feature = "staticlib")]
    pub(super) fn new_for_cost_measurement(mode: Mode, time: &impl TimeSource) -> Self {
        Self {
            mode,
            countdown: i32::MAX,
            window_length: if mode == Mode::Calibrating {
                u16::MAX
            } else {
                0
            },
            source_generation: time.get_source_generation().load(Relaxed),
            last_read_ns: time.read_ordered_ns(),
            ..Self::new()
        }
    }

    /// Begins a run, and its first interval, which is measured if `is_exact`.
    pub fn start(&mut self, is_exact: bool, time: &impl TimeSource, timer: &impl SamplingTimer) {
        self.totals.overhead_ns += self.overhead_fixed_point / FIXED_POINT_SCALE;
        self.overhead_fixed_point %= FIXED_POINT_SCALE;
        self.last_read_is_unordered = false;
        let is_first_run = self.window_gap == 0;
        self.refresh_source(time, is_first_run);
        let stop_ns = replace(&mut self.last_read_ns, time.read_ordered_ns());
        if is_first_run {
            self.random = Random::new(self.last_read_ns);
            // Random, so that clocks which each last a few reads get their share of windows.
            self.window_gap = MAX_WINDOW_GAP;
            self.countdown = self.random.generate_below(MAX_WINDOW_GAP) as i32;
            self.countdown_at_pause = self.countdown;
            self.stop_sampling();
            self.budget.record_reads(self.countdown);
        } else if self.last_read_ns.wrapping_sub(stop_ns) > PAUSE_NS {
            self.record_pause(self.last_read_ns.wrapping_sub(stop_ns), time);
        }
        self.begin_interval(is_exact, time, timer);
    }

    /// Ends the run, and its last interval. A pending timer is kept for the next run.
    pub fn stop(&mut self, site: &Site, time: &impl TimeSource) -> Interval {
        let interval = self.end_interval(site, time);
        (
            self.mode,
            self.generation_word,
            self.has_unmeasured_overhead,
        ) = (Mode::Stopped, None, false);
        interval
    }

    /// Ends the open interval at `site`, passes it to `attribute`, and begins the next, which is
    /// measured if `attribute` returns true. The clock must be running.
    #[inline(always)]
    pub fn read(
        &mut self,
        site: &Site,
        time: &impl TimeSource,
        timer: &impl SamplingTimer,
        attribute: impl FnOnce(&mut Self, Interval) -> bool,
    ) {
        let Some(ns) = self.try_estimate_interval(site, time) else {
            return self.read_ordered(site, time, timer, attribute);
        };
        let is_exact = attribute(
            self,
            Interval {
                ns,
                ..Interval::default()
            },
        );
        // A measured interval must begin with an ordered read.
        if is_exact || self.has_unmeasured_overhead {
            self.has_unmeasured_overhead = true;
            self.begin_interval(is_exact, time, timer);
        }
    }

    #[inline(always)]
    fn read_ordered(
        &mut self,
        site: &Site,
        time: &impl TimeSource,
        timer: &impl SamplingTimer,
        attribute: impl FnOnce(&mut Self, Interval) -> bool,
    ) {
        let interval = self.end_interval(site, time);
        let is_exact = attribute(self, interval);
        self.begin_interval(is_exact, time, timer);
    }

    /// Ends the interval with an unordered read, if `site` has a short mean and did not stall. The C
    /// header does the same.
    #[inline(always)]
    fn try_estimate_interval(&mut self, site: &Site, time: &impl TimeSource) -> Option<u64> {
        if self.mode != Mode::Estimated || self.countdown <= 0 || self.has_source_changed(time) {
            return None;
        }
        let mean = site.get_short_mean()?;
        let now_ns = time.read_unordered_ns(&self.line);
        let length_ns = now_ns.wrapping_sub(self.last_read_ns);
        (length_ns <= STALL_NS).then(|| {
            self.countdown -= 1;
            (self.last_read_ns, self.last_read_is_unordered) = (now_ns, true);
            // Limited by the earlier overhead alone, so that the result does not wait for the counter.
            let work_ns = self.move_overhead_to_work(mean.into());
            self.overhead_fixed_point += length_ns * FIXED_POINT_SCALE;
            work_ns
        })
    }

    /// Returns the whole nanoseconds by which the work advanced.
    #[inline(always)]
    fn move_overhead_to_work(&mut self, fixed_point: u64) -> u64 {
        let fixed_point = fixed_point.min(self.overhead_fixed_point);
        let previous_ns = self.work_fixed_point / FIXED_POINT_SCALE;
        self.overhead_fixed_point -= fixed_point;
        self.work_fixed_point += fixed_point;
        self.work_fixed_point / FIXED_POINT_SCALE - previous_ns
    }

    #[inline(always)]
    fn end_interval(&mut self, site: &Site, time: &impl TimeSource) -> Interval {
        if self.mode == Mode::Calibrating {
            time.fence();
        }
        self.end_interval_at(time.read_ordered_ns(), site, time)
    }

    /// Out of line, so that as little as possible precedes the read.
    #[inline(never)]
    fn end_interval_at(&mut self, now_ns: u64, site: &Site, time: &impl TimeSource) -> Interval {
        // No time passes while the OS clock goes back.
        let start_ns = replace(&mut self.last_read_ns, now_ns);
        let length_ns = now_ns.saturating_sub(start_ns);
        if self.mode == Mode::Sampled {
            return self.end_sampled_interval(start_ns, length_ns, time);
        }
        if length_ns > PAUSE_NS {
            self.record_pause(length_ns, time);
        }
        let cost = u64::from(match self.mode {
            Mode::Calibrating => self.read_costs.fenced + self.caller_costs.fenced,
            _ => self.read_costs.unfenced + self.caller_costs.unfenced,
        });
        // The part of a long interval that is certainly work bypasses the fixed-point fields.
        let stall_ns = length_ns.saturating_sub(STALL_NS + cost / FIXED_POINT_SCALE);
        let length = (length_ns - stall_ns) * FIXED_POINT_SCALE;
        // One measurement is too coarse for a short interval, and after an unordered read it holds
        // work from the interval before.
        let mean = match take(&mut self.last_read_is_unordered) {
            _ if self.mode == Mode::Measured || stall_ns != 0 => None,
            true => site.get_mean(),
            false => site.get_short_mean(),
        };
        self.overhead_fixed_point += length;
        let work_ns =
            self.move_overhead_to_work(mean.map_or(length.saturating_sub(cost), u64::from));
        self.work_ns += stall_ns + self.work_fixed_point / FIXED_POINT_SCALE;
        self.work_fixed_point %= FIXED_POINT_SCALE;
        let mut interval = Interval {
            ns: stall_ns + work_ns,
            ..Interval::default()
        };
        if self.mode == Mode::Calibrating {
            let work = (stall_ns == 0).then(|| length as i32 - cost as i32);
            interval.calibration_error_ns = self.record_observation(site, work);
        } else if self.mode == Mode::Measured {
            // Sampling could not skip the read that began this interval, which the trial has counted.
            self.budget.record_reads(-1);
        } else {
            self.countdown -= 1;
            if site.count_uncalibrated_interval() {
                self.budget.record_reads(-self.countdown);
                (self.countdown, self.window_gap) = (0, MIN_WINDOW_GAP);
            }
        }
        interval
    }

    #[inline(never)]
    fn end_sampled_interval(
        &mut self,
        start_ns: u64,
        length_ns: u64,
        time: &impl TimeSource,
    ) -> Interval {
        let now_ns = self.last_read_ns;
        let mut interval = Interval {
            is_sampled: true,
            ..Interval::default()
        };
        let mut has_sample = false;
        if let Some(timer) = self.get_timer() {
            let latency_ns = now_ns.checked_sub(timer.schedule.deadline_ns);
            if timer.state.has_expired()
                && let Some(latency_ns) = latency_ns
            {
                interval.ns = now_ns.saturating_sub(timer.schedule.end_ns).min(length_ns);
                // A store from another CPU becomes visible sooner in some code than in other code, so it
                // is no fair sample, unless the interval has lasted far longer than that delay.
                has_sample =
                    latency_ns > PAUSE_NS || timer.cpu.is_none_or(|cpu| cpu == time.get_cpu());
            } else if timer.is_overdue(now_ns) {
                self.totals.missed_ns += latency_ns.unwrap_or(0).min(length_ns);
                self.stop_sampling();
            }
        }
        self.strata.add_interval(start_ns, length_ns - interval.ns);
        interval.previous_weight_ns = has_sample.then(|| self.strata.record_sample());
        self.totals.sample_count += u64::from(has_sample);
        self.totals.sampled_ns += length_ns - interval.ns;
        self.work_ns += interval.ns;
        self.record_skipped_reads(self.countdown.abs_diff(CALLS_PER_CHECK as i32));
        (self.timer_word, self.countdown) = (None, CALLS_PER_CHECK as i32);
        interval
    }

    /// The caller must do next to nothing between this and its work.
    #[inline(always)]
    fn begin_interval(
        &mut self,
        is_exact: bool,
        time: &impl TimeSource,
        timer: &impl SamplingTimer,
    ) {
        loop {
            self.select_mode(is_exact, time, timer);
            if !take(&mut self.has_unmeasured_overhead) {
                return;
            }
            self.measure_overhead(time);
            // A timer that expired in that overhead is no sample, so another is needed.
            if self
                .get_timer_state()
                .is_none_or(|state| !state.has_expired())
            {
                return;
            }
        }
    }

    /// Counts the time since the last read as overhead.
    #[inline(always)]
    pub(super) fn measure_overhead(&mut self, time: &impl TimeSource) {
        let now_ns = time.read_ordered_ns();
        time.fence();
        self.totals.overhead_ns += now_ns.saturating_sub(replace(&mut self.last_read_ns, now_ns));
        self.last_read_is_unordered = false;
    }

    #[inline(never)]
    fn select_mode(&mut self, is_exact: bool, time: &impl TimeSource, timer: &impl SamplingTimer) {
        if self.has_source_changed(time) {
            self.refresh_source(time, true);
            self.has_unmeasured_overhead = true;
        }
        if self.window_length != 0 && self.window_interval_count >= self.window_length {
            self.close_window(time, timer);
        }
        self.timer_word = None;
        self.mode = if is_exact {
            Mode::Measured
        } else if self.is_sampling() && self.try_watch_timer(timer) {
            Mode::Sampled
        } else if self.window_length != 0 || self.countdown <= 0 {
            self.continue_window(time);
            Mode::Calibrating
        } else {
            Mode::Estimated
        };
        let allows_inline_read = self.mode == Mode::Estimated && self.line.exists();
        self.generation_word = allows_inline_read.then(|| time.get_source_generation());
    }

    #[inline(always)]
    fn has_source_changed(&self, time: &impl TimeSource) -> bool {
        time.get_source_generation().load(Relaxed) != self.source_generation
    }

    #[inline(never)]
    fn refresh_source(&mut self, time: &impl TimeSource, needs_costs: bool) {
        let generation = time.get_source_generation().load(Relaxed);
        if replace(&mut self.source_generation, generation) != generation || needs_costs {
            self.read_costs = time.get_read_costs();
        }
        self.line = time.get_line();
    }

    /// After a pause the real clock is set up for sparse reads, and a burst is likely to follow a burst.
    #[inline(never)]
    fn record_pause(&mut self, pause_ns: u64, time: &impl TimeSource) {
        self.budget.record_pause(pause_ns);
        if replace(&mut self.countdown_at_pause, self.countdown).abs_diff(self.countdown)
            > BURST_READS
        {
            time.expect_dense_reads();
            self.has_unmeasured_overhead = true;
        }
        self.line = time.get_line();
    }

    fn continue_window(&mut self, time: &impl TimeSource) {
        self.has_unmeasured_overhead = true;
        if self.window_length == 0 {
            time.expect_dense_reads();
            (self.window_interval_count, self.window_length) =
                (0, WARM_UP_INTERVALS + WINDOW_OBSERVATIONS);
        }
    }

    /// Returns the calibration error that the observation adds.
    #[inline(never)]
    fn record_observation(&mut self, site: &Site, work: Option<i32>) -> u64 {
        self.window_interval_count += 1;
        if self.window_interval_count <= WARM_UP_INTERVALS {
            return 0;
        }
        if site.needs_observations() && self.window_length < MAX_WINDOW_INTERVALS {
            self.window_length += 1;
        }
        // The observations in one window are correlated, so each counts three times.
        let estimate_count = 3 * self.window_gap / u32::from(WINDOW_OBSERVATIONS);
        u64::from(site.record_observation(work)) * u64::from(estimate_count) / FIXED_POINT_SCALE
    }

    #[inline(never)]
    fn close_window(&mut self, time: &impl TimeSource, timer: &impl SamplingTimer) {
        (self.window_length, self.has_unmeasured_overhead) = (0, true);
        self.line = time.get_line();
        // Costs are measured once in `MAX_WINDOW_GAP` reads, however close together the windows are.
        self.has_new_costs = self.random.generate_below(MAX_WINDOW_GAP) < self.window_gap;
        if self.has_new_costs {
            self.read_costs = time.measure_read_costs(self.read_costs);
        }
        let retained = self.overhead_fixed_point.min(u32::MAX.into());
        let excess_ns = (self.overhead_fixed_point - retained) / FIXED_POINT_SCALE;
        self.overhead_fixed_point -= excess_ns * FIXED_POINT_SCALE;
        self.totals.overhead_ns += excess_ns;

        // A run that may be shorter than a period would not repay a timer.
        let period_ns = self
            .get_period_ns(timer)
            .filter(|&ns| self.get_totals().elapsed_ns >= ns / 2);
        self.budget.evaluate_trial(self.last_read_ns, period_ns);
        self.window_gap = (4 * self.window_gap).min(MAX_WINDOW_GAP);
        self.countdown = (self.window_gap / 2 + self.random.generate_below(self.window_gap)) as i32;
        self.budget.record_reads(self.countdown);
    }

    fn get_period_ns(&self, timer: &impl SamplingTimer) -> Option<u64> {
        Some(compute_period_ns(
            self.get_totals().elapsed_ns,
            timer.get_min_period_ns()?,
        ))
    }

    /// Arms a timer unless one is pending. Returns false, and stops sampling, if it cannot.
    #[inline(never)]
    fn try_watch_timer(&mut self, timer: &impl SamplingTimer) -> bool {
        let pending = self
            .get_timer()
            .filter(|pending| pending.is_pending(self.last_read_ns));
        let Some(PendingTimer { state, .. }) = pending.or_else(|| self.arm_timer(timer)) else {
            self.stop_sampling();
            return false;
        };
        (self.timer_word, self.timer_token) = (Some(state.word), state.token);
        self.countdown = CALLS_PER_CHECK as i32;
        true
    }

    #[cold]
    fn arm_timer(&mut self, timer: &impl SamplingTimer) -> Option<PendingTimer> {
        self.has_unmeasured_overhead = true;
        // A forked child needs its own trial: a timer would delay the `exec` that most children call next.
        if self
            .get_timer()
            .is_some_and(|timer| timer.state.word.load(Relaxed) == ORPHANED_TIMER)
        {
            return None;
        }
        let period_ns = self
            .get_period_ns(timer)
            .filter(|_| self.budget.charge_timer())?;
        let period_ns = period_ns >> SHORT_STRATA.saturating_sub(self.stratum_count);
        // The limit applies if the OS clock has gone back, or the period has become shorter.
        let start_ns = self
            .strata
            .end_ns
            .max(self.last_read_ns)
            .min(self.last_read_ns + 2 * period_ns);
        let deadline_ns = start_ns + u64::from(self.random.generate_below(period_ns as u32));
        let pending = timer.arm(
            self.last_read_ns,
            Schedule {
                start_ns,
                deadline_ns,
                end_ns: start_ns + period_ns,
            },
        );
        self.budget.record_timer_result(pending.is_some());
        let pending = pending?;
        self.strata
            .begin_stratum(pending.schedule.start_ns, pending.schedule.end_ns);
        self.stratum_count = self.stratum_count.saturating_add(1);
        self.totals.max_period_ns = self.totals.max_period_ns.max(period_ns);
        self.timer.write(pending);
        self.has_timer = true;
        Some(pending)
    }

    #[allow(unsafe_code)]
    fn get_timer(&self) -> Option<PendingTimer> {
        // SAFETY: `has_timer` is set only after `timer` has been written.
        self.has_timer.then(|| unsafe { self.timer.assume_init() })
    }

    /// Sampling resumes after a trial.
    pub fn stop_sampling(&mut self) {
        self.has_timer = false;
        self.budget.start_trial(self.last_read_ns);
    }

    /// Keeps the time between the last read and the next interval out of that interval.
    pub fn exclude_time_since_read(&mut self) {
        self.has_unmeasured_overhead = true;
    }

    pub fn record_skipped_reads(&mut self, read_count: u32) {
        if self.is_sampling() {
            self.budget.record_skipped_reads(read_count);
            self.skipped_read_count = self.skipped_read_count.wrapping_add(read_count.into());
        }
    }

    /// In fixed-point nanoseconds.
    pub const fn get_read_cost(&self) -> u32 {
        self.read_costs.unfenced
    }

    pub const fn get_skipped_read_count(&self) -> u64 {
        self.skipped_read_count
    }

    /// Accounts for sampled time that a read or [`take_residual_ns`](Self::take_residual_ns) returned.
    pub fn add_weight(&mut self, weight_ns: u64, is_overhead: bool) {
        *if is_overhead {
            &mut self.totals.overhead_ns
        } else {
            &mut self.work_ns
        } += weight_ns;
    }

    /// Returns and clears the sampled time that is in no sample's weight yet.
    pub fn take_residual_ns(&mut self) -> u64 {
        self.strata.take_residual_ns()
    }

    pub const fn get_mode(&self) -> Mode {
        self.mode
    }

    pub const fn is_sampling(&self) -> bool {
        self.budget.allows_sampling()
    }

    /// In [`Mode::Sampled`], no read is needed until this has expired.
    #[inline(always)]
    pub fn get_timer_state(&self) -> Option<TimerState> {
        self.timer_word.map(|word| TimerState {
            word,
            token: self.timer_token,
        })
    }

    /// Returns the time on this clock, as of the last read.
    pub const fn get_work_ns(&self) -> u64 {
        self.work_ns + self.work_fixed_point / FIXED_POINT_SCALE
    }

    pub const fn get_overhead_ns(&self) -> u64 {
        let fixed_point = self.overhead_fixed_point + self.work_fixed_point % FIXED_POINT_SCALE;
        self.totals.overhead_ns + fixed_point / FIXED_POINT_SCALE
    }

    /// As of the last read.
    pub const fn get_totals(&self) -> Totals {
        let (overhead_ns, residual_ns) = (self.get_overhead_ns(), self.strata.get_residual_ns());
        Totals {
            elapsed_ns: self.get_work_ns() + overhead_ns + residual_ns,
            overhead_ns,
            residual_ns,
            ..self.totals
        }
    }

    #[allow(dead_code, reason = "only recordings use it")]
    #[inline(always)]
    pub fn get_open_interval(&self) -> OpenInterval {
        let (strata, start_ns) = (&self.strata, self.last_read_ns);
        let Some(timer) = self.get_timer().filter(|_| self.mode == Mode::Sampled) else {
            let certain_ns = if self.mode == Mode::Stopped {
                u64::MAX
            } else {
                start_ns + STALL_NS
            };
            return OpenInterval {
                start_ns,
                certain_ns,
                previous_weight_ns: strata.previous_weight_ns,
                stratum_start_ns: 0,
            };
        };
        OpenInterval {
            start_ns: start_ns
                .max(strata.start_ns)
                .saturating_sub(strata.current_weight_ns),
            certain_ns: timer.schedule.deadline_ns + PAUSE_NS,
            previous_weight_ns: strata.previous_weight_ns
                + strata.start_ns.saturating_sub(start_ns),
            stratum_start_ns: strata.start_ns,
        }
    }
}
