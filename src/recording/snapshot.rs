//! Merges all threads' trees into rows, with each time normalized and bounded once. Everything here
//! requires the report lock.

use core::cell::Cell;
use core::ptr;

use super::hash_table::{Entry, find_entry, find_name_key};
use super::memory::Buffer;
use super::node::{Counters, Node, ReportState};
use super::progress::ThreadTotals;
use super::thread::Recorder;
use crate::atomic::Ordering::Relaxed;
use crate::profile::{ErrorModel, Estimate, Statistics, scale, sort_by_index};
use crate::work_clock::{Process, TimeSource};

#[derive(Clone, Copy, Debug, Default)]
pub struct Row {
    pub name: &'static [u8],
    pub depth: usize,
    pub call_count: u64,
    pub total: Estimate,
    pub own: Estimate,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// The sum of all zones' own times.
    pub zoned_ns: u64,
    pub overhead_ns: u64,
    pub is_incomplete: bool,
}

pub struct Snapshot {
    /// In preorder, with siblings by descending total.
    pub tree_rows: Buffer<Row>,
    /// One for each name, by descending own time.
    pub flat_rows: Buffer<Row>,
    pub summary: Summary,
}

/// Brings the report state of `recorder` and its nodes up to date.
pub fn read_recorder(recorder: &'static Recorder, was_recording: bool) {
    let reading = recorder.progress.read(&recorder.fast_path);
    let (last_totals, mut recorded_totals) = (
        recorder.last_totals.replace(reading.totals),
        recorder.recorded_totals.get(),
    );
    if was_recording {
        recorded_totals.add_difference(&last_totals, &reading.totals);
        recorder.recorded_totals.set(recorded_totals);
    }
    let mut node_count = 0;
    for node in recorder.root.iterate_from() {
        let mut statistics = node.zone.get_statistics();
        let earned_ns = reading
            .earned_ns
            .iter()
            .filter(|earned| earned.0 == ptr::from_ref(&node.zone).addr());
        statistics.ns = earned_ns.fold(statistics.ns, |ns, earned| ns.max(earned.1));
        let (open_ns, name_open_ns) = (
            node.open_time.get_ns(reading.work_ns),
            node.name_open_time.get_ns(reading.work_ns),
        );
        let mut state = node.report_state.get();
        state.add_reading(
            &Counters {
                statistics,
                open_ns,
                name_open_ns,
            },
            was_recording,
        );
        node.report_state.set(state);
        node_count += 1;
    }
    recorder.reported_node_count.set(node_count);
}

pub fn discard_recorded(recorder: &'static Recorder) {
    recorder
        .root
        .iterate_from()
        .for_each(|node| take_recorded(&node.report_state, 0));
    recorder.recorded_totals.take();
}

/// Clears what has been recorded, except for `remaining_ns`.
#[inline(never)]
fn take_recorded(state: &Cell<ReportState>, remaining_ns: u64) {
    let mut new_state = state.get();
    new_state.recorded = Counters {
        statistics: Statistics {
            ns: remaining_ns,
            ..Statistics::default()
        },
        ..Counters::default()
    };
    state.set(new_state);
}

