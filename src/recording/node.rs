//! One path of zone names in one thread's call tree.

use core::cell::Cell;
use core::ptr;

use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use crate::profile::{Statistics, Zone};
use crate::work_clock::CALLS_PER_CHECK;

/// A prime, so that call sites on evenly spaced lines use different slots.
pub const CACHE_SLOTS: usize = 13;

/// A child that the fast path may enter. Both the child and its parent are hot.
#[repr(C)]
pub struct CacheEntry {
    /// The address that identifies a call site, or 0.
    pub(crate) callsite: Cell<usize>,
    pub(crate) node: Cell<Option<&'static Node>>,
}

/// All zero is a root with no calls. The owning thread uses the `Cell`s, except `report_state`, which
/// belongs to the holder of the report lock. The other plain fields do not change once `next` has
/// published the node.
#[repr(C)]
pub struct Node {
    pub(crate) cache: [CacheEntry; CACHE_SLOTS],
    pub(crate) zone: Zone,
    pub parent: Option<&'static Node>,
    /// The thread's first node with this name, if that is another.
    pub first_with_name: Option<&'static Node>,
    /// A copy, so that it outlasts a library that is unloaded.
    pub name: Option<&'static [u8]>,
    /// The next node in order of creation.
    next: AtomicPtr<Node>,

    pub open_time: OpenTime,
    /// It can be open while the thread is in a node outside its subtree, so its total is not the sum of
    /// that subtree. Relaxed: a report that sees it late uses the sum once more.
    pub is_in_cycle: AtomicBool,
    /// In the first node with a name: the same for all nodes with that name.
    pub name_open_time: OpenTime,
    pub is_name_in_cycle: Cell<bool>,
    pub report_state: Cell<ReportState>,
}

impl Node {
    pub fn get_name(&self) -> &'static [u8] {
        self.name.unwrap_or_default()
    }

    /// Returns the node that stands for this one's name.
    #[inline]
    pub fn get_name_node(&'static self) -> &'static Self {
        self.first_with_name.unwrap_or(self)
    }

    pub fn get_address(&self) -> usize {
        ptr::from_ref(self).expose_provenance()
    }

    /// Returns this node and its ancestors, without the root.
    pub fn iterate_path(&'static self) -> impl Iterator<Item = &'static Self> {
        core::iter::successors(Some(self), |node| node.parent).filter(|node| node.parent.is_some())
    }

    pub fn publish_next(&self, node: &'static Self) {
        // Release publishes the node's plain fields.
        self.next.store(ptr::from_ref(node).cast_mut(), Release);
    }

    /// Returns this node and those created after it, so each parent before its children.
    pub fn iterate_from(&'static self) -> impl Iterator<Item = &'static Self> {
        // SAFETY: `next` is null or a node, and nodes are never freed. Acquire pairs with `publish_next`.
        core::iter::successors(Some(self), |node| unsafe {
            node.next.load(Acquire).as_ref()
        })
    }

    /// Counts a call, unless it would complete a batch and `may_complete_batch` is false. Returns whether
    /// it would.
    #[inline(always)]
    pub fn count_call(&self, may_complete_batch: bool) -> bool {
        // Relaxed, and not a read-modify-write: only the owning thread writes it.
        let call_count = self.zone.call_count.load(Relaxed).wrapping_add(1);
        let completes_batch = call_count.is_multiple_of(CALLS_PER_CHECK.into());
        if may_complete_batch || !completes_batch {
            self.zone.call_count.store(call_count, Relaxed);
        }
        completes_batch
    }
}

/// The work clock's time during which at least one call was open.
pub struct OpenTime {
    open_call_count: Cell<usize>,
    /// Twice the total. While a call is open: twice the total less the clock's reading, plus 1. One word,
    /// so that a reader needs no ordering.
    encoded_ns: AtomicU64,
}

impl OpenTime {
    pub fn is_open(&self) -> bool {
        self.open_call_count.get() != 0
    }

    #[inline]
    pub fn open(&self, work_ns: u64) {
        if self.open_call_count.replace(self.open_call_count.get() + 1) == 0 {
            self.encoded_ns.store(
                self.encoded_ns.load(Relaxed).wrapping_sub(work_ns << 1) | 1,
                Relaxed,
            );
        }
    }

    #[inline]
    pub fn close(&self, work_ns: u64) {
        if self
            .open_call_count
            .replace(self.open_call_count.get().wrapping_sub(1))
            == 1
        {
            self.encoded_ns.store(
                self.encoded_ns.load(Relaxed).wrapping_add(work_ns << 1) & !1,
                Relaxed,
            );
        }
    }

    /// For any thread. `work_ns` must have been read before this call.
    pub fn get_ns(&self, work_ns: u64) -> u64 {
        let encoded_ns = self.encoded_ns.load(Relaxed);
        let open_ns = if encoded_ns & 1 == 0 { 0 } else { work_ns << 1 };
        (encoded_ns.wrapping_add(open_ns) as i64 >> 1).max(0) as u64
    }
}

#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub statistics: Statistics,
    pub open_ns: u64,
    pub name_open_ns: u64,
}

impl Counters {
    #[inline(never)]
    fn combine(&self, other: &Self, combine: &dyn Fn(u64, u64) -> u64) -> Self {
        Self {
            statistics: self.statistics.combine(&other.statistics, combine),
            open_ns: combine(self.open_ns, other.open_ns),
            name_open_ns: combine(self.name_open_ns, other.name_open_ns),
        }
    }
}

/// What reports have seen of a node's counters.
#[derive(Clone, Copy, Default)]
pub struct ReportState {
    /// The highest value of each so far. A reading can be lower while its thread ends an interval that an
    /// earlier reading included.
    highest: Counters,
    /// What they gained during recordings, and no report has taken.
    pub recorded: Counters,
    /// The indexes of the node and its name in the snapshot that is being built.
    pub merged_index: usize,
    pub merged_name_index: usize,
}

impl ReportState {
    #[inline(never)]
    pub fn add_reading(&mut self, reading: &Counters, was_recording: bool) {
        if was_recording {
            self.recorded = self.recorded.combine(
                &reading.combine(&self.highest, &u64::saturating_sub),
                &u64::wrapping_add,
            );
        }
        self.highest = self.highest.combine(reading, &u64::max);
    }
}
