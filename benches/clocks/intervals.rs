//! What it costs to time one request, in a loop and at several rates.

use std::hint::black_box;

use instrtime::Stamp;

use crate::c_library::{CLibraries, CLibrary};
use crate::harness::{Case, compute_quantile};
use crate::reads::{DENSE, OptionalCase, create_c_case, create_case, create_rust_case, run_cases};
use crate::single_calls::{compute_mean_up_to, compute_uninterrupted_mean, time_single_calls};

const BASELINE: &str = "quanta";
const ROUND_COUNT: usize = 11;
/// Each gap in nanoseconds, with the calls in a round. A round of long gaps lasts a second.
const GAPS: [(u64, u64); 3] = [(10_000, 5_000), (1_000_000, 200), (10_000_000, 100)];

/// Each case comes with an empty one in the same binary, whose cost is subtracted from a single call.
fn create_case_pairs<'a>(libraries: &CLibraries) -> Vec<[OptionalCase<'a>; 2]> {
    let quanta = quanta::Clock::new();
    let in_rust = |case| [case, create_rust_case("", "", || ())];
    let in_c = |library: &CLibrary, name| {
        ["interval", "nothing"].map(|function| create_c_case(library, function, name, BASELINE))
    };
    vec![
        in_rust(create_rust_case(BASELINE, "", move || {
            let start = quanta.now();
            quanta.now().duration_since(start)
        })),
        in_rust(create_rust_case("std", BASELINE, || {
            std::time::Instant::now().elapsed()
        })),
        in_rust(create_rust_case("interval, Rust", BASELINE, || {
            Stamp::now().elapsed()
        })),
        in_c(&libraries.archive, "interval, C static"),
        in_c(&libraries.shared, "interval, C shared"),
        in_c(&libraries.cpp, "interval, C++"),
    ]
}

/// Returns two means of a call's nanoseconds: of the fastest 90%, and of all that were not interrupted.
fn measure_round(
    timer: &quanta::Clock,
    [case, empty]: &[Case; 2],
    gap_ns: u64,
    call_count: u64,
) -> [f64; 2] {
    let measure = |case: &Case, call_count| {
        // The first call comes after the other cases, and so after a longer gap.
        let times_ns = &time_single_calls(timer, &|| (case.body)(1), gap_ns, call_count + 1)[1..];
        let typical_ns = compute_mean_up_to(times_ns, compute_quantile(times_ns, 0.9));
        [typical_ns, compute_uninterrupted_mean(times_ns)]
    };
    let (case_ns, empty_ns) = (measure(case, call_count), measure(empty, call_count / 2));
    [0, 1].map(|index| case_ns[index] - empty_ns[index])
}

fn report_single_intervals(libraries: &CLibraries) {
    let timer = quanta::Clock::new();
    let pairs: Vec<[Case; 2]> = (create_case_pairs(libraries).into_iter())
        .map(|pair| pair.map(Option::unwrap))
        .collect();
    for (gap_ns, call_count) in GAPS {
        let rounds = [(); ROUND_COUNT].map(|()| -> Vec<_> {
            (pairs
                .iter()
                .map(|pair| measure_round(&timer, pair, gap_ns, call_count)))
            .collect()
        });
        println!(
            "\nOne interval every {} us, beyond an empty call",
            gap_ns / 1000
        );
        println!(
            "{:<22}{:>28}{:>28}",
            "", "fastest 90%: ns, ratio", "all: ns, ratio"
        );
        for (case_index, [case, _]) in pairs.iter().enumerate() {
            print!("{:<22}", case.name);
            for mean_index in 0..2 {
                let [own_ns, baseline_ns] = [case_index, 0].map(|index| {
                    compute_quantile(
                        &rounds.each_ref().map(|round| round[index][mean_index]),
                        0.5,
                    )
                });
                print!("{own_ns:>20.1}{:>8.2}", own_ns / baseline_ns);
            }
            println!();
        }
    }
}

pub fn report(libraries: &CLibraries) {
    let cases = create_case_pairs(libraries)
        .into_iter()
        .map(|[case, _]| case);
    let bulk = create_case("duration_since, in bulk", "", |count| {
        let (start, end) = (Stamp::now(), Stamp::now());
        (0..count).for_each(|_| _ = black_box(black_box(end).duration_since(black_box(start))));
        0
    });
    run_cases("Intervals", DENSE, [cases.collect(), vec![bulk]]);
    report_single_intervals(libraries);
}
