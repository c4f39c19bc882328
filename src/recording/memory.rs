//! Memory from the OS, so that a recording never calls the program's allocator.

use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;

use crate::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use crate::platform::runtime;

/// The most that all threads' recorders take together. A report's temporary buffers are not counted.
const MAX_RECORDING_BYTES: usize = 256 << 20;
const MIN_CHUNK_BYTES: usize = 32 << 10;
const MAX_CHUNK_BYTES: usize = 1 << 20;
/// Enough for every type that is allocated here.
const ALIGNMENT: usize = 16;

// Relaxed: neither publishes other data.
static RECORDING_BYTES: AtomicUsize = AtomicUsize::new(0);
/// Set when a call could not be recorded for lack of memory or of a thread key.
pub static HAS_LOST_CALLS: AtomicBool = AtomicBool::new(false);

/// A bump allocator whose memory is never freed.
pub struct Arena {
    next: NonNull<u8>,
    free_bytes: usize,
    total_bytes: usize,
}

impl Arena {
    pub const fn new() -> Self {
        Self {
            next: NonNull::dangling(),
            free_bytes: 0,
            total_bytes: 0,
        }
    }

    /// Returns zeroed memory for `count` values.
    pub fn allocate<T>(&mut self, count: usize) -> Option<NonNull<T>> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let memory = self.allocate_bytes(size_of::<T>().saturating_mul(count));
        if memory.is_none() {
            HAS_LOST_CALLS.store(true, Relaxed);
        }
        memory.map(NonNull::cast)
    }

    #[inline(never)]
    fn allocate_bytes(&mut self, size: usize) -> Option<NonNull<u8>> {
        let size = size.max(1).checked_next_multiple_of(ALIGNMENT)?;
        if size > self.free_bytes {
            let chunk_bytes = self
                .total_bytes
                .clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES)
                .max(size);
            let reserve = |bytes: usize| {
                bytes
                    .checked_add(chunk_bytes)
                    .filter(|&sum| sum <= MAX_RECORDING_BYTES)
            };
            RECORDING_BYTES.try_update(Relaxed, Relaxed, reserve).ok()?;
            let Some(chunk) = runtime::allocate_zeroed(chunk_bytes) else {
                RECORDING_BYTES.fetch_sub(chunk_bytes, Relaxed);
                return None;
            };
            (self.next, self.free_bytes) = (chunk, chunk_bytes);
            self.total_bytes += chunk_bytes;
        }
        let memory = self.next;
        // SAFETY: the chunk has at least `size` bytes from `next` on.
        self.next = unsafe { memory.add(size) };
        self.free_bytes -= size;
        Some(memory)
    }
}

/// A slice whose memory is returned to the OS when it is dropped.
pub struct Buffer<T: Copy> {
    values: NonNull<T>,
    length: usize,
}

impl<T: Copy> Buffer<T> {
    pub const EMPTY: Self = Self {
        values: NonNull::dangling(),
        length: 0,
    };

    pub fn new(value: T, length: usize) -> Option<Self> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        if length == 0 {
            return Some(Self::EMPTY);
        }
        let values = runtime::allocate_zeroed(size_of::<T>().checked_mul(length)?)?.cast::<T>();
        // SAFETY: the allocation is aligned, and has room for `length` values.
        (0..length).for_each(|index| unsafe { values.add(index).write(value) });
        Some(Self { values, length })
    }
}

impl<T: Copy> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `new` initialized `length` values, which this buffer owns.
        unsafe { core::slice::from_raw_parts(self.values.as_ptr(), self.length) }
    }
}

impl<T: Copy> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: `new` initialized `length` values, which this buffer owns.
        unsafe { core::slice::from_raw_parts_mut(self.values.as_ptr(), self.length) }
    }
}

impl<T: Copy> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.length != 0 {
            // SAFETY: `new` allocated this many bytes, and no borrow of them remains.
            unsafe { runtime::deallocate(self.values.cast(), size_of::<T>() * self.length) };
        }
    }
}
