//! A profile's results as a table.

use super::sort::{SortBuffer, SortEntry};
use super::statistics::Estimate;
use super::text::{Output, TableWriter};
use super::zone::{Entries, Zone};
use crate::atomic::Ordering::{Acquire, Release};

const ENTRIES_WIDTH: usize = 12;
const TIME_WIDTH: usize = 13;
const SHARE_WIDTH: usize = 8;
const MAX_NAME_WIDTH: usize =
    TableWriter::MAX_LINE_WIDTH - ENTRIES_WIDTH - 2 * TIME_WIDTH - SHARE_WIDTH;
const TIME_DIGITS: u32 = 8;
const OVERHEAD_NAME: &[u8] = b"(overhead)";
/// The sort entries on the stack. Under a page, or Windows would need a stack probe from its C runtime.
const STACK_ENTRY_COUNT: usize = 128;

pub struct Table<'a> {
    pub elapsed_ns: u64,
    pub overhead_ns: u64,
    pub estimate: &'a dyn Fn(&Zone) -> Estimate,
}

impl Table<'_> {
    /// Writes the zones of an array, which are sorted in their own `sort_entry` fields.
    #[allow(dead_code, reason = "only the C interface has arrays")]
    pub fn write_array<'z>(
        &self,
        zone_count: usize,
        get_zone: &dyn Fn(usize) -> Option<&'z Zone>,
        output: Output<'_>,
    ) {
        let zones = (0..zone_count).filter_map(get_zone);
        // An array with no used zone may be in read-only memory. Acquire and release: as any lock.
        let lock = get_zone(0).filter(|_| {
            zones
                .clone()
                .filter(is_used)
                .nth(STACK_ENTRY_COUNT)
                .is_some()
        });
        match lock.filter(|zone| !zone.sort_lock.swap(true, Acquire)) {
            Some(first_zone) => {
                let buffer = SortBuffer {
                    capacity: zone_count,
                    get_entry: &|index| get_zone(index).map(|zone| &zone.sort_entry),
                };
                self.write_with_buffer(zones, &buffer, output);
                first_zone.sort_lock.store(false, Release);
            }
            None => self.write(zones, output),
        }
    }

    pub fn write<'z>(&self, zones: impl Iterator<Item = &'z Zone> + Clone, output: Output<'_>) {
        let entries = cfg_select! {
            feature = "std" => (0..zones.clone().count().max(2)).map(|_| SortEntry::new()).collect::<std::vec::Vec<_>>(),
            _ => [const { SortEntry::new() }; STACK_ENTRY_COUNT],
        };
        self.write_with_buffer(
            zones,
            &SortBuffer {
                capacity: entries.len(),
                get_entry: &|index| entries.get(index),
            },
            output,
        );
    }

    /// Writes the zones that were used, then what they leave of the elapsed time, then the total.
    #[allow(unsafe_code)]
    #[inline(never)]
    fn write_with_buffer<'z>(
        &self,
        zones: impl Iterator<Item = &'z Zone> + Clone,
        buffer: &SortBuffer<'_>,
        output: Output<'_>,
    ) {
        let zones = zones.filter(is_used);
        let (mut name_width, mut zoned_ns, mut zone_count) = (OVERHEAD_NAME.len(), 0_u64, 0);
        for zone in zones.clone() {
            let width = TableWriter::measure_name(zone.get_name_bytes());
            name_width = name_width.max(if width <= MAX_NAME_WIDTH { width } else { 0 });
            (zoned_ns, zone_count) = (zoned_ns.saturating_add(zone.get_ns()), zone_count + 1);
        }
        let other_ns = self
            .elapsed_ns
            .checked_sub(zoned_ns.saturating_add(self.overhead_ns));
        let total_ns = other_ns.map_or(zoned_ns, |_| self.elapsed_ns);
        let mut table = TableWriter { output, name_width };
        table.write_name(b"zone", 0);
        table.write_text(b"entries", ENTRIES_WIDTH);
        table.write_text(b"time", TIME_WIDTH);
        table.write_text(b"share", SHARE_WIDTH);
        table.write_text(b"+/- (95%)", TIME_WIDTH);
        table.end_line();

        let mut has_upper_bound = false;
        let keys = zones.map(|zone| {
            (
                !zone.get_ns(),
                core::ptr::from_ref(zone).expose_provenance() as u64,
            )
        });
        // `zone_count` ends the passes even if other threads keep changing the times.
        buffer.visit_in_order(keys, zone_count, |(_, address)| {
            // SAFETY: every key holds the address of one of `zones`, which outlive this call.
            let zone = unsafe { &*core::ptr::with_exposed_provenance::<Zone>(address as usize) };
            let estimate = (self.estimate)(zone);
            has_upper_bound |= estimate.is_upper_bound;
            write_zone_row(&mut table, zone, &estimate, total_ns);
        });
        if let Some(other_ns) = other_ns {
            write_sum_row(&mut table, b"(other)", other_ns, total_ns);
            write_sum_row(&mut table, OVERHEAD_NAME, self.overhead_ns, total_ns);
        }
        write_sum_row(&mut table, b"(total)", total_ns, total_ns);
        if has_upper_bound {
            table.write_upper_bound_note();
        }
        if other_ns.is_none() {
            (table.output)(
                b"These zones hold more than this profile's time, so shares are of their sum.\n",
            );
        }
    }
}

