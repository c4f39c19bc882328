//! A named part of a program, and its counters.

use core::ffi::{CStr, c_char};
use core::fmt;
use core::time::Duration;

use super::sort::SortEntry;
use super::statistics::Statistics;
use crate::atomic::Ordering::Relaxed;
use crate::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use crate::work_clock::{CALLS_PER_CHECK, Process, Site, TimeSource};

/// A zone's first calls are measured, so that rare work is never estimated.
const MEASURED_CALLS: u64 = 256;
/// The limit on their intervals, since one call can contain any number of calls of other zones.
const MAX_MEASURED_INTERVALS: u64 = 4_096;
/// A shared zone's calls are counted in batches of about 1/64 of its count so far, up to the maximum.
const BATCH_DIVISOR: u64 = 64;
const MAX_BATCH_SIZE: u64 = 4_096;

/// The bits of a zone's key that no thread key has. A hot zone's intervals may be estimated or sampled.
pub const HOT: usize = 1;
pub const SHARED: usize = 2;

/// A part of a program whose time a [`Profile`](crate::Profile) sums.
///
/// A zone that several threads enter holds their sum, so it can be a `static`.
///
/// ```
/// use instrtime::{Entries, Profile, Zone};
///
/// static PARSE: Zone = Zone::new("parse");
///
/// let profile = Profile::started();
/// profile.run(&PARSE, || "12".parse::<u8>().is_ok());
/// println!("{}: {:?}", PARSE.name(), PARSE.time());
/// assert_eq!(PARSE.entries(), Entries::Counted(1));
/// ```
// The first thread to enter a zone owns it, and updates `exclusive` and `batch_call_count` with plain
// stores. Once a second thread enters, all add to `shared` atomically, and in batches, to avoid
// contention for the cache line. Relaxed throughout: no counter publishes other data, and a reader that
// needs another thread's complete results joins that thread first.
//
// The C header's inline functions use the `pub(crate)` fields.
#[repr(C)]
pub struct Zone {
    pub(crate) name: *const c_char,
    pub(crate) always_exact: bool,
    pub(crate) call_count: AtomicU64,
    /// 0, the owner's thread key or `SHARED`; and `HOT`.
    pub(crate) key: AtomicUsize,
    /// The owner's calls that are not yet in `call_count`.
    pub(crate) batch_call_count: AtomicUsize,
    /// A call of a shared zone counts for a whole batch if the thread's sampling phase is at most this.
    pub(crate) sampling_threshold: AtomicU32,

    pub(super) site: Site,
    has_estimated_time: AtomicBool,
    has_estimated_calls: AtomicBool,
    /// Held on the first zone of an array while the array's `sort_entry` fields are in use.
    pub(super) sort_lock: AtomicBool,
    exclusive: TimeCounters,
    shared: TimeCounters,
    sampling_variance: AtomicU64,
    calibration_variance: AtomicU64,
    /// Lets the C interface sort an array of zones without allocating.
    pub(super) sort_entry: SortEntry,
    /// 0 for a name from C, which is null or NUL-terminated.
    name_length: usize,
}

#[repr(C)]
struct TimeCounters {
    ns: AtomicU64,
    /// The intervals that ended with a read of the clock.
    read_count: AtomicU64,
}

impl TimeCounters {
    const fn new() -> Self {
        Self {
            ns: AtomicU64::new(0),
            read_count: AtomicU64::new(0),
        }
    }
}

/// How often a [`Zone`] was entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entries {
    /// An exact count.
    Counted(u64),
    /// An estimate: threads share the zone, and counting each entry would slow them all.
    Estimated(u64),
}

impl Entries {
    /// The number, whichever kind it is.
    #[must_use]
    pub const fn count(self) -> u64 {
        let (Self::Counted(count) | Self::Estimated(count)) = self;
        count
    }
}

// SAFETY: `name` points to immutable bytes, and every field that is ever written is atomic.
#[allow(unsafe_code)]
unsafe impl Send for Zone {}
// SAFETY: `name` points to immutable bytes, and every field that is ever written is atomic.
#[allow(unsafe_code)]
unsafe impl Sync for Zone {}

