//! Profiling in one line, for Rust and C. Each thread has a work clock, a stack of open calls, and a
//! tree with one zone for each path of names.
//!
//! A thread that records takes no lock and never calls the program's allocator, so a zone can be
//! anywhere: in an allocator, in a thread-local destructor, or in a forked child. Its memory is never
//! freed, so any thread can read it at any time.
#![allow(unsafe_code)]

// Each module imports only from those above it.
mod memory;

mod hash_table;

mod node;

mod stack;
mod tree;

mod fast_path;

mod progress;

mod thread;

mod registry;
mod snapshot;

mod control;
mod views;

mod scope;

#[cfg(feature = "std")]
mod rust_api;

#[cfg(feature = "staticlib")]
#[allow(
    unused_imports,
    reason = "only platforms with the inline fast path use it"
)]
pub use registry::UNREGISTERED;
#[cfg(feature = "std")]
pub use rust_api::{
    Callsite, Recording, Report, ReportedZone, ZoneGuard, Zoned, record, report, take_report,
};
#[cfg(feature = "staticlib")]
pub use {
    control::{start_recording, stop_recording, take_snapshot},
    fast_path::{STACK_SLOTS, ThreadFastPath},
    node::{CACHE_SLOTS, CacheEntry, Node},
    registry::ThreadSlot,
    scope::{enter_slowly, exit_slowly, record_overhead_sample},
    views::View,
};
