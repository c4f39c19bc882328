//! Stamps, and the checkpoints that convert them.
//!
//! A stamp is `counter << 8 | tag`. A checkpoint is a counter value with the reference's time at that
//! moment. Conversion is linear interpolation between the checkpoints on either side of the stamp:
//! `ns = earlier.ns + (counter - earlier.counter) * scale >> 32`, with `scale` in nanoseconds per tick
//! as 32.32 fixed point.
//!
//! An epoch is a period in which the counter agrees with the reference from each checkpoint to the
//! next. If they disagree, a stamp could be from either side of the jump, so the epoch is incremented
//! and existing stamps convert to `None`. The tag holds the epoch modulo 254. The counter's upper 8 bits
//! are recovered from the latest checkpoint, which limits a stamp's age to 2^55 ticks.
//!
//! An interval of under [`MAX_SPAN_NS`] needs no checkpoint: it is `(end - start) * scale >> 32`, if
//! `end` is within 512 spans of a stamp that has been converted. That detects neither a jump
//! that leaves the two stamps under a span apart, nor a change of rate since that conversion.

use super::calibrate::{Interval, MAX_SPAN_NS, to_ns};
use super::timeline::SCALE_SHIFT;
use crate::atomic::AtomicU64;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::platform::Counter;

/// A stamp's low byte is a tag: 0 for none, 1 for nanoseconds, and above that an epoch's ticks.
pub const TAG_BITS: u32 = 8;
const TAG_MASK: u64 = (1 << TAG_BITS) - 1;
const NANOSECONDS_TAG: u64 = 1;

/// The state's low byte is the tag for a raw reading, or 0 if `Stamp::now` must take the slow path.
/// Above it are a lock bit for the thread that enables the fast path, a change count, and the epoch.
const LOCKED: u64 = 1 << TAG_BITS;
const CHANGE_UNIT: u64 = LOCKED << 1;
const EPOCH_UNIT: u64 = 1 << 32;

/// The history has this many checkpoints, at least this far apart, beside an epoch's first and last two.
const HISTORY_LENGTH: usize = 32;
const HISTORY_SPACING_NS: u64 = 1_000_000_000;
/// A verified rate serves stamps within `1 << RATE_WINDOW_SHIFT` spans on either side: about 0.5 s.
pub const RATE_WINDOW_SHIFT: u32 = 9;

/// All that the fast paths load, in one cache line. The C header declares the same layout.
#[repr(C, align(32))]
pub struct FastPathState {
    state: AtomicU64,
    /// Relaxed, these three: the first two carry their epoch's tag, so a mixture of epochs is rejected,
    /// and any mixture within one epoch is valid.
    verified_stamp: AtomicU64,
    tagged_scale: AtomicU64,
    span_ticks: AtomicU64,
}

#[cfg_attr(
    feature = "staticlib",
    allow(unsafe_code),
    unsafe(export_name = "instr_private_stamp_state")
)]
pub static PROCESS_FAST_PATH: FastPathState = FastPathState::new();

impl FastPathState {
    const fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            verified_stamp: AtomicU64::new(0),
            tagged_scale: AtomicU64::new(0),
            span_ticks: AtomicU64::new(0),
        }
    }

    /// Returns a raw reading, unless the fast path is disabled. The C header does the same.
    #[inline(always)]
    pub fn try_read(&self, counter: &impl Counter) -> Option<Stamp> {
        // Relaxed: a stamp reaches the thread that converts it through some other ordering.
        let tag = self.state.load(Relaxed) & TAG_MASK;
        (tag != 0).then(|| Stamp(counter.read() << TAG_BITS | tag))
    }

    /// Returns the nanoseconds from `start` to `end`, if the verified rate applies to them. The C
    /// header does the same.
    #[inline(always)]
    pub fn try_measure_interval(&self, start: Stamp, end: Stamp) -> Option<u32> {
        let verified_stamp = self.verified_stamp.load(Relaxed);
        let tagged_scale = self.tagged_scale.load(Relaxed);
        let span_ticks = self.span_ticks.load(Relaxed);
        let tag_differences = (end.0 ^ start.0)
            | (end.0 ^ self.state.load(Relaxed))
            | (end.0 ^ verified_stamp)
            | (end.0 ^ tagged_scale);
        let ticks = end.0.wrapping_sub(start.0) >> TAG_BITS;
        let radius = span_ticks << (RATE_WINDOW_SHIFT + TAG_BITS);
        let window_offset = end.0.wrapping_sub(verified_stamp).wrapping_add(radius);
        (tag_differences & TAG_MASK == 0 && ticks < span_ticks && window_offset < radius << 1)
            .then(|| (ticks.wrapping_mul(tagged_scale >> TAG_BITS) >> SCALE_SHIFT) as u32)
    }

    /// Records that `stamp` converted, and that the counter's rate was then `scale`.
    pub fn set_verified_rate(&self, stamp: Stamp, scale: u64) {
        if let Some(span_ticks) = (MAX_SPAN_NS << SCALE_SHIFT).checked_div(scale)
            && !stamp.is_nanoseconds()
        {
            self.span_ticks.store(span_ticks, Relaxed);
            self.tagged_scale
                .store(scale << TAG_BITS | stamp.0 & TAG_MASK, Relaxed);
            self.verified_stamp.store(stamp.0, Relaxed);
        }
    }
}

