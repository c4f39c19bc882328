//! The timeline: a piecewise linear map from counter values to nanoseconds, published without locks.
//!
//! A read is `ns + ((counter - base) * scale >> 32)`, valid while `counter - base < span`. `scale` is
//! nanoseconds per tick as 32.32 fixed point. A span lasts at most 1 ms and fits in 32 bits, so the
//! product cannot overflow.
//!
//! Publication is a seqlock over several slots. One word, the head, holds a mode, the index of the
//! current slot and a generation. A reader loads the head, the slot and the head again. A writer fills
//! a slot that it has reserved, and publishes it with a compare-and-swap that fails if the head has
//! changed. No thread waits for another: a writer that is interrupted by a signal or lost in a fork
//! holds only its own slot.
//!
//! Time never steps back because of two rules:
//! 1. Every returned value is at most [`Timeline::load_ceiling`], or at most the reference.
//! 2. The head moves only to a state that starts at or above both.

use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::atomic::{AtomicU32, AtomicU64, fence};
use crate::platform::Fence;

/// A scale is nanoseconds per tick, shifted left by this.
pub const SCALE_SHIFT: u32 = 32;

/// A slot leaks only if its writer never resumes, as when another thread forks.
const SLOT_COUNT: usize = 32;

/// A straight line from counter values to nanoseconds, valid for `span` ticks from `base`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub base: u64,
    pub span: u64,
    pub ns: u64,
    pub scale: u64,
}

/// A segment that is extrapolated without bounds, and so has no accuracy guarantee. All zero is none.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Line {
    pub(crate) scale: u64,
    pub(crate) base: u64,
    pub(crate) ns: u64,
}

impl Line {
    /// This many low bits of the scale are dropped, so that the product takes 18 minutes to wrap.
    const DROPPED_BITS: u32 = 8;
    /// The number of fractional bits in `scale`.
    pub const SCALE_SHIFT: u32 = SCALE_SHIFT - Self::DROPPED_BITS;

    #[inline(always)]
    pub const fn exists(&self) -> bool {
        self.scale != 0
    }

    #[inline(always)]
    pub const fn compute_ns_at(&self, counter: u64) -> u64 {
        let product = counter.wrapping_sub(self.base).wrapping_mul(self.scale);
        self.ns.wrapping_add(product >> Self::SCALE_SHIFT)
    }
}

/// A segment as readers see it. x86 delivers the counter in two halves, and joining them would
/// lengthen every read. So the upper half is only compared, and a segment ends where it changes.
struct Published {
    base_high: u32,
    base_low: u32,
    span: u32,
    ns: u64,
    scale: u64,
}

impl Published {
    fn base(&self) -> u64 {
        u64::from(self.base_high) << 32 | u64::from(self.base_low)
    }

    /// Wrapping, because a reader may compute on a torn copy before it discards the result.
    #[inline(always)]
    fn compute_ns_after(&self, ticks: u32) -> u64 {
        self.ns
            .wrapping_add(u64::from(ticks).wrapping_mul(self.scale) >> SCALE_SHIFT)
    }
}

/// Where reads come from at the moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The next read chooses the mode and advances the head. A segment can follow only this mode or
    /// another segment.
    Undecided,
    /// From the reference, until the settings change.
    System,
    /// From the reference, until reads become dense.
    Sparse,
    /// From the counter, through the current slot's segment.
    Counting(Fence),
}

/// A value of the head. The slot's index sits where it is also the slot's offset in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head(u64);

impl Head {
    const MODE_MASK: u64 = 7;
    const PASS_THROUGH: u64 = 2;
    const COUNTING: u64 = 4;
    const SLOT_SHIFT: u32 = 7;
    const GENERATION: u64 = (SLOT_COUNT as u64) << Self::SLOT_SHIFT;

    #[inline(always)]
    const fn mode_bits(mode: Mode) -> u64 {
        match mode {
            Mode::Undecided => 0,
            Mode::System => Self::PASS_THROUGH,
            Mode::Sparse => Self::PASS_THROUGH + 1,
            Mode::Counting(fence) => Self::COUNTING + fence as u64,
        }
    }

    #[inline(always)]
    pub fn is(self, mode: Mode) -> bool {
        self.0 & Self::MODE_MASK == Self::mode_bits(mode)
    }

    #[inline(always)]
    pub fn is_counting(self) -> bool {
        self.0 & Self::COUNTING != 0
    }

    /// Whether readings of the reference are returned with no store to shared memory.
    #[inline(always)]
    pub fn is_pass_through(self) -> bool {
        self.0 & (Self::COUNTING | Self::PASS_THROUGH) == Self::PASS_THROUGH
    }

    #[inline]
    pub fn get_mode(self) -> Mode {
        let modes = [
            Mode::Undecided,
            Mode::System,
            Mode::Sparse,
            Mode::Counting(Fence::Lfence),
            Mode::Counting(Fence::Rdtscp),
        ];
        let known = modes.into_iter().find(|&mode| self.is(mode));
        known.unwrap_or(Mode::Counting(Fence::Mfence))
    }

