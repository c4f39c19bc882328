//! Loom's atomics with a `const` constructor, which the library's statics need.
//!
//! Loom must see an atomic created before any thread uses it. So each one here takes a loom atomic,
//! on first use, from a pool that the main thread filled.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::OnceLock;

pub use loom::sync::atomic::{Ordering, fence};

macro_rules! define_pooled_atomic {
    ($atomic:ident, $integer:ty, $pool:ident) => {
        // Loom's threads all run on the test's own.
        thread_local!(static $pool: RefCell<Vec<loom::sync::atomic::$atomic>> = RefCell::default());

        pub struct $atomic(OnceLock<loom::sync::atomic::$atomic>);

        impl $atomic {
            pub const fn new(value: $integer) -> Self {
                assert!(value == 0);
                Self(OnceLock::new())
            }

            /// Loom has this operation under its former name.
            pub fn try_update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                change: impl FnMut($integer) -> Option<$integer>,
            ) -> Result<$integer, $integer> {
                self.fetch_update(set_order, fetch_order, change)
            }

            pub fn update(
                &self,
                set_order: Ordering,
                fetch_order: Ordering,
                mut change: impl FnMut($integer) -> $integer,
            ) -> $integer {
                self.try_update(set_order, fetch_order, |value| Some(change(value))).unwrap()
            }
        }

        impl Deref for $atomic {
            type Target = loom::sync::atomic::$atomic;

            fn deref(&self) -> &Self::Target {
                self.0.get_or_init(|| $pool.with_borrow_mut(Vec::pop).unwrap())
            }
        }
    };
}

define_pooled_atomic!(AtomicU32, u32, POOL_32);
define_pooled_atomic!(AtomicU64, u64, POOL_64);
define_pooled_atomic!(AtomicUsize, usize, POOL_SIZE);

pub fn refill_pool() {
    POOL_SIZE.set((0..2).map(|_| Default::default()).collect());
    POOL_32.set((0..20).map(|_| Default::default()).collect());
    POOL_64.set((0..200).map(|_| Default::default()).collect());
}
