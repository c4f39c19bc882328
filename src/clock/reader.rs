//! Serves reads: from the timeline's segment if there is one, and otherwise from the reference.

use super::calibrate::{Calibration, MAX_SPAN_NS, MIN_INTERVAL_NS};
use super::pacing::{self, Pacing};
use super::probe::ProbeResults;
use super::reference::Reference;
use super::sample::Sample;
use super::stamps::Stamps;
use super::timeline::{Head, Line, Mode, Next, Timeline};
use crate::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use crate::instant::Instant;
use crate::platform::{Counter, Fence};
use crate::source::{Health, Settings, SharedSettings, Source};

/// Readings pause for a reference that is behind the returned values by at most this much.
const MAX_WAIT_NS: u64 = 20_000_000;
/// A counter value at most this far before its segment is treated as skew between cores, not as a jump.
pub const MAX_SKEW_NS: u64 = 50_000;
const _: () = assert!(MAX_SKEW_NS < MAX_SPAN_NS && MAX_SPAN_NS < MAX_WAIT_NS);
/// The time for a segment to end and a calibration to finish.
const CALIBRATION_TIMEOUT_NS: u64 = 4 * MAX_SPAN_NS;
const _: () = assert!(CALIBRATION_TIMEOUT_NS > MAX_SPAN_NS + 2 * MIN_INTERVAL_NS);
/// The reference may be slow or stopped, so the number of reads is limited too.
const MAX_CALIBRATION_READS: u32 = 500_000;
const MAX_FROZEN_READS: u32 = 2_000;

#[repr(C)]
pub struct Reader<C, R> {
    counter: C,
    reference: R,
    settings: SharedSettings,
    /// Relaxed, since neither publishes other data: whether the counter has stepped back since the last
    /// sample, and how often the reference has stepped back by over `MAX_WAIT_NS`.
    stepped_back: AtomicU32,
    reference_step_back_count: AtomicU64,
    pacing: Pacing,
    probe_results: ProbeResults,
    timeline: Timeline<{ Calibration::WORDS }>,
    stamps: Stamps,
}

impl<C: Counter, R: Reference> Reader<C, R> {
    pub const fn new(counter: C, reference: R, has_own_stamps: bool) -> Self {
        Self {
            counter,
            reference,
            settings: SharedSettings::new(),
            stepped_back: AtomicU32::new(0),
            reference_step_back_count: AtomicU64::new(0),
            pacing: Pacing::new(),
            probe_results: ProbeResults::new(),
            timeline: Timeline::new(),
            stamps: Stamps::new(has_own_stamps),
        }
    }

    pub const fn counter(&self) -> &C {
        &self.counter
    }

    pub const fn reference(&self) -> &R {
        &self.reference
    }

    #[cfg(test)]
    #[allow(dead_code, reason = "only the model check uses it")]
    pub const fn timeline(&self) -> &Timeline<{ Calibration::WORDS }> {
        &self.timeline
    }

    pub const fn stamps(&self) -> &Stamps {
        &self.stamps
    }

    pub const fn probe_results(&self) -> &ProbeResults {
        &self.probe_results
    }

    #[inline]
    pub fn now(&self) -> Instant {
        let head = self.timeline.load_head();
        if !head.is(Mode::Counting(Fence::Lfence)) {
            return self.now_out_of_line(head);
        }
        self.convert_counter(head, self.counter.read_ordered(Fence::Lfence))
    }

    #[inline]
    pub fn now_fast(&self) -> Instant {
        let head = self.timeline.load_head();
        if !head.is_counting() {
            return self.now_out_of_line(head);
        }
        self.convert_counter(head, self.counter.read())
    }

    #[inline]
    pub fn now_fast_or(&self, other: impl FnOnce() -> Option<u64>) -> Result<Instant, u64> {
        let head = self.timeline.load_head();
        if head.is_counting() {
            return Ok(self.convert_counter(head, self.counter.read()));
        }
        self.now_or_out_of_line(head, other)
    }