/// Returns the nodes that have been read, without the root.
fn iterate_reported_nodes(recorder: &'static Recorder) -> impl Iterator<Item = &'static Node> {
    recorder
        .root
        .iterate_from()
        .take(recorder.reported_node_count.get())
        .skip(1)
}

/// A path, or a name, summed over threads.
#[derive(Clone, Copy, Default)]
struct MergedZone {
    name: &'static [u8],
    own: Statistics,
    total: Statistics,
    /// The calls that it made, which also disturb its own time.
    child_call_count: u64,
    open_ns: u64,
    is_in_cycle: bool,
    /// For a name: the longest total of its paths.
    max_path_ns: u64,
    // The rest is for a path.
    parent_index: usize,
    name_index: usize,
    depth: usize,
    /// The rows of its subtree, which is 0 if that was not used.
    row_count: usize,
    next_row_index: usize,
}

impl MergedZone {
    #[inline(never)]
    fn to_row(self, model: &ErrorModel) -> Row {
        let call_count = self.own.call_count.wrapping_add(self.child_call_count);
        Row {
            name: self.name,
            depth: self.depth.saturating_sub(1),
            call_count: self.own.call_count,
            total: model.estimate(&self.total),
            own: model.estimate(&Statistics {
                call_count,
                ..self.own
            }),
        }
    }
}

/// Index 0 is unused in `names`, and is the root in `paths`. A parent has a lower index than its children.
struct MergedTree {
    paths: Buffer<MergedZone>,
    names: Buffer<MergedZone>,
    path_count: usize,
    name_count: usize,
    path_entries: Buffer<Entry>,
    name_entries: Buffer<Entry>,
    /// Scratch space for sorting.
    order: Buffer<usize>,
}

impl Snapshot {
    /// No thread's zones get more than `max_thread_ns`. If `is_taken`, what is reported is cleared.
    pub fn new(
        recorders: impl Iterator<Item = &'static Recorder> + Clone,
        max_thread_ns: u64,
        is_taken: bool,
        has_lost_calls: bool,
    ) -> Self {
        Self::try_new(recorders, max_thread_ns, is_taken, has_lost_calls).unwrap_or(Self {
            tree_rows: Buffer::EMPTY,
            flat_rows: Buffer::EMPTY,
            summary: Summary {
                is_incomplete: true,
                ..Summary::default()
            },
        })
    }

    fn try_new(
        recorders: impl Iterator<Item = &'static Recorder> + Clone,
        max_thread_ns: u64,
        is_taken: bool,
        is_incomplete: bool,
    ) -> Option<Self> {
        let mut tree = MergedTree::new(
            recorders
                .clone()
                .map(|recorder| recorder.reported_node_count.get())
                .sum::<usize>()
                + 1,
        )?;
        let mut totals = ThreadTotals::default();
        for recorder in recorders {
            totals.add_difference(&ThreadTotals::default(), &recorder.recorded_totals.get());
            tree.add_recorder(recorder, max_thread_ns, is_taken)?;
        }
        let model = ErrorModel {
            random_totals: totals.random_totals,
            min_sampling_error_ns: totals.min_sampling_error_ns,
            read_cost: Process.get_read_costs().unfenced,
        };
        tree.compute_totals()?;
        let summary = Summary {
            zoned_ns: tree.paths.first()?.total.ns,
            overhead_ns: totals.overhead_ns,
            is_incomplete,
        };
        Some(Self {
            tree_rows: tree.create_tree_rows(&model)?,
            flat_rows: tree.create_flat_rows(&model)?,
            summary,
        })
    }
}

impl MergedTree {
    fn new(capacity: usize) -> Option<Self> {
        let entry_count = capacity.checked_mul(2)?.checked_next_power_of_two()?;
        Some(Self {
            paths: Buffer::new(MergedZone::default(), capacity)?,
            names: Buffer::new(MergedZone::default(), capacity)?,
            path_count: 1,
            name_count: 1,
            path_entries: Buffer::new(Entry::default(), entry_count)?,
            name_entries: Buffer::new(Entry::default(), entry_count)?,
            order: Buffer::new(0, capacity)?,
        })
    }

    fn add_recorder(
        &mut self,
        recorder: &'static Recorder,
        max_thread_ns: u64,
        is_taken: bool,
    ) -> Option<()> {
        let get_recorded_ns = |node: &Node| node.report_state.get().recorded.statistics.ns;
        let thread_ns = iterate_reported_nodes(recorder)
            .map(get_recorded_ns)
            .fold(0, u64::saturating_add);
        for node in iterate_reported_nodes(recorder) {
            // A sample's weight arrives up to a period late, so it can include time from before the last
            // report was taken. Any excess over the elapsed time is left for the next one.
            let ns = scale(get_recorded_ns(node), max_thread_ns, thread_ns);
            self.add_node(node, ns)?;
            if is_taken {
                take_recorded(&node.report_state, get_recorded_ns(node) - ns);
            }
        }
        if is_taken {
            recorder.recorded_totals.take();
        }
        Some(())
    }

    #[inline(never)]
    fn add_node(&mut self, node: &'static Node, ns: u64) -> Option<()> {
        let mut state = node.report_state.get();
        state.merged_name_index = match node.first_with_name {
            Some(name_node) => name_node.report_state.get().merged_name_index,
            None => {
                let get_name =
                    |index: usize| self.names.get(index).map_or(&b""[..], |name| name.name);
                let key = find_name_key(&mut self.name_entries, node.get_name(), &get_name);
                get_or_add_index(&mut self.name_entries, key, &mut self.name_count)?
            }
        };
        let parent_index = node.parent?.report_state.get().merged_index;
        state.merged_index = get_or_add_index(
            &mut self.path_entries,
            (parent_index, state.merged_name_index),
            &mut self.path_count,
        )?;
        node.report_state.set(state);

        let name = self.names.get_mut(state.merged_name_index)?;
        name.name = node.get_name();
        name.open_ns = name.open_ns.wrapping_add(state.recorded.name_open_ns);
        let path = self.paths.get_mut(state.merged_index)?;
        (path.name, path.parent_index, path.name_index) =
            (node.get_name(), parent_index, state.merged_name_index);
        path.own.add(&Statistics {
            ns,
            ..state.recorded.statistics
        });
        path.open_ns = path.open_ns.wrapping_add(state.recorded.open_ns);
        path.is_in_cycle |= node.is_in_cycle.load(Relaxed);
        Some(())
    }

    #[inline(never)]
    fn compute_totals(&mut self) -> Option<()> {
        for index in (1..self.path_count).rev() {
            let parent_index = self.paths.get(index)?.parent_index;
            let [path, parent] = self.paths.get_disjoint_mut([index, parent_index]).ok()?;
            path.total.add(&path.own);
            let is_open_in_cycle = path.is_in_cycle && path.open_ns != 0;
            path.row_count += usize::from(
                path.row_count != 0
                    || path.total.ns != 0
                    || path.total.call_count != 0
                    || is_open_in_cycle,
            );
            parent.total.add(&path.total);
            parent.child_call_count = parent.child_call_count.wrapping_add(path.own.call_count);
            parent.row_count += path.row_count;
        }
        for index in 1..self.path_count {
            let parent_index = self.paths.get(index)?.parent_index;
            let [path, parent] = self.paths.get_disjoint_mut([index, parent_index]).ok()?;
            path.depth = parent.depth + 1;
            if path.is_in_cycle && path.open_ns > path.total.ns {
                path.total = parent.total.scale_to(path.open_ns.min(parent.total.ns));
            }
            let name = self.names.get_mut(path.name_index)?;
            name.own.add(&path.own);
            name.total.add(&path.total);
            name.child_call_count = name.child_call_count.wrapping_add(path.child_call_count);
            name.is_in_cycle |= path.is_in_cycle;
            name.max_path_ns = name.max_path_ns.max(path.total.ns);
            name.row_count += path.row_count;
        }
        let zoned_ns = self.paths.first()?.total.ns;
        // In a cycle, several paths with one name can be open at once.
        for name in self.names.iter_mut().filter(|name| name.is_in_cycle) {
            name.total = name.total.scale_to(
                name.open_ns
                    .max(name.max_path_ns)
                    .max(name.own.ns)
                    .min(name.total.ns)
                    .min(zoned_ns),
            );
        }
        Some(())
    }

    #[inline(never)]
    fn create_tree_rows(&mut self, model: &ErrorModel) -> Option<Buffer<Row>> {
        let mut rows = Buffer::new(Row::default(), self.paths.first()?.row_count)?;
        let get_key = |path: &MergedZone| (path.parent_index as u64, !path.total.ns);
        // A parent is placed before its children, since its own parent has a lower index than it has.
        for &index in sort_used_zones(&self.paths, &mut self.order, &get_key) {
            let parent_index = self.paths.get(index)?.parent_index;
            let [path, parent] = self.paths.get_disjoint_mut([index, parent_index]).ok()?;
            *rows.get_mut(parent.next_row_index)? = path.to_row(model);
            path.next_row_index = parent.next_row_index + 1;
            parent.next_row_index += path.row_count;
        }
        Some(rows)
    }

    #[inline(never)]
    fn create_flat_rows(&mut self, model: &ErrorModel) -> Option<Buffer<Row>> {
        let order = sort_used_zones(&self.names, &mut self.order, &|name| {
            (!name.own.ns, !name.total.ns)
        });
        let mut rows = Buffer::new(Row::default(), order.len())?;
        for (row, &index) in rows.iter_mut().zip(order) {
            *row = self.names.get(index)?.to_row(model);
        }
        Some(rows)
    }
}

/// Returns the index that is stored under `key`, after storing the next one there if it has none.
#[inline(never)]
fn get_or_add_index(
    entries: &mut [Entry],
    key: (usize, usize),
    count: &mut usize,
) -> Option<usize> {
    let entry = find_entry(entries, key)?;
    if entry.value == 0 {
        *entry = Entry { key, value: *count };
        *count += 1;
    }
    Some(entry.value)
}

/// Fills the start of `order` with the indexes of the zones that have rows, by ascending key.
#[inline(never)]
fn sort_used_zones<'a>(
    zones: &[MergedZone],
    order: &'a mut [usize],
    get_key: &dyn Fn(&MergedZone) -> (u64, u64),
) -> &'a [usize] {
    let used_indexes = zones
        .iter()
        .enumerate()
        .skip(1)
        .filter(|(_, zone)| zone.row_count != 0);
    let length = order
        .iter_mut()
        .zip(used_indexes)
        .map(|(slot, (index, _))| *slot = index)
        .count();
    let cells = Cell::from_mut(order).as_slice_of_cells();
    let get_key_at = |position: usize| {
        cells
            .get(position)
            .and_then(|index| zones.get(index.get()))
            .map_or((0, 0), get_key)
    };
    sort_by_index(length, &get_key_at, &|first, second| {
        if let (Some(first), Some(second)) = (cells.get(first), cells.get(second)) {
            first.set(second.replace(first.get()));
        }
    });
    order.get(..length).unwrap_or_default()
}
