//! Memory, fork handlers and thread-specific data on Unix.
#![allow(unsafe_code)]
#![allow(dead_code, reason = "only recordings use all of it")]

use core::ffi::c_void;
use core::ptr::{NonNull, null_mut};

use super::unix::preserve_errno;
use crate::atomic::AtomicUsize;
use crate::atomic::Ordering::{AcqRel, Acquire, Release};

/// POSIX runs a key's destructor again if the destructor sets a value.
pub const REPEATS_DESTRUCTORS: bool = true;

/// The key plus 1, or 0 if there is none. Release and acquire: a thread that loads it can use the key.
static THREAD_KEY: AtomicUsize = AtomicUsize::new(0);

pub fn allocate_zeroed(size: usize) -> Option<NonNull<u8>> {
    let (protection, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANON,
    );
    // SAFETY: without MAP_FIXED, the mapping replaces no existing one.
    let address =
        preserve_errno(|| unsafe { libc::mmap(null_mut(), size, protection, flags, -1, 0) });
    NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED)
}

/// # Safety
/// `address` is from `allocate_zeroed(size)`, and is not used again.
pub unsafe fn deallocate(address: NonNull<u8>, size: usize) {
    // SAFETY: the range is one whole mapping, to which no reference remains.
    preserve_errno(|| unsafe { libc::munmap(address.as_ptr().cast(), size) });
}

/// Returns whether `handler` will run in each forked child.
pub fn register_fork_handler(handler: extern "C" fn()) -> bool {
    // SAFETY: `handler` stays mapped while it is registered: libc removes a library's handlers when it
    // unloads the library, or never unloads it.
    preserve_errno(|| unsafe { libc::pthread_atfork(None, None, Some(handler)) }) == 0
}

/// Sleeps, since a loop that yields could starve a thread with a lower real-time priority.
pub fn sleep_briefly() {
    /// `usleep` is a cancellation point.
    const PTHREAD_CANCEL_DISABLE: i32 = if cfg!(target_vendor = "apple") { 0 } else { 1 };
    unsafe extern "C" {
        fn pthread_setcancelstate(state: i32, previous_state: *mut i32) -> i32;
    }
    let mut state = 0;
    // SAFETY: `state` is writable.
    preserve_errno(|| unsafe {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &raw mut state);
        libc::usleep(100);
        pthread_setcancelstate(state, &raw mut state);
    });
}

fn decode_key(stored_key: usize) -> Option<libc::pthread_key_t> {
    stored_key
        .checked_sub(1)
        .map(|key| key as libc::pthread_key_t)
}

/// `atexit` also runs this when the library is unloaded, so the key's destructor never outlives its code.
extern "C" fn delete_thread_key() {
    if let Some(key) = decode_key(THREAD_KEY.swap(0, AcqRel)) {
        // SAFETY: the key is valid, and the swap lets only one thread delete it.
        unsafe { libc::pthread_key_delete(key) };
    }
}

/// Creates the key unless it exists. Calls must not overlap.
pub fn create_thread_key(destructor: unsafe extern "system" fn(*mut c_void)) {
    let mut key = 0;
    // SAFETY: `key` is writable, and the "system" ABI is the "C" ABI on Unix.
    preserve_errno(|| unsafe {
        let destructor = core::mem::transmute::<
            unsafe extern "system" fn(*mut c_void),
            unsafe extern "C" fn(*mut c_void),
        >(destructor);
        if THREAD_KEY.load(Acquire) == 0
            && libc::pthread_key_create(&raw mut key, Some(destructor)) == 0
        {
            THREAD_KEY.store(key as usize + 1, Release);
            libc::atexit(delete_thread_key);
        }
    });
}

pub fn get_thread_value() -> *mut c_void {
    // SAFETY: the key is from `pthread_key_create`.
    decode_key(THREAD_KEY.load(Acquire))
        .map_or(null_mut(), |key| unsafe { libc::pthread_getspecific(key) })
}

/// Returns false if there is no key, or no memory.
pub fn set_thread_value(value: *mut c_void) -> bool {
    // SAFETY: the key is from `pthread_key_create`.
    decode_key(THREAD_KEY.load(Acquire))
        .is_some_and(|key| preserve_errno(|| unsafe { libc::pthread_setspecific(key, value) }) == 0)
}
