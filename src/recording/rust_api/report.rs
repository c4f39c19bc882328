//! A recording's results, for Rust programs.

use core::fmt;
use core::time::Duration;
use std::string::{String, ToString};
use std::vec::Vec;

use crate::profile::write_to_formatter;
use crate::recording::snapshot::{Row, Snapshot, Summary};
use crate::recording::views::View;

/// Zones by the path on which they were entered, summed over threads. It prints as a table.
///
/// ```
/// let _recording = instrtime::record();
/// {
///     instrtime::zone!("load");
///     instrtime::zone!("decode");
/// }
/// for zone in instrtime::report().zones() {
///     println!("{}: {:?}, with {} inside", zone.name(), zone.total(), zone.children().len());
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Report {
    zones: Vec<ReportedZone>,
    view: View,
    /// The rows of `view`.
    rows: Vec<Row>,
    flat_rows: Vec<Row>,
    summary: Summary,
}

/// One zone of a [`Report`]. A call from inside itself, however indirect, counts with the outermost.
#[derive(Clone, Debug)]
pub struct ReportedZone {
    row: Row,
    children: Vec<ReportedZone>,
}

/// `rows` are in preorder.
fn build_tree(rows: &[Row]) -> Vec<ReportedZone> {
    // In reverse, the zones that await a parent form a stack, with the first child on top.
    let mut orphans: Vec<ReportedZone> = Vec::new();
    for &row in rows.iter().rev() {
        let children =
            core::iter::from_fn(|| orphans.pop_if(|zone| zone.row.depth > row.depth)).collect();
        orphans.push(ReportedZone { row, children });
    }
    orphans.reverse();
    orphans
}

impl Report {
    pub(super) fn new(snapshot: &Snapshot) -> Self {
        Self::from_rows(
            View::Tree,
            &snapshot.tree_rows,
            &snapshot.flat_rows,
            snapshot.summary,
        )
    }

    fn from_rows(view: View, rows: &[Row], flat_rows: &[Row], summary: Summary) -> Self {
        Self {
            zones: build_tree(rows),
            view,
            rows: rows.to_vec(),
            flat_rows: flat_rows.to_vec(),
            summary,
        }
    }

    /// The zones that were entered from no other, longest first.
    #[must_use]
    pub fn zones(&self) -> &[ReportedZone] {
        &self.zones
    }

    /// The same results with one zone for each name, whatever the path, sorted by own time.
    ///
    /// ```
    /// let report = instrtime::report().flat();
    /// if let Some(zone) = report.zones().first() {
    ///     println!("{} has the most own time", zone.name());
    /// }
    /// print!("{report}");
    /// ```
    #[must_use]
    pub fn flat(&self) -> Self {
        Self::from_rows(View::Flat, &self.flat_rows, &self.flat_rows, self.summary)
    }

    /// A line for each path, such as `load;decode 1500`, with its own nanoseconds. Flame graph tools
    /// read this. A name that they would misread, such as `pass 1`, is in double quotes.
    #[must_use]
    pub fn folded(&self) -> String {
        fmt::from_fn(|formatter| self.format_view(View::Folded, formatter)).to_string()
    }

    /// The time that timing itself took, which is in no zone.
    #[must_use]
    pub const fn overhead(&self) -> Duration {
        Duration::from_nanos(self.summary.overhead_ns)
    }

    /// Whether calls are missing because the recording ran out of memory.
    #[must_use]
    pub const fn is_incomplete(&self) -> bool {
        self.summary.is_incomplete
    }

    fn format_view(&self, view: View, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_to_formatter(formatter, |output| {
            view.write(&self.rows, &self.summary, output)
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.format_view(self.view, f)
    }
}

impl ReportedZone {
    /// The name in its `zone!` or `zoned!`.
    #[must_use]
    pub const fn name(&self) -> &'static str {
        match str::from_utf8(self.row.name) {
            Ok(name) => name,
            Err(_) => "",
        }
    }

    /// How often it was entered on this path. Each poll of a future is a call.
    #[must_use]
    pub const fn calls(&self) -> u64 {
        self.row.call_count
    }

    /// The time in which a call of it was open. Without recursion, that is its own time and its
    /// children's totals.
    #[must_use]
    pub const fn total(&self) -> Duration {
        Duration::from_nanos(self.row.total.ns)
    }

    /// The time in which it was the innermost open zone.
    #[must_use]
    pub const fn own(&self) -> Duration {
        Duration::from_nanos(self.row.own.ns)
    }

    /// A 95% bound on how far [`total`](Self::total) is from what the code takes when it is not timed.
    #[must_use]
    pub const fn total_error(&self) -> Duration {
        Duration::from_nanos(self.row.total.error_ns)
    }

    /// The same for [`own`](Self::own).
    #[must_use]
    pub const fn own_error(&self) -> Duration {
        Duration::from_nanos(self.row.own.error_ns)
    }

    /// A 95% bound on either time: the larger of the two.
    #[must_use]
    pub const fn error(&self) -> Duration {
        if self.row.own.error_ns > self.row.total.error_ns {
            self.own_error()
        } else {
            self.total_error()
        }
    }

    /// Whether either time is an upper bound. That is so where many short calls were not sampled:
    /// reading the clock that often slows the code around the reads.
    #[must_use]
    pub const fn is_upper_bound(&self) -> bool {
        self.row.own.is_upper_bound || self.row.total.is_upper_bound
    }

    /// The zones that were entered from it, longest first.
    #[must_use]
    pub fn children(&self) -> &[Self] {
        &self.children
    }
}
