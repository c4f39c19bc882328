//! The clocks of the standard library, or of a browser, where there is no libc.

use std::sync::OnceLock;

use super::time::{Instant, SystemTime};

/// Those instants are opaque, so the timeline begins a second before the first read.
pub fn read_monotonic_ns() -> Option<u64> {
    static FIRST_READ: OnceLock<Instant> = OnceLock::new();
    Some(FIRST_READ.get_or_init(Instant::now).elapsed().as_nanos() as u64 + 1_000_000_000)
}

pub use read_monotonic_ns as read_coarse_ns;

pub fn get_resolution_ns() -> Option<u64> {
    None
}

pub fn read_wall_ns() -> Option<u64> {
    Some(SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as u64)
}

pub fn get_thread_id() -> usize {
    std::thread_local!(static KEY: u8 = const { 0 });
    KEY.with(|key| core::ptr::from_ref(key).addr())
}
