//! Recordings from Rust.

mod future;
mod guard;
mod macros;
mod report;

pub use future::Zoned;
pub use guard::{Callsite, ZoneGuard};
pub use report::{Report, ReportedZone};

use super::control::{start_recording, stop_recording, take_snapshot};

/// Keeps zones being timed until it is dropped. See [`record`].
#[derive(Debug)]
#[must_use = "recording stops when this is dropped"]
pub struct Recording(());

/// Times every thread's [`zone!`](crate::zone)s for as long as the result is held.
///
/// Several can be held at once, and a later one continues the same [`report`]. On Linux, a thread whose
/// zones are dense is sampled, with no signal and no thread: see [`set_sampling`](crate::set_sampling).
///
/// ```
/// let recording = instrtime::record();
/// {
///     instrtime::zone!("startup");
/// }
/// drop(recording);
/// print!("{}", instrtime::report());
/// ```
pub fn record() -> Recording {
    start_recording();
    Recording(())
}

impl Drop for Recording {
    fn drop(&mut self) {
        stop_recording();
    }
}

/// All that has been recorded, by running threads and by threads that have exited.
///
/// Any thread can call it at any time. A zone that is still open counts up to now, so one that is
/// blocked shows. Another thread's sampled time can lack its last two milliseconds.
#[must_use]
pub fn report() -> Report {
    Report::new(&take_snapshot(false))
}

/// [`report`], which also clears the results: the next one holds only what comes after this.
///
/// A sample stands for up to 2 ms around it, so a report that starts within that time can give it to
/// a zone that has no call there.
pub fn take_report() -> Report {
    Report::new(&take_snapshot(true))
}