    #[inline(never)]
    fn now_or_out_of_line(
        &self,
        head: Head,
        other: impl FnOnce() -> Option<u64>,
    ) -> Result<Instant, u64> {
        let Some(reading) = head.is_pass_through().then(other).flatten() else {
            return Ok(self.now_slow());
        };
        if pacing::is_probe(reading) && head.is(Mode::Sparse) {
            self.reference
                .try_now_ns()
                .inspect(|&ns| self.record_probe(ns));
        }
        Err(reading)
    }

    #[inline(always)]
    fn convert_counter(&self, head: Head, counter: u64) -> Instant {
        match self.timeline.map_counter(head, counter) {
            Some(ns) => Instant::from_nanos(ns as i64),
            None => self.now_slow(),
        }
    }

    /// The other common reads. They are out of line so that the first case needs no stack frame or
    /// taken branch.
    #[inline(never)]
    fn now_out_of_line(&self, head: Head) -> Instant {
        if head.is_pass_through() {
            let reading_ns = self
                .reference
                .try_now_ns()
                .filter(|&ns| self.timeline.can_pass_through(head, ns));
            if let Some(ns) = reading_ns {
                if pacing::is_probe(ns) && head.is(Mode::Sparse) {
                    self.record_probe(ns);
                }
                return Instant::from_nanos(ns as i64);
            }
        } else if head.is(Mode::Counting(Fence::Rdtscp)) {
            return self.convert_counter(head, self.counter.read_ordered(Fence::Rdtscp));
        }
        self.now_slow()
    }

    /// Inline, because for a rare reader a page of cold code would cost more than all its reads.
    #[inline(always)]
    fn record_probe(&self, ns: u64) {
        if self.pacing.record_probe(ns) {
            self.timeline.request_reload();
        }
    }

    /// Retries only when another read or a change of settings has advanced the head.
    #[cold]
    #[inline(never)]
    fn now_slow(&self) -> Instant {
        loop {
            let head = self.timeline.load_head();
            if let Some(ns) = self
                .read_counter(head)
                .or_else(|| self.read_reference(head))
            {
                return Instant::from_nanos(ns as i64);
            }
        }
    }

    /// By an ordered read: a fast one may have run ahead of the segment's start, which is no fault.
    fn read_counter(&self, head: Head) -> Option<u64> {
        let Mode::Counting(fence) = head.get_mode() else {
            return None;
        };
        let counter = self.counter.read_ordered(fence);
        self.timeline.map_counter(head, counter).or_else(|| {
            // Ending the segment would put time ahead by all that is left of it.
            let start_ns = self.timeline.find_start_after(head, counter, MAX_SKEW_NS)?;
            self.stepped_back.store(1, Relaxed);
            Some(start_ns)
        })
    }

    fn read_reference(&self, head: Head) -> Option<u64> {
        let Some(uses_counter) = self.settings.uses_counter() else {
            self.probe_once();
            return None;
        };
        let mode = if uses_counter {
            Mode::Sparse
        } else {
            Mode::System
        };
        let ceiling = self.timeline.load_ceiling(head)?;
        let Some(now_ns) = self.reference.try_now_ns() else {
            return self.timeline.commit_reading(
                head,
                ceiling.max(self.pacing.get_latest_ns()),
                mode,
            );
        };
        let behind_ns = ceiling.saturating_sub(now_ns);
        let needs_sample = match head.get_mode() {
            // No segment can start below the ceiling, but one that ended early may indicate a counter
            // jump.
            Mode::Counting(_) => self
                .pacing
                .stays_dense(now_ns, now_ns.saturating_sub(ceiling)),
            Mode::Undecided => behind_ns == 0,
            Mode::System | Mode::Sparse => false,
        };
        if uses_counter && needs_sample && behind_ns <= MAX_WAIT_NS {
            return self.recalibrate(head, ceiling, now_ns);
        }
        let ns = self
            .timeline
            .commit_reading(head, now_ns.max(ceiling), mode)?;
        if behind_ns <= MAX_WAIT_NS {
            return Some(ns);
        }
        if self.timeline.lower_floor(ceiling, now_ns) {
            self.reference_step_back_count.fetch_add(1, Relaxed);
            self.pacing.restart(now_ns, 0);
        }
        None
    }

