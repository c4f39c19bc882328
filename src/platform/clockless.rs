//! WebAssembly with no known host. Programs build, and `init` reports that there is no clock.

pub fn read_monotonic_ns() -> Option<u64> {
    None
}

pub use {read_monotonic_ns as read_coarse_ns, read_monotonic_ns as get_resolution_ns, read_monotonic_ns as read_wall_ns};

pub fn get_thread_id() -> usize {
    1
}