    #[inline(always)]
    fn get_slot_index(self) -> usize {
        (self.0 >> Self::SLOT_SHIFT) as usize % SLOT_COUNT
    }

    #[inline]
    fn next(self, mode: Mode, slot: usize) -> Self {
        let generation = (self.0 | (Self::GENERATION - 1)).wrapping_add(1);
        Self(generation + ((slot as u64) << Self::SLOT_SHIFT) + Self::mode_bits(mode))
    }
}

const _: () = {
    assert!(SLOT_COUNT.is_power_of_two() && SLOT_COUNT <= u64::BITS as usize);
    assert!(Head::mode_bits(Mode::Counting(Fence::Mfence)) <= Head::MODE_MASK);
    assert!(Head::mode_bits(Mode::Sparse) & Head::COUNTING == 0);
    assert!(Head::MODE_MASK < 1 << Head::SLOT_SHIFT);
};

/// The segment, and `N` words that the next writer starts from.
#[repr(C, align(128))]
struct Slot<const N: usize> {
    base_high: AtomicU32,
    base_low: AtomicU32,
    span: AtomicU32,
    ns: AtomicU64,
    scale: AtomicU64,
    payload: [AtomicU64; N],
}

impl<const N: usize> Slot<N> {
    const fn new() -> Self {
        // The model checker's atomics are larger, and its speed is irrelevant.
        const { assert!(cfg!(test) || size_of::<Self>() == 1 << Head::SLOT_SHIFT) };
        Self {
            base_high: AtomicU32::new(0),
            base_low: AtomicU32::new(0),
            span: AtomicU32::new(0),
            ns: AtomicU64::new(0),
            scale: AtomicU64::new(0),
            payload: [const { AtomicU64::new(0) }; N],
        }
    }

    /// May be torn, until [`Timeline::is_current`] says otherwise.
    #[inline(always)]
    fn load_segment(&self) -> Published {
        Published {
            base_high: self.base_high.load(Relaxed),
            base_low: self.base_low.load(Relaxed),
            span: self.span.load(Relaxed),
            ns: self.ns.load(Relaxed),
            scale: self.scale.load(Relaxed),
        }
    }

    fn fill(&self, segment: &Segment, payload: &[u64; N]) {
        // Pairs with the fence in `is_current`: a reader that sees any store below also sees that
        // the head had left this slot.
        fence(Release);
        let base_low = segment.base as u32;
        self.base_high.store((segment.base >> 32) as u32, Relaxed);
        self.base_low.store(base_low, Relaxed);
        self.span.store(
            segment.span.min(u64::from(u32::MAX - base_low)) as u32,
            Relaxed,
        );
        self.ns.store(segment.ns, Relaxed);
        self.scale.store(segment.scale, Relaxed);
        for (word, &value) in self.payload.iter().zip(payload) {
            word.store(value, Relaxed);
        }
    }
}

/// The source that a writer publishes.
#[derive(Clone, Copy, Debug)]
pub enum Next {
    /// A segment that starts at or above the ceiling.
    Segment(Segment, Fence),
    /// The reference, from this time on, which is at or above the ceiling.
    Reference(u64),
}

/// Methods that take a `Head` return `None` once it is stale, and the caller retries.
#[repr(C)]
pub struct Timeline<const N: usize> {
    head: AtomicU64,
    /// At least every returned value, except by the current segment and while the mode is pass-through.
    /// Relaxed: it is raised before the head moves, and loaded after the head is.
    floor: AtomicU64,
    /// A bit for each slot that is current or being filled. Slot 0 is the initial one, used once.
    reserved: AtomicU64,
    slots: [Slot<N>; SLOT_COUNT],
}

impl<const N: usize> Timeline<N> {
    pub const fn new() -> Self {
        Self {
            head: AtomicU64::new(0),
            floor: AtomicU64::new(0),
            reserved: AtomicU64::new(0),
            slots: [const { Slot::new() }; SLOT_COUNT],
        }
    }

    /// Acquire: the slot, the floor and the settings are as new as this head.
    #[inline(always)]
    pub fn load_head(&self) -> Head {
        Head(self.head.load(Acquire))
    }

    /// Whether what was loaded since `head` belongs to it.
    #[inline(always)]
    fn is_current(&self, head: Head) -> bool {
        fence(Acquire);
        self.head.load(Relaxed) == head.0
    }

    /// The time at `counter`, for a counting `head` whose segment covers it.
    #[inline(always)]
    pub fn map_counter(&self, head: Head, counter: u64) -> Option<u64> {
        let segment = self.slots[head.get_slot_index()].load_segment();
        let ticks = (counter as u32).wrapping_sub(segment.base_low);
        // Also guards the multiplication, and catches a counter that jumped either way.
        if (counter >> 32) as u32 != segment.base_high || ticks >= segment.span {
            return None;
        }
        let ns = segment.compute_ns_after(ticks);
        self.is_current(head).then_some(ns)
    }

