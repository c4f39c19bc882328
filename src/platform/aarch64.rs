//! The arm64 generic timer's virtual count.
#![allow(unsafe_code)]

use core::arch::asm;

use super::{Advertiser, Counter, CounterFacts, Fence};

/// The CPU's own counter: the TSC on x86, CNTVCT_EL0 on arm64.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl Counter for Cpu {
    const CLOCKSOURCE: &'static str = "arch_sys_counter";

    fn probe(&self) -> Option<CounterFacts> {
        Some(CounterFacts {
            // The architecture requires a fixed rate.
            invariant: true,
            lfence_orders: true,
            ..CounterFacts::default()
        })
    }

    fn ask_rate(&self) -> Option<(u64, Advertiser)> {
        let cntfrq: u64;
        // SAFETY: Linux lets user code read the timer registers, or emulates the read.
        unsafe {
            asm!("mrs {}, cntfrq_el0", out(reg) cntfrq, options(nomem, nostack, preserves_flags));
        }
        // The upper half is reserved.
        let hz = cntfrq & u64::from(u32::MAX);
        (hz != 0).then_some((hz, Advertiser::Cntfrq))
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        let count;
        // SAFETY: Linux lets user code read CNTVCT_EL0, or emulates the read.
        unsafe {
            asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack, preserves_flags));
        }
        count
    }

    // ISB orders the read after a load only through a branch on that load. The clock has one: it
    // branches on an acquire load of the timeline's head just before.
    #[inline(always)]
    fn read_ordered(&self, _: Fence) -> u64 {
        let count;
        // SAFETY: Linux lets user code read CNTVCT_EL0, or emulates the read.
        unsafe {
            asm!("isb", "mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags));
        }
        count
    }
}

#[inline(always)]
pub fn fence_later_instructions() {
    // SAFETY: it changes nothing.
    unsafe { asm!("isb", options(nostack, preserves_flags)) };
}
