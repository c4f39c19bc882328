//! Entering and leaving a zone while the thread is sampled. The C header does the same inline.
//!
//! The timer is polled before and after each transition. A sample that is first seen by the second poll
//! interrupted the transition itself, and counts as overhead.
//!
//! The fast path has a small stack of its own, and one word of state, the *position*:
//!
//! ```text
//! timer's token (32 bits) | generation (24 bits) | index of the top node (8 bits)
//! ```
//!
//! A call's identifier is the position just after its push, and the fast path pops it only if that is
//! still the position. The slow path moves all calls to the [`CallStack`](super::stack::CallStack) and
//! changes the generation, so each call that it has seen, or has closed, comes back to it.

use core::ptr::{self, null_mut};
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

use super::node::{CACHE_SLOTS, Node};
use super::stack::Call;
use crate::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};
use crate::work_clock::TimerState;

pub const STACK_SLOTS: u64 = 256;

/// Only the owning thread writes it. Relaxed: other threads read it under a sequence lock.
#[repr(C)]
pub struct ThreadFastPath {
    pub(crate) position: AtomicU64,
    /// Never null.
    pub(crate) timer_word: AtomicPtr<AtomicU32>,
    /// The first is the top node of the slow path's stack. None is null up to the position's index, unless
    /// `reset` has not been called.
    pub(crate) nodes: [AtomicPtr<Node>; STACK_SLOTS as usize],
}

const fn get_index(position: u64) -> usize {
    (position % STACK_SLOTS) as usize
}

impl ThreadFastPath {
    /// Its timer has expired.
    pub const fn new() -> Self {
        Self {
            position: AtomicU64::new((TimerState::EXPIRED.token as u64) << 32),
            timer_word: AtomicPtr::new(ptr::from_ref(TimerState::EXPIRED.word).cast_mut()),
            nodes: [const { AtomicPtr::new(null_mut()) }; STACK_SLOTS as usize],
        }
    }

    /// Returns an identifier for a call that the slow path opens. No position equals it, since none has
    /// the same generation and token.
    #[inline(always)]
    pub const fn create_call_id(generation: u64) -> u64 {
        generation * STACK_SLOTS
    }

    /// Empties the stack. `timer` is `None` unless the thread is sampled.
    #[inline(always)]
    pub fn reset(&self, top_node: &'static Node, timer: Option<TimerState>, generation: u64) {
        // The expired word holds 0, which the top bit keeps from matching.
        let timer = timer.unwrap_or(TimerState {
            token: 1 << 31,
            ..TimerState::EXPIRED
        });
        self.nodes[0].store(ptr::from_ref(top_node).cast_mut(), Relaxed);
        self.timer_word
            .store(ptr::from_ref(timer.word).cast_mut(), Relaxed);
        self.position.store(
            u64::from(timer.token) << 32 | u64::from((generation * STACK_SLOTS) as u32),
            Relaxed,
        );
    }

    #[inline(always)]
    pub fn get_timer_state(&self) -> TimerState {
        self.get_timer_state_at(self.position.load(Relaxed))
    }

    #[inline(always)]
    fn get_timer_state_at(&self, position: u64) -> TimerState {
        // SAFETY: `timer_word` always holds a static reference.
        let word = unsafe { &*self.timer_word.load(Relaxed) };
        TimerState {
            word,
            token: (position >> 32) as u32,
        }
    }

    /// For any thread.
    #[inline(always)]
    pub fn get_top_pointer(&self) -> *const Node {
        self.nodes[get_index(self.position.load(Relaxed))].load(Relaxed)
    }

    /// For the owning thread, as all that follows is.
    #[inline(always)]
    pub fn get_top_node(&self) -> Option<&'static Node> {
        // SAFETY: each element of `nodes` is null or a node, and nodes are never freed.
        unsafe { self.get_top_pointer().as_ref() }
    }

    /// Returns the calls that the slow path has not seen, outermost first. None of the items is `None`.
    #[inline(always)]
    pub fn iterate_calls(&self) -> impl ExactSizeIterator<Item = Option<Call>> {
        let position = self.position.load(Relaxed);
        (1..get_index(position) + 1).map(move |index| {
            // SAFETY: each element of `nodes` is null or a node, and nodes are never freed.
            let node = unsafe { self.nodes.get(index)?.load(Relaxed).as_ref() }?;
            Some(Call {
                node,
                id: position - position % STACK_SLOTS + index as u64,
            })
        })
    }

    /// Returns the call's identifier, or `None` if it needs the slow path.
    #[inline(always)]
    pub fn try_enter(
        &self,
        callsite: usize,
        cache_index: usize,
        on_overhead_sample: impl FnOnce(),
    ) -> Option<u64> {
        let position = self.position.load(Relaxed);
        let (timer, index) = (self.get_timer_state_at(position), get_index(position));
        if timer.has_expired() {
            return None;
        }
        compiler_fence(SeqCst);
        let slot = self.nodes.get(index + 1)?;
        // SAFETY: the timer is pending, so `reset` has been called and the top node is not null.
        let entry = &unsafe { &*self.nodes[index].load(Relaxed) }.cache[cache_index % CACHE_SLOTS];
        if entry.callsite.get() != callsite {
            return None;
        }
        // SAFETY: `callsite` is an address, so the entry is in use and has a node.
        let node = unsafe { entry.node.get().unwrap_unchecked() };
        if node.count_call(false) {
            return None;
        }
        slot.store(ptr::from_ref(node).cast_mut(), Relaxed);
        self.position.store(position + 1, Relaxed);
        poll_after_transition(timer, on_overhead_sample);
        Some(position + 1)
    }

    /// Returns false if the call needs the slow path.
    #[inline(always)]
    pub fn try_exit(&self, call_id: u64, on_overhead_sample: impl FnOnce()) -> bool {
        let timer = self.get_timer_state_at(call_id);
        if timer.has_expired() {
            return false;
        }
        compiler_fence(SeqCst);
        if self.position.load(Relaxed) != call_id {
            return false;
        }
        self.position.store(call_id - 1, Relaxed);
        poll_after_transition(timer, on_overhead_sample);
        true
    }
}

#[inline(always)]
pub fn poll_after_transition(timer: TimerState, on_overhead_sample: impl FnOnce()) {
    compiler_fence(SeqCst);
    if timer.has_expired() {
        core::hint::cold_path();
        on_overhead_sample();
    }
}