impl Zone {
    /// A zone with no time yet.
    #[must_use]
    pub const fn new(name: &'static str) -> Self {
        Self {
            name: if name.is_empty() {
                core::ptr::null()
            } else {
                name.as_ptr().cast()
            },
            always_exact: false,
            sampling_threshold: AtomicU32::new(0),
            key: AtomicUsize::new(0),
            batch_call_count: AtomicUsize::new(0),
            site: Site::new(),
            has_estimated_time: AtomicBool::new(false),
            has_estimated_calls: AtomicBool::new(false),
            sort_lock: AtomicBool::new(false),
            exclusive: TimeCounters::new(),
            shared: TimeCounters::new(),
            call_count: AtomicU64::new(0),
            sampling_variance: AtomicU64::new(0),
            calibration_variance: AtomicU64::new(0),
            sort_entry: SortEntry::new(),
            name_length: name.len(),
        }
    }

    /// A zone whose every call is measured by two reads, however often it is entered.
    #[must_use]
    pub const fn always_exact(name: &'static str) -> Self {
        Self {
            always_exact: true,
            ..Self::new(name)
        }
    }

    /// The name that it was given.
    #[must_use]
    pub fn name(&self) -> &str {
        core::str::from_utf8(self.get_name_bytes()).unwrap_or_default()
    }

