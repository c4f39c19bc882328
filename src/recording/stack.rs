//! The open calls of one thread that the slow path has seen. Later ones are in the fast path's stack.

use core::mem::MaybeUninit;
use core::ptr::NonNull;

use super::memory::Arena;
use super::node::Node;

const INITIAL_CAPACITY: usize = 64;

#[derive(Clone, Copy)]
pub struct Call {
    pub node: &'static Node,
    /// What the call's guard holds. Never 0.
    pub id: u64,
}

pub struct CallStack {
    root: &'static Node,
    /// The first `depth` are initialized.
    calls: &'static mut [MaybeUninit<Call>],
    depth: usize,
}

impl CallStack {
    pub const fn new(root: &'static Node) -> Self {
        Self {
            root,
            calls: &mut [],
            depth: 0,
        }
    }

    #[inline(always)]
    pub fn get_calls(&self) -> &[Call] {
        // SAFETY: the first `depth` elements of `calls` exist and are initialized.
        unsafe { core::slice::from_raw_parts(self.calls.as_ptr().cast(), self.depth) }
    }

    /// Returns the node that is current when `depth` calls are open.
    #[inline(always)]
    pub fn get_node(&self, depth: usize) -> &'static Node {
        self.get_calls()
            .get(depth.wrapping_sub(1))
            .map_or(self.root, |call| call.node)
    }

    #[inline(always)]
    pub fn get_top_node(&self) -> &'static Node {
        self.get_node(self.depth)
    }

    /// Returns the number of calls that were opened before that one, if it is open.
    #[inline(always)]
    pub fn find_call(&self, call_id: u64) -> Option<usize> {
        self.get_calls().iter().rposition(|call| call.id == call_id)
    }

    /// Returns `None` if there is no memory. The call then counts as closed.
    #[inline(always)]
    pub fn push(&mut self, arena: &mut Arena, call: Call, work_ns: u64) -> Option<()> {
        if self.depth == self.calls.len() {
            self.grow(arena)?;
        }
        self.calls.get_mut(self.depth)?.write(call);
        self.depth += 1;
        call.node.open_time.open(work_ns);
        call.node.get_name_node().name_open_time.open(work_ns);
        Some(())
    }

    #[cold]
    fn grow(&mut self, arena: &mut Arena) -> Option<()> {
        let capacity = (2 * self.calls.len()).max(INITIAL_CAPACITY);
        let calls = arena.allocate::<MaybeUninit<Call>>(capacity)?;
        // SAFETY: the new array is longer than the old one, and is never freed or reused.
        self.calls = unsafe {
            calls
                .as_ptr()
                .copy_from_nonoverlapping(self.calls.as_ptr(), self.calls.len());
            NonNull::slice_from_raw_parts(calls, capacity).as_mut()
        };
        Some(())
    }

    /// Closes all but the first `depth` calls.
    #[inline(always)]
    pub fn truncate(&mut self, depth: usize, work_ns: u64) {
        for call in self.get_calls().iter().skip(depth) {
            call.node.open_time.close(work_ns);
            call.node.get_name_node().name_open_time.close(work_ns);
        }
        self.depth = self.depth.min(depth);
    }
}
