//! Reservoir sampling of short intervals in zones that threads share.
//!
//! Adding each interval to its zone would move the zone's cache line from core to core. So they are
//! pooled. The pool's time goes to one of them, chosen in proportion to its length, and the pool's read
//! count to another, chosen uniformly.

use super::zone::Zone;
use crate::work_clock::Random;

/// A pool holds up to this fraction of the work so far, within the limits below.
const CAPACITY_DIVISOR: u64 = 256;
const MIN_CAPACITY_NS: u64 = 4_000;
const MAX_CAPACITY_NS: u64 = 32_000;
/// A longer interval goes directly to its zone.
pub const MAX_POOLED_NS: u64 = 2_000;

/// All zero is empty.
pub struct Pool<'z> {
    pub time_zone: Option<&'z Zone>,
    pub read_count_zone: Option<&'z Zone>,
    pub ns: u32,
    pub read_count: u32,
    pub random: Random,
}

impl<'z> Pool<'z> {
    pub const fn new(random: Random) -> Self {
        Self {
            time_zone: None,
            read_count_zone: None,
            ns: 0,
            read_count: 0,
            random,
        }
    }

    /// Returns whether the pool is full.
    #[inline(always)]
    pub fn add_interval(&mut self, zone: &'z Zone, ns: u32, work_ns: u64) -> bool {
        self.ns += ns;
        self.read_count += 1;
        if self.random.generate_below(self.ns) < ns {
            self.time_zone = Some(zone);
        }
        if self.random.generate_below(self.read_count) == 0 {
            self.read_count_zone = Some(zone);
        }
        u64::from(self.ns.max(self.read_count))
            >= (work_ns / CAPACITY_DIVISOR).clamp(MIN_CAPACITY_NS, MAX_CAPACITY_NS)
    }
}
