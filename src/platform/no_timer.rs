//! No sampling timer: only Linux can write to user memory from a timer interrupt.

use crate::atomic::AtomicU32;

pub fn prepare() {}

pub fn expire_all() {}

pub fn get_cpu() -> u32 {
    0
}

pub fn arm(_delay_ns: u64, _cpu: u32) -> Option<(&'static AtomicU32, u32)> {
    None
}