/// A raw reading, to be converted later: for loggers, tracers and request timers. It costs one read of
/// the counter, at any rate of reads.
///
/// ```
/// let stamp = instrtime::Stamp::now();
/// // Later, on any thread:
/// match stamp.to_unix_nanos() {
///     Some(ns) => println!("[{ns}] started"),
///     None => println!("[the CPU's counter has jumped since] started"),
/// }
/// ```
///
/// It means something only to the clock that gave it, and so in one process and its forks. Like the
/// fast read, it does not wait for earlier instructions. The default is one that never converts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Stamp(u64);

impl Stamp {
    /// For a queue that holds bytes.
    #[inline]
    #[must_use]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// Undoes [`to_bits`](Self::to_bits).
    #[inline]
    #[must_use]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub(super) const fn from_nanoseconds(ns: u64) -> Self {
        Self(ns << TAG_BITS | NANOSECONDS_TAG)
    }

    pub(super) const fn is_nanoseconds(self) -> bool {
        self.0 & TAG_MASK == NANOSECONDS_TAG
    }

    pub(super) const fn is_in(self, epoch: Epoch) -> bool {
        self.0 & TAG_MASK == epoch.get_tag()
    }

    /// Returns its value, with the upper bits that bring it closest to `near`.
    pub(super) const fn get_value_near(self, near: u64) -> u64 {
        let difference = (self.0 & !TAG_MASK).wrapping_sub(near << TAG_BITS) as i64;
        near.wrapping_add_signed(difference >> TAG_BITS)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Epoch(u32);

impl Epoch {
    const fn from_state(state: u64) -> Self {
        Self((state / EPOCH_UNIT) as u32)
    }

    const fn get_tag(self) -> u64 {
        self.0 as u64 % (TAG_MASK - NANOSECONDS_TAG) + NANOSECONDS_TAG + 1
    }
}

#[derive(Clone, Copy)]
pub struct Checkpoint {
    pub counter: u64,
    pub ns: u64,
}

impl Checkpoint {
    pub fn ticks_until(self, counter: u64) -> i64 {
        counter.wrapping_sub(self.counter) as i64
    }

    pub fn interval_to(self, later: Self) -> Interval {
        Interval {
            ticks: later.counter.wrapping_sub(self.counter),
            ns: later.ns.wrapping_sub(self.ns),
        }
    }

    fn compute_checksum(self, epoch: Epoch) -> u64 {
        !(self.counter ^ u64::from(epoch.0)).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ self.ns
    }
}

/// Relaxed and racy: a checkpoint that is torn, or from another epoch, fails its checksum and is skipped.
struct Slot([AtomicU64; 3]);

impl Slot {
    const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; 3])
    }

    #[inline(never)]
    fn get(&self, epoch: Epoch) -> Option<Checkpoint> {
        let [counter, ns, checksum] = self.0.each_ref().map(|word| word.load(Relaxed));
        Some(Checkpoint { counter, ns }).filter(|point| point.compute_checksum(epoch) == checksum)
    }

    fn set(&self, point: Checkpoint, epoch: Epoch) {
        let words = [point.counter, point.ns, point.compute_checksum(epoch)];
        (self.0.iter().zip(words)).for_each(|(word, value)| word.store(value, Relaxed));
    }
}

pub struct Stamps {
    /// Unused by the process's clock, which has [`PROCESS_FAST_PATH`] and is all zero.
    own_fast_path: FastPathState,
    has_own_fast_path: bool,
    first: Slot,
    /// The latest, and the one before.
    recent: [Slot; 2],
    history: [Slot; HISTORY_LENGTH],
    /// Relaxed: it is only an index, and each slot validates itself.
    history_count: AtomicU64,
}

impl Stamps {
    pub const fn new(has_own_fast_path: bool) -> Self {
        Self {
            has_own_fast_path,
            own_fast_path: FastPathState::new(),
            first: Slot::new(),
            recent: [const { Slot::new() }; 2],
            history: [const { Slot::new() }; HISTORY_LENGTH],
            history_count: AtomicU64::new(0),
        }
    }

    #[inline(always)]
    pub fn fast_path(&self) -> &FastPathState {
        if self.has_own_fast_path {
            &self.own_fast_path
        } else {
            &PROCESS_FAST_PATH
        }
    }

