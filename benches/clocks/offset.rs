//! How far readings lie outside a bracket of two OS clock reads, from a clock's first read on.

use std::time::Duration;

use instrtime::{Clock, Cpu, OsClock, Reference};

use crate::c_library::CLibraries;

pub fn report(_: &CLibraries) {
    println!("\nWorst offset from CLOCK_MONOTONIC, over 20 new clocks of 100 ms each");
    for (name, burst, pause_us) in [
        ("dense", 1, 0),
        ("every 100 us", 1, 100),
        ("bursts, every 10 ms", 5000, 10_000),
    ] {
        let mut max_offset_ns = 0;
        for _ in 0..20 {
            let clock = Clock::new(Cpu, OsClock);
            let end_ns = OsClock.now_ns() + 100_000_000;
            while OsClock.now_ns() < end_ns {
                for _ in 0..burst {
                    let (before, ns, after) = (
                        OsClock.now_ns(),
                        clock.now().as_nanos() as u64,
                        OsClock.now_ns(),
                    );
                    max_offset_ns = max_offset_ns.max(ns.abs_diff(ns.clamp(before, after)));
                }
                std::thread::sleep(Duration::from_micros(pause_us));
            }
        }
        println!("{name:<34}{max_offset_ns:>9} ns");
    }
}
