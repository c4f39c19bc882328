//! One thread's recorder, and the slow path of entering and leaving a zone.

use core::cell::{Cell, UnsafeCell};

use super::fast_path::{ThreadFastPath, poll_after_transition};
use super::memory::Arena;
use super::node::{CACHE_SLOTS, Node};
use super::progress::{Progress, ThreadTotals};
use super::stack::{Call, CallStack};
use super::tree::CallTree;
use crate::profile::ZoneAccumulator;
use crate::work_clock::{CALLS_PER_CHECK, Process, WorkClock};

/// Each recorder's zones are its own, so all can use one key.
const THREAD_KEY: usize = 4;

/// A thread owns it from `start` to `stop`. A later thread then continues with the same tree.
///
/// Methods are for the owning thread alone, which does not reenter them: they call none of the program's
/// code, and zones are not for signal handlers.
#[repr(C)]
pub struct Recorder {
    pub fast_path: ThreadFastPath,
    pub progress: Progress,
    pub root: &'static Node,
    // For the holder of the report lock.
    pub last_totals: Cell<ThreadTotals>,
    /// What they gained during recordings, and no report has taken.
    pub recorded_totals: Cell<ThreadTotals>,
    pub reported_node_count: Cell<usize>,
    state: UnsafeCell<State>,
}

struct State {
    accumulator: ZoneAccumulator<'static>,
    calls: Calls,
}

struct Calls {
    tree: CallTree,
    stack: CallStack,
    /// Incremented for each identifier and each position that the slow path creates.
    generation: u64,
}

impl Recorder {
    pub fn new(arena: Arena) -> Option<Self> {
        let tree = CallTree::new(arena)?;
        Some(Self {
            fast_path: ThreadFastPath::new(),
            progress: Progress::default(),
            root: tree.root,
            last_totals: Cell::default(),
            recorded_totals: Cell::default(),
            reported_node_count: Cell::new(0),
            state: UnsafeCell::new(State {
                accumulator: ZoneAccumulator::new(),
                calls: Calls {
                    stack: CallStack::new(tree.root),
                    tree,
                    generation: 0,
                },
            }),
        })
    }

    #[inline(always)]
    fn with_state<T>(&self, action: impl FnOnce(&mut State) -> T) -> T {
        // SAFETY: only the owning thread calls this, and no action calls it again.
        action(unsafe { &mut *self.state.get() })
    }

    /// Runs `action` on the whole stack, and publishes the new state to the fast path and to reports.
    #[inline(always)]
    fn update(&self, action: impl FnOnce(&mut State)) {
        self.with_state(
            #[inline(always)]
            |state| {
                self.progress.begin_update();
                state.drain_fast_stack(&self.fast_path);
                action(state);
                state.reset_fast_path(&self.fast_path);
                self.progress.end_update(&state.accumulator);
            },
        );
    }

    #[inline(never)]
    fn update_out_of_line(&self, action: &mut dyn FnMut(&mut State)) {
        self.update(action);
    }

    pub fn start(&self) {
        self.update_out_of_line(&mut |state| state.accumulator.start(THREAD_KEY, false, &Process));
    }

    /// Also closes the calls that are still open.
    pub fn stop(&self) {
        self.update_out_of_line(&mut |State { accumulator, calls }| {
            accumulator.stop(Some(&calls.stack.get_top_node().zone), &Process);
            calls.stack.truncate(0, accumulator.clock.get_work_ns());
        });
    }

    /// Brings the zones' counters up to now.
    pub fn flush(&self) {
        self.read_clock(false, &mut |_, _| ());
        self.update_out_of_line(&mut |state| state.accumulator.distribute_residual());
    }

    pub fn record_overhead_sample(&self) {
        self.read_clock(true, &mut |_, _| ());
    }

    #[inline(never)]
    fn read_clock(
        &self,
        is_in_overhead: bool,
        change_stack: &mut dyn FnMut(&mut Calls, &mut WorkClock),
    ) {
        self.update(|state| state.read_clock(is_in_overhead, change_stack));
    }

    /// Returns the call's identifier, or `None` if it needs [`enter`](Self::enter).
    #[inline(always)]
    pub fn try_enter(&self, callsite: usize, cache_index: usize) -> Option<u64> {
        self.fast_path
            .try_enter(callsite, cache_index, || self.record_overhead_sample())
    }

    /// Returns false if the call needs [`exit`](Self::exit).
    #[inline(always)]
    pub fn try_exit(&self, call_id: u64) -> bool {
        self.fast_path
            .try_exit(call_id, || self.record_overhead_sample())
    }

