//! Stamps from C.

use super::to_signed_ns;
use crate::Stamp;

/// A raw reading, to be converted later in this process or a fork of it. All zero never converts.
#[repr(C)]
pub struct InstrStamp {
    private_bits: u64,
}

impl InstrStamp {
    const fn to_stamp(&self) -> Stamp {
        Stamp::from_bits(self.private_bits)
    }
}

/// The CPU's raw counter, at any rate of reads. Where that is not in use, the OS clock. It does
/// not wait for earlier instructions. The macro of this name does it inline.
#[unsafe(no_mangle)]
pub extern "C" fn instr_stamp_now() -> InstrStamp {
    InstrStamp {
        private_bits: Stamp::now().to_bits(),
    }
}

/// The stamp as a reading of instr_time_now, or -1 if the counter has jumped since it was taken. A
/// process's first conversion may take a few hundred microseconds, to calibrate.
#[unsafe(no_mangle)]
pub extern "C" fn instr_stamp_to_ns(stamp: InstrStamp) -> i64 {
    stamp
        .to_stamp()
        .to_instant()
        .map_or(-1, |moment| moment.as_nanos())
}

/// The same in nanoseconds since 1970, by the wall clock's current offset.
#[unsafe(no_mangle)]
pub extern "C" fn instr_stamp_to_unix_ns(stamp: InstrStamp) -> i64 {
    stamp.to_stamp().to_unix_nanos().unwrap_or(-1)
}

/// The nanoseconds from `start` to `end`: 0 if `start` is later, and -1 if either cannot be converted.
#[unsafe(no_mangle)]
pub extern "C" fn instr_stamp_interval_ns(start: InstrStamp, end: InstrStamp) -> i64 {
    end.to_stamp()
        .duration_since(start.to_stamp())
        .map_or(-1, to_signed_ns)
}

/// The nanoseconds from `start` to now, as instr_stamp_interval_ns gives them.
#[unsafe(no_mangle)]
pub extern "C" fn instr_stamp_elapsed_ns(start: InstrStamp) -> i64 {
    start.to_stamp().elapsed().map_or(-1, to_signed_ns)
}