    /// The time of this zone's own work and waits, without the zones that were entered from it.
    ///
    /// It is complete once the profile has stopped. Until then it lacks the open call and the last few
    /// milliseconds of sampled time.
    #[must_use]
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.get_ns())
    }

    /// Whether [`time`](Self::time) is an upper bound. That is so for a zone with many short calls that
    /// was not sampled: reading the clock that often slows the code around the reads.
    #[must_use]
    pub fn is_upper_bound(&self) -> bool {
        self.get_statistics()
            .is_upper_bound(Process.get_read_costs().unfenced)
    }

    /// How often a running profile has entered it. A return from a zone inside it is no entry.
    #[must_use]
    pub fn entries(&self) -> Entries {
        let batch_call_count = self.batch_call_count.load(Relaxed) as u64;
        let count = self.call_count.load(Relaxed).wrapping_add(batch_call_count);
        match self.has_estimated_calls.load(Relaxed) {
            true => Entries::Estimated(count),
            false => Entries::Counted(count),
        }
    }

    /// Adds `other`'s results to this zone's: to sum over threads, or a zone and those inside it.
    pub fn add(&self, other: &Self) {
        let statistics = other.get_statistics();
        self.add_shared_time(statistics.ns, statistics.read_count);
        self.add_calls(other.entries());
        self.add_variance(
            statistics.sampling_variance,
            statistics.calibration_variance,
        );
        self.has_estimated_time
            .fetch_or(statistics.is_estimated, Relaxed);
    }

    /// Makes it a new zone of the same name and kind. Stop the profiles that use it first, or some of
    /// their earlier time may be added to it.
    pub fn reset(&self) {
        for counters in [&self.exclusive, &self.shared] {
            counters.ns.store(0, Relaxed);
            counters.read_count.store(0, Relaxed);
        }
        for counter in [
            &self.call_count,
            &self.sampling_variance,
            &self.calibration_variance,
        ] {
            counter.store(0, Relaxed);
        }
        self.key.store(0, Relaxed);
        self.batch_call_count.store(0, Relaxed);
        self.has_estimated_time.store(false, Relaxed);
        self.has_estimated_calls.store(false, Relaxed);
        self.site.reset();
    }

    #[allow(unsafe_code)]
    pub(super) fn get_name_bytes(&self) -> &[u8] {
        // SAFETY: `name` is null, a static `str` of `name_length` bytes, or a C string if that is 0.
        unsafe {
            match self.name_length {
                _ if self.name.is_null() => b"",
                0 => CStr::from_ptr(self.name).to_bytes(),
                length => core::slice::from_raw_parts(self.name.cast(), length),
            }
        }
    }

    pub(crate) fn get_ns(&self) -> u64 {
        self.exclusive
            .ns
            .load(Relaxed)
            .wrapping_add(self.shared.ns.load(Relaxed))
    }

    pub(super) fn get_read_count(&self) -> u64 {
        self.exclusive
            .read_count
            .load(Relaxed)
            .wrapping_add(self.shared.read_count.load(Relaxed))
    }

    #[inline(never)]
    pub(crate) fn get_statistics(&self) -> Statistics {
        Statistics {
            ns: self.get_ns(),
            call_count: self.entries().count(),
            read_count: self.get_read_count(),
            sampling_variance: self.sampling_variance.load(Relaxed),
            calibration_variance: self.calibration_variance.load(Relaxed),
            is_estimated: self.has_estimated_time.load(Relaxed),
        }
    }

    #[inline(always)]
    pub(crate) fn is_hot(&self) -> bool {
        self.key.load(Relaxed) & HOT != 0
    }

    pub(crate) fn mark_hot(&self) {
        self.sampling_threshold.store(u32::MAX, Relaxed);
        self.key.fetch_or(HOT, Relaxed);
        self.has_estimated_time.store(true, Relaxed);
    }

    /// Returns whether the next interval must be measured. Its call has been counted.
    #[inline(always)]
    pub(crate) fn requires_measurement(&self) -> bool {
        if self.is_hot() {
            return false;
        }
        let is_due = self.entries().count() > MEASURED_CALLS
            || self.get_read_count() >= MAX_MEASURED_INTERVALS;
        if is_due && !self.always_exact {
            self.mark_hot();
        }
        !self.is_hot()
    }

    /// Returns whether `thread_key` is the zone's only user. The question counts as a use.
    #[inline(always)]
    pub(super) fn try_claim(&self, thread_key: usize) -> bool {
        let owner = self.key.load(Relaxed) & !HOT;
        owner == thread_key || (owner != SHARED && self.add_user(thread_key))
    }

    #[cold]
    fn add_user(&self, thread_key: usize) -> bool {
        let add = |key: usize| key & HOT | if key & !HOT == 0 { thread_key } else { SHARED };
        self.key.update(Relaxed, Relaxed, add) & !HOT == 0
    }

    /// For the owner.
    #[inline(always)]
    pub(super) fn add_exclusive_time(&self, ns: u64, read_count: u64) {
        let add = |counter: &AtomicU64, value| {
            counter.store(counter.load(Relaxed).wrapping_add(value), Relaxed)
        };
        add(&self.exclusive.ns, ns);
        add(&self.exclusive.read_count, read_count);
    }

    #[inline(never)]
    pub(super) fn add_shared_time(&self, ns: u64, read_count: u64) {
        self.shared.ns.fetch_add(ns, Relaxed);
        self.shared.read_count.fetch_add(read_count, Relaxed);
    }

    pub(super) fn add_variance(&self, sampling_variance: u64, calibration_variance: u64) {
        self.sampling_variance.fetch_add(sampling_variance, Relaxed);
        self.calibration_variance
            .fetch_add(calibration_variance, Relaxed);
    }

    pub(super) fn add_calls(&self, calls: Entries) {
        self.call_count.fetch_add(calls.count(), Relaxed);
        if matches!(calls, Entries::Estimated(_)) {
            self.has_estimated_calls.store(true, Relaxed);
        }
    }

    /// Counts a call by the owner, unless that would complete a batch.
    #[inline(always)]
    pub(super) fn try_count_exclusive_call(&self) -> bool {
        let call_count = self.batch_call_count.load(Relaxed) + 1;
        let is_within_batch = call_count < CALLS_PER_CHECK as usize;
        if is_within_batch {
            self.batch_call_count.store(call_count, Relaxed);
        }
        is_within_batch
    }

    /// Counts a call by the owner. Returns the size of the batch that it completed, or 0.
    #[inline(always)]
    pub(super) fn count_exclusive_call(&self) -> u32 {
        if self.try_count_exclusive_call() {
            return 0;
        }
        self.batch_call_count.store(0, Relaxed);
        self.call_count.fetch_add(CALLS_PER_CHECK.into(), Relaxed);
        CALLS_PER_CHECK
    }

    /// Counts a call of a shared zone. Returns the number of calls that it stands for, which may be 0.
    #[inline(always)]
    pub(super) fn count_shared_call(&self, sampling_phase: u32) -> u32 {
        let threshold = if self.is_hot() {
            self.sampling_threshold.load(Relaxed)
        } else {
            u32::MAX
        };
        if sampling_phase > threshold {
            return 0;
        }
        let next_batch_size = (self.entries().count() / BATCH_DIVISOR).clamp(1, MAX_BATCH_SIZE);
        self.sampling_threshold
            .store(u32::MAX >> next_batch_size.ilog2(), Relaxed);
        let batch_size = 1 << threshold.leading_zeros().min(MAX_BATCH_SIZE.ilog2());
        self.add_calls(if batch_size == 1 {
            Entries::Counted(1)
        } else {
            Entries::Estimated(batch_size)
        });
        batch_size as u32
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self::new("")
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone")
            .field("name", &self.name())
            .field("time", &self.time())
            .field("entries", &self.entries())
            .finish()
    }
}
