//! The work clock: it advances by the time that one thread's own code takes, and excludes the time
//! that timing takes, which is the *overhead*.
//!
//! Reads divide a run into *intervals*. Each read names the [`Site`] whose interval it ends. The
//! [`Mode`] of an interval says how its length is found:
//!
//! - **Measured.** The time between two ordered reads, less the cost of a read.
//! - **Calibrating.** The same, with a fence on each side of the reads. Short windows of such
//!   intervals, at random moments, give each site's mean.
//! - **Estimated.** An ordered read would cost more than a short interval's work. So a site with a
//!   short mean gets that mean, and an unordered read only detects a stall, which is measured.
//! - **Sampled.** Where reads are dense and there is a timer, the thread stops reading the clock and
//!   only polls a word that the timer's interrupt changes. [`strata`] describes the estimator, and
//!   [`budget`] decides when it is cheaper than reading.

mod budget;
mod clock;
#[cfg(feature = "staticlib")]
pub mod hosted;
mod process;
mod random;
mod read_cost;
#[cfg(test)]
pub mod simulation;
mod site;
mod strata;
pub mod ticker;
mod timer;
mod totals;

#[allow(
    unused_imports,
    reason = "the C interface and recordings each use a part"
)]
pub use clock::{CALLS_PER_CHECK, Interval, Mode, OpenInterval, WorkClock};
pub use process::Process;
pub use random::Random;
pub use read_cost::{FIXED_POINT_SCALE, TimeSource};
#[allow(unused_imports, reason = "only the C interface uses STALL_NS")]
pub use site::{STALL_NS, Site};
#[allow(unused_imports, reason = "only the C interface uses the periods")]
pub use timer::{MAX_GROWN_PERIOD_NS, PERIOD_RANGE_NS, SamplingTimer, TimerState};
pub use totals::{Totals, compute_sampling_error_ns};