    /// The start of a counting `head`'s segment, if `counter` is at most `limit_ns` before it.
    pub fn find_start_after(&self, head: Head, counter: u64, limit_ns: u64) -> Option<u64> {
        let segment = self.slots[head.get_slot_index()].load_segment();
        let ticks = u32::try_from(segment.base().wrapping_sub(counter)).ok()?;
        let is_near = u64::from(ticks).checked_mul(segment.scale)? >> SCALE_SHIFT <= limit_ns;
        (ticks > 0 && is_near && self.is_current(head)).then_some(segment.ns)
    }

    /// The line through a counting `head`'s segment.
    pub fn load_line(&self, head: Head) -> Option<Line> {
        let segment = self.slots[head.get_slot_index()].load_segment();
        (head.is_counting() && self.is_current(head)).then_some(Line {
            scale: segment.scale >> Line::DROPPED_BITS,
            base: segment.base(),
            ns: segment.ns,
        })
    }

    /// Whether a reading of the reference can be returned unchanged, for a pass-through `head`.
    #[inline(always)]
    pub fn can_pass_through(&self, head: Head, reference_ns: u64) -> bool {
        reference_ns >= self.floor.load(Relaxed) && self.is_current(head)
    }

    /// Returns the maximum value that can have been returned, other than readings of the reference.
    /// Readers store nothing, so for a segment that is its end.
    #[inline]
    pub fn load_ceiling(&self, head: Head) -> Option<u64> {
        let floor = self.floor.load(Relaxed);
        if !head.is_counting() {
            return Some(floor);
        }
        let segment = self.slots[head.get_slot_index()].load_segment();
        self.is_current(head)
            .then(|| floor.max(segment.compute_ns_after(segment.span)))
    }

    pub fn load_payload(&self, head: Head) -> Option<[u64; N]> {
        let words = &self.slots[head.get_slot_index()].payload;
        let payload = words.each_ref().map(|word| word.load(Relaxed));
        self.is_current(head).then_some(payload)
    }

    /// Raises the floor to `ns`, which is at or above the ceiling, and sets the pass-through `mode`.
    /// Advancing the head fails the swap of any writer that has not seen the new floor.
    pub fn commit_reading(&self, head: Head, ns: u64, mode: Mode) -> Option<u64> {
        let ns = self.raise_floor(ns);
        // Release publishes the floor.
        let swap = self.head.compare_exchange(
            head.0,
            head.next(mode, head.get_slot_index()).0,
            Release,
            Relaxed,
        );
        swap.ok().map(|_| ns)
    }

    /// Publishes `next` and `payload`, and returns the time that `next` starts at.
    pub fn publish(&self, head: Head, next: Next, payload: &[u64; N]) -> Option<u64> {
        let (segment, mode, ns) = match next {
            Next::Segment(segment, fence) => (segment, Mode::Counting(fence), segment.ns),
            Next::Reference(ns) => (Segment::default(), Mode::Sparse, self.raise_floor(ns)),
        };
        // When a segment ends, every reading thread gets here. Most can leave without a store.
        if !self.is_current(head) {
            return None;
        }
        let Some(slot) = self.reserve_slot() else {
            return self.commit_reading(head, ns, Mode::Sparse);
        };
        self.slots[slot % SLOT_COUNT].fill(&segment, payload);
        // Release publishes the slot and the floor.
        let swap = self
            .head
            .compare_exchange(head.0, head.next(mode, slot).0, Release, Relaxed);
        let unused = if swap.is_ok() {
            head.get_slot_index()
        } else {
            slot
        };
        // Release: the slot's next writer comes after our stores, and after the head has left it.
        self.reserved.fetch_and(!(1 << unused), Release);
        swap.ok().map(|_| ns)
    }

    /// Makes reads reload the settings: at once, or at the end of the current segment.
    pub fn request_reload(&self) {
        let advance = |word| {
            let head = Head(word);
            let mode = if head.is_counting() {
                head.get_mode()
            } else {
                Mode::Undecided
            };
            head.next(mode, head.get_slot_index()).0
        };
        // Release publishes the settings.
        self.head.update(Release, Relaxed, advance);
    }

    /// Lowers the floor, for a reference that has stepped far back. Only one of the reads that saw
    /// `floor_ns` succeeds.
    pub fn lower_floor(&self, floor_ns: u64, ns: u64) -> bool {
        self.floor
            .compare_exchange(floor_ns, ns, Relaxed, Relaxed)
            .is_ok()
    }

    #[inline]
    fn raise_floor(&self, ns: u64) -> u64 {
        ns.max(self.floor.fetch_max(ns, Relaxed))
    }

    pub fn reserve_slot(&self) -> Option<usize> {
        let first_free = |reserved: u64| (reserved | 1).trailing_ones() as usize;
        let reserve = |reserved| {
            let slot = first_free(reserved);
            (slot < SLOT_COUNT).then(|| reserved | 1 << slot)
        };
        // Acquire pairs with the release in `publish`.
        self.reserved
            .try_update(Acquire, Relaxed, reserve)
            .ok()
            .map(first_free)
    }
}
