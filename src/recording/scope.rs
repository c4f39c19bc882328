//! What `zone!` and `INSTR_SCOPE` call when their inline code cannot handle a transition.
//!
//! `slot` is the calling thread's own, or `None` for C code that has no thread-local variable. That code
//! has no inline fast path either, so it is tried here.

use super::control::is_recording;
use super::registry::{ThreadSlot, get_recorder, register_thread};

/// Returns the call's identifier, or 0 if it is not recorded.
#[inline(always)]
pub fn enter_slowly<'a>(
    slot: Option<&ThreadSlot>,
    callsite: usize,
    cache_index: usize,
    get_name: impl Fn() -> &'a [u8],
) -> u64 {
    if !is_recording() {
        return 0;
    }
    let Some(recorder) = get_recorder(slot).or_else(|| register_thread(slot)) else {
        return 0;
    };
    if slot.is_none()
        && let Some(call_id) = recorder.try_enter(callsite, cache_index)
    {
        return call_id;
    }
    recorder.enter(callsite, cache_index, get_name)
}

#[inline(never)]
pub fn exit_slowly(slot: Option<&ThreadSlot>, call_id: u64) {
    if let Some(recorder) = get_recorder(slot)
        && !(slot.is_none() && recorder.try_exit(call_id))
    {
        recorder.exit(call_id);
    }
}

#[cold]
#[inline(never)]
pub fn record_overhead_sample(slot: Option<&ThreadSlot>) {
    if let Some(recorder) = get_recorder(slot) {
        recorder.record_overhead_sample();
    }
}
