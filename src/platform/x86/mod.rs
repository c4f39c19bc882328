//! The x86 time-stamp counter.
#![allow(unsafe_code)]

use core::arch::asm;

use super::{Counter, CounterFacts, Fence};

mod cpuid;

/// The CPU's own counter: the TSC on x86, CNTVCT_EL0 on arm64.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl Counter for Cpu {
    fn probe(&self) -> Option<CounterFacts> {
        cpuid::decode(raw_cpuid::CpuIdReaderNative)
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        let (low, high): (u32, u32);
        // SAFETY: RDTSC writes only the two registers named.
        unsafe {
            asm!("rdtsc", out("eax") low, out("edx") high, options(nomem, nostack, preserves_flags));
        }
        join_halves(low, high)
    }

    // No `nomem` here: the compiler must not move loads across an ordered read either.
    #[inline(always)]
    fn read_ordered(&self, fence: Fence) -> u64 {
        let (low, high): (u32, u32);
        // SAFETY: these write only the registers named. Where RDTSCP is missing it traps, and
        // `CounterFacts::fence` does not choose it there.
        unsafe {
            match fence {
                Fence::Lfence => asm!(
                    "lfence", "rdtsc",
                    out("eax") low, out("edx") high, options(nostack, preserves_flags)
                ),
                Fence::Rdtscp => asm!(
                    "rdtscp",
                    out("eax") low, out("edx") high, out("ecx") _, options(nostack, preserves_flags)
                ),
                Fence::Mfence => asm!(
                    "mfence", "lfence", "rdtsc",
                    out("eax") low, out("edx") high, options(nostack, preserves_flags)
                ),
            }
        }
        join_halves(low, high)
    }
}

#[inline(always)]
pub fn fence_later_instructions() {
    // SAFETY: every CPU with SSE2 has it, and it changes nothing.
    unsafe { asm!("lfence", options(nostack, preserves_flags)) };
}

#[inline(always)]
fn join_halves(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
