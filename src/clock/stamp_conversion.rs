//! The slow paths of stamps, which sample the reference. The algorithm is described in `stamps`.

use super::calibrate::{MAX_SPAN_NS, to_ns};
use super::reader::{MAX_SKEW_NS, Reader};
use super::reference::Reference;
use super::sample::Sample;
use super::stamps::{Checkpoint, Epoch, Stamp};
use crate::platform::Counter;

/// The counter may differ from the reference by `TOLERANCE_NS + interval / TOLERANCE_DIVISOR`. That
/// covers a new calibration's error, and adjtime's 500 ppm in either direction.
const TOLERANCE_NS: u64 = 2_000;
const TOLERANCE_DIVISOR: u64 = 500;

impl<C: Counter, R: Reference> Reader<C, R> {
    #[inline(never)]
    pub fn take_stamp_slow(&self) -> Stamp {
        // First, since it probes.
        let stamp = Stamp::from_nanoseconds(self.now_fast().as_nanos() as u64);
        self.stamps()
            .try_enable_fast_path(|| self.uses_counter(), || Some(self.take_checkpoint()?.0));
        stamp
    }

    /// Also returns the sample's width in ticks.
    fn take_checkpoint(&self) -> Option<(Checkpoint, u64)> {
        let sample = Sample::take(
            self.counter(),
            self.load_settings().fence,
            self.reference(),
            self.load_calibration().get_narrow_ticks(),
        )?;
        let Sample { counter, ns, .. } = sample;
        Some((Checkpoint { counter, ns }, sample.width_ticks))
    }

    /// Called before a change of source, so that existing stamps convert without reading the counter.
    pub fn add_final_checkpoint(&self) {
        if self.uses_counter() {
            self.add_verified_checkpoint(self.stamps().load_epoch());
        }
    }

    /// Increments the epoch instead, if the counter disagrees with the reference.
    fn add_verified_checkpoint(&self, epoch: Epoch) -> Option<Checkpoint> {
        let previous = self.stamps().get_latest(epoch)?;
        if self.load_calibration().measured_scale() == 0 {
            self.wait_for_calibration();
        }
        let scale = self.load_calibration().measured_scale();
        let (point, width_ticks) = self.take_checkpoint()?;
        let interval = previous.interval_to(point);
        let tolerance_ns = (TOLERANCE_NS + interval.ns / TOLERANCE_DIVISOR)
            .saturating_add(to_ns(width_ticks.saturating_add(2), scale));
        // Another core's counter may be a little ahead of this one's.
        let ticks = (interval.ticks as i64).max(0) as u64;
        let backward_ticks = previous.ticks_until(point.counter).min(0).unsigned_abs();
        if scale != 0
            && to_ns(backward_ticks, scale) <= MAX_SKEW_NS
            && point.ns >= previous.ns
            && to_ns(ticks, scale).abs_diff(interval.ns) <= tolerance_ns
        {
            self.stamps().add_checkpoint(previous, point, epoch);
            return Some(point);
        }
        if self.stamps().load_epoch() == epoch {
            self.stamps().disable_fast_path(true);
            // The rate may have changed.
            self.wait_for_calibration();
        }
        None
    }

    pub fn convert(&self, stamp: Stamp) -> Option<u64> {
        if stamp.is_nanoseconds() {
            let now_ns = self.now().as_nanos() as u64;
            return Some(stamp.get_value_near(now_ns)).filter(|&ns| ns <= now_ns);
        }
        let epoch = Some(self.stamps().load_epoch()).filter(|&epoch| stamp.is_in(epoch))?;
        let mut later = self.stamps().get_latest(epoch)?;
        let scale = self.load_calibration().measured_scale();
        // A batch needs one checkpoint. A counter that has jumped is unlikely to be this close to it.
        let is_stale = || {
            scale == 0
                || to_ns(self.counter().read().wrapping_sub(later.counter), scale) >= MAX_SPAN_NS
        };
        // A stamp that raced with a change of source can be after the final checkpoint.
        if later.ticks_until(stamp.get_value_near(later.counter)) > 0
            || (self.uses_counter() && is_stale())
        {
            later = self.add_verified_checkpoint(epoch)?;
        }
        let counter = stamp.get_value_near(later.counter);
        match u64::try_from(later.ticks_until(counter)) {
            Ok(ticks) => (to_ns(ticks, self.load_calibration().measured_scale()) <= MAX_SKEW_NS)
                .then_some(later.ns),
            Err(_) => self.stamps().interpolate(counter, later, epoch),
        }
    }

    /// Returns the nanoseconds from `start` to `end`, or 0 if `start` is later.
    #[cold]
    #[inline(never)]
    pub fn measure_interval_slow(&self, start: Stamp, end: Stamp) -> Option<u64> {
        if start.is_nanoseconds() && end.is_nanoseconds() {
            let start_ns = start.get_value_near(1 << 62);
            return Some(end.get_value_near(start_ns).saturating_sub(start_ns));
        }
        // `end` first, so that its checkpoint serves both.
        let interval_ns = self.convert(end)?.saturating_sub(self.convert(start)?);
        let scale = self.load_calibration().measured_scale();
        self.stamps().fast_path().set_verified_rate(end, scale);
        Some(interval_ns)
    }
}
