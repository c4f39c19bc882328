//! Memory and thread-specific data from the standard library, where there is no libc.
#![allow(unsafe_code)]

use core::cell::Cell;
use core::ffi::c_void;
use core::ptr::{NonNull, null_mut};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;

/// A thread-local variable is destroyed once.
pub const REPEATS_DESTRUCTORS: bool = false;
const ALIGNMENT: usize = 64;

static DESTRUCTOR: OnceLock<unsafe extern "system" fn(*mut c_void)> = OnceLock::new();
std::thread_local!(static VALUE: ThreadValue = const { ThreadValue(Cell::new(null_mut())) });

struct ThreadValue(Cell<*mut c_void>);

impl Drop for ThreadValue {
    fn drop(&mut self) {
        if let Some(destructor) = DESTRUCTOR.get()
            && !self.0.get().is_null()
        {
            // SAFETY: the destructor takes the value that its thread set, as a key's destructor does.
            unsafe { destructor(self.0.get()) };
        }
    }
}

pub fn allocate_zeroed(size: usize) -> Option<NonNull<u8>> {
    let layout = Layout::from_size_align(size.max(1), ALIGNMENT).ok()?;
    // SAFETY: the layout's size is not zero.
    NonNull::new(unsafe { System.alloc_zeroed(layout) })
}

/// # Safety
/// `address` is from `allocate_zeroed(size)`, and is not used again.
pub unsafe fn deallocate(address: NonNull<u8>, size: usize) {
    // SAFETY: this is the layout that `allocate_zeroed` validated and allocated.
    unsafe {
        System.dealloc(
            address.as_ptr(),
            Layout::from_size_align_unchecked(size.max(1), ALIGNMENT),
        )
    };
}

/// There is no fork.
pub fn register_fork_handler(_handler: extern "C" fn()) -> bool {
    true
}

pub fn sleep_briefly() {
    std::thread::yield_now();
}

pub fn create_thread_key(destructor: unsafe extern "system" fn(*mut c_void)) {
    DESTRUCTOR.get_or_init(|| destructor);
}

pub fn get_thread_value() -> *mut c_void {
    VALUE.try_with(|value| value.0.get()).unwrap_or(null_mut())
}

/// Returns false once the thread's variables have been destroyed.
pub fn set_thread_value(new_value: *mut c_void) -> bool {
    VALUE.try_with(|value| value.0.set(new_value)).is_ok()
}
