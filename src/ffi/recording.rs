//! Recordings from C.

use core::ffi::{CStr, c_char, c_int};

use super::buffer::format_to_buffer;
use super::profile::InstrZone;
use crate::recording::{self, CacheEntry, Node, ThreadFastPath, ThreadSlot, View};

/// A format for instr_report_format.
///
/// cbindgen:rename-all=None
#[allow(non_camel_case_types, reason = "these are the C names")]
#[repr(C)]
pub enum InstrReportView {
    /// A row for each path of scopes, summed over threads, longest first.
    INSTR_REPORT_TREE = 0,
    /// A row for each name, sorted by own time.
    INSTR_REPORT_FLAT = 1,
    /// A line for each path, with its own nanoseconds, for flame graph tools.
    INSTR_REPORT_FOLDED = 2,
}

#[repr(C, align(8))]
pub struct InstrPrivateThread {
    position: u64,
    timer_word: *const u32,
    nodes: [*mut InstrPrivateNode; 256],
}

#[repr(C)]
pub struct InstrPrivateCacheEntry {
    callsite: *const c_char,
    node: *mut InstrPrivateNode,
}

#[repr(C)]
pub struct InstrPrivateNode {
    cache: [InstrPrivateCacheEntry; 13],
    zone: InstrZone,
}

assert_layout!(InstrPrivateThread, ThreadFastPath; position = position, timer_word = timer_word, nodes = nodes);
assert_layout!(InstrPrivateCacheEntry, CacheEntry; callsite = callsite, node = node);
// The header uses only the start of a node, and indexes its cache.
const _: () = {
    assert!(core::mem::offset_of!(InstrPrivateNode, cache) == core::mem::offset_of!(Node, cache));
    assert!(core::mem::offset_of!(InstrPrivateNode, zone) == core::mem::offset_of!(Node, zone));
    assert!(size_of::<InstrPrivateCacheEntry>() == size_of::<CacheEntry>());
};

// The `ThreadSlot` of the header's inline code, since stable Rust cannot export a thread-local variable.
// The library never accesses it by name: the header passes its address.
#[cfg(all(
    target_os = "linux",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
core::arch::global_asm!(
    ".pushsection .tdata.instr_private_thread_slot, \"awT\", %progbits",
    ".balign 8",
    ".globl instr_private_thread_slot",
    ".type instr_private_thread_slot, %object",
    ".size instr_private_thread_slot, 8",
    "instr_private_thread_slot:",
    ".quad {unregistered}",
    ".popsection",
    unregistered = sym recording::UNREGISTERED,
);

/// Starts timing every thread's INSTR_SCOPEs. Starts are counted, and a later recording continues the same
/// report. On Linux, a thread whose scopes are dense is sampled: see instr_profile_set_sampling. It always
/// returns 0: if memory runs out, the report says so.
#[unsafe(no_mangle)]
pub extern "C" fn instr_record_start() -> c_int {
    recording::start_recording();
    0
}

/// Undoes one start. After the last, scopes are no longer timed, and the report stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn instr_record_stop() {
    recording::stop_recording();
}

/// Writes all that has been recorded, in an instr_report_view, as snprintf would: at most `size` bytes, of
/// which the last is zero. Returns the whole text's length, or -1 for an unknown view or a null `buffer`
/// whose `size` is not 0. Any thread can call it at any time, except in a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_report_format(
    buffer: *mut c_char,
    size: usize,
    view: c_int,
) -> c_int {
    let views = [
        (InstrReportView::INSTR_REPORT_TREE as c_int, View::Tree),
        (InstrReportView::INSTR_REPORT_FLAT as c_int, View::Flat),
        (InstrReportView::INSTR_REPORT_FOLDED as c_int, View::Folded),
    ];
    let Some((_, view)) = views.into_iter().find(|&(code, _)| code == view) else {
        return -1;
    };
    let snapshot = recording::take_snapshot(false);
    let rows = if view == View::Flat {
        &snapshot.flat_rows
    } else {
        &snapshot.tree_rows
    };
    // SAFETY: `buffer` is null, or has `size` writable bytes.
    unsafe {
        format_to_buffer(buffer, size, &mut |output| {
            view.write(rows, &snapshot.summary, output)
        })
    }
}

unsafe fn as_slot<'a>(slot: *mut *mut InstrPrivateThread) -> Option<&'a ThreadSlot> {
    // SAFETY: `slot` is null or the calling thread's `instr_private_thread_slot`.
    unsafe { slot.cast::<ThreadSlot>().as_ref() }
}

/// For INSTR_SCOPE alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_private_enter_scope(
    slot: *mut *mut InstrPrivateThread,
    name: *const c_char,
    cache_index: usize,
) -> u64 {
    if name.is_null() {
        return 0;
    }
    // SAFETY: the macro passes its thread's slot or null, and `name` is a constant C string.
    unsafe {
        recording::enter_slowly(as_slot(slot), name.addr(), cache_index, || {
            CStr::from_ptr(name).to_bytes()
        })
    }
}

/// For INSTR_SCOPE alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_private_exit_scope(
    slot: *mut *mut InstrPrivateThread,
    call_id: u64,
) {
    // SAFETY: the macro passes its thread's slot or null.
    recording::exit_slowly(unsafe { as_slot(slot) }, call_id);
}

/// For INSTR_SCOPE alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn instr_private_record_overhead_sample(slot: *mut *mut InstrPrivateThread) {
    // SAFETY: the macro passes its thread's slot.
    recording::record_overhead_sample(unsafe { as_slot(slot) });
}
