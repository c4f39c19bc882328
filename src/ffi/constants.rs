//! The constants of the header's inline code. cbindgen needs literals, so each is asserted.

use crate::clock::{Line, TAG_BITS};
use crate::{profile, recording, work_clock};

pub const INSTRTIME_PRIVATE_HOT: usize = 1;
pub const INSTRTIME_PRIVATE_SHARED: usize = 2;
pub const INSTRTIME_PRIVATE_SAMPLING_PHASE_INCREMENT: u32 = 0x9E37_79B9;
pub const INSTRTIME_PRIVATE_GUARD_SLOTS: u32 = 32;
pub const INSTRTIME_PRIVATE_STACK_SLOTS: u64 = 256;
pub const INSTRTIME_PRIVATE_CACHE_SLOTS: usize = 13;
pub const INSTRTIME_PRIVATE_CALLS_PER_CHECK: u32 = 1024;
pub const INSTRTIME_PRIVATE_STALL_NS: u64 = 256;
pub const INSTRTIME_PRIVATE_FIXED_POINT_SCALE: u64 = 256;
pub const INSTRTIME_PRIVATE_LINE_SCALE_SHIFT: u32 = 24;
pub const INSTRTIME_PRIVATE_STAMP_TAG_BITS: u32 = 8;

const _: () = {
    assert!(INSTRTIME_PRIVATE_HOT == profile::HOT && INSTRTIME_PRIVATE_SHARED == profile::SHARED);
    assert!(INSTRTIME_PRIVATE_SAMPLING_PHASE_INCREMENT == profile::SAMPLING_PHASE_INCREMENT);
    assert!(INSTRTIME_PRIVATE_GUARD_SLOTS == profile::GUARD_SLOTS);
    assert!(INSTRTIME_PRIVATE_STACK_SLOTS == recording::STACK_SLOTS);
    assert!(INSTRTIME_PRIVATE_CACHE_SLOTS == recording::CACHE_SLOTS);
    assert!(INSTRTIME_PRIVATE_CALLS_PER_CHECK == work_clock::CALLS_PER_CHECK);
    assert!(INSTRTIME_PRIVATE_STALL_NS == work_clock::STALL_NS);
    assert!(INSTRTIME_PRIVATE_FIXED_POINT_SCALE == work_clock::FIXED_POINT_SCALE);
    assert!(INSTRTIME_PRIVATE_LINE_SCALE_SHIFT == Line::SCALE_SHIFT);
    assert!(INSTRTIME_PRIVATE_STAMP_TAG_BITS == TAG_BITS);
};