    /// Returns the call's identifier, or 0 if there is no memory for it.
    #[inline(always)]
    pub fn enter<'a>(
        &self,
        callsite: usize,
        cache_index: usize,
        get_name: impl Fn() -> &'a [u8],
    ) -> u64 {
        if !self.fast_path.get_timer_state().has_expired() {
            self.fill_cache(callsite, cache_index);
            if let Some(call_id) = self.try_enter(callsite, cache_index) {
                return call_id;
            }
        }
        let mut call_id = 0;
        self.update(
            #[inline(always)]
            |state| {
                state.read_clock(
                    false,
                    #[inline(always)]
                    |calls, clock| {
                        calls.generation += 1;
                        let id = ThreadFastPath::create_call_id(calls.generation);
                        if let Some(node) = calls.push(clock, callsite, &get_name, id) {
                            call_id = id;
                            if node.count_call(true) {
                                clock.record_skipped_reads(2 * CALLS_PER_CHECK);
                            }
                        }
                    },
                );
            },
        );
        call_id
    }

    /// The current node is hot, since the thread is being sampled.
    #[inline(always)]
    fn fill_cache(&self, callsite: usize, cache_index: usize) {
        if let Some(parent) = self.fast_path.get_top_node()
            && let Some(child) =
                self.with_state(|state| state.calls.tree.find_child(parent, callsite))
            && child.zone.is_hot()
        {
            let entry = &parent.cache[cache_index % CACHE_SLOTS];
            entry.callsite.set(callsite);
            entry.node.set(Some(child));
        }
    }

    /// Closes that call and those opened after it, unless it is closed.
    #[inline(always)]
    pub fn exit(&self, call_id: u64) {
        self.close_calls(|stack| stack.find_call(call_id));
    }

    /// `get_depth` returns the number of calls that stay open, or `None` for all.
    #[inline(always)]
    fn close_calls(&self, get_depth: impl FnOnce(&CallStack) -> Option<usize>) {
        self.update(
            #[inline(always)]
            |state| {
                let Some(depth) = get_depth(&state.calls.stack) else {
                    return;
                };
                let clock = &state.accumulator.clock;
                if clock
                    .get_timer_state()
                    .is_some_and(|timer| !timer.has_expired())
                    && state.calls.stack.get_node(depth).zone.is_hot()
                {
                    return state.calls.stack.truncate(depth, clock.get_work_ns());
                }
                state.read_clock(
                    false,
                    #[inline(always)]
                    |calls, clock| calls.stack.truncate(depth, clock.get_work_ns()),
                );
            },
        );
        if let Some(timer) = self.with_state(|state| state.accumulator.clock.get_timer_state()) {
            poll_after_transition(timer, || self.record_overhead_sample());
        }
    }
}

/// For futures, which close their open calls while they wait.
#[cfg(feature = "std")]
impl Recorder {
    /// Returns the number of open calls.
    #[inline(always)]
    pub fn get_depth(&self) -> usize {
        self.with_state(|state| state.calls.stack.get_calls().len())
            + self.fast_path.iterate_calls().len()
    }

    /// `index` is 0 for the outermost call.
    pub fn get_call(&self, index: usize) -> Option<Call> {
        self.update_out_of_line(&mut |_| ());
        self.with_state(|state| state.calls.stack.get_calls().get(index).copied())
    }

    pub fn truncate_stack(&self, depth: usize) {
        self.close_calls(|_| Some(depth));
    }

    /// Opens a call again, under the current node, without counting it.
    pub fn reopen_call(&self, name: &'static [u8], call_id: u64) {
        self.read_clock(false, &mut |calls, clock| {
            _ = calls.push(clock, name.as_ptr().addr(), || name, call_id)
        });
    }
}

impl State {
    /// The work clock has not advanced since the fast path pushed these calls.
    #[inline(always)]
    fn drain_fast_stack(&mut self, fast_path: &ThreadFastPath) {
        for call in fast_path.iterate_calls().flatten() {
            core::hint::cold_path();
            self.calls.stack.push(
                &mut self.calls.tree.arena,
                call,
                self.accumulator.clock.get_work_ns(),
            );
        }
    }

    #[inline(always)]
    fn reset_fast_path(&mut self, fast_path: &ThreadFastPath) {
        self.calls.generation += 1;
        fast_path.reset(
            self.calls.stack.get_top_node(),
            self.accumulator.clock.get_timer_state(),
            self.calls.generation,
        );
    }

    /// Ends the current interval, and begins one in the node that `change_stack` leaves on top.
    #[inline(always)]
    fn read_clock(
        &mut self,
        is_in_overhead: bool,
        change_stack: impl FnOnce(&mut Calls, &mut WorkClock),
    ) {
        let Self { accumulator, calls } = self;
        accumulator.switch(
            Some(&calls.stack.get_top_node().zone),
            is_in_overhead,
            &Process,
            #[inline(always)]
            |clock, _| {
                change_stack(calls, clock);
                calls.stack.get_top_node().zone.requires_measurement()
            },
        );
    }
}

impl Calls {
    /// Returns the node that was entered, or `None` if there is no memory.
    #[inline(always)]
    fn push<'a>(
        &mut self,
        clock: &mut WorkClock,
        callsite: usize,
        get_name: impl FnOnce() -> &'a [u8],
        id: u64,
    ) -> Option<&'static Node> {
        let parent = self.stack.get_top_node();
        let node = self.tree.find_child(parent, callsite).or_else(|| {
            clock.exclude_time_since_read();
            self.tree.add_edge(parent, callsite, get_name())
        })?;
        self.stack
            .push(&mut self.tree.arena, Call { node, id }, clock.get_work_ns())
            .map(|()| node)
    }
}