fn is_used(zone: &&Zone) -> bool {
    zone.get_ns() != 0 || zone.entries().count() != 0
}

#[inline(never)]
fn write_zone_row(table: &mut TableWriter<'_>, zone: &Zone, estimate: &Estimate, total_ns: u64) {
    let entries = zone.entries();
    table.write_name(zone.get_name_bytes(), 0);
    table.write_quantity(
        if matches!(entries, Entries::Estimated(_)) {
            b"~"
        } else {
            b""
        },
        entries.count(),
        0,
        b"",
        ENTRIES_WIDTH,
    );
    table.write_estimate(estimate, TIME_DIGITS, TIME_WIDTH);
    table.write_share(estimate.ns, total_ns, SHARE_WIDTH);
    table.write_time(b"", estimate.error_ns, TIME_DIGITS, TIME_WIDTH);
    table.end_line();
}

#[inline(never)]
fn write_sum_row(table: &mut TableWriter<'_>, name: &[u8], ns: u64, total_ns: u64) {
    table.write_name(name, 0);
    table.write_spaces(ENTRIES_WIDTH);
    table.write_time(b"", ns, TIME_DIGITS, TIME_WIDTH);
    table.write_share(ns, total_ns, SHARE_WIDTH);
    table.end_line();
}

#[cfg(test)]
mod tests {
    use super::{Entries, Estimate, Table, Zone};

    fn format_table(elapsed_ns: u64) -> String {
        let zones = ["io", "", "unused", "größenwahn!"].map(Zone::new);
        let results = [
            (40_005, Entries::Counted(3)),
            (999, Entries::Counted(1)),
            (0, Entries::Counted(0)),
            (1_500_000_000, Entries::Estimated(4_096)),
        ];
        for (zone, (ns, entries)) in zones.iter().zip(results) {
            zone.add_shared_time(ns, 0);
            zone.add_calls(entries);
        }
        let estimate = &|zone: &Zone| Estimate {
            ns: zone.get_ns(),
            error_ns: zone.get_ns() / 40,
            is_upper_bound: false,
        };
        let mut text = Vec::new();
        Table {
            elapsed_ns,
            overhead_ns: 225_000_000,
            estimate,
        }
        .write(zones.iter(), &mut |bytes| text.extend(bytes));
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn used_zones_are_sorted_by_time_and_each_time_has_its_unit() {
        assert_eq!(
            format_table(2_250_000_000),
            "zone            entries         time   share    +/- (95%)\n\
             größenwahn!       ~4096     1.500 s    66.7%    37.500 ms\n\
             io                    3    40.005 us    0.0%     1.000 us\n\
             (none)                1       999 ns    0.0%        24 ns\n\
             (other)                   524.958 ms   23.3%\n\
             (overhead)                225.000 ms   10.0%\n\
             (total)                     2.250 s   100.0%\n"
        );
    }

    #[test]
    fn shares_are_of_the_zones_sum_if_that_exceeds_the_elapsed_time() {
        let table = format_table(300_000_000);
        assert!(table.contains("1.500 s   100.0%    37") && table.ends_with("of their sum.\n"));
        assert!(!table.contains("(other)"));
    }
}
