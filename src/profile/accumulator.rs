//! Adds each interval of a work clock to its zone. Profiles and recordings both use it.

use core::mem::replace;

use super::overhead::OverheadEstimator;
use super::pool::{MAX_POOLED_NS, Pool};
use super::statistics::{RandomTotals, square};
use super::zone::Zone;
use crate::work_clock::{Interval, Random, SamplingTimer, TimeSource, WorkClock};

/// An interval of at least this length, and this many times its zone's mean, may be a preemption.
const MIN_PREEMPTION_NS: u64 = 100_000;
const MIN_PREEMPTION_IN_MEANS: u64 = 256;

/// All zero is a stopped one.
pub struct ZoneAccumulator<'z> {
    pub clock: WorkClock,
    /// The work in no zone.
    pub unzoned: Zone,
    attribution: Attribution<'z>,
}

struct Attribution<'z> {
    /// A multiple of four that is not 0, and that no concurrent user of the zones has.
    thread_key: usize,
    pool: Pool<'z>,
    /// Whether this run has had a sample, and the zone of the last one.
    has_sample: bool,
    last_sampled_zone: Option<&'z Zone>,
    overhead: OverheadEstimator,
    random_totals: RandomTotals,
}

impl<'z> ZoneAccumulator<'z> {
    pub const fn new() -> Self {
        Self {
            clock: WorkClock::new(),
            unzoned: Zone::new(""),
            attribution: Attribution {
                thread_key: 0,
                pool: Pool::new(Random::new(0)),
                has_sample: false,
                last_sampled_zone: None,
                overhead: OverheadEstimator::new(),
                random_totals: RandomTotals::ZERO,
            },
        }
    }

    pub fn start(
        &mut self,
        thread_key: usize,
        is_exact: bool,
        host: &(impl TimeSource + SamplingTimer),
    ) {
        self.attribution.thread_key = thread_key;
        if !self.unzoned.is_hot() {
            self.unzoned.mark_hot();
        }
        self.clock.start(is_exact, host, host);
        self.attribution.pool.random = Random::new(self.clock.last_read_ns);
    }

    /// Ends the run, whose last interval is in `zone`. No reference to a zone is used afterwards.
    pub fn stop(&mut self, zone: Option<&'z Zone>, host: &impl TimeSource) {
        let interval = self.clock.stop(&zone.unwrap_or(&self.unzoned).site, host);
        self.attribution
            .add_interval(&mut self.clock, &self.unzoned, zone, interval, false);
        self.attribution.flush_pool(&mut self.clock);
        self.attribution
            .distribute_residual(&mut self.clock, &self.unzoned);
        (
            self.attribution.has_sample,
            self.attribution.last_sampled_zone,
        ) = (false, None);
    }

    /// Ends an interval in `zone`, and begins the next, which is measured if `transition` returns true.
    /// If `is_in_overhead`, a timer that has expired did so in the caller's timing code.
    #[inline(always)]
    pub fn switch(
        &mut self,
        zone: Option<&'z Zone>,
        is_in_overhead: bool,
        host: &(impl TimeSource + SamplingTimer),
        transition: impl FnOnce(&mut WorkClock, &mut usize) -> bool,
    ) {
        let Self {
            clock,
            unzoned,
            attribution,
        } = self;
        let was_sampling = clock.is_sampling();
        clock.read(
            &zone.unwrap_or(unzoned).site,
            host,
            host,
            #[inline(always)]
            |clock, interval| {
                attribution.add_interval(clock, unzoned, zone, interval, is_in_overhead);
                transition(clock, &mut attribution.thread_key)
            },
        );
        if was_sampling && !clock.is_sampling() {
            attribution.distribute_residual(clock, unzoned);
        }
    }

    /// Gives the sampled time that is in no weight yet to the last sample.
    #[allow(dead_code, reason = "only recordings use it")]
    pub fn distribute_residual(&mut self) {
        self.attribution
            .distribute_residual(&mut self.clock, &self.unzoned);
    }

    /// Returns the zone that the sampled time before the current stratum belongs to, and the overhead that
    /// will be taken out of that time.
    #[allow(dead_code, reason = "only recordings use it")]
    #[inline(always)]
    pub fn get_last_sample(&self) -> (Option<&'z Zone>, u64) {
        (
            self.attribution.last_sampled_zone,
            self.attribution.overhead.residual_ns,
        )
    }

    pub const fn get_thread_key(&self) -> usize {
        self.attribution.thread_key
    }

    pub const fn get_random_totals(&self) -> RandomTotals {
        self.attribution.random_totals
    }
}

