//! What a stamp costs: in a hot loop, and as a logger takes them, in short bursts after a sleep.

use std::hint::black_box;
use std::time::Duration;

use instrtime::{Instant, Stamp};

use crate::c_library::CLibraries;
use crate::harness::Schedule;
use crate::reads::{
    DENSE, create_baseline_case, create_c_case, create_case, create_static_and_shared_cases,
    run_cases,
};

const BURSTS: Schedule = Schedule {
    rounds: 1_001,
    calls: 20,
    pause: Duration::from_millis(1),
    ..DENSE
};

pub fn report(libraries: &CLibraries) {
    const BASELINE: &str = "rdtsc";
    let quanta = quanta::Clock::new();
    // Sums its readings, as the C loops do.
    fn sum(count: u64, read: impl Fn() -> u64) -> u64 {
        (0..count).fold(0, |sum: u64, _| sum.wrapping_add(read()))
    }
    for (title, schedule) in [
        ("Stamps", DENSE),
        ("Bursts of 20 stamps after a sleep", BURSTS),
    ] {
        let others = vec![
            create_c_case(&libraries.cpp, "stamp", "stamp, C++", BASELINE),
            create_case("stamp, Rust", BASELINE, |count| {
                sum(count, || Stamp::now().to_bits())
            }),
            create_case("quanta raw", BASELINE, |count| sum(count, || quanta.raw())),
            create_case("fast, Rust", BASELINE, |count| {
                sum(count, || Instant::now_fast().as_nanos() as u64)
            }),
            create_c_case(
                &libraries.archive,
                "clock_gettime",
                "clock_gettime",
                BASELINE,
            ),
            create_c_case(
                &libraries.archive,
                "stamp_and_convert",
                "stamp, converted at once",
                BASELINE,
            ),
            create_case("one stamp, converted often", BASELINE, |count| {
                let stamp = Stamp::now();
                sum(count, || {
                    black_box(stamp).to_instant().map_or(0, Instant::as_nanos) as u64
                })
            }),
        ];
        run_cases(
            title,
            schedule,
            [
                vec![create_baseline_case(libraries, BASELINE)],
                create_static_and_shared_cases(libraries, "stamp", BASELINE),
                others,
            ],
        );
    }
}
