//! The list of all recorders, and which thread owns each.

use core::cell::Cell;
use core::ffi::c_void;
use core::ptr::{self, null_mut};

use super::fast_path::ThreadFastPath;
use super::memory::{Arena, HAS_LOST_CALLS};
use super::thread::Recorder;
use crate::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::atomic::{AtomicBool, AtomicPtr, fence};
use crate::platform::runtime;

/// A thread-local variable, through which inline code finds the thread's fast path. It points to
/// [`UNREGISTERED`], to `DISABLED`, or to a `Registration`.
pub type ThreadSlot = Cell<*const ThreadFastPath>;

pub static UNREGISTERED: ThreadFastPath = ThreadFastPath::new();
/// The thread is registering, could not register, or is exiting. Its zones are not recorded.
static DISABLED: ThreadFastPath = ThreadFastPath::new();

/// Release and acquire: a thread that loads a registration also sees its initialization.
static NEWEST: AtomicPtr<Registration> = AtomicPtr::new(null_mut());

#[repr(C)]
struct Registration {
    recorder: Recorder,
    /// Relaxed: it is written before `NEWEST` publishes the registration, or in a child with one thread.
    older: AtomicPtr<Registration>,
    /// Acquire and release: each owner sees all that the previous one wrote.
    is_owned: AtomicBool,
    // For the owning thread.
    slot: Cell<*const ThreadSlot>,
    is_exit_deferred: Cell<bool>,
}

fn to_registration(pointer: *const Registration) -> Option<&'static Registration> {
    // SAFETY: every caller passes null or a registration, and registrations are never freed.
    unsafe { pointer.as_ref() }
}

fn iterate_registrations() -> impl Iterator<Item = &'static Registration> + Clone {
    core::iter::successors(to_registration(NEWEST.load(Acquire)), |registration| {
        to_registration(registration.older.load(Relaxed))
    })
}

/// A clone of the iterator has the same recorders, even if threads register meanwhile.
pub fn iterate_recorders() -> impl Iterator<Item = &'static Recorder> + Clone {
    iterate_registrations().map(|registration| &registration.recorder)
}

/// Must precede any registration. Calls must not overlap.
pub fn prepare_thread_exit() {
    runtime::create_thread_key(unregister_thread);
}

/// Returns the calling thread's recorder, if it has one.
#[inline(always)]
pub fn get_recorder(slot: Option<&ThreadSlot>) -> Option<&'static Recorder> {
    let registration = match slot.map(Cell::get) {
        Some(fast_path) if ptr::eq(fast_path, &UNREGISTERED) || ptr::eq(fast_path, &DISABLED) => {
            return None;
        }
        Some(fast_path) => fast_path.cast(),
        None => runtime::get_thread_value().cast_const().cast(),
    };
    to_registration(registration).map(|registration| &registration.recorder)
}

/// Gives the calling thread a recorder, if [`get_recorder`] found none.
#[cold]
pub fn register_thread(slot: Option<&ThreadSlot>) -> Option<&'static Recorder> {
    // Pairs with the start of the recording, which the caller has seen.
    fence(Acquire);
    if let Some(slot) = slot {
        if ptr::eq(slot.get(), &DISABLED) {
            return None;
        }
        // libc may call the program's allocator below, and that may have zones.
        slot.set(&DISABLED);
    }
    // C code that has no slot may already have registered this thread.
    let Some(registration) =
        to_registration(runtime::get_thread_value().cast()).or_else(claim_registration)
    else {
        HAS_LOST_CALLS.store(true, Relaxed);
        return None;
    };
    if let Some(slot) = slot {
        registration.slot.set(slot);
        slot.set(ptr::from_ref(registration).cast());
    }
    Some(&registration.recorder)
}

fn claim_registration() -> Option<&'static Registration> {
    let try_claim = |registration: &&Registration| {
        !registration.is_owned.load(Relaxed) && !registration.is_owned.swap(true, Acquire)
    };
    let registration = iterate_registrations()
        .find(try_claim)
        .or_else(create_registration)?;
    if !runtime::set_thread_value(ptr::from_ref(registration).cast_mut().cast()) {
        registration.is_owned.store(false, Release);
        return None;
    }
    registration.recorder.start();
    Some(registration)
}

#[inline(never)]
fn create_registration() -> Option<&'static Registration> {
    let mut arena = Arena::new();
    let memory = arena.allocate::<Registration>(1)?;
    let registration = Registration {
        recorder: Recorder::new(arena)?,
        older: AtomicPtr::new(null_mut()),
        is_owned: AtomicBool::new(true),
        slot: Cell::new(ptr::null()),
        is_exit_deferred: Cell::new(false),
    };
    // SAFETY: the memory is aligned, has room for a registration, and is never freed.
    let registration = unsafe {
        memory.write(registration);
        memory.as_ref()
    };
    let mut older = NEWEST.load(Acquire);
    loop {
        registration.older.store(older, Relaxed);
        match NEWEST.compare_exchange_weak(older, memory.as_ptr(), AcqRel, Acquire) {
            Ok(_) => return Some(registration),
            Err(newest) => older = newest,
        }
    }
}

/// The destructor of the thread key, whose value is the exiting thread's registration.
unsafe extern "system" fn unregister_thread(value: *mut c_void) {
    let Some(registration) = to_registration(value.cast()) else {
        return;
    };
    // Waits for one round, in which other keys' destructors may have zones.
    if runtime::REPEATS_DESTRUCTORS
        && !registration.is_exit_deferred.replace(true)
        && runtime::set_thread_value(value)
    {
        return;
    }
    // SAFETY: `slot` is null, or a variable of this thread that has no destructor.
    if let Some(slot) = unsafe { registration.slot.replace(ptr::null()).as_ref() } {
        slot.set(&DISABLED);
    }
    runtime::set_thread_value(null_mut());
    registration.is_exit_deferred.set(false);
    registration.recorder.stop();
    registration.is_owned.store(false, Release);
}

/// For a forked child. The other threads' recorders may be in the middle of an update.
pub fn forget_other_threads() {
    let registration = runtime::get_thread_value().cast::<Registration>();
    to_registration(registration)
        .inspect(|registration| registration.older.store(null_mut(), Relaxed));
    NEWEST.store(registration, Release);
}