    #[inline(never)]
    fn recalibrate(&self, head: Head, ceiling: u64, now_ns: u64) -> Option<u64> {
        let mut calibration = Calibration::from_words(self.timeline.load_payload(head)?);
        let fence = self.settings.get().fence;
        let Some(sample) = Sample::take(
            &self.counter,
            fence,
            &self.reference,
            calibration.get_narrow_ticks(),
        ) else {
            return self
                .timeline
                .commit_reading(head, now_ns.max(ceiling), Mode::Sparse);
        };
        let discontinuities = calibration.discontinuities;
        let mut outcome = calibration.observe(sample);
        if calibration.discontinuities != discontinuities {
            self.stamps.disable_fast_path(true);
        }
        if self.stepped_back.swap(0, Relaxed) != 0 && outcome.health == Health::Good {
            outcome.health = calibration.record_step_back(sample);
        }
        let next = match outcome.segment {
            // A segment only ever starts on the reference, so no error can build up.
            Some(segment) if segment.ns >= ceiling => Next::Segment(segment, fence),
            _ => Next::Reference(sample.ns.max(ceiling)),
        };
        let ns = self.timeline.publish(head, next, &calibration.to_words())?;
        // With no rate yet, the last two readings of the reference give an estimate.
        let read_cost_ns = calibration
            .compute_width_ns(sample)
            .unwrap_or(sample.ns.saturating_sub(now_ns));
        self.pacing
            .record_sample(sample.ns, read_cost_ns, outcome.segment.is_none());
        if outcome.health != Health::Good && self.settings.get().requested == Source::Auto {
            self.change_settings(|settings| Settings {
                health: outcome.health,
                ..settings
            });
        }
        Some(ns)
    }

    pub fn has_probed(&self) -> bool {
        self.settings.uses_counter().is_some()
    }

    pub fn uses_counter(&self) -> bool {
        self.settings.uses_counter() == Some(true)
    }

    /// Returns the current settings, after probing if necessary.
    pub fn load_settings(&self) -> Settings {
        self.probe_once();
        self.settings.get()
    }

    #[cold]
    #[inline(never)]
    fn probe_once(&self) {
        if !self.has_probed() {
            self.settings
                .set_if_unprobed(&self.probe_results.probe(&self.counter, &self.reference));
        }
    }

    pub fn change_settings(&self, change: impl Fn(Settings) -> Settings) {
        self.settings.update(change);
        self.timeline.request_reload();
        self.stamps.disable_fast_path(false);
    }

    #[inline(never)]
    pub fn load_calibration(&self) -> Calibration {
        loop {
            if let Some(payload) = self.timeline.load_payload(self.timeline.load_head()) {
                let mut calibration = Calibration::from_words(payload);
                calibration.discontinuities += self.reference_step_back_count.load(Relaxed);
                return calibration;
            }
        }
    }

    pub fn load_line(&self) -> Line {
        self.timeline
            .load_line(self.timeline.load_head())
            .unwrap_or_default()
    }

    /// Makes the next read take a sample, if one could lead to a segment.
    pub fn expect_dense_reads(&self) {
        // A read first, since only a read finds that a segment has ended.
        self.expect_dense_reads_at(self.now_fast().as_nanos() as u64);
    }

    fn expect_dense_reads_at(&self, now_ns: u64) {
        if self.timeline.load_head().is(Mode::Sparse) && self.pacing.can_sample(now_ns) {
            self.timeline.request_reload();
        }
    }

    /// Reads until the chosen source serves reads, or until a limit on time or reads is reached.
    pub fn wait_for_calibration(&self) {
        let mut latest = self.now().as_nanos();
        let (mut spent_ns, mut frozen_reads) = (0, 0);
        for _ in 0..MAX_CALIBRATION_READS {
            let head = self.timeline.load_head();
            let is_ready = match self.settings.uses_counter() {
                Some(true) => head.is_counting(),
                _ => head.is(Mode::System),
            };
            if is_ready || spent_ns > CALIBRATION_TIMEOUT_NS || frozen_reads == MAX_FROZEN_READS {
                return;
            }
            self.expect_dense_reads_at(latest as u64);
            let now = self.now().as_nanos();
            // Time spent preempted did nothing for the calibration.
            spent_ns += now.abs_diff(latest).min(MIN_INTERVAL_NS);
            frozen_reads = if now == latest { frozen_reads + 1 } else { 0 };
            latest = now;
        }
    }
}
