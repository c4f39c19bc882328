//! What one read costs at each rate of reading, beside clock_gettime at the same rate.

use std::sync::Barrier;

use instrtime::Instant;

use crate::c_library::CLibraries;
use crate::harness::compute_quantile;
use crate::single_calls::{compute_uninterrupted_mean, time_single_calls};

const GAPS_NS: [u64; 11] = [
    1,
    100,
    1_000,
    4_000,
    20_000,
    100_000,
    200_000,
    600_000,
    1_000_000,
    10_000_000,
    1_000_000_000,
];
const ROUNDS: usize = 10;

type Read<'a> = (&'static str, &'a (dyn Fn() -> u64 + Sync));

fn run_sweep(cases: &[Read], threads: usize) {
    let timer = quanta::Clock::new();
    println!(
        "\nOne read at a time, threads: {threads}. The mean over clock_gettime's, and p99/p99.9 in ns."
    );
    print!("{:>12}", "ns apart");
    cases[1..].iter().for_each(|(name, _)| print!("{name:>22}"));
    for gap_ns in GAPS_NS {
        let (barrier, reads) = (
            Barrier::new(threads),
            (100_000_000 / gap_ns).clamp(1, 50_000),
        );
        let run_rounds = || {
            let mut times = vec![Vec::new(); cases.len()];
            for _ in 0..ROUNDS {
                for ((_, read), times) in cases.iter().zip(&mut times) {
                    barrier.wait();
                    times.extend(time_single_calls(&timer, read, gap_ns, reads));
                }
            }
            times
        };
        let times = std::thread::scope(|scope| {
            (1..threads).for_each(|_| _ = scope.spawn(run_rounds));
            run_rounds()
        });
        let harness = compute_quantile(&times[0], 0.5);
        print!("\n{gap_ns:>12}");
        for (index, own) in times.iter().enumerate().skip(1) {
            let [p99, p999] =
                [0.99, 0.999].map(|fraction| compute_quantile(own, fraction) - harness);
            let cost = match index {
                1 => format!("{:.0} ns", compute_uninterrupted_mean(own) - harness),
                _ => format!(
                    "{:.2}",
                    (compute_uninterrupted_mean(own) - harness)
                        / (compute_uninterrupted_mean(&times[1]) - harness)
                ),
            };
            print!("{:>22}", format!("{cost}, {p99:.0}/{p999:.0}"));
        }
    }
    println!();
}

pub fn report(libraries: &CLibraries) {
    let from_c = |library: &crate::c_library::CLibrary, name| {
        let function = library.find(name).unwrap();
        move || function(1)
    };
    let cases: [Read; 8] = [
        ("nothing", &from_c(&libraries.archive, "nothing")),
        (
            "clock_gettime",
            &from_c(&libraries.archive, "clock_gettime"),
        ),
        ("ordered, C static", &from_c(&libraries.archive, "ordered")),
        ("ordered, C shared", &from_c(&libraries.shared, "ordered")),
        ("ordered, Rust", &|| Instant::now().as_nanos() as u64),
        ("fast, C static", &from_c(&libraries.archive, "fast")),
        ("stamp, C static", &from_c(&libraries.archive, "stamp")),
        ("rdtsc", &from_c(&libraries.archive, "rdtsc")),
    ];
    for threads in [1, std::thread::available_parallelism().unwrap().get()] {
        run_sweep(&cases, threads);
    }
}
