//! The call site and the guard in a `zone!`.

use core::cell::Cell;
use core::hint::cold_path;
use core::ptr;
use core::sync::atomic::{Ordering::SeqCst, compiler_fence};

use crate::recording::control::is_recording;
use crate::recording::fast_path::ThreadFastPath;
use crate::recording::hash_table::hash_name;
use crate::recording::node::CACHE_SLOTS;
use crate::recording::registry::{self, ThreadSlot, UNREGISTERED};
use crate::recording::scope;
use crate::recording::thread::Recorder;

// It has no destructor, so other thread-local variables' destructors can use it.
std::thread_local!(static SLOT: ThreadSlot = const { Cell::new(&raw const UNREGISTERED) });

/// A `zone!` in the source. Its address identifies it.
#[derive(Debug)]
pub struct Callsite {
    pub(super) name: &'static str,
    cache_index: usize,
}

impl Callsite {
    /// For a `static`.
    #[must_use]
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            cache_index: (hash_name(name.as_bytes()) % CACHE_SLOTS as u64) as usize,
        }
    }
}

#[inline(always)]
fn get_fast_path() -> &'static ThreadFastPath {
    // SAFETY: the slot points to a static or to a registration, which is never freed.
    unsafe { &*SLOT.get() }
}

#[inline(always)]
pub(super) fn get_recorder() -> Option<&'static Recorder> {
    SLOT.with(|slot| registry::get_recorder(Some(slot)))
        .filter(|_| !cfg!(feature = "zones-off"))
}

#[inline(never)]
fn enter_slowly(callsite: &'static Callsite) -> u64 {
    let address = ptr::from_ref(callsite).addr();
    SLOT.with(|slot| {
        scope::enter_slowly(Some(slot), address, callsite.cache_index, || {
            callsite.name.as_bytes()
        })
    })
}

#[inline(never)]
fn exit_slowly(call_id: u64) {
    SLOT.with(|slot| scope::exit_slowly(Some(slot), call_id));
}

#[inline(never)]
fn record_overhead_sample() {
    SLOT.with(|slot| scope::record_overhead_sample(Some(slot)));
}

/// The guard in a `zone!`.
#[derive(Debug)]
pub struct ZoneGuard {
    /// Null if the call is not recorded. As a raw pointer, it also keeps the guard on its thread.
    fast_path: *const ThreadFastPath,
    call_id: u64,
}

impl ZoneGuard {
    /// Enters the zone of `callsite`, if a recording is active.
    #[inline(always)]
    pub fn new(callsite: &'static Callsite) -> Self {
        if !is_recording() {
            return Self {
                fast_path: ptr::null(),
                call_id: 0,
            };
        }
        // The fences keep the compiler from moving loads and stores into another zone.
        compiler_fence(SeqCst);
        let fast_path = get_fast_path();
        let guard = match fast_path.try_enter(
            ptr::from_ref(callsite).addr(),
            callsite.cache_index,
            record_overhead_sample,
        ) {
            Some(call_id) => Self { fast_path, call_id },
            None => {
                cold_path();
                Self {
                    call_id: enter_slowly(callsite),
                    fast_path: get_fast_path(),
                }
            }
        };
        compiler_fence(SeqCst);
        guard
    }
}

impl Drop for ZoneGuard {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `fast_path` is null, or from `get_fast_path`.
        if let Some(fast_path) = unsafe { self.fast_path.as_ref() } {
            compiler_fence(SeqCst);
            if !fast_path.try_exit(self.call_id, record_overhead_sample) {
                cold_path();
                exit_slowly(self.call_id);
            }
            compiler_fence(SeqCst);
        }
    }
}
