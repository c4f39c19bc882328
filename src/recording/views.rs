//! A snapshot's rows as text: a tree, a flat table, or folded stacks.

use super::memory::Buffer;
use super::snapshot::{Row, Summary};
use crate::profile::{Estimate, Output, TableWriter, write_escaped, write_number};

const CALLS_WIDTH: usize = 12;
const TIME_WIDTH: usize = 10;
const SHARE_WIDTH: usize = 8;
const MAX_NAME_WIDTH: usize =
    TableWriter::MAX_LINE_WIDTH - CALLS_WIDTH - 5 * TIME_WIDTH - SHARE_WIDTH;
const TIME_DIGITS: u32 = 4;
/// A deeper row is indented as this one is, and shows its depth as a number.
const MAX_INDENTED_DEPTH: usize = 8;
const OVERHEAD_NAME: &[u8] = b"(overhead)";
const INCOMPLETE_NOTE: &[u8] = b"This report is incomplete: the recording ran out of memory.\n";
/// The leading bytes and the length of UTF-8 sequences that include every non-ASCII space.
const UNICODE_SPACE_PREFIXES: [(&[u8], usize); 5] = [
    (b"\xC2\xA0", 2),
    (b"\xE1\x9A\x80", 3),
    (b"\xE2\x80", 3),
    (b"\xE2\x81\x9F", 3),
    (b"\xE3\x80\x80", 3),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Tree,
    Flat,
    Folded,
}

impl View {
    /// `rows` are in preorder.
    pub fn write(self, rows: &[Row], summary: &Summary, output: Output<'_>) {
        match self {
            Self::Folded => write_folded(rows, summary, output),
            _ => write_table(rows, summary, self == Self::Flat, output),
        }
    }
}

/// Writes a row's indentation, and returns its width.
#[inline(never)]
fn write_indentation(depth: usize, output: Output<'_>) -> usize {
    let mut width = 0;
    let mut write = |bytes: &[u8]| {
        width += bytes.len();
        output(bytes);
    };
    (0..depth.min(MAX_INDENTED_DEPTH)).for_each(|_| write(b"  "));
    if depth > MAX_INDENTED_DEPTH {
        write(b"[");
        write_number(&mut write, depth as u64, 0);
        write(b"] ");
    }
    width
}

fn write_table(rows: &[Row], summary: &Summary, is_flat: bool, output: Output<'_>) {
    let widths = rows
        .iter()
        .map(|row| write_indentation(row.depth, &mut |_| ()) + TableWriter::measure_name(row.name));
    let name_width = widths
        .filter(|&width| width <= MAX_NAME_WIDTH)
        .fold(OVERHEAD_NAME.len(), usize::max);
    let mut table = TableWriter { output, name_width };
    table.write_name(b"zone", 0);
    table.write_text(b"calls", CALLS_WIDTH);
    for heading in [&b"total"[..], b"+/-", b"own", b"+/-"] {
        table.write_text(heading, TIME_WIDTH);
    }
    table.write_text(if is_flat { b"own %" } else { b"total %" }, SHARE_WIDTH);
    table.write_text(b"per call", TIME_WIDTH);
    table.end_line();
    for row in rows {
        let column = write_indentation(row.depth, table.output);
        table.write_name(row.name, column);
        table.write_quantity(b"", row.call_count, 0, b"", CALLS_WIDTH);
        write_time_and_error(&mut table, &row.total);
        write_time_and_error(&mut table, &row.own);
        table.write_share(
            if is_flat { row.own.ns } else { row.total.ns },
            summary.zoned_ns,
            SHARE_WIDTH,
        );
        // A call that began before the report's start has time, but is not counted.
        if let Some(ns) = row.total.ns.checked_div(row.call_count) {
            table.write_estimate(&Estimate { ns, ..row.total }, TIME_DIGITS, TIME_WIDTH);
        }
        table.end_line();
    }
    if rows
        .iter()
        .any(|row| row.own.is_upper_bound || row.total.is_upper_bound)
    {
        table.write_upper_bound_note();
    }
    if summary.is_incomplete {
        (table.output)(INCOMPLETE_NOTE);
    }
    table.write_name(OVERHEAD_NAME, 0);
    table.write_spaces(CALLS_WIDTH);
    table.write_time(b"", summary.overhead_ns, TIME_DIGITS, TIME_WIDTH);
    table.end_line();
}

#[inline(never)]
fn write_time_and_error(table: &mut TableWriter<'_>, estimate: &Estimate) {
    table.write_estimate(estimate, TIME_DIGITS, TIME_WIDTH);
    table.write_time(b"", estimate.error_ns, TIME_DIGITS, TIME_WIDTH);
}

fn write_folded(rows: &[Row], summary: &Summary, output: Output<'_>) {
    let path = Buffer::new(
        &b""[..],
        rows.iter().map(|row| row.depth + 1).max().unwrap_or(0),
    );
    if summary.is_incomplete || path.is_none() {
        output(b"# ");
        output(INCOMPLETE_NOTE);
    }
    let Some(mut path) = path else { return };
    for row in rows {
        if let Some(name) = path.get_mut(row.depth) {
            *name = row.name;
        }
        if row.own.ns != 0 {
            for (depth, name) in path.iter().take(row.depth + 1).enumerate() {
                output(if depth == 0 { b"" } else { b";" });
                write_frame_name(name, output);
            }
            output(b" ");
            write_number(output, row.own.ns, 0);
            output(b"\n");
        }
    }
}

#[inline(never)]
fn write_frame_name(name: &[u8], output: Output<'_>) {
    let quote: &[u8] = if needs_quotes(name) { b"\"" } else { b"" };
    output(quote);
    write_escaped(name, b';', &mut |bytes, _| output(bytes));
    output(quote);
}

/// Flame graph tools trim white space, take a last word that is a number for a second count, `#` for
/// the start of a comment, and an ending such as `_[k]` for an annotation.
fn needs_quotes(name: &[u8]) -> bool {
    let last_word = name.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
    last_word
        .iter()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'+'))
        || matches!(name, [b' ' | b'#' | b'"', ..] | [.., b'_', b'[', _, b']'])
        || UNICODE_SPACE_PREFIXES.iter().any(|(prefix, length)| {
            name.starts_with(prefix)
                || name
                    .get(name.len().wrapping_sub(*length)..)
                    .is_some_and(|end| end.starts_with(prefix))
        })
}
