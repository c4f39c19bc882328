//! Stopwatches, and the pipeline behind profiles and recordings:
//!
//! ```text
//! work clock -> ZoneAccumulator -> Zone counters -> Statistics -> Estimate -> TableWriter
//! ```

mod accumulator;
mod fast_path;
mod guard_stack;
mod handle;
mod overhead;
mod pool;
mod sort;
mod statistics;
mod stopwatch;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod zone;

pub use handle::{Outer, Profile, Stay};
pub use stopwatch::{Lap, Stopwatch};
pub use zone::{Entries, Zone};
#[cfg(any(feature = "staticlib", feature = "std"))]
#[allow(unused_imports, reason = "only `Report` writes to a formatter")]
pub use {
    accumulator::ZoneAccumulator,
    sort::sort_by_index,
    statistics::{ErrorModel, Estimate, RandomTotals, Statistics, scale},
    text::{Output, TableWriter, write_escaped, write_number, write_to_formatter},
};
#[cfg(feature = "staticlib")]
pub use {
    fast_path::{FastPathState, SAMPLING_PHASE_INCREMENT},
    guard_stack::{GUARD_SLOTS, GuardStack},
    statistics::compute_share_error_ns,
    zone::{HOT, SHARED},
};