    pub fn load_epoch(&self) -> Epoch {
        // Acquire pairs with the release in `try_enable_fast_path`.
        Epoch::from_state(self.fast_path().state.load(Acquire))
    }

    /// Lets stamps be raw readings, if `uses_counter` holds and no other thread is doing the same. A
    /// raw reading needs a checkpoint before it, so a new epoch gets one from `take_checkpoint`.
    pub fn try_enable_fast_path(
        &self,
        uses_counter: impl FnOnce() -> bool,
        take_checkpoint: impl FnOnce() -> Option<Checkpoint>,
    ) {
        let word = &self.fast_path().state;
        // Acquire pairs with the release in `disable_fast_path`.
        let state = word.load(Acquire);
        let epoch = Epoch::from_state(state);
        // Relaxed: the lock protects no data, and only prevents duplicate work.
        let try_lock = || word.compare_exchange(state, state | LOCKED, Relaxed, Relaxed);
        if state & (LOCKED | TAG_MASK) == 0 && uses_counter() && try_lock().is_ok() {
            let has_checkpoint = self.get_latest(epoch).is_some()
                || (take_checkpoint().map(|point| self.first.set(point, epoch))).is_some();
            let next = state | if has_checkpoint { epoch.get_tag() } else { 0 };
            // Release publishes the checkpoint.
            let _ = word.compare_exchange(state | LOCKED, next, Release, Relaxed);
        }
    }

    /// Clears the tag, so that `Stamp::now` takes the slow path. If `increment_epoch` is true, existing
    /// stamps convert to `None`.
    pub fn disable_fast_path(&self, increment_epoch: bool) {
        let next = |state: u64| {
            let epoch = (state & !(EPOCH_UNIT - 1)).wrapping_add(if increment_epoch {
                EPOCH_UNIT
            } else {
                0
            });
            epoch | (state.wrapping_add(CHANGE_UNIT) & (EPOCH_UNIT - CHANGE_UNIT))
        };
        // Release: the thread that enables it again sees the settings that led to this call.
        self.fast_path().state.update(Release, Relaxed, next);
    }

    pub fn get_latest(&self, epoch: Epoch) -> Option<Checkpoint> {
        self.iter_checkpoints(epoch).next()
    }

    /// Latest first.
    fn iter_checkpoints(&self, epoch: Epoch) -> impl Iterator<Item = Checkpoint> {
        let count = self.history_count.load(Relaxed) as usize;
        (0..HISTORY_LENGTH + 3).filter_map(move |age| {
            let older = match age < HISTORY_LENGTH + 2 {
                true => &self.history[count.wrapping_add(1).wrapping_sub(age) % HISTORY_LENGTH],
                false => &self.first,
            };
            self.recent.get(age).unwrap_or(older).get(epoch)
        })
    }

    pub fn add_checkpoint(&self, previous: Checkpoint, point: Checkpoint, epoch: Epoch) {
        self.recent[1].set(previous, epoch);
        self.recent[0].set(point, epoch);
        let newest_index = (self.history_count.load(Relaxed) as usize).wrapping_sub(1);
        let newest = self.history[newest_index % HISTORY_LENGTH].get(epoch);
        if newest.is_none_or(|newest| previous.ns.saturating_sub(newest.ns) >= HISTORY_SPACING_NS) {
            let index = self.history_count.fetch_add(1, Relaxed) as usize;
            self.history[index % HISTORY_LENGTH].set(previous, epoch);
        }
    }

    /// Returns the time at `counter`, which is at or before `later`.
    pub fn interpolate(&self, counter: u64, mut later: Checkpoint, epoch: Epoch) -> Option<u64> {
        let mut earlier = self.iter_checkpoints(epoch).find(|&point| {
            let is_earlier = point.ticks_until(counter) >= 0;
            if !is_earlier && point.ticks_until(later.counter) > 0 {
                later = point;
            }
            is_earlier
        })?;
        // Bisects until a rounded scale is precise enough. 32-bit C runtimes cannot divide 128 bits.
        while later.ns.saturating_sub(earlier.ns) > HISTORY_SPACING_NS / 16 {
            let middle = Checkpoint {
                counter: earlier
                    .counter
                    .wrapping_add(earlier.interval_to(later).ticks / 2),
                ns: earlier.ns.midpoint(later.ns),
            };
            *if middle.ticks_until(counter) >= 0 {
                &mut earlier
            } else {
                &mut later
            } = middle;
        }
        let scale = earlier.interval_to(later).compute_scale().unwrap_or(0);
        let ns = to_ns(counter.wrapping_sub(earlier.counter), scale);
        Some(earlier.ns.saturating_add(ns).min(later.ns))
    }
}
