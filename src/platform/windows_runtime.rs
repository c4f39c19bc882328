//! Memory and thread-specific data on Windows.
#![allow(unsafe_code)]
#![allow(dead_code, reason = "only recordings use it")]

use core::ffi::c_void;
use core::ptr::{NonNull, null_mut};

use crate::atomic::AtomicU32;
use crate::atomic::Ordering::{Acquire, Release};

#[link(name = "kernel32")]
unsafe extern "system" {
    fn VirtualAlloc(address: *mut c_void, size: usize, kind: u32, protection: u32) -> *mut c_void;
    fn VirtualFree(address: *mut c_void, size: usize, kind: u32) -> i32;
    fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
    fn FlsAlloc(destructor: unsafe extern "system" fn(*mut c_void)) -> u32;
    safe fn FlsGetValue(index: u32) -> *mut c_void;
    safe fn FlsSetValue(index: u32, value: *mut c_void) -> i32;
    safe fn GetLastError() -> u32;
    safe fn SetLastError(code: u32);
    safe fn Sleep(milliseconds: u32);
}

const MEM_COMMIT_AND_RESERVE: u32 = 0x3000;
const MEM_RELEASE: u32 = 0x8000;
const PAGE_READWRITE: u32 = 4;
/// GET_MODULE_HANDLE_EX_FLAG_PIN and GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS.
const PIN_MODULE_AT_ADDRESS: u32 = 1 | 4;

/// A fiber-local destructor runs once.
pub const REPEATS_DESTRUCTORS: bool = false;

/// The index plus 1, or 0 if there is none. Release and acquire: a thread that loads it can use the index.
static THREAD_KEY: AtomicU32 = AtomicU32::new(0);

pub fn allocate_zeroed(size: usize) -> Option<NonNull<u8>> {
    // SAFETY: with a null address, the allocation replaces no existing one.
    NonNull::new(
        unsafe { VirtualAlloc(null_mut(), size, MEM_COMMIT_AND_RESERVE, PAGE_READWRITE) }.cast(),
    )
}

/// # Safety
/// `address` is from `allocate_zeroed`, and is not used again.
pub unsafe fn deallocate(address: NonNull<u8>, _size: usize) {
    // SAFETY: `address` is the base of an allocation to which no reference remains.
    unsafe { VirtualFree(address.as_ptr().cast(), 0, MEM_RELEASE) };
}

/// There is no fork.
pub fn register_fork_handler(_handler: extern "C" fn()) -> bool {
    true
}

pub fn sleep_briefly() {
    Sleep(1);
}

/// Creates the key unless it exists. Calls must not overlap.
pub fn create_thread_key(destructor: unsafe extern "system" fn(*mut c_void)) {
    let mut module = null_mut();
    // SAFETY: `module` is writable. Pinning it keeps `destructor` mapped after FreeLibrary.
    unsafe {
        if THREAD_KEY.load(Acquire) == 0
            && GetModuleHandleExW(
                PIN_MODULE_AT_ADDRESS,
                destructor as *const c_void,
                &raw mut module,
            ) != 0
        {
            // FLS_OUT_OF_INDEXES wraps to 0.
            THREAD_KEY.store(FlsAlloc(destructor).wrapping_add(1), Release);
        }
    }
}

pub fn get_thread_value() -> *mut c_void {
    // FlsGetValue clears the last error, which the code in a zone may still need.
    let last_error = GetLastError();
    let value = THREAD_KEY
        .load(Acquire)
        .checked_sub(1)
        .map_or(null_mut(), |index| FlsGetValue(index));
    SetLastError(last_error);
    value
}

/// Returns false if there is no key, or no memory.
pub fn set_thread_value(value: *mut c_void) -> bool {
    THREAD_KEY
        .load(Acquire)
        .checked_sub(1)
        .is_some_and(|index| FlsSetValue(index, value) != 0)
}
