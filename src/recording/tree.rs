//! One thread's call tree: it maps a node and a call site to the node that is entered.
//!
//! A call of a name that is already on the path leads back to that node, so the depth of a recursion
//! costs no nodes. Every ancestor of the current node is therefore open, but the nodes that such a call
//! skips are open too. Those are marked `is_in_cycle`.

use core::ptr::{self, NonNull};

use super::hash_table::{Entry, find_entry, find_name_key};
use super::memory::Arena;
use super::node::Node;
use crate::atomic::Ordering::Relaxed;

/// Further paths all lead to one node.
const MAX_PATHS: usize = 8_192;
const OVERFLOW_NAME: &[u8] = b"(too many zones)";
/// `n` mutually recursive zones have up to `n!` paths. From this many on, a new path within a recursion
/// becomes a child of the recursion's outermost node.
const MAX_UNFLATTENED_PATHS: usize = 1_024;
const INITIAL_ENTRY_COUNT: usize = 128;

pub struct CallTree {
    pub arena: Arena,
    pub root: &'static Node,
    newest_node: &'static Node,
    overflow_node: Option<&'static Node>,
    path_count: usize,
    /// At most half full. Each value is a node's address. A key is a name's, or a node's address with
    /// that of a call site or of a name's node.
    entries: &'static mut [Entry],
    used_entry_count: usize,
}

fn to_node(address: usize) -> Option<&'static Node> {
    // SAFETY: the table's values are 0 or the exposed addresses of nodes, which are never freed.
    unsafe { ptr::with_exposed_provenance::<Node>(address).as_ref() }
}

impl CallTree {
    pub fn new(mut arena: Arena) -> Option<Self> {
        // SAFETY: all zero is a root, and the arena's memory is never freed.
        let root = unsafe { arena.allocate::<Node>(1)?.as_ref() };
        root.zone.mark_hot();
        Some(Self {
            arena,
            root,
            newest_node: root,
            overflow_node: None,
            path_count: 0,
            entries: &mut [],
            used_entry_count: 0,
        })
    }

    #[inline]
    pub fn find_child(&mut self, parent: &Node, callsite: usize) -> Option<&'static Node> {
        to_node(find_entry(self.entries, (parent.get_address(), callsite))?.value)
    }

    /// Adds the edge that [`find_child`](Self::find_child) lacked. Returns `None` if there is no memory.
    #[cold]
    pub fn add_edge(
        &mut self,
        parent: &'static Node,
        callsite: usize,
        name: &[u8],
    ) -> Option<&'static Node> {
        let name_key = find_name_key(self.entries, name, &|address| {
            to_node(address).map_or(b"", Node::get_name)
        });
        let child = match find_entry(self.entries, name_key).and_then(|entry| to_node(entry.value))
        {
            Some(name_node) => self.select_child(parent, name_node)?,
            None if self.path_count >= MAX_PATHS => self.get_overflow_node()?,
            None => {
                let name_copy = self.arena.allocate::<u8>(name.len())?;
                // SAFETY: the allocation has `name.len()` bytes, and is never freed or written again.
                let name = unsafe {
                    name_copy.copy_from_nonoverlapping(NonNull::from(name).cast(), name.len());
                    NonNull::slice_from_raw_parts(name_copy, name.len()).as_ref()
                };
                let child = self.add_node(parent, name, None)?;
                self.insert(name_key, child)?
            }
        };
        self.insert((parent.get_address(), callsite), child)
    }

    fn select_child(
        &mut self,
        mut parent: &'static Node,
        name_node: &'static Node,
    ) -> Option<&'static Node> {
        // Every ancestor is open, so most calls need no search of the path.
        if name_node.name_open_time.is_open() {
            name_node.is_name_in_cycle.set(true);
            if let Some(ancestor) = parent
                .iterate_path()
                .find(|node| ptr::eq(node.get_name_node(), name_node))
            {
                mark_cycle(parent, ancestor);
                return Some(ancestor);
            }
        }
        if self.path_count >= MAX_UNFLATTENED_PATHS
            && name_node.is_name_in_cycle.get()
            && self.find_child(parent, name_node.get_address()).is_none()
            && let Some(outermost) = parent
                .iterate_path()
                .filter(|node| node.get_name_node().is_name_in_cycle.get())
                .last()
        {
            mark_cycle(parent, outermost);
            parent = outermost;
        }
        match self.find_child(parent, name_node.get_address()) {
            None if self.path_count >= MAX_PATHS => self.get_overflow_node(),
            None => self.add_node(parent, name_node.get_name(), Some(name_node)),
            child => child,
        }
    }

    fn get_overflow_node(&mut self) -> Option<&'static Node> {
        if self.overflow_node.is_none() {
            self.overflow_node = self.add_node(self.root, OVERFLOW_NAME, None);
        }
        self.overflow_node
    }

    #[inline(never)]
    fn add_node(
        &mut self,
        parent: &'static Node,
        name: &'static [u8],
        first_with_name: Option<&'static Node>,
    ) -> Option<&'static Node> {
        // SAFETY: all zero is a valid node, and the arena's memory is never freed or reused.
        let node = unsafe { self.arena.allocate::<Node>(1)?.as_mut() };
        (node.parent, node.name, node.first_with_name) =
            (Some(parent), Some(name), first_with_name);
        let node: &'static Node = node;
        core::mem::replace(&mut self.newest_node, node).publish_next(node);
        self.path_count += 1;
        self.insert(
            (parent.get_address(), node.get_name_node().get_address()),
            node,
        )
    }

    /// Returns `node`, or `None` if there is no memory.
    #[inline(never)]
    fn insert(&mut self, key: (usize, usize), node: &'static Node) -> Option<&'static Node> {
        if 2 * self.used_entry_count >= self.entries.len() {
            let entry_count = (2 * self.entries.len()).max(INITIAL_ENTRY_COUNT);
            // SAFETY: all zero is an empty entry, and the arena's memory is never freed or reused.
            let entries = unsafe {
                NonNull::slice_from_raw_parts(self.arena.allocate(entry_count)?, entry_count)
                    .as_mut()
            };
            for entry in core::mem::replace(&mut self.entries, entries)
                .iter()
                .filter(|entry| entry.value != 0)
            {
                *find_entry(self.entries, entry.key)? = *entry;
            }
        }
        *find_entry(self.entries, key)? = Entry {
            key,
            value: node.get_address(),
        };
        self.used_entry_count += 1;
        Some(node)
    }
}

/// Marks the nodes that a call from `node` leaves open when it goes to `ancestor`, or to a child of that.
fn mark_cycle(node: &'static Node, ancestor: &Node) {
    for skipped_node in node
        .iterate_path()
        .take_while(|&node| !ptr::eq(node, ancestor))
    {
        skipped_node.is_in_cycle.store(true, Relaxed);
        skipped_node.get_name_node().is_name_in_cycle.set(true);
    }
}