impl<'z> Attribution<'z> {
    #[inline(always)]
    fn add_interval(
        &mut self,
        clock: &mut WorkClock,
        unzoned: &Zone,
        zone: Option<&'z Zone>,
        interval: Interval,
        is_in_overhead: bool,
    ) {
        if interval.is_sampled
            || interval.calibration_error_ns != 0
            || interval.ns >= MIN_PREEMPTION_NS
        {
            self.add_random_errors(clock, unzoned, zone, &interval, is_in_overhead);
        }
        let read_count = u64::from(!interval.is_sampled);
        match zone {
            None => unzoned.add_exclusive_time(interval.ns, read_count),
            Some(zone) if zone.try_claim(self.thread_key) => {
                zone.add_exclusive_time(interval.ns, read_count)
            }
            Some(zone) => self.add_shared_interval(clock, zone, interval.ns, read_count),
        }
    }

    #[inline(never)]
    fn add_shared_interval(
        &mut self,
        clock: &mut WorkClock,
        zone: &'z Zone,
        ns: u64,
        read_count: u64,
    ) {
        if zone.is_hot() && ns <= MAX_POOLED_NS && read_count != 0 {
            if self.pool.add_interval(zone, ns as u32, clock.get_work_ns()) {
                self.flush_pool(clock);
            }
        } else if ns != 0 || read_count != 0 {
            zone.add_shared_time(ns, read_count);
            clock.exclude_time_since_read();
        }
    }

    /// Records a sample, and whatever else the interval adds to its zone's variance.
    #[inline(never)]
    fn add_random_errors(
        &mut self,
        clock: &mut WorkClock,
        unzoned: &Zone,
        zone: Option<&'z Zone>,
        interval: &Interval,
        is_in_overhead: bool,
    ) {
        if let Some(weight_ns) = interval.previous_weight_ns {
            // The zones of an earlier run may no longer exist, so its residual goes to this sample.
            if !replace(&mut self.has_sample, true) {
                self.last_sampled_zone = zone;
            }
            self.overhead
                .record_sample(if is_in_overhead { weight_ns } else { 0 });
            self.add_weight(clock, unzoned, weight_ns);
            // A sample of overhead leaves its stratum to the previous sample.
            match is_in_overhead {
                true => self.random_totals.add_variance(square(weight_ns)),
                false => self.last_sampled_zone = zone,
            }
        }
        let account = zone.unwrap_or(unzoned);
        if !account.is_hot()
            || (interval.calibration_error_ns == 0 && interval.ns < MIN_PREEMPTION_NS)
        {
            return;
        }
        // Preemption hits zones at random, as samples do. A zone whose intervals are all long is waiting.
        let interval_count = account.entries().count().max(account.get_read_count());
        let is_preemption = interval.ns >= MIN_PREEMPTION_NS
            && (interval.ns / MIN_PREEMPTION_IN_MEANS).saturating_mul(interval_count)
                > account.get_ns();
        let variance = if is_preemption {
            square(interval.ns)
        } else {
            0
        };
        account.add_variance(variance, square(interval.calibration_error_ns));
        self.random_totals.add_variance(variance);
        if is_preemption && zone.is_some() {
            self.random_totals.add_preemption(interval.ns);
        }
        clock.exclude_time_since_read();
    }

    #[inline(never)]
    fn distribute_residual(&mut self, clock: &mut WorkClock, unzoned: &Zone) {
        if self.has_sample {
            let residual_ns = clock.take_residual_ns();
            self.add_weight(clock, unzoned, residual_ns);
        }
    }

    /// Adds `weight_ns`, less its overhead, to the last sample's zone.
    fn add_weight(&mut self, clock: &mut WorkClock, unzoned: &Zone, weight_ns: u64) {
        let overhead_ns = self.overhead.take_overhead_ns(weight_ns, clock);
        clock.add_weight(overhead_ns, true);
        clock.add_weight(weight_ns - overhead_ns, false);
        let zone = self.last_sampled_zone.unwrap_or(unzoned);
        zone.add_shared_time(weight_ns - overhead_ns, 0);
        zone.add_variance(square(weight_ns), 0);
        self.random_totals.add_variance(square(weight_ns));
    }

    #[inline(never)]
    fn flush_pool(&mut self, clock: &mut WorkClock) {
        let empty = Pool::new(self.pool.random);
        let pool = replace(&mut self.pool, empty);
        if let Some(zone) = pool.time_zone {
            zone.add_shared_time(pool.ns.into(), 0);
            zone.add_variance(square(pool.ns.into()), 0);
            self.random_totals.add_variance(square(pool.ns.into()));
        }
        if let Some(zone) = pool.read_count_zone {
            zone.add_shared_time(0, pool.read_count.into());
            clock.exclude_time_since_read();
        }
    }
}
