//! With no OS, a board's slow timer is the reference, and the CPU's counter serves the reads.
//!
//! `cargo build --example no_os --target x86_64-unknown-none`
#![no_std]

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;

use instrtime::{Clock, Cpu, Reference};

/// Stands for a memory-mapped 10 MHz counter, such as an HPET's.
pub static TIMER_REGISTER: AtomicU64 = AtomicU64::new(0);

struct BoardTimer;

impl Reference for BoardTimer {
    fn now_ns(&self) -> u64 {
        TIMER_REGISTER.load(Relaxed) * 100
    }
}

static CLOCK: Clock<Cpu, BoardTimer> = Clock::new(Cpu, BoardTimer);

/// Returns how long `work` takes.
pub fn measure_duration(work: impl FnOnce()) -> Duration {
    let start = CLOCK.now();
    work();
    CLOCK.now() - start
}
