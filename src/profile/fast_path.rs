//! A profile's current zone, and its two ways to change it. The C header repeats the fast one inline.

use core::cell::Cell;
use core::hint::cold_path;

use super::accumulator::ZoneAccumulator;
use super::zone::{HOT, SHARED, Zone};
use crate::atomic::{AtomicU32, Ordering::Relaxed};
use crate::work_clock::{SamplingTimer, TimeSource, TimerState, WorkClock};

/// Multiples of the golden ratio are evenly distributed, whatever the order in which zones are called.
pub const SAMPLING_PHASE_INCREMENT: u32 = 0x9E37_79B9;

/// All zero is a stopped profile's.
#[repr(C)]
pub struct FastPathState<'z> {
    /// `None` while the profile is stopped.
    pub(crate) timer_word: Cell<Option<&'static AtomicU32>>,
    pub(crate) timer_token: Cell<u32>,
    /// Selects the calls that are counted for a batch, in zones that threads share.
    pub(crate) sampling_phase: Cell<u32>,
    /// The key of a hot zone that this thread owns.
    pub(crate) hot_key: Cell<usize>,
    pub(crate) zone: Cell<Option<&'z Zone>>,
}

impl<'z> FastPathState<'z> {
    pub const fn new() -> Self {
        Self {
            timer_word: Cell::new(None),
            timer_token: Cell::new(0),
            sampling_phase: Cell::new(0),
            hot_key: Cell::new(0),
            zone: Cell::new(None),
        }
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.timer_word.get().is_some()
    }

    /// Switches to `zone` if that needs no read of the clock. A return to a zone is no call.
    #[inline(always)]
    pub fn try_switch_fast(&self, zone: Option<&'z Zone>, is_call: bool) -> bool {
        let succeeds = self.timer_word.get().is_none_or(|word| {
            !TimerState {
                word,
                token: self.timer_token.get(),
            }
            .has_expired()
                && zone.is_none_or(|zone| {
                    if is_call {
                        self.try_count_call(zone)
                    } else {
                        zone.is_hot()
                    }
                })
        });
        if succeeds {
            self.zone.set(zone);
        }
        succeeds
    }

    #[inline(always)]
    fn try_count_call(&self, zone: &Zone) -> bool {
        let key = zone.key.load(Relaxed);
        if key == self.hot_key.get() {
            return zone.try_count_exclusive_call();
        }
        cold_path();
        let phase = self
            .sampling_phase
            .get()
            .wrapping_add(SAMPLING_PHASE_INCREMENT);
        let is_uncounted = key == SHARED | HOT && phase > zone.sampling_threshold.load(Relaxed);
        if is_uncounted {
            self.sampling_phase.set(phase);
        }
        is_uncounted
    }

    fn advance_phase(&self) -> u32 {
        self.sampling_phase
            .update(|phase| phase.wrapping_add(SAMPLING_PHASE_INCREMENT));
        self.sampling_phase.get()
    }

    /// `get_thread_key` is called only after an ordered read: a profile cannot change threads without a stall.
    #[inline(always)]
    pub fn switch_with_read(
        &self,
        accumulator: &mut ZoneAccumulator<'z>,
        zone: Option<&'z Zone>,
        is_call: bool,
        host: &(impl TimeSource + SamplingTimer),
        get_thread_key: impl FnOnce() -> usize,
    ) {
        accumulator.switch(
            self.zone.replace(zone),
            false,
            host,
            #[inline(always)]
            |clock, thread_key| {
                if !clock.last_read_is_unordered {
                    *thread_key = get_thread_key();
                }
                zone.is_some_and(|zone| {
                    if is_call {
                        self.count_call(clock, zone, *thread_key);
                    }
                    zone.requires_measurement()
                })
            },
        );
        self.watch_timer(accumulator);
    }

    #[inline(always)]
    fn count_call(&self, clock: &mut WorkClock, zone: &Zone, thread_key: usize) {
        let batch_size = match zone.try_claim(thread_key) {
            true => zone.count_exclusive_call(),
            false => zone.count_shared_call(self.advance_phase()),
        };
        if batch_size != 0 {
            clock.record_skipped_reads(2 * batch_size);
            clock.exclude_time_since_read();
        }
    }

    pub fn start(
        &self,
        accumulator: &mut ZoneAccumulator<'z>,
        host: &(impl TimeSource + SamplingTimer),
        thread_key: usize,
    ) {
        accumulator.start(
            thread_key,
            self.zone.get().is_some_and(|zone| !zone.is_hot()),
            host,
        );
        self.sampling_phase
            .set((accumulator.clock.last_read_ns as u32).wrapping_mul(SAMPLING_PHASE_INCREMENT));
        self.watch_timer(accumulator);
    }

    pub fn stop(&self, accumulator: &mut ZoneAccumulator<'z>, host: &impl TimeSource) {
        accumulator.stop(self.zone.get(), host);
        self.timer_word.set(None);
    }

    #[inline(always)]
    fn watch_timer(&self, accumulator: &ZoneAccumulator<'z>) {
        let state = accumulator
            .clock
            .get_timer_state()
            .unwrap_or(TimerState::EXPIRED);
        self.timer_word.set(Some(state.word));
        self.timer_token.set(state.token);
        self.hot_key.set(accumulator.get_thread_key() | HOT);
    }
}
